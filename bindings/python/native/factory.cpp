// The op factory. An Op never changes here, since other threads may be running it without the GIL.
#include <nanobind/stl/variant.h>

#include "parts.hpp"
#include "unlocked_call.hpp"

namespace opdock::python {
namespace {

using Maybe = std::optional<Tensor>;
using Maybes = std::vector<Maybe>;
using Axes = std::vector<std::int64_t>;

Extra extra_of(const Maybes& values) {
  Extra extra;
  extra.reserve(values.size());
  for (const Maybe& value : values) {
    extra.emplace_back(or_empty(value));
  }
  return extra;
}

Tensors properties_of(const Op& op) {
  Tensors values;
  for (const auto& [name, value] : op.properties()) {
    values.emplace(name, value);
  }
  return values;
}

Op with_properties(const Op& op, const std::map<std::string, Maybe>& values) {
  Properties properties;
  properties.reserve(values.size());
  for (const auto& [name, value] : values) {
    properties.push_back({name, or_empty(value)});
  }
  return without_gil([&] { return Op(op).set_properties(properties); });
}

Op with_tensors(const Op& op, const Maybes& values, const Maybe& z, std::size_t output_count) {
  std::vector<Tensor> inputs;
  inputs.reserve(values.size());
  for (const Maybe& value : values) {
    inputs.push_back(or_empty(value));
  }
  return without_gil([&] { return Op(op).bind(inputs, or_empty(z), output_count); });
}

nb::list gradients_of(const Op& op, const Tensor& incoming) {
  return list_of(without_gil([&] { return op.gradients(incoming); }), or_none);
}

void bind_op(nb::module_& module) {
  nb::class_<Op>(module, "Op")
      .def("name", &Op::name)
      .def("properties", properties_of)
      .def("with_properties", with_properties)
      .def("with_tensors", with_tensors)
      .def("run",
           [](const Op& op, const std::optional<Axes>& dimensions) {
             return without_gil([&] { return dimensions ? op.run(*dimensions) : op.run(); });
           })
      .def("run_all", [](const Op& op) { return without_gil([&] { return op.run_all(); }); })
      .def("gradients", gradients_of)
      .def("foreign_names", [](const Op& op, const std::string& framework) {
        return without_gil([&] { return op.foreign_names(framework); });
      });
}

using Name = const std::string&;

Op create_transform(const Factory& factory, Name name, const Tensor& x, const Maybe& y,
                    const Maybe& z, const Maybes& extra) {
  return factory.transform(name, x, or_empty(y), or_empty(z), extra_of(extra));
}

Op create_scalar(const Factory& factory, Name name, const Tensor& x, const Maybe& z,
                 const Maybes& extra, decltype(ScalarValue::value) number) {
  const auto value = std::visit([](auto given) { return ScalarValue(given); }, number);
  return factory.scalar(name, x, {}, or_empty(z), extra_of(extra), value);
}

Op create_accumulation(const Factory& factory, Name name, const Tensor& x, const Maybe& y,
                       const Maybe& z, const Maybes& extra) {
  return factory.accumulation(name, x, or_empty(y), or_empty(z), extra_of(extra));
}

Op create_index_accumulation(const Factory& factory, Name name, const Tensor& x, const Maybe& z,
                             const Maybes& extra) {
  return factory.index_accumulation(name, x, {}, or_empty(z), extra_of(extra));
}

Op create_broadcast(const Factory& factory, Name name, const Tensor& x, const Tensor& y,
                    const Maybe& z, const Maybes& extra, const Axes& dimensions) {
  return factory.broadcast(name, x, y, or_empty(z), extra_of(extra), dimensions);
}

Op create_loss(const Factory& factory, Name name, const Tensor& labels, const Tensor& predictions,
               const Maybe& weights, const Maybe& mode, const Maybes& parameters) {
  return factory.loss(name, labels, predictions,
                      {or_empty(weights), or_empty(mode), extra_of(parameters)});
}

Op create_gradient(const Factory& factory, Name name, const Tensor& x, const Tensor& y,
                   const Maybe& z) {
  return factory.gradient(name, x, y, or_empty(z));
}

Op create_shape(const Factory& factory, Name name, const Tensor& x, const Maybe& z,
                const Maybes& extra) {
  return factory.shape(name, x, or_empty(z), extra_of(extra));
}

}  // namespace

void bind_factory(nb::module_& module) {
  bind_op(module);
  const nb::call_guard<UnlockedCall> unlocked;
  nb::class_<Factory>(module, "Factory")
      .def("transform", create_transform, unlocked)
      .def("scalar", create_scalar, unlocked)
      .def("accumulation", create_accumulation, unlocked)
      .def("index_accumulation", create_index_accumulation, unlocked)
      .def("broadcast", create_broadcast, unlocked)
      .def("loss", create_loss, unlocked)
      .def("gradient", create_gradient, unlocked)
      .def("shape", create_shape, unlocked)
      .def(
          "op", [](const Factory& factory, Name name) { return factory.op(name); }, unlocked)
      .def("op_number", [](const Factory& factory, Name name) { return factory.op_number(name); })
      .def("op_number_if_exists",
           [](const Factory& factory, Name name) { return factory.op_number_if_exists(name); });
}

}  // namespace opdock::python
