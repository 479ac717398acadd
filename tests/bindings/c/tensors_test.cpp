// Tensors, and their files.
#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "handles.hpp"
#include "support/temporary_folder.hpp"

namespace opdock::test {
namespace {

TEST(CTensors, CopiesTheCallersNumbers) {
  Floats values{1, 2, 3, 4, 5, 6};
  const CTensor tensor = floats({2, 3}, values);
  values[0] = 9;
  const opdock_tensor_info info = info_of(tensor);
  EXPECT_STREQ(opdock_dtype_name(info.dtype), "float32");
  EXPECT_EQ(shape_in(info), Sizes({2, 3}));
  EXPECT_EQ(info.element_count, 6);
  EXPECT_EQ(info.byte_size, 24U);
  EXPECT_EQ(static_cast<float*>(info.data)[5], 6);
  EXPECT_EQ(floats_in(tensor), Floats({1, 2, 3, 4, 5, 6}));
}

TEST(CTensors, StartAsZerosAndCanBeScalarOrEmpty) {
  EXPECT_EQ(floats_in(floats({3}, {})), Floats({0, 0, 0}));
  EXPECT_EQ(floats_in(floats({}, {7})), Floats({7}));
  EXPECT_EQ(floats_in(floats({2, 0}, {})), Floats());
  CTensor tensor;
  ok(opdock_tensor_wrap(OPDOCK_FLOAT32, 1, Sizes{0}.data(), nullptr, 0, nullptr, nullptr,
                        tensor.out()));
  EXPECT_EQ(info_of(tensor).element_count, 0);
}

TEST(CTensors, AWrappedBufferIsSharedAndReleasedByItsLastHolder) {
  Floats buffer{1, 2};
  int releases = 0;
  CTensor tensor;
  CTensor other;
  ok(opdock_tensor_wrap(OPDOCK_FLOAT32, 1, Sizes{2}.data(), buffer.data(), 8, count_release,
                        &releases, tensor.out()));
  ok(opdock_tensor_retain(tensor, other.out()));
  tensor.reset();
  buffer[1] = 5;
  EXPECT_EQ(floats_in(other), Floats({1, 5}));
  EXPECT_EQ(releases, 0);
  other.reset();
  EXPECT_EQ(releases, 1);
}

TEST(CTensors, RefuseAWrongDTypeRankSizeOrAlignment) {
  struct Case {
    opdock_dtype dtype;
    std::int32_t rank;
    Sizes shape;
    std::size_t byte_size;
    const char* message;
  };
  const std::vector<Case> cases{
      {OPDOCK_DTYPE_UNKNOWN, 1, {2}, 8, "0 is no dtype"},
      {1, 1, {2}, 8, "1 is no dtype"},
      {OPDOCK_STRING, 1, {1}, 16, "a dtype of numbers, but got string"},
      {OPDOCK_SEQUENCE, 1, {1}, 8, "a dtype of numbers, but got sequence"},
      {OPDOCK_GRAPH, 0, {}, 8, "a dtype of numbers, but got graph"},
      {OPDOCK_FLOAT32, -1, {2}, 8, "a rank is from 0 to 64"},
      {OPDOCK_FLOAT32, 1 << 30, {2}, 8, "a rank is from 0 to 64"},
      {OPDOCK_FLOAT32, 2, {-1, 2}, 8, "[-1, 2] has a negative size"},
      {OPDOCK_FLOAT32, 1, {2}, 2, "float32[2] takes 8 bytes, but byte_size is 2"},
      {OPDOCK_FLOAT32, 1, {2}, 16, "float32[2] takes 8 bytes, but byte_size is 16"},
  };
  std::array<double, 3> buffer{};
  CTensor tensor;
  for (const auto& [dtype, rank, shape, byte_size, message] : cases) {
    int releases = 0;
    EXPECT_TRUE(is_refused(
        opdock_tensor_new(dtype, rank, shape.data(), buffer.data(), byte_size, tensor.out()),
        message));
    EXPECT_TRUE(is_refused(opdock_tensor_wrap(dtype, rank, shape.data(), buffer.data(), byte_size,
                                              count_release, &releases, tensor.out()),
                           message));
    EXPECT_EQ(releases, 1) << message;
  }

  char* odd = reinterpret_cast<char*>(buffer.data()) + 4;
  const auto wrap_one = [&](opdock_dtype dtype) {
    return opdock_tensor_wrap(dtype, 0, nullptr, odd, 8, nullptr, nullptr, tensor.out());
  };
  EXPECT_TRUE(is_refused(wrap_one(OPDOCK_FLOAT64), "must be aligned to 8 bytes"));
  ok(wrap_one(OPDOCK_COMPLEX64));
  ok(opdock_tensor_new(OPDOCK_FLOAT64, 0, nullptr, odd, 8, tensor.out()));
  EXPECT_TRUE(
      is_refused(opdock_tensor_new(OPDOCK_BOOL, 0, nullptr, "\2", 1, tensor.out()), "0 or 1"));
  EXPECT_TRUE(
      fails(opdock_tensor_new(OPDOCK_INT8, 1, Sizes{1LL << 60}.data(), nullptr, 0, tensor.out()),
            OPDOCK_ERROR_LIMIT, "memory"));
}

TEST(CTensors, ASizeThatOverflowsIsALimit) {
  std::array<float, 1> buffer{};
  CTensor tensor;
  for (const Sizes& shape : {Sizes{1LL << 40, 1LL << 40}, Sizes{1, 1LL << 62}}) {
    int releases = 0;
    EXPECT_TRUE(
        fails(opdock_tensor_new(OPDOCK_FLOAT32, 2, shape.data(), buffer.data(), 0, tensor.out()),
              OPDOCK_ERROR_LIMIT, "overflows"));
    EXPECT_TRUE(fails(opdock_tensor_wrap(OPDOCK_FLOAT32, 2, shape.data(), buffer.data(), 0,
                                         count_release, &releases, tensor.out()),
                      OPDOCK_ERROR_LIMIT, "overflows"));
    EXPECT_EQ(releases, 1);
  }
}

TEST(CTensors, ReadAndWriteConvertOnlyWhatFits) {
  const CTensor half = tensor_with<char>(OPDOCK_FLOAT16, {2}, {});
  std::array<double, 2> doubles{0.5, -2};
  ok(opdock_tensor_write(half, OPDOCK_FLOAT64, doubles.data(), 16));
  EXPECT_EQ(static_cast<std::uint16_t*>(info_of(half).data)[1], 0xC000);
  doubles[1] = 1e9;
  EXPECT_TRUE(is_refused(opdock_tensor_write(half, OPDOCK_FLOAT64, doubles.data(), 16), "1e+09"));
  EXPECT_EQ(floats_in(half), Floats({0.5, -2}));

  std::array<std::int8_t, 2> small{7, 7};
  EXPECT_TRUE(is_refused(opdock_tensor_read(half, OPDOCK_INT8, small.data(), 2),
                         "float16 does not convert to int8"));
  const CTensor integers = tensor_with<std::int64_t>(OPDOCK_INT64, {2}, {1, 300});
  EXPECT_TRUE(is_refused(opdock_tensor_read(integers, OPDOCK_INT8, small.data(), 2), "300"));
  EXPECT_TRUE(is_refused(opdock_tensor_read(integers, OPDOCK_INT64, small.data(), 2), "16 bytes"));
  EXPECT_TRUE(is_refused(opdock_tensor_write(integers, OPDOCK_INT64, small.data(), 2), "16 bytes"));
  EXPECT_EQ(small[0], 7);
}

TEST(CTensors, StringsHoldAnyBytes) {
  const NameList texts{"a\0b", nullptr, "\xff"};
  const std::array<std::size_t, 3> sizes{3, 0, 1};
  CTensor tensor;
  ok(opdock_tensor_new_strings(1, Sizes{3}.data(), texts.data(), sizes.data(), 3, tensor.out()));
  EXPECT_EQ(string_in(tensor, 0), std::string("a\0b", 3));
  EXPECT_EQ(string_in(tensor, 1), "");
  EXPECT_EQ(string_in(tensor, 2), "\xff");
  EXPECT_EQ(info_of(tensor).data, nullptr);
  EXPECT_EQ(string_in(tensor_with<char>(OPDOCK_STRING, {1}, {}), 0), "");

  const char* text = nullptr;
  std::size_t size = 0;
  EXPECT_TRUE(is_refused(opdock_tensor_string(tensor, 3, &text, &size), "index 3 is out of range"));
  EXPECT_TRUE(is_refused(opdock_tensor_string(floats({}, {1}), 0, &text, &size), "dtype float32"));
  EXPECT_TRUE(is_refused(opdock_tensor_read(tensor, OPDOCK_UINT8, &size, 3), "dtype string"));
  EXPECT_TRUE(is_refused(
      opdock_tensor_new_strings(1, Sizes{2}.data(), texts.data(), nullptr, 1, tensor.out()),
      "1 strings do not fill shape [2]"));
}

TEST(CTensors, SequencesKeepTheirItemsAlive) {
  CTensor sequence;
  ok(opdock_tensor_new_sequence(OPDOCK_SEQUENCE,
                                TensorList{floats({1}, {1}), floats({2}, {2, 3})}.data(), 2,
                                sequence.out()));
  const CTensor result = run_model(model_at("tests/cli/data/sequence.onnx"), {sequence});
  EXPECT_EQ(info_of(result).element_count, 2);
  EXPECT_EQ(info_of(result).item_dtype, OPDOCK_FLOAT32);
  CTensor item;
  ok(opdock_tensor_item(result, 1, item.out()));
  EXPECT_EQ(floats_in(item), Floats({2, 3}));

  const CTensor integer = tensor_with<std::int32_t>(OPDOCK_INT32, {}, {1});
  const auto make = [&](opdock_dtype dtype, const TensorList& items) {
    return opdock_tensor_new_sequence(dtype, items.data(), items.size(), sequence.out());
  };
  ok(make(OPDOCK_OPTIONAL, {}));
  EXPECT_TRUE(is_refused(make(OPDOCK_OPTIONAL, {item, item}), "at most one"));
  EXPECT_TRUE(is_refused(make(OPDOCK_SEQUENCE, {item, integer}), "items[1] is int32"));
  EXPECT_TRUE(is_refused(make(OPDOCK_FLOAT32, {item}), "dtype is float32"));
  EXPECT_TRUE(is_refused(opdock_tensor_item(result, 2, item.out()), "index 2 is out of range"));
  EXPECT_TRUE(is_refused(opdock_tensor_item(integer, 0, item.out()), "dtype int32"));
}

TEST(CTensors, NpyFilesKeepTheDTypeAndShape) {
  const TemporaryFolder folder;
  const std::string file = folder.path() / "x.npy";
  ok(opdock_tensor_save_npy(tensor_with<std::uint16_t>(OPDOCK_BFLOAT16, {1, 2}, {0x3F80, 0xC000}),
                            file.c_str()));
  CTensor tensor;
  ok(opdock_tensor_load_npy(file.c_str(), OPDOCK_BFLOAT16, tensor.out()));
  EXPECT_EQ(shape_in(info_of(tensor)), Sizes({1, 2}));
  EXPECT_EQ(floats_in(tensor), Floats({1, -2}));

  EXPECT_TRUE(is_refused(opdock_tensor_load_npy(file.c_str(), 5, tensor.out()), "5 is no dtype"));
  folder.write("x.npy", "no array");
  EXPECT_TRUE(is_refused(opdock_tensor_load_npy(file.c_str(), 0, tensor.out()), "x.npy"));
}

TEST(CTensors, TheSizeOfAnInfoMustBeSet) {
  const CTensor tensor = floats({1}, {1});
  for (const std::size_t size :
       {std::size_t{0}, sizeof(void*), std::numeric_limits<std::size_t>::max()}) {
    opdock_tensor_info info{};
    info.size = size;
    info.rank = 9;
    EXPECT_TRUE(is_refused(opdock_tensor_describe(tensor, &info), "info->size must be set"));
    EXPECT_EQ(info.rank, 9);
  }

  struct {
    opdock_tensor_info info;
    std::int64_t added;
  } newer{{}, 5};
  newer.info.size = sizeof(newer);
  ok(opdock_tensor_describe(tensor, &newer.info));
  EXPECT_EQ(newer.info.size, sizeof(newer));
  EXPECT_EQ(newer.info.rank, 1);
  EXPECT_EQ(newer.added, 5);

  EXPECT_TRUE(is_refused(opdock_tensor_describe(nullptr, &newer.info), "tensor is NULL"));
  EXPECT_EQ(newer.info.size, sizeof(newer));
  EXPECT_EQ(newer.info.data, nullptr);
}

}  // namespace
}  // namespace opdock::test
