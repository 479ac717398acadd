#include "examples.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <opdock/inputs.hpp>
#include <utility>

#include "arrays/input_files.hpp"
#include "files/error_context.hpp"

namespace opdock::toolkit {
namespace {

bool is_input_of(const Model& model, const std::string& key) {
  return std::ranges::any_of(model.inputs(), [&](const TensorInfo& input) {
    return key == input.name || key == input.name + ":0";
  });
}

std::string find_label_key(const Model& model, const Tensors& arrays,
                           const std::optional<std::string>& given,
                           const std::string& option_name) {
  std::vector<std::string> all;
  std::vector<std::string> others;
  for (const auto& [key, array] : arrays) {
    all.push_back(key);
    if (!is_input_of(model, key)) {
      others.push_back(key);
    }
  }
  if (given) {
    require(arrays.contains(*given), "there is no array '", *given, "', only ", joined(all));
    return *given;
  }
  require(!others.empty(), "it has no labels: every array is an input of the model");
  require(others.size() == 1, "several arrays (", joined(others),
          ") are no input of the model: name the labels with ", option_name);
  return others.front();
}

void check_rows(const Examples& examples, const FinetuneOptions& options) {
  const Tensor& labels = examples.labels;
  require(labels.rank() > 0 && labels.dim(0) > 0, "it has no examples: '", examples.label_key,
          "' has shape ", labels.shape());
  for (const auto& [key, array] : examples.inputs) {
    require(array.rank() > 0 && array.dim(0) == examples.count(), "'", key, "' has shape ",
            array.shape(), ", but there are ", examples.count(),
            " labels; give an input that is the same in every batch with ",
            options.option_name("inputs"));
  }
}

void check_every_input_is_fed(const Model& model, const Examples& examples) {
  const auto is_fed = [&](const std::string& key) {
    return examples.inputs.contains(key) || examples.shared_inputs.contains(key);
  };
  for (const TensorInfo& input : model.inputs()) {
    require(input.has_default || is_fed(input.name) || is_fed(input.name + ":0"),
            "it has no array for the input '", input.name, "'");
  }
  require(!examples.inputs.empty(), "none of its arrays is an input of the model");
}

}  // namespace

Tensors Examples::inputs_for(Rows rows) const {
  Tensors fed = shared_inputs;
  for (const auto& [name, array] : inputs) {
    fed[name] = take_rows(array, rows);
  }
  return fed;
}

Examples read_examples(const Runtime& runtime, const Model& model, const Dataset& data,
                       const char* field, const FinetuneOptions& options,
                       const std::optional<std::string>& label_key, Tensors shared_inputs) {
  Examples examples{options.option_name(field), "", {}, {}, std::move(shared_inputs)};
  if (const auto* file = std::get_if<std::filesystem::path>(&data)) {
    require(file->extension() == ".npz", file->native(), ": examples must be in a .npz file");
    examples.source = *file;
    examples.inputs = read_inputs(runtime, model, {{*file}});
  } else {
    examples.inputs = with_context(examples.source,
                                   [&] { return convert_inputs(model, std::get<Tensors>(data)); });
  }
  with_context(examples.source, [&] {
    examples.label_key =
        find_label_key(model, examples.inputs, label_key, options.option_name("labels"));
    // Class indices are checked only once, so a progress callback must not be able to change them.
    const Tensor& labels = examples.inputs.at(examples.label_key);
    examples.labels = is_integer(labels.dtype()) ? labels.clone() : labels;
    std::erase_if(examples.inputs, [&](const auto& entry) {
      return !is_input_of(model, entry.first) || is_container(entry.second.dtype());
    });
    std::erase_if(examples.inputs,
                  [&](const auto& entry) { return examples.shared_inputs.contains(entry.first); });
    check_every_input_is_fed(model, examples);
    check_rows(examples, options);
  });
  return examples;
}

Tensor take_rows(TensorView array, Rows rows) {
  Shape shape = array.shape();
  shape[0] = std::ssize(rows);
  Tensor taken(array.dtype(), shape);
  const std::int64_t length = array.size() / array.dim(0);
  const std::size_t bytes = length * size_of(array.dtype());
  for (std::int64_t index = 0; index < shape[0] && length > 0; ++index) {
    if (array.dtype() != DType::string) {
      std::memcpy(taken.bytes() + (index * bytes), array.bytes() + (rows[index] * bytes), bytes);
      continue;
    }
    for (std::int64_t column = 0; column < length; ++column) {
      taken.set_string((index * length) + column, array.string((rows[index] * length) + column));
    }
  }
  return taken;
}

Batching choose_batching(const Model& model, const Examples& examples,
                         const FinetuneOptions& options) {
  const auto requested = static_cast<std::int64_t>(options.batch_size);
  for (const TensorInfo& input : model.inputs()) {
    const Shape& shape = input.type.shape;
    const bool is_batched =
        examples.inputs.contains(input.name) || examples.inputs.contains(input.name + ":0");
    if (is_batched && !shape.empty() && shape[0] > 0) {
      require(requested == 0 || requested == shape[0], options.option_name("batch_size"), " is ",
              requested, ", but the model's input '", input.name, "' is fixed at batches of ",
              shape[0]);
      return {shape[0], true};
    }
  }
  constexpr std::int64_t usual = 32;
  return {std::min(requested != 0 ? requested : usual, examples.count()), false};
}

std::vector<std::int64_t> first_rows(std::int64_t count) {
  std::vector<std::int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::vector<Batch> cut_into_batches(Rows order, const Batching& batching) {
  std::vector<Batch> batches;
  const std::int64_t count = std::ssize(order);
  for (std::int64_t first = 0; first < count; first += batching.size) {
    const std::int64_t unpadded = std::min(batching.size, count - first);
    std::vector<std::int64_t> rows(batching.is_fixed ? batching.size : unpadded);
    for (std::int64_t index = 0; index < std::ssize(rows); ++index) {
      rows[index] = order[(first + index) % count];
    }
    batches.push_back({std::move(rows), unpadded});
  }
  return batches;
}

}  // namespace opdock::toolkit
