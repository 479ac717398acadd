// Branches, loops, scans, recurrent layers, and the containers that they pass around.
#include <opdock/compose/subgraph.hpp>

#include "gradient_case.hpp"

namespace opdock::test {
namespace {

Value whole_number(Graph graph, std::int64_t number) { return graph.constant(Tensor::of(number)); }
Operand fed_number(std::int64_t number) { return fed(Tensor::of(number)); }

Value joined_items(Value sequence) { return sequence.apply("sequence_concat", {{"axis", 0}}); }

Values add_loop(Graph graph, const Values& inputs, std::size_t captures, std::size_t outputs,
                const SubgraphBody& body) {
  return graph.add("loop", inputs,
                   {{"body", subgraph_of(graph, inputs.size(), body)}, {"captures", captures}},
                   outputs);
}

Values add_if(Graph graph, const Values& inputs, std::size_t outputs, const SubgraphBody& first,
              const SubgraphBody& second) {
  return graph.add("if", inputs,
                   {{"then_branch", subgraph_of(graph, inputs.size() - 1, first)},
                    {"else_branch", subgraph_of(graph, inputs.size() - 1, second)}},
                   outputs);
}

/// (condition, x, y). The branches differ in rank, in what they read, and in what is constant.
Values uneven_branches(Graph graph, const Values& inputs) {
  return add_if(
      graph, inputs, 3,
      [](Graph inner, const Values& in) {
        return Values{in[0] * in[1], in[0], whole_number(inner, 1)};
      },
      [](Graph inner, const Values& in) {
        return Values{in[0].apply("tanh").apply("reduce"), in[0].like(2), whole_number(inner, 2)};
      });
}

/// (count, state, weight), with an integer state and two items, of which one is not used.
Values counted_loop(Graph graph, const Values& inputs) {
  const Values outputs =
      add_loop(graph, {inputs[0], {}, whole_number(graph, 1), inputs[1], inputs[2]}, 1, 4,
               [](Graph inner, const Values& in) {
                 const Value factor = inner.add("cast_like", {in[0] + in[2], in[3]});
                 const Value next = (in[3] * in[4] * factor).apply("tanh");
                 return Values{in[1], in[2] + 1, next, in[3].apply("exp"), next * in[4]};
               });
  return {outputs[1], outputs[3]};
}

/// (state, weight): it grows until its sum passes 5.
Values data_dependent_loop(Graph graph, const Values& inputs) {
  const Values start{{}, graph.constant(Tensor::of(true))};
  return add_loop(graph, followed_by(start, inputs), 1, 2, [](Graph inner, const Values& in) {
    const Value next = in[2] * in[3];
    return Values{inner.add("less", {next.apply("reduce"), next.like(5)}), next, in[2]};
  });
}

/// (count, state)
Values lengthening_loop(Graph graph, const Values& inputs) {
  return add_loop(graph, {inputs[0], {}, inputs[1]}, 0, 1, [](Graph inner, const Values& in) {
    return Values{in[1], inner.add("concat", {in[2], in[2] * in[2]}, {{"axis", 0}})};
  });
}

/// (count, state, table): each iteration reads a row and a column, so their gradients are sparse.
Values reading_loop(Graph graph, const Values& inputs) {
  return add_loop(graph, {inputs[0], {}, inputs[1], inputs[2]}, 1, 1,
                  [](Graph inner, const Values& in) {
                    const Value row = inner.add("gather", {in[3], in[0]});
                    const Value column = inner.add("gather", {in[3], -in[0]}, {{"axis", 1}});
                    return Values{in[1], ((in[2] * row) + column).apply("tanh")};
                  });
}

/// (count, state, weight): an inner loop of as many iterations as the outer has done, or a product.
Values nested_control(Graph graph, const Values& inputs) {
  const SubgraphBody repeated = [](Graph branch, const Values& given) {
    return add_loop(branch, {given[0], {}, given[1], given[2]}, 1, 1, [](Graph, const Values& in) {
      return Values{in[1], (in[2] + in[3]).apply("tanh")};
    });
  };
  const SubgraphBody product = [](Graph, const Values& in) { return Values{in[1] * in[2]}; };
  return add_loop(
      graph, {inputs[0], {}, inputs[1], inputs[2]}, 1, 1, [&](Graph inner, const Values& in) {
        const Value is_later = inner.add("greater", {in[0], in[0].like(0)});
        return followed_by({in[1]},
                           add_if(inner, {is_later, in[0], in[2], in[3]}, 1, repeated, product));
      });
}

/// (state, x, y, weight)
GradientCase scan_row(std::vector<Operand> inputs, const Properties& layout) {
  const auto build = [layout](Graph graph, const Values& values) {
    Properties properties = layout;
    const Tensor body = subgraph_of(graph, 4, [](Graph, const Values& in) {
      const Value next = ((in[0] * in[3]) + in[1]).apply("tanh");
      return Values{next, next * in[2], in[0] * in[1]};
    });
    properties.insert(properties.end(), {{"body", body}, {"scanned", 2}, {"captures", 1}});
    return graph.add("scan", values, properties, 3);
  };
  return {.op = "scan", .inputs = std::move(inputs), .build = build};
}

/// (lengths, state, x)
Values batched_scan(Graph graph, const Values& inputs) {
  const Tensor body = subgraph_of(
      graph, 2, [](Graph, const Values& in) { return Values{in[0] * in[1], in[0] + in[1]}; });
  return graph.add("onnx.Scan8", inputs, {{"body", body}, {"scanned", 1}}, 2);
}

/// (x, condition)
Values asserted_first(Graph graph, const Values& inputs) {
  return {graph.add("tensorflow.After", {inputs[0], inputs[1].apply("tensorflow.Assert")})};
}

const GradientTable control_table("control", [] {
  const Operand pair = varying({2});
  GradientCases rows{
      {.op = "loop",
       .inputs = {varying({2}, 0.8F, 1), varying({2}, 1.4F, 1.6F)},
       .build = data_dependent_loop},
      {.op = "loop", .inputs = {fed_number(2), pair}, .build = lengthening_loop},
      {.op = "loop", .inputs = {fed_number(2), pair, varying({2, 2})}, .build = reading_loop},
      {.op = "tensorflow.After",
       .inputs = {pair, fed(Tensor::of(true))},
       .build = asserted_first,
       .also_covers = {"tensorflow.Assert"}},
      {.op = "loop", .inputs = {fed_number(3), pair, pair}, .build = nested_control},
      scan_row({pair, varying({3, 2}), varying({3, 2}), pair}, {}),
      scan_row({pair, varying({2, 3}), varying({3}), fixed_noise({2})},
               {{"input_axes", Shape{-1, 0}},
                {"reverse_inputs", Shape{1, 0}},
                {"output_axes", Shape{1, 0}},
                {"reverse_outputs", Shape{0, 1}}}),
      scan_row({pair, varying({0, 2}), varying({0, 2}), pair}, {}),
      {.op = "onnx.Scan8",
       .inputs = {fixed_list({3, 1}), varying({2, 1}), varying({2, 3, 1})},
       .build = batched_scan},
  };
  for (const bool condition : {true, false}) {
    rows.push_back(
        {.op = "if", .inputs = {fed(Tensor::of(condition)), pair, pair}, .build = uneven_branches});
  }
  for (const std::int64_t count : {0, 3}) {
    rows.push_back(
        {.op = "loop", .inputs = {fed_number(count), pair, pair}, .build = counted_loop});
  }
  return rows;
});

/// (x, y, z, position), of three lengths.
Values edited_sequence(Graph graph, const Values& in) {
  const Value longer =
      graph.add("sequence_insert", {graph.add("sequence_of", {in[0], in[1]}), in[2], in[3]});
  const Value appended = graph.add("sequence_insert", {longer, in[0] * in[0]});
  const Value item = graph.add("sequence_at", {longer, in[3]});
  return {joined_items(graph.add("sequence_erase", {appended, in[3]})),
          joined_items(appended.apply("sequence_erase")),
          item * item * graph.add("cast_like", {longer.apply("sequence_length"), item})};
}

Values split_and_joined(Graph graph, const Values& in) {
  const Value square = in[0] * in[0];
  const Value columns = square.apply("sequence_split", {{"axis", -1}, {"keep_dims", false}});
  const Value pieces = graph.add("sequence_split", {square, graph.integers({1, 2})}, {{"axis", 1}});
  return {columns.apply("sequence_concat", {{"axis", 0}, {"new_axis", true}}),
          pieces.apply("sequence_concat", {{"axis", -1}}),
          joined_items(square.apply("sequence_split"))};
}

/// (x, weight): a tensor stands between the two sequences, and a third is captured.
Values mapped_sequences(Graph graph, const Values& inputs) {
  const Value pieces = graph.add("sequence_split", {inputs[0], graph.integers({2, 1})});
  const Tensor body = subgraph_of(graph, 4, [](Graph, const Values& in) {
    return Values{in[0] * in[1] * in[2] * joined_items(in[3]).apply("reduce")};
  });
  return {joined_items(graph.add("sequence_map", {pieces, inputs[1], pieces, pieces},
                                 {{"body", body}, {"captures", 1}}))};
}

/// (count, x): the loop unwraps an optional sequence, and appends a product of its items.
Values sequence_in_loop(Graph graph, const Values& inputs) {
  const Value rows = inputs[1].apply("sequence_split");
  const Values last = add_loop(
      graph, {inputs[0], {}, rows.apply("optional_of"), rows}, 1, 1,
      [](Graph inner, const Values& in) {
        const Value sequence = in[2].apply("optional_value");
        const Value product = inner.add("sequence_at", {sequence, whole_number(inner, -1)}) *
                              inner.add("sequence_at", {in[3], in[0]});
        return Values{in[1], inner.add("sequence_insert", {sequence, product})};
      });
  return {joined_items(last[0].apply("optional_value"))};
}

Values wrapped_and_unwrapped(Graph graph, const Values& in) {
  const Value held = in[0].apply("optional_of");
  const Value x = held.apply("optional_value");
  return {graph.add("where",
                    {held.apply("optional_has_value"), x * held.apply("optional_value"), in[0]})};
}

const GradientTable sequence_table("sequences", [] {
  GradientCases rows{
      {.op = "sequence_split",
       .inputs = {varying({2, 3})},
       .build = split_and_joined,
       .also_covers = {"sequence_concat"}},
      {.op = "sequence_map", .inputs = {varying({3}), varying({})}, .build = mapped_sequences},
      {.op = "optional_of",
       .inputs = {varying({2})},
       .build = wrapped_and_unwrapped,
       .also_covers = {"optional_value", "optional_has_value"}},
  };
  for (const std::int64_t position : {0, -1}) {
    rows.push_back({.op = "sequence_insert",
                    .inputs = {varying({1}), varying({2}), varying({3}), fed_number(position)},
                    .build = edited_sequence,
                    .also_covers = {"sequence_of", "sequence_erase", "sequence_at",
                                    "sequence_length", "container_sum", "container_fill"}});
  }
  for (const std::int64_t count : {0, 2}) {
    rows.push_back(
        {.op = "loop", .inputs = {fed_number(count), varying({2, 2})}, .build = sequence_in_loop});
  }
  return rows;
});

Properties of_doubles() { return {{"dtype", DType::float64}}; }

Value growing_list(Graph graph) {
  return graph.add("list_new", {}, {{"dtype", DType::float64}, {"grows", true}});
}

Value list_of_rows(Value x) { return x.graph().add("list_scatter", {growing_list(x.graph()), x}); }

/// (rows, item): pushes, pops, and replaces a row by an item of another shape.
Values edited_list(Graph graph, const Values& in) {
  const Value rows = list_of_rows(in[0] * in[0]);
  const Value replaced = graph.add("list_set", {rows, in[1] * in[1], whole_number(graph, 0)});
  const Values popped =
      graph.add("list_get", {graph.add("list_set", {replaced, in[1]})}, of_doubles(), 2);
  const Value shorter = graph.add("list_resize", {rows, rows.apply("list_length") - 1});
  const Value longer = graph.add("list_resize", {shorter, whole_number(graph, 18)});
  const Value cleared = graph.add("list_clear", {rows, graph.integers({1})});
  const Values zeros{rows.apply("list_zeros"), {}, rows.apply("list_item_shape")};
  return {popped[0], popped[1].apply("list_concat", of_doubles()),
          graph.add("list_stack", zeros, of_doubles()) + in[0],
          longer.apply("list_stack", of_doubles()), cleared.apply("list_stack", of_doubles())};
}

/// (rows, more): indices repeat, both where rows are written and where they are read.
Values scattered_list(Graph graph, const Values& in) {
  const Values written{list_of_rows(in[0]), in[1] * in[1], graph.integers({3, 1, 3})};
  Values outputs;
  for (const bool adds : {false, true}) {
    const Value list = graph.add("list_scatter", written, {{"adds", adds}});
    outputs.push_back(
        graph.add("list_stack", {list, graph.integers({3, 0, 2, 1, 3})}, of_doubles()));
  }
  return outputs;
}

/// (rows, x)
Values split_list(Graph graph, const Values& in) {
  const Value rows = list_of_rows(in[0]);
  const Value list = graph.add("list_split", {rows, in[1] * in[1], graph.integers({1, 2})});
  return {graph.add("list_get", {list, whole_number(graph, 1)}, of_doubles()),
          graph.add("list_get", {list, whole_number(graph, 2)}, of_doubles())};
}

/// (count, rows, state), as Keras writes a recurrent layer.
Values lists_in_loop(Graph graph, const Values& inputs) {
  const Values last =
      add_loop(graph, {inputs[0], {}, growing_list(graph), inputs[2], list_of_rows(inputs[1])}, 1,
               2, [](Graph inner, const Values& in) {
                 const Value next =
                     (inner.add("list_get", {in[4], in[0]}, of_doubles()) + in[3]).apply("tanh");
                 return Values{in[1], inner.add("list_set", {in[2], next, in[0]}), next};
               });
  return {last[0].apply("list_stack", of_doubles())};
}

const GradientTable list_table("lists", [] {
  return GradientCases{
      takes_no_floats("list_new"),
      {.op = "list_set",
       .inputs = {varying({3, 2}), varying({3})},
       .build = edited_list,
       .also_covers = {"list_get", "list_concat", "list_resize", "list_length", "list_clear",
                       "list_zeros", "list_item_shape"}},
      {.op = "list_scatter",
       .inputs = {varying({2, 2}), varying({3, 2})},
       .build = scattered_list,
       .also_covers = {"list_stack"}},
      {.op = "list_scatter", .inputs = {varying({2}), varying({3})}, .build = scattered_list},
      {.op = "list_split", .inputs = {varying({3, 2}), varying({3, 2})}, .build = split_list},
      {.op = "loop",
       .inputs = {fed_number(18), varying({18, 1}), varying({1})},
       .build = lists_in_loop},
  };
});

/// Two directions, three steps, a batch of three, two features and two hidden units.
std::vector<Operand> layer_operands(std::int64_t gates) {
  return {varying({3, 3, 2}),      varying({2, 2 * gates, 2}), varying({2, 2 * gates, 2}),
          varying({2, 4 * gates}), fixed_list({3, 0, 2}),      varying({2, 3, 2})};
}

const GradientTable recurrent_table("recurrent", [] {
  const NamedProperty both_ways{"direction", "bidirectional"};
  const NamedProperty reverse{"reverse", true};
  const Operand state = varying({2, 2});
  std::vector<Operand> with_peepholes = layer_operands(4);
  with_peepholes.insert(with_peepholes.end(), {varying({2, 3, 2}), varying({2, 6})});
  return GradientCases{
      {.op = "rnn_layer",
       .inputs = layer_operands(1),
       .properties = {both_ways},
       .outputs = 2,
       .also_covers = {"step_mask"}},
      {"gru_layer", layer_operands(3), {both_ways, {"linear_before_reset", true}}, 2},
      {"gru_layer",
       {varying({2, 3, 1}), varying({1, 3, 1}), varying({1, 3, 1})},
       {{"direction", "reverse"}, {"batch_first", true}}},
      {"lstm_layer", with_peepholes, {both_ways}, 3},
      {"lstm_steps", {varying({3, 2, 8}), varying({8, 2}), state, state, varying({8})}, {}, 3},
      {"lstm_steps", {varying({3, 2, 8}), varying({8, 2}), state, state}, {reverse}, 3},
      {"gru_steps", {varying({3, 2, 6}), varying({6, 2}), state, varying({6})}, {}, 2},
      {"gru_steps", {varying({3, 2, 6}), varying({6, 2}), state}, {reverse}, 2},
      {"lstm_layer",
       {varying({2, 1, 1}), varying({1, 4, 1}), fixed_noise({1, 4, 1})},
       {{"input_forget", true}, {"clip", 0.3}}},
  };
});

/// tanh, with its derivative given by a function of the cotangent, x and the result.
Values tanh_with_own_gradient(Graph graph, const Values& inputs) {
  const Tensor function = subgraph_of(
      graph, 3, [](Graph, const Values& in) { return Values{in[0] * (1 - (in[2] * in[2]))}; });
  const Value y = inputs[0].apply("tanh");
  return {graph.add(
      "tensorflow.CustomGradient", {y, inputs[0], y},
      {{"function", Tensor::container(DType::optional, {function})}, {"targets", Shape{1}}})};
}

const GradientTable importer_table("importers", [] {
  return GradientCases{
      {.op = "tensorflow.CustomGradient",
       .inputs = {varying({3})},
       .build = tanh_with_own_gradient},
      {.op = "tensorflow.CustomGradient",
       .inputs = {varying({3})},
       .properties = {{"refusal", "it is lost"}},
       .refusal = "it is lost"},
      {.op = "tensorflow.Assigned",
       .inputs = {varying({3})},
       .build =
           [](Graph graph, const Values& in) {
             return Values{graph.add("tensorflow.Assigned", {in[0] + 1, in[0]})};
           }},
      {.op = "tensorflow.ToBool",
       .inputs = {varying({})},
       .build =
           [](Graph graph, const Values& in) {
             return Values{
                 graph.add("where", {in[0].apply("tensorflow.ToBool"), in[0] * in[0], in[0]})};
           }},
  };
});

}  // namespace
}  // namespace opdock::test
