// Text for people. Control characters are escaped, since names come from files.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "text/numbers.hpp"

namespace opdock::cli {

using Row = std::vector<std::string>;

/// Prints "opdock: " and the text on standard error.
void report(std::string_view text);

void print_line(std::string_view text, std::size_t indent = 0);

/// Prints aligned columns.
void print_table(const std::vector<Row>& rows, std::size_t indent = 0);

/// Prints a table under its title, or nothing if it has no rows.
void print_section(std::string_view title, const std::vector<Row>& rows);

/// "a, b, c, d, e and 3 more".
std::string some_names(std::vector<std::string> names);

}  // namespace opdock::cli
