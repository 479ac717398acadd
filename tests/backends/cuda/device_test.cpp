// Starting, transfers, streams, replay and failures.
#include <thread>

#include "fixture.hpp"

namespace opdock::test {
namespace {

using Device = OnMockCuda;
using testing::HasSubstr;

Value two_layers(TestGraph& s) {
  const Value x = s.add("convolution", {s.input({2, 3, 4, 4}), s.weight({4, 3, 3, 3})});
  return product(x, s.weight({2, 3}));
}

/// Compares a run on new numbers with the plain runtime's.
testing::AssertionResult runs_right(const Loaded& loaded, std::int64_t batch, std::uint32_t seed) {
  const Tensors fed{{"input0", noise({batch, 3, 4, 4}, seed)}};
  return matches(loaded.model.run(fed).at("output0"),
                 Loaded(plain_runtime(), two_layers).model.run(fed).at("output0"));
}

TEST_F(Device, SaysWhyItCannotStart) {
  EXPECT_THAT(error_of([] { cuda_runtime({{"device", "1"}}); }),
              HasSubstr("there is no device 1: the NVIDIA driver finds 1"));
  EXPECT_THAT(error_of([] { cuda_runtime({{"precision", "int8"}}); }), HasSubstr("tf32"));
  mock().settings.driver_version = 11080;
  EXPECT_THAT(error_of([] { cuda_runtime(); }), HasSubstr("driver serves CUDA 11"));
  mock().settings.device_count = 0;
  EXPECT_THAT(error_of([] { cuda_runtime(); }), HasSubstr("the NVIDIA driver finds no GPU"));
}

TEST_F(Device, TransfersManyChunksThroughPinnedMemory) {
  const Body scaled = [](TestGraph& s) { return product(s.input({700001, 1}), s.weight({1, 1})); };
  const Loaded loaded(cuda_runtime(), scaled);
  EXPECT_TRUE(matches(loaded.run(), expected_of(scaled)));
  EXPECT_EQ(count("cuMemcpyDtoHAsync_v2"), 3);
}

TEST_F(Device, RecordsTheSecondRunAndThenOnlyReplays) {
  const Loaded loaded(cuda_runtime(), two_layers);
  EXPECT_TRUE(runs_right(loaded, 2, 1));
  EXPECT_EQ(count("cuStreamBeginCapture_v2"), 0);
  const int allocations = count("cuMemAlloc_v2");
  for (std::uint32_t seed = 2; seed <= 5; ++seed) {
    EXPECT_TRUE(runs_right(loaded, 2, seed));
  }
  EXPECT_EQ(count("cuStreamBeginCapture_v2"), 1);
  EXPECT_EQ(count("cuGraphLaunch"), 4);
  EXPECT_EQ(count("cublasLtMatmul"), 2);
  EXPECT_EQ(count("cudnnBackendExecute"), 2);
  EXPECT_EQ(count("cuMemAlloc_v2"), allocations);
}

TEST_F(Device, NeverReplaysForOtherShapes) {
  const Loaded loaded(cuda_runtime(), two_layers);
  std::uint32_t seed = 0;
  for (const std::int64_t batch : {2, 2, 2, 9, 9, 9, 2, 1, 2, 2}) {
    EXPECT_TRUE(runs_right(loaded, batch, ++seed)) << "run " << seed;
  }
}

TEST_F(Device, RunsPlainlyWhereCapturesFail) {
  mock().settings.spoils_captures = true;
  const Loaded loaded(cuda_runtime(), two_layers);
  for (std::uint32_t seed = 1; seed <= 6; ++seed) {
    EXPECT_TRUE(runs_right(loaded, 2, seed));
  }
  EXPECT_EQ(count("cuStreamBeginCapture_v2"), 3);
  EXPECT_EQ(count("cuGraphLaunch"), 0);
}

TEST_F(Device, ThreadsShareAModel) {
  const Loaded loaded(cuda_runtime(), two_layers);
  std::vector<std::jthread> threads(4);
  for (std::uint32_t index = 0; index < threads.size(); ++index) {
    threads[index] = std::jthread([&loaded, index] {
      for (std::uint32_t run = 0; run < 20; ++run) {
        EXPECT_TRUE(runs_right(loaded, 2, (100 * index) + run));
      }
    });
  }
  threads.clear();
  EXPECT_GT(count("cuGraphLaunch"), 0);
}

TEST_F(Device, StaysUsableAfterRunningOutOfMemory) {
  const Loaded loaded(cuda_runtime(), two_layers);
  mock().settings.memory_bytes = 1 << 20;
  EXPECT_TRUE(runs_right(loaded, 2, 1));
  EXPECT_THAT(error_of([&] { runs_right(loaded, 10000, 2); }), HasSubstr("out of device memory"));
  EXPECT_TRUE(runs_right(loaded, 2, 3));
  EXPECT_TRUE(runs_right(loaded, 2, 4));
}

TEST_F(Device, ReportsAFailedCallAndRecovers) {
  for (const char* function : {"cublasLtMatmul", "cudnnBackendExecute", "cuGraphLaunch"}) {
    const Loaded loaded(cuda_runtime(), two_layers);
    EXPECT_TRUE(runs_right(loaded, 2, 1));
    mock().settings.failing = function;
    EXPECT_THAT(error_of([&] { loaded.run(); }), HasSubstr(message(function, " failed")));
    mock().settings.failing.clear();
    EXPECT_TRUE(runs_right(loaded, 2, 2));
  }
}

}  // namespace
}  // namespace opdock::test
