// usage: simd_test [INSTRUCTIONS...]
// Runs every check on the named instruction sets, or on all that the processor has.
#include "check.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <set>

namespace opdock::cpu::test {
namespace {

constexpr std::size_t fence_bytes = 64;
constexpr unsigned char fence_value = 0xFF;  // as floats, NaN

struct Suite {
  std::map<std::string, void (*)(const Kernels&)> checks;
  std::set<const void*> checked_entries;
  const char* running = "";
  int failures = 0;
};

Suite& suite() {
  static Suite instance;
  return instance;
}

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::size_t accessible_bytes(std::size_t bytes) {
  return (fence_bytes + bytes + page_bytes() - 1) / page_bytes() * page_bytes();
}

/// The table holds small counts, null, and addresses, which are beyond the first page.
void expect_every_entry_checked(const Kernels& kernels) {
  using Words = std::array<std::uintptr_t, sizeof(Kernels) / sizeof(std::uintptr_t)>;
  const auto words = std::bit_cast<Words>(kernels);
  suite().running = "coverage";
  for (std::size_t word = 0; word < words.size(); ++word) {
    const std::size_t offset = word * sizeof(std::uintptr_t);
    const void* place = reinterpret_cast<const char*>(&kernels) + offset;
    if (words[word] >= page_bytes() && !suite().checked_entries.contains(place)) {
      fail("no check calls the entry at byte " + std::to_string(offset) + " of Kernels",
           std::source_location::current());
    }
  }
}

void run_checks(const char* instructions, const Kernels& kernels) {
  std::printf("%s:", instructions);
  suite().checked_entries.clear();
  for (const auto& [name, check] : suite().checks) {
    std::printf(" %s", name.c_str());
    std::fflush(stdout);  // names the check that faults
    suite().running = name.c_str();
    check(kernels);
  }
  expect_every_entry_checked(kernels);
  std::printf("\n%zu entries checked\n", suite().checked_entries.size());
}

}  // namespace

bool add_check(const char* name, void (*check)(const Kernels&)) {
  return suite().checks.emplace(name, check).second;
}

void mark_checked(const void* entry) { suite().checked_entries.insert(entry); }

void fail(const std::string& what, std::source_location where) {
  std::printf("\nFAILED %s, %s:%u: %s\n", suite().running, where.file_name(), where.line(),
              what.c_str());
  ++suite().failures;
}

void* allocate_guarded(std::size_t bytes) {
  const std::size_t accessible = accessible_bytes(bytes);
  void* pages =
      mmap(nullptr, accessible + page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect(pages, accessible, PROT_READ | PROT_WRITE) != 0) {
    throw std::bad_alloc();
  }
  unsigned char* data = static_cast<unsigned char*>(pages) + accessible - bytes;
  std::fill(data - fence_bytes, data, fence_value);
  return data;
}

void free_guarded(void* data, std::size_t bytes) {
  auto* start = static_cast<unsigned char*>(data);
  if (std::count(start - fence_bytes, start, fence_value) != Index{fence_bytes}) {
    fail("a write before the start of an array", std::source_location::current());
  }
  const std::size_t accessible = accessible_bytes(bytes);
  munmap(start + bytes - accessible, accessible + page_bytes());
}

std::int64_t random_bits() {
  static std::mt19937_64 generator;
  return static_cast<std::int64_t>(generator());
}

Array<Index> offsets(Index count, Index step) {
  Array<Index> values(count);
  for (Index index = 0; index < count; ++index) {
    values[index] = (count - 1 - index) * step;
  }
  return values;
}

}  // namespace opdock::cpu::test

int main(int count, char** arguments) {
  using namespace opdock::cpu;
  const std::vector<const char*> named(arguments + 1, arguments + count);
  const std::vector<const char*> all{"avx512", "avx2", "neon", "baseline"};
  for (const char* instructions : named.empty() ? all : named) {
    if (const Kernels* kernels = kernels_for(instructions)) {
      test::run_checks(instructions, *kernels);
    } else if (!named.empty()) {
      std::printf("this processor does not have %s\n", instructions);
      return EXIT_FAILURE;
    }
  }
  return test::suite().failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
