// Conditions, and the four ops that take one.
#include <array>
#include <string_view>

#include "support/nd4j_examples.hpp"

namespace opdock::test {
namespace {

/// Each mode, in the order of their numbers, with its matches on `condition_subjects` for c = 2.
constexpr std::array<std::pair<const char*, std::string_view>, 16> mode_examples{
    {{"EPSILON_EQUALS", "0001000"},
     {"EPSILON_NOT_EQUALS", "1110110"},
     {"LESS_THAN", "1110000"},
     {"GREATER_THAN", "0000110"},
     {"LESS_THAN_OR_EQUAL", "1111000"},
     {"GREATER_THAN_OR_EQUAL", "0001110"},
     {"ABS_LESS_THAN", "0010000"},
     {"ABS_GREATER_THAN", "1000110"},
     {"IS_INFINITE", "0000010"},
     {"IS_NAN", "0000001"},
     {"ABS_EQUALS", "0001000"},
     {"NOT_EQUALS", "1110111"},
     {"ABS_GREATER_OR_EQUAL", "1101110"},
     {"ABS_LESS_THAN_OR_EQUAL", "0111000"},
     {"IS_FINITE", "1111100"},
     {"NOT_FINITE", "0000011"}}};

Tensor condition_subjects() { return reals({-3, -2, 0.5, 2, 3, infinite, not_a_number}); }

std::string digits_where(const Tensor& tensor, double value) {
  std::string digits;
  for (const double element : tensor.to_vector<double>()) {
    digits += element == value ? '1' : '0';
  }
  return digits;
}

TEST_P(Nd4j, EveryModeMeansTheSameInEveryOp) {
  for (std::size_t mode = 0; mode < mode_examples.size(); ++mode) {
    const auto& [name, digits] = mode_examples[mode];
    SCOPED_TRACE(name);
    const Extra test{2, {}, name};
    const Extra replacing{2, 9, {}, mode};
    const auto run = [&](const char* op_name, const Tensor& x, const Tensor& y,
                         const Extra& extra) {
      return factory.transform(op_name, x.clone(), y, {}, extra).run();
    };
    const Tensor v = condition_subjects();
    const Tensor nines = reals(Reals(7, 9));
    EXPECT_EQ(digits_where(run("match_condition_transform", v, {}, test), 1), digits);
    EXPECT_EQ(digits_where(run("car", v, nines, replacing), 9), digits);
    EXPECT_EQ(digits_where(run("cas", v, {}, replacing), 9), digits);
    const Tensor kept =
        factory.scalar("notequals_scalar", run("cas", nines, v, replacing), 9).run();
    EXPECT_EQ(digits_where(kept, 1), digits);
    EXPECT_TRUE(matches(factory.accumulation("match_condition", v, {}, {}, test).run(),
                        int64_scalar(std::ranges::count(digits, '1'))));

    for (const double compare : {2.0, 2.5, -1.0, 300.0}) {
      const Tensor whole = reals({-128, -3, -2, 0, 2, 3, 127});
      const Extra condition{compare, 0.5, mode};
      EXPECT_TRUE(
          matches(run("match_condition_transform", whole.cast(DType::int8), {}, condition),
                  run("match_condition_transform", whole, {}, condition).cast(DType::int8)));
    }
  }
}

TEST_P(Nd4j, ConditionExamples) {
  named({"car"}, 13);
  named({"cas"}, 45);
  named({"match_condition"}, 12);
  named({"match_condition_transform"}, 72);
  const Extra positive{0, 9, {}, "GREATER_THAN"};
  const Tensor x = example_x();
  factory.transform("car", x, example_y(), {}, positive).run();
  EXPECT_TRUE(matches(x, reals({-2, 2, -1})));
  EXPECT_TRUE(matches(factory.transform("cas", example_x(), positive).run(), reals({-2, 9, 9})));
  EXPECT_TRUE(matches(factory.transform("cas", example_x(), example_y(), {}, positive).run(),
                      reals({1, 2, 3})));
  const Extra test{0, {}, 3};
  EXPECT_TRUE(matches(factory.accumulation("match_condition", example_x(), {}, {}, test).run(),
                      int64_scalar(2)));
  EXPECT_TRUE(matches(factory.transform("match_condition_transform", example_x(), test).run(),
                      reals({0, 1, 1})));
}

TEST_P(Nd4j, ReplacementRefusals) {
  EXPECT_ERROR(factory.transform("car", example_x()), "car");
  EXPECT_ERROR(factory.transform("car", example_x(), vec({1, 2, 3})), "car", "one dtype");
  EXPECT_ERROR(factory.transform("cas", list({1}), Extra{0, 0.5}), "cas", "cannot hold 0.5");
  EXPECT_ERROR(factory.op("car").set_properties({{"mode", "AGGREGATE"}}), "AGGREGATE");
  EXPECT_ERROR(factory.op("car").set_properties({{"mode", 16}}), "16");
  EXPECT_ERROR(factory.op("car").foreign_names("onnx"), "car", "onnx");
  EXPECT_ERROR(factory.op("car").foreign_names("tensorflow"), "car", "tensorflow");
}

TEST_P(Nd4j, OneStateDrivesResultsAndGradients) {
  const Tensor incoming = reals({10, 20, 30});
  Op original = factory.op("car");
  original.set_properties({{"mode", 3}}).bind({example_x(), example_y()});
  const Properties read = original.properties();
  ASSERT_EQ(read.size(), 4);
  EXPECT_EQ(message(read[0].name, " ", read[1].name, " ", read[2].name, " ", read[3].name),
            "compare set eps mode");
  EXPECT_EQ(read[2].value.scalar<double>(), 1e-5);
  EXPECT_EQ(read[3].value.string(0), "GREATER_THAN");

  Op copy = factory.op("car");
  copy.set_properties(read).bind({example_x(), example_y()});
  for (const Op& replace : {original, copy}) {
    EXPECT_TRUE(matches(replace.run(), reals({-2, 2, -1})));
    EXPECT_TRUE(matches(replace.gradients(incoming)[0], reals({10, 0, 0})));
    EXPECT_TRUE(matches(replace.gradients(incoming)[1], reals({0, 20, 30})));
  }
  copy.set_properties({{"compare", Tensor::of(std::int16_t{1})}});
  EXPECT_TRUE(matches(copy.run(), reals({-2, 0.5, -1})));
  copy.set_properties({{"mode", "EPSILON_EQUALS"}, {"eps", Tensor::of(0.5F)}});
  EXPECT_TRUE(matches(copy.gradients(incoming)[1], reals({0, 20, 0})));

  original.bind({example_x(), Tensor::of(1.0)});
  EXPECT_TRUE(matches(original.gradients(incoming)[1], Tensor::of(50.0)));
  Op set = factory.op("cas");
  set.set_properties(read).bind({example_x()});
  EXPECT_TRUE(matches(set.gradients(incoming)[0], reals({10, 0, 0})));
  set.bind({example_x(), example_y()});
  EXPECT_TRUE(matches(set.gradients(incoming)[0], reals({0, 0, 30})));
}

}  // namespace
}  // namespace opdock::test
