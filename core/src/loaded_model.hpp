// A model's sketch and the programs compiled from it.
#pragma once

#include <memory>
#include <mutex>
#include <opdock/model.hpp>
#include <string>
#include <vector>

#include "ir.hpp"
#include "program.hpp"

namespace opdock::core {

class LoadedModel {
 public:
  /// `title` begins its errors. `fill` builds the sketch.
  LoadedModel(std::shared_ptr<Context> context, std::string title,
              const std::function<void(Ir&)>& fill);

  const std::vector<TensorInfo>& inputs() const { return inputs_; }
  const std::vector<TensorInfo>& outputs() const { return outputs_; }
  const std::string& title() const { return title_; }
  const Limits& limits() const { return context_->limits(); }
  const std::map<std::string, std::string>& metadata() const { return sketch_.record->metadata; }
  Type input_type(std::string_view name) const;

  Tensors run(const Tensors& inputs, const RunOptions& options);
  Inspection inspect();
  std::vector<NodeInfo> nodes();

  // In derived_models.cpp.
  std::vector<TensorInfo> weights() const;
  std::shared_ptr<LoadedModel> with_weights(const Tensors& weights);
  std::shared_ptr<LoadedModel> extended(const std::function<void(Graph, const TensorLookup&)>& add);
  Gradients gradients(const Tensors& inputs, const GradientOptions& options);

 private:
  /// A value of the sketch that a caller supplies, with the type that it is compiled for.
  struct Feed {
    const IrValue* value;
    Type type;
  };

  /// Nothing unless the name is an input's or a weight's.
  const IrValue* feedable(std::string_view name) const;
  const Type& declared_type(const IrValue& value) const;
  Feed feed_for(const std::string& name, TensorView tensor) const;
  /// `purpose` ends the error if there is none.
  IrValue* fetched(const std::string& name, const char* purpose = " to fetch") const;
  /// As `fetched`, but an input wins over an output of the same name.
  IrValue* varied(const std::string& name) const;
  std::shared_ptr<const Program> program_for(const std::vector<Feed>& feeds,
                                             const IrValues& fetches);

  std::shared_ptr<Context> context_;
  std::string title_;
  Ir sketch_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  IrValues output_values_;
  NameMap<IrValue*> outputs_by_name_;
  /// Gradient rules need sizes, so a model that differentiates is compiled for each set of them.
  bool compiles_for_sizes_ = false;
  std::mutex compiling_;
  /// Each program holds its own packed weights, so few are kept.
  BoundedCache<const Program> programs_{8};
  BoundedCache<LoadedModel> differentiated_{4};
};

}  // namespace opdock::core
