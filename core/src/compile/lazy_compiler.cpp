#include "lazy_compiler.hpp"

#include <algorithm>

#include "graph/lowering.hpp"
#include "specializer.hpp"

namespace opdock::core {
namespace {

class SubgraphCache : public SubgraphRunner {
 public:
  explicit SubgraphCache(std::vector<Tensor> constants) : constants_(std::move(constants)) {
    std::ranges::sort(constants_, {}, &TensorView::raw);
  }
  std::vector<Tensor> run(TensorView holder, InputTensors inputs) override;

 private:
  /// In order of address.
  std::vector<Tensor> constants_;
  BoundedCache<Specializer> specializers_{64};
};

std::vector<Tensor> SubgraphCache::run(TensorView holder, InputTensors inputs) {
  const Ir& subgraph = subgraph_in(holder);
  CacheKey key;
  key.reserve(inputs.size() + 1);
  append_address(key, &subgraph);
  for (const opdock_tensor* input : inputs) {
    require(input != nullptr, "an input of a subgraph is missing");
    const bool constant = std::ranges::binary_search(constants_, input, {}, &TensorView::raw);
    append_address(key, constant ? input : nullptr);
  }
  const std::shared_ptr<Specializer> specializer = specializers_.get(key, [&] {
    std::vector<Tensor> constants(inputs.size());
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      constants[index] = key[index + 1] != 0 ? Tensor(TensorView(inputs[index])) : Tensor();
    }
    const Expansion expansion = subgraph_expansion(Tensor(holder));
    return std::make_shared<Specializer>(subgraph.context(),
                                         with_constants(expansion, std::move(constants)));
  });
  return specializer->program_for(ActualTypes(inputs).get())->run(inputs);
}

struct LazyCompiler : SubgraphCompiler {
  std::shared_ptr<SubgraphRunner> runner(std::vector<Tensor> constants) const override {
    return std::make_shared<SubgraphCache>(std::move(constants));
  }
  std::shared_ptr<const OwnedKernel> deferred_kernel(Context& context,
                                                     Expansion expansion) const override;
};

std::shared_ptr<const OwnedKernel> LazyCompiler::deferred_kernel(Context& context,
                                                                 Expansion expansion) const {
  const auto specializer = std::make_shared<Specializer>(context, std::move(expansion));
  Kernel kernel;
  // What it will hold is not known, so it must not be folded or merged with another.
  kernel.add(Trait::random);
  kernel.infer = [specializer](const Inference& inference) {
    std::vector<Type> types(inference.input_count());
    std::vector<opdock_type> raw(types.size());
    std::vector<const opdock_type*> inputs(types.size());
    for (std::size_t index = 0; index < types.size(); ++index) {
      if (inference.has_input(index)) {
        inference.known_shape(index);
        types[index] = inference.input(index);
        raw[index] = types[index].raw();
        inputs[index] = &raw[index];
      }
    }
    const std::vector<Type> outputs = specializer->program_for(inputs)->output_types(inputs);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      inference.set_output(index, outputs[index]);
    }
  };
  kernel.run = [specializer](const Call& call) {
    const InputTensors inputs(call.raw().inputs, call.input_count());
    const std::vector<Tensor> outputs =
        specializer->program_for(ActualTypes(inputs).get())->run(inputs);
    for (std::size_t index = 0; index < call.output_count(); ++index) {
      call.set_output(index, outputs[index]);
    }
  };
  return own_kernel(std::move(kernel));
}

}  // namespace

const SubgraphCompiler& lazy_compiler() {
  // Never destroyed, since another thread may be running a model while the process exits.
  static const LazyCompiler& compiler = *new LazyCompiler;
  return compiler;
}

}  // namespace opdock::core
