// The graph table: what importers, passes, decompositions, gradient rules and backends work on.
#pragma once

#include <opdock/abi.h>

#include <cstddef>
#include <cstdint>
#include <opdock/error.hpp>
#include <opdock/kernel.hpp>
#include <opdock/property.hpp>
#include <opdock/tensor.hpp>
#include <opdock/type.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opdock {

class Graph;
class Node;

/// A tensor in a graph, or nothing (an absent optional input). `dtype`, `rank`, `shape`, `dim`,
/// `known_shape` and `constant` defer when they cannot answer; `type` never does.
class Value {
 public:
  Value() = default;
  explicit Value(opdock_value* raw) : raw_(raw) {}

  explicit operator bool() const { return raw_ != nullptr; }
  opdock_value* raw() const { return raw_; }
  friend bool operator==(Value, Value) = default;

  Type type() const { return Type(*info().type); }
  DType dtype() const {
    const auto known = static_cast<DType>(info().type->dtype);
    defer_unless(known != DType::unknown);
    return known;
  }
  /// The dimensions, of which some may be symbols or unknown.
  Shape shape() const {
    const opdock_type& known = *info().type;
    defer_unless(known.rank >= 0);
    return Dims(known.shape, static_cast<std::size_t>(known.rank));
  }
  std::size_t rank() const { return shape().size(); }
  /// One size. Asking for a size that varies between runs means compiling for each.
  std::int64_t dim(std::int64_t axis) const {
    const Shape dims = shape();
    const std::int64_t size = dims[normalize_axis(axis, dims.size())];
    defer_unless(is_known(size));
    return size;
  }
  Shape known_shape() const {
    Shape dims = shape();
    defer_unless(is_known(dims));
    return dims;
  }
  bool is_constant() const { return raw_ != nullptr && info().type->value != nullptr; }
  TensorView constant() const {
    defer_unless(is_constant());
    return TensorView(info().type->value);
  }

  Graph graph() const;
  /// Nothing for an input or a constant.
  Node producer() const;
  /// One entry for each input that reads the value.
  std::vector<Node> users() const;
  /// The node that reads the value, if it is read once and is no output of the graph.
  Node only_user() const;
  bool is_output() const { return info().is_output != 0; }

  /// A rank-0 constant with this value's dtype.
  Value like(double number) const;
  /// Adds op(this).
  Value apply(const std::string& op, const Properties& properties = {}) const;
  /// Lets callers fetch the value by this name.
  void add_name(const std::string& name) const {
    detail::check(detail::host().value_name(raw_, name.c_str()));
  }

 private:
  opdock_value_info info() const {
    require(raw_ != nullptr, "an input that is needed is missing");
    opdock_value_info result{};
    result.size = sizeof(result);
    detail::host().value_info(raw_, &result);
    return result;
  }
  void defer_unless(bool known) const {
    if (!known) {
      require(raw_ != nullptr, "an input that is needed is missing");
      detail::host().value_wanted(raw_);
      throw Deferred();
    }
  }

  opdock_value* raw_ = nullptr;
};

using Values = std::vector<Value>;

namespace detail {

inline Values wrap_values(opdock_value* const* raw, std::size_t count) {
  Values values;
  values.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    values.emplace_back(raw[index]);
  }
  return values;
}

inline std::vector<opdock_value*> raw_values(const Values& values) {
  std::vector<opdock_value*> raw;
  raw.reserve(values.size());
  for (const Value value : values) {
    raw.push_back(value.raw());
  }
  return raw;
}

}  // namespace detail

/// A node of a graph, or nothing.
class Node {
 public:
  Node() = default;
  explicit Node(opdock_node* raw) : raw_(raw) {}

  explicit operator bool() const { return raw_ != nullptr; }
  opdock_node* raw() const { return raw_; }
  friend bool operator==(Node, Node) = default;

