// The builder that defines an op.
#pragma once

#include <opdock/abi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <opdock/elementwise.hpp>
#include <opdock/kernel.hpp>
#include <opdock/mapping.hpp>
#include <opdock/property.hpp>
#include <opdock/rewrite.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opdock {

/// The creator of the op factory that makes an op.
enum class Family : std::uint8_t {
  transform = OPDOCK_FAMILY_TRANSFORM,
  scalar = OPDOCK_FAMILY_SCALAR,
  accumulation = OPDOCK_FAMILY_ACCUMULATION,
  index_accumulation = OPDOCK_FAMILY_INDEX_ACCUMULATION,
  broadcast = OPDOCK_FAMILY_BROADCAST,
  loss = OPDOCK_FAMILY_LOSS,
  gradient = OPDOCK_FAMILY_GRADIENT,
  shape = OPDOCK_FAMILY_SHAPE,
};

/// See OPDOCK_ROLE_GRADIENT_SUM and its siblings.
enum class Role : std::uint8_t {
  gradient_sum = OPDOCK_ROLE_GRADIENT_SUM,
  gradient_zero = OPDOCK_ROLE_GRADIENT_ZERO,
  gradient_one = OPDOCK_ROLE_GRADIENT_ONE,
  gradient_fit = OPDOCK_ROLE_GRADIENT_FIT,
  cast = OPDOCK_ROLE_CAST,
};

/// An op needs one of: `elementwise`; `infer` with `kernel`, `plan`, `map` or Trait::view; or
/// `decompose`. A decomposed op needs `infer` only if passes and backends should see it whole.
class OpBuilder : public PropertyDeclarations<OpBuilder> {
 public:
  static constexpr std::size_t any_number = SIZE_MAX;

  OpBuilder(std::string name, std::string summary)
      : name_(std::move(name)), summary_(std::move(summary)) {}

  /// Names the inputs: "x" is required, "bias?" optional, "parts..." one or more and "rest?..."
  /// any number. Without this there is one input, or as many as `elementwise` takes.
  [[gnu::noinline]] OpBuilder& inputs(std::initializer_list<const char*> names) {
    input_names_.emplace(names.begin(), names.end());
    return *this;
  }
  OpBuilder& outputs(std::size_t count) { return outputs(count, count); }
  /// A node has at least `least` outputs, and more if its user asks for them.
  OpBuilder& outputs(std::size_t least, std::size_t most) {
    min_outputs_ = least;
    max_outputs_ = most;
    return *this;
  }
  [[gnu::noinline]] OpBuilder& alias(const char* name) {
    aliases_.emplace_back(name);
    return *this;
  }
  /// Lets this creator of the op factory make the op. An op can have several families.
  /// docs/op-factory.md says how a creator's arguments reach its inputs and properties.
  OpBuilder& family(Family family) {
    families_ |= static_cast<std::uint32_t>(family);
    return *this;
  }
  OpBuilder& number(std::int64_t number) {
    number_ = number;
    return *this;
  }
  OpBuilder& trait(Trait trait) {
    kernel_.add(trait);
    return *this;
  }
  /// The output is the input with more elements at the end of one axis. Where Call::is_in_place,
  /// the kernel writes only those.
  OpBuilder& extends(std::size_t output, std::size_t input) {
    kernel_.updates.push_back({output, input, 0});
    return *this;
  }
  /// As `extends`, but the kernel also changes elements, each after Call::will_overwrite.
  OpBuilder& updates(std::size_t output, std::size_t input) {
    kernel_.updates.push_back({output, input, 1});
    return *this;
  }
  /// The kernel follows TensorView::strides of this input, and of an output that extends it.
  OpBuilder& strided_input(std::size_t input) {
    require(input < 64, "only the first 64 inputs can be strided");
    kernel_.strided_inputs |= std::uint64_t{1} << input;
    return *this;
  }
  OpBuilder& role(Role role) {
    role_ = static_cast<std::uint32_t>(role);
    return *this;
  }
  /// Marks a helper that only decompositions, gradient rules and mappings should add. Listings
  /// leave it out.
  OpBuilder& internal() {
    internal_ = true;
    return *this;
  }
  /// Attaches a value that a pass or backend looks for, such as the source of a device kernel.
  [[gnu::noinline]] OpBuilder& annotate(const char* name, const Property& value) {
    annotations_.push_back({name, value});
    return *this;
  }

  /// Checks the properties against each other, as soon as they are set.
  OpBuilder& validate(std::function<void(const PropertyReader&)> check) {
    rules_.validate = std::move(check);
    return *this;
  }
  OpBuilder& infer(InferFunction function) {
    kernel_.infer = std::move(function);
    return *this;
  }
  OpBuilder& kernel(RunFunction function) {
    kernel_.run = std::move(function);
    return *this;
  }
  /// A kernel that is specialised once for each set of shapes.
  OpBuilder& plan(PlanFunction function) {
    kernel_.plan = std::move(function);
    return *this;
  }
  /// An elementwise kernel that reads its tiles itself, as one with mixed dtypes must.
  OpBuilder& map(MapFunction function) {
    kernel_.map = std::move(function);
    return *this;
  }
  /// The whole op as a function of one element of each input, followed by the op's leading
  /// properties, all of one type T from `List`. Where float is listed, float16 and bfloat16 are
  /// computed in it. The result is a T, or a bool. Inputs broadcast.
  template <class List = Floats, class Function>
  OpBuilder& elementwise(Function function) {
    using Made = detail::Elementwise<List, Function>;
    arity_ = Made::arity;
    return infer(Made::infer).map(Made{std::move(function)});
  }

