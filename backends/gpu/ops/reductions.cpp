// Reductions, softmax, layer normalisation and argmax. A line is the elements that are reduced to
// one. A team of `lanes` threads shares each line, and a work group holds as many teams as fit.
// Accesses are coalesced: neighbouring threads are one team if a line is contiguous, and belong to
// neighbouring lines if it is not.
#include "reductions.hpp"

#include <algorithm>
#include <bit>
#include <opdock/shapes/indices.hpp>

#include "gpu/claims.hpp"

namespace opdock::gpu {
namespace {

/// The portable kernels add in double. Here each thread uses Kahan summation instead.
constexpr std::string_view team_functions = R"(
FUNCTION void add_term(float* sum, float* lost, float term) {
  const float corrected = term + *lost;
  const float next = *sum + corrected;
  *lost = fabs(next) < INFINITY ? corrected - (next - *sum) : 0.0f;
  *sum = next;
}
FUNCTION float fold_team(SHARED_POINTER float* partial, int lane, int lanes, int apart, int fold,
                         float own) {
  partial[LOCAL_ID] = own;
  BARRIER();
  for (int reach = lanes / 2; reach > 0; reach /= 2) {
    if (lane < reach) {
      partial[LOCAL_ID] = folded(fold, partial[LOCAL_ID], partial[LOCAL_ID + reach * apart]);
    }
    BARRIER();
  }
  const float total = partial[LOCAL_ID - lane * apart];
  BARRIER();
  return total;
}
#define TEAM_TOTAL(fold, own) fold_team(partial, lane, s.lanes, s.apart, fold, own)
#define FOR_EACH_TERM for (int term = lane; term < terms; term += s.lanes)
)";

/// Teams beyond the last line have no terms, but must still reach every barrier.
constexpr std::string_view team_opening = R"(
  SHARED float partial[GROUP_SIZE];
  const int lane = LOCAL_ID / s.apart % s.lanes;
  const int team = GROUP_ID * (GROUP_SIZE / s.lanes) + LOCAL_ID % s.apart +
                   LOCAL_ID / (s.apart * s.lanes) * s.apart;
  const int line = team < s.lines ? team : 0;
  const int terms = team < s.lines ? s.terms : 0;
  float sum = 0.0f;
  float lost = 0.0f;
)";

void in_teams(Planner& plan, Launch& launch, const AxisSplit& lines, const std::string& body) {
  constexpr std::int64_t terms_per_lane = 8;
  constexpr std::int64_t lines_abreast = 32;
  const auto power_of_two = [](std::int64_t least) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(least)));
  };
  const std::int64_t group = plan.device().group_size();
  const std::int64_t count = lines.outer * lines.inner;
  const std::int64_t abreast = std::min({power_of_two(lines.inner), lines_abreast, group});
  const std::int64_t lanes = std::min(power_of_two(lines.extent / terms_per_lane), group / abreast);
  launch.uses(team_functions)
      .number("lines", count)
      .number("terms", lines.extent)
      .number("lanes", lanes)
      .number("apart", lines.inner == 1 ? 1 : group / lanes);
  plan.in_groups(divide_rounding_up(count, group / lanes), launch, message(team_opening, body));
}

Launch floats_from_to(Place from, Place to) {
  Launch launch;
  launch.reads("x", DType::float32, from).writes("y", DType::float32, to);
  return launch;
}

constexpr std::string_view softmax_body = R"(
#define AT (first + term * s.inner)
#define SCORE (x[AT] * s.scale + (s.masked ? mask[mask_first + term * s.mask_stride] : 0.0f))
  float largest = -INFINITY;
  FOR_EACH_TERM largest = larger(largest, y[AT] = SCORE);
  largest = TEAM_TOTAL(fold_largest, largest);
  FOR_EACH_TERM add_term(&sum, &lost, exp(y[AT] - largest));
  sum = TEAM_TOTAL(fold_sum, sum);
  FOR_EACH_TERM {
    const float shifted = y[AT] - largest;
    const float share = s.logarithm ? shifted - log(sum) : exp(shifted) / sum;
    y[AT] = s.drops_nans && isnan(share) ? 0.0f : share;
  })";