  std::string_view op() const { return info().op; }
  /// Whether there is a node, it is this op, and no backend has claimed it.
  bool is(std::string_view name) const { return raw_ != nullptr && is_open() && op() == name; }
  /// Whether the node is still in the graph and no backend has claimed it.
  bool is_open() const {
    const opdock_node_info node = info();
    return node.claimed == 0 && node.removed == 0;
  }
  bool has(Trait trait) const {
    return kernel() != nullptr && (kernel()->traits & static_cast<std::uint32_t>(trait)) != 0;
  }
  bool is_elementwise() const { return kernel() != nullptr && kernel()->map != nullptr; }
  /// The portable kernel, or nullptr. It lives as long as the runtime.
  const opdock_kernel* kernel() const { return info().kernel; }

  Values inputs() const { return detail::wrap_values(info().inputs, info().input_count); }
  Values outputs() const { return detail::wrap_values(info().outputs, info().output_count); }
  /// Nothing if the input is absent.
  Value input(std::size_t index) const {
    const opdock_node_info node = info();
    return Value(index < node.input_count ? node.inputs[index] : nullptr);
  }
  Value output(std::size_t index = 0) const {
    const opdock_node_info node = info();
    return Value(index < node.output_count ? node.outputs[index] : nullptr);
  }

  PropertyReader properties() const { return PropertyReader(info().properties); }
  template <class T>
  T property(std::string_view name) const {
    return properties().property<T>(name);
  }

  /// What OpBuilder::annotate gave its op under this name, or nothing.
  TensorView annotation(std::string_view name) const {
    const opdock_properties all = info().annotations;
    for (std::size_t index = 0; index < all.count; ++index) {
      if (name == all.items[index].name) {
        return TensorView(all.items[index].value);
      }
    }
    return {};
  }

  /// Runs the portable kernel now. Every input must be constant.
  std::vector<Tensor> evaluate() const {
    std::vector<const opdock_tensor*> owned(info().output_count);
    std::vector<Tensor> results;
    results.reserve(owned.size());
    detail::check(detail::host().node_evaluate(raw_, owned.data()));
    for (const opdock_tensor* tensor : owned) {
      results.push_back(Tensor::adopt(tensor));
    }
    return results;
  }

  /// Removes the node if nothing uses it, and then whatever only it used.
  void prune() const { detail::host().node_prune(raw_); }

 private:
  opdock_node_info info() const {
    require(raw_ != nullptr, "there is no node here");
    opdock_node_info result{};
    result.size = sizeof(result);
    detail::host().node_info(raw_, &result);
    return result;
  }

  opdock_node* raw_ = nullptr;
};

/// An op as a model file names it.
struct ForeignOp {
  std::string framework;
  std::string domain;
  std::string op;
  std::int64_t version = 0;
  std::string node_name;
};

/// The results of Graph::differentiate.
struct Differentiated {
  /// `of`, from the same forward pass as the gradients, so that it is computed once.
  Values values;
  Values gradients;
};

/// A graph, valid until the callback that was given it returns. Except during an import and in a
/// subgraph, the types of a node's outputs are inferred as it is added.
class Graph {
 public:
  explicit Graph(opdock_graph* raw) : raw_(raw) {}

  opdock_graph* raw() const { return raw_; }
  Threads threads() const { return Threads(detail::host().graph_context(raw_)); }

  /// Passes a message to the runtime's log callback.
  void log(LogLevel level, const std::string& text) const {
    detail::host().log(detail::host().graph_context(raw_), static_cast<opdock_log_level>(level),
                       text.c_str());
  }

  /// Adds a registry op with one output.
  Value add(const std::string& op, const Values& inputs, const Properties& properties = {}) const {
    return add(op, inputs, properties, 1).front();
  }
  /// Adds a registry op with `output_count` outputs.
  Values add(const std::string& op, const Values& inputs, const Properties& properties,
             std::size_t output_count) const {
    return add_node({}, op, inputs, properties, output_count);
  }
  /// Adds the nodes of a subgraph that has `output_count` outputs.
  Values add_subgraph(TensorView subgraph, const Values& inputs, std::size_t output_count) const {
    std::vector<opdock_value*> outputs(output_count);
    detail::check(detail::host().graph_inline(raw_, subgraph.raw(),
                                              detail::raw_values(inputs).data(), inputs.size(),
                                              outputs.data(), output_count));
    return detail::wrap_values(outputs.data(), output_count);
  }
  Value constant(TensorView tensor) const {
    return Value(detail::check(detail::host().graph_constant(raw_, nullptr, tensor.raw())));
  }
  /// A rank-1 int64 constant.
  Value integers(const Shape& values) const { return constant(Property(values)); }