  /// rule(const Decomposition&) returns the Value, or Values, that other ops compute.
  template <class Rule>
  OpBuilder& decompose(Rule rule) {
    rules_.decompose = detail::returning_values<Decomposition>(std::move(rule));
    return *this;
  }
  /// rule(Backward&) returns the gradient of the only input, or Values for all of them.
  template <class Rule>
  OpBuilder& gradient(Rule rule) {
    rules_.gradient = detail::returning_values<Backward>(std::move(rule));
    return *this;
  }
  /// For an op whose outputs stay the same under any small change of its inputs.
  [[gnu::noinline]] OpBuilder& zero_gradient() {
    return gradient([](const Backward& node) { return Values(node.input_count()); });
  }

  /// Maps a foreign op ("Name" or "domain::Name") to this one. A property that `properties` does
  /// not list takes the attribute of its own name.
  OpBuilder& from(std::string framework, std::string_view op,
                  std::vector<PropertyMapping> properties = {}) {
    Mapping& mapping = mappings_.emplace_back(std::move(framework), op, name_);
    mapping.properties = std::move(properties);
    return *this;
  }

 private:
  friend class Registry;

  struct Rules {
    std::function<void(const PropertyReader&)> validate;
    std::function<Values(Decomposition&)> decompose;
    std::function<Values(Backward&)> gradient;
  };

  static void give(const Values& results, const opdock_rewrite& rewrite, std::size_t count) {
    for (std::size_t index = 0; index < std::min(count, results.size()); ++index) {
      rewrite.results[index] = results[index].raw();
    }
  }

  static opdock_status call_decompose(void* state, const opdock_rewrite* rewrite) {
    return detail::guard([&] {
      Decomposition node(*rewrite);
      give(static_cast<Rules*>(state)->decompose(node), *rewrite, node.output_count());
    });
  }

  static opdock_status call_gradient(void* state, const opdock_rewrite* rewrite) {
    return detail::guard([&] {
      Backward node(*rewrite);
      const Values results = static_cast<Rules*>(state)->gradient(node);
      for (std::size_t index = results.size(); index < node.input_count(); ++index) {
        require(!node.needs(index), "it has no gradient with respect to input ", index);
      }
      give(results, *rewrite, node.input_count());
    });
  }

  std::vector<std::string> default_input_names() const {
    std::vector<std::string> names{"x", "y", "z", "u", "v", "w"};
    names.resize(arity_ > specs().size() ? arity_ - specs().size() : 1);
    return names;
  }

  void describe_rules(opdock_op& op) {
    if (rules_.validate) {
      op.validate = [](void* state, opdock_properties properties) {
        return detail::guard(
            [&] { static_cast<Rules*>(state)->validate(PropertyReader(properties)); });
      };
    }
    op.decompose = rules_.decompose ? call_decompose : nullptr;
    op.gradient = rules_.gradient ? call_gradient : nullptr;
    op.destroy = detail::destroy<Rules>;
    op.state = new Rules(std::move(rules_));
  }

  [[gnu::cold]] void commit(opdock_registrar* registrar) {
    const std::vector<std::string> names = input_names_ ? *input_names_ : default_input_names();
    opdock_op op{};
    for (const std::string& name : names) {
      op.min_inputs += name.find('?') == std::string::npos ? 1 : 0;
      op.max_inputs = name.ends_with("...") ? any_number : op.max_inputs + 1;
    }
    require(arity_ == 0 || (op.min_inputs == op.max_inputs && op.min_inputs <= arity_ &&
                            arity_ <= op.min_inputs + specs().size()),
            "op '", name_, "': its elementwise function does not fit its inputs and properties");
    const detail::RawNames raw_aliases(aliases_);
    const detail::RawNames raw_inputs(names);
    const detail::RawSpecs raw_specs(specs());
    const detail::RawProperties raw_annotations(annotations_);
    const opdock_kernel raw_kernel = detail::release_kernel(std::move(kernel_));
    op.size = sizeof(op);
    op.name = name_.c_str();
    op.summary = summary_.c_str();
    op.aliases = raw_aliases.get();
    op.input_names = raw_inputs.get();
    op.min_outputs = min_outputs_;
    op.max_outputs = max_outputs_;
    op.properties = raw_specs.get();
    op.families = families_;
    op.number = number_ ? &*number_ : nullptr;
    op.kernel = &raw_kernel;
    op.role = role_;
    op.annotations = raw_annotations.get();
    op.internal = internal_ ? 1 : 0;
    describe_rules(op);
    detail::check(detail::host().add_op(registrar, &op));
    for (const Mapping& mapping : mappings_) {
      detail::commit_mapping(registrar, mapping);
    }
  }

  std::string name_;
  std::string summary_;
  std::vector<std::string> aliases_;
  std::optional<std::vector<std::string>> input_names_;
  std::size_t arity_ = 0;
  std::size_t min_outputs_ = 1;
  std::size_t max_outputs_ = 1;
  std::uint32_t families_ = 0;
  std::optional<std::int64_t> number_;
  std::uint32_t role_ = 0;
  bool internal_ = false;
  Properties annotations_;
  Kernel kernel_;
  Rules rules_;
  std::vector<Mapping> mappings_;
};

}  // namespace opdock
