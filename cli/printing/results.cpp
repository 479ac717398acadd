#include "results.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <opdock/arrays.hpp>
#include <vector>

#include "json.hpp"
#include "terminal.hpp"
#include "text/element.hpp"

namespace opdock::cli {
namespace {

Json array_json(TensorView array, bool with_values) {
  Json entry{{"dtype", to_string(array.dtype())}, {"shape", shape_json(array.dims())}};
  if (with_values) {
    Json& values = entry["values"] = Json::array();
    for (std::int64_t index = 0; index < array.size(); ++index) {
      values.push_back(element_json(array, index));
    }
  }
  return entry;
}

/// Converts a chunk at a time, to a type that holds every element exactly.
template <class Wide>
std::string statistics_in(TensorView array) {
  std::array<Wide, 1024> chunk{};
  std::int64_t nan_count = 0;
  std::int64_t place = -1;
  Wide least = 0;
  Wide largest = 0;
  double sum = 0;
  const std::int64_t size = array.size();
  for (std::int64_t first = 0; first < size; first += std::ssize(chunk)) {
    const std::int64_t count = std::min(std::ssize(chunk), size - first);
    convert(array.bytes() + (first * size_of(array.dtype())), array.dtype(), chunk.data(),
            dtype_of<Wide>, count);
    for (std::int64_t index = 0; index < count; ++index) {
      const Wide number = chunk[index];
      if (std::isnan(number)) {
        ++nan_count;
        continue;
      }
      least = place < 0 || number < least ? number : least;
      if (place < 0 || number > largest) {
        largest = number;
        place = first + index;
      }
      sum += static_cast<double>(number);
    }
  }
  if (place < 0) {
    return "all NaN";
  }
  const auto text = [](Wide number) {
    return std::is_integral_v<Wide> ? message(number) : rounded(static_cast<double>(number));
  };
  return message("min ", text(least), ", mean ",
                 rounded(sum / static_cast<double>(size - nan_count)), ", max ", text(largest),
                 " at ", place, nan_count > 0 ? message(", ", nan_count, " NaN") : "");
}

std::string statistics_text(TensorView array) {
  if (is_float(array.dtype())) {
    return statistics_in<double>(array);
  }
  return is_signed_integer(array.dtype()) ? statistics_in<std::int64_t>(array)
                                          : statistics_in<std::uint64_t>(array);
}

void print_summary(const std::string& name, TensorView value) {
  print_line(message(name, ": ", value.dtype(), value.shape()));
  if (is_container(value.dtype())) {
    for (std::int64_t index = 0; index < value.size(); ++index) {
      print_summary(message(name, "/", index), value.item(index));
    }
    return;
  }
  constexpr std::int64_t max_shown_whole = 20;
  constexpr std::int64_t shown_of_more = 8;
  const bool whole = value.size() <= max_shown_whole;
  std::vector<std::string> shown(whole ? value.size() : shown_of_more);
  for (std::size_t index = 0; index < shown.size(); ++index) {
    shown[index] = element_text(value, static_cast<std::int64_t>(index));
  }
  if (!shown.empty()) {
    print_line(joined(shown) + (whole ? "" : ", ..."), 2);
  }
  if (!whole && is_convertible(value.dtype())) {
    print_line(statistics_text(value), 2);
  }
}

}  // namespace

void deliver_results(const Tensors& results, const std::optional<std::string>& output, bool json) {
  if (output) {
    write_npz(*output, flatten_containers(results));
  }
  if (json) {
    Json outputs = Json::object();
    for (const auto& [key, array] : flatten_containers(results)) {
      outputs[key] = array_json(array, !output);
    }
    print_json({{"outputs", std::move(outputs)}});
  } else if (!output) {
    for (const auto& [name, value] : results) {
      print_summary(name, value);
    }
  }
}

}  // namespace opdock::cli
