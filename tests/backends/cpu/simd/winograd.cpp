// Winograd's transforms, which together must make a convolution, and its GEMMs.
#include <functional>

#include "check.hpp"

namespace opdock::cpu::test {
namespace {

Array<float> sizes_of_noise(Index count) {
  Array<float> sizes = noise(count);
  std::ranges::transform(sizes, sizes.begin(), [](float value) { return std::abs(value); });
  return sizes;
}

/// One tile of a depthwise convolution. At an edge, the patch's first row and last column are
/// beyond the image, and so are the tile's last row and column.
void expect_winograd_tile(const Kernels& kernels, Index size, Index channels, bool is_at_edge) {
  const WinogradTransforms& transforms = kernels.winograd[(size / 2) - 1];
  const Index side = size + 2;
  const Index cut = is_at_edge ? 1 : 0;
  const Index padded = in_whole_vectors(channels, kernels);
  const Index row_stride = (side - cut) * channels;

  Array<float> taps = noise(9 * padded);
  std::ranges::transform(taps, taps.begin(), [](float tap) { return tap / 9; });
  Array<float> filters = noise(side * side * padded);
  for (Index channel = 0; channel < padded; channel += kernels.lanes) {
    entry(transforms.filter)(&taps[channel], padded, &filters[channel], padded);
  }

  const Array<float> image = noise((side - cut) * row_stride);
  const std::uint32_t inside = (1U << (side - cut)) - 1;
  Array<float> points = noise(side * side * padded);
  const Array<float> importance = sizes_of_noise(padded);
  PatchEnergies energies{1, {1, 1, 1, 1}};
  entry(transforms.input)({.input = image.data(),
                           .corner = -cut * row_stride,
                           .row_stride = row_stride,
                           .pixel_stride = channels,
                           .channels = channels,
                           .rows_inside = inside << cut,
                           .columns_inside = inside,
                           .points = points.data(),
                           .point_stride = padded,
                           .vector_stride = kernels.lanes,
                           .importance = importance.data()},
                          energies);
  const auto one_more_than_energy = [&](Index first, Index count) {
    return 1 + sum_over(count, [&](Index i) {
             return image[first + i] * image[first + i] * importance[i % channels];
           });
  };
  expect_each(Array<float>{energies.whole},
              [&](Index /*index*/) { return one_more_than_energy(0, std::ssize(image)); });
  expect_each(Array<float>(energies.centre.begin(), energies.centre.end()), [&](Index i) {
    const Index row = (size / 2) + (i / 2) - cut;
    return one_more_than_energy((row * row_stride) + (((size / 2) + (i % 2)) * channels), channels);
  });
  std::ranges::transform(points, filters, points.begin(), std::multiplies());

  const Index kept = size - cut;
  Array<float> output = noise(kept * kept * channels);
  const Epilogue epilogue(is_at_edge, channels, std::ssize(output));
  entry(transforms.output)({.sums = points.data(),
                            .point_stride = padded,
                            .channels = channels,
                            .bias = epilogue.bias(),
                            .output = output.data(),
                            .residual = epilogue.residual(),
                            .row_stride = kept * channels,
                            .pixel_stride = channels,
                            .rows = kept,
                            .columns = kept,
                            .clamp = epilogue.clamp});
  expect_each(output, [&](Index i) {
    const Index channel = i % channels;
    const double sum = sum_over(9, [&](Index tap) {
      const Index row = (i / channels / kept) + (tap / 3) - cut;
      const Index column = (i / channels % kept) + (tap % 3);
      const Index position = (row * row_stride) + (column * channels) + channel;
      return row >= 0 ? image[position] * taps[(tap * padded) + channel] : 0;
    });
    return epilogue.applied(sum, channel, i);
  });
}

SIMD_CHECK(winograd) {
  for (const Index size : {2, 4}) {
    for (const Index channels : lengths(kernels)) {
      expect_winograd_tile(kernels, size, channels, false);
      expect_winograd_tile(kernels, size, channels, true);
    }
  }
}

SIMD_CHECK(pixel_energy) {
  for (const Index channels : lengths(kernels)) {
    const Array<float> pixel = noise(channels);
    const Array<float> importance = sizes_of_noise(in_whole_vectors(channels, kernels));
    const float energy = entry(kernels.pixel_energy)(pixel.data(), importance.data(), channels);
    expect_each(Array<float>{energy}, [&](Index /*index*/) {
      return sum_over(channels, [&](Index i) { return pixel[i] * pixel[i] * importance[i]; });
    });
  }
}

SIMD_CHECK(winograd_gemms) {
  const Index lanes = kernels.lanes;
  const Index depth = lanes + 3;
  for (Index vectors = 1; vectors <= kernels.tile_vectors; ++vectors) {
    for (const Index rows : {1, 4, 11, 17}) {
      const Index even_rows = rows + (rows % 2);
      const Index width = vectors * lanes;
      const Array<float> a = noise(even_rows * in_whole_vectors(depth, kernels));
      const Array<float> b = noise(depth * width);
      Array<float> c = noise(even_rows * width);
      entry(kernels.winograd_gemms[vectors - 1])({.a = a.data(),
                                                  .vector_stride = even_rows * lanes,
                                                  .rows = rows,
                                                  .depth = depth,
                                                  .b = b.data(),
                                                  .c = c.data(),
                                                  .c_stride = width,
                                                  .prefetch_step = 0});
      c.resize(rows * width);
      expect_each(c, [&](Index i) {
        return sum_over(depth, [&](Index step) {
          const Index vector = (step / lanes * even_rows) + (i / width);
          return a[(vector * lanes) + (step % lanes)] * b[(step * width) + (i % width)];
        });
      });
    }
  }
}

}  // namespace
}  // namespace opdock::cpu::test
