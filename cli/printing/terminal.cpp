#include "terminal.hpp"

#include <algorithm>
#include <iostream>

namespace opdock::cli {
namespace {

std::string printable(std::string_view text, std::string_view allowed = "") {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if ((byte < 0x20 || byte == 0x7F) && allowed.find(character) == std::string_view::npos) {
      result += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    } else {
      result += character;
    }
  }
  return result;
}

std::size_t display_width(std::string_view text) {
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(printable(text), starts_character));
}

}  // namespace

void report(std::string_view text) { std::cerr << "opdock: " + printable(text, "\n") + "\n"; }

void print_line(std::string_view text, std::size_t indent) {
  std::cout << std::string(indent, ' ') << printable(text) << '\n';
}

void print_table(const std::vector<Row>& rows, std::size_t indent) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], display_width(row[column]));
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += row[column];
      line.append(widths[column] - display_width(row[column]) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print_line(line, indent);
  }
}

void print_section(std::string_view title, const std::vector<Row>& rows) {
  if (!rows.empty()) {
    print_line(title);
    print_table(rows, 2);
  }
}

std::string some_names(std::vector<std::string> names) {
  constexpr std::size_t most = 5;
  const std::size_t left_out = names.size() - std::min(most, names.size());
  names.resize(names.size() - left_out);
  return joined(names) + (left_out > 0 ? message(" and ", left_out, " more") : "");
}

}  // namespace opdock::cli
