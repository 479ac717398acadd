// See "Random graphs" in docs/development/correctness.md.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <map>

#include "comparison.hpp"
#include "generator.hpp"
#include "support/gpu_drivers.hpp"
#include "support/runtimes.hpp"

namespace opdock::test {
namespace {

/// So many graphs, from seed 0 on, reach every pattern, exact and as a near miss.
constexpr std::uint64_t usual_count = 2500;

std::string setting(const char* name, const std::string& fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : fallback;
}

/// One setting of a backend, without passes and with them.
struct Contender {
  std::string title;
  Runtime plain;
  Runtime optimized;
};

/// For the cpu backend, each instruction set of this processor on one thread and on two.
std::vector<Contender> contenders_for(const std::string& backend) {
  std::vector<Contender> contenders;
  const auto add = [&](const std::string& title, std::map<std::string, std::string> options) {
    Config config;
    config.backends = {{.name = backend, .options = std::move(options), .optional = true}};
    const Runtime optimized(config);
    config.optimize = false;
    const std::string error = optimized.backends().front().error;
    EXPECT_TRUE(error.empty() || !must_start(backend)) << "PoCL is installed, but: " << error;
    if (error.empty()) {
      contenders.push_back({title, Runtime(config), optimized});
    }
  };
  if (backend != "cpu") {
    add(backend, {});
    return contenders;
  }
  for (const char* instructions : {"avx512", "avx2", "neon", "baseline"}) {
    for (const char* threads : {"1", "2"}) {
      add(message("cpu with ", instructions, " on ", threads),
          {{"instructions", instructions}, {"threads", threads}});
    }
  }
  return contenders;
}

/// By Side.
using Outcomes = std::array<Outcome, 3>;

class Tally {
 public:
  void note(const RandomGraph& graph, const Outcomes& outcomes, bool is_ill_conditioned) {
    ++graphs_;
    nodes_ += graph.spec.steps.size();
    invalid_ += graph.is_invalid ? 1 : 0;
    ill_conditioned_ += is_ill_conditioned ? 1 : 0;
    for (const std::string& step : outcomes.back().steps) {
      steps_[step] += step.find(':') != std::string::npos ? 1 : 0;
    }
    if (const Pattern* pattern = graph.only_pattern) {
      std::size_t times = 0;
      for (const std::string& step : pattern->expected.steps) {
        times += outcomes[static_cast<std::size_t>(pattern->expected.side)].steps.count(step);
      }
      ++patterns_[pattern]
            .cases[graph.is_mutated ? 1 : 0][times == pattern->expected.times ? 0 : 1];
    }
  }

  bool has_reached(const Pattern& pattern) {
    const auto& cases = patterns_[&pattern].cases;
    return cases[0][0] > 0 && cases[1][1] > 0;
  }

  void expect_everything_reached() {
    for (const Pattern& pattern : all_patterns()) {
      EXPECT_TRUE(has_reached(pattern))
          << pattern.name << " was not both rewritten and, as a near miss, left";
    }
    EXPECT_LE(ill_conditioned_ * 200, graphs_) << "too many graphs were set aside";
  }

  void print(bool with_patterns) const {
    if (with_patterns) {
      std::cout << "Alone: exact and rewritten, exact and left; mutated and rewritten, mutated and "
                   "left\n";
      for (const auto& [pattern, counts] : patterns_) {
        std::cout << std::setw(38) << pattern->name;
        for (const auto& [rewritten, left] : counts.cases) {
          std::cout << std::setw(8) << rewritten << std::setw(6) << left;
        }
        std::cout << '\n';
      }
    }
    for (const auto& [step, count] : steps_) {
      std::cout << (count > 0 ? message(step, " ", count, "; ") : "");
    }
    std::cout << message("\n", graphs_, " graphs of ", nodes_, " nodes; ", invalid_, " invalid; ",
                         ill_conditioned_, " set aside as ill-conditioned\n");
  }

 private:
  struct PatternCounts {
    /// By whether it was mutated, and then by whether the pattern was left as it is.
    std::array<std::array<int, 2>, 2> cases{};
  };

  std::size_t graphs_ = 0;
  std::size_t nodes_ = 0;
  std::size_t invalid_ = 0;
  std::size_t ill_conditioned_ = 0;
  std::map<std::string, std::size_t> steps_;
  std::map<const Pattern*, PatternCounts> patterns_;
};

void check_graph(std::uint64_t seed, const Contender& contender, Tally& tally) {
  static const Runtime optimized_reference = make_runtime("reference", true, 1);
  const RandomGraph graph = generate(seed);
  const GraphSpec& spec = graph.spec;
  const auto listing = [&] { return message("seed ", seed, ":\n", spec); };
  if (!setting("OPDOCK_GRAPHS_PRINT", "").empty()) {
    std::cout << listing() << std::flush;
  }
  const Outcome expected = run_spec(spec, plain_runtime());
  const std::string refusals = expected.runs[0].error + expected.runs[1].error;
  ASSERT_EQ(!refusals.empty(), graph.is_invalid) << refusals << "\n" << listing();

  const Outcomes outcomes{run_spec(spec, optimized_reference), run_spec(spec, contender.plain),
                          run_spec(spec, contender.optimized)};
  const std::array<std::string, 3> titles{"optimised on reference", "plain on " + contender.title,
                                          "optimised on " + contender.title};
  bool is_ill_conditioned = false;
  for (std::size_t side = 0; side < outcomes.size(); ++side) {
    const Verdict verdict = judge(spec, outcomes[side], expected);
    ASSERT_TRUE(verdict.fault.empty()) << titles[side] << ": " << verdict.fault << "\nsteps "
                                       << testing::PrintToString(outcomes[side].steps) << "\n"
                                       << listing();
    is_ill_conditioned = is_ill_conditioned || verdict.is_ill_conditioned;
  }
  tally.note(graph, outcomes, is_ill_conditioned);
}

TEST(RandomGraphs, AgreeWithThePlainReference) {
  const std::string backend = setting("OPDOCK_GRAPHS_BACKEND", "cpu");
  const std::uint64_t first = std::stoull(setting("OPDOCK_GRAPHS_FIRST", "0"));
  const std::uint64_t count = std::stoull(setting("OPDOCK_GRAPHS_COUNT", message(usual_count)));
  const std::vector<Contender> contenders = contenders_for(backend);
  if (contenders.empty()) {
    ASSERT_FALSE(backend == "cpu" || must_start(backend));
    GTEST_SKIP() << "this backend cannot start: " << backend;
  }
  Tally tally;
  const auto check = [&](std::uint64_t seed) {
    check_graph(seed, contenders[Random(~seed).below(contenders.size())], tally);
  };
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    check(seed);
  }
  const bool is_full = backend == "cpu" && first == 0 && count >= usual_count;
  // The draws depend on the compiler, so a pattern that they happened to miss gets more of them.
  for (std::uint64_t seed = count; is_full && seed < count + (8 * usual_count); ++seed) {
    if (const Pattern* pattern = only_pattern_of(seed);
        pattern != nullptr && !tally.has_reached(*pattern)) {
      check(seed);
    }
  }
  tally.print(backend == "cpu");
  if (is_full) {
    tally.expect_everything_reached();
  }
}

}  // namespace
}  // namespace opdock::test
