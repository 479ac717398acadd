// Products by CLBlast. Each of its routines takes seconds to compile, so one serves for all.
#pragma once

#include "queue.hpp"

namespace opdock::opencl {

/// Opens CLBlast, and sets it up for a device. Call it once, before any product.
void prepare_products(cl_device_id device);

/// Declines every epilogue.
gpu::Routine product_routine(const gpu::Product& product);

}  // namespace opdock::opencl
