// Collects the launches and library calls that run one node at concrete sizes.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <opdock/kernel.hpp>
#include <vector>

#include "launch.hpp"
#include "session.hpp"

namespace opdock::gpu {

/// The places of a Routine's Operands.
struct RoutinePlaces {
  std::array<Place, 4> inputs;
  Place result;
  Place bias = {};
  Place residual = {};
};

/// The work of a planned node. Several threads may run it at once.
class NodePlan {
 public:
  explicit NodePlan(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  void run(const Call& call) const;

 private:
  friend class Planner;
  using Resolve = std::function<Address(Place)>;

  std::shared_ptr<Session> session_;
  std::vector<Memory> tables_;
  std::vector<std::function<void(Stream&, const Resolve&)>> steps_;
};

class Planner {
 public:
  Planner(const Inference& inference, NodePlan& plan) : node(inference), plan_(plan) {}

  Device& device() const { return plan_.session_->device(); }
  Shape output_shape(std::size_t index = 0) const { return node.output(index).shape; }

  /// Empty if the input is absent.
  Place input(std::size_t index) const {
    return node.has_input(index) ? Place{Place::Kind::input, index} : Place();
  }
  static Place output(std::size_t index = 0) { return {Place::Kind::output, index}; }
  /// Scratch memory for so many elements of four bytes, until the node ends.
  Place scratch(std::int64_t count);
  std::size_t scratch_bytes() const { return scratch_bytes_; }
  /// Elements of four bytes that are uploaded now, once.
  Place table(const void* elements, std::size_t count);

  /// Runs `body` for each `i` below `count`.
  void for_each(std::int64_t count, Launch& launch, std::string_view body);
  /// Runs `body` on every thread of so many groups.
  void in_groups(std::int64_t groups, const Launch& launch, std::string_view body);
  void call(Routine routine, const RoutinePlaces& places);

  /// The node as its portable op would see it.
  const Inference& node;

 private:
  Place reserve(std::size_t bytes);

  NodePlan& plan_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace opdock::gpu
