// The op factory.
#include <algorithm>
#include <cstdint>
#include <mutex>
#include <opdock/factory.hpp>
#include <opdock/plugin_info.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "errors.hpp"
#include "owned_results.hpp"
#include "runtime.hpp"

using namespace opdock;
using namespace opdock::c_api;

struct opdock_op_ref : Handle<Kind::op> {
  /// Looked up on first use, since that takes longer than running a small op.
  const OpInfo& info() const {
    const std::lock_guard lock(info_mutex);
    return known_info ? *known_info : known_info.emplace(runtime.op(op.name()));
  }

  Runtime runtime;
  Op op;
  std::size_t output_count = 1;
  mutable std::mutex info_mutex{};
  mutable std::optional<OpInfo> known_info{};
};

namespace opdock::c_api {
namespace {

std::vector<Tensor> optional_tensors(const opdock_tensor_ref* const* handles, std::size_t count,
                                     const char* parameter) {
  std::vector<Tensor> tensors;
  for (const opdock_tensor_ref* handle : array_of(handles, count, parameter)) {
    tensors.push_back(optional_tensor(handle, {parameter, tensors.size()}));
  }
  return tensors;
}

std::vector<Property> property_values(const opdock_tensor_ref* const* handles, std::size_t count,
                                      const char* parameter) {
  const std::vector<Tensor> tensors = optional_tensors(handles, count, parameter);
  return {tensors.begin(), tensors.end()};
}

ScalarValue scalar_argument(const Tensor& argument) {
  expect(argument && is_convertible(argument.dtype()) && argument.size() == 1,
         "argument must be the scalar, a tensor of one number");
  if (is_float(argument.dtype())) {
    return argument.scalar<double>();
  }
  return argument.dtype() == DType::uint64 ? ScalarValue(argument.scalar<std::uint64_t>())
                                           : ScalarValue(argument.scalar<std::int64_t>());
}

Shape dimensions_argument(const Tensor& argument) {
  expect(argument && is_integer(argument.dtype()) && is_convertible(argument.dtype()) &&
             argument.rank() <= 1,
         "argument must be the dimensions, a list of integers");
  return convert_input(argument, DType::int64).to_vector<std::int64_t>();
}

struct CreatorArguments {
  std::string_view name;
  Tensor x;
  Tensor y;
  Tensor z;
  Tensor argument;
  Extra extra;
};

Op create_in_family(const Factory& factory, std::uint32_t family, const CreatorArguments& given) {
  const auto& [name, x, y, z, argument, extra] = given;
  expect(!argument || family == OPDOCK_FAMILY_SCALAR || family == OPDOCK_FAMILY_BROADCAST,
         "argument is only for the scalar and broadcast families");
  switch (family) {
    case OPDOCK_FAMILY_TRANSFORM:
      return factory.transform(name, x, y, z, extra);
    case OPDOCK_FAMILY_SCALAR:
      return factory.scalar(name, x, y, z, extra, scalar_argument(argument));
    case OPDOCK_FAMILY_BROADCAST:
      return factory.broadcast(name, x, y, z, extra, dimensions_argument(argument));
    case OPDOCK_FAMILY_ACCUMULATION:
      return factory.accumulation(name, x, y, z, extra);
    case OPDOCK_FAMILY_INDEX_ACCUMULATION:
      return factory.index_accumulation(name, x, y, z, extra);
    case OPDOCK_FAMILY_SHAPE:
      expect(!y, "the shape family takes no y");
      return factory.shape(name, x, z, extra);
    case OPDOCK_FAMILY_GRADIENT:
      expect(extra.empty(), "the gradient family takes no extra");
      return factory.gradient(name, x, y, z);
    case OPDOCK_FAMILY_LOSS:
      refuse("losses are made by opdock_op_new_loss");
    default:
      refuse(family, " is no family");
  }
}

/// An unknown name keeps its text, for Op::set_properties to report.
Property parsed_property(const OpInfo& op, std::string_view name, std::string_view text) {
  const auto spec = std::ranges::find(op.properties, name, &PropertySpec::name);
  try {
    return spec != op.properties.end() ? parse_property(*spec, text) : Property(text);
  } catch (const Error& error) {
    throw error.within(op.name);
  }
}

}  // namespace
}  // namespace opdock::c_api

opdock_error* opdock_op_new(const opdock_runtime* runtime, const char* name, opdock_op_ref** op) {
  return guarded_result(__func__, op, "op", [&] {
    const Runtime& owner = checked(runtime, "runtime").runtime;
    return new opdock_op_ref{{}, owner, owner.factory().op(text_of(name, "name"))};
  });
}

opdock_error* opdock_op_new_in_family(const opdock_runtime* runtime, uint32_t family,
                                      const char* name, const opdock_tensor_ref* x,
                                      const opdock_tensor_ref* y, opdock_tensor_ref* z,
                                      const opdock_tensor_ref* argument,
                                      const opdock_tensor_ref* const* extra, size_t extra_count,
                                      opdock_op_ref** op) {
  return guarded_result(__func__, op, "op", [&] {
    const Runtime& owner = checked(runtime, "runtime").runtime;
    const CreatorArguments given{text_of(name, "name"),
                                 tensor_of(x, "x"),
                                 optional_tensor(y, "y"),
                                 optional_tensor(z, "z"),
                                 optional_tensor(argument, "argument"),
                                 property_values(extra, extra_count, "extra")};
    return new opdock_op_ref{{}, owner, create_in_family(owner.factory(), family, given)};
  });
}

