#include "inference_check.hpp"

#include <array>
#include <map>
#include <opdock/compare.hpp>

namespace opdock::cli::checker {
namespace {

enum class Hidden : std::uint8_t {
  nothing,
  contents,
  first_sizes,
  sizes_as_symbols,
  sizes_as_shared_symbols,
  sizes,
  ranks
};

constexpr std::array<const char*, 7> hidden_texts{"",
                                                  " when the inputs' contents are unknown",
                                                  " when the first size of each input is a symbol",
                                                  " when each size is a symbol",
                                                  " when equal sizes share a symbol",
                                                  " when the sizes are unknown",
                                                  " when the ranks are unknown"};

/// The inputs' types as a compilation might know them.
class PartialInputs {
 public:
  PartialInputs(const std::vector<Tensor>& inputs, Hidden hidden) : types_(types_of(inputs)) {
    for (Type& type : types_) {
      if (hidden != Hidden::nothing) {
        type = hidden == Hidden::ranks ? Type(type.dtype) : type.without_contents();
      }
      for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
        type.shape[axis] = masked(type.shape[axis], axis, hidden);
      }
    }
  }

  const std::vector<Type>& types() const { return types_; }

  /// Whether an inferred dimension can be this size.
  bool allows(std::int64_t dim, std::int64_t size) const {
    const auto symbol = sizes_.find(dim);
    return dim == unknown_dim || dim == size || (symbol != sizes_.end() && symbol->second == size);
  }

 private:
  std::int64_t masked(std::int64_t size, std::size_t axis, Hidden hidden) {
    // They lie apart, so that arithmetic on one gives none of the others.
    constexpr std::int64_t first_symbol = -1'000'003;
    constexpr std::int64_t spacing = 101;
    if (hidden <= Hidden::contents || (hidden == Hidden::first_sizes && axis > 0)) {
      return size;
    }
    if (hidden == Hidden::sizes) {
      return unknown_dim;
    }
    const std::int64_t number =
        hidden == Hidden::sizes_as_shared_symbols ? size : std::ssize(sizes_);
    return sizes_.try_emplace(first_symbol - (spacing * number), size).first->first;
  }

  std::vector<Type> types_;
  std::map<std::int64_t, std::int64_t> sizes_;  ///< by symbol
};

bool shape_agrees(const PartialInputs& inputs, const Type& type, TensorView output) {
  return (type.dtype == DType::unknown || type.dtype == output.dtype()) &&
         (!type.ranked ||
          std::ranges::equal(type.shape, output.dims(), [&](std::int64_t dim, std::int64_t size) {
            return inputs.allows(dim, size);
          }));
}

bool contents_agree(const PartialInputs& inputs, const Type& type, TensorView output) {
  if (type.value) {
    return !find_difference(output, type.value, {});
  }
  return type.elements.empty() || !is_convertible(output.dtype()) ||
         std::ranges::equal(type.elements, output.to_vector<std::int64_t>(),
                            [&](std::int64_t element, std::int64_t actual) {
                              return is_symbolic(element)
                                         ? inputs.allows(dim_of_element(element), actual)
                                         : element == actual;
                            });
}

void check_with(const DirectKernel& kernel, const PartialInputs& inputs,
                const std::vector<Tensor>& outputs, const char* when) {
  Inferred inferred;
  try {
    inferred = kernel.infer(inputs.types());
  } catch (const Error& error) {
    throw Fault(Check::inference,
                message("shape inference fails", when, ", where it should defer: ", error.what()));
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Type& type = inferred.types[index];
    const Tensor& output = outputs[index];
    if (!shape_agrees(inputs, type, output)) {
      const bool has_symbol =
          std::ranges::any_of(type.shape, [](std::int64_t dim) { return dim < unknown_dim; });
      throw Fault(Check::inference,
                  message("shape inference gives ", type, " for output ", index, when,
                          ", but it is ", output.dtype(), output.shape(),
                          has_symbol ? " (a symbol must stand for the same size, and arithmetic on "
                                       "one needs add_dims or multiply_dims)"
                                     : ""));
    }
    if (!contents_agree(inputs, type, output)) {
      throw Fault(Check::inference,
                  message("shape inference gives the wrong contents for output ", index, when));
    }
  }
}

}  // namespace

void check_inference(const DirectKernel& kernel, const std::vector<Tensor>& inputs,
                     const std::vector<Tensor>& outputs) {
  for (std::size_t level = 0; level < hidden_texts.size(); ++level) {
    check_with(kernel, PartialInputs(inputs, static_cast<Hidden>(level)), outputs,
               hidden_texts.at(level));
  }
}

}  // namespace opdock::cli::checker
