#include "padding_regions.hpp"

#include <algorithm>
#include <numeric>

namespace opdock::cpu {
namespace {

struct Interval {
  Index size() const { return end - begin; }

  Index begin;
  Index end;
};

/// The outputs along an axis for which a tap falls on the input.
Interval outputs_reached(const ConvGeometry& geometry, std::size_t axis, Index tap) {
  const Window& window = geometry.window;
  const auto outputs_before = [&](Index coordinate) {
    const Index distance = coordinate + window.pad_begin[axis] - (tap * window.dilations[axis]);
    return std::min(divide_rounding_up(std::max<Index>(distance, 0), window.strides[axis]),
                    window.output[axis]);
  };
  return {outputs_before(0), outputs_before(geometry.input[axis + 1])};
}

/// Outputs along one axis that all read the same taps.
struct Stretch {
  Interval outputs;
  Interval taps;
};

std::vector<Stretch> stretches_along(const ConvGeometry& geometry, std::size_t axis) {
  const Index size = geometry.window.size[axis];
  std::vector<Index> cuts{0, geometry.window.output[axis]};
  for (Index tap = 0; tap < size; ++tap) {
    const Interval reached = outputs_reached(geometry, axis, tap);
    cuts.insert(cuts.end(), {reached.begin, reached.end});
  }
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  std::vector<Stretch> stretches;
  for (std::size_t index = 0; index + 1 < cuts.size(); ++index) {
    Interval taps{0, 0};
    for (Index tap = 0; tap < size; ++tap) {
      const Interval reached = outputs_reached(geometry, axis, tap);
      if (reached.begin <= cuts[index] && cuts[index] < reached.end) {
        taps = {taps.size() == 0 ? tap : taps.begin, tap + 1};
      }
    }
    stretches.push_back({{cuts[index], cuts[index + 1]}, taps});
  }
  return stretches;
}

/// `chosen` has one stretch for each axis.
Region region_of(const ConvGeometry& whole, Index inputs, RowLayout pixels,
                 const std::vector<Stretch>& chosen) {
  Window window = whole.window;
  const Shape tap_strides = strides_of(window.size);
  Index first_tap = 0;
  Index output_offset = 0;
  for (std::size_t axis = 0; axis < chosen.size(); ++axis) {
    const auto& [outputs, taps] = chosen[axis];
    const Index start = (outputs.begin * window.strides[axis]) +
                        (taps.begin * window.dilations[axis]) - window.pad_begin[axis];
    window.pad_begin[axis] = taps.size() > 0 ? -start : 0;
    window.pad_end[axis] = 0;
    window.size[axis] = taps.size();
    window.output[axis] = pixels.dims[axis + 1] = outputs.size();
    first_tap += taps.begin * tap_strides[axis];
    output_offset += outputs.begin * pixels.strides[axis + 1];
  }
  Region region{{whole.input, window}, {}, std::move(pixels), output_offset};
  Index next = 0;
  for (Index index = 0; index < element_count(window.size); ++index) {
    const Index tap = first_tap + offset_of(index, window.size, tap_strides);
    if (tap > next) {
      region.runs.push_back({Run::skipped, (tap - next) * inputs});
    }
    region.runs.push_back({region.patches.tap_offsets()[index], inputs});
    next = tap + 1;
  }
  return region;
}

/// Compares estimates of the time, in multiply-adds.
bool is_worth_cutting(const ConvGeometry& geometry, const Region& whole, Index tap_cost,
                      const std::vector<std::vector<Stretch>>& stretches) {
  constexpr double max_regions = 64;
  constexpr double cost_of_copied_byte = 4;
  constexpr double cost_of_region = 1 << 16;
  /// Reading a tap's weights takes as long as multiplying so many more pixels by them.
  constexpr double reading_pixels = 16;
  double regions = 1;
  double taps = 1;
  for (const std::vector<Stretch>& along : stretches) {
    regions *= static_cast<double>(along.size());
    taps *= std::accumulate(along.begin(), along.end(), 0.0, [](double sum, const Stretch& next) {
      return sum + static_cast<double>(next.taps.size());
    });
  }
  const auto pixels = static_cast<double>(element_count(whole.pixels.dims));
  const auto all_taps = static_cast<double>(whole.runs.size());
  const double skipped = pixels * all_taps * (1 - share_of_taps_inside(geometry));
  const double saved = (skipped * static_cast<double>(tap_cost)) +
                       (static_cast<double>(whole.patches.scratch_bytes()) * cost_of_copied_byte);
  const double added = ((taps - all_taps) * reading_pixels * static_cast<double>(tap_cost)) +
                       ((regions - 1) * cost_of_region);
  return regions <= max_regions && saved > added;
}

}  // namespace

double share_of_taps_inside(const ConvGeometry& geometry) {
  const Window& window = geometry.window;
  double share = 1;
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) {
    double inside = 0;
    for (Index tap = 0; tap < window.size[axis]; ++tap) {
      inside += static_cast<double>(outputs_reached(geometry, axis, tap).size());
    }
    share *= inside / static_cast<double>(std::max<Index>(window.size[axis], 1)) /
             static_cast<double>(window.output[axis]);
  }
  return share;
}

std::vector<Region> regions_of(const ConvGeometry& geometry, const FilterLayout& layout,
                               Index tap_cost) {
  constexpr Index max_taps = 256;
  const Window& window = geometry.window;
  Shape dims{geometry.input[0]};
  dims.append(window.output);
  Shape strides = strides_of(dims);
  for (Index& stride : strides) {
    stride *= layout.groups * layout.outputs;
  }
  Region whole{{geometry.input, window}, {}, geometry.pixels.value_or(RowLayout{dims, strides}), 0};
  whole.runs = whole.patches.runs(layout.inputs);
  if (whole.patches.scratch_bytes() == 0 || std::ssize(whole.runs) > max_taps) {
    return {whole};
  }
  std::vector<std::vector<Stretch>> stretches;
  Shape counts;
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) {
    counts.push_back(std::ssize(stretches.emplace_back(stretches_along(geometry, axis))));
  }
  if (!is_worth_cutting(geometry, whole, tap_cost, stretches)) {
    return {whole};
  }
  std::vector<Region> regions;
  Shape position = Shape::filled(counts.size(), 0);
  std::vector<Stretch> chosen(counts.size());
  do {
    for (std::size_t axis = 0; axis < counts.size(); ++axis) {
      chosen[axis] = stretches[axis][position[axis]];
    }
    regions.push_back(region_of(geometry, layout.inputs, whole.pixels, chosen));
  } while (next_index(position, counts));
  return regions;
}

}  // namespace opdock::cpu
