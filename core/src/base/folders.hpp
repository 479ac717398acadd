// Finding the install, and listing folders of plugins or mappings.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace opdock::core {

/// The folder that holds libopdock.so, from which the rest of the install is found.
const std::filesystem::path& library_folder();

/// The files of a folder with one of these extensions, sorted, without hidden ones.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder,
                                            const std::vector<std::string>& extensions);

}  // namespace opdock::core
