// Everything that the models of one Runtime share.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <opdock/runtime.hpp>
#include <string>
#include <vector>

#include "registry.hpp"

namespace opdock::core {

class EagerTable;
class MappingTable;

/// The name under which portable kernels run.
inline constexpr std::string_view reference_backend = "reference";

struct Engine {
  bool has_memory() const { return raw.allocate != nullptr; }
  /// Fails if the device is out of memory.
  Tensor allocate(DType dtype, Dims dims) const;

  std::string name;
  opdock_engine raw{};
  PluginState state;
};

}  // namespace opdock::core

struct opdock_context {};

namespace opdock::core {

class Context : public opdock_context {
 public:
  explicit Context(const Config& config);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Registry& registry() const { return registry_; }
  MappingTable& mappings() const { return *mappings_; }
  /// Made on first use.
  const EagerTable& eager();
  const std::vector<PluginInfo>& plugins() const { return plugins_; }
  const std::vector<BackendInfo>& backends() const { return backends_; }
  const std::vector<std::unique_ptr<Engine>>& engines() const { return engines_; }
  /// In the order in which they run; none if optimisation is off.
  const std::vector<const Pass*>& passes() const { return passes_; }
  /// A line for each plugin that did not load, to end an error about something missing.
  std::string plugin_failures() const;

  std::size_t threads() const { return scheduler_ != nullptr ? scheduler_->raw.threads : 1; }
  /// Fails with the message of a task that fails.
  void parallel_for(std::size_t count, std::size_t grain, opdock_task task, void* state) const;

  const Limits& limits() const { return limits_; }

 private:
  void start_backend(const BackendChoice& choice, std::size_t threads);

  Limits limits_;
  Registry registry_;
  std::vector<PluginInfo> plugins_;
  std::unique_ptr<MappingTable> mappings_;
  std::vector<const Pass*> passes_;
  std::vector<BackendInfo> backends_;
  std::vector<std::unique_ptr<Engine>> engines_;
  const Engine* scheduler_ = nullptr;
  std::once_flag eager_made_;
  std::unique_ptr<EagerTable> eager_;
};

inline Context& context_of(opdock_context* handle) { return *static_cast<Context*>(handle); }

}  // namespace opdock::core
