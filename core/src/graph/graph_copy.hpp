// Copying nodes from one imported graph to another.
#pragma once

#include "ir.hpp"

namespace opdock::core {

class GraphCopy {
 public:
  GraphCopy(const Ir& source, Ir& target) : target_(target), counterparts_(source.value_count()) {}

  void bind(const IrValue* value, IrValue* counterpart) { counterparts_[value->id] = counterpart; }
  bool has(const IrValue* value) const { return counterparts_[value->id] != nullptr; }
  /// What stands for a value: whatever it was bound to, or else a copy of a constant.
  IrValue* operator[](const IrValue* value);
  /// Adds a copy of a node, after those that it reads.
  void add(const IrNode& node);

 private:
  Ir& target_;
  IrValues counterparts_;
};

}  // namespace opdock::core
