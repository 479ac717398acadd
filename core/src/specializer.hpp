// Compiling during a run: subgraphs, and ops that could not be decomposed without their inputs.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "ir.hpp"
#include "program.hpp"

namespace opdock::core {

/// The programs of one recipe. They are specialised to as little as the recipe needs: dtypes and
/// ranks at first, then sizes, then the contents of the inputs that it asks for.
class Specializer {
 public:
  /// With `eager`, what the ops inside the recipe ask for counts too. That leaves no node to be
  /// compiled during the run, at the price of compiling the whole for each shape.
  Specializer(Context& context, Recipe recipe, bool eager = false)
      : context_(context), recipe_(std::move(recipe)), eager_(eager) {}

  /// The types must be concrete. Throws Deferred if contents are needed that they lack.
  std::shared_ptr<const Program> program_for(InputTypes inputs);
  /// Whether a program so far has been specialised to what an input holds.
  bool depends_on_contents();

 private:
  struct Needs {
    bool sizes = false;
    std::vector<bool> contents;

    bool has_contents(std::size_t index) const {
      return index < contents.size() && contents[index];
    }
  };

  static CacheKey key_for(InputTypes inputs, const Needs& needs);
  /// Null, with `needs` raised, if the recipe defers.
  std::shared_ptr<const Program> try_compile(InputTypes inputs, Needs& needs) const;

  Context& context_;
  Recipe recipe_;
  bool eager_;
  std::mutex mutex_;
  Needs needs_;
  BoundedCache<const Program> programs_{64};
};

void append_contents(CacheKey& key, TensorView tensor);

/// The recipe with each input for which there is a tensor replaced by that constant.
Recipe with_constants(Recipe recipe, std::vector<Tensor> constants);

/// A kernel that follows the recipe once it knows enough of its inputs.
std::shared_ptr<const OwnedKernel> deferred_kernel(Context& context, Recipe recipe);

/// The compiled subgraphs of one node.
class SubgraphCache {
 public:
  /// Where the node passes one of its constant inputs on, it is a constant in the subgraph too.
  explicit SubgraphCache(std::vector<Tensor> constants);

  std::vector<Tensor> run(TensorView holder, InputTensors inputs);

 private:
  /// In order of address.
  std::vector<Tensor> constants_;
  BoundedCache<Specializer> specializers_{64};
};

}  // namespace opdock::core
