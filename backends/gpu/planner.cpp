#include "planner.hpp"

#include <algorithm>
#include <opdock/shapes/sizes.hpp>

namespace opdock::gpu {

void NodePlan::run(const Call& call) const {
  const auto queue_steps = [&](const Queue& queue) {
    const auto start_of = [&](Place place) -> Address {
      switch (place.kind) {
        case Place::Kind::input:
          return address_of(call.input(place.index));
        case Place::Kind::output:
          return address_of(call.output(place.index));
        case Place::Kind::scratch:
          return address_of(call.scratch());
        case Place::Kind::table:
          return {tables_[place.index].get()};
        case Place::Kind::fault:
          return queue.fault_record();
        default:
          return {};
      }
    };
    const Resolve resolve = [&](Place place) {
      const Address start = start_of(place);
      return Address{start.memory, start.offset + place.offset};
    };
    for (const auto& step : steps_) {
      step(queue.stream, resolve);
    }
  };
  session_->submit(queue_steps);
}

Place Planner::reserve(std::size_t bytes) {
  constexpr std::size_t alignment = 256;
  const Place place{Place::Kind::scratch, 0, scratch_bytes_};
  scratch_bytes_ += ((bytes / alignment) + 1) * alignment;
  return place;
}

Place Planner::scratch(std::int64_t count) {
  return reserve(static_cast<std::size_t>(checked_size(count)) * sizeof(float));
}

Place Planner::table(const void* elements, std::size_t count) {
  plan_.tables_.push_back(plan_.session_->upload(elements, count * sizeof(float)));
  return {Place::Kind::table, plan_.tables_.size() - 1};
}

void Planner::for_each(std::int64_t count, Launch& launch, std::string_view body) {
  constexpr std::string_view opening = R"(
  const int i = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  if (i >= s.count) return;
)";
  in_groups(divide_rounding_up(count, device().group_size()), launch.number("count", count),
            message(opening, body));
}

void Planner::in_groups(std::int64_t groups, const Launch& launch, std::string_view body) {
  if (groups == 0) {
    return;
  }
  plan_.steps_.emplace_back([program = &plan_.session_->kernels().program(launch.text(body)),
                             groups, places = launch.buffers(), words = launch.words()](
                                Stream& stream, const NodePlan::Resolve& resolve) {
    std::array<Address, Launch::max_buffers> buffers;
    std::ranges::transform(places, buffers.begin(), std::cref(resolve));
    stream.launch(*program, static_cast<std::size_t>(groups), {buffers.data(), places.size()},
                  words);
  });
}

void Planner::call(Routine routine, const RoutinePlaces& places) {
  const Place room = routine.scratch_bytes > 0 ? reserve(routine.scratch_bytes) : Place();
  plan_.steps_.emplace_back([run = std::move(routine.run), places, room](
                                Stream& stream, const NodePlan::Resolve& resolve) {
    Operands operands{
        {}, resolve(places.bias), resolve(places.residual), resolve(places.result), resolve(room)};
    std::ranges::transform(places.inputs, operands.inputs.begin(), std::cref(resolve));
    run(stream, operands);
  });
}

}  // namespace opdock::gpu
