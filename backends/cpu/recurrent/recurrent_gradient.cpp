// Backpropagation through the time steps of an LSTM or a GRU. Each stage multiplies the gradient of
// the next step's gates by a slice of the weights, and finishes that slice's units. The gradient of
// the weights is left to a large GEMM afterwards.
#include <algorithm>
#include <memory>

#include "claims.hpp"
#include "simd/cells.hpp"
#include "step_schedule.hpp"

namespace opdock::cpu {
namespace {

class RecurrentGradient {
 public:
  RecurrentGradient(const Inference& inference, const Kernels& kernels, bool is_lstm)
      : kernels_(&kernels),
        is_lstm_(is_lstm),
        reverse_(inference.property<bool>("reverse")),
        steps_(inference.shape(0)[0]),
        batch_(inference.shape(0)[1]),
        width_(inference.shape(1)[0]),
        hidden_(inference.shape(1)[1]),
        weights_(kernels, width_, 1, hidden_, slice_units),
        schedule_(batch_, weights_.slices(), width_ * hidden_) {}

  /// The packed weights, and an LSTM's cells before each step.
  std::size_t scratch_bytes() const {
    return (weights_.size() + (is_lstm_ ? steps_ * batch_ * hidden_ : 0)) * sizeof(float);
  }

  void run(const Call& call) const {
    auto* packed = call.scratch().data_as<float>();
    weights_.pack({call.input(1).data<float>(), hidden_, 1}, packed, call.threads());
    Sequence sequence{.weights = packed,
                      .projected = call.input(0).data<float>(),
                      .recurrent = is_lstm_ ? nullptr : call.input(5).data<float>(),
                      .previous = call.input(2).data<float>(),
                      .all_gradient = call.input(3).data<float>(),
                      .last_gradient = call.input(4).data<float>(),
                      .first_gradient = call.output(0).data<float>(),
                      .carried = call.output(is_lstm_ ? 1 : 0).data<float>(),
                      .projected_gradient = call.output(is_lstm_ ? 2 : 1).data<float>(),
                      .recurrent_gradient = call.output(2).data<float>()};
    std::fill_n(sequence.first_gradient, batch_ * hidden_, 0.0F);
    if (is_lstm_) {
      std::copy_n(call.input(5).data<float>(), batch_ * hidden_, sequence.carried);
      replay_cells(call, packed + weights_.size());
      sequence.previous = packed + weights_.size();
    }
    schedule_.run(call.threads(), steps_ + 1, [&](Index stage, const StepPart& part) {
      retreat(sequence, steps_ - 1 - stage, part);
    });
  }

 private:
  static constexpr Index slice_units = 64;

  struct Sequence {
    const float* weights;
    const float* projected;
    const float* recurrent;
    const float* previous;
    const float* all_gradient;
    const float* last_gradient;
    float* first_gradient;
    float* carried;
    float* projected_gradient;
    float* recurrent_gradient;
  };

  Index first_row(Index step) const { return (reverse_ ? steps_ - 1 - step : step) * batch_; }

  void replay_cells(const Call& call, float* cells) const {
    if (steps_ == 0) {
      return;
    }
    std::copy_n(call.input(2).data<float>(), batch_ * hidden_, cells + (first_row(0) * hidden_));
    const float* sums = call.input(0).data<float>();
    call.threads().parallel_for(batch_, grain_for(steps_ * width_), [&](Index begin, Index end) {
      StopCheck stop;
      for (Index step = 0; step + 1 < steps_; ++step) {
        stop.after((end - begin) * width_);
        for (Index entry = begin; entry < end; ++entry) {
          const Index row = first_row(step) + entry;
          kernels_->lstm_cell(sums + (row * width_), cells + (row * hidden_), hidden_,
                              cells + ((first_row(step + 1) + entry) * hidden_));
        }
      }
    });
  }

  /// Step -1 stands for the initial state.
  void retreat(const Sequence& sequence, Index step, const StepPart& part) const {
    const Index first = weights_.first_unit(part.slice);
    const Index units = weights_.units(part.slice);
    const bool is_last = step + 1 == steps_;
    alignas(64) SliceSums sums;
    if (!is_last) {
      const Index next_row = first_row(step + 1) + part.first_entry;
      weights_.multiply(sequence.weights, PanelFormat::float32, part.slice,
                        sequence.recurrent_gradient + (next_row * width_), part.entries,
                        sums.data());
    }
    for (Index index = 0; index < part.entries; ++index) {
      const Index entry = part.first_entry + index;
      const Index state = (entry * hidden_) + first;
      const float* incoming = is_last ? sequence.last_gradient + state : &sums[index * units];
      if (step < 0) {
        float* total = sequence.first_gradient + state;
        std::transform(incoming, incoming + units, total, total, std::plus());
        continue;
      }
      const Index row = first_row(step) + entry;
      const Index gates = (row * width_) + first;
      (is_lstm_ ? kernels_->lstm_gradient : kernels_->gru_gradient)(
          {.units = units,
           .gate_stride = hidden_,
           .projected = sequence.projected + gates,
           .recurrent = is_lstm_ ? nullptr : sequence.recurrent + gates,
           .previous = sequence.previous + (row * hidden_) + first,
           .output_gradient = sequence.all_gradient + (row * hidden_) + first,
           .hidden_gradient = incoming,
           .carried = sequence.carried + state,
           .projected_gradient = sequence.projected_gradient + gates,
           .recurrent_gradient = sequence.recurrent_gradient + gates});
    }
  }

  const Kernels* kernels_;
  bool is_lstm_;
  bool reverse_;
  Index steps_;
  Index batch_;
  Index width_;
  Index hidden_;
  SlicedMatrix weights_;
  StepSchedule schedule_;
};

}  // namespace

void claim_recurrent_gradient(Node node, const Kernels& kernels) {
  if (node.output().dtype() != DType::float32) {
    return;
  }
  Kernel kernel;
  kernel.plan = [&kernels,
                 is_lstm = node.is("lstm_steps_gradient")](const Inference& inference) -> Plan {
    if (element_count(inference.shape(4)) == 0) {
      return {[](const Call& /*call*/) {}};
    }
    const auto planned = std::make_shared<const RecurrentGradient>(inference, kernels, is_lstm);
    return {std::bind_front(&RecurrentGradient::run, planned), planned->scratch_bytes()};
  };
  node.output().graph().claim(std::string(node.op()), std::move(kernel), node);
}

}  // namespace opdock::cpu
