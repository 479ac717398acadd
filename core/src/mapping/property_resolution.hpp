// Fills an op's properties from a foreign node's attributes and inputs.
#pragma once

#include "graph/ir.hpp"
#include "translation.hpp"

namespace opdock::core {

/// The attribute of this name, or nothing.
TensorView find_attribute(const Properties& attributes, std::string_view name);

/// The foreign input at a position that may count from the end, or nullptr.
IrValue* input_at(const IrValues& inputs, std::int64_t position);

/// `sources` has, for each of the step's properties, the input that it reads or nullptr. Throws
/// Deferred if the contents or shape of one are not known. With `skip_inputs`, the properties that
/// read an input are left unset, as are the adapted ones after them, which may depend on them.
PropertySet resolve_properties(const TranslationStep& step, const Properties& attributes,
                               const IrValues& sources, bool skip_inputs);

}  // namespace opdock::core
