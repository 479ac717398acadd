// Calls every op of the registry in ways that no exporter would. Each op has a process of its own,
// so that one run gathers every crash.
//
//   OPDOCK_HOSTILE_CALLS=5000 OPDOCK_HOSTILE_SEED=7 OPDOCK_HOSTILE_OP=pool hostile_ops_test
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <set>

#include "mutator.hpp"
#include "support/tensors.hpp"

/// AddressSanitizer reads this. No op has a reason to ask for so much under the test's limit.
extern "C" const char* __asan_default_options() {  // NOLINT(bugprone-reserved-identifier)
  return "max_allocation_size_mb=512:quarantine_size_mb=16";
}

namespace opdock::test {
namespace {

/// What an op's process leaves for the test, in memory that they share.
struct Record {
  std::array<char, 8192> call;
  std::array<char, 1024> fault;
  std::uint64_t results;
  std::uint64_t deadlines;
};

template <std::size_t Size>
void store(std::array<char, Size>& field, const std::string& text) {
  field[text.copy(field.data(), Size - 1)] = '\0';
}

std::uint64_t number_from_environment(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : fallback;
}

/// With one thread, since a forked process has no others.
Runtime small_runtime(const char* backend, bool optimize) {
  Config config;
  config.backends = {{.name = backend}};
  config.optimize = optimize;
  config.threads = 1;
  config.limits.memory = 8 << 20;
  config.limits.expansion = 1000;
  return Runtime(config);
}

bool mentions(const Outcome& outcome, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(
      phrases, [&](const char* phrase) { return outcome.error.find(phrase) != std::string::npos; });
}

class Campaign {
 public:
  Campaign(const Runtime& plain, const Runtime& tuned, const OpInfo& op, Record& record)
      : plain_(plain), tuned_(tuned), op_(op), record_(record), corpus_(valid_calls(op)) {}

  void run(std::uint64_t seed, std::uint64_t count) {
    Mutator mutator(
        std::accumulate(op_.name.begin(), op_.name.end(), seed,
                        [](std::uint64_t sum, char letter) { return (sum * 131) + letter; }));
    const std::size_t valid = corpus_.size();
    if (valid > 0) {
      try_call(HostileCall(mutator.one_of(corpus_)));
    }
    for (std::uint64_t done = 0; done < count; ++done) {
      if (corpus_.empty() || (record_.results == 0 ? !mutator.one_in(4) : mutator.one_in(10))) {
        try_call(mutator.invented(op_));
      } else {
        const bool starts_valid = valid > 0 && mutator.one_in(2);
        try_call(mutator.mutated(corpus_[mutator.below(starts_valid ? valid : corpus_.size())]));
      }
    }
  }

 private:
  void expect(bool condition, const std::string& fault) const {
    if (!condition) {
      store(record_.fault, fault);
      std::_Exit(EXIT_FAILURE);
    }
  }

  Outcome checked_attempt(const Runtime& runtime, const HostileCall& call, Goal goal) const {
    store(record_.fault,
          message("it crashed or hung in the ", goal == Goal::outputs ? "outputs" : "gradients",
                  " on ", &runtime == &plain_ ? "reference" : "cpu"));
    const itimerval hang{.it_interval = {}, .it_value = {.tv_sec = 10, .tv_usec = 0}};
    setitimer(ITIMER_PROF, &hang, nullptr);
    Outcome outcome = attempt(runtime, call, goal);
    record_.deadlines += outcome.passed_deadline ? 1 : 0;
    expect(!mentions(outcome, {"out of memory", "vector::", "std::", "basic_string"}),
           "the standard library found what the op did not check: " + outcome.error);
    return outcome;
  }

  /// New memory holds other bytes in the second run, which shows an output that was not written.
  void expect_repeatable(const HostileCall& call, const Outcome& first) const {
    mallopt(M_PERTURB, 0xA5);
    const Outcome second = checked_attempt(plain_, call, Goal::outputs);
    mallopt(M_PERTURB, 0x5A);
    for (const auto& [name, tensor] : second.results) {
      expect(!is_convertible(tensor.dtype()) || matches(tensor, first.results.at(name)),
             name + " differs between two runs");
    }
  }

