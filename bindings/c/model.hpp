// The handle of a model.
#pragma once

#include <mutex>
#include <opdock/runtime.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "handles.hpp"
#include "tensor_info.hpp"

struct opdock_model : opdock::c_api::Handle<opdock::c_api::Kind::model> {
  opdock_model(opdock::Runtime owner, opdock::Model loaded);

  /// Listed on first use, since a model can have very many.
  const opdock::c_api::Declarations& weights() const;

  opdock::Runtime runtime;
  opdock::Model model;
  opdock::c_api::Declarations inputs;
  opdock::c_api::Declarations outputs;
  std::vector<std::string> signatures;
  std::vector<const std::pair<const std::string, std::string>*> metadata;

 private:
  mutable std::mutex weights_mutex_;
  mutable std::optional<opdock::c_api::Declarations> weights_;
};
