// Comparisons, boolean operators and selection.
#include <opdock/compose/masks.hpp>
#include <opdock/registration.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

using Comparable = Numbers::With<bool, opdock_string>;
using Booleans = Types<bool>;

template <class T>
bool are_equal(T x, T y) {
  return x == y;
}

bool are_equal(opdock_string x, opdock_string y) {
  return std::string_view(x.data, x.size) == std::string_view(y.data, y.size);
}

void infer_where(const Inference& node) {
  const DType dtype = node.dtype(1);
  require(node.dtype(0) == DType::boolean, "the condition must be bool, but is ", node.dtype(0));
  require(node.dtype(2) == dtype, "x and y must have one dtype, but got ", dtype, " and ",
          node.dtype(2));
  require(!is_container(dtype), "expected a tensor, but got a ", dtype);
  infer_broadcast(node, dtype);
}

void map_where(const Tile& tile) {
  dispatch_size(tile.output_dtype(), [&]<class T>() {
    const bool* condition = tile.input<bool>(0);
    const T* x = tile.input<T>(1);
    const T* y = tile.input<T>(2);
    T* output = tile.output<T>();
    const std::size_t count = tile.count();
    for (std::size_t index = 0; index < count; ++index) {
      output[index] = (condition[index] ? x : y)[index];
    }
  });
}

Values where_gradient(const Backward& node) {
  const Value condition = node.input(0);
  return {Value(), kept_where(condition, node.grad(0)), zeroed_where(condition, node.grad(0))};
}

}  // namespace

OPDOCK_REGISTER(logic, registry) {
  registry.op("equal", "x == y")
      .trait(Trait::commutative)
      .elementwise<Comparable>([](auto x, auto y) { return are_equal(x, y); });
  registry.op("not_equal", "x != y")
      .trait(Trait::commutative)
      .elementwise<Comparable>([](auto x, auto y) { return !are_equal(x, y); });
  registry.op("less", "x < y").elementwise<Numbers>([](auto x, auto y) { return x < y; });
  registry.op("less_equal", "x <= y").elementwise<Numbers>([](auto x, auto y) { return x <= y; });
  registry.op("greater", "x > y").elementwise<Numbers>([](auto x, auto y) { return x > y; });
  registry.op("greater_equal", "x >= y").elementwise<Numbers>([](auto x, auto y) {
    return x >= y;
  });

  registry.op("logical_and", "x and y")
      .trait(Trait::commutative)
      .elementwise<Booleans>([](bool x, bool y) { return x && y; });
  registry.op("logical_or", "x or y")
      .trait(Trait::commutative)
      .elementwise<Booleans>([](bool x, bool y) { return x || y; });
  registry.op("logical_xor", "x or y, but not both")
      .trait(Trait::commutative)
      .elementwise<Booleans>([](bool x, bool y) { return x != y; });
  registry.op("logical_not", "not x").elementwise<Booleans>([](bool x) { return !x; });

  registry.op("where", "x where the condition holds, else y")
      .inputs({"condition", "x", "y"})
      .infer(infer_where)
      .map(map_where)
      .gradient(where_gradient);
}

}  // namespace opdock::ops
