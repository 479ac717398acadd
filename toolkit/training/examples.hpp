// Labelled examples, and the batches that they are cut into.
#pragma once

#include <cstdint>
#include <opdock/finetune.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace opdock::toolkit {

/// Positions along the first axis.
using Rows = std::span<const std::int64_t>;

struct Examples {
  std::int64_t count() const { return labels.dim(0); }
  /// What the model is fed for these examples.
  Tensors inputs_for(Rows rows) const;

  /// Their file, or another name for errors.
  std::string source;
  std::string label_key;
  Tensor labels;
  /// With one example in each row.
  Tensors inputs;
  /// The same for every batch.
  Tensors shared_inputs;
};

/// Without `label_key`, the labels are the one array that is no input of the model. Errors start
/// with the file, or with the name of `field` if there is none.
Examples read_examples(const Runtime& runtime, const Model& model, const Dataset& data,
                       const char* field, const FinetuneOptions& options,
                       const std::optional<std::string>& label_key, Tensors shared_inputs);

Tensor take_rows(TensorView array, Rows rows);

struct Batching {
  std::int64_t size;
  /// Whether the model takes batches of no other size.
  bool is_fixed;
};

Batching choose_batching(const Model& model, const Examples& examples,
                         const FinetuneOptions& options);

struct Batch {
  std::vector<std::int64_t> rows;
  /// The number of rows before the padding, which repeats earlier examples to fill a fixed size.
  std::int64_t unpadded;
};

/// 0, 1, 2 and so on.
std::vector<std::int64_t> first_rows(std::int64_t count);
std::vector<Batch> cut_into_batches(Rows order, const Batching& batching);

}  // namespace opdock::toolkit
