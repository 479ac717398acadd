#include "safetensors_header.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "files/error_context.hpp"

namespace opdock::toolkit {
namespace {

using Json = nlohmann::json;
using StoredDType = std::pair<std::string_view, DType>;

constexpr const char* metadata_key = "__metadata__";

/// The format packs its floats of 4 and 6 bits, which tensors here do not.
constexpr std::array<StoredDType, 19> stored_dtypes{{
    {"BOOL", DType::boolean},
    {"U8", DType::uint8},
    {"U16", DType::uint16},
    {"U32", DType::uint32},
    {"U64", DType::uint64},
    {"I8", DType::int8},
    {"I16", DType::int16},
    {"I32", DType::int32},
    {"I64", DType::int64},
    {"F8_E4M3", DType::float8_e4m3fn},
    {"F8_E4M3FNUZ", DType::float8_e4m3fnuz},
    {"F8_E5M2", DType::float8_e5m2},
    {"F8_E5M2FNUZ", DType::float8_e5m2fnuz},
    {"F8_E8M0", DType::float8_e8m0},
    {"BF16", DType::bfloat16},
    {"F16", DType::float16},
    {"F32", DType::float32},
    {"F64", DType::float64},
    {"C64", DType::complex64},
}};

DType dtype_in(const Json& entry) {
  const auto field = entry.find("dtype");
  require(field != entry.end() && field->is_string(), "it needs a text as its 'dtype'");
  const auto name = field->get<std::string_view>();
  const auto* found = std::ranges::find(stored_dtypes, name, &StoredDType::first);
  require(found != stored_dtypes.end(), ErrorCode::unsupported, "its dtype '", name,
          "' is not supported");
  return found->second;
}

Shape sizes_in(const Json& entry, const char* key) {
  const auto is_size = [](const Json& item) {
    return item.is_number_unsigned() && std::in_range<std::int64_t>(item.get<std::uint64_t>());
  };
  const auto field = entry.find(key);
  require(field != entry.end() && field->is_array() &&
              std::all_of(field->begin(), field->end(), is_size),
          "it needs a list of whole numbers, from 0 to 2^63 - 1, as its '", key, "'");
  return field->get<std::vector<std::int64_t>>();
}

/// A shape with a size of 0 takes no bytes, but its other sizes must not overflow either.
std::uint64_t stored_size(DType dtype, const Shape& shape) {
  auto bytes = static_cast<std::int64_t>(size_of(dtype));
  for (const std::int64_t size : shape) {
    require(size == 0 || !__builtin_mul_overflow(bytes, size, &bytes), "shape ", shape,
            " is too large: its size overflows");
  }
  return std::find(shape.begin(), shape.end(), 0) == shape.end() ? bytes : 0;
}

StoredWeight parse_weight(const std::string& name, const Json& entry) {
  StoredWeight weight{name, dtype_in(entry), sizes_in(entry, "shape")};
  const Shape offsets = sizes_in(entry, "data_offsets");
  require(offsets.size() == 2 && offsets[0] <= offsets[1], "its 'data_offsets' ", offsets,
          " are not a start and an end");
  weight.begin = offsets[0];
  weight.end = offsets[1];
  const std::uint64_t needed = stored_size(weight.dtype, weight.shape);
  require(weight.end - weight.begin == needed, weight.dtype, weight.shape, " takes ", needed,
          " bytes, but its 'data_offsets' give it ", weight.end - weight.begin);
  return weight;
}

WeightsMetadata parse_metadata(const Json& entry) {
  WeightsMetadata metadata;
  for (const auto& item : entry.items()) {
    require(item.value().is_string(), "its metadata '", item.key(), "' is not a text");
    metadata[item.key()] = item.value().get<std::string>();
  }
  return metadata;
}

/// Takes each entry from the parser as it ends. A whole document would hide a repeated key.
class HeaderBuilder {
 public:
  /// Returns whether the parser keeps `parsed`.
  bool operator()(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    constexpr int deepest = 32;
    require(depth <= deepest, "its header is nested too deeply");
    // The format has no use for them, and the parser searches the whole parent after each.
    constexpr int max_inner_objects = 16;
    inner_objects_ += depth > 1 && event == Event::object_start ? 1 : 0;
    require(inner_objects_ <= max_inner_objects, "the entry of '", name_,
            "' holds too many objects");
    if (depth == 0) {
      require(event == Event::object_start || event == Event::object_end,
              "its header is not a JSON object");
    } else if (depth == 1 && event == Event::key) {
      name_ = parsed.get<std::string>();
      require(names_.insert(name_).second, "its header lists '", name_, "' twice");
      fields_.clear();
      inner_objects_ = 0;
    } else if (depth == 1 && event == Event::object_end) {
      add(parsed);
      return false;
    } else if (depth == 1 && event != Event::object_start) {
      require(name_ == metadata_key && parsed.is_null(), "the entry of '", name_,
              "' is not a JSON object");
    } else if (depth == 2 && event == Event::key) {
      const auto field = parsed.get<std::string>();
      require(fields_.insert(field).second, "the entry of '", name_, "' has '", field, "' twice");
    }
    return true;
  }

