// Text for people. Control characters are escaped, since names come from files.
#pragma once

#include <cstddef>
#include <opdock/error.hpp>
#include <string>
#include <string_view>
#include <vector>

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

/// "1 node", "3 nodes".
std::string counted(std::size_t count, std::string_view noun);

/// A number with this many digits after the point.
std::string fixed(double number, int decimals);

}  // namespace opdock::cli
