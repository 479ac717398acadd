#include <opdock/weights.hpp>

#include "working_folder.hpp"

namespace opdock::test {
namespace {

using WeightFiles = InWorkingFolder;

std::string safetensors(const std::string& header, const std::string& data) {
  const std::uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + header + data;
}

std::string entry(const char* name, const char* dtype, const char* shape, const char* offsets) {
  return message("\"", name, R"(":{"dtype":")", dtype, R"(","shape":[)", shape,
                 R"(],"data_offsets":[)", offsets, "]}");
}

std::string elements_of(const Tensor& tensor) {
  return {tensor.data_as<char>(), tensor.byte_size()};
}

TEST_F(WeightFiles, ReadsWhatThePythonPackageWrites) {
  const Tensors tensors = read_weights(fixture("every_dtype.safetensors"));
  EXPECT_EQ(tensors.size(), 19);
  for (const auto& [name, tensor] : tensors) {
    if (const DType dtype = dtype_named(name); dtype != DType::unknown) {
      EXPECT_EQ(tensor.dtype(), dtype);
      EXPECT_TRUE(!is_convertible(dtype) ||
                  elements_of(tensor) == elements_of(integers({6}, {0, 1, 2, 3, 4, 6}).cast(dtype)))
          << name;
    }
  }
  EXPECT_TRUE(matches(tensors.at("rank 0"), floats({}, {2.5})));
  EXPECT_EQ(tensors.at("empty").shape(), (Shape{0, 3}));
  EXPECT_EQ(tensors.at("größe \"\n").shape(), (Shape{2, 3}));
  EXPECT_EQ(read_weights_metadata(fixture("every_dtype.safetensors")).at("format"), "pt");
}

TEST_F(WeightFiles, ReadsBackWhatItWrites) {
  const Tensors tensors = read_weights(fixture("every_dtype.safetensors"));
  write_weights("copy", tensors, {{"note", "a \"text\""}});
  const Tensors copies = read_weights("copy");
  for (const auto& [name, tensor] : tensors) {
    EXPECT_EQ(copies.at(name).dtype(), tensor.dtype());
    EXPECT_EQ(copies.at(name).shape(), tensor.shape());
    EXPECT_EQ(elements_of(copies.at(name)), elements_of(tensor));
  }
  EXPECT_EQ(read_weights_metadata("copy").at("note"), "a \"text\"");
  write_weights("none", {});
  EXPECT_EQ(read_file("none"), safetensors("{}      ", ""));
}

TEST_F(WeightFiles, AcceptsUntidyFiles) {
  const std::string header = R"({ "late": {"data_offsets": [1, 5], "x": [{}], "shape": [],
      "dtype": "F32"}, "__metadata__": null, )" +
                             entry("flag", "BOOL", "1", "0,1") + "," +
                             entry("nothing", "I64", "4,0", "1,1") + "}  \n ";
  write_file("untidy", safetensors(header, "\7" + elements_of(floats({}, {1.5}))));
  const Tensors tensors = read_weights("untidy");
  EXPECT_TRUE(matches(tensors.at("late"), floats({}, {1.5})));
  EXPECT_EQ(elements_of(tensors.at("flag")), "\1");
  EXPECT_EQ(tensors.at("nothing").shape(), (Shape{4, 0}));
}

TEST_F(WeightFiles, RefusesDamagedFilesWithTheCause) {
  const std::string good = entry("w", "U8", "4", "0,4");
  const auto holding = [](const std::string& entries) {
    return safetensors("{" + entries + "}", "1234");
  };
  const std::vector<std::pair<std::string, const char*>> cases{
      {"", "too short"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {holding(R"("w":{"x":[{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}]})"), "too many"},
      {read_file(fixture("dense.onnx")), "not a safetensors file"},
      {holding(good).substr(0, 20), "truncated"},
      {safetensors("{" + good + "}", "123"), "truncated: tensor 'w'"},
      {holding(good) + "56", "2 bytes after"},
      {safetensors("[]", ""), "not a JSON object"},
      {holding(good + ","), "not valid JSON"},
      {holding("\"\xff\":{}"), "not valid JSON"},
      {safetensors(std::string("{}\0}", 4), ""), "NUL"},
      {holding(R"("w":{"x":)" + std::string(100, '[')), "nested"},
      {holding(R"("w":[1])"), "'w' is not a JSON object"},
      {holding(R"("w":{})"), "'dtype'"},
      {holding(R"("w":{"dtype":"U8","dtype":"I8"})"), "'dtype' twice"},
      {holding(R"("__metadata__":{"steps":1},)" + good), "'steps' is not a text"},
      {holding(good + "," + good), "'w' twice"},
      {holding(good + "," + entry("v", "U8", "2", "2,4")), "'v' overlaps"},
      {holding(entry("w", "U8", "2", "2,4")), "gap before tensor 'w'"},
      {holding(entry("w", "F4", "8", "0,4")), "'F4' is not supported"},
      {holding(entry("w", "F32", "4", "0,4")), "takes 16 bytes"},
      {holding(entry("w", "U8", "-4", "0,4")), "'shape'"},
      {holding(entry("w", "U8", "4.0", "0,4")), "'shape'"},
      {holding(entry("w", "U8", "1e999", "0,4")), "too large"},
      {holding(entry("w", "F32", "4611686018427387905", "0,4")), "too large"},
      {holding(entry("w", "U8", "4", "4,0")), "not a start and an end"},
      {holding(entry("w", "U8", "4", "0")), "not a start and an end"},
      {holding(entry("w", "U8", "4", "18446744073709551615,3")), "'data_offsets'"},
  };
  for (const auto& [bytes, cause] : cases) {
    write_file("damaged", bytes);
    EXPECT_THAT(error_of([] { read_weights("damaged"); }),
                testing::AllOf(testing::StartsWith("damaged: "), HasSubstr(cause)));
  }
  EXPECT_THAT(error_of([] { read_weights("absent"); }), HasSubstr("absent: cannot read"));
  EXPECT_THAT(error_of([] { read_weights("."); }), HasSubstr("directory"));
}

TEST_F(WeightFiles, AFailedWriteLeavesTheOldFile) {
  write_file("old", "contents");
  const Tensor one = floats({}, {1});
  for (const auto& [name, tensor] : Tensors{{"text", Tensor(DType::string, {})},
                                            {"__metadata__", one},
                                            {"\xff", one},
                                            {"missing", Tensor()}}) {
    const Tensors weights{{name, tensor}};
    EXPECT_THAT(error_of([&] { write_weights("old", weights); }), HasSubstr(name));
  }
  EXPECT_EQ(read_file("old"), "contents");
}

}  // namespace
}  // namespace opdock::test
