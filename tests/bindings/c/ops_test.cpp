// The op factory.
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "handles.hpp"

namespace opdock::test {
namespace {

Floats result_of(opdock_op_ref* op, const Sizes& dimensions = {}) {
  CTensor result;
  ok(opdock_op_run(op, dimensions.data(), dimensions.size(), result.out()));
  return floats_in(result);
}

class COps : public testing::Test {
 protected:
  opdock_error* create(std::uint32_t family, const char* name, const opdock_tensor_ref* y = nullptr,
                       opdock_tensor_ref* z = nullptr, const opdock_tensor_ref* argument = nullptr,
                       const TensorList& extra = {}) {
    return opdock_op_new_in_family(shared_runtime(), family, name, x, y, z, argument, extra.data(),
                                   extra.size(), op.out());
  }

  CTensor x = floats({2, 2}, {-1, 2, 3, -4});
  COp op;
};

TEST_F(COps, TransformsOverwriteXOrFillZ) {
  const CTensor z = floats({2, 2}, {});
  ok(create(OPDOCK_FAMILY_TRANSFORM, "pow", nullptr, z, nullptr, {floats({}, {2})}));
  ok(opdock_op_run(op, nullptr, 0, nullptr));
  EXPECT_EQ(floats_in(z), Floats({1, 4, 9, 16}));

  ok(create(OPDOCK_FAMILY_TRANSFORM, "subtract", z));
  ok(opdock_op_run(op, nullptr, 0, nullptr));
  EXPECT_EQ(floats_in(x), Floats({-2, -2, -6, -20}));
  const char* name = nullptr;
  std::int64_t number = 0;
  ok(opdock_op_name(op, &name));
  ok(opdock_op_number(op, &number));
  EXPECT_STREQ(name, "sub");
  EXPECT_EQ(number, 9);
  ok(opdock_op_new(shared_runtime(), "maxout", op.out()));
  ok(opdock_op_number(op, &number));
  EXPECT_EQ(number, -1);
}

TEST_F(COps, EachFamilyHasItsCreator) {
  ok(create(OPDOCK_FAMILY_ACCUMULATION, "sum"));
  EXPECT_EQ(result_of(op), Floats({0}));
  EXPECT_EQ(result_of(op, {1}), Floats({1, -1}));
  ok(create(OPDOCK_FAMILY_INDEX_ACCUMULATION, "imax"));
  EXPECT_EQ(result_of(op), Floats({2}));
  ok(create(OPDOCK_FAMILY_SHAPE, "transpose"));
  EXPECT_EQ(result_of(op), Floats({-1, 3, 2, -4}));
  ok(create(OPDOCK_FAMILY_BROADCAST, "broadcastadd", floats({2}, {10, 20}), nullptr,
            tensor_with<std::int32_t>(OPDOCK_INT32, {1}, {0})));
  EXPECT_EQ(result_of(op), Floats({9, 12, 23, 16}));
  ok(create(OPDOCK_FAMILY_SCALAR, "mul_scalar", nullptr, nullptr, floats({}, {0})));
  EXPECT_EQ(result_of(op), Floats({0, 0, 0, 0}));
  ok(create(OPDOCK_FAMILY_GRADIENT, "sigmoidderivative", floats({2, 2}, {4, 8, 12, 16}),
            floats({2, 2}, {})));
  EXPECT_EQ(result_of(op), Floats({1, 2, 3, 4}));

  ok(opdock_op_new_loss(shared_runtime(), "mse", floats({2, 1}, {0, 0}), floats({2, 1}, {1, 3}),
                        floats({2}, {2, 1}), "SUM", nullptr, 0, op.out()));
  EXPECT_EQ(result_of(op), Floats({11}));
}

TEST_F(COps, AnIntegerScalarStaysExact) {
  constexpr std::int64_t large = (1LL << 60) + 1;
  const CTensor sum = tensor_with<std::int64_t>(OPDOCK_INT64, {1}, {1});
  ok(opdock_op_new_in_family(shared_runtime(), OPDOCK_FAMILY_SCALAR, "add_scalar", sum, nullptr,
                             nullptr, tensor_with<std::int64_t>(OPDOCK_INT64, {}, {large}), nullptr,
                             0, op.out()));
  ok(opdock_op_run(op, nullptr, 0, nullptr));
  EXPECT_EQ(*static_cast<std::int64_t*>(info_of(sum).data), large + 1);
}

TEST_F(COps, CreatorsRefuseWhatTheirFamilyDoesNotTake) {
  EXPECT_TRUE(is_refused(create(3, "relu"), "3 is no family"));
  EXPECT_TRUE(is_refused(create(OPDOCK_FAMILY_LOSS, "mse", x), "opdock_op_new_loss"));
  EXPECT_TRUE(is_refused(create(OPDOCK_FAMILY_ACCUMULATION, "relu"), "relu: it is not of the"));
  EXPECT_TRUE(is_refused(create(OPDOCK_FAMILY_TRANSFORM, "relu", nullptr, nullptr, x),
                         "argument is only for"));
  EXPECT_TRUE(is_refused(create(OPDOCK_FAMILY_TRANSFORM, "relu", nullptr, floats({1}, {})),
                         "does not fit"));
  EXPECT_TRUE(is_refused(create(OPDOCK_FAMILY_SCALAR, "mul_scalar"), "must be the scalar"));
  EXPECT_TRUE(is_refused(create(OPDOCK_FAMILY_SCALAR, "mul_scalar", nullptr, nullptr, x),
                         "must be the scalar"));
  EXPECT_TRUE(
      is_refused(create(OPDOCK_FAMILY_BROADCAST, "broadcastadd", x, nullptr, floats({1}, {0.5})),
                 "must be the dimensions"));
  EXPECT_TRUE(is_refused(create(OPDOCK_FAMILY_SHAPE, "transpose", x), "takes no y"));
  EXPECT_TRUE(is_refused(create(OPDOCK_FAMILY_GRADIENT, "tanhderivative", x, x, nullptr, {x}),
                         "takes no extra"));
  EXPECT_EQ(floats_in(x), Floats({-1, 2, 3, -4}));
}

TEST_F(COps, PropertiesAreSetFromTensorsOrText) {
  const char* name = nullptr;
  CTensor value;
  std::size_t count = 0;
  ok(opdock_op_new(shared_runtime(), "pow", op.out()));
  ok(opdock_op_property_count(op, &count));
  ok(opdock_op_property(op, 0, &name, value.out()));
  EXPECT_STREQ(name, "p");
  EXPECT_EQ(value, nullptr);
  EXPECT_TRUE(is_refused(opdock_op_property(op, count, &name, value.out()), "out of range"));

  const auto parse = [&](const char* key, const char* text) {
    return opdock_op_parse_properties(op, &key, &text, 1);
  };
  ok(opdock_op_new(shared_runtime(), "leakyrelu", op.out()));
  EXPECT_TRUE(is_refused(opdock_op_run(op, nullptr, 0, nullptr), "no tensors are bound"));
  ok(opdock_op_bind(op, TensorList{x}.data(), 1, nullptr, 1));
  const CTensor half = floats({}, {0.5});
  ok(opdock_op_set_properties(op, NameList{"alpha"}.data(), TensorList{half}.data(), 1));
  ok(opdock_tensor_write(half, OPDOCK_FLOAT32, Floats{9}.data(), 4));
  EXPECT_EQ(result_of(op), Floats({-0.5, 2, 3, -2}));
  ok(parse("alpha", "2"));
  EXPECT_TRUE(is_refused(parse("alpha", "steep"), "leakyrelu: 'alpha' must be"));
  EXPECT_TRUE(is_refused(parse("alfa", "1"), "alfa"));
  EXPECT_EQ(result_of(op), Floats({-2, 2, 3, -8}));
  ok(parse("alpha", nullptr));
  ok(opdock_op_property(op, 0, &name, value.out()));
  EXPECT_EQ(floats_in(value), Floats({0.01F}));
}

TEST_F(COps, APropertyIsCopied) {
  const CTensor slope = tensor_with<double>(OPDOCK_FLOAT64, {}, {0.5});
  COp by_name;
  ok(opdock_op_new(shared_runtime(), "leakyrelu", by_name.out()));
  ok(opdock_op_set_properties(by_name, NameList{"alpha"}.data(), TensorList{slope}.data(), 1));
  ok(create(OPDOCK_FAMILY_TRANSFORM, "leakyrelu", nullptr, nullptr, nullptr, {slope}));
  *static_cast<double*>(info_of(slope).data) = 9;
  for (opdock_op_ref* each :
       {static_cast<opdock_op_ref*>(op), static_cast<opdock_op_ref*>(by_name)}) {
    ok(opdock_op_bind(each, TensorList{x}.data(), 1, nullptr, 1));
    EXPECT_EQ(result_of(each), Floats({-0.5, 2, 3, -2}));
  }
}

TEST_F(COps, GiveSeveralOutputsAndGradients) {
  std::array<opdock_tensor_ref*, 2> results{};
  const auto take = [&](std::size_t index) {
    CTensor owned;
    *owned.out() = results.at(index);
    return floats_in(owned);
  };
  ok(opdock_op_new(shared_runtime(), "split", op.out()));
  ok(opdock_op_parse_properties(op, NameList{"axis"}.data(), NameList{"1"}.data(), 1));
  EXPECT_TRUE(fails(opdock_op_bind(op, TensorList{x}.data(), 1, nullptr, 1 << 30),
                    OPDOCK_ERROR_LIMIT, "the number of outputs"));
  ok(opdock_op_bind(op, TensorList{x}.data(), 1, nullptr, 2));
  EXPECT_TRUE(is_refused(opdock_op_run_all(op, results.data(), 1), "bound with 2"));
  ok(opdock_op_run_all(op, results.data(), 2));
  EXPECT_EQ(take(0), Floats({-1, 3}));
  EXPECT_EQ(take(1), Floats({2, -4}));

  const CTensor ones = floats({2, 2}, {1, 1, 1, 1});
  ok(create(OPDOCK_FAMILY_TRANSFORM, "mul", floats({2}, {5, 7})));
  EXPECT_TRUE(is_refused(opdock_op_gradients(op, ones, results.data(), 1), "the op has 2"));
  ok(opdock_op_gradients(op, ones, results.data(), 2));
  EXPECT_EQ(take(0), Floats({5, 7, 5, 7}));
  EXPECT_EQ(take(1), Floats({2, -2}));
}

}  // namespace
}  // namespace opdock::test
