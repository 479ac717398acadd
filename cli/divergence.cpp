// A fetched tensor cannot be fused away, so fetching all of them hides a faulty fusion. Fetching
// only those from some node onwards keeps every fusion that ends by that node, and still sees all
// that follows from a fault. The search bisects for the earliest such start that shows one.
#include "divergence.hpp"

#include <bit>
#include <set>
#include <utility>

#include "difference.hpp"
#include "progress_bar.hpp"
#include "startup.hpp"

namespace opdock::cli {
namespace {

class DivergenceSearch {
 public:
  DivergenceSearch(const Comparison& comparison, const std::vector<NodeInfo>& nodes)
      : comparison_(comparison), nodes_(nodes), expected_(run_from(comparison.baseline, 0)) {}

  std::optional<Divergence> find() {
    std::optional<Finding> first = probe(0, nodes_.size());
    const std::size_t unfused = first ? first->position : nodes_.size();
    std::size_t low = 1;
    std::size_t high = unfused;
    while (low < high) {
      const std::size_t start = low + ((high - low) / 2);
      if (std::optional<Finding> found = probe(start, unfused)) {
        first = std::move(found);
        high = start;
      } else {
        low = start + 1;
      }
    }
    if (!first) {
      return std::nullopt;
    }
    return Divergence{nodes_[first->position], first->tensor, first->difference,
                      first->position < unfused};
  }

 private:
  struct Finding {
    std::size_t position;
    std::string tensor;
    std::string difference;
  };

  Tensors run_from(const Model& model, std::size_t start) {
    const std::size_t most_runs = 2 + std::bit_width(nodes_.size());
    progress_.show(runs_++, most_runs, "runs to find the node");
    std::set<std::string> names(comparison_.results.begin(), comparison_.results.end());
    for (std::size_t position = start; position < nodes_.size(); ++position) {
      names.insert(nodes_[position].outputs.begin(), nodes_[position].outputs.end());
    }
    // A new model, so that its seeded ops draw what they did in the first run.
    return model.with_weights({}).run(
        comparison_.inputs,
        {.fetch = {names.begin(), names.end()}, .stop = stop_after(comparison_.timeout)});
  }

  /// The first node in [start, end) that differs.
  std::optional<Finding> probe(std::size_t start, std::size_t end) {
    const Tensors actual = run_from(comparison_.subject, start);
    for (std::size_t position = start; position < end; ++position) {
      for (const std::string& name : nodes_[position].outputs) {
        if (auto found =
                find_difference(actual.at(name), expected_.at(name), comparison_.tolerance)) {
          return Finding{position, name, std::move(*found)};
        }
      }
    }
    return std::nullopt;
  }

  const Comparison& comparison_;
  const std::vector<NodeInfo>& nodes_;
  ProgressBar progress_;
  std::size_t runs_ = 0;
  Tensors expected_;
};

}  // namespace

std::optional<Divergence> find_divergence(const Comparison& comparison,
                                          const std::vector<NodeInfo>& nodes) {
  return DivergenceSearch(comparison, nodes).find();
}

}  // namespace opdock::cli
