// float16 and bfloat16 are formats for storage: an op computes in float32, and so do the values
// between ops. A typed graph keeps the dtypes that the model gives its values, but a 16-bit result
// is only a cast of the float32 one, which the next op reads instead. The cast runs only if
// something needs the stored form: a fetch, a subgraph, a sequence or an op with exact dtypes.
#pragma once

#include "ir.hpp"

namespace opdock::core {

/// Whether the op is, or once its inputs are known may be, given float32 in place of 16-bit floats.
bool needs_widening(Ir& graph, const Operation& operation, const IrValues& inputs);

/// Runs the expansion on widened inputs. Its results have the dtypes that it gives otherwise. Where
/// it takes no float32, it gets the inputs as they are.
Expansion in_float32(Expansion expansion);

/// The form of an op's expansion that `needs_widening` calls for. One that only moves or casts
/// elements leaves those that are stored in 16 bits so, since that is exact.
Expansion widening_expansion(const Operation& operation, Expansion expansion);

/// After a cast that is annotated `storage_cast`: lets ops that compute read `source` in float32,
/// and not its 16-bit `result`. Converters put such a cast after each op that they keep in float32.
void bypass_storage_cast(Ir& graph, const Op& op, IrValue* source, IrValue* result);

/// What an op that computes reads for this value: float32, if it is a 16-bit float.
IrValue* widened(Ir& graph, IrValue* value);

/// A 16-bit float whose readers get `wide` itself.
IrValue* add_unrounded(Ir& graph, IrValue* wide, DType dtype);

/// As add_deferred, but no input or output is rounded on its way into or out of the node.
IrValues add_deferred_unrounded(Ir& graph, const Expansion& expansion, const IrValues& inputs,
                                std::size_t output_count);

/// While it lasts, the ops that are added to the graph take 16-bit floats as they are.
class ExactDTypes {
 public:
  explicit ExactDTypes(Ir& graph)
      : graph_(graph), outer_(std::exchange(graph.widens_halves, false)) {}
  ExactDTypes(const ExactDTypes&) = delete;
  ExactDTypes& operator=(const ExactDTypes&) = delete;
  ~ExactDTypes() { graph_.widens_halves = outer_; }

 private:
  Ir& graph_;
  bool outer_;
};

}  // namespace opdock::core
