// Companion files are those that a model refers to by name, such as ONNX's external data or a
// checkpoint's shards. The name is untrusted, so it must not lead out of the model's folder.
#pragma once

#include <algorithm>
#include <filesystem>
#include <opdock/error.hpp>
#include <opdock/graph.hpp>
#include <opdock/importing/failed_download.hpp>
#include <opdock/importing/mapped_file.hpp>
#include <string>
#include <string_view>

namespace opdock::importing {

namespace detail {

inline bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

/// The normal form of a name that stays in its folder.
inline std::filesystem::path confined_name(const std::string& name, std::string_view role) {
  require(!name.empty() && name.find('\0') == std::string::npos, role, " has no valid location");
  std::filesystem::path relative = std::filesystem::path(name).lexically_normal();
  require(relative.is_relative() && *relative.begin() != "..", role, " '", name,
          "' is outside the model's folder");
  return relative;
}

inline void refuse_failed_download(std::string_view bytes, const std::string& name,
                                   std::string_view role) {
  const std::string_view download = describe_failed_download(bytes);
  require(download.empty(), role, " '", name, "' is ", download);
}

/// Both folders are canonical. `advice` ends the error about a missing file.
inline std::filesystem::path find_in_folders(const std::filesystem::path& named_folder,
                                             const std::filesystem::path& real_folder,
                                             const std::string& name, std::string_view role,
                                             std::string_view advice = "") {
  namespace fs = std::filesystem;
  const fs::path relative = confined_name(name, role);
  for (const fs::path& folder : {named_folder, real_folder}) {
    std::error_code missing;
    fs::path target = fs::canonical(folder / relative, missing);
    if (missing) {
      continue;
    }
    require(is_within(target, named_folder) || is_within(target, real_folder), role, " '", name,
            "' is a link to ", target.native(), ", outside the model's folder");
    require(fs::is_regular_file(target), role, " '", name, "' is not a regular file");
    refuse_failed_download(MappedFile(target).bytes(), name, role);
    return target;
  }
  fail(role, " is missing: there is no file ", (named_folder / relative).native(), advice);
}

}  // namespace detail

/// Resolves `name` against the folder of the file `model`, and returns the canonical path. Fails if
/// the file is missing, outside that folder, not a regular file, or a failed download. Each error
/// begins with `role`, such as "its external data".
///
/// A model that is a symlink has two folders, the link's and the target's. A download cache links
/// from the first into the second, so the file may be in either, but nowhere else.
inline std::filesystem::path find_companion(const std::filesystem::path& model,
                                            const std::string& name, std::string_view role) {
  namespace fs = std::filesystem;
  return detail::find_in_folders(fs::canonical(fs::absolute(model).parent_path()),
                                 fs::canonical(model).parent_path(), name, role);
}

/// Lists `path` among the model's files, which opdock then refuses to overwrite. A file that
/// Graph::map_file has read is listed already.
inline void declare_companion(Graph graph, const std::filesystem::path& path) {
  graph.map_file(path, 0, DType::uint8, {0});
}

}  // namespace opdock::importing
