// Inputs of a neighbouring dtype, and what a model declares.
#include <limits>

#include "core/core_fixture.hpp"

namespace opdock::test {
namespace {

TEST(ConvertInput, RoundsFloatsButNeverToInfinity) {
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(matches(convert_input(Tensor::of<double>({0.1, -infinity, 1e-300}), DType::float32),
                      row({0.1F, -static_cast<float>(infinity), 0})));
  EXPECT_ERROR(convert_input(Tensor::of<double>({0, 1e300}), DType::float32), "1e+300",
               "element 1");
  EXPECT_ERROR(convert_input(row({70'000}), DType::float16), "float16", "70000");
}

TEST(ConvertInput, NeverChangesAnInteger) {
  std::vector<std::int64_t> many(2'000, 7);
  EXPECT_TRUE(
      matches(convert_input(Tensor::of(many), DType::float32), row(std::vector<float>(2'000, 7))));
  many[1'500] = (1 << 24) + 1;
  EXPECT_ERROR(convert_input(Tensor::of(many), DType::float32), "16777217", "element 1500");
  EXPECT_ERROR(convert_input(integers({1}, {-1}), DType::uint64), "value -1");
  EXPECT_ERROR(convert_input(integers({1}, {2}), DType::boolean), "value 2");
  EXPECT_ERROR(convert_input(Tensor::of(UINT64_MAX), DType::int64), "18446744073709551615");
}

TEST(ConvertInput, LeavesAFloatThatIsGivenForAnInteger) {
  EXPECT_EQ(convert_input(row({1}), DType::int64).dtype(), DType::float32);
}

TEST(InputType, IsKnownByEveryNameOfAnInputOrWeight) {
  const Model model = mock_runtime().build([](Graph graph) {
    const Value x = graph.add_input("x", Type(DType::float32, {2}));
    x.add_name("x:0");
    const Value sum = mock_add(x, graph.add_weight("w", row({1, 2})));
    sum.add_name("sum");
    graph.add_output("y", sum);
    graph.add_metadata("labels", "cat, dog");
  });
  for (const char* name : {"x:0", "w"}) {
    EXPECT_EQ(message(model.input_type(name)), "float32[2]");
  }
  EXPECT_EQ(model.input_type("sum").dtype, DType::unknown);
  EXPECT_EQ(model.with_weights({}).metadata().at("labels"), "cat, dog");
}

}  // namespace
}  // namespace opdock::test
