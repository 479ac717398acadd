// TensorFlow's reading of numbers, in which an integer must be whole and fit its dtype.
#include <charconv>
#include <cstdint>
#include <limits>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/text.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <optional>
#include <string_view>
#include <type_traits>

namespace opdock::dialects {
namespace {

using ParsedTypes = Types<float, double, std::int32_t, std::int64_t, std::uint32_t, std::uint64_t>;

template <class T>
std::optional<T> parse_integer(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// A number beyond the range of T becomes an infinity or 0.
template <class T>
std::optional<T> parse_float(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(is_hex ? 2 : 0);
  const auto format = is_hex ? std::chars_format::hex : std::chars_format::general;
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, format);
  if (error == std::errc::invalid_argument || end != text.end() || text.starts_with('-')) {
    return std::nullopt;
  }
  if (error == std::errc::result_out_of_range) {
    long double wide = 0;
    const bool fits = std::from_chars(text.begin(), text.end(), wide, format).ec == std::errc();
    const bool is_tiny = fits ? wide < 1 : text.find('-') != std::string_view::npos;
    value = is_tiny ? 0 : std::numeric_limits<T>::infinity();
  }
  return is_negative ? -value : value;
}

void run_string_to_number(const Call& call) {
  const TensorView texts = call.input(0);
  const TensorView numbers = call.output(0);
  dispatch<ParsedTypes>(numbers.dtype(), [&]<class T>() {
    StopCheck stop;
    for (std::int64_t index = 0; index < texts.size(); ++index) {
      const std::string_view text = texts.string(index);
      stop.after(std::ssize(text));
      const std::string_view numeral = without_plus_sign(trim(text));
      std::optional<T> number;
      if constexpr (std::is_integral_v<T>) {
        number = parse_integer<T>(numeral);
      } else {
        number = parse_float<T>(numeral);
      }
      if (!number) {
        fail("'", text, "' is not a number of dtype ", numbers.dtype());
      }
      numbers.data<T>()[index] = *number;
    }
  });
}

}  // namespace

OPDOCK_REGISTER(string_to_number, registry) {
  registry
      .op("tensorflow.StringToNumber",
          "Strings read as numbers; an integer must be whole and fit, and a float may overflow")
      .property("to", DType::float32)
      .infer([](const Inference& node) {
        require(node.dtype(0) == DType::string, "expected strings, but got ", node.input(0));
        infer_broadcast(node, require_dtype(node.property<DType>("to"), ParsedTypes::contains));
      })
      .kernel(run_string_to_number);
}

}  // namespace opdock::dialects
