// Single ops by name, run eagerly on the runtime's backends. See docs/op-factory.md.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <opdock/api.hpp>
#include <opdock/mapping.hpp>
#include <opdock/property.hpp>
#include <opdock/tensor.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace opdock {

namespace core {
class RuntimeState;
class EagerOp;
struct PreparedCall;
}  // namespace core

/// Positional arguments, which fill an op's properties in order. An empty entry means the default.
using Extra = std::vector<Property>;

/// An op with its own properties and, usually, tensors, whose elements it shares with the caller.
/// Whatever does not depend on those elements is checked before it runs. A method that fails
/// leaves the op as it was.
class Op {
 public:
  /// The registry's own name, even if an alias made it.
  OPDOCK_API const std::string& name() const;

  /// Those that have a value, in declared order.
  OPDOCK_API Properties properties() const;
  /// Sets some properties and leaves the others alone. An empty value restores the default.
  OPDOCK_API Op& set_properties(const Properties& properties);
  /// Replaces the tensors. With no `z` the result, which is output 0, is a new tensor.
  OPDOCK_API Op& bind(std::vector<Tensor> inputs, Tensor z = {}, std::size_t output_count = 1);

  /// Computes the result, into z if there is one, and returns it.
  OPDOCK_API Tensor run() const;
  /// As run, for a reduction over these dimensions.
  OPDOCK_API Tensor run(const Shape& dimensions) const;
  /// Every output that `bind` asked for, as new tensors.
  OPDOCK_API std::vector<Tensor> run_all() const;
  /// The gradient with respect to each input, given that with respect to the result. An input
  /// that is no float gives an empty Tensor.
  OPDOCK_API std::vector<Tensor> gradients(const Tensor& incoming) const;

  /// The mappings that turn a foreign op into this op alone, in every framework.
  OPDOCK_API std::vector<Mapping> mappings() const;
  /// Those of one framework, such as "onnx" or "tensorflow". Fails if there are none.
  OPDOCK_API std::vector<Mapping> mappings(std::string_view framework) const;
  /// The op's names in one framework ("Name" or "domain::Name"). Fails if it has none.
  OPDOCK_API std::vector<std::string> foreign_names(std::string_view framework) const;

 private:
  friend class Factory;

  Op(std::shared_ptr<core::RuntimeState> runtime, core::EagerOp& op)
      : runtime_(std::move(runtime)), op_(&op) {}

  void prepare();

  std::shared_ptr<core::RuntimeState> runtime_;
  core::EagerOp* op_;
  /// By declared position; empty where the default holds, and none at all if it does everywhere.
  std::vector<Tensor> given_;
  std::vector<Tensor> inputs_;
  Tensor z_;
  std::size_t output_count_ = 1;
  std::shared_ptr<const core::PreparedCall> prepared_;
};

/// The number of a scalar op. An integer stays exact, whatever its size.
struct ScalarValue {
  ScalarValue(double number) : value(number) {}
  template <std::signed_integral T>
  ScalarValue(T number) : value(std::int64_t{number}) {}
  template <std::unsigned_integral T>
  ScalarValue(T number) : value(std::uint64_t{number}) {}

  std::variant<std::int64_t, std::uint64_t, double> value;
};

/// The optional arguments of a loss.
struct LossOptions {
  Tensor weights = {};
  Property mode = {};  ///< a reduction mode, by number or name
  Extra parameters = {};
};

/// Makes ops by family and name; it knows the families, and plugins supply the names. An empty
/// Tensor stands for an argument that is left out. Every error names the op.
class Factory {
 public:
  /// Without z, the result overwrites x.
  OPDOCK_API Op transform(std::string_view name, const Tensor& x, const Tensor& y = {},
                          const Tensor& z = {}, const Extra& extra = {}) const;
  Op transform(std::string_view name, const Tensor& x, const Extra& extra) const {
    return transform(name, x, {}, {}, extra);
  }

  /// Without z, the result overwrites x. y is not used.
  OPDOCK_API Op scalar(std::string_view name, const Tensor& x, const Tensor& y, const Tensor& z,
                       const Extra& extra, const ScalarValue& value) const;
  Op scalar(std::string_view name, const Tensor& x, const ScalarValue& value) const {
    return scalar(name, x, {}, {}, {}, value);
  }
  Op scalar(std::string_view name, const Tensor& x, const Extra& extra,
            const ScalarValue& value) const {
    return scalar(name, x, {}, {}, extra, value);
  }
  Op scalar(std::string_view name, const Tensor& x, const Tensor& y,
            const ScalarValue& value) const {
    return scalar(name, x, y, {}, {}, value);
  }
  Op scalar(std::string_view name, const Tensor& x, const Tensor& y, const Tensor& z,
            const ScalarValue& value) const {
    return scalar(name, x, y, z, {}, value);
  }

  /// Without z, the result is a new tensor. Give the dimensions to Op::run.
  OPDOCK_API Op accumulation(std::string_view name, const Tensor& x, const Tensor& y = {},
                             const Tensor& z = {}, const Extra& extra = {}) const;
  /// As accumulation. y is not used.
  OPDOCK_API Op index_accumulation(std::string_view name, const Tensor& x, const Tensor& y = {},
                                   const Tensor& z = {}, const Extra& extra = {}) const;

  /// y lies along these dimensions of x. Without z, the result overwrites x.
  OPDOCK_API Op broadcast(std::string_view name, const Tensor& x, const Tensor& y, const Tensor& z,
                          const Extra& extra, const Shape& dimensions) const;
  Op broadcast(std::string_view name, const Tensor& x, const Tensor& y,
               const Shape& dimensions) const {
    return broadcast(name, x, y, {}, {}, dimensions);
  }
  Op broadcast(std::string_view name, const Tensor& x, const Tensor& y, const Tensor& z,
               const Shape& dimensions) const {
    return broadcast(name, x, y, z, {}, dimensions);
  }

  /// The result is a new tensor.
  OPDOCK_API Op loss(std::string_view name, const Tensor& labels, const Tensor& predictions,
                     const LossOptions& options = {}) const;
  /// x is the forward op's input, y the incoming gradient, and z receives the result.
  OPDOCK_API Op gradient(std::string_view name, const Tensor& x, const Tensor& y,
                         const Tensor& z) const;
  /// Without z, the result is a new tensor.
  OPDOCK_API Op shape(std::string_view name, const Tensor& x, const Tensor& z = {},
                      const Extra& extra = {}) const;

  /// Any op of the registry, with default properties and no tensors.
  OPDOCK_API Op op(std::string_view name) const;
  /// The op's number within its family. Fails if the name is unknown or has no number.
  OPDOCK_API std::int64_t op_number(std::string_view name) const;
  /// As op_number, but -1 where that fails.
  OPDOCK_API std::int64_t op_number_if_exists(std::string_view name) const;

 private:
  friend class Runtime;
  struct Request;

  explicit Factory(std::shared_ptr<core::RuntimeState> runtime) : runtime_(std::move(runtime)) {}

  Op create(const Request& request) const;

  std::shared_ptr<core::RuntimeState> runtime_;
};

}  // namespace opdock
