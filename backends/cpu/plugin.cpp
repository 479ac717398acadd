#include <opdock/plugin.hpp>

#include "claims.hpp"
#include "threads/scheduler.hpp"

namespace opdock::cpu {
namespace {

Engine start_engine(const PropertyReader& options) {
  const auto instructions = options.property<std::string_view>("instructions");
  const Kernels* kernels = kernels_for(instructions);
  require(kernels != nullptr, "this processor does not have ", instructions);
  Engine engine;
  engine.compile = [kernels](Graph graph) { compile_graph(graph, *kernels); };
  add_scheduler(engine, options.property<std::string_view>("threads"));
  return engine;
}

}  // namespace
}  // namespace opdock::cpu

OPDOCK_PLUGIN("backend_cpu", "0.1.0", registry) {
  registry.backend("cpu")
      .property("threads", "auto")
      .property("instructions", "auto")
      .one_of({"auto", "avx512", "avx2", "neon", "baseline"})
      .start(opdock::cpu::start_engine);
}
