#include "counting_malloc.hpp"

#include <atomic>
#include <cstdlib>

namespace {

std::atomic<std::size_t> allocations = 0;
std::atomic<std::size_t> frees = 0;

}  // namespace

std::size_t opdock::test::allocation_count() { return allocations; }
std::size_t opdock::test::live_allocation_count() { return allocations - frees; }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*): these are glibc's names.
extern "C" {

void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* block, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
void __libc_free(void* block);

[[gnu::visibility("default")]] void* malloc(std::size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}

[[gnu::visibility("default")]] void* calloc(std::size_t count, std::size_t bytes) noexcept {
  ++allocations;
  return __libc_calloc(count, bytes);
}

[[gnu::visibility("default")]] void* realloc(void* block, std::size_t bytes) noexcept {
  ++allocations;
  frees += block != nullptr ? 1 : 0;
  return __libc_realloc(block, bytes);
}

[[gnu::visibility("default")]] void* aligned_alloc(std::size_t alignment,
                                                   std::size_t bytes) noexcept {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}

[[gnu::visibility("default")]] void free(void* block) noexcept {
  frees += block != nullptr ? 1 : 0;
  __libc_free(block);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-*)
