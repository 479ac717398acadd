#include "checkpoints.hpp"

#include <algorithm>
#include <opdock/finetune.hpp>
#include <opdock/weights.hpp>
#include <span>
#include <utility>

#include "files/output_file.hpp"

namespace opdock::toolkit {
namespace {

constexpr const char* producer_key = "producer";
constexpr const char* producer = "opdock finetune";

bool is_checkpoint(const std::filesystem::path& file) {
  try {
    return read_weights_metadata(file)[producer_key] == producer;
  } catch (const Error&) {
    return false;
  }
}

/// The weights in a checkpoint that equal the model's, as they do if it was made from that file.
Tensors weights_in_use(const Model& model, const std::filesystem::path& file) {
  Tensors stored = is_checkpoint(file) ? read_weights(file) : Tensors();
  std::vector<std::string> names;
  for (const TensorInfo& weight : model.weights()) {
    if (stored.contains(weight.name)) {
      names.push_back(weight.name);
    }
  }
  Tensors used = names.empty() ? Tensors() : model.run({}, {.fetch = names});
  std::erase_if(used, [&](const auto& entry) {
    const Tensor& other = stored.at(entry.first);
    return !std::ranges::equal(std::span(entry.second.bytes(), entry.second.byte_size()),
                               std::span(other.bytes(), other.byte_size()));
  });
  return used;
}

}  // namespace

void check_training_output(const Runtime& runtime, const Model& model,
                           const std::filesystem::path& file, const std::string& option_name) {
  check_checkpoint_path(file, option_name);
  // Even a checkpoint can be a model's external data, and an empty file one of mappings.
  for (const auto& paths : {model.files(), runtime.files()}) {
    for (const std::filesystem::path& path : paths) {
      std::error_code ignored;
      require(!equivalent(path, file, ignored), option_name, " ", file.native(),
              " would overwrite ", path.native(),
              ", which the model is loaded with. Choose another ", option_name);
    }
  }
}

Checkpoints::Checkpoints(std::optional<std::filesystem::path> file, Tensors kept,
                         const Model& model)
    : file_(std::move(file)), kept_(std::move(kept)) {
  if (file_) {
    kept_.merge(weights_in_use(model, *file_));
  }
}

Tensors Checkpoints::contents(const Snapshot& snapshot) const {
  Tensors weights = snapshot.weights;
  weights.insert(kept_.begin(), kept_.end());
  return weights;
}

void Checkpoints::save(const Snapshot& snapshot) {
  if (!file_ || snapshot.weights.empty() || saved_steps_ == snapshot.steps) {
    return;
  }
  write_weights(*file_, contents(snapshot),
                {{producer_key, producer}, {"steps", message(snapshot.steps)}});
  saved_steps_ = snapshot.steps;
}

}  // namespace opdock::toolkit

namespace opdock {

// Only what fine-tuning wrote is replaced. That keeps every file of the model safe, whichever
// format it has and whichever path leads to it.
void check_checkpoint_path(const std::filesystem::path& file, const std::string& option_name) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(file, error);
  require(!file.empty(), option_name, " needs the name of a file");
  require(status_known(status), file.native(), ": cannot write: ", error.message());
  if (exists(status)) {
    require(is_regular_file(status), file.native(), ": ", option_name, " must be a file");
    require(is_empty(file, error) || toolkit::is_checkpoint(file), file.native(),
            ": it is left alone, since finetune did not write it. Choose another ", option_name);
  }
  const OutputFile discarded(file);
}

}  // namespace opdock