  WeightsHeader header;

 private:
  void add(const Json& entry) {
    if (name_ == metadata_key) {
      header.metadata = parse_metadata(entry);
    } else {
      header.weights.push_back(
          with_context("tensor '" + name_ + "'", [&] { return parse_weight(name_, entry); }));
    }
  }

  std::string name_;
  std::set<std::string> names_;
  std::set<std::string> fields_;
  int inner_objects_ = 0;
};

void check_layout(const std::vector<StoredWeight>& weights, std::uint64_t data_size) {
  std::uint64_t filled = 0;
  for (const StoredWeight& weight : weights) {
    require(weight.end <= data_size, "it is truncated: tensor '", weight.name, "' ends at byte ",
            weight.end, " of the data, which has ", data_size);
    require(weight.begin >= filled, "tensor '", weight.name, "' overlaps the one before it");
    require(weight.begin == filled, "there is a gap before tensor '", weight.name, "'");
    filled = weight.end;
  }
  require(filled == data_size, "it has ", data_size - filled, " bytes after its last tensor");
}

std::string json_string(const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    fail("'", text, "' is not UTF-8 text, which the format requires");
  }
}

std::string format_weight(const StoredWeight& weight) {
  require(weight.name != metadata_key, "the format reserves the name '", weight.name, "'");
  const auto* dtype = std::ranges::find(stored_dtypes, weight.dtype, &StoredDType::second);
  require(dtype != stored_dtypes.end(), ErrorCode::unsupported, "tensor '", weight.name, "' is ",
          weight.dtype, ", which cannot be saved as safetensors");
  return message(R"({"dtype":")", dtype->first, R"(","shape":)", weight.shape,
                 R"(,"data_offsets":[)", weight.begin, ",", weight.end, "]}");
}

void append_member(std::string& members, const std::string& key, const std::string& value) {
  members += message(members.empty() ? "" : ",", json_string(key), ":", value);
}

}  // namespace

WeightsHeader parse_weights_header(std::string_view text, std::uint64_t data_size) {
  // The parser would take a NUL for the end of the text.
  require(text.find('\0') == std::string_view::npos, "its header is not JSON: it holds a NUL byte");
  HeaderBuilder builder;
  try {
    const Json emptied = Json::parse(text, std::ref(builder));
  } catch (const Json::parse_error& error) {
    fail("its header is not valid JSON, at byte ", error.byte);
  } catch (const Json::out_of_range&) {
    fail("its header holds a number that is too large");
  }
  std::ranges::sort(builder.header.weights, {},
                    [](const StoredWeight& weight) { return std::pair(weight.begin, weight.end); });
  check_layout(builder.header.weights, data_size);
  return std::move(builder.header);
}

std::string format_weights_header(const WeightsHeader& header) {
  std::string texts;
  for (const auto& [key, text] : header.metadata) {
    append_member(texts, key, json_string(text));
  }
  std::string members;
  if (!texts.empty()) {
    append_member(members, metadata_key, "{" + texts + "}");
  }
  for (const StoredWeight& weight : header.weights) {
    append_member(members, weight.name, format_weight(weight));
  }
  return "{" + members + "}";
}

}  // namespace opdock::toolkit