  /// The nodes, producers first.
  std::vector<Node> nodes() const {
    std::size_t count = 0;
    detail::check(detail::host().graph_nodes(raw_, nullptr, 0, &count));
    std::vector<opdock_node*> raw_nodes(count);
    detail::check(detail::host().graph_nodes(raw_, raw_nodes.data(), count, &count));
    return {raw_nodes.begin(), raw_nodes.end()};
  }
  /// Visits the open nodes, producers first, while `visit` rewrites the graph. A visit that
  /// defers is dropped, so it can ask for ranks and constants freely before it changes anything.
  template <class Visit>
  void for_each_node(const Visit& visit) const {
    for (const Node node : nodes()) {
      try {
        if (node.is_open()) {
          visit(node);
        }
      } catch (const Deferred&) {
        continue;
      }
    }
  }
  /// Redirects every use of `value`, then prunes what is left unused. Constants that only the
  /// pruned nodes read are freed, so add the new nodes first.
  static void replace(Value value, Value replacement) {
    detail::check(detail::host().value_replace(value.raw(), replacement.raw()));
    if (const Node producer = value.producer()) {
      producer.prune();
    }
  }

  // ---- For backends ----

  /// Replaces `results` by one node that the calling backend runs on `inputs`. Errors and profiles
  /// name `origin`, and the kernel can read its properties. A kernel with neither `infer` nor `map`
  /// inherits the inference, and so the checks, of all the nodes between `inputs` and `results`.
  /// Those may read constants that are not among `inputs`, such as weights that it has packed.
  void claim(const std::string& label, Kernel kernel, const Values& inputs, Node origin,
             const Values& results) const {
    const std::vector<opdock_value*> raw_results = detail::raw_values(results);
    const opdock_kernel raw_kernel = detail::release_kernel(std::move(kernel));
    opdock_node_spec spec{};
    spec.kernel = &raw_kernel;
    spec.origin = origin.raw();
    spec.replaces = raw_results.data();
    const Values outputs = add_node(spec, label, inputs, {}, results.size());
    for (std::size_t index = 0; index < results.size(); ++index) {
      detail::check(detail::host().value_replace(results[index].raw(), outputs[index].raw()));
    }
    for (const Value result : results) {
      detail::host().node_prune(result.producer().raw());
    }
  }
  /// The same for one node, with its own inputs and outputs.
  void claim(const std::string& label, Kernel kernel, Node node) const {
    claim(label, std::move(kernel), node.inputs(), node, node.outputs());
  }
  /// Adds a node that the calling backend runs, and replaces nothing: for a step in a layout of the
  /// backend's own. Its kernel needs `infer` or `map`. Errors and profiles name `origin`.
  Values add_compiled(const std::string& label, Kernel kernel, const Values& inputs, Node origin,
                      std::size_t output_count = 1) const {
    const opdock_kernel raw_kernel = detail::release_kernel(std::move(kernel));
    opdock_node_spec spec{};
    spec.kernel = &raw_kernel;
    spec.origin = origin.raw();
    return add_node(spec, label, inputs, {}, output_count);
  }

  // ---- For importers, and for building subgraphs ----

