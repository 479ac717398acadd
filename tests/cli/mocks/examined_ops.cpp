// Ops for check-plugin. Each "faulty" one has one fault; the "sound" ones only look as if they had.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <opdock/plugin.hpp>

namespace {

using namespace opdock;

/// Computes `count` elements of y from x.
using Loop = void (*)(float* x, float* y, std::int64_t count);

void infer_same(const Inference& node) {
  require(node.common_dtype() == DType::float32, "expected float32");
  node.set_output(0, node.input(0));
}

void infer_open(const Inference& node) {
  require(node.dtype(0) == DType::float32, "expected float32");
  node.set_output(0, DType::float32);
}

void copy_input(const Call& call) { call.output(0).copy_from(call.input(0)); }

void negate(float* x, float* y, std::int64_t count) {
  std::transform(x, x + count, y, std::negate());
}

void reverse(float* x, float* y, std::int64_t count) { std::reverse_copy(x, x + count, y); }

void negate_one_more(float* x, float* y, std::int64_t count) {
  negate(x, y, count);
  y[count] = 1;
}

OpBuilder& add_loop(Registry& registry, const char* name, Loop loop) {
  return registry.op(name, "").infer(infer_same).kernel([loop](const Call& call) {
    loop(call.input(0).data<float>(), call.output(0).data<float>(), call.input(0).size());
  });
}

void add_allocating_loop(Registry& registry, const char* name, Loop loop) {
  registry.op(name, "").infer(infer_open).kernel([loop](const Call& call) {
    const TensorView x = call.input(0);
    loop(x.data<float>(), call.allocate(0, x.dtype(), x.shape()).data<float>(), x.size());
  });
}

void add_tile_loop(Registry& registry, const char* name, Loop loop) {
  registry.op(name, "").infer(infer_same).map([loop](const Tile& tile) {
    loop(const_cast<float*>(tile.input<float>(0)), tile.output<float>(), tile.count());
  });
}

void add_scratch_user(Registry& registry, const char* name, std::size_t used) {
  registry.op(name, "").infer(infer_same).plan([used](const Inference& /*node*/) {
    const auto run = [used](const Call& call) {
      std::fill_n(call.scratch().bytes(), used, std::byte{1});
      copy_input(call);
    };
    return Plan{run, 10};
  });
}

/// The op gives a vector twice over.
void add_doubler(Registry& registry, const char* name, std::int64_t (*doubled)(std::int64_t)) {
  registry.op(name, "")
      .infer([doubled](const Inference& node) {
        infer_open(node);
        require(node.shape(0).size() == 1, "expected a vector");
        node.set_output(0, DType::float32, {doubled(node.shape(0)[0])});
      })
      .kernel([](const Call& call) {
        const std::span<float> x = call.input(0).values<float>();
        float* y = call.allocate(0, DType::float32, {2 * std::ssize(x)}).data<float>();
        std::ranges::copy(x, std::ranges::copy(x, y).out);
      });
}

/// The op gives a matrix with a column of ones after it.
void add_padder(Registry& registry, const char* name, bool follows_strides) {
  registry.op(name, "")
      .extends(0, 0)
      .strided_input(0)
      .infer([](const Inference& node) {
        infer_open(node);
        const Shape shape = node.shape(0);
        require(shape.size() == 2, "expected a matrix");
        node.set_output(0, DType::float32, {shape[0], add_dims(shape[1], 1)});
      })
      .kernel([follows_strides](const Call& call) {
        const TensorView x = call.input(0);
        const TensorView y = call.output(0);
        for (std::int64_t row = 0; row < x.dim(0); ++row) {
          float* to = y.data<float>() + (row * (follows_strides ? y.strides()[0] : y.dim(1)));
          if (!call.is_in_place(0, 0)) {
            std::copy_n(x.data<float>() + (row * x.strides()[0]), x.dim(1), to);
          }
          to[x.dim(1)] = 1;
        }
      });
}

void add_memory_faults(Registry& registry) {
  add_loop(registry, "faulty.writes_past", negate_one_more);
  add_allocating_loop(registry, "faulty.writes_past_allocated", negate_one_more);
  add_tile_loop(registry, "faulty.writes_past_tile", negate_one_more);
  add_scratch_user(registry, "faulty.writes_past_scratch", 11);
  add_loop(registry, "faulty.copies_one_more",
           [](float* x, float* y, std::int64_t count) { std::copy_n(x, count + 1, y); });
  add_loop(registry, "faulty.writes_before", [](float* x, float* y, std::int64_t count) {
    negate(x, y, count);
    y[-1] = 1;
  });
  add_loop(registry, "faulty.reads_past",
           [](float* x, float* y, std::int64_t count) { negate(x + 1, y, count); });
  add_loop(registry, "faulty.reads_before",
           [](float* x, float* y, std::int64_t count) { negate(x - 1, y, count); });
  add_loop(registry, "faulty.reads_empty",
           [](float* x, float* y, std::int64_t count) { std::fill_n(y, count, float{*x}); });
  add_loop(registry, "faulty.modifies_input", [](float* x, float* y, std::int64_t count) {
    negate(x, x, count);
    std::copy_n(x, count, y);
  });
}

void infer_first(const Inference& node) {
  require(node.common_dtype() == DType::float32, "expected float32");
  require(!node.shape(0).empty(), "expected an axis");
  node.set_output(0, DType::float32, node.shape(0));
}

/// Adds element `index % period` of input 1 to each element of input 0.
void add_periodically(const Call& call, std::int64_t period) {
  const std::span<float> x = call.input(0).values<float>();
  for (std::int64_t index = 0; index < std::ssize(x); ++index) {
    call.output(0).data<float>()[index] = x[index] + call.input(1).data<float>()[index % period];
  }
}

void add_bias(const Call& call) { add_periodically(call, call.input(0).shape().back()); }

/// Checks the inner size, but not the batch.
void infer_batched_matmul(const Inference& node) {
  require(node.common_dtype() == DType::float32, "expected float32");
  const Shape a = node.shape(0);
  const Shape b = node.shape(1);
  require(a.size() == 3 && b.size() == 3 && may_equal(a[2], b[1]), "the shapes do not fit");
  node.set_output(0, DType::float32, {a[0], a[1], b[2]});
}

void run_batched_matmul(const Call& call) {
  const Shape a = call.input(0).shape();
  const std::int64_t columns = call.input(1).dim(2);
  for (std::int64_t index = 0; index < call.output(0).size(); ++index) {
    const std::int64_t row = index / columns;
    float sum = 0;
    for (std::int64_t step = 0; step < a[2]; ++step) {
      sum +=
          call.input(0).data<float>()[(row * a[2]) + step] *
          call.input(1).data<float>()[(((row / a[1] * a[2]) + step) * columns) + (index % columns)];
    }
    call.output(0).data<float>()[index] = sum;
  }
}

/// Their inference accepts inputs that do not fit each other.
void add_shape_faults(Registry& registry) {
  const auto add = [&](const char* name) -> OpBuilder& {
    return registry.op(name, "").inputs({"x", "y"}).infer(infer_first);
  };
  add("faulty.assumes_equal_shapes").kernel([](const Call& call) {
    add_periodically(call, call.input(0).size());
  });
  add("faulty.assumes_bias_length").kernel(add_bias);
  add("faulty.assumes_some_bias").kernel([](const Call& call) {
    add_periodically(call, std::max<std::int64_t>(call.input(1).size(), 1));
  });
  add("faulty.assumes_optional_bias")
      .inputs({"x", "bias?"})
      .property("use_bias", false)
      .kernel([](const Call& call) {
        const bool has_bias = call.property<bool>("use_bias") && call.input_count() > 1;
        has_bias ? add_bias(call) : copy_input(call);
      });
  add("faulty.assumes_batch").infer(infer_batched_matmul).kernel(run_batched_matmul);
}

void add_result_faults(Registry& registry) {
  add_loop(registry, "faulty.skips_last",
           [](float* x, float* y, std::int64_t count) { negate(x, y, count - (count > 0)); });
  add_loop(registry, "faulty.accumulates", [](float* x, float* y, std::int64_t count) {
    std::transform(x, x + count, y, y, std::plus());
  });
  add_loop(registry, "faulty.counts_calls", [](float* /*x*/, float* y, std::int64_t count) {
    static float calls = 0;
    std::fill_n(y, count, ++calls);
  });
  add_loop(registry, "faulty.crashes", [](float*, float*, std::int64_t) { std::abort(); });
  add_loop(registry, "faulty.exits", [](float*, float*, std::int64_t) { std::_Exit(0); });
  add_loop(registry, "faulty.not_in_place", reverse).trait(Trait::in_place);
  add_tile_loop(registry, "faulty.tile_not_in_place", reverse);
  add_loop(registry, "faulty.updates_silently", negate).updates(0, 0);
  add_padder(registry, "faulty.ignores_strides", false);
  add_loop(registry, "faulty.reads_gaps", negate).strided_input(0);
  add_loop(registry, "faulty.not_a_view", negate).trait(Trait::view);
  registry.op("faulty.not_commutative", "")
      .elementwise([](auto x, auto y) { return x - y; })
      .trait(Trait::commutative);
}

void add_inference_faults(Registry& registry) {
  add_doubler(registry, "faulty.wrong_shape", [](std::int64_t size) { return size; });
  add_doubler(registry, "faulty.multiplies_symbol", [](std::int64_t size) { return 2 * size; });
  add_doubler(registry, "faulty.refuses_symbol", [](std::int64_t size) {
    require(size >= 0, "a size is negative");
    return 2 * size;
  });
  registry.op("faulty.never_allocates", "").infer(infer_open).kernel([](const Call&) {});
  registry.op("faulty.wrong_dtype", "").infer(infer_same).kernel([](const Call& call) {
    call.output(0).data<double>();
  });
  registry.op("faulty.wrong_decomposition", "")
      .infer(infer_same)
      .decompose([](const Decomposition& node) { return node.input(0).apply("reduce"); });
}

void add_gradient_faults(Registry& registry) {
  registry.op("faulty.forgets_scale", "")
      .property("scale", 1.0)
      .elementwise([](auto x, auto scale) { return scale * x * x; })
      .gradient([](Backward& node) { return node.grad(0) * 2 * node.input(0); });
  add_loop(registry, "faulty.float32_gradient", negate).gradient([](Backward& node) {
    return node.grad(0) * -1.02;
  });
  add_loop(registry, "faulty.ignores_incoming", negate).gradient([](Backward& node) {
    return (node.input(0) * 0) - 1;
  });
  registry.op("faulty.second_gradient", "")
      .elementwise([](auto x, auto y) { return x - y; })
      .gradient([](Backward& node) { return Values{node.grad(0), node.grad(0)}; });
}

void add_sound_ops(Registry& registry) {
  add_allocating_loop(registry, "sound.allocates", negate);
  add_padder(registry, "sound.extends", true);
  registry.op("sound.updates", "").updates(0, 0).infer(infer_same).kernel([](const Call& call) {
    call.will_overwrite(call.output(0).bytes(), call.output(0).byte_size());
    const Tensor kept(call.input(0));
    negate(kept.data<float>(), call.output(0).data<float>(), kept.size());
  });
  registry.op("sound.stateful", "")
      .trait(Trait::stateful)
      .infer(infer_same)
      .kernel([](const Call& call) {
        call.log(LogLevel::info, "it runs");
        const TensorView last = call.state(0, DType::float32, call.input(0).shape());
        call.output(0).copy_from(last);
        last.copy_from(call.input(0));
      });
  add_scratch_user(registry, "sound.scratch", 10);
  add_doubler(registry, "sound.doubles", [](std::int64_t size) { return multiply_dims(size, 2); });
  add_loop(registry, "sound.in_place", negate).trait(Trait::in_place).gradient([](Backward& node) {
    return -node.grad(0);
  });
  add_loop(registry, "sound.random", [](float* /*x*/, float* y, std::int64_t count) {
    std::generate_n(y, count, std::rand);
  }).trait(Trait::random);
  registry.op("sound.domain", "")
      .elementwise([](auto x) { return std::log(x - 1); })
      .gradient([](Backward& node) { return node.grad(0) / (node.input(0) - 1); });
  registry.op("sound.jumps", "")
      .elementwise([](auto x) { return std::floor(20 * x); })
      .zero_gradient();
  registry.op("sound.decomposed", "").decompose([](const Decomposition& node) {
    return node.input(0).apply("relu") * node.input(0);
  });
}

void add_special_ops(Registry& registry) {
  registry.op("special.picky", "")
      .required_property("key", PropertyKind::integer)
      .infer([](const Inference& node) {
        infer_same(node);
        require(node.property<int>("key") == 99 && node.known_shape(0) == Shape{7, 11}, "not that");
      })
      .kernel(copy_input);
  add_loop(registry, "special.surrogate", negate)
      .zero_gradient()
      .annotate("surrogate_gradient", true);
  add_loop(registry, "special.endless", [](float*, float*, std::int64_t) {
    for (;;) {
      check_stop();
    }
  }).from("tensorflow", "Endless");
}

}  // namespace

OPDOCK_PLUGIN("examined", "1.0.0", registry) {
  add_memory_faults(registry);
  add_shape_faults(registry);
  add_result_faults(registry);
  add_inference_faults(registry);
  add_gradient_faults(registry);
  add_sound_ops(registry);
  add_special_ops(registry);
}
