// tests/cli/array_files_test.cpp has the layouts and the damaged files.
#include <cstring>
#include <opdock/arrays.hpp>
#include <opdock/inputs.hpp>

#include "working_folder.hpp"

namespace opdock::test {
namespace {

using Arrays = InWorkingFolder;

TEST_F(Arrays, WriteNpyWritesWhatNumPyDoes) {
  write_npy("copy.npy", read_npy(fixture("x.npy")));
  EXPECT_EQ(read_file("copy.npy"), read_file(fixture("x.npy")));
  EXPECT_THAT(error_of([] { write_npy("copy.npy", {}); }), HasSubstr("no tensor"));
  EXPECT_EQ(read_file("copy.npy"), read_file(fixture("x.npy")));
}

TEST_F(Arrays, StringsAreUnicodeOnlyIfTheyAreUtf8) {
  const std::vector<std::pair<std::string, const char*>> cases{
      {"", "<U1"},
      {std::string("a\0b", 3), "<U3"},
      {"\uFEFF入😀\U0010FFFF", "<U4"},
      {"\xC0\x80", "|S2"},          // overlong
      {"\xED\xA0\x80", "|S3"},      // a surrogate
      {"\xF4\x90\x80\x80", "|S4"},  // beyond Unicode
      {"a\xE5\x85", "|S3"},         // cut short
      {"größe", "<U5"}};
  for (const auto& [text, descr] : cases) {
    write_npy("text.npy", Tensor::of(std::vector{text}));
    EXPECT_THAT(read_file("text.npy"), HasSubstr(descr));
    EXPECT_EQ(read_npy("text.npy").string(0), text);
  }
}

TEST_F(Arrays, AValueThatIsNoCharacterIsRefused) {
  write_npy("a.npy", Tensor::of(std::vector{std::string("a")}));
  std::string bytes = read_file("a.npy");
  for (const char32_t point : {0xD800, 0x110000}) {
    std::memcpy(&bytes[bytes.size() - sizeof(point)], &point, sizeof(point));
    write_file("bad.npy", bytes);
    EXPECT_THAT(error_of([] { read_npy("bad.npy"); }), HasSubstr("no Unicode character"));
  }
}

TEST_F(Arrays, AnArchiveMayBeEmpty) {
  write_npz("none.npz", {});
  EXPECT_TRUE(read_npz("none.npz").empty());
}

TEST_F(Arrays, InputsTakeTheDeclaredDTypeAndTheLaterFileWins) {
  const Runtime runtime;
  const Model model = runtime.load(fixture("shifted_relu.onnx"));
  write_npz("all.npz", {{"x", integers({1, 3}, {0, 0, 0})}, {"shift", integers({3}, {1, 2, 3})}});
  const Tensors inputs = read_inputs(runtime, model, {{"all.npz"}, {fixture("x.npy"), "x"}});
  EXPECT_TRUE(matches(inputs.at("shift"), floats({3}, {1, 2, 3})));
  EXPECT_TRUE(matches(inputs.at("x"), floats({2, 3}, {0, 1, 2, 3, 4, 5})));
  EXPECT_THAT(error_of([&] { read_inputs(runtime, model, {{fixture("x.npy")}}); }),
              HasSubstr("needs the name of the input"));
}

}  // namespace
}  // namespace opdock::test
