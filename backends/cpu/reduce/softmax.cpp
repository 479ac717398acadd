// Softmax and log-softmax along any axis.
#include <algorithm>
#include <opdock/shapes/sizes.hpp>

#include "claims.hpp"
#include "short_rows.hpp"

namespace opdock::cpu {
namespace {

struct SimdSoftmax {
  void operator()(const Call& call) const {
    if (call.input(0).size() == 0) {
      return;
    }
    const AxisSplit split(call.input(0).dims(), axis);
    const float* x = call.input(0).data<float>();
    auto* y = call.output(0).data<float>();
    const Index length = split.extent;
    if (split.inner > 1) {
      down_columns(call.threads(), split, x, y);
    } else if (length < ShortRows<float>::max_length) {
      ShortRows<float>::for_each(call.threads(), x, split.outer, length, [&](auto& block) {
        float* columns = block.columns.data();
        kernels.softmax_columns(columns, length, block.stride, block.count, logarithm, columns);
        block.copy_to(y, length);
      });
    } else {
      call.threads().parallel_for(split.outer, grain_for(2 * length), [&](Index begin, Index end) {
        const Index first = begin * length;
        kernels.softmax_rows(x + first, end - begin, length, logarithm, y + first);
      });
    }
  }

  void down_columns(Threads threads, const AxisSplit& split, const float* x, float* y) const {
    constexpr Index chunk = 256;
    const Index chunks = divide_rounding_up(split.inner, chunk);
    const Index grain = grain_for(2 * split.extent * std::clamp<Index>(split.inner, 16, chunk));
    threads.parallel_for(split.outer * chunks, grain, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const Index column = task % chunks * chunk;
        const Index first = (task / chunks * split.extent * split.inner) + column;
        kernels.softmax_columns(x + first, split.extent, split.inner,
                                std::min(chunk, split.inner - column), logarithm, y + first);
      }
    });
  }

  const NormKernels& kernels;
  std::size_t axis;
  bool logarithm;
};

}  // namespace

void claim_softmax(Node node, const Kernels& kernels) {
  const Value x = node.input(0);
  if (x.dtype() != DType::float32 || x.rank() == 0) {
    return;
  }
  const std::size_t axis = normalize_axis(node.property<Index>("axis"), x.rank());
  Kernel kernel;
  kernel.add(Trait::in_place);
  kernel.run = SimdSoftmax{kernels.norms, axis, node.is("logsoftmax")};
  x.graph().claim(std::string(node.op()), std::move(kernel), node);
}

}  // namespace opdock::cpu
