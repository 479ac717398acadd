// See "Random sessions" in docs/development/correctness.md.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <opdock/session.hpp>
#include <optional>

#include "stateful_graph.hpp"
#include "support/runtimes.hpp"

namespace opdock::test {
namespace {

std::string setting(const char* name, const char* fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : fallback;
}

void expect_equal(TensorView actual, TensorView expected, const std::string& name) {
  ASSERT_EQ(message(actual.dtype(), actual.shape()), message(expected.dtype(), expected.shape()))
      << name;
  if (!std::equal(actual.bytes(), actual.bytes() + actual.byte_size(), expected.bytes())) {
    ASSERT_EQ(actual.to_vector<double>(), expected.to_vector<double>()) << name;  // -0 is 0.
  }
}

/// Memory that is aligned only for its elements, between bytes that must not change.
class Margined {
 public:
  explicit Margined(TensorView like) : bytes_(like.byte_size() + (2 * margin), mark) {
    tensor = Tensor::wrap(like.dtype(), like.shape(), bytes_.data() + margin);
  }
  bool is_intact() const {
    return std::count(bytes_.begin(), bytes_.begin() + margin, mark) == margin &&
           std::count(bytes_.end() - margin, bytes_.end(), mark) == margin;
  }

  Tensor tensor;

 private:
  static constexpr std::ptrdiff_t margin = 72;
  static constexpr std::byte mark{0x5A};
  std::vector<std::byte> bytes_;
};

struct Tally {
  std::size_t runs = 0;
  std::size_t failed = 0;
  std::size_t cancelled = 0;
};

/// Random calls of a session, beside plain runs that are fed the state which it should have.
class Trial {
 public:
  Trial(const Runtime& runtime, std::uint64_t seed, Tally& tally)
      : random_(~seed),
        form_(random_),
        plain_(random_model(plain_runtime(), form_, seed, listing)),
        session_(random_model(runtime, form_, seed, listing)),
        tally_(tally) {
    for (std::size_t index = 0; index < carried_inputs.size(); ++index) {
      const Tensor& start = initial_[carried_inputs[index]] = any_state();
      session_.carry(carried_outputs[index], carried_inputs[index], start);
    }
    state_ = initial_;
  }

  void call() {
    const std::string& name = carried_inputs[random_.below(2)];
    const std::int64_t choice = random_.below(24);
    listing += message(choice, " ");
    if (choice == 0) {
      session_.reset();
      state_ = initial_;
    } else if (choice == 1) {
      session_.reset(name);
      state_[name] = initial_[name];
    } else if (choice == 2) {
      session_.set_state(name, state_[name] = any_state());
    } else if (choice == 3) {
      session_ = session_.clone();
    } else if (choice == 4) {
      warm_up();
    } else if (choice < 8) {
      truncate(name, std::max<std::int64_t>(length_of(name) - random_.between(0, 2), 0));
    } else {
      run();
    }
    for (const auto& [each, expected] : state_) {
      expect_equal(session_.state(each), expected, each);
      if (length_of(each) > 40) {
        truncate(each, 3);
      }
    }
  }

  std::string listing;

 private:
  Tensor any_state() { return form_.sample(random_, random_.one_of({0, 1, 3, 4, 12})); }
  std::int64_t length_of(const std::string& name) { return state_[name].dim(form_.axis); }

  void truncate(const std::string& name, std::int64_t length) {
    session_.truncate(name, form_.axis, length);
    const auto list = [](std::int64_t number) { return Tensor::of<std::int64_t>({1}, {number}); };
    Op slice = plain_runtime().factory().op("slice");
    state_[name] = slice.bind({state_[name], list(0), list(length), list(form_.axis)}).run();
  }

  void warm_up() {
    try {
      session_.warm_up({{"x", form_.shape(2)}});
    } catch (const Error&) {
      listing += "(refused) ";  // As a run would be, if a tensor is too short.
    }
  }