  bool draws_numbers() const {
    return op_.is_random || op_.name.starts_with("random") || op_.name == "onnx.Dropout" ||
           op_.name == "tensorflow.Multinomial";
  }

  /// A call that ends in a new way is kept to be mutated, which leads through an op's checks.
  void try_call(const HostileCall& call) {
    store(record_.call, to_string(call));
    const Outcome plain = checked_attempt(plain_, call, Goal::outputs);
    const Outcome tuned = checked_attempt(tuned_, call, Goal::outputs);
    const bool is_beyond_limits = plain.passed_deadline || mentions(plain, {"limit", "too large"});
    expect(plain.error.empty() || is_beyond_limits || !tuned.error.empty(),
           "cpu accepts what reference refuses: " + plain.error);
    if (plain.error.empty() && !draws_numbers()) {
      expect_repeatable(call, plain);
    }
    if (plain.error.empty() || is_beyond_limits || attempts_++ % 4 == 0) {
      checked_attempt(attempts_++ % 3 == 0 ? plain_ : tuned_, call, Goal::gradients);
    }
    record_.results += plain.error.empty() ? 1 : 0;
    std::string ending = plain.error.substr(0, plain.error.find('['));
    std::erase_if(ending, [](char letter) { return letter >= '-' && letter <= '9'; });
    if (!plain.passed_deadline && (plain.error.empty() || endings_.insert(ending).second)) {
      corpus_.push_back(call);
    }
  }

  const Runtime& plain_;
  const Runtime& tuned_;
  const OpInfo& op_;
  Record& record_;
  std::vector<HostileCall> corpus_;
  std::set<std::string> endings_;
  std::uint64_t attempts_ = 0;
};

/// Whether the campaign's process ended well. An exception that is no Error ends it badly.
bool survives(Campaign campaign, std::uint64_t seed, std::uint64_t count) {
  const pid_t child = fork();
  if (child == 0) {
    [&]() noexcept {
#ifndef OPDOCK_SANITIZE
      const rlimit address_space{.rlim_cur = 2ULL << 30U, .rlim_max = 2ULL << 30U};
      setrlimit(RLIMIT_AS, &address_space);
#endif
      mallopt(M_PERTURB, 0x5A);
      campaign.run(seed, count);
    }();
    std::_Exit(EXIT_SUCCESS);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST(HostileOps, EveryCallGivesAResultOrAnError) {
  const std::uint64_t seed = number_from_environment("OPDOCK_HOSTILE_SEED", 1);
  const std::uint64_t count = number_from_environment("OPDOCK_HOSTILE_CALLS", 10);
  const char* only = std::getenv("OPDOCK_HOSTILE_OP");
  const Runtime plain = small_runtime("reference", false);
  const Runtime tuned = small_runtime("cpu", true);
  void* shared =
      mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(shared, MAP_FAILED);
  Record& record = *static_cast<Record*>(shared);
  std::vector<OpInfo> ops = plain.ops(true);
  std::erase_if(ops, [&](const OpInfo& op) { return only != nullptr && op.name != only; });
  std::vector<std::string> without_result;
  std::vector<std::string> stopped;
  for (const OpInfo& op : ops) {
    record = {};
    EXPECT_TRUE(survives({plain, tuned, op, record}, seed, count)) << record.fault.data() << "\n"
                                                                   << record.call.data();
    if (record.results == 0) {
      without_result.push_back(op.name);
    }
    if (record.deadlines > 0) {
      stopped.push_back(op.name);
    }
  }
  munmap(shared, sizeof(Record));
  std::cout << "Seed " << seed << ", " << count << " calls of each op. "
            << ops.size() - without_result.size() << " of " << ops.size()
            << " ops gave a result; not " << testing::PrintToString(without_result)
            << ". A deadline ended calls of " << testing::PrintToString(stopped) << ".\n";
  EXPECT_LE(without_result.size(), (ops.size() + 9) / 10) << "the calls stop at the first checks";
}

}  // namespace
}  // namespace opdock::test
