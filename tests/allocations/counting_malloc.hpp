// Counts the allocations of the whole process, on every thread and in every library.
#pragma once

#include <cstddef>

namespace opdock::test {

std::size_t allocation_count();
/// Those that have not been freed.
std::size_t live_allocation_count();

}  // namespace opdock::test
