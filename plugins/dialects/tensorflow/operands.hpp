// The rank checks and data formats that TensorFlow's ops share.
#pragma once

#include <cstddef>
#include <opdock/compose/layout.hpp>
#include <opdock/limits.hpp>
#include <opdock/rewrite.hpp>
#include <string_view>

namespace opdock::dialects {

inline Value zero_like(Value x) { return x.graph().constant(Tensor::zeros(x.dtype(), {})); }

/// 0, 1, 2, ... in the shape of x, as int64.
inline Value flat_positions(Value x) {
  return reshape_like(positions_below(x.apply("size_of")), x);
}

/// Returns x, and fails if it has another rank.
inline Value of_rank(Value x, std::size_t rank, const char* title) {
  const Type type = x.type();
  require(!type.ranked || type.shape.size() == rank, title, " must have rank ", rank, ", but is ",
          type);
  if (type.ranked) {
    return x;
  }
  check_limit(Limit::rank, rank, title);
  return x.apply("ensure_shape", {{"shape", Shape::filled(rank, unknown_dim)}});
}

/// A property that says how many outputs an op has. The node may use only the first of them.
inline std::size_t declared_output_count(const Decomposition& node, const char* property) {
  const auto count = node.property<std::size_t>(property);
  if (count > node.output_count()) {
    check_limit(Limit::expansion, count, "the number of outputs");
  }
  return count;
}

/// The layout that the property `data_format` names, such as NHWC or NCDHW.
class DataFormat : public DataLayout {
 public:
  explicit DataFormat(const PropertyReader& properties)
      : DataFormat(properties.property<std::string_view>("data_format")) {}

  Shape spatial_axes() const { return order().slice(2, rank()); }
  /// Checks the rank of x too.
  Value to_channels_first(Value x) const {
    return DataLayout::to_channels_first(of_rank(x, rank(), "the input"));
  }

 private:
  explicit DataFormat(std::string_view name) : DataLayout(name.size() - 2, name.ends_with('C')) {}
};

}  // namespace opdock::dialects
