// A started device: its kernels, its streams, and the runs that are under way on them.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "device.hpp"
#include "kernel_cache.hpp"

namespace opdock::gpu {

class Session;

/// Device memory that is freed with its last owner.
using Memory = std::shared_ptr<void>;

/// Where the nodes of one batch, or one node by itself, put their work.
struct Queue {
  /// Four ints, zero at first, in which a kernel reports a wrong index: 1 if it is out of range or
  /// 2 if it may not be negative, its low and its high half, and the size of the axis.
  Address fault_record() const;

  Session& session;
  Stream& stream;
  Memory& fault;
};

inline Address address_of(TensorView tensor) { return {tensor.bytes(), tensor.raw()->byte_offset}; }

class Session {
 public:
  Session(std::shared_ptr<Device> device, std::string_view kernel_cache)
      : device_(std::move(device)), kernels_(*device_, kernel_cache) {}

  Device& device() const { return *device_; }
  KernelCache& kernels() { return kernels_; }

  Memory allocate(std::size_t bytes) const;
  Memory upload(const void* data, std::size_t bytes);
  void copy(TensorView from, TensorView to);

  void run_batch(const Batch& batch);
  /// Adds to this thread's batch. Outside one, the work is complete when this returns.
  void submit(const std::function<void(const Queue&)>& work);

  /// The host names a compiled node "backend:label", which is how later rounds know ours.
  void note_compiled(Node node);
  bool holds(Value value);

 private:
  /// Lends an idle stream, and waits for it afterwards.
  void with_stream(const std::function<void(Stream&)>& use);
  void run_and_check(Memory& fault, const std::function<void(const Queue&)>& work);

  std::shared_ptr<Device> device_;
  KernelCache kernels_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Stream>> idle_streams_;
  std::string node_prefix_;
};

}  // namespace opdock::gpu
