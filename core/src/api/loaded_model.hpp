// A model's imported graph and the programs compiled from it.
#pragma once

#include <memory>
#include <mutex>
#include <opdock/model.hpp>
#include <string>
#include <vector>

#include "exec/program.hpp"
#include "graph/ir.hpp"

namespace opdock::core {

class LoadedModel {
 public:
  /// `title` begins its errors. `fill` builds the imported graph.
  LoadedModel(std::shared_ptr<Context> context, std::string title,
              const std::function<void(Ir&)>& fill);

  const std::vector<TensorInfo>& inputs() const { return inputs_; }
  const std::vector<TensorInfo>& outputs() const { return outputs_; }
  const std::string& title() const { return title_; }
  const Limits& limits() const { return context_->limits(); }
  const std::map<std::string, std::string>& metadata() const { return imported_.record->metadata; }
  const ImportRecord& record() const { return *imported_.record; }
  RandomCounters& counters() { return counters_; }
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
  /// A value of the imported graph that a caller supplies, with the type that it is compiled for.
  struct Feed {
    const IrValue* value;
    Type type;
    const opdock_tensor* tensor = nullptr;
  };

  struct Fetch {
    IrValue* value;
    std::string_view name;
  };

  /// Both are sorted by value, so that one program serves every name and order of the same tensors.
  using Feeds = std::vector<Feed>;
  using Fetches = std::vector<Fetch>;

  /// Nothing unless the name is an input's or a weight's.
  const IrValue* feedable(std::string_view name) const;
  const Type& declared_type(const IrValue& value) const;
  Feed feed_for(const std::string& name, TensorView tensor) const;
  /// `purpose` ends the error if there is none.
  IrValue* fetched(const std::string& name, const char* purpose = " to fetch") const;
  /// As `fetched`, but an input wins over an output of the same name.
  IrValue* varied(const std::string& name) const;
  /// The inputs that have no default, as the file declares them.
  Feeds declared_feeds() const;
  CacheKey key_for(const Feeds& feeds, const Fetches& fetches) const;
  std::shared_ptr<const Program> program_for(const Feeds& feeds, const Fetches& fetches);
  /// Calls `instantiated` once the compilation has all that it needs of the imported graph.
  std::shared_ptr<const Program> compile_for(const Feeds& feeds, const Fetches& fetches,
                                             const std::function<void()>& instantiated) const;
  /// Compiles the usual program, and releases each weight from a file as that packs it.
  void compile_usual(const Feeds& feeds);

  std::shared_ptr<Context> context_;
  std::string title_;
  Ir imported_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  Fetches output_fetches_;
  NameMap<IrValue*> outputs_by_name_;
  /// Gradient rules need sizes, so a model that differentiates is compiled for each set of them.
  bool compiles_for_sizes_ = false;
  RandomCounters counters_;
  std::mutex compiling_;
  /// The usual run feeds the declared inputs and fetches the outputs. Its program is always kept,
  /// so that it never needs the files again. Where the file leaves a rank or dtype open, the key is
  /// empty until the first run that fetches the outputs decides it.
  CacheKey usual_key_;
  std::shared_ptr<const Program> usual_program_;
  bool has_tried_usual_ = false;
  BoundedCache<const Program> programs_{8};
  BoundedCache<LoadedModel> differentiated_{4};
};

}  // namespace opdock::core
