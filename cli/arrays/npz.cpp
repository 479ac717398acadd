#include "npz.hpp"

#include <zip.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <list>
#include <memory>
#include <opdock/importing/failed_download.hpp>
#include <opdock/limits.hpp>
#include <string_view>
#include <vector>

#include "npy.hpp"
#include "output_file.hpp"

namespace opdock::cli {
namespace {

constexpr std::string_view entry_suffix = ".npy";

struct ZipRelease {
  void operator()(zip_t* archive) const { zip_discard(archive); }
  void operator()(zip_file_t* entry) const { zip_fclose(entry); }
  void operator()(zip_source_t* source) const { zip_source_free(source); }
};

template <class T>
using ZipHandle = std::unique_ptr<T, ZipRelease>;

void refuse_other_kinds(const std::filesystem::path& file) {
  std::error_code ignored;
  require(!is_other(file, ignored), file.native(), ": a .npz must be a regular file");
  std::string start(importing::sniff_size, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  const std::string_view download = importing::describe_failed_download(start);
  require(download.empty(), file.native(), ": cannot open as .npz: it is ", download);
}

ZipHandle<zip_t> open_archive(const std::filesystem::path& file) {
  refuse_other_kinds(file);
  int code = 0;
  ZipHandle<zip_t> archive(zip_open(file.c_str(), ZIP_RDONLY, &code));
  if (!archive) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string reason = zip_error_strerror(&error);
    zip_error_fini(&error);
    fail(file.native(), ": cannot open as .npz: ", reason,
         code == ZIP_ER_NOZIP ? ", or a truncated one" : "");
  }
  return archive;
}

/// Fails before anything is inflated if the entries are too large together.
std::vector<zip_stat_t> list_entries(zip_t* archive) {
  std::vector<zip_stat_t> entries(zip_get_num_entries(archive, 0));
  std::uint64_t total = 0;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    zip_stat_t& entry = entries[index];
    if (zip_stat_index(archive, index, ZIP_FL_ENC_RAW, &entry) != 0) {
      fail("it is damaged: ", zip_strerror(archive));
    }
    total += std::min(entry.size, UINT64_MAX - total);
  }
  check_limit(Limit::memory, total, "unpacking it");
  return entries;
}

Tensor read_entry(zip_t* archive, const zip_stat_t& listed, DType declared) {
  const ZipHandle<zip_file_t> entry(zip_fopen_index(archive, listed.index, 0));
  if (!entry) {
    fail("cannot read: ", zip_strerror(archive));
  }
  std::uint64_t left = listed.size;
  const ByteSource source = [&](char* buffer, std::size_t capacity) {
    constexpr std::size_t piece = std::size_t{1} << 20U;
    const zip_int64_t count = zip_fread(entry.get(), buffer, std::min(capacity, piece));
    if (count < 0) {
      fail("it is damaged: ", zip_file_strerror(entry.get()));
    }
    const auto size = static_cast<std::size_t>(count);
    require(size <= left, "it is damaged: it holds more than the ", listed.size, " bytes listed");
    left -= size;
    return size;
  };
  return read_npy(source, declared);
}

zip_buffer_fragment_t fragment_of(std::string_view bytes) {
  return {reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())), bytes.size()};
}

/// `array` must last until the archive is closed.
void add_entry(zip_t* archive, const std::string& name, const EncodedNpy& array) {
  require(name.size() <= UINT16_MAX, "a name of ", name.size(), " bytes is too long for .npz");
  const std::array parts{fragment_of(array.header), fragment_of(array.elements())};
  zip_source_t* source =
      zip_source_buffer_fragment(archive, parts.data(), array.elements().empty() ? 1 : 2, 0);
  require(source != nullptr, "out of memory");
  zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {  // a name that is not UTF-8 text is stored unmarked
    index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  }
  if (index < 0) {
    zip_source_free(source);
  }
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0) {
    fail("cannot store '", name, "': ", zip_strerror(archive));
  }
}

/// In memory, because libzip's own writing would replace a device such as /dev/null.
ZipHandle<zip_source_t> make_archive(const Tensors& arrays) {
  ZipHandle<zip_source_t> buffer(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  std::list<EncodedNpy> encoded;
  ZipHandle<zip_t> archive(zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr));
  require(archive != nullptr, "out of memory");
  zip_source_keep(buffer.get());
  for (const auto& [key, tensor] : arrays) {
    add_entry(archive.get(), message(key, entry_suffix), encoded.emplace_back(encode_npy(tensor)));
  }
  zip_t* const closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    fail("cannot make the archive: ", zip_strerror(closing));
  }
  return buffer;
}

void copy_archive(zip_source_t* archive, OutputFile& output) {
  std::vector<char> chunk(std::size_t{1} << 16U);
  require(zip_source_open(archive) == 0, "cannot make the archive");
  while (const zip_int64_t count = zip_source_read(archive, chunk.data(), chunk.size())) {
    require(count > 0, "cannot make the archive");
    output.write({chunk.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace

Tensors read_npz(const std::filesystem::path& file, const DeclaredDTypes& declared) {
  const ZipHandle<zip_t> archive = open_archive(file);
  Tensors arrays;
  std::string place;
  try {
    for (const zip_stat_t& entry : list_entries(archive.get())) {
      std::string key = entry.name;
      if (key.ends_with('/')) {
        continue;
      }
      if (key.ends_with(entry_suffix)) {
        key.resize(key.size() - entry_suffix.size());
      }
      place = message("array '", key, "': ");
      arrays[key] = read_entry(archive.get(), entry, declared ? declared(key) : DType::unknown);
    }
  } catch (const Error& error) {
    fail(file.native(), ": ", place, error.what());
  }
  return arrays;
}

void write_npz(const std::filesystem::path& file, const Tensors& arrays) {
  OutputFile output(file);
  if (arrays.empty()) {  // libzip writes nothing for an empty archive: this is its end record
    output.write("PK\5\6" + std::string(18, '\0'));
  } else {
    copy_archive(make_archive(arrays).get(), output);
  }
  output.commit();
}

}  // namespace opdock::cli
