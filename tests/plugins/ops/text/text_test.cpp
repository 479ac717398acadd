// The ops on strings.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

Tensor table(const Shape& shape, const std::vector<std::string>& cells) {
  return Tensor::of(shape, cells);
}

TEST(StringConcat, BroadcastsBothSides) {
  EXPECT_TRUE(onnx("StringConcat", 20)
                  .gives({table({2, 1}, {"a", "b"}), texts({"", "x"})},
                         table({2, 2}, {"a", "ax", "b", "bx"})));
}

TEST(StringSplit, LeavesTheRestInItsLastPart) {
  EXPECT_TRUE(onnx("StringSplit", 20, {{"maxsplit", 1}})
                  .gives_all({texts({" a \t b c ", "  "})},
                             {table({2, 2}, {"a", "b c", "", ""}), list({2, 0})}));
  EXPECT_TRUE(onnx("StringSplit", 20, {{"delimiter", "--"}, {"maxsplit", 2}})
                  .gives_all({texts({"----a--"})}, {table({1, 3}, {"", "", "a--"}), list({3})}));
}

TEST(RegexFullMatch, DoesNotBacktrack) {
  const std::string run(100'000, 'a');
  EXPECT_TRUE(onnx("RegexFullMatch", 20, {{"pattern", "(a+)+b"}})
                  .gives({texts({run, run + "b"})}, bools({false, true})));
  EXPECT_TRUE(
      onnx("RegexFullMatch", 20, {{"pattern", "(a)\\1"}}).refuses({texts({"aa"})}, "not valid"));
}

}  // namespace
}  // namespace opdock::test
