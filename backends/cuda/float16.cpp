#include "float16.hpp"

#include <utility>

namespace opdock::cuda {
namespace {

/// Each thread converts four elements, a group's width apart, so that every access is coalesced.
constexpr std::int64_t conversions_per_thread = 4;

constexpr const char* conversion_kernel = R"(
struct Count { u32 low; u32 high; };
extern "C" __global__ void run(const From* __restrict__ from, To* __restrict__ to, Count words) {
  const u64 count = (u64)words.high << 32 | words.low;
  u64 index = (u64)blockIdx.x * blockDim.x * EACH + threadIdx.x;
  for (int step = 0; step < EACH && index < count; ++step, index += blockDim.x) {
    To converted;
    CONVERT(converted, from[index]);
    to[index] = converted;
  }
}
)";

constexpr const char* narrowing = R"(
typedef float From;
typedef u16 To;
#define CONVERT(to, from) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to) : "f"(from))
)";

constexpr const char* widening = R"(
typedef u16 From;
typedef float To;
#define CONVERT(to, from) asm("cvt.f32.f16 %0, %1;" : "=f"(to) : "h"(from))
)";

std::shared_ptr<const Module> load_conversion(const Context& context, const char* direction) {
  const std::string source = message(kernel_prelude, "#define EACH ", conversions_per_thread,
                                     direction, conversion_kernel);
  return std::make_shared<const Module>(context, compile_cubin(source, context.architecture()));
}

void launch_conversion(gpu::Stream& stream, const Module& kernel, gpu::Address from,
                       gpu::Address to, std::int64_t count) {
  const std::int64_t groups = divide_rounding_up(count, threads_per_group * conversions_per_thread);
  stream.launch(
      kernel, static_cast<std::size_t>(groups), std::array{from, to},
      std::array{static_cast<std::int32_t>(count), static_cast<std::int32_t>(count >> 32)});
}

std::size_t copy_bytes(std::int64_t span) {
  return static_cast<std::size_t>(divide_rounding_up(2 * span, workspace_alignment)) *
         workspace_alignment;
}

}  // namespace

Float16Converter::Float16Converter(const Context& context)
    : narrow_(load_conversion(context, narrowing)), widen_(load_conversion(context, widening)) {}

gpu::Routine Float16Converter::around(gpu::Routine routine, const OperandSpans& spans) const {
  if (!routine.run) {
    return routine;
  }
  std::size_t scratch_bytes = routine.scratch_bytes + copy_bytes(spans.bias) +
                              copy_bytes(spans.residual) + copy_bytes(spans.result);
  for (const std::int64_t span : spans.inputs) {
    scratch_bytes += copy_bytes(span);
  }
  auto run = [inner = std::move(routine.run), spans, narrow = narrow_, widen = widen_](
                 gpu::Stream& stream, const gpu::Operands& wide) {
    gpu::Operands operands = wide;
    const auto take_scratch = [&](std::int64_t span) {
      const gpu::Address taken = operands.scratch;
      operands.scratch.offset += copy_bytes(span);
      return taken;
    };
    const auto replace_by_copy = [&](gpu::Address& operand, std::int64_t span) {
      if (span > 0) {
        const gpu::Address original = std::exchange(operand, take_scratch(span));
        launch_conversion(stream, *narrow, original, operand, span);
      }
    };
    for (std::size_t index = 0; index < spans.inputs.size(); ++index) {
      replace_by_copy(operands.inputs[index], spans.inputs[index]);
    }
    replace_by_copy(operands.bias, spans.bias);
    replace_by_copy(operands.residual, spans.residual);
    operands.result = spans.result > 0 ? take_scratch(spans.result) : wide.result;
    inner(stream, operands);
    if (spans.result > 0) {
      launch_conversion(stream, *widen, operands.result, wide.result, spans.result);
    }
  };
  return {std::move(run), scratch_bytes};
}

}  // namespace opdock::cuda
