#include "progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <opdock/error.hpp>
#include <string>
#include <utility>

namespace opdock::cli {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar() {
  constexpr std::size_t usual_columns = 80;
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0) {
    columns_ = size.ws_col > 0 ? size.ws_col : usual_columns;
  }
}

void ProgressBar::show(std::size_t done, std::size_t total, std::string_view label) {
  if (columns_ == 0) {
    return;
  }
  constexpr std::size_t width = 24;
  std::string bar(width * done / std::max<std::size_t>(total, 1), '#');
  bar.resize(width, '-');
  std::string line = message("[", bar, "] ", done, "/", total, " ", label).substr(0, columns_ - 1);
  // In ASCII a byte is a column, so the line cannot wrap.
  std::ranges::replace_if(line, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
  std::cerr << message(clear_line, line);
  shown_ = true;
}

void ProgressBar::hide() {
  if (std::exchange(shown_, false)) {
    std::cerr << clear_line;
  }
}

}  // namespace opdock::cli
