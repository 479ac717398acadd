// Classifies handwritten digits through the C++ API, with one network in two formats:
// classify_digits MODEL SAME_MODEL SAMPLES.safetensors
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <opdock/runtime.hpp>
#include <opdock/weights.hpp>
#include <span>
#include <string_view>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t side = 8;
constexpr std::size_t digit_count = 10;
constexpr std::size_t samples_per_row = 6;

struct Sample {
  std::span<const float> pixels;
  std::span<const float> probabilities;
  std::int64_t label;

  std::int64_t prediction() const {
    return std::ranges::max_element(probabilities) - probabilities.begin();
  }
};

void print_row(std::span<const Sample> samples) {
  constexpr std::string_view shades = " .:+#@";
  for (std::size_t line = 0; line < side; ++line) {
    std::printf("%10s", "");
    for (const Sample& sample : samples) {
      std::printf("   ");
      for (const float pixel : sample.pixels.subspan(line * side, side)) {
        std::putchar(shades[std::lround(std::clamp(pixel, 0.0F, 1.0F) * (shades.size() - 1))]);
      }
    }
    std::printf("\n");
  }
  std::printf("%-10s", "predicted");
  for (const Sample& sample : samples) {
    std::printf("%5d %4.0f%%", static_cast<int>(sample.prediction()),
                100 * sample.probabilities[sample.prediction()]);
  }
  std::printf("\n%-10s", "true");
  for (const Sample& sample : samples) {
    std::printf("%5d%6s", static_cast<int>(sample.label), "");
  }
  std::printf("\n\n");
}

void print_predictions(const opdock::Tensors& file, const opdock::Tensor& probabilities) {
  std::vector<Sample> samples;
  for (const std::int64_t label : file.at("label").values<std::int64_t>()) {
    const std::size_t index = samples.size();
    samples.push_back({file.at("image").values<float>().subspan(index * side * side, side * side),
                       probabilities.values<float>().subspan(index * digit_count, digit_count),
                       label});
  }
  for (std::size_t first = 0; first < samples.size(); first += samples_per_row) {
    print_row(std::span(samples).subspan(first, std::min(samples_per_row, samples.size() - first)));
  }
  const auto is_right = [](const Sample& sample) { return sample.prediction() == sample.label; };
  std::printf("%td of %zu held-out digits are right.\n", std::ranges::count_if(samples, is_right),
              samples.size());
}

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

opdock::Tensor classify(const std::filesystem::path& model_path, const opdock::Tensor& images) {
  Clock::time_point start = Clock::now();
  const opdock::Runtime runtime;
  const opdock::Model model = runtime.load(model_path);
  const opdock::Tensors outputs = model.run({{"image", images}});
  const double first_time = milliseconds_since(start);

  start = Clock::now();
  model.run({{"image", images}});
  std::printf("%s: %.1f ms to start, load and classify; %.3f ms to classify again.\n",
              model_path.filename().c_str(), first_time, milliseconds_since(start));
  return outputs.at("probabilities");
}

bool report_agreement(const opdock::Tensor& first, const opdock::Tensor& second) {
  constexpr float tolerance = 1e-5F;
  const auto is_close = [](float a, float b) { return std::abs(a - b) <= tolerance; };
  const bool agree = std::ranges::equal(first.values<float>(), second.values<float>(), is_close);
  std::printf("The two models give %s probabilities, to within %g.\n",
              agree ? "the same" : "DIFFERENT", tolerance);
  return agree;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) {
    std::fprintf(stderr, "usage: classify_digits MODEL SAME_MODEL SAMPLES.safetensors\n");
    return 2;
  }
  try {
    const opdock::Tensors samples = opdock::read_weights(arguments[3]);
    const opdock::Tensor first = classify(arguments[1], samples.at("image"));
    const opdock::Tensor second = classify(arguments[2], samples.at("image"));
    std::printf("\n");
    print_predictions(samples, first);
    return report_agreement(first, second) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "classify_digits: %s\n", error.what());
    return 1;
  }
}
