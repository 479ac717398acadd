// Finding test cases, and the files in one.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace opdock::toolkit {

using Paths = std::vector<std::filesystem::path>;

std::filesystem::path find_case_model(const std::filesystem::path& folder);

/// The entries PREFIX0SUFFIX, PREFIX1SUFFIX and so on, by number.
Paths numbered_entries(const std::filesystem::path& folder, std::string_view prefix,
                       std::string_view suffix = "");

/// The data sets of a case in ONNX's layout.
inline Paths find_data_sets(const std::filesystem::path& folder) {
  return numbered_entries(folder, "test_data_set_");
}

}  // namespace opdock::toolkit