  /// What the run must give, with the carried outputs. Nothing if it must fail.
  std::optional<Tensors> expected_of(Tensors inputs, std::vector<std::string> fetch) {
    inputs.insert(state_.begin(), state_.end());
    if (!fetch.empty()) {
      fetch.insert(fetch.end(), carried_outputs.begin(), carried_outputs.end());
    }
    try {
      return plain_.run(inputs, {.fetch = fetch});
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// Binds an output to new memory, or to that of the input x.
  Margined bind_output(const std::string& name, TensorView expected, Tensors& inputs) {
    Margined memory(expected);
    if (Tensor& x = inputs["x"]; x.size() <= expected.size() && random_.one_in(2)) {
      const std::size_t offset = random_.one_in(2) ? 0 : expected.byte_size() - x.byte_size();
      const Tensor within = Tensor::wrap(x.dtype(), x.shape(), memory.tensor.bytes() + offset);
      within.copy_from(x);
      x = within;
    }
    session_.bind_output(name, memory.tensor);
    return memory;
  }

  void run() {
    Tensors inputs = form_.inputs(random_);
    if (random_.one_in(10)) {
      const std::string& name = carried_inputs[random_.below(2)];
      inputs[name] = any_state();
    }
    if (!kept_.empty() && kept_.back().first.dim(form_.axis) < 8 && random_.one_in(6)) {
      inputs["x"] = kept_.back().first;
    }
    if (random_.one_in(5)) {
      options_.fetch.resize(random_.below(3));
      std::ranges::generate(options_.fetch, [&] { return all_outputs[random_.below(4)]; });
    }
    const std::optional<Tensors> expected = expected_of(inputs, options_.fetch);
    const std::string& bound = all_outputs[random_.below(4)];
    std::optional<Margined> memory;
    if (expected && expected->contains(bound) && random_.one_in(4)) {
      memory = bind_output(bound, expected->at(bound), inputs);
    }
    if (random_.one_in(6)) {
      session_.bind_input("count", inputs.extract("count").mapped());
    }
    std::int64_t polls = random_.one_in(4) ? random_.below(16) : INT64_MAX;
    options_.stop.cancelled = [&] { return polls-- <= 0; };
    try {
      const Tensors& results = session_.run(inputs, options_);
      check(results, expected);
      if (expected && !memory && !results.empty() && random_.one_in(4)) {
        kept_.emplace_back(results.begin()->second, expected->at(results.begin()->first));
      }
    } catch (const Stopped&) {
      ++tally_.cancelled;
    } catch (const Error& error) {
      EXPECT_FALSE(expected) << error.what();
      ++tally_.failed;
    }
    if (memory) {
      EXPECT_TRUE(memory->is_intact());
      session_.bind_output(bound, {});
    }
    for (const auto& [result, copy] : kept_) {
      expect_equal(result, copy, "a result of an earlier run");
    }
  }

  void check(const Tensors& results, const std::optional<Tensors>& expected) {
    ++tally_.runs;
    if (!expected) {
      FAIL() << "the plain run fails";
    }
    for (const auto& [name, tensor] : results) {
      expect_equal(tensor, expected->at(name), name);
    }
    for (std::size_t index = 0; index < carried_inputs.size(); ++index) {
      state_[carried_inputs[index]] = expected->at(carried_outputs[index]);
    }
  }

  Random random_;
  TensorForm form_;
  Model plain_;
  Session session_;
  Tally& tally_;
  RunOptions options_;
  Tensors initial_;
  Tensors state_;
  /// Results that the caller holds on to, with what they must stay.
  std::vector<std::pair<Tensor, Tensor>> kept_;
};

TEST(RandomSessions, AgreeWithPlainRuns) {
  const std::string backend = setting("OPDOCK_GRAPHS_BACKEND", "cpu");
  const std::uint64_t first = std::stoull(setting("OPDOCK_GRAPHS_FIRST", "0"));
  const std::uint64_t count = std::stoull(setting("OPDOCK_GRAPHS_COUNT", "400"));
  const std::array runtimes{make_runtime(backend.c_str(), true, 2),
                            make_runtime(backend.c_str(), false, 1)};
  Tally tally;
  for (std::uint64_t seed = first; seed < first + count && !HasFailure(); ++seed) {
    Trial trial(runtimes[seed % 2], seed, tally);
    for (int call = 0; call < 40 && !HasFailure(); ++call) {
      trial.call();
    }
    EXPECT_FALSE(HasFailure()) << "seed " << seed << ":\n" << trial.listing;
  }
  std::cout << message(tally.runs, " runs succeeded, ", tally.failed, " failed, and ",
                       tally.cancelled, " were cancelled\n");
  EXPECT_GT(tally.runs, tally.failed);
}

}  // namespace
}  // namespace opdock::test
