#include "output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <opdock/error.hpp>
#include <random>
#include <utility>

namespace opdock {

OutputFile::OutputFile(std::filesystem::path path) : path_(std::move(path)), target_(path_) {
  std::error_code ignored;  // opening the file gives the better message
  const std::filesystem::file_status status = std::filesystem::status(path_, ignored);
  if (is_regular_file(status)) {
    target_ = canonical(path_);
  }
  if (is_regular_file(status) || !exists(status)) {
    temporary_ = target_.parent_path() / message(".opdock-", std::random_device()(), ".partial");
    stream_ = std::fopen(temporary_.c_str(), "wbx");
  } else {
    stream_ = std::fopen(path_.c_str(), "wb");
  }
  check(stream_ != nullptr);
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) {
    std::fclose(stream_);
  }
  if (!temporary_.empty()) {
    unlink(temporary_.c_str());
  }
}

void OutputFile::write(std::string_view bytes) {
  check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), stream_) == bytes.size());
}

void OutputFile::sync() {
  check(std::fflush(stream_) == 0 && (temporary_.empty() || fsync(fileno(stream_)) == 0));
}

void OutputFile::commit() {
  check(std::fclose(std::exchange(stream_, nullptr)) == 0);
  check(temporary_.empty() || std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) {
    fail(path_.native(), ": cannot write: ", std::strerror(errno));
  }
}

}  // namespace opdock
