// Ops on the diagonals of matrices. Diagonal 0 is the main one, and positive ones lie above it.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/registration.hpp>
#include <span>
#include <string_view>

#include "operands.hpp"

namespace opdock::dialects {
namespace {

/// The diagonals from `lowest` to `highest`.
struct Band {
  explicit Band(Value k) {
    require(!k || k.dtype() == DType::int32, "k must be int32");
    const Shape limits = k ? constant_integers(k) : Shape{0};
    require(limits.size() == 1 || limits.size() == 2, "k must hold one or two diagonals");
    lowest = limits[0];
    highest = limits.back();
    require(lowest <= highest, "diagonal ", lowest, " lies above diagonal ", highest);
  }

  /// Only MatrixDiag accepts diagonals that lie outside its matrices.
  const Band& within(Value matrices) const {
    require(
        (lowest > -matrices.dim(-2) || lowest == 0) && (highest < matrices.dim(-1) || highest == 0),
        "diagonals ", lowest, " to ", highest, " do not fit ", matrices.type());
    return *this;
  }

  std::int64_t count() const { return highest - lowest + 1; }
  /// A single diagonal is packed with no axis for the count.
  std::int64_t packed_rank() const { return count() == 1 ? 1 : 2; }
  /// The rows and columns of a matrix that the band's longest diagonal does not reach.
  std::int64_t spare_rows() const { return -std::min<std::int64_t>(highest, 0); }
  std::int64_t spare_columns() const { return std::max<std::int64_t>(lowest, 0); }

  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};

/// A band of a matrix as rows of one length, the highest diagonal first.
struct PackedBand {
  static constexpr std::int64_t no_element = -1;

  PackedBand(const Band& band, Value matrices, std::string_view align) {
    const std::int64_t rows = matrices.dim(-2);
    const std::int64_t columns = matrices.dim(-1);
    const std::int64_t longest = std::min(rows - band.spare_rows(), columns - band.spare_columns());
    require(longest >= 0, "diagonals ", band.lowest, " to ", band.highest, " do not fit ",
            matrices.type());
    elements =
        Tensor(DType::int64, band.count() == 1 ? Shape{longest} : Shape{band.count(), longest});
    const std::span<std::int64_t> entries = elements.values<std::int64_t>();
    std::ranges::fill(entries, no_element);
    for (std::int64_t diagonal = band.lowest; longest > 0 && diagonal <= band.highest; ++diagonal) {
      const std::int64_t row = std::max<std::int64_t>(-diagonal, 0);
      const std::int64_t column = std::max<std::int64_t>(diagonal, 0);
      const std::int64_t length = std::min(rows - row, columns - column);
      const bool is_left = diagonal >= 0 ? align.starts_with("LEFT") : align.ends_with("LEFT");
      const std::int64_t first =
          ((band.highest - diagonal) * longest) + (is_left ? 0 : longest - length);
      for (std::int64_t step = 0; step < length; ++step) {
        entries[first + step] = ((row + step) * columns) + column + step;
      }
    }
  }

