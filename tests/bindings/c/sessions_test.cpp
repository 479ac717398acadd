// Sessions.
#include <atomic>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <thread>
#include <vector>

#include "handles.hpp"
#include "onnx_models.hpp"

namespace opdock::test {
namespace {

Floats state_in(opdock_session* session, const char* name) {
  CTensor state;
  ok(opdock_session_state(session, name, state.out()));
  return floats_in(state);
}

/// Feeds the first input, and borrows the first output.
const opdock_tensor_ref* step(opdock_session* session, const opdock_tensor_ref* x) {
  const opdock_tensor_ref* y = nullptr;
  ok(opdock_session_run(session, nullptr, &x, 1, nullptr, &y, 1, nullptr));
  return y;
}

TEST(CSessions, WriteBoundOutputsIntoTheCallersMemory) {
  const CSession session = session_of(model_of(summing_model()));
  Floats y(2);
  int releases = 0;
  CTensor wrapped;
  ok(opdock_tensor_wrap(OPDOCK_FLOAT32, 1, Sizes{2}.data(), y.data(), 8, count_release, &releases,
                        wrapped.out()));
  const CTensor x = floats({2}, {1, 2});
  ok(opdock_session_carry(session, "next", "total", nullptr));
  ok(opdock_session_bind_input(session, "x", x));
  ok(opdock_session_bind_output(session, "y", wrapped));
  wrapped.reset();
  ok(opdock_session_warm_up(session, nullptr, nullptr, nullptr, 0, nullptr, 0, nullptr));
  EXPECT_EQ(state_in(session, "total"), Floats({0, 0}));

  ok(run_bound(session));
  EXPECT_EQ(y, Floats({-1, -2}));
  ok(opdock_tensor_write(x, OPDOCK_FLOAT32, Floats{10, 20}.data(), 8));
  ok(run_bound(session));
  EXPECT_EQ(y, Floats({-11, -22}));

  ok(opdock_session_bind_output(session, "y", nullptr));
  ok(run_bound(session));
  EXPECT_EQ(y, Floats({-11, -22}));
  EXPECT_EQ(releases, 1);
  ok(opdock_session_bind_input(session, "x", nullptr));
  EXPECT_TRUE(is_refused(run_bound(session), "'x'"));
}

TEST(CSessions, RefuseWrappedBoolsThatAreNeitherZeroNorOne) {
  const CModel model = model_of(not_model());
  const CSession session = session_of(model);
  std::vector<std::uint8_t> bytes{255, 0};
  CTensor wrapped;
  ok(opdock_tensor_wrap(OPDOCK_BOOL, 1, Sizes{2}.data(), bytes.data(), 2, nullptr, nullptr,
                        wrapped.out()));
  const opdock_tensor_ref* x = wrapped;
  EXPECT_TRUE(is_refused(opdock_model_run(model, nullptr, &x, 1, nullptr, nullptr, 0, nullptr),
                         "0 or 1, but inputs[0]"));
  EXPECT_TRUE(is_refused(opdock_session_carry(session, "y", "x", x), "0 or 1"));
  ok(opdock_session_bind_input(session, "x", x));
  EXPECT_TRUE(is_refused(run_bound(session), "0 or 1, but x"));
  bytes[0] = 1;
  ok(run_bound(session));

  bytes[1] = 2;
  CTensor zeros;
  ok(opdock_tensor_new(OPDOCK_BOOL, 1, Sizes{2}.data(), nullptr, 0, zeros.out()));
  step(session, zeros);
  ok(opdock_session_bind_input(session, "x", nullptr));
  ok(opdock_session_carry(session, "y", "x", zeros));
  EXPECT_TRUE(is_refused(opdock_session_set_state(session, "x", x), "0 or 1"));
  ok(run_bound(session));
}

TEST(CSessions, StateCanBeListedCopiedTruncatedAndReset) {
  const CSession session = session_of(model_of(appending_model()));
  ok(opdock_session_carry(session, "longer", "cache", floats({1}, {9})));
  EXPECT_EQ(floats_in(step(session, floats({2}, {1, 2}))), Floats({9, 1, 2}));

  std::size_t count = 0;
  opdock_tensor_info info = empty_info();
  EXPECT_TRUE(is_refused(opdock_session_state_info(session, 0, &info), "list_states"));
  ok(opdock_session_list_states(session, &count));
  ASSERT_EQ(count, 1U);
  ok(opdock_session_state_info(session, 0, &info));
  EXPECT_STREQ(info.name, "cache");
  EXPECT_EQ(shape_in(info), Sizes({3}));

  CSession copy;
  ok(opdock_session_clone(session, copy.out()));
  ok(opdock_session_truncate(session, info.name, 0, 2));
  EXPECT_EQ(floats_in(step(session, floats({1}, {5}))), Floats({9, 1, 5}));
  EXPECT_EQ(floats_in(step(copy, floats({1}, {6}))), Floats({9, 1, 2, 6}));

  ok(opdock_session_set_state(session, "cache", floats({2}, {7, 8})));
  EXPECT_EQ(state_in(session, "cache"), Floats({7, 8}));
  ok(opdock_session_reset(session, "cache"));
  ok(opdock_session_reset(copy, nullptr));
  EXPECT_EQ(state_in(session, "cache"), Floats({9}));
  EXPECT_EQ(state_in(copy, "cache"), Floats({9}));
}

TEST(CSessions, AFailedCallLeavesTheState) {
  const CSession session = session_of(model_of(summing_model()));
  ok(opdock_session_carry(session, "next", "total", floats({2}, {5, 6})));
  EXPECT_THROW(step(session, floats({3}, {})), std::runtime_error);
  CRunOptions options;
  ok(opdock_run_options_new(options.out()));
  ok(opdock_run_options_set_cancelled(options, 1));
  ok(opdock_session_bind_input(session, "x", floats({2}, {1, 1})));
  EXPECT_TRUE(fails(run_bound(session, options), OPDOCK_ERROR_STOPPED, "cancelled"));
  options.reset();
  EXPECT_EQ(state_in(session, "total"), Floats({5, 6}));
  ok(run_bound(session));
  EXPECT_EQ(state_in(session, "total"), Floats({6, 7}));
}

TEST(CSessions, LendTheirOutputsUntilTheNextRun) {
  const CSession session = session_of(model_of(scaling_model()));
  const opdock_tensor_ref* lent = step(session, floats({1, 2}, {1, 1}));
  CTensor kept;
  ok(opdock_tensor_retain(lent, kept.out()));
  opdock_tensor_free(const_cast<opdock_tensor_ref*>(lent));
  for (int round = 0; round < 2; ++round) {
    ok(opdock_session_run(session, nullptr, &lent, 1, nullptr, &lent, 1, nullptr));
  }
  EXPECT_EQ(floats_in(lent), Floats({8, 27}));
  EXPECT_EQ(floats_in(kept), Floats({2, 3}));

  ok(opdock_session_run(session, nullptr, TensorList{kept}.data(), 1, nullptr, nullptr, 0,
                        nullptr));
  opdock_tensor_info info = empty_info();
  EXPECT_TRUE(is_refused(opdock_tensor_describe(lent, &info), "an earlier run"));
}

TEST(CSessions, KeepNoInputAfterARun) {
  const CSession session = session_of(model_of(scaling_model()));
  Floats buffer{1, 1, 1, 1};
  for (const std::int64_t columns : {2, 4}) {
    int releases = 0;
    CTensor x;
    ok(opdock_tensor_wrap(OPDOCK_FLOAT32, 2, Sizes{4 / columns, columns}.data(), buffer.data(), 16,
                          count_release, &releases, x.out()));
    opdock_error* error =
        opdock_session_run(session, nullptr, TensorList{x}.data(), 1, nullptr, nullptr, 0, nullptr);
    EXPECT_EQ(error == nullptr, columns == 2);
    opdock_error_free(error);
    x.reset();
    EXPECT_EQ(releases, 1);
  }
}

TEST(CSessions, TakeOtherNamesInEachRun) {
  const CSession session = session_of(model_of(appending_model()));
  const CTensor one = floats({1}, {1});
  const CTensor two = floats({1}, {2});
  const opdock_tensor_ref* longer = nullptr;
  const auto run = [&](const NameList& names) {
    return opdock_session_run(session, names.data(), TensorList{one, two}.data(), 2, nullptr,
                              &longer, 1, nullptr);
  };
  ok(run({"cache", "x"}));
  EXPECT_EQ(floats_in(longer), Floats({1, 2}));
  EXPECT_TRUE(is_refused(run({"x", "x"}), "given twice"));
  ok(run({"x", "cache"}));
  EXPECT_EQ(floats_in(longer), Floats({2, 1}));
}

TEST(CSessions, OfOneModelRunOnManyThreads) {
  const CModel model = model_of(summing_model());
  std::vector<std::jthread> threads;
  for (int thread = 1; thread <= 8; ++thread) {
    threads.emplace_back([&model, amount = static_cast<float>(thread)] {
      const CSession session = session_of(model);
      ok(opdock_session_carry(session, "next", "total", nullptr));
      ok(opdock_session_bind_input(session, "x", floats({2}, {amount, 1})));
      for (int round = 0; round < 100; ++round) {
        ok(run_bound(session));
      }
      EXPECT_EQ(state_in(session, "total"), Floats({100 * amount, 100}));
    });
  }
}

TEST(CSessions, RefuseACallThatOverlapsAnother) {
  const CSession session = session_of(model_of(looping_model()));
  ok(opdock_session_bind_input(session, "x", floats({2}, {})));
  ok(opdock_session_bind_input(
      session, "trips",
      tensor_with<std::int64_t>(OPDOCK_INT64, {}, {std::numeric_limits<std::int64_t>::max()})));
  CRunOptions options;
  ok(opdock_run_options_new(options.out()));
  // The first run is endless. So the other is refused, and then cancels it.
  std::atomic<int> refused = 0;
  std::atomic<int> stopped = 0;
  const auto run = [&] {
    CError error;
    *error.out() = run_bound(session, options);
    refused += opdock_error_code_of(error) == OPDOCK_ERROR_STATE ? 1 : 0;
    stopped += opdock_error_code_of(error) == OPDOCK_ERROR_STOPPED ? 1 : 0;
    ok(opdock_run_options_set_cancelled(options, 1));
  };
  std::thread other(run);
  run();
  other.join();
  EXPECT_EQ(refused, 1);
  EXPECT_EQ(stopped, 1);
}

}  // namespace
}  // namespace opdock::test
