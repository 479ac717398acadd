// Compiling one expansion for the types, and if need be the contents, of its inputs.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "exec/program.hpp"
#include "graph/ir.hpp"

namespace opdock::core {

/// The programs of one expansion. They are specialised to as little as the expansion needs: dtypes
/// and ranks at first, then sizes, then the contents of the inputs that it asks for.
class Specializer {
 public:
  /// With `eager`, what the ops inside the expansion ask for counts too. That leaves no node to be
  /// compiled during the run, at the price of compiling the whole for each shape.
  Specializer(Context& context, Expansion expansion, bool eager = false)
      : context_(context), expansion_(std::move(expansion)), eager_(eager) {}

  /// The types must be concrete. Throws Deferred if contents are needed that they lack.
  std::shared_ptr<const Program> program_for(InputTypes inputs);
  /// The same for the tensors of a run. It allocates nothing if the program exists.
  std::shared_ptr<const Program> program_for(InputTensors inputs);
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

  /// Adds one input, which may be absent, to a key that begins with `sizes`.
  void append_input(CacheKey& key, std::size_t index, const opdock_type* type) const;
  /// Null, with `needs` raised, if the expansion defers.
  std::shared_ptr<const Program> try_compile(InputTypes inputs, Needs& needs) const;

  Context& context_;
  Expansion expansion_;
  bool eager_;
  std::mutex mutex_;
  Needs needs_;
  BoundedCache<const Program> programs_{64};
};

}  // namespace opdock::core
