// An entry on disk is a checksum of the rest, the whole key (compiler and source), and the binary.
#include "kernel_cache.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace opdock::gpu {
namespace {

constexpr std::size_t digest_length = 16;

/// FNV-1a, in hexadecimal.
std::string digest_of(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x100000001B3;
  }
  std::string digits;
  for (; digits.size() < digest_length; hash >>= 4U) {
    digits += "0123456789abcdef"[hash & 15U];
  }
  return digits;
}

std::filesystem::path cache_folder(std::string_view setting) {
  if (setting == "none") {
    return {};
  }
  if (setting != "auto") {
    require(setting.starts_with('/'),
            "kernel_cache must be auto, none or an absolute path, but is '", setting, "'");
    return setting;
  }
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches != nullptr && *caches == '/') {
    return std::filesystem::path(caches) / "opdock/kernels";
  }
  const char* home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? std::filesystem::path(home) / ".cache/opdock/kernels"
                                         : std::filesystem::path();
}

/// Empty if the entry is missing, damaged or another key's.
std::string read_entry(const std::filesystem::path& file, const std::string& key) {
  std::ostringstream contents;
  contents << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string_view entry = contents.view();
  const std::string_view rest = entry.substr(std::min(digest_length, entry.size()));
  const bool is_sound = entry.starts_with(digest_of(rest)) && rest.starts_with(key);
  return is_sound ? std::string(rest.substr(key.size())) : std::string();
}

/// A cache that cannot be written only costs time, so that is no error.
void write_entry(const std::filesystem::path& file, const std::string& key_and_binary) {
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  std::string temporary = file.native() + ".XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) {
    return;
  }
  close(descriptor);
  std::ofstream stream(temporary, std::ios::binary);
  stream << digest_of(key_and_binary) << key_and_binary;
  stream.close();
  if (stream) {
    std::filesystem::rename(temporary, file, error);
  }
  if (!stream || error) {
    std::filesystem::remove(temporary, error);
  }
}

}  // namespace

KernelCache::KernelCache(Device& device, std::string_view setting)
    : device_(device), folder_(cache_folder(setting)) {}

const Program& KernelCache::program(const std::string& text) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Program>& program = programs_[text];
  if (!program) {
    program = load_or_compile(
        message("#define GROUP_SIZE ", device_.group_size(), "\n", device_.prelude(), "\n", text));
  }
  return *program;
}

std::unique_ptr<Program> KernelCache::load_or_compile(const std::string& source) const {
  if (folder_.empty()) {
    return device_.load(device_.compile(source));
  }
  const std::string key = device_.compiler_identity() + '\n' + source + '\0';
  const std::filesystem::path file = folder_ / (digest_of(key) + ".kernel");
  const auto rebuild = [&] {
    const std::string binary = device_.compile(source);
    std::unique_ptr<Program> program = device_.load(binary);
    write_entry(file, key + binary);
    return program;
  };
  const std::string kept = read_entry(file, key);
  if (kept.empty()) {
    return rebuild();
  }
  try {
    return device_.load(kept);
  } catch (const Error&) {
    return rebuild();
  }
}

}  // namespace opdock::gpu
