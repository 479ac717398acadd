// Ops that hold state or update it in place, as a third party would write them.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <opdock/plugin.hpp>

namespace {

using namespace opdock;

void infer_appended(const Inference& node) {
  node.set_output(0, DType::float32);
  const Shape rows = node.shape(0);
  const Shape more = node.shape(1);
  require(rows.size() == 2 && more.size() == 2 && may_equal(rows[0], more[0]), "the rows differ");
  node.set_output(0, DType::float32, {rows[0], add_dims(rows[1], more[1])});
}

void append_columns(const Call& call) {
  const TensorView rows = call.input(0);
  const TensorView more = call.input(1);
  const TensorView output = call.output(0);
  for (std::int64_t row = 0; row < rows.dim(0); ++row) {
    float* to = output.data<float>() + (row * output.strides()[0]);
    if (!call.is_in_place(0, 0)) {
      std::copy_n(rows.data<float>() + (row * rows.strides()[0]), rows.dim(1), to);
    }
    std::copy_n(more.data<float>() + (row * more.dim(1)), more.dim(1), to + rows.dim(1));
  }
}

void store_element(const Call& call) {
  if (!call.is_in_place(0, 0)) {
    call.output(0).copy_from(call.input(0));
  }
  const auto position = call.input(1).scalar<std::int64_t>();
  require(position >= 0 && position < call.output(0).size(), "the position is out of range");
  float* element = call.output(0).data<float>() + position;
  call.will_overwrite(element, sizeof(float));
  *element = call.input(2).scalar<float>();
}

void infer_like_input(const Inference& node) { node.set_output(0, node.input(0)); }

void add_updates(Registry& registry) {
  registry.op("mock.append", "each row with more columns")
      .inputs({"rows", "more"})
      .extends(0, 0)
      .strided_input(0)
      .infer(infer_appended)
      .kernel(append_columns);
  registry.op("mock.store", "x with one element replaced")
      .inputs({"x", "position", "value"})
      .updates(0, 0)
      .infer(infer_like_input)
      .kernel(store_element);
  registry.op("mock.address", "where the elements of x are, which may have strides")
      .strided_input(0)
      .trait(Trait::random)
      .infer([](const Inference& node) { node.set_output(0, DType::uint64, {}); })
      .kernel([](const Call& call) {
        *call.output(0).data<std::uint64_t>() =
            reinterpret_cast<std::uintptr_t>(call.input(0).bytes());
      });
}

void add_states(Registry& registry) {
  registry.op("mock.running_sum", "the sum of x over all runs")
      .trait(Trait::stateful)
      .infer(infer_like_input)
      .kernel([](const Call& call) {
        const TensorView total = call.state(0, DType::float32, call.input(0).shape());
        std::ranges::transform(total.values<float>(), call.input(0).values<float>(),
                               total.data<float>(), std::plus<>());
        call.output(0).copy_from(total);
      });
  registry.op("mock.history", "the first element of x in each run so far")
      .trait(Trait::stateful)
      .infer([](const Inference& node) { node.set_output(0, DType::float32, {unknown_dim}); })
      .kernel([](const Call& call) {
        const std::int64_t length = ++*call.state(0, DType::int64, {}).data<std::int64_t>();
        const TensorView history = call.state(1, DType::float32, {length});
        history.values<float>().back() = call.input(0).values<float>().front();
        call.set_output(0, history);
      });
  registry.op("mock.draw", "the position in a sequence, for each element of x")
      .trait(Trait::random)
      .infer(infer_like_input)
      .kernel([](const Call& call) {
        std::uint64_t position = call.advance(static_cast<std::uint64_t>(call.input(0).size()));
        std::ranges::generate(call.output(0).values<float>(),
                              [&] { return static_cast<float>(position++); });
      });
  registry.op("mock.undeclared_state", "asks for state without the trait")
      .infer(infer_like_input)
      .kernel([](const Call& call) { call.state(0, DType::float32, {}); });
  registry.op("mock.branch", "one of two subgraphs, which writes the outputs itself")
      .inputs({"condition", "x"})
      .required_property("then", PropertyKind::graph)
      .required_property("else", PropertyKind::graph)
      .infer([](const Inference& node) {
        node.set_output(0, node.dtype(1));
        const bool holds = node.constant(0).scalar<bool>();
        const auto branch = node.property<TensorView>(holds ? "then" : "else");
        node.set_output(0, node.infer_graph(branch, {node.input(1)}, 1).front());
      })
      .kernel([](const Call& call) {
        call.forward_to(call.property<TensorView>(call.input(0).scalar<bool>() ? "then" : "else"),
                        1);
      });
}

}  // namespace

OPDOCK_PLUGIN("mock_state", "1.0.0", registry) {
  add_updates(registry);
  add_states(registry);
}
