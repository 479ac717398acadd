#include "folders.hpp"

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>

#include "names.hpp"

namespace opdock::core {

const std::filesystem::path& library_folder() {
  static const std::filesystem::path folder =
      std::filesystem::canonical(boost::dll::this_line_location().native()).parent_path();
  return folder;
}

std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder,
                                            const std::vector<std::string>& extensions) {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::directory_entry& entry :
       std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& path = entry.path();
    const bool wanted =
        std::any_of(extensions.begin(), extensions.end(), [&](const std::string& extension) {
          return equal_ignoring_case(path.extension().native(), extension);
        });
    if (wanted && !path.filename().native().starts_with('.') && !entry.is_directory()) {
      files.push_back(path);
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace opdock::core
