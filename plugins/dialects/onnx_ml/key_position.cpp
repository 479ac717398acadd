// The op that looks each element up in a list of keys, for the encoders.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <string>
#include <unordered_map>

namespace opdock::dialects {
namespace {

/// Writes integers that are equal for equal numbers: all NaNs are one key, and so are 0 and -0.
void number_keys(TensorView numbers, std::int64_t first, std::span<std::int64_t> keys) {
  const DType dtype = numbers.dtype();
  const std::byte* from = numbers.bytes() + (first * size_of(dtype));
  if (is_integer(dtype)) {
    convert(from, dtype, keys.data(), DType::int64, keys.size());
    return;
  }
  std::array<double, 256> reals;
  for (std::size_t done = 0; done < keys.size(); done += reals.size()) {
    const std::size_t count = std::min(reals.size(), keys.size() - done);
    convert(from + (done * size_of(dtype)), dtype, reals.data(), DType::float64, count);
    std::transform(reals.begin(), reals.begin() + count, &keys[done], [](double real) {
      return std::isnan(real) ? -1 : std::bit_cast<std::int64_t>(real + 0.0);
    });
  }
}

std::string key_text(TensorView tensor, std::int64_t index) {
  if (tensor.dtype() == DType::string) {
    return std::string(tensor.string(index));
  }
  const Tensor wide = tensor.cast(is_integer(tensor.dtype()) ? DType::int64 : DType::float64);
  return is_integer(tensor.dtype()) ? message(wide.data<std::int64_t>()[index])
                                    : message(wide.data<double>()[index]);
}

/// Numbers that lie close together index a table. Other keys are hashed.
class KeyPositions {
 public:
  explicit KeyPositions(TensorView keys) : keys_(keys), missing_(keys.size()) {
    if (keys.dtype() == DType::string) {
      for (std::int64_t index = 0; index < keys.size(); ++index) {
        strings_[keys_.string(index)] = index;
      }
    } else if (keys.size() > 0) {
      add_numbers();
    }
  }

  std::int64_t missing() const { return missing_; }

  void find(TensorView x, std::int64_t first, std::span<std::int64_t> positions) const {
    if (x.dtype() == DType::string) {
      for (std::int64_t& position : positions) {
        position = find_in(strings_, x.string(first++));
      }
      return;
    }
    number_keys(x, first, positions);
    for (std::int64_t& key : positions) {
      key =
          offset_of_key(key) < table_.size() ? table_[offset_of_key(key)] : find_in(numbers_, key);
    }
  }

 private:
  void add_numbers() {
    Buffer<std::int64_t> numbers(keys_.size());
    number_keys(keys_, 0, numbers);
    lowest_ = std::ranges::min(numbers);
    if (const std::uint64_t span = offset_of_key(std::ranges::max(numbers));
        span < (8 * numbers.size()) + 256) {
      table_.assign(span + 1, missing_);
    }
    for (std::int64_t index = 0; index < std::ssize(numbers); ++index) {
      (table_.empty() ? numbers_[numbers[index]] : table_[offset_of_key(numbers[index])]) = index;
    }
  }

  std::uint64_t offset_of_key(std::int64_t key) const {
    return static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(lowest_);
  }

  template <class Key>
  std::int64_t find_in(const std::unordered_map<Key, std::int64_t>& map, Key key) const {
    const auto found = map.find(key);
    return found != map.end() ? found->second : missing_;
  }

  Tensor keys_;
  std::int64_t missing_;
  std::int64_t lowest_ = 0;
  Buffer<std::int64_t> table_;
  std::unordered_map<std::int64_t, std::int64_t> numbers_;
  /// Views of `keys_`.
  std::unordered_map<std::string_view, std::int64_t> strings_;
};

void infer_key_position(const Inference& node) {
  const DType x = node.dtype(0);
  const DType keys = node.property<TensorView>("keys").dtype();
  require((x == DType::string && keys == x) ||
              (is_number(x) && is_number(keys) && is_float(x) == is_float(keys)),
          "cannot look for ", x, " among keys of ", keys);
  node.set_output(0, DType::int64);
  node.set_output(0, DType::int64, node.shape(0));
}

Plan plan_key_position(const Inference& node) {
  return {[keys = std::make_shared<const KeyPositions>(node.property<TensorView>("keys")),
           must_find = node.property<bool>("must_find")](const Call& call) {
    constexpr std::int64_t chunk = 1024;
    const std::span<std::int64_t> results = call.output(0).values<std::int64_t>();
    StopCheck stop;
    for (std::int64_t first = 0; first < std::ssize(results); first += chunk) {
      stop.after(16 * chunk);
      keys->find(call.input(0), first,
                 results.subspan(first, std::min(chunk, std::ssize(results) - first)));
    }
    if (const auto unknown =
            must_find ? std::ranges::find(results, keys->missing()) : results.end();
        unknown != results.end()) {
      fail("'", key_text(call.input(0), unknown - results.begin()), "' is not a known category");
    }
  }};
}

}  // namespace

OPDOCK_REGISTER(key_position, registry) {
  registry
      .op("key_position", "The last position of each element among the keys, or else their number")
      .internal()
      .required_property("keys", PropertyKind::tensor)
      .property("must_find", false)
      .infer(infer_key_position)
      .plan(plan_key_position);
}

}  // namespace opdock::dialects