/// Terms are measured from the first, so that a large mean costs no precision.
constexpr std::string_view layer_norm_body = R"(
  const int first = line * s.terms;
  const float origin = x[first];
  FOR_EACH_TERM add_term(&sum, &lost, x[first + term] - origin);
  const float mean = TEAM_TOTAL(fold_sum, sum) / s.terms;
  sum = lost = 0.0f;
  FOR_EACH_TERM {
    const float centered = x[first + term] - origin - mean;
    add_term(&sum, &lost, centered * centered);
  }
  const float factor = 1.0f / sqrt(TEAM_TOTAL(fold_sum, sum) / s.terms + s.epsilon);
  FOR_EACH_TERM {
    float value = (x[first + term] - origin - mean) * factor;
    if (s.has_scale) value *= scale[line * s.scale_stride + term];
    if (s.has_bias) value += bias[line * s.bias_stride + term];
    y[first + term] = value;
  })";

constexpr std::string_view arg_reduce_body = R"(
  GLOBAL const float* line = x + i / s.inner * s.terms * s.inner + i % s.inner;
  int best = 0;
  float holder = line[0];
  for (int term = 1; term < s.terms; ++term) {
    const float rival = line[term * s.inner];
    int wins = rival == holder ? s.select_last : (rival > holder) == (s.largest != 0);
    if (isnan(holder)) wins = s.skip_nan;
    if (isnan(rival)) wins = !s.skip_nan && (s.select_last || !isnan(holder));
    if (wins) {
      best = term;
      holder = rival;
    }
  }
  y[i] = best;)";

Shape without_axis(Shape values, std::size_t axis) {
  values.erase(axis);
  return values;
}

void lower_any_softmax(Planner& plan, bool logarithm) {
  Shape shape = plan.output_shape();
  shape.resize(std::max<std::size_t>(shape.size(), 1), 1);
  add_softmax(plan, {shape, indexed_axis(plan.node, shape.size()), logarithm}, plan.input(0),
              Planner::output());
}

/// A scale or bias as one row, or as a row for each line if it differs between them.
void add_row_parameter(Planner& plan, Launch& launch, const std::string& name, std::size_t input,
                       std::size_t axis) {
  Place place = plan.input(input);
  std::int64_t stride = 0;
  if (place) {
    Shape box = plan.output_shape();
    const Shape strides = broadcast_strides(plan.node.shape(input), box.size());
    if (strides.slice(0, axis) == Shape::filled(axis, 0)) {
      std::fill_n(box.begin(), axis, 1);
    } else {
      stride = element_count(box.slice(axis, box.size()));
    }
    place = made_dense(plan, box, {place, strides});
  }
  launch.reads(name, DType::float32, place)
      .number("has_" + name, place ? 1 : 0)
      .number(name + "_stride", stride);
}

}  // namespace

int fold_named(std::string_view name) {
  if (name == "max" || name == "min") {
    return name == "max" ? 2 : 3;
  }
  return name == "prod" || name == "mul" ? 1 : 0;
}

