// opdock call, and what opdock ops says of one op.
#include "program.hpp"

namespace opdock::test {
namespace {

class CallVerb : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    write_npy("x.npy", floats({2, 2}, {-2, 0.5, 3, 4}));
    write_npy("sizes.npy", integers({2}, {0, 2}));
  }
};

TEST_F(CallVerb, SetsPropertiesAndNamesTheResultZ) {
  EXPECT_TRUE(matches(results({"call", "relu", "x.npy", "--set", "cutoff=1"}).at("z"),
                      floats({2, 2}, {1, 1, 3, 4})));
  EXPECT_TRUE(matches(results({"call", "add_scalar", "x.npy", "--set", "scalar=2"}).at("z"),
                      floats({2, 2}, {0, 2.5, 5, 6})));
}

TEST_F(CallVerb, KeepsLargeIntegersExact) {
  write_npy("signed.npy", integers({1}, {1}));
  write_npy("unsigned.npy", Tensor::of(std::uint64_t{1}));
  EXPECT_TRUE(matches(
      results({"call", "add_scalar", "signed.npy", "--set", "scalar=9007199254740993"}).at("z"),
      integers({1}, {9007199254740994})));
  EXPECT_THAT(
      printed({"call", "add_scalar", "unsigned.npy", "--set", "scalar=18446744073709551613"}),
      HasSubstr("18446744073709551614"));
  EXPECT_THAT(refusal({"call", "sum", "x.npy", "--set", "dimensions=18446744073709551615"}),
              HasSubstr("must be of kind"));
  std::vector<std::int64_t> many(30, 1LL << 60);
  ++many[7];
  write_npy("many.npy", Tensor::of(many));
  EXPECT_THAT(printed({"call", "abs", "many.npy"}), HasSubstr("max 1152921504606846977 at 7"));
}

TEST_F(CallVerb, ReducesToRankZeroUnlessGivenDimensions) {
  EXPECT_TRUE(matches(results({"call", "sum", "x.npy"}).at("z"), floats({}, {5.5})));
  EXPECT_TRUE(matches(results({"call", "sum", "x.npy", "--set", "dimensions=[1]"}).at("z"),
                      floats({2}, {-1.5, 7})));
}

TEST_F(CallVerb, NumbersFurtherOutputs) {
  const Tensors parts = results({"call", "split", "x.npy", "sizes.npy", "--outputs", "2"});
  EXPECT_EQ(parts.at("z").shape(), (Shape{0, 2}));
  EXPECT_EQ(parts.at("z1").shape(), (Shape{2, 2}));
}

TEST_F(CallVerb, RefusesByNameWithASuggestion) {
  EXPECT_THAT(refusal({"call", "rleu", "x.npy"}), HasSubstr("did you mean 'relu'"));
  EXPECT_THAT(refusal({"call", "relu", "x.npy", "--set", "cutof=1"}), HasSubstr("'cutoff'"));
  EXPECT_THAT(refusal({"call", "relu", "x.npy", "--set", "cutoff=low"}), HasSubstr("relu"));
  EXPECT_THAT(refusal({"call", "pow", "x.npy"}), HasSubstr("'p' is required"));
}

TEST_F(CallVerb, OpsGivesFamilyNumberAndFrameworkNames) {
  const Json relu = json({"ops", "relu"});
  EXPECT_EQ(relu["families"][0], "transform");
  EXPECT_EQ(relu["number"], 33);
  EXPECT_EQ(relu["framework_names"]["onnx"][0], "Relu");
  EXPECT_EQ(relu["framework_names"]["tensorflow"][0], "Relu");
}

}  // namespace
}  // namespace opdock::test
