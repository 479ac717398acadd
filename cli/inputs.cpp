#include "inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>
#include <utility>

#include "arrays/npy.hpp"
#include "containers.hpp"
#include "terminal.hpp"

namespace opdock::cli {
namespace {

struct InputArgument {
  std::optional<std::string> name;
  std::filesystem::path file;
};

/// The tensors that an option's files can be for.
struct Recipients {
  std::vector<TensorInfo> declared;
  const char* noun;  ///< also the option's name
  /// Knows the other names of inputs, and the weights.
  const Model* model = nullptr;
};

/// The type that the model declares for an input, or for an item of a sequence.
Type declared_type(const Recipients& recipients, const std::string& key) {
  for (const TensorInfo& input : recipients.declared) {
    if (input.name == key) {
      return input.type;
    }
  }
  for (const TensorInfo& input : recipients.declared) {
    if (is_container(input.type.dtype) && is_item_key(key, input.name)) {
      return input.type.item_dtype;
    }
  }
  return recipients.model != nullptr ? recipients.model->input_type(key) : Type();
}

/// Names and paths may both hold '='. Of the possible readings, prefers one whose file exists,
/// and then one that names an input.
InputArgument split_argument(const Recipients& recipients, const std::string& text) {
  std::vector<InputArgument> readings;
  for (std::size_t equals = text.find('='); equals != std::string::npos;
       equals = text.find('=', equals + 1)) {
    readings.push_back({text.substr(0, equals), text.substr(equals + 1)});
  }
  readings.push_back({std::nullopt, text});
  return std::ranges::max(readings, {}, [&](const InputArgument& reading) {
    std::error_code ignored;
    const auto& inputs = recipients.declared;
    return std::pair(exists(reading.file, ignored),
                     reading.name && std::ranges::count(inputs, *reading.name, &TensorInfo::name));
  });
}

std::string only_name(const Recipients& recipients, const std::filesystem::path& file) {
  std::vector<std::string> needed;
  for (const TensorInfo& input : recipients.declared) {
    if (!input.has_default || recipients.declared.size() == 1) {
      needed.push_back(input.name);
    }
  }
  require(!needed.empty(), file.native(), ": the model needs no ", recipients.noun);
  require(needed.size() == 1, file.native(), ": the model has several ", recipients.noun, "s (",
          joined(needed), "): say which with --", recipients.noun, " NAME=FILE");
  return needed.front();
}

Tensors read_argument(const Runtime& runtime, const Recipients& recipients,
                      const InputArgument& argument) {
  const std::filesystem::path& file = argument.file;
  if (file.extension() == ".npz") {
    require(!argument.name, file.native(), ": a .npz names its own arrays, so give it without '",
            argument.name.value_or(""), "='");
    return read_archive(runtime, file, [&](const auto& key) {
      return array_dtype(declared_type(recipients, key));
    });
  }
  const std::string name = argument.name ? *argument.name : only_name(recipients, file);
  const Type type = declared_type(recipients, name);
  return {{name, file.extension() == ".npy" ? read_npy(file, array_dtype(type))
                                            : runtime.read_tensor(file, type.dtype)}};
}

Tensors read_arguments(const Runtime& runtime, const Recipients& recipients,
                       const std::vector<std::string>& arguments) {
  Tensors tensors;
  for (const std::string& text : arguments) {
    const InputArgument argument = split_argument(recipients, text);
    for (const auto& [key, array] : read_argument(runtime, recipients, argument)) {
      try {
        tensors[key] = convert_input(array, array_dtype(declared_type(recipients, key)));
      } catch (const Error& error) {
        fail(argument.file.native(), ": ", recipients.noun, " '", key, "': ", error.what());
      }
    }
  }
  return tensors;
}

/// Integers are 1, which suits masks, divisors and most indices.
Tensor make_input(const TensorInfo& input) {
  const DType dtype = input.type.dtype;
  require(dtype != DType::unknown && input.type.ranked && !is_container(dtype),
          "cannot make up input '", input.name, "' of type ", input.type, ": give --input");
  Shape shape = input.type.shape;
  std::ranges::replace_if(shape, [](std::int64_t dim) { return !is_known(dim); }, 1);
  if (!is_convertible(dtype)) {
    return dtype == DType::string ? Tensor(dtype, shape) : Tensor::zeros(dtype, shape);
  }
  const Tensor numbers(DType::float32, shape);
  std::minstd_rand generator;
  std::uniform_real_distribution<float> uniform;
  for (float& number : numbers.values<float>()) {
    number = is_float(dtype) ? uniform(generator) : 1;
  }
  return numbers.cast(dtype);
}

}  // namespace

Tensors read_archive(const Runtime& runtime, const std::filesystem::path& file,
                     const DeclaredDTypes& declared) {
  // A runtime's limits hold for whatever is done while it builds a model.
  Tensors arrays;
  runtime.build([&](Graph /*unused*/) { arrays = read_npz(file, declared); });
  return arrays;
}

Tensors read_inputs(const Runtime& runtime, const Model& model,
                    const std::vector<std::string>& arguments) {
  Tensors inputs = read_arguments(runtime, {model.inputs(), "input", &model}, arguments);
  gather_containers(inputs, model.inputs());
  return inputs;
}

Tensors read_cotangents(const Runtime& runtime, const Model& model,
                        const std::vector<std::string>& of,
                        const std::vector<std::string>& arguments) {
  Recipients recipients{{}, "cotangent"};
  recipients.declared.reserve(of.size());
  for (const std::string& name : of) {
    const auto output = std::ranges::find(model.outputs(), name, &TensorInfo::name);
    recipients.declared.push_back(output != model.outputs().end() ? *output
                                                                  : TensorInfo{name, {}, {}});
  }
  return read_arguments(runtime, recipients, arguments);
}

std::vector<Tensor> read_op_inputs(const Runtime& runtime, const std::vector<std::string>& files) {
  std::vector<Tensor> inputs;
  inputs.reserve(files.size());
  for (const std::string& file : files) {
    if (file == "-") {
      inputs.emplace_back();
    } else {
      const bool is_protobuf = std::filesystem::path(file).extension() == ".pb";
      inputs.push_back(is_protobuf ? runtime.read_tensor(file) : read_npy(file));
    }
  }
  return inputs;
}

Tensors make_inputs(const Model& model) {
  Tensors inputs;
  for (const TensorInfo& input : model.inputs()) {
    if (!input.has_default) {
      inputs[input.name] = make_input(input);
    }
  }
  return inputs;
}

}  // namespace opdock::cli