  /// `dim_names` label the dynamic axes; `fallback` is used when nothing is fed.
  Value add_input(const std::string& name, const Type& type = {},
                  std::vector<std::string> dim_names = {}, TensorView fallback = {}) const {
    const opdock_type raw_type = type.raw();
    dim_names.resize(type.shape.size());
    return Value(detail::check(detail::host().graph_input(
        raw_, name.c_str(), &raw_type, detail::RawNames(dim_names).get().items, fallback.raw())));
  }
  /// A named constant, which callers can fetch or override.
  Value add_weight(const std::string& name, TensorView tensor) const {
    return Value(detail::check(detail::host().graph_constant(raw_, name.c_str(), tensor.raw())));
  }
  /// `declared` is the file's hint: it is shown, but never enforced.
  void add_output(const std::string& name, Value value, const Type& declared = {},
                  std::vector<std::string> dim_names = {}) const {
    const opdock_type raw_type = declared.raw();
    dim_names.resize(declared.shape.size());
    detail::check(detail::host().graph_output(raw_, name.c_str(), value.raw(), &raw_type,
                                              detail::RawNames(dim_names).get().items));
  }
  /// Free text about the model, which Model::metadata gives.
  void add_metadata(const std::string& key, std::string_view text) const {
    detail::check(detail::host().graph_metadata(raw_, key.c_str(), {text.data(), text.size()}));
  }
  /// Adds a node that the mappings translate. One that they cannot is reported, with all others,
  /// when a run needs it.
  Values add_foreign(const ForeignOp& foreign, const Values& inputs, const Properties& attributes,
                     std::size_t output_count) const {
    opdock_node_spec spec{};
    spec.name = foreign.node_name.c_str();
    spec.framework = foreign.framework.c_str();
    spec.domain = foreign.domain.c_str();
    spec.version = foreign.version;
    return add_node(spec, foreign.op, inputs, attributes, output_count);
  }
  /// Adds a node that cannot run. A run that needs it fails with this code and reason.
  Values add_refused(const ForeignOp& foreign, ErrorCode code, const std::string& reason,
                     std::size_t output_count) const {
    opdock_node_spec spec{};
    spec.name = foreign.node_name.c_str();
    spec.framework = foreign.framework.c_str();
    spec.domain = foreign.domain.c_str();
    spec.version = foreign.version;
    spec.refusal = reason.c_str();
    spec.refusal_code = static_cast<opdock_error_code>(code);
    return add_node(spec, foreign.op, {}, {}, output_count);
  }
  /// Makes a weight, or a value that is computed with no input, the initial value of a variable:
  /// see opdock_host::graph_variable. A wholly unknown `type` means the weight's own.
  static void add_variable(const std::string& name, Value initial, const Type& type = {}) {
    const opdock_type raw_type = type.raw();
    const bool is_given = type.dtype != DType::unknown || type.ranked;
    detail::check(
        detail::host().graph_variable(initial.raw(), name.c_str(), is_given ? &raw_type : nullptr));
  }
  /// Gives a variable its value for the next run: see opdock_host::graph_assign.
  static void assign(Value variable, Value value, Value cause = {}) {
    detail::check(detail::host().graph_assign(variable.raw(), value.raw(), cause.raw()));
  }
  /// Names this graph as one of the model's signatures.
  void set_signature(const std::string& name) const {
    detail::check(detail::host().graph_signature(raw_, name.c_str(), nullptr, nullptr));
  }
  /// Builds another signature with build(Graph): see opdock_host::graph_signature. Give it the same
  /// Tensor for a weight that both have.
  template <class Build>
  void add_signature(const std::string& name, const Build& build) const {
    const Build* state = &build;
    const auto call = [](void* given, opdock_graph* graph) {
      return detail::guard([&] { (**static_cast<const Build**>(given))(Graph(graph)); });
    };
    detail::check(
        detail::host().graph_signature(raw_, name.c_str(), call, static_cast<void*>(&state)));
  }
  /// A tensor that is read from a file, for add_weight, add_input and constant. Do not write to it.
  Tensor map_file(const std::string& path, std::uint64_t offset, DType dtype,
                  const Shape& shape) const {
    return Tensor::adopt(detail::check(
        detail::host().tensor_map(raw_, path.c_str(), offset, detail::raw(dtype),
                                  static_cast<std::int32_t>(shape.size()), shape.data())));
  }
  /// Builds a subgraph with build(Graph), and returns it as a value for a property. It reads
  /// nothing of this graph except through its own inputs, which callers fill by position.
  template <class Build>
  Tensor subgraph(const Build& build) const {
    Tensor holder = Tensor::adopt(detail::check(detail::host().graph_new(raw_)));
    build(Graph(*holder.data_as<opdock_graph*>()));
    return holder;
  }
  /// The gradient, with respect to each of `wrt`, of the sum of each `of` times its cotangent. An
  /// absent cotangent is all ones.
  Differentiated differentiate(const Values& of, const Values& wrt,
                               const Values& cotangents = {}) const {
    std::vector<opdock_value*> values(of.size());
    Values gradients = add_gradients(of, wrt, cotangents, values.data());
    return {detail::wrap_values(values.data(), values.size()), std::move(gradients)};
  }
  /// The same for a gradient rule that repeats its node's forward pass in a subgraph: see
  /// opdock_differentiation::values.
  Values differentiate_again(const Values& of, const Values& wrt, const Values& cotangents) const {
    return add_gradients(of, wrt, cotangents, nullptr);
  }

