// Ops and an importer that fail in each way that a plugin can.
#include <cstdint>
#include <new>
#include <opdock/plugin.hpp>
#include <stdexcept>
#include <string>

namespace {

using namespace opdock;

/// `how` is the name of a code, "bad_alloc", "exception" or "number".
void fail_as(std::string_view how) {
  for (std::uint8_t code = 0; code <= OPDOCK_ERROR_INTERNAL; ++code) {
    require(how != to_string(static_cast<ErrorCode>(code)), static_cast<ErrorCode>(code),
            "the mock failed");
  }
  if (how == "bad_alloc") {
    throw std::bad_alloc();
  }
  if (how == "exception") {
    throw std::logic_error("the mock failed");
  }
  throw 1;
}

void fail_if_in(std::string_view stage, const PropertyReader& properties) {
  if (properties.property<std::string_view>("stage") == stage) {
    fail_as(properties.property<std::string_view>("how"));
  }
}

}  // namespace

OPDOCK_PLUGIN("mock_failing", "1", registry) {
  registry.op("mock.failing", "Fails in one stage: infer, kernel, task or gradient")
      .property("stage", "")
      .property("how", "")
      .infer([](const Inference& inference) {
        fail_if_in("infer", inference);
        inference.set_output(0, inference.input(0));
      })
      .kernel([](const Call& call) {
        fail_if_in("kernel", call);
        call.threads().parallel_for(64, 1,
                                    [&](std::int64_t, std::int64_t) { fail_if_in("task", call); });
      })
      .gradient([](const Backward& node) {
        fail_if_in("gradient", node);
        return node.grad(0);
      });
  registry.op("mock.bounded", "x, which must be under 1").elementwise<Types<float>>([](float x) {
    require(x < 1, ErrorCode::limit, "the mock failed");
    return x;
  });
  registry.op("mock.warning", "x, with a warning")
      .infer([](const Inference& inference) { inference.set_output(0, inference.input(0)); })
      .kernel([](const Call& call) {
        call.log(LogLevel::warning, "the mock warns");
        call.output(0).copy_from(call.input(0));
      });
  registry.importer("failing")
      .property("how", "")
      .probe([](const std::string& path) { return path.ends_with(".failing") ? 100 : 0; })
      .load([](const std::string&, const PropertyReader& options, Graph) {
        fail_as(options.property<std::string_view>("how"));
      });
}
