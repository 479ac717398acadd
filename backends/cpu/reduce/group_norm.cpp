// Instance and group normalisation, in NCHW or NHWC. Both reach the backend as a layer_norm of
// [batch, groups, ...], perhaps between two reshapes, and then a scale and a shift.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <opdock/fusion/node_queries.hpp>
#include <opdock/shapes/sizes.hpp>
#include <vector>

#include "claims.hpp"

namespace opdock::cpu {
namespace {

struct GroupNorm {
  Index groups;
  double epsilon;
  bool is_nhwc;
  /// For each channel.
  std::vector<double> scale;
  std::vector<double> shift;
};

/// Three passes: the deviations of each channel, the affine map of each, and the result.
class GroupNormPlan {
 public:
  GroupNormPlan(std::shared_ptr<const GroupNorm> norm, const NormKernels& kernels, Dims dims)
      : norm_(std::move(norm)),
        kernels_(kernels),
        channels_(std::ssize(norm_->scale)),
        images_(dims[0]),
        pixels_(element_count(dims.subspan(1)) / channels_),
        parts_(norm_->is_nhwc ? std::clamp<Index>(pixels_ / grain_for(channels_), 1, max_parts)
                              : 1) {}

  std::size_t scratch_bytes() const {
    return images_ * channels_ * ((2 * (parts_ + 1) * sizeof(double)) + (3 * sizeof(float)));
  }

  void operator()(const Call& call) const {
    if (call.input(0).size() == 0) {
      return;
    }
    const Index planes = images_ * channels_;
    Work work{.x = call.input(0).data<float>(), .y = call.output(0).data<float>()};
    work.sums = call.scratch().data_as<double>();
    work.squares = work.sums + (planes * parts_);
    work.means = work.squares + (planes * parts_);
    work.exact_factors = work.means + planes;
    work.centres = reinterpret_cast<float*>(work.exact_factors + planes);
    work.factors = work.centres + planes;
    work.shifts = work.factors + planes;

    const Index tasks = norm_->is_nhwc ? images_ * parts_ : planes;
    const Index grain = grain_for(call.input(0).size() / tasks);
    const Threads threads = call.threads();
    threads.parallel_for(tasks, grain, [&](Index begin, Index end) { measure(work, begin, end); });
    std::atomic<bool> fits_floats = true;
    const Index group_cost = 4 * parts_ * channels_ / norm_->groups;
    threads.parallel_for(images_ * norm_->groups, grain_for(group_cost),
                         [&](Index begin, Index end) {
                           for (Index group = begin; group < end; ++group) {
                             if (!find_map(work, group)) {
                               fits_floats = false;
                             }
                           }
                         });
    if (fits_floats) {
      threads.parallel_for(tasks, grain, [&](Index begin, Index end) { apply(work, begin, end); });
    } else {
      threads.parallel_for(planes, grain_for(pixels_),
                           [&](Index begin, Index end) { apply_in_doubles(work, begin, end); });
    }
  }

 private:
  /// In NHWC, threads share an image by parts, whose number does not depend on theirs.
  static constexpr Index max_parts = 16;

  struct Work {
    const float* x;
    float* y;
    /// [image, part, channel], about the channel's first pixel.
    double* sums = nullptr;
    double* squares = nullptr;
    /// [image, channel], as are the rest.
    double* means = nullptr;
    double* exact_factors = nullptr;
    float* centres = nullptr;
    float* factors = nullptr;
    float* shifts = nullptr;
  };

  /// The position of the first pixel of a channel of an image.
  Index plane_start(Index image, Index channel) const {
    return (image * channels_ * pixels_) + (norm_->is_nhwc ? channel : channel * pixels_);
  }
  /// The first pixel of a part, counted through all images.
  Index part_start(Index task) const {
    return task / parts_ * pixels_ + task % parts_ * pixels_ / parts_;
  }

  void measure(const Work& work, Index begin, Index end) const {
    for (Index task = begin; task < end; ++task) {
      if (norm_->is_nhwc) {
        double* sums = work.sums + (task * channels_);
        double* squares = work.squares + (task * channels_);
        std::fill_n(sums, channels_, 0.0);
        std::fill_n(squares, channels_, 0.0);
        kernels_.column_deviations(work.x + (part_start(task) * channels_),
                                   part_start(task + 1) - part_start(task), channels_,
                                   work.x + plane_start(task / parts_, 0), sums, squares);
      } else {
        const float* plane = work.x + (task * pixels_);
        const Deviations deviations = kernels_.row_deviations(plane, pixels_, *plane);
        work.sums[task] = deviations.sum;
        work.squares[task] = deviations.squares;
      }
    }
  }

