// How threads share the time steps of a recurrent layer.
#pragma once

#include <algorithm>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/sizes.hpp>

#include "sliced_matrix.hpp"
#include "threads/lockstep.hpp"

namespace opdock::cpu {

/// The hidden units of one slice, for some entries of the batch.
struct StepPart {
  Index slice;
  Index first_entry;
  Index entries;
};

/// Starts to load floats that another thread wrote, or that a stage meets for the first time.
inline void prefetch_floats(const float* values, Index count) {
  constexpr Index cache_line = 16;
  for (Index done = 0; done < count; done += cache_line) {
    __builtin_prefetch(values + done);
  }
}

/// If the weights fit any thread's cache, each thread takes some entries of the batch through all
/// the stages. Otherwise it takes some slices, whose weights stay in its cache, and the threads
/// meet after each stage. The parts follow from the shapes alone, and so do the results.
class StepSchedule {
 public:
  /// `weights` is the number that one stage multiplies by.
  StepSchedule(Index batch, Index slices, Index weights)
      : batch_(batch),
        slices_(slices),
        // The gates of a unit cost about as much as this many weights.
        entry_work_(weights + (slices * 2048)),
        splits_batch_(batch > 1 && weights <= max_shared_weights),
        groups_(splits_batch_ ? 2 * divide_rounding_up(batch, max_group_rows)
                              : divide_rounding_up(batch, max_group_rows)) {}

  /// Calls work(stage, part), which must not throw, for all parts of each stage. When it does, the
  /// stage before is complete for the part's entries.
  template <class Work>
  void run(Threads threads, Index stages, const Work& work) const {
    if (batch_ == 0) {
      return;
    }
    // A barrier costs as much as about this many multiply-adds.
    constexpr Index min_share = 1 << 15;
    const Index shares =
        std::clamp<Index>(batch_ * entry_work_ / min_share, 1, std::min(slices_, threads.count()));
    if (splits_batch_ || shares == 1) {
      run_by_entries(threads, stages, work);
    } else {
      run_by_slices(threads, stages, shares, work);
    }
  }

 private:
  static constexpr Index max_shared_weights = 80 << 10;

  /// The direction alternates, so that weights which overflow the cache do not all miss it.
  template <class Work>
  void run_stage(Index stage, Index first_slice, Index end_slice, Index first_group,
                 Index end_group, const Work& work) const {
    for (Index done = 0; done < end_slice - first_slice; ++done) {
      const Index slice = stage % 2 == 0 ? first_slice + done : end_slice - 1 - done;
      for (Index group = first_group; group < end_group; ++group) {
        const Index first = group * batch_ / groups_;
        work(stage, StepPart{slice, first, ((group + 1) * batch_ / groups_) - first});
      }
    }
  }

  template <class Work>
  void run_by_entries(Threads threads, Index stages, const Work& work) const {
    constexpr Index min_task_work = 1 << 18;
    const Index group_work = batch_ / groups_ * entry_work_;
    const Index grain = 1 + (min_task_work / group_work / std::max<Index>(stages, 1));
    threads.parallel_for(groups_, grain, [&](Index begin, Index end) {
      StopCheck stop;
      for (Index stage = 0; stage < stages; ++stage) {
        stop.after((end - begin) * group_work / 16);
        run_stage(stage, 0, slices_, begin, end, work);
      }
    });
  }

  template <class Work>
  void run_by_slices(Threads threads, Index stages, Index shares, const Work& work) const {
    // The parallel region ends after about this many multiply-adds, so that cancellation is polled.
    constexpr Index work_between_polls = 1 << 30;
    const Index stretch = 1 + (work_between_polls / (batch_ * entry_work_));
    for (Index start = 0; start < stages; start += stretch) {
      run_in_lockstep(threads, std::min(stretch, stages - start), shares,
                      [&](Index offset, Index share) {
                        run_stage(start + offset, share * slices_ / shares,
                                  (share + 1) * slices_ / shares, 0, groups_, work);
                      });
    }
  }

  Index batch_;
  Index slices_;
  Index entry_work_;
  bool splits_batch_;
  Index groups_;
};

}  // namespace opdock::cpu
