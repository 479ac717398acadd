// The context behind every opdock_context that a plugin is given.
#pragma once

#include "compile/lazy_compiler.hpp"
#include "mapping/mapping_table.hpp"

namespace opdock::core {

struct HostContext : Context {
  explicit HostContext(const Config& config)
      : Context(config, lazy_compiler()), mappings(config, registry()) {}

  MappingTable mappings;
};

}  // namespace opdock::core
