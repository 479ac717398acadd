// Built with Clang and libc++, for a host that has GCC's library: both then serve one process.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <new>
#include <opdock/plugin.hpp>
#include <stdexcept>
#include <string>
#include <thread>

namespace {

void ask_for_too_much() { opdock::Tensor(opdock::DType::uint8, {std::int64_t{1} << 50}).bytes(); }

/// Runs `body` as a task, on a thread of the host's pool if there is one.
void in_task(const opdock::Call& call, const std::function<void()>& body) {
  const std::thread::id caller = std::this_thread::get_id();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  std::atomic<bool> is_taken = false;
  call.threads().parallel_for(64, 1, [&](std::int64_t /*begin*/, std::int64_t /*end*/) {
    while (std::this_thread::get_id() == caller && call.threads().count() > 1 && !is_taken &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
    if (!is_taken.exchange(true)) {
      body();
    }
  });
}

void fail_as_asked(const opdock::Call& call) {
  const auto how = call.property<std::string>("how");
  if (how == "library") {
    std::stoi(how);
  } else if (how == "integer") {
    throw 1;
  } else if (how == "memory") {
    throw std::bad_alloc();
  } else if (how == "stored") {
    std::rethrow_exception(std::make_exception_ptr(std::logic_error("it was stored")));
  } else if (how == "task") {
    in_task(call, [] { throw std::logic_error("a task gave up"); });
  } else if (how == "host") {
    ask_for_too_much();
  } else if (how == "host_in_task") {
    in_task(call, ask_for_too_much);
  } else if (how == "recover") {
    try {
      in_task(call, ask_for_too_much);
    } catch (const opdock::Error&) {
      call.output(0).copy_from(call.input(0));
      return;
    }
  }
  opdock::fail("the plugin gave up");
}

}  // namespace

OPDOCK_PLUGIN("other_library", "1", registry) {
  // Its decomposition throws Deferred until the run, since the model does not give x a rank.
  registry.op("other.scaled_cube", "scale * x^3")
      .property("scale", 1.0)
      .decompose([](const opdock::Decomposition& node) {
        const opdock::Value x = node.input(0);
        opdock::require(x.rank() == 2, "x must be a matrix");
        return x.apply("other.cube") * node.property<double>("scale");
      })
      .from("tensorflow", "ScaledCube");

  registry.op("other.cube", "x^3")
      .elementwise([](auto x) { return x * x * x; })
      .gradient([](opdock::Backward& b) { return 3 * b.grad(0) * b.input(0) * b.input(0); });

  registry.op("other.fail", "Fails in one of several ways")
      .property("how", "error")
      .infer(
          [](const opdock::Inference& node) { node.set_output(0, node.dtype(0), node.shape(0)); })
      .kernel(fail_as_asked);
}
