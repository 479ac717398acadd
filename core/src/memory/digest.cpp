#include "digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>
#include <vector>

#include "storage.hpp"

namespace opdock::core {
namespace {

/// The hash's seed is secret, so that no file can be made to collide with another's weights.
std::uint64_t secret_seed() {
  static const std::uint64_t seed = [] {
    std::random_device source;
    return std::uniform_int_distribution<std::uint64_t>()(source);
  }();
  return seed;
}

Digest digest_of_bytes(const void* bytes, std::size_t count) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, count, secret_seed());
  return {hash.low64, hash.high64};
}

}  // namespace

Digest digest_of(TensorView tensor) {
  require(tensor && tensor.raw()->device.type == OPDOCK_DEVICE_CPU &&
              detail::code_of(tensor.dtype()) < detail::code_of(DType::string),
          "expected a tensor of numbers on the CPU");
  const Digest elements = digest_of_bytes(tensor.bytes(), tensor.byte_size());
  std::vector<std::uint64_t> words{elements[0], elements[1], tensor.raw()->dtype};
  words.insert(words.end(), tensor.dims().begin(), tensor.dims().end());
  return digest_of_bytes(words.data(), words.size() * sizeof(std::uint64_t));
}

}  // namespace opdock::core
