#include "scheduler.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <memory>

#include "work_shares.hpp"

namespace opdock::cpu {
namespace {

void share_out(tbb::task_arena& arena, std::size_t workers, std::size_t total, std::size_t grain,
               opdock_task task, void* state) {
  const std::size_t grains = ((total - 1) / grain) + 1;
  const std::size_t count = std::min(workers, grains);
  const std::size_t units =
      std::min({total, (grains + count - 1) / count * count, WorkShares::most_units});
  const auto start_of = [&](std::size_t unit) {
    return (unit * (total / units)) + (unit * (total % units) / units);
  };
  WorkShares shares(units, count);
  const auto work_on = [&](std::size_t share) {
    shares.work_on(share, [&](std::size_t begin, std::size_t end) {
      task(state, start_of(begin), start_of(end));
    });
  };
  arena.execute(
      [&] { tbb::parallel_for(std::size_t{0}, count, work_on, tbb::static_partitioner()); });
}

}  // namespace

void add_scheduler(Engine& engine, std::string_view threads) {
  auto count = static_cast<int>(std::min<std::uint64_t>(limit_of(Limit::processors), INT_MAX));
  if (threads != "auto") {
    const auto [end, error] = std::from_chars(threads.begin(), threads.end(), count);
    require(error == std::errc() && end == threads.end() && count > 0,
            "'threads' must be auto or a positive number, but is '", threads, "'");
  }
  count = count == 1 ? 1 : std::min(count, tbb::info::default_concurrency());
  engine.threads = static_cast<std::size_t>(count);
  engine.parallel_for = [arena = std::make_shared<tbb::task_arena>(count),
                         workers = engine.threads](std::size_t total, std::size_t grain,
                                                   opdock_task task, void* state) {
    share_out(*arena, workers, total, grain, task, state);
  };
}

}  // namespace opdock::cpu