  /// Returns whether floats have the range to apply the group's map. They pass a NaN on alike.
  bool find_map(const Work& work, Index group) const {
    const Index size = channels_ / norm_->groups;
    const Index image = group / norm_->groups;
    const Index first = group % norm_->groups * size;
    const auto pixels = static_cast<double>(pixels_);
    double* means = work.means + (image * channels_);
    double mean = 0;
    double variance = 0;
    for (Index channel = first; channel < first + size; ++channel) {
      Deviations all;
      for (Index part = image * parts_; part < (image + 1) * parts_; ++part) {
        all.sum += work.sums[(part * channels_) + channel];
        all.squares += work.squares[(part * channels_) + channel];
      }
      const double offset = all.sum / pixels;
      means[channel] = work.x[plane_start(image, channel)] + offset;
      mean += means[channel];
      variance += std::max((all.squares / pixels) - (offset * offset), 0.0);
    }
    mean /= static_cast<double>(size);
    for (Index channel = first; channel < first + size; ++channel) {
      variance += (means[channel] - mean) * (means[channel] - mean);
    }
    variance /= static_cast<double>(size);
    const double factor = 1 / std::sqrt(variance + norm_->epsilon);
    constexpr double max_variance = 1e50;
    bool fits = variance < max_variance;
    for (Index channel = first; channel < first + size; ++channel) {
      const Index plane = (image * channels_) + channel;
      const double exact = factor * norm_->scale[channel];
      work.means[plane] = mean;
      work.exact_factors[plane] = exact;
      work.centres[plane] = static_cast<float>(mean);
      work.factors[plane] = static_cast<float>(exact);
      work.shifts[plane] =
          static_cast<float>(norm_->shift[channel] - ((mean - work.centres[plane]) * exact));
      fits = fits && (exact == 0 || std::isnormal(work.factors[plane]));
    }
    return fits || std::isnan(variance);
  }

  void apply(const Work& work, Index begin, Index end) const {
    const auto rows = [&](Index first, Index count, Index length, Index plane) {
      return AffineRows{
          work.x + (first * length), work.y + (first * length), count, length, work.centres + plane,
          work.factors + plane,      work.shifts + plane};
    };
    if (!norm_->is_nhwc) {
      kernels_.affine_by_row(rows(begin, end - begin, pixels_, begin));
      return;
    }
    for (Index task = begin; task < end; ++task) {
      kernels_.affine_by_column(rows(part_start(task), part_start(task + 1) - part_start(task),
                                     channels_, task / parts_ * channels_));
    }
  }

  void apply_in_doubles(const Work& work, Index begin, Index end) const {
    const Index step = norm_->is_nhwc ? channels_ : 1;
    for (Index plane = begin; plane < end; ++plane) {
      const Index first = plane_start(plane / channels_, plane % channels_);
      const double shift = norm_->shift[plane % channels_];
      for (Index at = first; at < first + (pixels_ * step); at += step) {
        const double deviation = work.x[at] - work.means[plane];
        work.y[at] = static_cast<float>((deviation * work.exact_factors[plane]) + shift);
      }
    }
  }

