// Where a model comes from: a path, or the caller's memory. Both convert to a ModelSource, so one
// pair of functions serves both:
//
//   int probe(const ModelSource& source);
//   void load(const ModelSource& source, const PropertyReader& options, Graph graph);
//
//   registry.importer("acme").probe(probe).load(load).from_memory(probe, load);
#pragma once

#include <opdock/abi.h>

#include <filesystem>
#include <map>
#include <memory>
#include <opdock/error.hpp>
#include <opdock/graph.hpp>
#include <opdock/importing/companion_file.hpp>
#include <opdock/importing/source_file.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opdock::importing {

/// Keep it only while importing. It opens each file on first use, and keeps it open.
class ModelSource {
 public:
  /// A file or a folder on disk.
  ModelSource(std::string path) : name_(std::move(path)) {}
  /// A model in memory.
  ModelSource(const opdock_source& source);

  bool is_in_memory() const { return is_in_memory_; }
  /// The path. In memory it is a hint that may be empty, and must not be opened.
  const std::string& name() const { return name_; }
  /// Whether `file` has something to give: the model is in memory, or is a regular file.
  bool is_file() const { return is_in_memory_ || std::filesystem::is_regular_file(name_); }
  bool is_folder() const { return !is_in_memory_ && std::filesystem::is_directory(name_); }
  /// The model's main file.
  const SourceFile& file() const;

  /// A file that the model refers to, by its path from the model's folder. It fails as
  /// find_companion does, in memory too.
  const SourceFile& companion(const std::string& name, std::string_view role) const;
  /// Whether something of that name exists, for a companion that is optional.
  bool has_companion(const std::string& name) const;
  /// The companions that the caller gave in memory, sorted.
  std::vector<std::string> given_companions() const;
  /// Where the other companions of a model in memory are. Empty if no file may be read.
  const std::filesystem::path& given_folder() const { return folder_; }
  /// Calls declare_companion for each that has been opened on disk.
  void declare_companions(Graph graph) const;

 private:
  /// Shared, so that a copy leaves them where they are.
  using Files = std::map<std::string, std::shared_ptr<const SourceFile>>;

  static std::shared_ptr<const SourceFile> wrap(const opdock_file& file) {
    return std::make_shared<SourceFile>(
        file.name, std::string_view(static_cast<const char*>(file.data), file.size));
  }
  std::filesystem::path find_on_disk(const std::string& name, std::string_view role) const;

  bool is_in_memory_ = false;
  std::string name_;
  std::filesystem::path folder_;
  /// By normalised name.
  Files given_;
  mutable std::shared_ptr<const SourceFile> file_;
  /// By the name that was asked for.
  mutable Files companions_;
  /// By canonical path, since many names can lead to one file.
  mutable Files opened_;
};

inline ModelSource::ModelSource(const opdock_source& source)
    : is_in_memory_(true),
      name_(source.model.name),
      folder_(source.folder != nullptr ? source.folder : ""),
      file_(wrap(source.model)) {
  for (const opdock_file& given : std::span(source.companions, source.companion_count)) {
    given_[std::filesystem::path(given.name).lexically_normal()] = wrap(given);
  }
}

inline const SourceFile& ModelSource::file() const {
  if (!file_) {
    file_ = std::make_shared<SourceFile>(name_);
  }
  return *file_;
}

inline const SourceFile& ModelSource::companion(const std::string& name,
                                                std::string_view role) const {
  std::shared_ptr<const SourceFile>& known = companions_[name];
  if (known) {
    return *known;
  }
  if (const auto given = given_.find(detail::confined_name(name, role)); given != given_.end()) {
    detail::refuse_failed_download(given->second->bytes(), name, role);
    known = given->second;
  } else {
    const std::filesystem::path path = find_on_disk(name, role);
    known = opened_.contains(path) ? opened_.at(path) : std::make_shared<SourceFile>(path);
    opened_[path] = known;
  }
  return *known;
}

inline std::filesystem::path ModelSource::find_on_disk(const std::string& name,
                                                       std::string_view role) const {
  if (!is_in_memory_) {
    return find_companion(name_, name, role);
  }
  std::string advice =
      message("give the file '", name, "', or the folder that holds it, with the model's bytes");
  if (!given_.empty()) {
    advice +=
        message(". Each file goes by its path from the model's folder, and '",
                given_.begin()->first, given_.size() > 1 ? "' and others were" : "' was", " given");
  }
  require(!folder_.empty(), role, " is missing: ", advice);
  const std::filesystem::path folder = std::filesystem::canonical(folder_);
  return detail::find_in_folders(folder, folder, name, role, "; " + advice);
}

inline bool ModelSource::has_companion(const std::string& name) const {
  namespace fs = std::filesystem;
  std::error_code unreadable;
  if (!is_in_memory_) {
    return fs::exists(fs::path(name_).parent_path() / name, unreadable);
  }
  return given_.contains(fs::path(name).lexically_normal()) ||
         (!folder_.empty() && fs::exists(folder_ / name, unreadable));
}

inline std::vector<std::string> ModelSource::given_companions() const {
  std::vector<std::string> names;
  names.reserve(given_.size());
  for (const auto& entry : given_) {
    names.push_back(entry.first);
  }
  return names;
}

inline void ModelSource::declare_companions(Graph graph) const {
  for (const auto& entry : opened_) {
    declare_companion(graph, entry.first);
  }
}

}  // namespace opdock::importing
