/* Each copy ends a readable page, and an unreadable one follows. They are never reused. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin.h"

static const size_t reserved_bytes = (size_t)1 << 30;
static char* reserved;
static atomic_size_t used_bytes;

static size_t page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

__attribute__((constructor)) static void reserve(void) {
  reserved = mmap(NULL, reserved_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void* fence(const void* sized) {
  const size_t size = *(const size_t*)sized;
  const size_t offset = atomic_fetch_add(&used_bytes, 2 * page_bytes());
  if (offset >= reserved_bytes ||
      mprotect(reserved + offset, page_bytes(), PROT_READ | PROT_WRITE) != 0) {
    abort();
  }
  return memcpy(reserved + offset + page_bytes() - size, sized, size);
}

void revoke_since(void* first) {
  const size_t offset = (size_t)((char*)first - reserved) / page_bytes() * page_bytes();
  mprotect(reserved + offset, used_bytes - offset, PROT_NONE);
}
