#include <opdock/arrays.hpp>
#include <opdock/cases.hpp>
#include <opdock/compare.hpp>
#include <opdock/inputs.hpp>

#include "working_folder.hpp"

namespace opdock::test {
namespace {

using Comparing = InWorkingFolder;

Model plain_chain() {
  Config config;
  config.backends = {};
  config.optimize = false;
  return Runtime(config).load(fixture("chain.onnx"));
}

TEST_F(Comparing, BackendsThatAgreeMatch) {
  const Model model = Runtime().load(fixture("chain.onnx"));
  const Comparison comparison = compare(model, plain_chain(), make_inputs(model));
  EXPECT_TRUE(comparison.matches());
  EXPECT_FALSE(comparison.divergence);
}

TEST_F(Comparing, AFaultyFusionIsFound) {
  Config config;
  config.plugin_files = {OPDOCK_FAULTY_PASS};
  const Model faulty = Runtime(config).load(fixture("chain.onnx"));
  const Tensors inputs{{"x", read_npy(fixture("x.npy"))}};
  std::size_t runs = 0;
  const auto count = [&](std::size_t done, std::size_t most) {
    EXPECT_EQ(done, runs++);
    EXPECT_LT(done, most);
  };
  const Comparison comparison = compare(faulty, plain_chain(), inputs, {.progress = count});
  EXPECT_THAT(comparison.differences.at("y"), HasSubstr("elements off"));
  ASSERT_TRUE(comparison.divergence);
  EXPECT_EQ(comparison.divergence->node.name, "/rectified");
  EXPECT_TRUE(comparison.divergence->only_when_fused);
  EXPECT_GT(runs, 1);

  EXPECT_TRUE(compare(faulty, plain_chain(), inputs, {.tolerance = {.absolute = 1e9}}).matches());
  EXPECT_THROW(compare(faulty, plain_chain(), inputs, {.stop = {.cancelled = [] { return true; }}}),
               Stopped);
}

TEST_F(Comparing, NarrowFloatsMatchByValue) {
  const auto float8 = [](std::uint8_t bits) {
    Tensor tensor(DType::float8_e4m3fn, {1});
    *tensor.data_as<std::uint8_t>() = bits;
    return tensor;
  };
  EXPECT_FALSE(find_difference(float8(0x80), float8(0x00)));
  EXPECT_FALSE(find_difference(float8(0xFF), float8(0x7F)));
  EXPECT_EQ(find_difference(float8(0x7E), float8(0xB8)),
            "1 of 1 element off; at [0] got 448, expected -1");
}

TEST_F(Comparing, ANanToleranceIsRefusedSinceItWouldMatchAnything) {
  EXPECT_THAT(
      error_of([] { find_difference(floats({}, {1}), floats({}, {2}), {.absolute = NAN}); }),
      HasSubstr("tolerance"));
}

TEST_F(Comparing, CasesAreFoundAndJudged) {
  const Runtime runtime;
  const Tensors inputs{{"x", read_npy(fixture("x.npy"))}};
  for (const std::filesystem::path folder : {"cases/good", "cases/off"}) {
    create_directories(folder);
    std::filesystem::copy(fixture("chain.onnx"), folder / "model.onnx");
    write_npz(folder / "inputs.npz", inputs);
  }
  write_npz("cases/good/expected.npz", plain_chain().run(inputs));
  write_npz("cases/off/expected.npz", {{"y", inputs.at("x")}});
  EXPECT_THAT(find_cases("cases"), testing::ElementsAre("cases/good", "cases/off"));
  EXPECT_EQ(run_case(runtime, "cases/good").verdict, Verdict::passed);
  EXPECT_EQ(run_case(runtime, "cases/off").verdict, Verdict::wrong);
  EXPECT_EQ(run_case(runtime, "absent").verdict, Verdict::invalid);
}

}  // namespace
}  // namespace opdock::test
