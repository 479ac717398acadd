// NumPy's .npz format: a zip archive of .npy files.
#include <dlfcn.h>

#include <fstream>
#include <list>
#include <opdock/arrays.hpp>
#include <opdock/importing/failed_download.hpp>
#include <string_view>
#include <vector>

#include "files/error_context.hpp"
#include "files/output_file.hpp"
#include "npy.hpp"
#include "zip/zip_module.hpp"

namespace opdock::toolkit {
namespace {

constexpr std::string_view entry_suffix = ".npy";

const ZipModule& zip_module() {
  static const ZipModule* const loaded = [] {
    Dl_info toolkit{};
    require(dladdr(entry_suffix.data(), &toolkit) != 0, ErrorCode::internal,
            "cannot find the toolkit's own file");
    const std::filesystem::path file =
        std::filesystem::canonical(toolkit.dli_fname).parent_path() / "opdock/libopdock_zip.so";
    void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* exported = handle != nullptr ? dlsym(handle, "opdock_zip_module") : nullptr;
    if (exported == nullptr) {
      fail(ErrorCode::internal, "cannot load the support for .npz files: ", dlerror());
    }
    return static_cast<const ZipModule*>(exported);
  }();
  return *loaded;
}

void refuse_other_kinds(const std::filesystem::path& file) {
  std::error_code ignored;
  require(!is_other(file, ignored), "a .npz must be a regular file");
  std::string start(importing::sniff_size, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  const std::string_view download = importing::describe_failed_download(start);
  require(download.empty(), "cannot open as .npz: it is ", download);
}

}  // namespace
}  // namespace opdock::toolkit

namespace opdock {

Tensors read_npz(const std::filesystem::path& file, const DeclaredDTypes& declared) {
  Tensors arrays;
  const auto read_entry = [&](std::string key, const toolkit::ByteSource& contents) {
    if (key.ends_with('/')) {
      return;
    }
    if (key.ends_with(toolkit::entry_suffix)) {
      key.resize(key.size() - toolkit::entry_suffix.size());
    }
    arrays[key] = toolkit::with_context(message("array '", key, "'"), [&] {
      return toolkit::decode_npy(contents, declared ? declared(key) : DType::unknown);
    });
  };
  toolkit::with_context(file, [&] {
    toolkit::refuse_other_kinds(file);
    toolkit::zip_module().read(file, read_entry);
  });
  return arrays;
}

void write_npz(const std::filesystem::path& file, const Tensors& arrays) {
  OutputFile output(file);
  std::list<toolkit::EncodedNpy> encoded;
  std::vector<toolkit::ZipEntry> entries;
  entries.reserve(arrays.size());
  for (const auto& [key, tensor] : arrays) {
    const toolkit::EncodedNpy& array = encoded.emplace_back(toolkit::encode_npy(tensor));
    entries.push_back({message(key, toolkit::entry_suffix), array.header, array.elements()});
  }
  toolkit::zip_module().write(entries, [&](std::string_view bytes) { output.write(bytes); });
  output.commit();
}

}  // namespace opdock
