// What a test sets and sees of the mock, which stands in for the driver, cuBLASLt and cuDNN.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace opdock::mock_cuda {

struct Settings {
  int device_count = 1;
  int driver_version = 99000;
  std::size_t memory_bytes = std::size_t{1} << 34;
  /// Whether library routines on float32 are carried out, slowly. Kernels never are.
  bool computes = false;
  bool relu_keeps_nans = true;
  bool spoils_captures = false;
  /// The function of this name fails.
  std::string failing = {};
};

struct State {
  std::recursive_mutex mutex;
  Settings settings;
  /// How often each function was called, and each notable thing happened.
  std::map<std::string, int> counts;
  /// The calls that broke a documented rule.
  std::vector<std::string> violations;
  std::size_t allocated_bytes = 0;
};

}  // namespace opdock::mock_cuda

extern "C" opdock::mock_cuda::State* mock_cuda_state();