  /// The row-major position in the matrix of each entry, or no_element.
  Tensor elements;
};

/// x with its last `count` axes in another shape.
Value with_last_axes(Value x, std::int64_t count, const Shape& sizes) {
  const Value leading = x.apply("shape_of", {{"end", -count}});
  return x.graph().add("reshape", {x, concat({leading, x.graph().integers(sizes)})});
}

Value elements_of(Value matrices) {
  return with_last_axes(matrices, 2, {multiply_dims(matrices.dim(-2), matrices.dim(-1))});
}

/// As an index, no_element names the last element, which holds the padding.
Value decompose_band_of(const Decomposition& node) {
  const Graph graph = node.graph();
  const Value x = node.input(0);
  const PackedBand packed(Band(node.input(1)).within(x), x,
                          node.property<std::string_view>("align"));
  const Value elements = node.add(
      "pad", {elements_of(x), graph.integers({0, 1}), node.input(2), graph.integers({-1})});
  return gather(elements, graph.constant(packed.elements), -1);
}

Value with_band(Value x, Value diagonals, const Band& band, std::string_view align) {
  require(band.count() == 1 || diagonals.dim(-2) == band.count(), "expected ", band.count(),
          " diagonals, but got ", diagonals.type());
  const PackedBand packed(band, x, align);
  const std::span<const std::int64_t> elements = packed.elements.values<std::int64_t>();
  const std::int64_t entry_count = std::ssize(elements);
  require(diagonals.dim(-1) == packed.elements.dim(-1), "the diagonals must end in shape ",
          packed.elements.shape(), ", but are ", diagonals.type());
  const Tensor table(DType::int64, {x.dim(-2), x.dim(-1)});
  const std::span<std::int64_t> sources = table.values<std::int64_t>();
  std::iota(sources.begin(), sources.end(), entry_count);
  for (std::int64_t entry = 0; entry < entry_count; ++entry) {
    if (elements[entry] != PackedBand::no_element) {
      sources[elements[entry]] = entry;
    }
  }
  const Value entries = with_last_axes(diagonals, band.packed_rank(), {entry_count});
  return gather(concat({entries, elements_of(x)}, -1), x.graph().constant(table), -1);
}

/// A size of -1 is the least that holds the band, and two of them give a square.
Shape matrix_for(const Decomposition& node, const Band& band) {
  const std::int64_t longest = node.input(0).dim(-1);
  const Shape least{add_dims(longest, band.spare_rows()), add_dims(longest, band.spare_columns())};
  Shape sizes;
  for (const Value size : {node.input(2), node.input(3)}) {
    sizes.push_back(size ? size.constant().scalar<std::int64_t>() : -1);
  }
  if (sizes == Shape{-1, -1}) {
    return Shape::filled(2, std::max(least[0], least[1]));
  }
  require(sizes[0] >= -1 && sizes[1] >= -1, "a matrix cannot have shape ", list_text(sizes));
  return {sizes[0] == -1 ? least[0] : sizes[0], sizes[1] == -1 ? least[1] : sizes[1]};
}

Value decompose_matrix_of(const Decomposition& node) {
  const Value diagonals = node.input(0);
  const Band band(node.input(1));
  const Value shape = concat({diagonals.apply("shape_of", {{"end", -band.packed_rank()}}),
                              node.graph().integers(matrix_for(node, band))});
  const Value padding = node.input(4) ? node.input(4) : zero_like(diagonals);
  return with_band(node.add("broadcast", {padding, shape}), diagonals, band,
                   node.property<std::string_view>("align"));
}

Value decompose_tensor_diagonal(const Decomposition& node) {
  const Value shape = node.input(0).apply("shape_of");
  const Value matrix = flattened(node.input(0)).apply("tensorflow.MatrixDiag");
  return node.add("reshape", {matrix, concat({shape, shape})});
}

Value decompose_tensor_diagonal_part(const Decomposition& node) {
  const Shape shape = node.input(0).known_shape();
  const Shape half = shape.slice(0, shape.size() / 2);
  require(half == shape.slice(half.size(), shape.size()), "the halves of shape ", shape, " differ");
  const Value matrix = reshape_to(node.input(0), {element_count(half), element_count(half)});
  return reshape(matrix.apply("tensorflow.MatrixDiagPart"), half);
}

Value decompose_band_part(const Decomposition& node) {
  const auto reach = [&](std::size_t input) {
    const Value given = cast_to(node.input(input), DType::int64);
    const Value all = int64_constant(node.graph(), std::numeric_limits<std::int64_t>::max());
    return node.add("where", {node.add("less", {given, given.like(0)}), all, given});
  };
  const Value upper = node.add("trilu", {node.input(0), -reach(1)});
  const Value band = node.add("trilu", {upper, reach(2)}, {{"upper", false}});
  const auto if_within = [&](Value result, std::size_t input, std::int64_t axis) {
    const Value count = cast_to(node.input(input), DType::int64);
    if (count.is_constant() && count.constant().scalar<std::int64_t>() <= 0) {
      return result;
    }
    const Value size = size_along(node.input(0), axis);
    return with_assertion(result, node.add("less_equal", {count, size}),
                          "the band has more diagonals than the matrix");
  };
  return if_within(if_within(band, 1, -2), 2, -1);
}

[[gnu::cold]] OpBuilder& band_op(Registry& registry, const char* name, const char* summary) {
  return registry.op(name, summary)
      .property("align", "RIGHT_LEFT")
      .one_of({"LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"});
}

}  // namespace

OPDOCK_REGISTER(diagonals, registry) {
  band_op(registry, "tensorflow.MatrixDiagPart", "The diagonals k of each matrix, padded alike")
      .inputs({"x", "k?", "padding?"})
      .decompose(decompose_band_of);
  band_op(registry, "tensorflow.MatrixSetDiag", "Each matrix with its diagonals k replaced")
      .inputs({"x", "diagonals", "k?"})
      .decompose([](const Decomposition& node) {
        return with_band(node.input(0), node.input(1), Band(node.input(2)).within(node.input(0)),
                         node.property<std::string_view>("align"));
      });
  band_op(registry, "tensorflow.MatrixDiag", "Matrices with these diagonals k, padded elsewhere")
      .inputs({"diagonals", "k?", "rows?", "columns?", "padding?"})
      .decompose(decompose_matrix_of);
  registry.op("tensorflow.Diag", "y[i..., i...] = x[i...], and 0 elsewhere")
      .decompose(decompose_tensor_diagonal);
  registry.op("tensorflow.DiagPart", "y[i...] = x[i..., i...]")
      .decompose(decompose_tensor_diagonal_part);
  registry
      .op("tensorflow.MatrixBandPart",
          "Keeps so many diagonals below and above the main one; a negative count keeps all")
      .inputs({"x", "lower", "upper"})
      .decompose(decompose_band_part);
}

}  // namespace opdock::dialects
