#include "comparison.hpp"

#include "random.hpp"
#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {
namespace {

GraphSpec perturbed(GraphSpec spec, Random& random) {
  for (ValueSpec& value : spec.values) {
    for (std::size_t run = 0; value.is_noise && run < run_count; ++run) {
      Tensor& sample = value.samples[run];
      const double most = is_half(sample.dtype()) ? 0x1p-9 : 0x1p-20;
      std::vector<double> numbers = sample.to_vector<double>();
      for (double& number : numbers) {
        number *= random.uniform(1 - most, 1 + most);
      }
      sample = Tensor::of(sample.shape(), numbers).cast(sample.dtype());
    }
  }
  return spec;
}

bool matches_at(const Tensor& actual, const Tensor& expected, std::int64_t index) {
  const auto element = [&](const Tensor& tensor) {
    return Tensor::wrap(tensor.dtype(), {}, tensor.bytes() + (index * size_of(tensor.dtype())));
  };
  return matches(element(actual), element(expected));
}

bool differs_only_where_unstable(const GraphSpec& spec, std::size_t run, const std::string& name,
                                 const Tensor& actual, const Tensor& expected) {
  constexpr int trials = 64;
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return false;
  }
  std::vector<std::int64_t> unexplained;
  for (std::int64_t index = 0; index < expected.size(); ++index) {
    if (!matches_at(actual, expected, index)) {
      unexplained.push_back(index);
    }
  }
  Random random(0);
  for (int trial = 0; trial < trials && !unexplained.empty(); ++trial) {
    const GraphSpec moved = perturbed(spec, random);
    const Tensor again = moved.build(plain_runtime()).run(moved.inputs(run)).at(name);
    std::erase_if(unexplained,
                  [&](std::int64_t index) { return !matches_at(again, expected, index); });
  }
  return unexplained.empty();
}

}  // namespace

Outcome run_spec(const GraphSpec& spec, const Runtime& runtime) {
  const Model model = spec.build(runtime);
  Outcome outcome;
  const RunOptions observed{
      .observer = [&](const StepTiming& step) { outcome.steps.emplace(step.op); }};
  for (std::size_t run = 0; run < run_count; ++run) {
    try {
      outcome.runs[run].outputs = model.run(spec.inputs(run), run == 0 ? observed : RunOptions());
    } catch (const Error& error) {
      outcome.runs[run].error = error.what();
    }
  }
  return outcome;
}

Verdict judge(const GraphSpec& spec, const Outcome& actual, const Outcome& expected) {
  Verdict verdict;
  for (std::size_t run = 0; run < run_count; ++run) {
    const RunResult& got = actual.runs[run];
    const RunResult& wanted = expected.runs[run];
    if (got.error.empty() != wanted.error.empty()) {
      const char* who = got.error.empty() ? "only the reference refuses: " : "it refuses: ";
      return {message("in run ", run, " ", who, got.error, wanted.error)};
    }
    for (const auto& [name, tensor] : wanted.outputs) {
      const testing::AssertionResult result = matches(got.outputs.at(name), tensor);
      if (!result && !differs_only_where_unstable(spec, run, name, got.outputs.at(name), tensor)) {
        return {message("in run ", run, ", ", name, ": ", result.message())};
      }
      verdict.is_ill_conditioned = verdict.is_ill_conditioned || !result;
    }
  }
  return verdict;
}

}  // namespace opdock::test