 private:
  Values add_gradients(const Values& of, const Values& wrt, const Values& cotangents,
                       opdock_value** values) const {
    require(cotangents.size() <= of.size(), "there are more cotangents than values");
    const std::vector<opdock_value*> raw_of = detail::raw_values(of);
    const std::vector<opdock_value*> raw_wrt = detail::raw_values(wrt);
    std::vector<opdock_value*> raw_cotangents = detail::raw_values(cotangents);
    raw_cotangents.resize(of.size());
    std::vector<opdock_value*> gradients(wrt.size());
    const opdock_differentiation request{sizeof(request),  raw_of.data(),  raw_cotangents.data(),
                                         of.size(),        raw_wrt.data(), wrt.size(),
                                         gradients.data(), values};
    detail::check(detail::host().graph_differentiate(raw_, &request));
    return detail::wrap_values(gradients.data(), gradients.size());
  }

  Values add_node(opdock_node_spec spec, const std::string& op, const Values& inputs,
                  const Properties& properties, std::size_t output_count) const {
    const std::vector<opdock_value*> raw_inputs = detail::raw_values(inputs);
    const detail::RawProperties raw_properties(properties);
    spec.size = sizeof(spec);
    spec.op = op.c_str();
    spec.inputs = raw_inputs.data();
    spec.input_count = raw_inputs.size();
    spec.properties = raw_properties.get();
    spec.output_count = output_count;
    std::vector<opdock_value*> outputs(output_count);
    detail::check(detail::host().graph_add(raw_, &spec, outputs.data()));
    return detail::wrap_values(outputs.data(), output_count);
  }

  opdock_graph* raw_;
};

inline Graph Value::graph() const { return Graph(info().graph); }
inline Node Value::producer() const { return Node(info().producer); }

inline std::vector<Node> Value::users() const {
  const opdock_value_info value = info();
  return {value.users, value.users + value.user_count};
}

inline Node Value::only_user() const {
  const opdock_value_info value = info();
  return Node(value.user_count == 1 && value.is_output == 0 ? value.users[0] : nullptr);
}

inline Value Value::apply(const std::string& op, const Properties& properties) const {
  return graph().add(op, {*this}, properties);
}

inline Value Value::like(double number) const {
  const auto known = static_cast<DType>(info().type->dtype);
  if (is_convertible(known)) {
    return graph().constant(Tensor::of(number).cast(known));
  }
  return graph().add("cast_like", {graph().constant(Tensor::of(number)), *this});
}

// Arithmetic adds the standard ops of these names, which broadcast.
inline Value operator-(Value x) { return x.apply("neg"); }
inline Value operator+(Value x, Value y) { return x.graph().add("add", {x, y}); }
inline Value operator-(Value x, Value y) { return x.graph().add("sub", {x, y}); }
inline Value operator*(Value x, Value y) { return x.graph().add("mul", {x, y}); }
inline Value operator/(Value x, Value y) { return x.graph().add("div", {x, y}); }
inline Value operator+(Value x, double y) { return x + x.like(y); }
inline Value operator-(Value x, double y) { return x - x.like(y); }
inline Value operator*(Value x, double y) { return x * x.like(y); }
inline Value operator/(Value x, double y) { return x / x.like(y); }
inline Value operator+(double x, Value y) { return y.like(x) + y; }
inline Value operator-(double x, Value y) { return y.like(x) - y; }
inline Value operator*(double x, Value y) { return y.like(x) * y; }
inline Value operator/(double x, Value y) { return y.like(x) / y; }

}  // namespace opdock
