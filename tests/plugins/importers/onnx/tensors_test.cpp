#include <fstream>
#include <string>
#include <vector>

#include "onnx_fixture.hpp"

namespace opdock::test {
namespace {

using namespace std::string_literals;

struct Encoding {
  int code;
  DType dtype;
  std::string typed_field;
  std::string raw_data;
  std::string in_memory = raw_data;
};

/// Three elements of each dtype.
std::vector<Encoding> encodings() {
  const std::string six_floats = bytes_of(Tensor::of<float>({1, 2, 3, 4, 5, 6}));
  const std::string six_doubles = bytes_of(Tensor::of<double>({1, 2, 3, 4, 5, 6}));
  const std::int64_t large = std::int64_t{1} << 40;
  std::vector<Encoding> all{
      {1, DType::float32, "float_data: [1, 2, 3]", six_floats.substr(0, 12)},
      {2, DType::uint8, "int32_data: [1, 255, 0]", "\x01\xff\x00"s},
      {3, DType::int8, "int32_data: [1, -2, 0]", "\x01\xfe\x00"s},
      {4, DType::uint16, "int32_data: [1, 65535, 256]", "\x01\x00\xff\xff\x00\x01"s},
      {5, DType::int16, "int32_data: [1, -2, 256]", "\x01\x00\xfe\xff\x00\x01"s},
      {6, DType::int32, "int32_data: [1, -2, 3]", bytes_of(Tensor::of<std::int32_t>({1, -2, 3}))},
      {7, DType::int64, "int64_data: [1, -2, 1099511627776]",
       bytes_of(integers({3}, {1, -2, large}))},
      {9, DType::boolean, "int32_data: [1, 0, 7]", "\x01\x00\x07"s, "\x01\x00\x01"s},
      {10, DType::float16, "int32_data: [15360, 49152, 0]", "\x00\x3c\x00\xc0\x00\x00"s},
      {11, DType::float64, "double_data: [1, 2, 3]", six_doubles.substr(0, 24)},
      {12, DType::uint32, "uint64_data: [1, 4294967295, 3]",
       bytes_of(Tensor::of<std::int32_t>({1, -1, 3}))},
      {13, DType::uint64, "uint64_data: [1, 18446744073709551615, 3]",
       bytes_of(integers({3}, {1, -1, 3}))},
      {14, DType::complex64, "float_data: [1, 2, 3, 4, 5, 6]", six_floats},
      {15, DType::complex128, "double_data: [1, 2, 3, 4, 5, 6]", six_doubles},
      {16, DType::bfloat16, "int32_data: [16256, 49152, 0]", "\x80\x3f\x00\xc0\x00\x00"s},
      {21, DType::uint4, "int32_data: [241, 8]", "\xf1\x08", "\x01\x0f\x08"},
      {22, DType::int4, "int32_data: [241, 8]", "\xf1\x08", "\x01\xff\xf8"},
      {23, DType::float4_e2m1, "int32_data: [241, 8]", "\xf1\x08", "\x01\x0f\x08"},
      {25, DType::uint2, "int32_data: [45]", std::string(1, 45), "\x01\x03\x02"},
      {26, DType::int2, "int32_data: [45]", std::string(1, 45), "\x01\xff\xfe"},
  };
  for (const auto& [code, dtype] :
       {std::pair{17, DType::float8_e4m3fn}, std::pair{18, DType::float8_e4m3fnuz},
        std::pair{19, DType::float8_e5m2}, std::pair{20, DType::float8_e5m2fnuz},
        std::pair{24, DType::float8_e8m0}}) {
    all.push_back({code, dtype, "int32_data: [1, 200, 3]", "\x01\xc8\x03"});
  }
  return all;
}

std::string external_at(const std::string& location, const std::string& offset = "0") {
  return " data_location: EXTERNAL external_data {key: 'location' value: '" + location +
         "'} external_data {key: 'offset' value: '" + offset + "'} ";
}

TEST_F(OnnxImporter, ReadsEveryDTypeInBothEncodings) {
  for (const Encoding& encoding : encodings()) {
    SCOPED_TRACE(to_string(encoding.dtype));
    const std::string header = message("dims: 3 data_type: ", encoding.code, " ");
    proto::ModelProto raw = weight_model(header);
    raw.mutable_graph()->mutable_initializer(0)->set_raw_data(encoding.raw_data);
    for (const Tensor& tensor :
         {weight(header + encoding.typed_field), load(raw).run({}).at("w")}) {
      EXPECT_EQ(tensor.dtype(), encoding.dtype);
      EXPECT_EQ(bytes_of(tensor), encoding.in_memory);
    }
    raw.mutable_graph()->mutable_initializer(0)->set_raw_data(encoding.raw_data + "x");
    EXPECT_ERROR(load(raw), "'w'", "raw_data");
    EXPECT_ERROR(weight(header + "dims: 5 " + encoding.typed_field), "'w'", "_data has");
  }
}

TEST_F(OnnxImporter, ReadsStringsScalarsAndEmptyTensors) {
  EXPECT_TRUE(matches(weight("data_type: 8 dims: 2 string_data: ['a\\0b', '']"),
                      Tensor::of<std::string>({"a\0b"s, ""})));
  EXPECT_TRUE(matches(weight("data_type: 1 float_data: 5"), Tensor::of(5.0F)));
  EXPECT_TRUE(matches(weight("data_type: 1 dims: [2, 0] raw_data: ''"), floats({2, 0}, {})));
}

TEST_F(OnnxImporter, RefusesImpossibleTensors) {
  EXPECT_ERROR(weight("data_type: 1 dims: -3"), "'w'", "negative");
  EXPECT_ERROR(weight("data_type: 1 dims: [4294967296, 4294967296]"), "'w'", "too large");
  EXPECT_ERROR(weight("data_type: 1 dims: 4611686018427387905 raw_data: 'abcd'"), "too large");
  EXPECT_ERROR(weight("data_type: 8 dims: 1000000000000"), "'w'", "string_data has 0");
  EXPECT_ERROR(weight("data_type: 99 raw_data: 'abcd'"), "'w'", "99");
  EXPECT_ERROR(weight("data_type: 8 raw_data: '0123456789abcdef'"), "'w'", "string_data");
}

TEST_F(OnnxImporter, ExpandsSparseInitializers) {
  const auto sparse = [&](const std::string& indices) {
    return load(
               "output {name: 'w'} sparse_initializer {dims: [2, 3] "
               "values {name: 'w' data_type: 1 dims: 2 float_data: [5, 7]} "
               "indices {data_type: 7 " +
               indices + "}}")
        .run({})
        .at("w");
  };
  const Tensor dense = floats({2, 3}, {0, 5, 0, 0, 0, 7});
  EXPECT_TRUE(matches(sparse("dims: 2 int64_data: [1, 5]"), dense));
  EXPECT_TRUE(matches(sparse("dims: [2, 2] int64_data: [0, 1, 1, 2]"), dense));
  EXPECT_ERROR(sparse("dims: 2 int64_data: [1, 6]"), "'w'", "index 6");
  EXPECT_ERROR(sparse("dims: [2, 2] int64_data: [0, 3, 1, 2]"), "'w'", "index 3");
  EXPECT_ERROR(sparse("dims: 1 int64_data: [1]"), "'w'", "indices");
}

TEST_F(OnnxImporter, OwnsLargeWeightsFromAnyOffset) {
  const Tensor values = noise({5000}, 1);
  for (const char* padding : {"", "a", "ab", "abc"}) {
    proto::ModelProto file = weight_model("data_type: 1 dims: 5000");
    file.set_producer_name(padding);
    file.mutable_graph()->mutable_initializer(0)->set_raw_data(bytes_of(values));
    const Model model = load(file);
    std::filesystem::resize_file(folder.path() / "model.onnx", 0);
    EXPECT_TRUE(matches(model.run({}).at("w"), values));
  }
}

TEST_F(OnnxImporter, ReadsExternalDataBeyondFourGigabytes) {
  constexpr std::int64_t offset = (std::int64_t{1} << 32) + 3;
  for (const std::int64_t count : {3, 5000}) {
    const Tensor values = noise({count}, 2);
    std::ofstream(folder.write("data/side.bin", ""), std::ios::binary).seekp(offset)
        << bytes_of(values);
    EXPECT_TRUE(matches(weight(message("data_type: 1 dims: ", count,
                                       external_at("data/side.bin", message(offset)))),
                        values));
  }
}

TEST_F(OnnxImporter, FindsExternalDataThroughACacheOfSymlinks) {
  namespace fs = std::filesystem;
  const Tensor values = noise({5000}, 3);
  const proto::ModelProto model = weight_model("data_type: 1 dims: 5000" + external_at("side.bin"));
  folder.write("blobs/1f2e", model.SerializeAsString());
  folder.write("blobs/9c8d", bytes_of(values));
  const fs::path snapshot = folder.path() / "snapshot";
  fs::create_directory(snapshot);
  fs::create_symlink("../blobs/1f2e", snapshot / "model.onnx");
  fs::create_symlink("../blobs/9c8d", snapshot / "side.bin");
  EXPECT_TRUE(matches(runtime().load(snapshot / "model.onnx").run({}).at("w"), values));

  fs::remove(snapshot / "side.bin");
  folder.write("blobs/side.bin", bytes_of(values));
  EXPECT_TRUE(matches(runtime().load(snapshot / "model.onnx").run({}).at("w"), values));
}

TEST_F(OnnxImporter, RefusesExternalDataOutsideTheFolder) {
  const TemporaryFolder elsewhere;
  const std::filesystem::path stray = elsewhere.write("stray.bin", "abcd");
  std::filesystem::create_symlink(stray, folder.path() / "link.bin");
  const std::string relative = stray.lexically_relative(folder.path());
  for (const std::string& location : {stray.string(), relative, "a/../" + relative, "link.bin"s}) {
    EXPECT_ERROR(weight("data_type: 1" + external_at(location)), "'w'", "outside");
  }
}

TEST_F(OnnxImporter, RefusesDamagedExternalData) {
  const std::string scalar = "data_type: 1";
  EXPECT_ERROR(weight(scalar + external_at("side.bin")), "'w'", "side.bin", "missing");
  folder.write("side.bin", "abcdef");
  EXPECT_ERROR(weight(scalar + external_at("side.bin", "3")), "'w'", "side.bin", "only 6");
  EXPECT_ERROR(weight(scalar + external_at("side.bin", "18446744073709551615")), "only 6");
  EXPECT_ERROR(weight(scalar + external_at("side.bin", "-1")), "offset '-1'");
  EXPECT_ERROR(
      weight(scalar + external_at("side.bin") + "external_data {key: 'length' value: '6'}"),
      "length is 6");
  EXPECT_ERROR(weight(scalar + external_at("")), "location");
  EXPECT_ERROR(weight(scalar + external_at(".")), "not a regular file");
}

TEST_F(OnnxImporter, ReadsEveryFormOfConstant) {
  const auto constant = [&](const std::string& attribute) {
    return load("output {name: 'y'} node {op_type: 'Constant' output: 'y' attribute {" + attribute +
                "}}")
        .run({})
        .at("y");
  };
  EXPECT_TRUE(matches(constant("name: 'value' type: TENSOR t {data_type: 7 dims: 1 int64_data: 4}"),
                      integers({1}, {4})));
  EXPECT_TRUE(matches(constant("name: 'value_float' type: FLOAT f: 1.5"), floats({}, {1.5})));
  EXPECT_TRUE(
      matches(constant("name: 'value_floats' type: FLOATS floats: [1, 2]"), floats({2}, {1, 2})));
  EXPECT_TRUE(matches(constant("name: 'value_int' type: INT i: 3"), integers({}, {3})));
  EXPECT_TRUE(matches(constant("name: 'value_ints' type: INTS"), integers({0}, {})));
  EXPECT_TRUE(matches(constant("name: 'value_string' type: STRING s: 'a'"), Property("a")));
  EXPECT_TRUE(matches(constant("name: 'value_strings' type: STRINGS strings: ['a', 'b']"),
                      Tensor::of<std::string>({"a", "b"})));
  EXPECT_TRUE(matches(constant("name: 'sparse_value' type: SPARSE_TENSOR sparse_tensor {dims: 2 "
                               "values {data_type: 1 dims: 1 float_data: 5} "
                               "indices {data_type: 7 dims: 1 int64_data: 1}}"),
                      floats({2}, {0, 5})));
  EXPECT_ERROR(constant("name: 'colour' type: INT i: 3"), "Constant", "colour");
}

TEST_F(OnnxImporter, ReadsValueFiles) {
  const std::string pair = "data_type: 1 dims: 2 float_data: [1, 2]";
  const auto read = [&](const google::protobuf::MessageLite& value, DType expected) {
    return runtime().read_tensor(folder.write("value.pb", value.SerializeAsString()), expected);
  };
  const Tensor expected = floats({2}, {1, 2});
  EXPECT_TRUE(matches(read(from_text<proto::TensorProto>(pair), DType::unknown), expected));

  const std::string items = "tensor_values {" + pair + "} tensor_values {" + pair + "}";
  const Tensor sequence = read(from_text<proto::SequenceProto>(items), DType::sequence);
  EXPECT_EQ(sequence.size(), 2);
  EXPECT_TRUE(matches(sequence.item(1), expected));

  const Tensor optional =
      read(from_text<proto::OptionalProto>("sequence_value {" + items + "}"), DType::optional);
  EXPECT_EQ(optional.dtype(), DType::optional);
  EXPECT_TRUE(matches(optional.item(0).item(1), expected));
  EXPECT_EQ(read(from_text<proto::OptionalProto>("elem_type: 1"), DType::optional).size(), 0);

  EXPECT_ERROR(runtime().read_tensor(folder.write("empty.pb", "")), "empty.pb", "is empty");
}

}  // namespace
}  // namespace opdock::test
