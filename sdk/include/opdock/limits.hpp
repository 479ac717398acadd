// What bounds the work of a plugin: the runtime's limits, and the end of a run that is stopped.
#pragma once

#include <opdock/abi.h>

#include <cstdint>
#include <opdock/error.hpp>

namespace opdock {

/// See OPDOCK_LIMIT_MEMORY and its siblings.
enum class Limit : std::uint8_t {
  memory = OPDOCK_LIMIT_MEMORY,
  rank = OPDOCK_LIMIT_RANK,
  nesting = OPDOCK_LIMIT_NESTING,
  expansion = OPDOCK_LIMIT_EXPANSION,
  processors = OPDOCK_LIMIT_PROCESSORS,
};

inline std::uint64_t limit_of(Limit limit) {
  return detail::host().limit(static_cast<opdock_limit>(limit));
}

/// Fails if `amount` is beyond the limit. `what` begins the message: "the nesting of subgraphs".
/// Tensors are checked by the host; other memory whose size a model chooses needs this first.
inline void check_limit(Limit limit, std::uint64_t amount, const char* what) {
  detail::check(detail::host().check_limit(static_cast<opdock_limit>(limit), amount, what));
}

/// Fails if the run is cancelled or past its deadline: see opdock_host::check_stop.
inline void check_stop() { detail::check(detail::host().check_stop()); }

}  // namespace opdock
