#include "elementwise.hpp"

#include <algorithm>

namespace opdock::cpu {

void append_function(FunctionTable& table, const FunctionSignature& signature,
                     const std::array<std::string_view, max_operands>& operands,
                     std::string_view result, BlockFunction apply, RowsFunction apply_to_rows) {
  table.push_back({signature, operands, result, apply, apply_to_rows});
}

void sort_functions(FunctionTable& table) {
  std::ranges::stable_sort(table, {}, &ElementwiseFunction::op);
}

}  // namespace opdock::cpu
