// Builds a GraphSpec. Each step is computed as it is added, so whoever adds the next knows the
// shapes of both runs. A *mutation point* is a choice that usually has the value that a rewrite
// looks for, and is sometimes mutated to a near miss.
#pragma once

#include "graph_spec.hpp"
#include "random.hpp"

namespace opdock::test {

class Builder;

/// A shape in each run.
using Extents = std::array<Shape, run_count>;

/// A value of a builder, or nothing.
struct Term {
  explicit operator bool() const { return builder != nullptr; }
  const Samples& samples() const;
  Extents extents() const { return {samples()[0].shape(), samples()[1].shape()}; }
  DType dtype() const { return samples()[0].dtype(); }
  std::size_t rank() const { return samples()[0].rank(); }
  /// In the first run.
  std::int64_t dim(std::int64_t axis) const { return samples()[0].dim(axis); }
  Term apply(const std::string& op, const Properties& properties = {}) const;

  Builder* builder = nullptr;
  std::size_t index = 0;
};

using Terms = std::vector<Term>;

/// The step that was added last is invalid in a run.
struct InvalidStep {};

/// Which sizes of the inputs are symbols.
enum class Symbols : std::uint8_t { none, batch, any };

struct Interval {
  double low = -1;
  double high = 1;
};

class Builder : public Random {
 public:
  explicit Builder(std::uint64_t seed);

  GraphSpec& spec() { return spec_; }
  DType dtype() const { return dtype_; }

  Terms add(const std::string& op, const Terms& inputs, const Properties& properties,
            std::size_t output_count);
  Term add(const std::string& op, const Terms& inputs, const Properties& properties = {}) {
    return add(op, inputs, properties, 1).front();
  }
  /// A commutative op takes its operands in either order. For a difference, that is a mutation.
  Term binary(const std::string& op, Term left, Term right);
  Term fetch(Term value);

  // ---- Sizes ----

  /// Small and often repeated, so that a near miss on another axis is often valid too.
  std::int64_t size();
  /// The shape, and one for the second run in which any axis but the fixed ones may differ.
  Extents varied(const Shape& shape, const Shape& fixed_axes = {});
  /// A shape that broadcasts to this one.
  Extents part_of(const Extents& whole);

  // ---- Sources ----

  Term constant(const Tensor& tensor) { return add_source({Source::constant, {tensor, tensor}}); }
  Term feed(const Samples& samples);
  /// An input whose sizes are all symbols.
  Term feed_unsized(const Samples& samples);
  Term input(const Extents& extents, DType dtype, Interval range = {});
  /// An input in the graph's dtype, which may hold infinities and NaN.
  Term data(const Extents& extents);
  /// Weights if the sizes allow that, and else an input.
  Term operand(const Extents& extents, DType dtype, Interval range = {});
  Tensor noise(const Shape& shape, DType dtype, Interval range);

  // ---- Mutations ----

  /// Mutates the point at this position among those to come, if any, and rarely others after it.
  void begin_pattern(std::optional<std::size_t> mutated_point);
  std::size_t mutation_points() const { return mutation_points_; }
  /// Whether the pattern has been mutated, or is not in float32.
  bool is_mutated() const { return is_mutated_; }
  /// A mutation point: whether to take the near miss.
  bool mutates();
  template <class T>
  T exact_or(T exact, std::initializer_list<T> misses) {
    return mutates() ? one_of(misses) : std::move(exact);
  }
  /// A value inside a pattern, which may be fetched or read a second time.
  Term inner(Term value);
  /// A constant, which may be fed or overridden instead.
  Term weight(const Tensor& tensor);
  Term weights(const Shape& shape, DType dtype, Interval range = {});
  /// A constant for `x`, which may have another value or more axes, or be fed.
  Term number(Term x, double value);
  /// Indices of either width, which may be fed.
  Term indices(const Shape& values);

 private:
  Term add_source(ValueSpec value);
  Term as_noise(Term value);

  GraphSpec spec_;
  DType dtype_;
  Symbols symbols_;
  std::int64_t common_size_;
  bool has_unbounded_data_;
  std::optional<std::size_t> mutated_point_;
  std::size_t mutation_points_ = 0;
  bool is_mutated_ = false;
};

inline const Samples& Term::samples() const { return builder->spec().values[index].samples; }
inline Term Term::apply(const std::string& op, const Properties& properties) const {
  return builder->add(op, {*this}, properties);
}

inline Term operator+(Term x, Term y) { return x.builder->binary("add", x, y); }
inline Term operator-(Term x, Term y) { return x.builder->binary("sub", x, y); }
inline Term operator*(Term x, Term y) { return x.builder->binary("mul", x, y); }
inline Term operator/(Term x, Term y) { return x.builder->binary("div", x, y); }
inline Term operator+(Term x, double y) { return x + x.builder->number(x, y); }
inline Term operator*(Term x, double y) { return x * x.builder->number(x, y); }
inline Term operator/(Term x, double y) { return x / x.builder->number(x, y); }

}  // namespace opdock::test
