#include "gradient_check.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "finite_differences.hpp"
#include "printing/terminal.hpp"

namespace opdock::cli::checker {
namespace {

constexpr std::size_t max_gradient_cases = 80;
constexpr std::int64_t max_positions = 6;
constexpr double relative_tolerance = 1e-3;
constexpr double absolute_tolerance = 1e-6;

bool can_vary(TensorView input) {
  return input && is_float(input.dtype()) && !is_half(input.dtype()) && input.size() > 0;
}

bool has_input_of(const OpCase& test_case, DType dtype) {
  return std::ranges::any_of(test_case.inputs, [&](const Tensor& input) {
    return can_vary(input) && input.dtype() == dtype;
  });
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
  GradientCheck(const Runtime& runtime, const OpInfo& info, CrashLog& log)
      : runtime_(runtime), info_(info), log_(log) {}

  /// Takes the test cases that have inputs of this dtype, with an input that is yet to be compared.
  void check_cases(const std::vector<OpCase>& cases, DType dtype) {
    const std::map<std::size_t, std::size_t> earlier = compared_;
    std::size_t done = 0;
    for (const OpCase& test_case : cases) {
      std::vector<std::size_t> inputs;
      for (std::size_t index = 0; index < test_case.inputs.size(); ++index) {
        if (can_vary(test_case.inputs[index]) && !earlier.contains(index)) {
          inputs.push_back(index);
        }
      }
      if (done < max_gradient_cases && !inputs.empty() && has_input_of(test_case, dtype)) {
        done += check_case(test_case, inputs) ? 1 : 0;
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
      return {Check::gradient, Status::not_applicable, "no test case took floats and gave floats"};
    }
    if (total > 0) {
      notes.insert(notes.begin(), counted(total, "slope"));
    }
    const Status complete = total > 0 ? Status::passed : Status::not_applicable;
    return {Check::gradient, is_complete ? complete : Status::not_run, joined(notes)};
  }

 private:
  /// False if nothing could be measured.
  bool check_case(const OpCase& test_case, const std::vector<std::size_t>& inputs) {
    log_.set_inputs(case_text(info_, test_case));
    log_.begin(Check::gradient);
    try {
      const OpModel model(runtime_, info_.name, test_case);
      const WeightedSum sum(model, test_case.inputs);
      if (std::ranges::any_of(sum.cotangents(), [](TensorView one) { return bool(one); })) {
        varied_.insert(inputs.begin(), inputs.end());
      }
      if (!sum.is_measurable()) {
        return false;
      }
      for (const std::size_t input : inputs) {
        compare(model, sum, test_case, input);
      }
      return true;
    } catch (const Error& error) {
      throw Fault(Check::gradient, message("the gradient cannot be computed: ", error.what()));
    }
  }

  void compare(const OpModel& model, const WeightedSum& sum, const OpCase& test_case,
               std::size_t input) {
    std::vector<double> gradient;
    try {
      gradient = model.gradient(test_case.inputs, input, sum.cotangents()).to_vector<double>();
    } catch (const Error& error) {
      if (!says_there_is_none(error.what())) {
        throw;
      }
      without_gradient_.insert(input);
      return;
    }
    const std::int64_t size = test_case.inputs[input].size();
    require(std::ssize(gradient) == size, "that of input ", input, " has the wrong size");
    const std::int64_t count = std::min(size, max_positions);
    for (std::int64_t index = 0; index < count; ++index) {
      log_.begin(Check::gradient);
      const std::int64_t position = index * (size - 1) / std::max<std::int64_t>(count - 1, 1);
      const std::vector<Slope> slopes = sum.slopes(input, position);
      const auto is_right = [&](const Slope& slope) { return agrees(gradient[position], slope); };
      std::vector<Slope> sharp = slopes;
      std::erase_if(sharp, [](const Slope& slope) { return !is_sharp(slope); });
      if (std::ranges::any_of(sharp, is_right)) {
        ++compared_[input];
      } else if (!sharp.empty() && std::ranges::none_of(slopes, is_right) &&
                 model.is_repeatable(test_case.inputs)) {
        throw Fault(
            Check::gradient,
            message("the gradient of input ", input, " is ", static_cast<float>(gradient[position]),
                    " at element ", position, ", which is ",
                    static_cast<float>(test_case.inputs[input].to_vector<double>()[position]),
                    ", but finite differences give ", static_cast<float>(sharp.back().value)));
      }
    }
  }

  const Runtime& runtime_;
  const OpInfo& info_;
  CrashLog& log_;
  // By the position of an input.
  std::set<std::size_t> varied_;
  std::set<std::size_t> without_gradient_;
  std::map<std::size_t, std::size_t> compared_;
};

}  // namespace

Finding check_gradient(const Runtime& runtime, const OpInfo& info, const RawOp& op,
                       const std::vector<OpCase>& cases, CrashLog& log) {
  if (!info.has_gradient && !info.has_decomposition) {
    return {Check::gradient, Status::not_applicable, "it has none"};
  }
  if (op.has_surrogate_gradient) {
    return {Check::gradient, Status::not_run, "it is declared not to be the derivative"};
  }
  GradientCheck check(runtime, info, log);
  check.check_cases(cases, DType::float64);
  check.check_cases(cases, DType::float32);
  return check.finding();
}

}  // namespace opdock::cli::checker
