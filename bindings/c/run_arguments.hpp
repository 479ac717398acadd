// The arguments that the runs and warm-ups of models and sessions share, in the core's terms.
#pragma once

#include <opdock/c_api.h>

#include <cstddef>
#include <cstdint>
#include <opdock/model.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "arguments.hpp"

namespace opdock::c_api {

/// The caller's names, or else those of the first declared tensors.
class Names {
 public:
  static Names of_inputs(const Model& model, const char* const* given, std::size_t count) {
    return {"input_names", given, count, model.inputs()};
  }
  static Names of_outputs(const Model& model, const char* const* given, std::size_t count) {
    return {"output_names", given, count, model.outputs()};
  }

  std::size_t size() const { return count_; }
  std::string_view operator[](std::size_t index) const {
    return given_ != nullptr ? text_of(given_[index], {parameter_, index})
                             : std::string_view((*declared_)[index].name);
  }

  /// Reuses the memory of the list's strings.
  void copy_to(std::vector<std::string>& list) const;

 private:
  Names(const char* parameter, const char* const* given, std::size_t count,
        const std::vector<TensorInfo>& declared)
      : parameter_(parameter), given_(given), count_(count), declared_(&declared) {
    check_count(count, parameter);
    expect(given != nullptr || count <= declared.size(), parameter, " is NULL for ", count,
           " tensors, but the model declares ", declared.size());
  }

  const char* parameter_;
  const char* const* given_;
  std::size_t count_;
  const std::vector<TensorInfo>* declared_;
};

/// The inputs of a run. With the names of the last one, filling it allocates nothing.
class Feeds {
 public:
  const Tensors& fill(const Names& names, const opdock_tensor_ref* const* inputs);
  /// Lets go of the tensors, and keeps the names.
  void release();

 private:
  bool has(const Names& names) const;

  Tensors tensors_;
  /// In the caller's order.
  std::vector<Tensors::iterator> entries_;
};

InputShapes input_shapes(const Names& names, const std::int32_t* ranks, const std::int64_t* dims);

/// Starts the timeout of the optional options, which must outlive the result.
Stop stop_of(const opdock_run_options* options);

RunOptions run_options_for(const Names& outputs, const opdock_run_options* options);

}  // namespace opdock::c_api