  std::shared_ptr<const GroupNorm> norm_;
  const NormKernels& kernels_;
  Index channels_;
  Index images_;
  Index pixels_;
  Index parts_;
};

/// The elements of a finite constant that varies along no other axis of `value` than axis 1.
std::vector<double> along_axis_one(Value constant, Value value) {
  if (!constant.is_constant() || constant.rank() > value.rank()) {
    return {};
  }
  const Index size = constant.constant().size();
  const std::size_t missing = value.rank() - constant.rank();
  if (size != 1 &&
      (missing > 1 || constant.dim(missing == 0 ? 1 : 0) != size || value.shape()[1] != size)) {
    return {};
  }
  std::vector<double> numbers = constant.constant().to_vector<double>();
  const bool is_finite = std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
  return is_finite ? numbers : std::vector<double>();
}

/// Folds the scales and shifts that follow a value into the norm, and returns the last result.
Value fold_affine_maps(Value value, GroupNorm& norm) {
  for (Node user = value.only_user(); user.is("mul") || user.is("add"); user = value.only_user()) {
    const std::vector<double> numbers = along_axis_one(other_operand(user, value), value);
    if (numbers.empty()) {
      break;
    }
    const bool scales = user.is("mul");
    for (std::size_t channel = 0; channel < norm.scale.size(); ++channel) {
      const double number = numbers[channel / (norm.scale.size() / numbers.size())];
      norm.scale[channel] *= scales ? number : 1;
      norm.shift[channel] = scales ? norm.shift[channel] * number : norm.shift[channel] + number;
    }
    value = user.output();
  }
  return value;
}

/// Whether a reshape only divides the channels of each image into groups.
bool groups_channels(Node reshape) {
  if (!reshape.is("reshape") || !reshape.input(0).type().ranked) {
    return false;
  }
  const Shape from = reshape.input(0).shape();
  const Shape to = reshape.output().shape();
  // Fixed sizes on only one side are a check that must stay.
  const auto is_fixed = [](const Shape& dims) { return is_known(dims.slice(2, dims.size())); };
  return from.size() > 2 && same_dims(from.slice(0, 1), to.slice(0, 1)) && from[1] > 0 &&
         from[1] % to[1] == 0 && is_fixed(from) == is_fixed(to);
}

/// Whether the rest of a group norm follows: scales and shifts, and a reshape to the shape of x.
bool is_reshaped_back(Value value, Value x) {
  Node user = value.only_user();
  for (; user.is("mul") || user.is("add"); user = value.only_user()) {
    if (along_axis_one(other_operand(user, value), value).empty()) {
      return false;
    }
    value = user.output();
  }
  return user.is("reshape") && user.input(0) == value && user.output().type().ranked &&
         same_dims(user.output().shape(), x.shape());
}

}  // namespace

void claim_group_norm(Node node, const Kernels& kernels, NhwcLayout& layout) {
  constexpr Index max_channels = 1 << 16;
  const Value grouped = node.input(0);
  if (grouped.dtype() != DType::float32 || node.input(1) || node.input(2) || grouped.rank() < 3 ||
      normalize_axis(node.property<Index>("axis"), grouped.rank()) != 2 || grouped.shape()[1] < 1) {
    return;
  }
  const Node reshape = grouped.producer();
  const bool has_groups =
      groups_channels(reshape) && is_reshaped_back(node.output(), reshape.input(0));
  const Value x = has_groups ? reshape.input(0) : grouped;
  const Index channels = x.dim(1);
  if (channels > max_channels) {
    return;
  }
  // In NHWC a vector lies along the channels, and fewer would leave it nearly empty.
  constexpr Index min_nhwc_channels = 5;
  const bool is_nhwc = channels >= min_nhwc_channels && is_permuted_from_nhwc(x);
  GroupNorm norm{grouped.dim(1), node.property<double>("epsilon"), is_nhwc,
                 std::vector<double>(channels, 1), std::vector<double>(channels, 0)};
  Value result = fold_affine_maps(node.output(), norm);
  if (has_groups) {
    result = fold_affine_maps(result.only_user().output(), norm);
  }
  // Without a map to fold, or with planes of less than a few vectors, layer_norm does as well.
  const Index pixels = element_count(x.shape().slice(2, x.rank()));
  if (!is_nhwc && (result == node.output() || (is_known(pixels) && pixels < 32))) {
    return;
  }
  Kernel kernel;
  kernel.add(Trait::in_place);
  kernel.infer = [](const Inference& inference) {
    inference.set_output(0, DType::float32, inference.shape(0));
  };
  kernel.plan = [shared = std::make_shared<const GroupNorm>(std::move(norm)),
                 &kernels](const Inference& inference) {
    const GroupNormPlan plan(shared, kernels.norms, inference.known_shape(0));
    return Plan{plan, plan.scratch_bytes()};
  };
  const Value input = is_nhwc ? layout.to_nhwc(x, x.rank()) : x;
  const Value output =
      x.graph().add_compiled("group_norm", std::move(kernel), {input}, node).front();
  Graph::replace(result, is_nhwc ? layout.to_nchw(output) : output);
}

}  // namespace opdock::cpu
