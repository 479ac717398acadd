// Ops between a tensor and one number k.
#include <array>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

#include "exact_numbers.hpp"

namespace opdock::dialects {
namespace {

enum class ScalarForm : std::uint8_t { arithmetic, reversed, comparison };

struct ScalarOp {
  const char* name;
  std::int64_t number;
  const char* formula;
  const char* primitive;
  ScalarForm form = ScalarForm::arithmetic;
  const char* alias = nullptr;
};

constexpr std::array<ScalarOp, 16> scalar_ops{{
    {"add_scalar", 0, "x + k", "add"},
    {"sub_scalar", 1, "x - k", "sub"},
    {"mul_scalar", 2, "x * k", "mul"},
    {"div_scalar", 3, "x / k", "div"},
    {"rdiv_scalar", 4, "k / x", "div", ScalarForm::reversed},
    {"rsub_scalar", 5, "k - x", "sub", ScalarForm::reversed},
    {"max_scalar", 6, "The larger of x and k", "maximum"},
    {"lessthan_scalar", 7, "1 where x < k, else 0", "less", ScalarForm::comparison},
    {"greaterthan_scalar", 8, "1 where x > k, else 0", "greater", ScalarForm::comparison},
    {"equals_scalar", 9, "1 where x == k, else 0", "equal", ScalarForm::comparison},
    {"lessthanorequal_scalar", 10, "1 where x <= k, else 0", "less_equal", ScalarForm::comparison},
    {"notequals_scalar", 11, "1 where x != k, else 0", "not_equal", ScalarForm::comparison},
    {"min_scalar", 12, "The smaller of x and k", "minimum", ScalarForm::arithmetic, "scalar_min"},
    {"greaterthanorequal_scalar", 16, "1 where x >= k, else 0", "greater_equal",
     ScalarForm::comparison},
    {"remainder_scalar", 17, "x - n * k, where n is the integer nearest x / k", "ieee_remainder"},
    {"fmod_scalar", 18, "x - trunc(x / k) * k", "fmod"},
}};

Value given_scalar(const Decomposition& node) {
  const Value input = node.input(1);
  require(static_cast<bool>(input) != node.has("scalar"),
          "give either the input 'scalar' or the property 'scalar'");
  if (!input) {
    return node.graph().constant(node.property<TensorView>("scalar"));
  }
  require(element_count(input.known_shape()) == 1, "the scalar must be one number, but has shape ",
          input.shape());
  return input.rank() == 0 ? input : reshape(input, {});
}

/// Only for integers is the scalar's value needed to compile.
Value apply_scalar_op(const ScalarOp& op, Value x, Value scalar) {
  const DType dtype = require_dtype(x.dtype(), is_number);
  if (op.form == ScalarForm::comparison && is_integer(dtype)) {
    return cast_to(compare_exactly(x, op.primitive, exact_value(scalar.constant())), dtype);
  }
  const Value k =
      is_integer(dtype) ? exact_like(x, exact_value(scalar.constant())) : cast_to(scalar, dtype);
  const Values operands = op.form == ScalarForm::reversed ? Values{k, x} : Values{x, k};
  return cast_to(x.graph().add(op.primitive, operands), dtype);
}

}  // namespace

OPDOCK_REGISTER(scalars, registry) {
  for (const ScalarOp& op : scalar_ops) {
    OpBuilder& builder = registry.op(op.name, message(op.formula, ", for the scalar k"))
                             .family(Family::scalar)
                             .number(op.number)
                             .inputs({"x", "scalar?"})
                             .property("scalar", PropertyKind::real)
                             .annotate("exact_integers", true)
                             .decompose([&op](const Decomposition& node) {
                               return apply_scalar_op(op, node.input(0), given_scalar(node));
                             });
    if (op.alias != nullptr) {
      builder.alias(op.alias);
    }
  }
}

}  // namespace opdock::dialects
