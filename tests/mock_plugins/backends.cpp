// Backends that run mock.add, mock.mul and mock.cube on float32 tensors of one shape.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <opdock/plugin.hpp>
#include <string>
#include <vector>

namespace {

using namespace opdock;

/// A device address is a host address with this bit set, so reading one on the host faults.
constexpr std::uintptr_t device_bit = std::uintptr_t{1} << 52U;
constexpr opdock_device fake_device{12, 0};

void* toggle_device_bit(void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) ^ device_bit);
}

bool is_on_device(TensorView tensor) { return tensor.raw()->device.type == fake_device.type; }

float* elements_of(TensorView tensor) {
  void* base = is_on_device(tensor) ? toggle_device_bit(tensor.bytes()) : tensor.bytes();
  return reinterpret_cast<float*>(static_cast<char*>(base) + tensor.raw()->byte_offset);
}

using Recording = std::vector<std::function<void()>>;
/// Where kernels put their work instead of doing it, during a batch that is being recorded.
thread_local Recording* recording = nullptr;

/// Records a batch once, and from then on only replays it.
void replay_batch(const Batch& batch) {
  std::shared_ptr<void>& memo = batch.memo();
  if (!memo) {
    const auto made = std::make_shared<Recording>();
    recording = made.get();
    batch.run();
    recording = nullptr;
    memo = made;
  }
  for (const std::function<void()>& work : *static_cast<Recording*>(memo.get())) {
    work();
  }
}

Kernel kernel_for(const std::string& op, bool on_device) {
  Kernel kernel;
  kernel.infer = [](const Inference& inference) { inference.set_output(0, inference.input(0)); };
  kernel.run = [op, on_device](const Call& call) {
    const TensorView last = call.input(call.input_count() - 1);
    for (const TensorView tensor : {call.input(0), last, call.output(0)}) {
      require(is_on_device(tensor) == on_device, "a tensor is in the wrong memory");
    }
    const float* x = elements_of(call.input(0));
    const float* y = elements_of(last);
    float* result = elements_of(call.output(0));
    const auto work = [=, count = last.size()] {
      for (std::int64_t index = 0; index < count; ++index) {
        const float product = x[index] * y[index] * (op == "mock.cube" ? x[index] : 1);
        result[index] = op == "mock.add" ? x[index] + y[index] : product;
      }
    };
    if (recording != nullptr) {
      recording->emplace_back(work);
    } else {
      work();
    }
  };
  return kernel;
}

Engine claiming(const PropertyReader& options, bool on_device) {
  Engine engine;
  engine.compile = [ops = options.property<std::vector<std::string>>("claims"),
                    on_device](Graph graph) {
    graph.for_each_node([&](Node node) {
      const std::string op(node.op());
      if (std::find(ops.begin(), ops.end(), op) != ops.end()) {
        Graph::replace(node.output(),
                       graph.add_compiled(op, kernel_for(op, on_device), node.inputs(), node)[0]);
      }
    });
  };
  return engine;
}

/// Claims scale(x + y) as one node, with no inference of its own. A constant y is kept in the
/// kernel.
void claim_scaled_sums(Graph graph, bool forgets_y) {
  graph.for_each_node([&](Node scale) {
    const Node sum = scale.is("mock.scale") ? scale.input(0).producer() : Node();
    if (!sum.is("mock.add")) {
      return;
    }
    const Tensor kept = sum.input(1).is_constant() ? sum.input(1).constant().clone() : Tensor();
    Kernel kernel;
    kernel.run = [kept](const Call& call) {
      const TensorView x = call.input(0);
      const TensorView y = kept ? TensorView(kept.raw()) : call.input(1);
      for (std::int64_t index = 0; index < call.output(0).size(); ++index) {
        call.output(0).data<float>()[index] =
            (x.data<float>()[index % x.size()] + y.data<float>()[index % y.size()]) *
            call.property<double>("factor");
      }
    };
    graph.claim("scaled_sum", kernel, kept || forgets_y ? Values{sum.input(0)} : sum.inputs(),
                scale, scale.outputs());
  });
}

Engine start_fusing(const PropertyReader& options) {
  Engine engine;
  engine.compile = [forgets_y = options.property<bool>("forgets_y")](Graph graph) {
    claim_scaled_sums(graph, forgets_y);
  };
  return engine;
}

Engine start_on_host(const PropertyReader& options) { return claiming(options, false); }

Engine start_on_device(const PropertyReader& options) {
  Engine engine = claiming(options, true);
  engine.device = fake_device;
  engine.allocate = [](std::size_t bytes) { return toggle_device_bit(std::malloc(bytes + 1)); };
  engine.deallocate = [](void* memory) { std::free(toggle_device_bit(memory)); };
  engine.copy = [](TensorView from, TensorView to) {
    require(is_on_device(from) || is_on_device(to), "the host asked for a copy within itself");
    std::memcpy(elements_of(to), elements_of(from), from.byte_size());
  };
  engine.run_batch = replay_batch;
  return engine;
}

}  // namespace

OPDOCK_PLUGIN("mock_backends", "1", registry) {
  using Names = std::vector<std::string>;
  registry.backend("first").property("claims", Names{"mock.add"}).start(start_on_host);
  registry.backend("second").property("claims", Names{"mock.add", "mock.mul"}).start(start_on_host);
  registry.backend("device").property("claims", Names{"mock.add"}).start(start_on_device);
  registry.backend("fusing").property("forgets_y", false).start(start_fusing);
  registry.backend("broken").start(
      [](const PropertyReader&) -> Engine { fail("the mock driver is not installed"); });
}
