#include "sparse_gradients.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <opdock/compose/subgraph.hpp>
#include <opdock/registration.hpp>

#include "read_gradient.hpp"
#include "subgraph.hpp"

namespace opdock::ops {
namespace {

/// A float32 value that stands for a 16-bit one has a cast to that, which need not be read.
std::size_t reader_count(Value value) {
  return std::ranges::count_if(
      value.users(), [](Node user) { return !user.is("cast") || !user.output().users().empty(); });
}

bool is_branch_output(Value value) { return value.producer().is("if") && reader_count(value) == 1; }

/// The inputs of the sum, view or cast that gives a value which nothing else reads, or nothing.
Values summands_of(Value value) {
  const Node node = value.producer();
  if (!node || reader_count(value) > 1) {
    return {};
  }
  if (node.has(Trait::view) || (node.is("cast") && is_float(node.input(0).dtype()))) {
    return {node.input(0)};
  }
  const auto is_whole = [&](Value input) { return input.type().shape == value.type().shape; };
  return node.is("add") && value.type().is_concrete() &&
                 std::ranges::all_of(node.inputs(), is_whole)
             ? node.inputs()
             : Values();
}

/// Whether all that is added to `state` has terms. It counts how often the state is a summand.
bool is_sparse_sum(Value value, Value state, int& state_count) {
  if (value == state) {
    ++state_count;
    return true;
  }
  if (const Values summands = summands_of(value); !summands.empty()) {
    return std::ranges::all_of(
        summands, [&](Value summand) { return is_sparse_sum(summand, state, state_count); });
  }
  return is_all_zeros(value) || is_read_gradient(value) || is_branch_output(value);
}

Tensor sparse_subgraph(Graph graph, TensorView body, std::size_t argument_count,
                       std::size_t result_count, const NamedProperty& choice) {
  return subgraph_of(graph, argument_count, [&](Graph inner, const Values& arguments) {
    return inner.add("sparse_gradients", arguments, {{"body", body}, choice}, result_count);
  });
}

/// Replaces the branch with one that gives this output as terms.
Value terms_of_branch(Value output) {
  const Graph graph = output.graph();
  const Node branch = output.producer();
  const Values old = branch.outputs();
  const std::size_t position = std::ranges::find(old, output) - old.begin();
  Properties branches;
  for (const char* name : {"then_branch", "else_branch"}) {
    branches.push_back(
        {name, sparse_subgraph(graph, branch.property<TensorView>(name), branch.inputs().size() - 1,
                               old.size(), {"result", position})});
  }
  const Values outputs = graph.add("if", branch.inputs(), branches, old.size());
  for (std::size_t index = 0; index < old.size(); ++index) {
    if (index != position) {
      Graph::replace(old[index], outputs[index]);
    }
  }
  // A later replacement of the new branch redirects only what has a reader.
  return outputs[position].apply("identity");
}

/// Appends the items of the terms of all summands but the state.
void collect_terms(Value value, Value state, Values& items) {
  if (value == state || is_all_zeros(value)) {
    return;
  }
  if (const std::size_t count = summands_of(value).size(); count > 0) {
    // Replacing a branch for one summand may change the next.
    for (std::size_t index = 0; index < count; ++index) {
      collect_terms(value.producer().input(index), state, items);
    }
  } else if (is_read_gradient(value)) {
    items = followed_by(std::move(items), term_of_read(value));
  } else if (is_branch_output(value)) {
    items.push_back(terms_of_branch(value));
  } else {
    items.insert(items.end(), {value.graph().integers({0}), value});
  }
}

Value terms_of(Value sum, Value state) {
  Values items;
  collect_terms(sum, state, items);
  return sum.graph().add("gradient_terms", items);
}

bool only_gains_terms(Value result, Value state) {
  int state_count = 0;
  return is_float(state.dtype()) && element_count(state.shape()) > 0 && state.only_user() &&
         is_sparse_sum(result, state, state_count) && state_count == 1;
}

Values decompose_sparse_gradients(const Decomposition& node) {
  // Without sizes the gradients in the body would be deferred, which hides how they are made.
  for (const Value argument : node.inputs()) {
    if (!is_container(argument.dtype())) {
      argument.known_shape();
    }
  }
  Values results = node.graph().add_subgraph(node.property<TensorView>("body"), node.inputs(),
                                             node.output_count());
  // Each gets a reader, which counts among its uses and follows it when a branch is replaced.
  for (Value& result : results) {
    result = result.apply("identity");
  }
  const auto states = node.property<std::size_t>("states");
  require(states <= std::min(node.input_count(), results.size()), "it cannot have ", states,
          " states");
  for (std::size_t index = 0; index < states; ++index) {
    if (only_gains_terms(results[index], node.input(index))) {
      results[index] = terms_of(results[index], node.input(index));
    }
  }
  if (node.has("result")) {
    const auto index = node.property<std::size_t>("result");
    require(index < results.size(), "there is no result ", index);
    results[index] = terms_of(results[index], {});
  }
  for (Value& result : results) {
    result = result.producer().is("identity") ? result.producer().input(0) : result;
  }
  return results;
}

/// A 16-bit sum is widened one run at a time.
template <class T>
void add_runs(TensorView sum, TensorView starts, TensorView numbers) {
  const std::int64_t length = numbers.size() / starts.size();
  const Tensor own = numbers.dtype() == dtype_of<T> ? Tensor(numbers) : numbers.cast(dtype_of<T>);
  const Tensor wide = is_half(sum.dtype()) ? Tensor(dtype_of<T>, {length}) : Tensor();
  const T* run = own.data<T>();
  for (const std::int64_t start : starts.values<std::int64_t>()) {
    require(start >= 0 && start <= sum.size() - length, ErrorCode::internal,
            "a term lies outside its state");
    std::byte* place = sum.bytes() + (start * size_of(sum.dtype()));
    T* target = wide ? wide.data<T>() : sum.data_as<T>() + start;
    if (wide) {
      convert(place, sum.dtype(), target, dtype_of<T>, length);
    }
    std::transform(target, target + length, run, target, std::plus());
    if (wide) {
      convert(target, dtype_of<T>, place, sum.dtype(), length);
    }
    run += length;
  }
}

}  // namespace

Tensor with_sparse_sums(Graph graph, const Tensor& body, std::size_t argument_count,
                        std::size_t result_count, std::size_t states) {
  return sparse_subgraph(graph, body, argument_count, result_count, {"states", states});
}

void add_terms(TensorView sum, TensorView terms) {
  for (std::int64_t index = 0; index < terms.size(); ++index) {
    const TensorView first = terms.item(index);
    if (first.dtype() == DType::sequence) {
      add_terms(sum, first);
      continue;
    }
    const TensorView numbers = terms.item(++index);
    require(first.dtype() == DType::int64 && is_float(numbers.dtype()),
            "a term must have int64 positions and float numbers");
    if (first.size() > 0) {
      (sum.dtype() == DType::float64 ? add_runs<double> : add_runs<float>)(sum, first, numbers);
    }
  }
}

OPDOCK_REGISTER(sparse_gradients, registry) {
  registry
      .op("sparse_gradients",
          "The results of `body`, with gradient_terms in place of `result`, and of those of its "
          "first `states` that only add the gradients of reads to their argument")
      .internal()
      .inputs({"arguments?..."})
      .outputs(1, OpBuilder::any_number)
      .required_property("body", PropertyKind::graph)
      .property("states", 0)
      .at_least(0)
      .property("result", PropertyKind::integer)
      .at_least(0)
      .decompose(decompose_sparse_gradients);
  registry
      .op("gradient_terms",
          "A sparse gradient: a sequence of other terms, and of pairs of flat positions and the "
          "runs of numbers to add there")
      .internal()
      .inputs({"items?..."})
      .infer([](const Inference& node) {
        node.set_output(0, sequence_type(DType::unknown, node.input_count()));
      })
      .kernel([](const Call& call) {
        std::vector<Tensor> items;
        for (const TensorView input : inputs_from(call, 0)) {
          require(static_cast<bool>(input), ErrorCode::internal, "an item is missing");
          items.emplace_back(input);
        }
        give_sequence(call, items);
      });
}

}  // namespace opdock::ops
