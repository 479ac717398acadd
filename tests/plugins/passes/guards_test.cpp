#include <gmock/gmock.h>

#include "rewritten.hpp"

namespace opdock::test {
namespace {

Value checked(Value x, Values operands, const char* patterns) {
  operands.insert(operands.begin(), x);
  return x.graph().add("check_shapes", operands, {{"shapes", patterns}});
}

/// Only the run tells whether the two inputs have as many rows.
Body checked_sum(std::int64_t rows) {
  return [rows](TestGraph& s) {
    const Value x = s.input({3, 40});
    const Value y = s.input({rows, 40});
    return checked(x + y, {x, y}, "[s...], ...").apply("tanh");
  };
}

TEST(GuardSinking, ACheckThatIsSettledLeavesNoStep) {
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                const Value x = s.input({3, 4});
                return checked(x.apply("tanh"), {x, x}, "[n, 4], [] | [n, ...]");
              }).becomes({"tanh"}));
}

TEST(GuardSinking, ACheckDoesNotPreventAFusion) {
  const TestCase test_case = tuned(checked_sum(3));
  EXPECT_TRUE(test_case.agrees());
  Steps steps = test_case.run(Declared::all_but_batch).steps;
  EXPECT_EQ(steps.erase("guarded"), 1);
  EXPECT_EQ(steps, test_case.run(Declared::all_sizes).steps);
}

TEST(GuardSinking, AttentionIsFoundThoughItsWeightsAreChecked) {
  EXPECT_TRUE(tuned([](TestGraph& s) {
                const Value scores = product(s.input({2, 3, 4}), s.input({2, 4, 5}));
                const Value weights = (scores + s.input({2, 1, 5})).apply("softmax");
                const Value v = s.input({2, 5, 4});
                return checked(product(weights, v), {weights, v}, "[batch, _, _], ...");
              }).runs("cpu:attention"));
}

TEST(GuardSinking, ARankThatIsNotKnownDecidesNoAlternative) {
  EXPECT_TRUE(rewritten([](TestGraph& s) {
                const Value x = s.input({3});
                return checked(x, {x, s.number(1), s.weight({3})}, "[s...], [s...] | [], ...");
              }).agrees());
}

TEST(GuardSinking, TheCheckIsStillMade) {
  for (const Declared declared :
       {Declared::all_sizes, Declared::all_but_batch, Declared::rank, Declared::nothing}) {
    EXPECT_THAT(error_of([&] { tuned(checked_sum(1)).run(declared); }),
                testing::HasSubstr("must have shapes [s...], ..., but have"));
  }
}

TEST(GuardSinking, AMalformedPatternIsRefused) {
  const TestCase test_case =
      rewritten([](TestGraph& s) { return checked(s.input({3}), {}, "[n], n"); });
  EXPECT_THAT(error_of([&] { test_case.run(); }),
              testing::HasSubstr("'n' is not a shape in brackets"));
}

}  // namespace
}  // namespace opdock::test
