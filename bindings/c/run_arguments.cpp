#include "run_arguments.hpp"

#include <atomic>
#include <chrono>
#include <cmath>
#include <limits>

#include "errors.hpp"
#include "handles.hpp"

struct opdock_run_options : opdock::c_api::Handle<opdock::c_api::Kind::run_options> {
  std::atomic<double> timeout = std::numeric_limits<double>::infinity();
  std::atomic<bool> is_cancelled = false;
};

namespace opdock::c_api {

void Names::copy_to(std::vector<std::string>& list) const {
  list.resize(count_);
  for (std::size_t index = 0; index < count_; ++index) {
    list[index] = (*this)[index];
  }
}

bool Feeds::has(const Names& names) const {
  bool is_same = entries_.size() == names.size() && tensors_.size() == names.size();
  for (std::size_t index = 0; is_same && index < names.size(); ++index) {
    is_same = entries_[index]->first == names[index];
  }
  return is_same;
}

const Tensors& Feeds::fill(const Names& names, const opdock_tensor_ref* const* inputs) {
  const auto handles = array_of(inputs, names.size(), "inputs");
  if (!has(names)) {
    entries_.clear();
    tensors_.clear();
    for (std::size_t index = 0; index < names.size(); ++index) {
      const auto [entry, is_new] = tensors_.emplace(names[index], Tensor());
      expect(is_new, "input '", entry->first, "' is given twice");
      entries_.push_back(entry);
    }
  }
  for (std::size_t index = 0; index < handles.size(); ++index) {
    const Argument argument("inputs", index);
    entries_[index]->second = with_valid_bools(tensor_of(handles[index], argument), argument);
  }
  return tensors_;
}

void Feeds::release() {
  for (const Tensors::iterator& entry : entries_) {
    entry->second = {};
  }
}

InputShapes input_shapes(const Names& names, const std::int32_t* ranks, const std::int64_t* dims) {
  InputShapes shapes;
  for (const std::int32_t rank : array_of(ranks, names.size(), "ranks")) {
    const std::string_view name = names[shapes.size()];
    const Dims shape = dims_of(rank, dims, "dims");
    expect(shapes.emplace(name, shape).second, "input '", name, "' is given twice");
    dims += shape.size();
  }
  return shapes;
}

Stop stop_of(const opdock_run_options* options) {
  Stop stop;
  if (options != nullptr) {
    const opdock_run_options& own = checked(options, "options");
    // The clock would overflow at 292 years.
    constexpr double longest_timeout = 1e9;
    if (const double seconds = own.timeout.load(); seconds < longest_timeout) {
      using Clock = std::chrono::steady_clock;
      const std::chrono::duration<double> timeout(seconds > 0 ? seconds : -1);
      stop.deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(timeout);
    }
    stop.cancelled = [&own] { return own.is_cancelled.load(); };
  }
  return stop;
}

RunOptions run_options_for(const Names& outputs, const opdock_run_options* options) {
  RunOptions made{.stop = stop_of(options)};
  outputs.copy_to(made.fetch);
  return made;
}

}  // namespace opdock::c_api

using namespace opdock::c_api;

opdock_error* opdock_run_options_new(opdock_run_options** options) {
  return guarded_result(__func__, options, "options", [] { return new opdock_run_options(); });
}

opdock_error* opdock_run_options_set_timeout(opdock_run_options* options, double seconds) {
  return guarded(__func__, [&] {
    opdock_run_options& own = checked(options, "options");
    expect(!std::isnan(seconds), "seconds is NaN");
    own.timeout = seconds;
  });
}

opdock_error* opdock_run_options_set_cancelled(opdock_run_options* options, int32_t is_cancelled) {
  return guarded(__func__, [&] { checked(options, "options").is_cancelled = is_cancelled != 0; });
}

void opdock_run_options_free(opdock_run_options* options) { free_handle(options); }
