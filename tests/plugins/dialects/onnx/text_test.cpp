#include "support/single_op.hpp"

namespace opdock::test {
namespace {

Tensor table(const Shape& shape, const std::vector<std::string>& cells) {
  return Tensor::of(shape, cells);
}

TEST(StringNormalizer, KnowsLettersBeyondAscii) {
  const SingleOp upper = onnx("StringNormalizer", 10,
                              {{"case_change_action", "UPPER"}, {"stopwords", texts({"ÉTÉ"})}});
  EXPECT_TRUE(upper.gives({texts({"été", "привет", ""})}, texts({"ПРИВЕТ", ""})));
  EXPECT_TRUE(upper.refuses({texts({"\xff"})}, "UTF-8"));
  EXPECT_TRUE(upper.refuses({texts({"a\xc3"})}, "UTF-8"));
  EXPECT_TRUE(onnx("StringNormalizer", 10, {{"locale", "tr_TR"}}).refuses({texts({"I"})}, "tr_TR"));
}

SingleOp vectorizer(const char* mode, const Shape& starts) {
  return onnx("TfIdfVectorizer", 9,
              {{"mode", mode},
               {"min_gram_length", 1},
               {"max_gram_length", 2},
               {"max_skip_count", int64_highest},
               {"pool_strings", texts({"a", "a", "b"})},
               {"ngram_counts", starts},
               {"ngram_indexes", Shape{1, 0}},
               {"weights", std::vector{0.5, 10.0}}});
}

TEST(TfIdfVectorizer, WeighsEachNgramByItsPlaceInThePool) {
  const Tensor words = texts({"a", "a", "a", "b"});
  EXPECT_TRUE(vectorizer("TF", {0, 1}).gives({words}, vec({3, 3})));
  EXPECT_TRUE(vectorizer("IDF", {0, 1}).gives({words}, vec({10, 0.5})));
  EXPECT_TRUE(vectorizer("TFIDF", {0, 1}).gives({words}, vec({30, 1.5})));
  EXPECT_TRUE(vectorizer("TF", {0, 1}).gives({table({2, 0}, {})}, filled({2, 2}, 0)));
  EXPECT_TRUE(vectorizer("TF", {0, 4}).refuses({words}, "ngram_counts"));
}

}  // namespace
}  // namespace opdock::test
