#include "products.hpp"

namespace opdock::opencl {
namespace {

CLBlastTranspose transpose_of(const gpu::MatrixLayout& layout) {
  return layout.transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

/// CLBlast counts in floats, and its kernels hold the count in an int.
std::size_t float_offset(gpu::Address address, std::int64_t span) {
  const std::size_t offset = address.offset / sizeof(float);
  require(offset + static_cast<std::size_t>(span) <= std::size_t{INT32_MAX},
          "the tensors of this run span more device memory than CLBlast can address, 8 GiB");
  return offset;
}

void queue_product(const gpu::Product& product, cl_command_queue queue,
                   const gpu::Operands& operands) {
  const gpu::MatrixLayout& left = product.left;
  const gpu::MatrixLayout& right = product.right;
  const gpu::Address a = operands.inputs[0];
  const gpu::Address b = operands.inputs[1];
  const std::int64_t area = product.rows * product.columns;
  const std::int64_t others = product.batch - 1;
  // Threads that came at once would each compile the routine.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  check(CLBLAST(CLBlastSgemmStridedBatched)(
            CLBlastLayoutRowMajor, transpose_of(left), transpose_of(right), product.rows,
            product.columns, product.depth, 1, buffer_of(a),
            float_offset(a, (others * left.batch_stride) + (product.rows * product.depth)),
            left.leading, left.batch_stride, buffer_of(b),
            float_offset(b, (others * right.batch_stride) + (product.depth * product.columns)),
            right.leading, right.batch_stride, 0, buffer_of(operands.result),
            float_offset(operands.result, product.batch * area), product.columns, area,
            product.batch, &queue, nullptr),
        "queue a product with CLBlast");
}

}  // namespace

void prepare_products(cl_device_id device) {
  // Keeps CLBlast to its direct kernel, which reads the operands where they lie in the arena. The
  // other one makes padded copies of them, in memory that nobody has planned.
  const char* name = "XGEMM_MIN_INDIRECT_SIZE";
  const std::size_t never = std::size_t{1} << 20U;
  check(CLBLAST(CLBlastOverrideParameters)(device, "GemmRoutine", CLBlastPrecisionSingle, 1, &name,
                                           &never),
        "set up CLBlast");
}

gpu::Routine product_routine(const gpu::Product& product) {
  if (product.epilogue != gpu::Epilogue()) {
    return {};
  }
  return {[product](gpu::Stream& stream, const gpu::Operands& operands) {
    queue_product(product, static_cast<CommandQueue&>(stream).handle(), operands);
  }};
}

}  // namespace opdock::opencl
