#include "stateful_graph.hpp"

#include <opdock/compose/subgraph.hpp>

namespace opdock::test {
namespace {

/// Adds nodes to a model's graph or to a subgraph.
class NodeWriter {
 public:
  /// The values that every scope has, in this order.
  enum Given : std::uint8_t { entry, positions, count, condition, first_tensor };

  NodeWriter(const TensorForm& form, Random& random, std::string& listing, Values values, int depth)
      : form_(form),
        random_(random),
        listing_(listing),
        values_(std::move(values)),
        graph_(values_.front().graph()),
        depth_(depth) {}

  Value any() { return values_[random_.between(first_tensor, std::ssize(values_) - 1)]; }

  /// Up to `most` steps, each from the result of the last.
  Value chain(Value x, std::int64_t most) {
    for (std::int64_t left = random_.between(0, most); left > 0; --left) {
      x = values_.emplace_back(step(x));
      if (random_.one_in(3)) {
        values_.push_back(step(any()));
      }
    }
    return x;
  }

 private:
  Value add(const std::string& op, const Values& inputs, const Properties& properties = {}) {
    listing_ += op + " ";
    return graph_.add(op, inputs, properties);
  }
  Value flat(Value x) { return add("reshape", {x, graph_.integers({-1})}); }
  Value in_form(Value x) { return add("reshape", {x, graph_.integers(form_.shape(-1))}); }
  Value joined(const Values& parts) { return add("concat", parts, {{"axis", form_.axis}}); }
  Value sliced(Value x, Value start, std::int64_t end) {
    return add("slice", {x, start, graph_.integers({end}), graph_.integers({form_.axis})});
  }

  Value scattered(Value x) {
    const bool adds = random_.one_in(3);
    const char* reduction = adds ? "add" : random_.one_of({"none", "none", "max"});
    const Value update =
        adds || random_.one_in(2) ? values_[entry] : sliced(any(), graph_.integers({0}), 1);
    if (random_.one_in(2)) {
      return add("scatter_elements", {x, values_[positions], update},
                 {{"axis", form_.axis}, {"reduction", reduction}});
    }
    const Value place = add("reshape", {values_[count], graph_.integers({1, 1})});
    const Value first = add("slice", {flat(update), graph_.integers({0}), graph_.integers({1})});
    return in_form(add("scatter_nd", {flat(x), place, first}, {{"reduction", reduction}}));
  }

  /// The scatter reads what it overwrites.
  Value reversed(Value x) {
    const Value elements = flat(x);
    const Value last = add("size_of", {elements}) - 1;
    const Value places = add("range", {last, last.like(-1), last.like(-1)});
    return in_form(add("scatter_nd",
                       {elements, add("reshape", {places, graph_.integers({-1, 1})}), elements}));
  }

  /// A view of x that is read before the scatter, and perhaps after it.
  Value scattered_after_view(Value x) {
    const Value view = flat(x);
    values_.push_back(in_form(-view));
    const Value first = add("slice", {view, graph_.integers({0}), graph_.integers({1})});
    return add("scatter_elements", {x, values_[positions], values_[entry] * add("sign", {first})},
               {{"axis", form_.axis}});
  }

  /// A subgraph that takes `skipped` inputs of its op's own, and then the tensors and the givens.
  Tensor body(std::size_t skipped) {
    listing_ += "{ ";
    Tensor made = subgraph_of(graph_, skipped + 2 + first_tensor, [&](Graph, const Values& inputs) {
      Values values(inputs.end() - first_tensor, inputs.end());
      values.insert(values.end(), {inputs[skipped], inputs[skipped + 1]});
      NodeWriter inner(form_, random_, listing_, values, depth_ + 1);
      Values results{inner.chain(inputs[skipped], 2), inner.any()};
      if (skipped > 0) {
        results.insert(results.begin(), inputs[1]);
      }
      return results;
    });
    listing_ += "} ";
    return made;
  }

