#include "session.hpp"

#include <array>
#include <opdock/shapes/indices.hpp>
#include <utility>

namespace opdock::gpu {
namespace {

using FaultRecord = std::array<std::uint32_t, 4>;

/// What a batch keeps between runs. The recording may use the fault record, so is destroyed first.
struct BatchMemo {
  Memory fault;
  std::shared_ptr<void> recording;
};

thread_local const Queue* open_batch = nullptr;

class OpenBatch {
 public:
  explicit OpenBatch(const Queue& queue) : outer_(std::exchange(open_batch, &queue)) {}
  OpenBatch(const OpenBatch&) = delete;
  OpenBatch& operator=(const OpenBatch&) = delete;
  ~OpenBatch() { open_batch = outer_; }

 private:
  const Queue* outer_;
};

bool is_on_cpu(TensorView tensor) { return tensor.raw()->device.type == OPDOCK_DEVICE_CPU; }

}  // namespace

Address Queue::fault_record() const {
  if (!fault) {
    const FaultRecord clean{};
    fault = session.upload(clean.data(), sizeof(clean));
  }
  return {fault.get()};
}

Memory Session::allocate(std::size_t bytes) const {
  return {device_->allocate(bytes),
          [device = device_](void* memory) { device->deallocate(memory); }};
}

Memory Session::upload(const void* data, std::size_t bytes) {
  Memory memory = allocate(bytes);
  with_stream([&](Stream& stream) { stream.upload(data, {memory.get()}, bytes); });
  return memory;
}

void Session::copy(TensorView from, TensorView to) {
  const std::size_t bytes = from.byte_size();
  if (bytes == 0) {
    return;
  }
  with_stream([&](Stream& stream) {
    if (is_on_cpu(from)) {
      stream.upload(from.bytes(), address_of(to), bytes);
    } else if (is_on_cpu(to)) {
      stream.download(address_of(from), to.bytes(), bytes);
    } else {
      std::vector<std::byte> staged(bytes);
      stream.download(address_of(from), staged.data(), bytes);
      stream.upload(staged.data(), address_of(to), bytes);
    }
  });
}

void Session::with_stream(const std::function<void(Stream&)>& use) {
  std::unique_ptr<Stream> stream;
  if (const std::lock_guard lock(mutex_); !idle_streams_.empty()) {
    stream = std::move(idle_streams_.back());
    idle_streams_.pop_back();
  }
  if (!stream) {
    stream = device_->new_stream();
  }
  try {
    use(*stream);
  } catch (...) {
    // What was queued must end before its memory is freed. The stream is not used again.
    stream->finish();
    throw;
  }
  stream->finish();
  const std::lock_guard lock(mutex_);
  idle_streams_.push_back(std::move(stream));
}

void Session::run_and_check(Memory& fault, const std::function<void(const Queue&)>& work) {
  FaultRecord record{};
  with_stream([&](Stream& stream) {
    work(Queue{*this, stream, fault});
    if (fault) {
      stream.download({fault.get()}, record.data(), sizeof(record));
    }
  });
  if (record[0] != 0) {
    const auto index = static_cast<std::int64_t>(record[1] | (std::uint64_t{record[2]} << 32U));
    require(record[0] == 1, "an index or size cannot be negative, but one is ", index);
    checked_index(index, record[3]);
  }
}

void Session::run_batch(const Batch& batch) {
  // A batch that fails starts afresh.
  std::shared_ptr<void> kept = std::exchange(batch.memo(), nullptr);
  if (!kept) {
    kept = std::make_shared<BatchMemo>();
  }
  BatchMemo& memo = *static_cast<BatchMemo*>(kept.get());
  run_and_check(memo.fault, [&](const Queue& queue) {
    const OpenBatch open(queue);
    queue.stream.queue_batch([&] { batch.run(); }, memo.recording);
  });
  batch.memo() = std::move(kept);
}

void Session::submit(const std::function<void(const Queue&)>& work) {
  if (open_batch != nullptr) {
    work(*open_batch);
    return;
  }
  Memory fault;
  run_and_check(fault, work);
}

void Session::note_compiled(Node node) {
  const std::lock_guard lock(mutex_);
  node_prefix_ = node.op().substr(0, node.op().find(':') + 1);
}

bool Session::holds(Value value) {
  const Node producer = value ? value.producer() : Node();
  const std::lock_guard lock(mutex_);
  return producer && !node_prefix_.empty() && producer.op().starts_with(node_prefix_);
}

}  // namespace opdock::gpu
