// One small op of each kind that the core must handle, and adapters. Numbers are float32.
#include <algorithm>
#include <cstdint>
#include <opdock/plugin.hpp>
#include <string>
#include <vector>

namespace {

using namespace opdock;
using Float32 = Types<float>;

void infer_same(const Inference& inference) { inference.set_output(0, inference.input(0)); }

std::vector<TensorView> inputs_from(const Call& call, std::size_t first) {
  std::vector<TensorView> inputs;
  for (std::size_t index = first; index < call.input_count(); ++index) {
    inputs.push_back(call.input(index));
  }
  return inputs;
}

void add_arithmetic(Registry& registry) {
  registry.op("mock.add", "x + y").elementwise<Float32>([](float x, float y) { return x + y; });
  registry.op("mock.mul", "x * y").elementwise<Float32>([](float x, float y) { return x * y; });
  registry.op("mock.scale", "x * factor")
      .alias("mock.times")
      .property("factor", 2.0)
      .elementwise<Float32>([](float x, float factor) { return x * factor; })
      .from("mock", "Scale");
  registry.op("mock.checked", "x, which must not be negative").elementwise<Float32>([](float x) {
    require(x >= 0, "got the negative number ", x);
    return x;
  });
  registry.op("mock.signs", "max(x, 0) and min(x, 0)")
      .outputs(2)
      .infer([](const Inference& inference) {
        infer_same(inference);
        inference.set_output(1, inference.input(0));
      })
      .kernel([](const Call& call) {
        for (std::int64_t index = 0; index < call.input(0).size(); ++index) {
          const float x = call.input(0).data<float>()[index];
          call.output(0).data<float>()[index] = std::max(x, 0.0F);
          call.output(1).data<float>()[index] = std::min(x, 0.0F);
        }
      });
  registry.op("mock.reverse", "the elements backwards, by way of scratch memory")
      .infer(infer_same)
      .plan([](const Inference& inference) {
        const std::int64_t count = element_count(inference.known_shape(0));
        const RunFunction run = [count](const Call& call) {
          if (count > 0) {
            auto* scratch = call.scratch().data_as<float>();
            std::copy_n(call.input(0).data<float>(), count, scratch);
            std::reverse_copy(scratch, scratch + count, call.output(0).data<float>());
          }
        };
        return Plan{run, static_cast<std::size_t>(count) * sizeof(float)};
      });
}

void add_decompositions(Registry& registry) {
  registry.op("mock.quadruple", "4x, decomposed at once").decompose([](const Decomposition& node) {
    return node.input(0).apply("mock.scale").apply("mock.scale");
  });
  registry.op("mock.cube", "x^3, decomposed if no backend claims it")
      .infer(infer_same)
      .decompose([](const Decomposition& node) {
        const Value x = node.input(0);
        return node.add("mock.mul", {node.add("mock.mul", {x, x}), x});
      });
  registry.op("mock.times_length", "x * len(x), decomposed once that is known")
      .decompose([](const Decomposition& node) {
        const auto length = static_cast<double>(node.input(0).dim(0));
        return node.input(0).apply("mock.scale", {{"factor", length}});
      });
  registry.op("mock.endless", "decomposes into itself").decompose([](const Decomposition& node) {
    return node.input(0).apply("mock.endless");
  });
}

void add_shapes(Registry& registry) {
  registry.op("mock.flatten", "a view at rank 1")
      .trait(Trait::view)
      .infer([](const Inference& inference) {
        inference.set_output(0, inference.dtype(0), {unknown_dim});
        inference.set_output(0, inference.dtype(0), {element_count(inference.shape(0))});
      });
  registry.op("mock.positives", "the elements above 0")
      .infer([](const Inference& inference) {
        inference.set_output(0, DType::float32, {unknown_dim});
      })
      .kernel([](const Call& call) {
        const std::span<float> x = call.input(0).values<float>();
        const auto positive = [](float value) { return value > 0; };
        const std::int64_t count = std::count_if(x.begin(), x.end(), positive);
        std::copy_if(x.begin(), x.end(), call.allocate(0, DType::float32, {count}).data<float>(),
                     positive);
      });
  registry.op("mock.ones", "as many ones as the input says")
      .infer([](const Inference& inference) {
        inference.set_output(0, DType::float32, {unknown_dim});
        inference.set_output(0, DType::float32, {inference.constant(0).scalar<std::int64_t>()});
      })
      .kernel([](const Call& call) {
        std::fill_n(call.output(0).data<float>(), call.output(0).size(), 1.0F);
      });
}

void add_strings_and_sequences(Registry& registry) {
  registry.op("mock.shout", "appends ! to each string")
      .infer(infer_same)
      .kernel([](const Call& call) {
        for (std::int64_t index = 0; index < call.input(0).size(); ++index) {
          call.output(0).set_string(index, message(call.input(0).string(index), "!"));
        }
      });
  registry.op("mock.reverse_strings", "the strings backwards, copied as they are")
      .infer(infer_same)
      .kernel([](const Call& call) {
        const std::span<opdock_string> strings = call.input(0).values<opdock_string>();
        std::reverse_copy(strings.begin(), strings.end(), call.output(0).data<opdock_string>());
      });
  registry.op("mock.pack", "a sequence of the inputs")
      .inputs({"items..."})
      .infer([](const Inference& inference) {
        Type type(DType::sequence, {static_cast<std::int64_t>(inference.input_count())});
        type.item_dtype = inference.dtype(0);
        inference.set_output(0, type);
      })
      .kernel([](const Call& call) {
        std::int64_t index = 0;
        for (const TensorView item : inputs_from(call, 0)) {
          call.output(0).set_item(index++, item);
        }
      });
  registry.op("mock.item", "one tensor of a sequence")
      .property("index", 0)
      .infer([](const Inference& inference) {
        inference.set_output(0, inference.input(0).item_dtype);
      })
      .kernel([](const Call& call) {
        call.set_output(0, call.input(0).item(call.property<std::int64_t>("index")));
      });
}

void add_control_flow(Registry& registry) {
  registry.op("mock.if", "one of two subgraphs, on the inputs after the condition")
      .inputs({"condition", "arguments?..."})
      .required_property("then_branch", PropertyKind::graph)
      .required_property("else_branch", PropertyKind::graph)
      .property("captures", PropertyKind::integer)
      .infer([](const Inference& inference) {
        std::vector<Type> arguments;
        for (std::size_t index = 1; index < inference.input_count(); ++index) {
          arguments.push_back(inference.input(index).without_contents());
        }
        const auto branch = inference.property<TensorView>("then_branch");
        inference.set_output(0, inference.infer_graph(branch, arguments, 1)[0].dtype);
      })
      .kernel([](const Call& call) {
        const char* branch = call.input(0).scalar<bool>() ? "then_branch" : "else_branch";
        call.set_output(
            0, call.run_graph(call.property<TensorView>(branch), inputs_from(call, 1), 1)[0]);
      });
  registry.op("mock.repeat", "a subgraph several times; later inputs are the same each time")
      .inputs({"x", "arguments?..."})
      .required_property("body", PropertyKind::graph)
      .property("times", 1)
      .property("captures", PropertyKind::integer)
      .infer([](const Inference& inference) { inference.set_output(0, inference.dtype(0)); })
      .kernel([](const Call& call) {
        std::vector<TensorView> arguments = inputs_from(call, 0);
        Tensor carried(call.input(0));
        for (auto left = call.property<std::int64_t>("times"); left > 0; --left) {
          arguments[0] = carried;
          carried = call.run_graph(call.property<TensorView>("body"), arguments, 1)[0];
        }
        call.set_output(0, carried);
      });
}

std::string elements_text(TensorView tensor) {
  if (tensor.dtype() == DType::string) {
    return std::string(tensor.string(0));
  }
  std::string text;
  for (const double number : tensor.to_vector<double>()) {
    text += message(text.empty() ? "" : ",", number);
  }
  return text;
}

/// "float32:1,2 none count=3": each input, and then each property that is set.
void echo(const Call& call) {
  std::string text;
  for (std::size_t index = 0; index < call.input_count(); ++index) {
    text += call.has_input(index)
                ? message(" ", call.input(index).dtype(), ":", elements_text(call.input(index)))
                : " none";
  }
  for (const NamedProperty& property : call.properties()) {
    text += property.name == "type"
                ? message(" type=", property_as<DType>(property.value))
                : message(" ", property.name, "=", elements_text(property.value));
  }
  call.output(0).set_string(0, text.erase(0, 1));
}

void add_echo(Registry& registry) {
  registry.op("mock.echo", "a text of its inputs and properties")
      .inputs({"inputs?..."})
      .property("count", PropertyKind::integer)
      .at_least(0)
      .property("rate", PropertyKind::real)
      .property("flag", PropertyKind::boolean)
      .property("kind", PropertyKind::string)
      .one_of({"min", "max"})
      .property("axes", PropertyKind::integers)
      .property("type", PropertyKind::dtype)
      .validate([](const PropertyReader& properties) {
        require(!properties.has("kind") || !properties.has("type"), "kind excludes type");
      })
      .infer([](const Inference& inference) { inference.set_output(0, DType::string, {}); })
      .kernel(echo);
}

void add_adapters(Registry& registry) {
  const auto integer = [](const Adaptation& from) { return from.value().scalar<std::int64_t>(); };
  registry.adapter("mock_multiply")
      .property("by", 2)
      .property("plus", 0)
      .adapt([integer](const Adaptation& from) {
        return (integer(from) * from.property<std::int64_t>("by")) +
               from.property<std::int64_t>("plus");
      });
  registry.adapter("mock_look_up")
      .required_property("table", PropertyKind::integers)
      .adapt([integer](const Adaptation& from) {
        const auto table = from.property<Shape>("table");
        return table[normalize_axis(integer(from), table.size())];
      });
  registry.adapter("mock_times_count").adapt([](const Adaptation& from) {
    return from.value().scalar<double>() * from.op().property<double>("count");
  });
  registry.adapter("mock_last_size").reads_shape().adapt([](const Adaptation& from) {
    return from.value().values<std::int64_t>().back();
  });
}

}  // namespace

OPDOCK_PLUGIN("mock_ops", "1.2.3", registry) {
  add_arithmetic(registry);
  add_decompositions(registry);
  add_shapes(registry);
  add_strings_and_sequences(registry);
  add_control_flow(registry);
  add_echo(registry);
  add_adapters(registry);
}
