#include "checkpoints.hpp"

#include <filesystem>
#include <opdock/weights.hpp>
#include <utility>

#include "output_file.hpp"

namespace opdock::cli {
namespace {

constexpr const char* producer_key = "producer";
constexpr const char* producer = "opdock finetune";

bool is_checkpoint(const std::string& file) {
  try {
    return read_weights_metadata(file)[producer_key] == producer;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void check_checkpoint_path(const std::string& file) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(file, error);
  require(!file.empty(), "--output needs the name of a file");
  require(status_known(status), file, ": cannot write: ", error.message());
  if (exists(status)) {
    require(is_regular_file(status), file, ": --output must be a file");
    require(std::filesystem::is_empty(file) || is_checkpoint(file), file,
            ": it is left alone, since finetune did not write it. Choose another --output");
  }
  const OutputFile trial(file);
}

Checkpoints::Checkpoints(std::string file, Tensors kept)
    : file_(std::move(file)), kept_(std::move(kept)) {}

void Checkpoints::save(const Snapshot& snapshot) {
  if (snapshot.weights.empty() || saved_steps_ == snapshot.steps) {
    return;
  }
  Tensors weights = snapshot.weights;
  weights.insert(kept_.begin(), kept_.end());
  write_weights(file_, weights, {{producer_key, producer}, {"steps", message(snapshot.steps)}});
  saved_steps_ = snapshot.steps;
}

}  // namespace opdock::cli
