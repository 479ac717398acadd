// The handle of a runtime.
#pragma once

#include <opdock/runtime.hpp>

#include "handles.hpp"

struct opdock_runtime : opdock::c_api::Handle<opdock::c_api::Kind::runtime> {
  opdock::Runtime runtime;
};