  Value controlled(Value x) {
    Values inputs{values_[condition], x, any()};
    inputs.insert(inputs.end(), values_.begin(), values_.begin() + first_tensor);
    const bool loops = random_.one_in(3);
    if (loops) {
      inputs.insert(inputs.begin(), add("reshape", {values_[count], graph_.integers({})}));
    }
    const Values results =
        loops ? graph_.add("loop", inputs, {{"body", body(2)}, {"captures", +first_tensor}}, 2)
              : graph_.add("if", inputs, {{"then_branch", body(0)}, {"else_branch", body(0)}}, 2);
    listing_ += loops ? "loop " : "if ";
    values_.push_back(results[1]);
    return results[0];
  }

  Value step(Value x) {
    switch (random_.below(depth_ < 2 ? 15 : 13)) {
      case 0:
      case 1:
      case 2:
        return joined({x, values_[entry]});
      case 3:
        return depth_ == 0 ? joined({x, any()}) : joined({values_[entry], x});
      case 4:
        return in_form(add("concat", {flat(x), flat(values_[entry])}, {{"axis", 0}}));
      case 5:
      case 6:
      case 7:
        return scattered(x);
      case 8:
        return random_.one_in(2) ? reversed(x) : scattered_after_view(x);
      case 9:
        return random_.one_in(2) ? add("identity", {x}) : in_form(flat(x));
      case 10:
        return sliced(x, random_.one_in(2) ? values_[count] : graph_.integers({-3}), INT32_MAX);
      case 11:
        return add("neg", {x});
      case 12:
        return add("maximum", {x, values_[entry]});
      default:
        return controlled(x);
    }
  }

  const TensorForm& form_;
  Random& random_;
  std::string& listing_;
  Values values_;
  Graph graph_;
  int depth_;
};

}  // namespace

TensorForm::TensorForm(Random& random)
    : dtype(random.one_of({DType::float32, DType::float32, DType::float16, DType::int64})),
      sizes{random.between(1, 2), random.between(1, 2), random.one_of({1, 3, 17})},
      axis(random.below(3)) {}

Shape TensorForm::shape(std::int64_t length) const {
  Shape result = sizes;
  result[axis] = length;
  return result;
}

Tensor TensorForm::sample(Random& random, std::int64_t length) const {
  const Tensor numbers(DType::int64, shape(length));
  std::ranges::generate(numbers.values<std::int64_t>(), [&] { return random.between(-5, 5); });
  return numbers.cast(dtype);
}

Tensors TensorForm::inputs(Random& random) const {
  const Tensor positions(DType::int64, shape(1));
  std::ranges::generate(positions.values<std::int64_t>(), [&] { return random.between(-1, 0); });
  positions.values<std::int64_t>().back() = random.one_in(8) ? random.below(12) : 0;
  return {{"entry", sample(random, 1)},
          {"positions", positions},
          {"count", Tensor::of<std::int64_t>({1}, {random.one_of({1, 1, 1, 0, 2})})},
          {"condition", Tensor::of(!random.one_in(4))},
          {"x", sample(random, random.one_of({2, 2, 2, 0, 1, 3}))}};
}

Model random_model(const Runtime& runtime, const TensorForm& form, std::uint64_t seed,
                   std::string& listing) {
  Random random(seed);
  listing.clear();
  return runtime.build([&](Graph graph) {
    const Type open(form.dtype, form.shape(unknown_dim));
    const Values inputs{graph.add_input("entry", {form.dtype, form.shape(1)}),
                        graph.add_input("positions", {DType::int64, form.shape(1)}),
                        graph.add_input("count", {DType::int64, {1}}),
                        graph.add_input("condition", {DType::boolean, {}}),
                        graph.add_input(carried_inputs[0], open),
                        graph.add_input(carried_inputs[1], open),
                        graph.add_input("x", open)};
    NodeWriter writer(form, random, listing, inputs, 0);
    for (std::size_t index = 0; index < all_outputs.size(); ++index) {
      const bool continues = index < carried_inputs.size() && !random.one_in(6);
      const Value start = continues ? inputs[NodeWriter::first_tensor + index] : writer.any();
      graph.add_output(all_outputs[index], writer.chain(start, continues ? 3 : 2));
      listing += message("-> ", all_outputs[index], "\n");
    }
  });
}

}  // namespace opdock::test
