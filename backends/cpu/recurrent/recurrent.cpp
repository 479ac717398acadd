// All the time steps of an LSTM or a GRU. The hidden units are cut into slices, each with the
// weights of all its gates, so a thread finishes its slices alone and synchronises once a step.
#include <algorithm>
#include <memory>
#include <opdock/shapes/recurrent.hpp>

#include "claims.hpp"
#include "gemm/gemm.hpp"
#include "gemm/weight_memory.hpp"
#include "threads/lockstep.hpp"

namespace opdock::cpu {
namespace {

constexpr Index slice_units = 32;
/// The rows of a batch that are multiplied at once.
constexpr Index slice_rows = 24;
constexpr Index max_gates = 4;

struct UnitSlice {
  Index first;
  Index units;
  PanelLayout layout = {};
  Tensor weights = {};
  std::vector<float> bias = {};
};

class RecurrentKernel {
 public:
  RecurrentKernel(Node node, const StepsKind& kind, const Kernels& kernels)
      : kind_(kind),
        gates_(kind.states == 2 ? kernels.lstm_gates : kernels.gru_gates),
        hidden_(node.input(1).dim(1)),
        reverse_(node.property<bool>("reverse")),
        gemm_(kernels, slice_rows, hidden_, hidden_) {
    const Value bias = node.input(2 + kind.states);
    for (Index first = 0; first < hidden_; first += slice_units) {
      slices_.push_back({first, std::min(slice_units, hidden_ - first)});
      pack(slices_.back(), node.input(1).constant(), bias ? bias.constant() : TensorView(),
           kernels);
    }
  }

  void run(const Call& call) const {
    const Index steps = call.input(0).dim(0);
    const Index batch = call.input(0).dim(1);
    if (batch == 0) {
      return;
    }
    if (kind_.states == 2) {
      call.output(1).copy_from(call.input(3));
    }
    // A barrier costs as much as about this many multiply-adds.
    constexpr Index min_share = 1 << 15;
    const Index count = std::ssize(slices_);
    const Index shares = std::clamp<Index>(batch * hidden_ * hidden_ * kind_.gates / min_share, 1,
                                           std::min(count, call.threads().count()));
    const Sequence sequence{call.input(0).data<float>(),
                            call.input(2).data<float>(),
                            kind_.states == 2 ? call.output(1).data<float>() : nullptr,
                            call.output(kind_.states).data<float>(),
                            steps,
                            batch};
    // The parallel region ends after about this many multiply-adds, so that cancellation is polled.
    constexpr Index work_between_polls = 1 << 30;
    const Index stretch =
        1 + (work_between_polls / (1 + (batch * hidden_ * (hidden_ + 64) * kind_.gates)));
    for (Index start = 0; start < steps; start += stretch) {
      run_in_lockstep(
          call.threads(), std::min(stretch, steps - start), shares, [&](Index offset, Index share) {
            const Index step = start + offset;
            const Index first = share * count / shares;
            const Index end = (share + 1) * count / shares;
            // The direction alternates, so that weights which overflow the cache do not all miss
            // it.
            for (Index done = 0; done < end - first; ++done) {
              advance(sequence, step, slices_[step % 2 == 0 ? first + done : end - 1 - done]);
            }
          });
    }
    std::copy_n(hidden_before(sequence, steps), batch * hidden_, call.output(0).data<float>());
  }

 private:
  struct Sequence {
    const float* projected;
    const float* initial;
    float* cell;
    float* all;
    Index steps;
    Index batch;
  };

  void pack(UnitSlice& slice, TensorView weights, TensorView bias, const Kernels& kernels) const {
    std::vector<float> rows;
    for (Index gate = 0; gate < kind_.gates; ++gate) {
      const Index row = (gate * hidden_) + slice.first;
      const float* from = weights.data<float>() + (row * hidden_);
      rows.insert(rows.end(), from, from + (slice.units * hidden_));
      if (bias) {
        slice.bias.insert(slice.bias.end(), bias.data<float>() + row,
                          bias.data<float>() + row + slice.units);
      }
    }
    slice.layout.reset(kernels, hidden_, kind_.gates * slice.units);
    slice.weights = allocate_weights(DType::float32, slice.layout.size());
    for (const Panel& panel : slice.layout.panels()) {
      panel.fill(slice.weights.data<float>(), 0, hidden_,
                 {rows.data() + (panel.first_column * hidden_), 1, hidden_});
    }
    slice.weights = slice.weights.shared();
  }

  Index first_row(const Sequence& sequence, Index step) const {
    return (reverse_ ? sequence.steps - 1 - step : step) * sequence.batch;
  }

  const float* hidden_before(const Sequence& sequence, Index step) const {
    return step == 0 ? sequence.initial : sequence.all + (first_row(sequence, step - 1) * hidden_);
  }

  void advance(const Sequence& sequence, Index step, const UnitSlice& slice) const {
    alignas(64) std::array<float, slice_rows * max_gates * slice_units> sums;
    const Index width = kind_.gates * slice.units;
    const float* previous = hidden_before(sequence, step);
    const PackedMatrix weights{slice.layout, slice.weights.data<float>(),
                               slice.bias.empty() ? nullptr : slice.bias.data()};
    for (Index first = 0; first < sequence.batch; first += slice_rows) {
      const Index rows = std::min(slice_rows, sequence.batch - first);
      gemm_.run_rows(weights, {previous + (first * hidden_), 0, sums.data(), width, nullptr, {}}, 0,
                     rows);
      for (Index entry = first; entry < first + rows; ++entry) {
        const Index row = first_row(sequence, step) + entry;
        const Index state = (entry * hidden_) + slice.first;
        gates_({.projected = sequence.projected + (row * kind_.gates * hidden_) + slice.first,
                .projected_stride = hidden_,
                .recurrent = sums.data() + ((entry - first) * width),
                .units = slice.units,
                .previous = previous + state,
                .cell = sequence.cell != nullptr ? sequence.cell + state : nullptr,
                .hidden = sequence.all + (row * hidden_) + slice.first});
      }
    }
  }

  StepsKind kind_;
  void (*gates_)(const CellStep&);
  Index hidden_;
  bool reverse_;
  GemmPlan gemm_;
  std::vector<UnitSlice> slices_;
};

}  // namespace

void claim_recurrent_steps(Node node, const Kernels& kernels) {
  const StepsKind kind = node.is("lstm_steps") ? lstm_steps : gru_steps;
  const Value bias = node.input(2 + kind.states);
  if (node.output().dtype() != DType::float32 || node.input(1).constant().size() == 0 ||
      (bias && !bias.is_constant())) {
    return;
  }
  Kernel kernel;
  kernel.run = std::bind_front(&RecurrentKernel::run,
                               std::make_shared<const RecurrentKernel>(node, kind, kernels));
  Values inputs = node.inputs();
  // The weights and the bias are packed, so they are inputs no longer.
  inputs.resize(2 + kind.states);
  inputs[1] = {};
  node.output().graph().claim(std::string(node.op()), std::move(kernel), inputs, node,
                              node.outputs());
}

}  // namespace opdock::cpu
