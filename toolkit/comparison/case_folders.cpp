#include "case_folders.hpp"

#include <algorithm>
#include <opdock/cases.hpp>
#include <opdock/error.hpp>
#include <set>

namespace opdock::toolkit {
namespace {

Paths sorted_entries(const std::filesystem::path& folder) {
  std::error_code error;
  Paths entries(std::filesystem::directory_iterator(folder, error), {});
  require(!error, folder.native(), ": cannot list the folder: ", error.message());
  std::ranges::sort(entries);
  return entries;
}

/// Half a case counts too, so that it is reported and not passed over.
bool is_case(const std::filesystem::path& folder) {
  for (const char* name : {"expected.npz", "cause.txt", "model.onnx", "model.pb", "model.pbtxt"}) {
    if (exists(folder / name)) {
      return true;
    }
  }
  return !find_data_sets(folder).empty();
}

void collect_cases(const std::filesystem::path& folder, std::set<std::filesystem::path>& seen,
                   Paths& cases) {
  if (!seen.insert(canonical(folder)).second) {
    return;
  }
  if (is_case(folder)) {
    cases.push_back(folder);
    return;
  }
  for (const std::filesystem::path& entry : sorted_entries(folder)) {
    if (is_directory(entry)) {
      collect_cases(entry, seen, cases);
    }
  }
}

}  // namespace

std::filesystem::path find_case_model(const std::filesystem::path& folder) {
  for (const char* name : {"model.onnx", "model.pb", "model.pbtxt", "model"}) {
    if (exists(folder / name)) {
      return folder / name;
    }
  }
  Paths others = sorted_entries(folder);
  std::erase_if(others, [](const auto& entry) { return entry.extension() != ".onnx"; });
  require(others.size() == 1,
          "expected model.onnx, model.pb, model.pbtxt, model/ or one .onnx file");
  return others.front();
}

Paths numbered_entries(const std::filesystem::path& folder, std::string_view prefix,
                       std::string_view suffix) {
  Paths entries = sorted_entries(folder);
  std::erase_if(entries, [&](const std::filesystem::path& entry) {
    const std::string name = entry.filename();
    const std::size_t end =
        std::min(name.size(), name.find_first_not_of("0123456789", prefix.size()));
    return !name.starts_with(prefix) || end == prefix.size() || name.substr(end) != suffix;
  });
  std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.native().size(); });
  return entries;
}

}  // namespace opdock::toolkit

namespace opdock {

std::vector<std::filesystem::path> find_cases(const std::filesystem::path& folder) {
  toolkit::Paths cases;
  try {
    require(is_directory(folder), folder.native(), ": no such folder");
    std::set<std::filesystem::path> seen;
    toolkit::collect_cases(folder.has_filename() ? folder : folder.parent_path(), seen, cases);
  } catch (const std::filesystem::filesystem_error& error) {
    fail(error.what());
  }
  require(!cases.empty(), folder.native(),
          ": found no case, which is a folder with a model and expected.npz, cause.txt or "
          "test_data_set_0");
  return cases;
}

}  // namespace opdock