void reduce_axes(Planner& plan, std::string_view kind, const Shape& shape, const Shape& reduced,
                 Place from, Place to) {
  constexpr std::array<float, 4> neutral{0, 1, -std::numeric_limits<float>::infinity(),
                                         std::numeric_limits<float>::infinity()};
  Shape kept = shape;
  Shape combined = shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (reduced[axis] != 0 ? kept : combined)[axis] = 1;
  }
  const IndexMap lines(kept, {{"first", strides_of(shape)}});
  const IndexMap terms(combined, {{"at", strides_of(shape)}});
  const std::int64_t inner = lines.operands[0].strides.back() == 1 ? lines.dims.back() : 1;
  const std::int64_t count = element_count(combined);
  Launch launch = floats_from_to(from, to);
  launch.number("fold", fold_named(kind))
      .real("neutral", neutral[fold_named(kind)])
      .real("divisor", kind == "mean" ? static_cast<float>(count) : 1);
  std::string body = launch.offsets(lines, "line") + "  sum = s.neutral;\n  FOR_EACH_TERM {\n";
  body += launch.offsets(terms, "term") + R"(
    if (s.fold == fold_sum) add_term(&sum, &lost, x[first + at]);
    else sum = folded(s.fold, sum, x[first + at]);
  }
  sum = TEAM_TOTAL(s.fold, sum);
  if (lane == 0 && team < s.lines) y[line] = sum / s.divisor;)";
  in_teams(plan, launch, {Shape{element_count(kept) / inner, count, inner}, 1}, body);
}

void add_softmax(Planner& plan, const Softmax& softmax, Place from, Place to) {
  const Shape& shape = softmax.shape;
  const AxisSplit lines(shape, softmax.axis);
  const Shape mask = softmax.mask.place ? softmax.mask.strides : Shape::filled(shape.size(), 0);
  Launch launch = floats_from_to(from, to);
  launch.reads("mask", DType::float32, softmax.mask.place)
      .number("masked", softmax.mask.place ? 1 : 0)
      .number("mask_stride", mask[softmax.axis])
      .number("inner", lines.inner)
      .number("logarithm", softmax.logarithm ? 1 : 0)
      .number("drops_nans", softmax.drops_nans ? 1 : 0)
      .real("scale", softmax.scale);
  const IndexMap starts(without_axis(shape, softmax.axis),
                        {{"first", without_axis(strides_of(shape), softmax.axis)},
                         {"mask_first", without_axis(mask, softmax.axis)}});
  const std::string offsets = launch.offsets(starts, "line");
  in_teams(plan, launch, lines, message(offsets, softmax_body));
}

void lower_reduce(Planner& plan) {
  const Inference& node = plan.node;
  const Shape shape = node.shape(0);
  const Shape axes = node.property_or<Shape>("axes", axis_range(0, shape.size()));
  reduce_axes(plan, node.property<std::string_view>("kind"), shape, axis_mask(axes, shape.size()),
              plan.input(0), Planner::output());
}

void lower_softmax(Planner& plan) { lower_any_softmax(plan, false); }

void lower_logsoftmax(Planner& plan) { lower_any_softmax(plan, true); }

void lower_layer_norm(Planner& plan) {
  const Shape shape = plan.output_shape();
  const std::size_t axis = indexed_axis(plan.node, shape.size());
  const std::int64_t width = element_count(shape.slice(axis, shape.size()));
  Launch launch = floats_from_to(plan.input(0), Planner::output());
  launch.real("epsilon", plan.node.property<float>("epsilon"));
  add_row_parameter(plan, launch, "scale", 1, axis);
  add_row_parameter(plan, launch, "bias", 2, axis);
  in_teams(plan, launch, {Shape{element_count(shape) / width, width}, 1},
           std::string(layer_norm_body));
}

void lower_arg_reduce(Planner& plan) {
  const Inference& node = plan.node;
  const Shape shape = node.shape(0);
  const AxisSplit lines(shape, indexed_axis(node, shape.size()));
  Launch launch;
  launch.reads("x", DType::float32, plan.input(0))
      .writes("y", DType::int64, Planner::output())
      .number("terms", lines.extent)
      .number("inner", lines.inner)
      .number("largest", node.property<std::string_view>("kind") == "max" ? 1 : 0)
      .number("select_last", node.property<std::int64_t>("select_last"))
      .number("skip_nan", node.property<std::int64_t>("skip_nan"));
  plan.for_each(lines.outer * lines.inner, launch, arg_reduce_body);
}

}  // namespace opdock::gpu
