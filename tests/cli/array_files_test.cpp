#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#include <map>

#include "program.hpp"

namespace opdock::test {
namespace {

class ArrayFiles : public Program {
 protected:
  static std::string refusal_of(const std::string& name, const std::string& bytes) {
    write_file(name, bytes);
    std::string text = refusal({"run", fixture("shifted_relu.onnx"), "--input", name});
    EXPECT_THAT(text, HasSubstr(name));
    return text;
  }

  static Arguments run_with_output(const std::string& output) {
    return {"run", fixture("shifted_relu.onnx"), "--input", fixture("x.npy"), "--output", output};
  }
};

std::map<std::string, std::string> entries_of(const std::string& file) {
  std::map<std::string, std::string> entries;
  zip_t* archive = zip_open(file.c_str(), ZIP_RDONLY, nullptr);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    std::string bytes(4096, '\0');
    zip_file_t* entry = zip_fopen_index(archive, index, 0);
    bytes.resize(zip_fread(entry, bytes.data(), bytes.size()));
    zip_fclose(entry);
    entries[zip_get_name(archive, index, ZIP_FL_ENC_STRICT)] = bytes;
  }
  zip_discard(archive);
  return entries;
}

std::string npy_file(const std::string& descr, const std::string& shape, const std::string& data) {
  const std::string header =
      message("{'descr': ", descr, ", 'fortran_order': False, 'shape': ", shape, "}\n");
  return "\x93NUMPY" + std::string{1, 0, static_cast<char>(header.size()), 0} + header + data;
}

TEST_F(ArrayFiles, EveryLayoutComesBackAsTheBytesThatNumPyWrites) {
  const auto expected = entries_of(fixture("plain.npz"));
  ASSERT_EQ(expected.size(), 21U);
  for (const char* name : {"plain.npz", "big_endian_fortran_deflated.npz", "zip64.npz"}) {
    printed({"run", fixture("echo.onnx"), "--input", fixture(name), "--output", name});
    EXPECT_EQ(entries_of(name), expected) << name;
  }
}

TEST_F(ArrayFiles, JsonHoldsTheValuesOfEveryDType) {
  const Json outputs =
      json({"run", fixture("echo.onnx"), "--input", fixture("plain.npz")})["outputs"];
  EXPECT_EQ(outputs["int8"]["values"][0], -5);
  EXPECT_EQ(outputs["uint64"]["values"][4], UINT64_MAX);
  EXPECT_EQ(outputs["float16"]["shape"], Json({2, 3, 4}));
  EXPECT_EQ(outputs["bfloat16"]["values"], Json({0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(outputs["bool"]["values"][3], true);
  EXPECT_EQ(outputs["complex64"]["values"][2], Json({2, -4}));
  EXPECT_EQ(outputs["special"]["values"], Json({"NaN", "Infinity", "-Infinity"}));
  EXPECT_EQ(outputs["unicode"]["values"], Json({"", "plain", "größe", "入力😀"}));
  EXPECT_EQ(outputs["empty"]["values"], Json::array());
}

TEST_F(ArrayFiles, NarrowIntegersAreSignExtendedOnlyInMemory) {
  write_file("narrow.npy", npy_file("'<V1'", "(2,)", "\x0F\x07"));
  const Tensor narrow = read_npy("narrow.npy", DType::int4);
  EXPECT_EQ(narrow.data_as<std::int8_t>()[0], -1);
  write_npy("again.npy", narrow);
  EXPECT_THAT(read_file("again.npy"), testing::EndsWith("\n\x0F\x07"));
}

TEST_F(ArrayFiles, DamagedNpyFilesAreRefused) {
  const std::string whole = read_file(fixture("x.npy"));
  const std::vector<std::pair<std::string, const char*>> cases{
      {"", "not in NumPy's"},
      {"<html>", "a web page"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"\x93NUMPY\x02\x01\xFF\xFF\xFF\xFF", "header is damaged"},
      {npy_file("'<f4'", "(1000000000000, 3)", std::string(100'000, '1')), "memory limit"},
      {whole.substr(0, 40), "truncated"},
      {whole.substr(0, whole.size() - 1), "needs 24 bytes, but there are 23"},
      {whole + "x", "more than"},
      {"\x93NUMPY\x09" + whole.substr(7), "version 9"},
      {npy_file("'<f4'", "(1000000000000, 3)", "1234"), "truncated"},
      {npy_file("'<f4'", "(4611686018427387904, 4)", ""), "too large"},
      {npy_file("'<f4'", "(-1, 3)", ""), "shape"},
      {npy_file("'<f4", "(1,)", "1234"), "damaged"},
      {npy_file("'|O'", "(1,)", "pickle"), "Python objects"},
      {npy_file("[('a', '<f4')]", "(1,)", "1234"), "structured"},
      {npy_file("'<M8[s]'", "(1,)", "12345678"), "'<M8[s]' is not supported"},
      {npy_file("'<'", "(1,)", ""), "not supported"},
      {npy_file("'|V2'", "(1,)", "12"), "raw 2-byte"},
      {npy_file("'<U1'", "(1,)", "\xFF\xFF\xFF\xFF"), "Unicode"},
  };
  for (const auto& [bytes, cause] : cases) {
    EXPECT_THAT(refusal_of("bad.npy", bytes), HasSubstr(cause));
  }
}

TEST_F(ArrayFiles, DamagedNpzFilesAreRefused) {
  write_npz("good.npz", {{"x", noise({2, 3}, 1)}});
  const std::string whole = read_file("good.npz");
  EXPECT_THAT(refusal_of("bad.npz", whole.substr(0, whole.size() / 2)), HasSubstr("truncated"));
  EXPECT_THAT(refusal_of("bad.npz", ""), HasSubstr("cannot open"));
  EXPECT_THAT(refusal_of("bad.npz", "version https://git-lfs.github.com/"), HasSubstr("Git LFS"));

  std::string flipped = whole;
  flipped[whole.find("\x93NUMPY") + 130] ^= 1;
  EXPECT_THAT(refusal_of("bad.npz", flipped), HasSubstr("array 'x': it is damaged: CRC"));

  std::string lying = whole;
  lying.replace(whole.find("(2, 3), }"), 13, "(99999, 3), }");
  EXPECT_THAT(refusal_of("bad.npz", lying), HasSubstr("array 'x'"));
}

TEST_F(ArrayFiles, AnArchiveIsHeldToTheMemoryLimitBeforeItIsUnpacked) {
  const Tensor half = Tensor::zeros(DType::float32, {50'000, 3});
  write_npz("large.npz", {{"x", half}, {"shift", half}});
  write_file("small.yaml", "limits: {memory: 1MiB}");
  EXPECT_THAT(refusal({"run", fixture("shifted_relu.onnx"), "--input", "large.npz", "--config",
                       "small.yaml"}),
              testing::ContainsRegex("large.npz: unpacking it .* memory limit of 1 MiB"));
}

TEST_F(ArrayFiles, AMissingFileIsNamed) {
  for (const std::string name : {"absent.npz", "absent.npy", "absent.pb"}) {
    EXPECT_THAT(refusal({"run", fixture("shifted_relu.onnx"), "--input", name}), HasSubstr(name));
  }
  EXPECT_THAT(refusal(run_with_output("absent/out.npz")), HasSubstr("absent/out.npz"));
}

TEST_F(ArrayFiles, AFailedRunLeavesTheOutputAlone) {
  write_file("out.npz", "precious");
  refusal({"run", fixture("shifted_relu.onnx"), "--output", "out.npz"});
  EXPECT_EQ(read_file("out.npz"), "precious");
}

TEST_F(ArrayFiles, AFailedWriteLeavesTheFolderAsItWas) {
  write_file("out.npz", "precious");
  const Tensors unwritable{{"nested", Tensor::container(DType::sequence, {})}};
  EXPECT_THAT(error_of([&] { write_npz("out.npz", unwritable); }), HasSubstr("not an array"));
  EXPECT_EQ(read_file("out.npz"), "precious");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(".")), 1);
}

TEST_F(ArrayFiles, OutputGoesThroughALinkOrAPipe) {
  write_file("target.npz", "old");
  std::filesystem::create_symlink("target.npz", "link.npz");
  printed(run_with_output("link.npz"));
  EXPECT_TRUE(read_npz("target.npz").contains("y"));

  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
  printed(run_with_output("pipe"));
  std::string magic(2, '\0');
  EXPECT_EQ(read(reader, magic.data(), magic.size()), 2);
  EXPECT_EQ(magic, "PK");
  close(reader);
}

}  // namespace
}  // namespace opdock::test
