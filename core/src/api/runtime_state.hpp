// Everything that the copies of a Runtime, and its models and ops, share.
#pragma once

#include <mutex>
#include <vector>

#include "eager_op.hpp"
#include "host/host_context.hpp"

namespace opdock::core {

class RuntimeState : public HostContext {
 public:
  using HostContext::HostContext;

  EagerTable eager{*this};
  /// See Runtime::plugins.
  std::once_flag plugins_listed;
  std::vector<PluginInfo> plugins;
};

}  // namespace opdock::core
