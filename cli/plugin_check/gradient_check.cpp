#include "gradient_check.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "finite_differences.hpp"
#include "printing/terminal.hpp"

namespace opdock::cli::checker {
namespace {

constexpr std::size_t most_gradient_trials = 80;
constexpr std::int64_t most_positions = 6;
constexpr double relative_tolerance = 1e-3;
constexpr double absolute_tolerance = 1e-6;

bool can_vary(TensorView input) {
  return input && is_float(input.dtype()) && !is_half(input.dtype()) && input.size() > 0;
}

bool has_input_of(const Trial& trial, DType dtype) {
  return std::ranges::any_of(
      trial.inputs, [&](const Tensor& input) { return can_vary(input) && input.dtype() == dtype; });
}

/// The second is the core's, for an input whose contents a decomposition reads, such as sizes.
bool says_there_is_none(std::string_view error) {
  return error.find("no gradient") != std::string_view::npos ||
         error.find("the inputs do not determine") != std::string_view::npos;
}

bool agrees(double gradient, const Slope& slope) {
  return std::abs(gradient - slope.value) <=
         slope.uncertainty + absolute_tolerance + (relative_tolerance * std::abs(slope.value));
}

/// Whether a wrong gradient would have shown.
bool is_sharp(const Slope& slope) {
  return slope.uncertainty <= 0.02 * std::max(std::abs(slope.value), 0.1);
}

class GradientCheck {
 public:
  GradientCheck(const Runtime& runtime, const OpInfo& info, Journal& journal)
      : runtime_(runtime), info_(info), journal_(journal) {}

  /// Takes the trials that have inputs of this dtype, with an input that is yet to be compared.
  void examine(const std::vector<Trial>& trials, DType dtype) {
    const std::map<std::size_t, std::size_t> earlier = compared_;
    std::size_t done = 0;
    for (const Trial& trial : trials) {
      std::vector<std::size_t> inputs;
      for (std::size_t index = 0; index < trial.inputs.size(); ++index) {
        if (can_vary(trial.inputs[index]) && !earlier.contains(index)) {
          inputs.push_back(index);
        }
      }
      if (done < most_gradient_trials && !inputs.empty() && has_input_of(trial, dtype)) {
        done += examine(trial, inputs) ? 1 : 0;
      }
    }
  }

  Finding finding() const {
    std::vector<std::string> notes;
    std::size_t total = 0;
    bool is_complete = true;
    for (const std::size_t input : varied_) {
      if (compared_.contains(input)) {
        total += compared_.at(input);
      } else if (without_gradient_.contains(input)) {
        notes.push_back(message("input ", input, " has no gradient"));
      } else {
        notes.push_back(message("input ", input, " gave no finite, smooth and repeatable slope"));
        is_complete = false;
      }
    }
    if (varied_.empty()) {
      return {Check::gradient, Status::not_applicable, "no trial took floats and gave floats"};
    }
    if (total > 0) {
      notes.insert(notes.begin(), counted(total, "slope"));
    }
    const Status complete = total > 0 ? Status::passed : Status::not_applicable;
    return {Check::gradient, is_complete ? complete : Status::not_run, joined(notes)};
  }

 private:
  /// False if nothing could be measured.
  bool examine(const Trial& trial, const std::vector<std::size_t>& inputs) {
    journal_.set_inputs(trial_text(info_, trial));
    journal_.begin(Check::gradient);
    try {
      const TrialModel model(runtime_, info_.name, trial);
      const WeightedSum sum(model, trial.inputs);
      if (std::ranges::any_of(sum.cotangents(), [](TensorView one) { return bool(one); })) {
        varied_.insert(inputs.begin(), inputs.end());
      }
      if (!sum.is_measurable()) {
        return false;
      }
      for (const std::size_t input : inputs) {
        compare(model, sum, trial, input);
      }
      return true;
    } catch (const Error& error) {
      throw Fault(Check::gradient, message("the gradient cannot be computed: ", error.what()));
    }
  }

  void compare(const TrialModel& model, const WeightedSum& sum, const Trial& trial,
               std::size_t input) {
    std::vector<double> gradient;
    try {
      gradient = model.gradient(trial.inputs, input, sum.cotangents()).to_vector<double>();
    } catch (const Error& error) {
      if (!says_there_is_none(error.what())) {
        throw;
      }
      without_gradient_.insert(input);
      return;
    }
    const std::int64_t size = trial.inputs[input].size();
    require(std::ssize(gradient) == size, "that of input ", input, " has the wrong size");
    const std::int64_t count = std::min(size, most_positions);
    for (std::int64_t index = 0; index < count; ++index) {
      journal_.begin(Check::gradient);
      const std::int64_t position = index * (size - 1) / std::max<std::int64_t>(count - 1, 1);
      const std::vector<Slope> slopes = sum.slopes(input, position);
      const auto is_right = [&](const Slope& slope) { return agrees(gradient[position], slope); };
      std::vector<Slope> sharp = slopes;
      std::erase_if(sharp, [](const Slope& slope) { return !is_sharp(slope); });
      if (std::ranges::any_of(sharp, is_right)) {
        ++compared_[input];
      } else if (!sharp.empty() && std::ranges::none_of(slopes, is_right) &&
                 model.is_repeatable(trial.inputs)) {
        throw Fault(
            Check::gradient,
            message("the gradient of input ", input, " is ", static_cast<float>(gradient[position]),
                    " at element ", position, ", which is ",
                    static_cast<float>(trial.inputs[input].to_vector<double>()[position]),
                    ", but finite differences give ", static_cast<float>(sharp.back().value)));
      }
    }
  }

  const Runtime& runtime_;
  const OpInfo& info_;
  Journal& journal_;
  // By the position of an input.
  std::set<std::size_t> varied_;
  std::set<std::size_t> without_gradient_;
  std::map<std::size_t, std::size_t> compared_;
};

}  // namespace

Finding check_gradient(const Runtime& runtime, const OpInfo& info, const RawOp& op,
                       const std::vector<Trial>& trials, Journal& journal) {
  if (!info.has_gradient && !info.has_decomposition) {
    return {Check::gradient, Status::not_applicable, "it has none"};
  }
  if (op.has_surrogate_gradient) {
    return {Check::gradient, Status::not_run, "it is declared not to be the derivative"};
  }
  GradientCheck check(runtime, info, journal);
  check.examine(trials, DType::float64);
  check.examine(trials, DType::float32);
  return check.finding();
}

}  // namespace opdock::cli::checker
