// A backend for check-plugin, which claims a 2-D convolution and the relu after it. It is right
// unless the environment variable MISTAKE names a mistake.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <opdock/plugin.hpp>
#include <opdock/shapes/window.hpp>
#include <optional>
#include <string_view>

namespace {

using namespace opdock;

bool makes(std::string_view mistake) {
  const char* chosen = std::getenv("MISTAKE");
  return chosen != nullptr && chosen == mistake;
}

Window mock_window(const Call& call) {
  WindowSettings settings = WindowSettings::read(call);
  if (makes("same padding") && settings.padding == Padding::same_lower) {
    settings.padding = Padding::same_upper;
  }
  Window window =
      resolve_window(settings, call.input(0).dims().subspan(2), call.input(1).dims().subspan(2));
  if (makes("default strides") && settings.strides.empty()) {
    window.strides = window.size;
  }
  return window;
}

/// The sum for one output cell, of an image and a filter that are both [channels, height, width].
float window_sum(const float* image, const Shape& x, const float* filter, const Window& window,
                 std::int64_t cell, std::int64_t width) {
  float sum = 0;
  const std::int64_t channels = makes("one block") ? std::min<std::int64_t>(x[1], 32) : x[1];
  for (std::int64_t tap = 0, taps = window.size[0] * window.size[1]; tap < channels * taps; ++tap) {
    const std::int64_t row = (cell / width * window.strides[0]) - window.pad_begin[0] +
                             (tap % taps / window.size[1] * window.dilations[0]);
    const std::int64_t column = (cell % width * window.strides[1]) - window.pad_begin[1] +
                                (tap % window.size[1] * window.dilations[1]);
    const bool is_inside = row >= 0 && row < x[2] && column >= 0 && column < x[3];
    if (is_inside) {
      sum += image[(((tap / taps * x[2]) + row) * x[3]) + column] * filter[tap];
    }
  }
  return sum;
}

void convolve(const Call& call, const Shape& x, float least) {
  const Window window = mock_window(call);
  const Shape y = call.output(0).shape();
  const std::int64_t cells = y[2] * y[3];
  const float* bias = call.input_count() > 2 ? call.input(2).data<float>() : nullptr;
  const std::int64_t first_bias = makes("reads past") ? 1 : 0;
  const std::int64_t count = element_count(y) - (makes("skips last") ? 1 : 0);
  float* result = call.output(0).data<float>();
  for (std::int64_t index = 0; index < count; ++index) {
    const std::int64_t filter = index / cells % y[1];
    const float* image = call.input(0).data<float>() + (index / cells / y[1] * x[1] * x[2] * x[3]);
    const float* weights =
        call.input(1).data<float>() + (filter * x[1] * element_count(window.size));
    const float sum = window_sum(image, x, weights, window, index % cells, y[3]);
    // The stray element changes no result, so only a guard page shows the read.
    const volatile float stray = bias != nullptr ? bias[filter + first_bias] : 0;
    static_cast<void>(stray);
    const float biased = sum + (bias != nullptr ? bias[filter] : 0);
    result[index] = makes("loses nan") ? std::fmax(biased, least) : std::max(biased, least);
  }
  if (makes("writes past")) {
    result[count] = 0;
  }
}

/// Checks neither the channels nor the bias.
void infer_carelessly(const Inference& node) {
  const Window window = convolution_window(node, node.shape(0), node.shape(1));
  node.set_output(0, DType::float32,
                  {node.shape(0)[0], node.shape(1)[0], window.output[0], window.output[1]});
}

void claim_convolution(Graph graph, Node node) {
  const Value y = node.output();
  const std::vector<Node> users = y.users();
  const Node next = makes("fuses a fetched value") && users.size() == 1 ? users[0] : y.only_user();
  const bool fuses = next.is("relu");
  float least = -INFINITY;
  if (fuses) {
    least = makes("relu cutoff") ? 0 : next.property<float>("cutoff");
  }
  Kernel kernel;
  kernel.run = [least, first = std::make_shared<std::optional<Shape>>()](const Call& call) {
    if (makes("crashes")) {
      std::abort();
    }
    *first = first->value_or(call.input(0).shape());
    convolve(call, makes("keeps sizes") ? **first : call.input(0).shape(), least);
  };
  if (makes("own inference")) {
    kernel.infer = infer_carelessly;
  }
  if (fuses && makes("fuses a fetched value")) {
    Graph::replace(next.output(), y);
    graph.claim("convolution", kernel, node);
  } else {
    graph.claim("convolution", kernel, node.inputs(), node, {fuses ? next.output() : y});
  }
}

void claim_convolutions(Graph graph) {
  graph.for_each_node([&](Node node) {
    if (node.is("convolution") && node.input(0).rank() == 4 && !makes("claims nothing") &&
        (makes("any dtype") || node.input(0).dtype() == DType::float32) &&
        node.property<int>("groups") == 1) {
      claim_convolution(graph, node);
    }
  });
}

}  // namespace

OPDOCK_PLUGIN("mock_backend", "1.0.0", registry) {
  registry.backend("mock").property("device", "present").start([](const PropertyReader& options) {
    require(options.property<std::string>("device") == "present", "there is no device");
    Engine engine;
    engine.compile = claim_convolutions;
    return engine;
  });
}
