#include "zip_module.hpp"

#include <zip.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <opdock/api.hpp>
#include <opdock/limits.hpp>

namespace opdock::toolkit {
namespace {

struct ZipRelease {
  void operator()(zip_t* archive) const { zip_discard(archive); }
  void operator()(zip_file_t* entry) const { zip_fclose(entry); }
  void operator()(zip_source_t* source) const { zip_source_free(source); }
};

template <class T>
using ZipHandle = std::unique_ptr<T, ZipRelease>;

ZipHandle<zip_t> open_archive(const std::filesystem::path& file) {
  int code = 0;
  ZipHandle<zip_t> archive(zip_open(file.c_str(), ZIP_RDONLY, &code));
  if (!archive) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string reason = zip_error_strerror(&error);
    zip_error_fini(&error);
    fail("cannot open as .npz: ", reason, code == ZIP_ER_NOZIP ? ", or a truncated one" : "");
  }
  return archive;
}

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

void read_entry(zip_t* archive, const zip_stat_t& listed, const ZipVisitor& visit) {
  const ZipHandle<zip_file_t> entry(zip_fopen_index(archive, listed.index, 0));
  std::uint64_t left = listed.size;
  const ByteSource source = [&](char* buffer, std::size_t capacity) {
    if (!entry) {
      fail("cannot read: ", zip_strerror(archive));
    }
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
  visit(listed.name, source);
}

zip_buffer_fragment_t fragment_of(std::string_view bytes) {
  return {reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())), bytes.size()};
}

void add_entry(zip_t* archive, const ZipEntry& entry) {
  const std::string& name = entry.name;
  require(name.size() <= UINT16_MAX, "a name of ", name.size(), " bytes is too long for .npz");
  const std::array parts{fragment_of(entry.header), fragment_of(entry.body)};
  zip_source_t* source =
      zip_source_buffer_fragment(archive, parts.data(), entry.body.empty() ? 1 : 2, 0);
  require(source != nullptr, ErrorCode::limit, "out of memory");
  zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {  // a name that is not UTF-8 text is stored unmarked
    index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  }
  if (index < 0) {
    zip_source_free(source);
  }
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0) {
    fail(ErrorCode::internal, "cannot store '", name, "': ", zip_strerror(archive));
  }
}

/// In memory, because libzip's own writing would replace a device such as /dev/null.
ZipHandle<zip_source_t> make_archive(const std::vector<ZipEntry>& entries) {
  ZipHandle<zip_source_t> buffer(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  ZipHandle<zip_t> archive(zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr));
  require(archive != nullptr, ErrorCode::limit, "out of memory");
  zip_source_keep(buffer.get());
  for (const ZipEntry& entry : entries) {
    add_entry(archive.get(), entry);
  }
  zip_t* const closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    fail(ErrorCode::internal, "cannot make the archive: ", zip_strerror(closing));
  }
  return buffer;
}

void copy_archive(zip_source_t* archive, const ByteSink& sink) {
  std::vector<char> chunk(std::size_t{1} << 16U);
  require(zip_source_open(archive) == 0, ErrorCode::internal, "cannot make the archive");
  while (const zip_int64_t count = zip_source_read(archive, chunk.data(), chunk.size())) {
    require(count > 0, ErrorCode::internal, "cannot make the archive");
    sink({chunk.data(), static_cast<std::size_t>(count)});
  }
}

void read_zip(const std::filesystem::path& file, const ZipVisitor& visit) {
  const ZipHandle<zip_t> archive = open_archive(file);
  for (const zip_stat_t& entry : list_entries(archive.get())) {
    read_entry(archive.get(), entry, visit);
  }
}

void write_zip(const std::vector<ZipEntry>& entries, const ByteSink& sink) {
  if (entries.empty()) {  // libzip writes nothing for an empty archive: this is its end record
    sink("PK\5\6" + std::string(18, '\0'));
  } else {
    copy_archive(make_archive(entries).get(), sink);
  }
}

}  // namespace

extern "C" OPDOCK_API const ZipModule opdock_zip_module{read_zip, write_zip};

}  // namespace opdock::toolkit
