// Gives attention's scores one additive mask, so that the `attention` op can be recovered. MPNet
// and T5 add a position bias and then a mask; DistilBERT and GPT-2 overwrite scores with `where`.
#include <opdock/pattern.hpp>
#include <optional>

#include "passes.hpp"
#include "score_bound.hpp"

namespace opdock::passes {
namespace {

/// The operand of a node that has one, apart from constants. Else nothing.
Value only_variable(Node node) {
  Values inputs = node.inputs();
  std::erase_if(inputs, [](Value input) { return !input || input.is_constant(); });
  return inputs.size() == 1 ? inputs.front() : Value();
}

/// The matmul that makes the scores, before any scaling; else nothing.
Node product_of(Value scores) {
  while (scores && (scores.producer().is("mul") || scores.producer().is("div"))) {
    scores = only_variable(scores.producer());
  }
  return scores && scores.producer().is("matmul") && !only_variable(scores.producer())
             ? scores.producer()
             : Node();
}

/// The layer norm of whose result these heads are a linear layer; else nothing.
Node normalized_source(Value heads) {
  constexpr int longest_path = 16;
  for (int step = 0; heads && heads.producer() && step < longest_path; ++step) {
    const Node node = heads.producer();
    if (node.is("layer_norm")) {
      return node;
    }
    const bool is_linear = node.is("matmul") || node.is("add") || node.is("mul") || node.is("div");
    const bool moves = node.is("reshape") || node.is("permute") || node.is("split");
    heads = is_linear ? only_variable(node) : (moves ? node.input(0) : Value());
  }
  return {};
}

/// Adding the lowest float does not overwrite a NaN or an infinity. Scores from one layer norm have
/// none, unless the values have a NaN too, which no mask stops.
bool may_add_for_where(Node product, Node softmax) {
  const Node weighting = softmax.output().only_user();
  const Node source = normalized_source(product.input(0));
  return source && weighting.is("matmul") && normalized_source(product.input(1)) == source &&
         normalized_source(weighting.input(1)) == source;
}

bool is_lowest(Value fill) {
  return fill.is_constant() && fill.constant().size() == 1 &&
         fill.constant().scalar<double>() < -2 * widest_mask_margin;
}

/// Scores, and the masks that are added to them in turn.
struct MaskedScores {
  Value scores;
  Values masks;
  bool had_where = false;
};

std::optional<MaskedScores> masked_scores(Value logits, Node softmax, int depth) {
  using namespace pattern;
  if (product_of(logits)) {
    return MaskedScores{logits, {}};
  }
  const Node node = logits.producer();
  const bool is_where = node.is("where") && logits.dtype() == DType::float32;
  if (depth == 0 || !logits.only_user() || (!is_where && !node.is("add"))) {
    return std::nullopt;
  }
  const std::size_t first = is_where ? 1 : 0;
  for (const std::size_t side : {first, first + 1}) {
    const Value other = node.input(side == first ? first + 1 : first);
    std::optional<MaskedScores> found = masked_scores(node.input(side), softmax, depth - 1);
    if (found && !is_where) {
      found->masks.push_back(other);
      return found;
    }
    if (found && found->masks.empty() && is_lowest(other) &&
        may_add_for_where(product_of(found->scores), softmax)) {
      // expand_as(scores) would keep the scores from being fused away.
      Value condition;
      Value scores = found->scores;
      match(node.input(0), op("broadcast", {any(condition), op("shape_of", {any(scores)})}));
      Values inputs{condition ? condition : node.input(0), other, other};
      inputs[side] = other.like(0);
      return MaskedScores{scores, {logits.graph().add("where", inputs)}, true};
    }
  }
  return std::nullopt;
}

}  // namespace

void merge_masks(Graph graph) {
  constexpr int most_masks = 3;
  graph.for_each_node([](Node node) {
    const auto found =
        node.is("softmax") ? masked_scores(node.input(0), node, most_masks) : std::nullopt;
    if (found && (found->masks.size() > 1 || found->had_where)) {
      Value mask = found->masks.front();
      for (std::size_t index = 1; index < found->masks.size(); ++index) {
        mask = mask + found->masks[index];
      }
      Graph::replace(node.input(0), found->scores + mask);
    }
  });
}

}  // namespace opdock::passes
