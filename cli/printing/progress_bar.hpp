// A progress bar on standard error, if that is a terminal.
#pragma once

#include <cstddef>
#include <string_view>

namespace opdock::cli {

class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { hide(); }

  void show(std::size_t done, std::size_t total, std::string_view label);
  /// Clears the line, so that other text can be printed.
  void hide();
  bool is_shown() const { return shown_; }

 private:
  std::size_t columns_ = 0;  ///< 0 if there is no terminal
  bool shown_ = false;
};

}  // namespace opdock::cli
