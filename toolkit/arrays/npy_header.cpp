#include "npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <opdock/error.hpp>
#include <opdock/limits.hpp>

namespace opdock::toolkit {
namespace {

class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    require(accept(token), "its header is damaged: expected '", token, "'");
  }

  std::string string() {
    const char quote = accept("\"") ? '"' : '\'';
    require(quote == '"' || accept("'"), "its header is damaged: expected a quoted name");
    const std::size_t end = rest_.find(quote);
    require(end != std::string_view::npos, "its header is damaged: a quote is not closed");
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    const bool value = accept("True");
    require(value || accept("False"), "its header is damaged: expected True or False");
    return value;
  }

  Shape shape() {
    Shape dims;
    expect("(");
    while (!accept(")")) {
      dims.push_back(size());
      check_limit(Limit::rank, dims.size(), "its rank");
      if (!accept(",")) {
        expect(")");
        break;
      }
    }
    return dims;
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  std::int64_t size() {
    skip_space();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    require(error == std::errc() && value >= 0, "its header is damaged: the shape is invalid");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2 wrote long integers so
    return value;
  }

  std::string_view rest_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text) {
  LiteralReader reader(text);
  NpyHeader header;
  bool has_shape = false;
  reader.expect("{");
  while (!reader.accept("}")) {
    const std::string key = reader.string();
    reader.expect(":");
    if (key == "descr") {
      require(!reader.accept("["), ErrorCode::unsupported,
              "it is a structured array: save each field as its own array");
      header.descr = reader.string();
    } else if (key == "fortran_order") {
      header.fortran_order = reader.boolean();
    } else {
      require(key == "shape", "its header is damaged: unknown key '", key, "'");
      header.shape = reader.shape();
      has_shape = true;
    }
    reader.accept(",");
  }
  require(has_shape && !header.descr.empty(), "its header is damaged: it has no shape or dtype");
  return header;
}

std::string format_npy_header(std::string_view descr, Dims shape) {
  std::string text = message("{'descr': '", descr, "', 'fortran_order': False, 'shape': (");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    text += message(axis > 0 ? ", " : "", shape[axis]);
  }
  text += shape.size() == 1 ? ",), }" : "), }";

  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble_size = npy_magic.size() + 4;
  text.append(alignment - 1 - ((preamble_size + text.size()) % alignment), ' ');
  text += '\n';
  require(text.size() <= UINT16_MAX, "rank ", shape.size(), " is too high for NumPy");
  const std::string version_and_size{1, 0, static_cast<char>(text.size() % 256),
                                     static_cast<char>(text.size() / 256)};
  return message(npy_magic, version_and_size, text);
}

}  // namespace opdock::toolkit
