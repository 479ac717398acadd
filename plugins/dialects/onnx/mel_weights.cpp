// The mel filter bank: the triangular filters that turn a spectrum into mel bands.
#include <cmath>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/registration.hpp>

namespace opdock::dialects {
namespace {

double mel_of_hertz(double hertz) { return 2595 * std::log10(1 + (hertz / 700)); }
double hertz_of_mel(double mel) { return 700 * (std::pow(10, mel / 2595) - 1); }

void infer_mel_weights(const Inference& node) {
  const DType dtype = require_dtype(node.property<DType>("dtype"), is_number);
  node.set_output(0, dtype, {unknown_dim, unknown_dim});
  const auto bands = node.constant(0).scalar<std::int64_t>();
  const auto length = node.constant(1).scalar<std::int64_t>();
  require(bands >= 0 && length > 0, "cannot make ", bands, " bands for a transform of length ",
          length);
  node.set_output(0, dtype, {(length / 2) + 1, bands});
}

/// Band i rises from bin edges[i] to its peak at edges[i + 1], and falls to edges[i + 2].
/// ONNX divides the range by the number of edges, so the last one stays short of the upper limit.
Buffer<std::int64_t> band_edges(const Call& call, std::int64_t bins, std::int64_t bands) {
  const auto length = call.input(1).scalar<double>();
  const auto sample_rate = call.input(2).scalar<double>();
  const double lowest = mel_of_hertz(call.input(3).scalar<double>());
  const double highest = mel_of_hertz(call.input(4).scalar<double>());
  require(sample_rate > 0 && lowest <= highest,
          "the sample rate must be positive, and the lower edge not above the upper one");
  Buffer<std::int64_t> edges(bands + 2);
  const double step = (highest - lowest) / static_cast<double>(edges.size());
  for (std::size_t edge = 0; edge < edges.size(); ++edge) {
    const double hertz = hertz_of_mel(lowest + (static_cast<double>(edge) * step));
    const double bin = std::floor((length + 1) * hertz / sample_rate);
    require(bin >= 0 && bin < static_cast<double>(bins), "an edge at ", hertz,
            " Hz is outside the spectrum");
    edges[edge] = static_cast<std::int64_t>(bin);
  }
  return edges;
}

void run_mel_weights(const Call& call) {
  const TensorView output = call.output(0);
  const std::int64_t bands = output.dim(1);
  const Buffer<std::int64_t> edges = band_edges(call, output.dim(0), bands);
  std::fill_n(output.bytes(), output.byte_size(), std::byte{});
  for (std::int64_t band = 0; band < bands; ++band) {
    const auto set = [&](std::int64_t bin, double weight) {
      write_elements(&weight, 1, output, (bin * bands) + band);
    };
    const std::int64_t peak = edges[band + 1];
    for (std::int64_t bin = edges[band] + 1; bin < edges[band + 2]; ++bin) {
      const std::int64_t foot = edges[bin <= peak ? band : band + 2];
      set(bin, static_cast<double>(bin - foot) / static_cast<double>(peak - foot));
    }
    set(peak, 1);
  }
}

}  // namespace

OPDOCK_REGISTER(mel_weights, registry) {
  registry.op("onnx.MelWeightMatrix", "The weight of each bin of a one-sided dft in each mel band")
      .inputs({"bands", "dft_length", "sample_rate", "lower_hertz", "upper_hertz"})
      .property("dtype", DType::float32)
      .infer(infer_mel_weights)
      .kernel(run_mel_weights);
}

}  // namespace opdock::dialects
