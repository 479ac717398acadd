// Reads each size that a model computes from the first tensor that has it. Exporters ask inner
// tensors for their shapes over and over, and a tensor with a second reader cannot be fused away.
#include <unordered_map>

#include "passes.hpp"

namespace opdock::passes {
namespace {

class SizeSources {
 public:
  void note(Value value) {
    const Type type = value ? value.type() : Type();
    for (std::size_t axis = 0; axis < type.shape.size() && !is_container(type.dtype); ++axis) {
      if (type.shape[axis] < unknown_dim) {
        sources_.try_emplace(type.shape[axis], Source{value, static_cast<std::int64_t>(axis)});
      }
    }
  }

  /// A vector of these numbers and symbols, or nothing if a symbol has no source.
  Value vector_of(Graph graph, const std::vector<std::int64_t>& elements) const {
    Values parts;
    for (const std::int64_t element : elements) {
      if (!is_symbolic(element)) {
        parts.push_back(graph.integers({element}));
        continue;
      }
      const auto found = sources_.find(dim_of_element(element));
      const Node producer = found != sources_.end() ? found->second.value.producer() : Node();
      if (found == sources_.end() || (producer && !producer.is_open())) {
        return {};
      }
      const auto [value, axis] = found->second;
      parts.push_back(value.apply("shape_of", {{"start", axis}, {"end", axis + 1}}));
    }
    return parts.size() == 1 ? parts.front() : graph.add("concat", parts, {{"axis", 0}});
  }

 private:
  struct Source {
    Value value;
    std::int64_t axis;
  };

  std::unordered_map<std::int64_t, Source> sources_;
};

}  // namespace

void forward_shapes(Graph graph) {
  SizeSources sources;
  for (const Node node : graph.nodes()) {
    for (const Value value : node.inputs()) {
      sources.note(value);
    }
    const Type type = node.output().type();
    if (node.is_open() && type.dtype == DType::int64 && type.shape.size() == 1 &&
        !type.elements.empty()) {
      if (const Value direct = sources.vector_of(graph, type.elements)) {
        Graph::replace(node.output(), direct);
      }
    }
  }
}

}  // namespace opdock::passes
