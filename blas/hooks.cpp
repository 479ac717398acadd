// What the linker's --wrap puts in place of some of OpenBLAS's functions, so that it starts no
// threads, knows newer processors, and throws when memory runs out or the run is stopped. An
// exception passes through its C and Fortran frames, which hold nothing but the buffers that are
// handed out here.
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <opdock/limits.hpp>
#include <string_view>
#include <thread>

namespace opdock::blas {
namespace {

/// OpenBLAS's BUFFER_SIZE on x86-64, and more than on Arm. A routine packs blocks of its operands
/// there, and the pages that it does not touch take no memory.
constexpr std::size_t buffer_bytes = std::size_t{128} << 20U;

/// No lock guards these, since a forked child could inherit it held.
std::array<std::atomic<void*>, 256> idle_buffers;

/// One for each of the nested routines that this thread is in.
thread_local std::array<void*, 8> held_buffers;
thread_local std::size_t held_count = 0;

/// The buffers that exist, idle or not, or that a thread is trying to map.
std::atomic<std::size_t> mapped_count = 0;

void* idle_buffer() {
  for (std::atomic<void*>& slot : idle_buffers) {
    if (void* buffer = slot.load() != nullptr ? slot.exchange(nullptr) : nullptr) {
      return buffer;
    }
  }
  return nullptr;
}

/// With no room for another, threads take turns at the buffers that there are. One that holds a
/// buffer never waits, so they cannot deadlock.
void* take_buffer() {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    check_stop();
    if (void* buffer = idle_buffer()) {
      return buffer;
    }
    ++mapped_count;
    void* buffer =
        mmap(nullptr, buffer_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer != MAP_FAILED) {
      return buffer;
    }
    require(--mapped_count > 0 && held_count == 0, ErrorCode::limit,
            "out of memory: cannot map a buffer of 128 MiB for OpenBLAS");
  }
}

/// A forked child never gets back the buffers that other threads held.
void forget_held_buffers() {
  mapped_count =
      std::ranges::count_if(idle_buffers, [](const auto& slot) { return slot.load() != nullptr; });
}

void return_buffer(void* buffer) {
  for (std::atomic<void*>& slot : idle_buffers) {
    if (void* empty = nullptr; slot.compare_exchange_strong(empty, buffer)) {
      return;
    }
  }
  munmap(buffer, buffer_bytes);
  --mapped_count;
}

/// A failure ends every routine that this thread is in, so their buffers are returned.
template <class Body>
auto releasing_on_failure(const Body& body) {
  try {
    return body();
  } catch (...) {
    while (held_count > 0) {
      return_buffer(held_buffers[--held_count]);
    }
    throw;
  }
}

void poll_for_cancellation() { releasing_on_failure(check_stop); }

/// OpenBLAS looks a processor up by its model, and gives one that is newer than itself slower
/// kernels, down to SSE3. This goes by the instruction sets. Null leaves the choice to OpenBLAS.
const char* core_type() {
#ifdef __x86_64__
  __builtin_cpu_init();  // This runs before the library's other constructors.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool has_avx512 =
        __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512cd");
    return has_avx512 ? "SkylakeX" : "Haswell";
  }
#endif
  return nullptr;
}

}  // namespace

extern "C" {

/// Call it before any routine.
OPDOCK_EXPORT void opdock_blas_attach(const opdock_host* host) {
  [[maybe_unused]] static const int once = [host] {
    detail::host_table = host;
    return pthread_atfork(nullptr, nullptr, forget_held_buffers);
  }();
}

int __wrap_openblas_num_threads_env() { return 1; }

const char* __real_getenv(const char* name);

/// OpenBLAS asks for this variable as it is loaded. The user's own setting still counts.
const char* __wrap_getenv(const char* name) {
  const char* value = __real_getenv(name);
  return value == nullptr && std::string_view(name) == "OPENBLAS_CORETYPE" ? core_type() : value;
}

/// Each matrix routine begins with this, so LAPACK's blocked ones poll for each block.
void* __wrap_blas_memory_alloc(int /*position*/) {
  return releasing_on_failure([] {
    require(held_count < held_buffers.size(), ErrorCode::internal,
            "OpenBLAS holds too many buffers");
    void* buffer = take_buffer();
    return held_buffers[held_count++] = buffer;
  });
}

void __wrap_blas_memory_free(void* buffer) {
  for (std::size_t index = 0; index < held_count; ++index) {
    if (held_buffers[index] == buffer) {
      held_buffers[index] = held_buffers[--held_count];
      return_buffer(buffer);
      return;
    }
  }
}

void* __real_malloc(std::size_t bytes);

/// The kernels for small matrices do not check its result.
void* __wrap_malloc(std::size_t bytes) {
  return releasing_on_failure([bytes] {
    void* block = __real_malloc(bytes);
    require(block != nullptr || bytes == 0, ErrorCode::limit, "out of memory in OpenBLAS");
    return block;
  });
}

// LU and Cholesky keep one buffer throughout, and call these for each panel.
using PanelFactorization = int(void*, void*, void*, void*, void*, long);
PanelFactorization __real_dgetf2_k;
PanelFactorization __real_dpotf2_L;

int __wrap_dgetf2_k(void* problem, void* rows, void* columns, void* a, void* b, long thread) {
  poll_for_cancellation();
  return __real_dgetf2_k(problem, rows, columns, a, b, thread);
}

int __wrap_dpotf2_L(void* problem, void* rows, void* columns, void* a, void* b, long thread) {
  poll_for_cancellation();
  return __real_dpotf2_L(problem, rows, columns, a, b, thread);
}

// The QR iterations for eigenvectors and singular vectors apply each sweep's rotations with this.
void __real_dlasr_(void*, void*, void*, void*, void*, void*, void*, void*, void*, std::size_t,
                   std::size_t, std::size_t);

void __wrap_dlasr_(void* side, void* pivot, void* direction, void* rows, void* columns,
                   void* cosines, void* sines, void* matrix, void* stride) {
  poll_for_cancellation();
  __real_dlasr_(side, pivot, direction, rows, columns, cosines, sines, matrix, stride, 1, 1, 1);
}

}  // extern "C"

}  // namespace opdock::blas