opdock_error* opdock_op_new_loss(const opdock_runtime* runtime, const char* name,
                                 const opdock_tensor_ref* labels,
                                 const opdock_tensor_ref* predictions,
                                 const opdock_tensor_ref* weights, const char* mode,
                                 const opdock_tensor_ref* const* extra, size_t extra_count,
                                 opdock_op_ref** op) {
  return guarded_result(__func__, op, "op", [&] {
    const Runtime& owner = checked(runtime, "runtime").runtime;
    const LossOptions options{optional_tensor(weights, "weights"),
                              mode != nullptr ? Property(mode) : Property(),
                              property_values(extra, extra_count, "extra")};
    Op made = owner.factory().loss(text_of(name, "name"), tensor_of(labels, "labels"),
                                   tensor_of(predictions, "predictions"), options);
    return new opdock_op_ref{{}, owner, std::move(made)};
  });
}

void opdock_op_free(opdock_op_ref* op) { free_handle(op); }

opdock_error* opdock_op_name(const opdock_op_ref* op, const char** name) {
  return guarded_result(__func__, name, "name",
                        [&] { return checked(op, "op").op.name().c_str(); });
}

opdock_error* opdock_op_number(const opdock_op_ref* op, int64_t* number) {
  return guarded_result(__func__, number, "number",
                        [&] { return checked(op, "op").info().number.value_or(-1); });
}

opdock_error* opdock_op_property_count(const opdock_op_ref* op, size_t* count) {
  return guarded_result(__func__, count, "count",
                        [&] { return checked(op, "op").info().properties.size(); });
}

opdock_error* opdock_op_property(const opdock_op_ref* op, size_t index, const char** name,
                                 opdock_tensor_ref** value) {
  const auto body = [&] {
    const opdock_op_ref& own = checked(op, "op");
    const PropertySpec& spec = entry_at(own.info().properties, index, "properties");
    required(name, "name") = spec.name.c_str();
    opdock_tensor_ref*& result = required(value, "value");
    const Properties properties = own.op.properties();
    const auto found = std::ranges::find(properties, spec.name, &NamedProperty::name);
    result = found != properties.end() ? new_handle(found->value) : nullptr;
  };
  return guarded(__func__, body, name, value);
}

opdock_error* opdock_op_set_properties(opdock_op_ref* op, const char* const* names,
                                       const opdock_tensor_ref* const* values, size_t count) {
  return guarded(__func__, [&] {
    Op& own = checked(op, "op").op;
    const auto keys = array_of(names, count, "names");
    Properties properties;
    for (const Property& value : property_values(values, count, "values")) {
      const std::size_t index = properties.size();
      properties.push_back({std::string(text_of(keys[index], {"names", index})), value});
    }
    own.set_properties(properties);
  });
}

opdock_error* opdock_op_parse_properties(opdock_op_ref* op, const char* const* names,
                                         const char* const* texts, size_t count) {
  return guarded(__func__, [&] {
    opdock_op_ref& own = checked(op, "op");
    const auto keys = array_of(names, count, "names");
    Properties properties;
    for (const char* text : array_of(texts, count, "texts")) {
      const std::size_t index = properties.size();
      const std::string name(text_of(keys[index], {"names", index}));
      properties.push_back(
          {name, text != nullptr ? parsed_property(own.info(), name, text) : Property()});
    }
    own.op.set_properties(properties);
  });
}

opdock_error* opdock_op_bind(opdock_op_ref* op, const opdock_tensor_ref* const* inputs,
                             size_t input_count, opdock_tensor_ref* z, size_t output_count) {
  return guarded(__func__, [&] {
    opdock_op_ref& own = checked(op, "op");
    own.op.bind(optional_tensors(inputs, input_count, "inputs"), optional_tensor(z, "z"),
                output_count);
    own.output_count = output_count;
  });
}

opdock_error* opdock_op_run(opdock_op_ref* op, const int64_t* dimensions, size_t dimension_count,
                            opdock_tensor_ref** result) {
  const auto body = [&] {
    const Op& own = checked(op, "op").op;
    const Dims along = array_of(dimensions, dimension_count, "dimensions");
    Tensor computed = dimensions != nullptr ? own.run(along) : own.run();
    if (result != nullptr) {
      *result = new_handle(std::move(computed));
    }
  };
  return guarded(__func__, body, result);
}

opdock_error* opdock_op_run_all(opdock_op_ref* op, opdock_tensor_ref** outputs,
                                size_t output_count) {
  const auto body = [&] {
    const opdock_op_ref& own = checked(op, "op");
    expect(output_count == own.output_count, "output_count is ", output_count,
           ", but the op was bound with ", own.output_count);
    OwnedResults results(array_of(outputs, output_count, "outputs"));
    const std::vector<Tensor> computed = own.op.run_all();
    results.fill([&](std::size_t index) { return computed.at(index); });
    results.hand_over();
  };
  return guarded(__func__, body, Results{outputs, output_count});
}

opdock_error* opdock_op_gradients(opdock_op_ref* op, const opdock_tensor_ref* incoming,
                                  opdock_tensor_ref** gradients, size_t input_count) {
  const auto body = [&] {
    const Op& own = checked(op, "op").op;
    const auto destination = array_of(gradients, input_count, "gradients");
    const std::vector<Tensor> computed = own.gradients(tensor_of(incoming, "incoming"));
    expect(input_count == computed.size(), "input_count is ", input_count, ", but the op has ",
           computed.size());
    OwnedResults results(destination);
    results.fill([&](std::size_t index) { return computed[index]; });
    results.hand_over();
  };
  return guarded(__func__, body, Results{gradients, input_count});
}
