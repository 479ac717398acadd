// An op's inference and kernel, called through the proxy host.
#pragma once

#include <cstddef>
#include <opdock/runtime.hpp>
#include <optional>
#include <vector>

#include "guarded_buffer.hpp"
#include "op_case.hpp"
#include "proxy_host.hpp"

namespace opdock::cli::checker {

/// The types of these tensors, with their contents. That of an absent one has no dtype.
std::vector<Type> types_of(const std::vector<Tensor>& tensors);

struct Inferred {
  std::vector<Type> types;
  std::vector<Tensor> contents;  ///< keeps those of `types` alive
  bool deferred = false;
};

/// Where the buffers of a call lie, and what they hold beforehand.
struct BufferLayout {
  Placement placement = Placement::middle;
  /// Every byte of the outputs and the scratch, before the call.
  int fill_byte = 0xA5;
  /// The input whose memory output 0 takes.
  std::optional<std::size_t> overwritten = std::nullopt;
  /// The output and input that lie in one memory of the shape `room`: see SharedOutput.
  std::optional<opdock_update> updated = std::nullopt;
  /// In place of `updated`: an input that lies alone in such memory.
  std::optional<std::size_t> strided = std::nullopt;
  Shape room = {};
};

/// Its methods throw an Error where the op refuses, and a Fault where it misbehaves.
class DirectKernel {
 public:
  /// Fails if the op does not accept the test case's properties.
  DirectKernel(const Runtime& runtime, const OpInfo& info, const RawOp& op,
               const OpCase& test_case);
  /// For a kernel that a backend compiled. It borrows both arguments.
  DirectKernel(const opdock_kernel& kernel, opdock_properties properties, std::size_t output_count)
      : kernel_(kernel),
        output_count_(output_count),
        properties_(properties.items, properties.items + properties.count) {}

  Inferred infer(const std::vector<Type>& inputs) const;
  /// Runs on guarded copies of the inputs. `inferred` is what `infer` answered for them.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const Inferred& inferred,
                          const BufferLayout& layout) const;

 private:
  class CallMemory;

  opdock_properties properties() const { return {properties_.data(), properties_.size()}; }
  opdock_status call_map(CallMemory& memory) const;
  opdock_status call_run(CallMemory& memory, const Inferred& inferred) const;

  const opdock_kernel& kernel_;
  std::size_t output_count_;
  Properties values_;
  std::vector<opdock_property> properties_;
};

}  // namespace opdock::cli::checker
