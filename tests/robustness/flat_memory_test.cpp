// A process that runs or loads for long holds no more at the end than after a while.
#include <malloc.h>

#include <filesystem>
#include <fstream>

#include "models.hpp"

namespace opdock::test {
namespace {

struct Holdings {
  static Holdings now() {
    const struct mallinfo2 heap = mallinfo2();
    std::ifstream maps("/proc/self/maps");
    std::int64_t model_mappings = 0;
    for (std::string line; std::getline(maps, line);) {
      model_mappings += line.find("/digits/") != std::string::npos ? 1 : 0;
    }
    return {static_cast<std::int64_t>(heap.uordblks + heap.hblkhd), model_mappings,
            std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"))};
  }

  std::int64_t heap_bytes;
  std::int64_t model_mappings;
  std::int64_t open_files;
};

/// The first tenth of the steps fills the caches.
void expect_flat(std::uint32_t steps, std::int64_t most_growth,
                 const std::function<void(std::uint32_t)>& step) {
  if (Holdings::now().heap_bytes == 0) {
    GTEST_SKIP() << "a sanitizer has replaced malloc, and looks for leaks itself";
  }
  Holdings warm{};
  for (std::uint32_t index = 0; index < steps; ++index) {
    warm = index == steps / 10 ? Holdings::now() : warm;
    step(index);
  }
  const Holdings end = Holdings::now();
  testing::Test::RecordProperty("growth_in_bytes", message(end.heap_bytes - warm.heap_bytes));
  EXPECT_LE(end.heap_bytes - warm.heap_bytes, most_growth);
  EXPECT_EQ(end.model_mappings, warm.model_mappings);
  EXPECT_EQ(end.open_files, warm.open_files);
}

TEST(FlatMemory, OverAHundredThousandRunsWithChangingShapes) {
  const Model model = mixed_network(tuned_runtime());
  const Tensor pixels = noise({4 * 4 * 12 * 13}, 1);
  // One leaked allocation for each run, or for each plan, would be over 2 MB.
  expect_flat(100'000, 256 << 10, [&](std::uint32_t index) {
    const Shape shape{1 + (index % 4), 4, 3 + (index % 5), 3 + (index % 11)};
    model.run({{"x", Tensor::wrap(DType::float32, shape, pixels.bytes())}});
  });
}

TEST(FlatMemory, OverShapesThatNeverRepeatAndRunsThatFail) {
  const Model model = model_of(tuned_runtime(), [](Value x) { return (x + 1).apply("softmax"); });
  expect_flat(20'000, 64 << 10, [&](std::uint32_t index) {
    model.run({{"x", Tensor(DType::float32, {0, index, 2})}});
    error_of([&] { model.run({{"x", Tensor(DType::float32, {index, 0})}, {message(index), {}}}); });
  });
}

TEST(FlatMemory, OverAThousandLoadsOfEachFormat) {
  for (const char* path : {OPDOCK_DIGITS "/digits.onnx", OPDOCK_DIGITS "/saved_model"}) {
    expect_flat(1'000, 16 << 10, [&](std::uint32_t index) {
      const Model model = tuned_runtime().load(path);
      Shape shape = model.inputs().at(0).type.shape;
      shape[0] = 1;
      model.run({{model.inputs().at(0).name, noise(shape, index)}});
    });
  }
}

TEST(FlatMemory, OverManyRuntimes) {
  expect_flat(50, 16 << 10, [](std::uint32_t index) {
    mixed_network(Runtime()).run({{"x", noise({1, 4, 8, 8}, index)}});
  });
}

}  // namespace
}  // namespace opdock::test
