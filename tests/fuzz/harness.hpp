// What the fuzz targets share. An Error is a correct answer to any input; whatever else goes wrong
// is a finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <opdock/runtime.hpp>
#include <string_view>

#include "support/temporary_folder.hpp"

namespace opdock::fuzz {

/// Each target defines this.
void try_input(std::string_view bytes);

/// Small enough that any input is soon done.
inline constexpr Limits small_limits{.memory = 16U << 20U, .nesting = 16, .expansion = 2000};

/// Portable kernels and no passes; and the cpu backend with all of them.
const Runtime& plain_runtime();
const Runtime& tuned_runtime();
const test::TemporaryFolder& scratch();
/// A file of the repository.
std::filesystem::path source_file(const std::filesystem::path& name);

/// Returns whether `body` ran without an Error.
template <class Body>
bool succeeds(const Body& body) {
  try {
    body();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Reads every element, and aborts on one that its dtype does not allow.
void inspect_elements(TensorView tensor);
/// Makes up the inputs that `given` lacks, runs with a short deadline, and inspects the results.
void run_model(const Model& model, Tensors given = {});
/// Loads and runs it in both runtimes. The length of the fuzzer's input chooses which stored
/// tensors are fed; for one that starts with '#', as a finding in text does, all choices are tried.
void run_file(const std::filesystem::path& file, std::string_view input,
              const LoadOptions& options = {});

}  // namespace opdock::fuzz
