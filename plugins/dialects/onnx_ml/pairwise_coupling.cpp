// Class probabilities from those of one-against-one contests, by the second method of Wu, Lin and
// Weng (2004): minimise p^T Q p over the p that sum to 1. Trained models expect LIBSVM's answer, so
// the start, the order of the updates and the loose stopping rule are LIBSVM's.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <span>

namespace opdock::dialects {
namespace {

class Coupling {
 public:
  explicit Coupling(std::int64_t classes)
      : classes_(classes), q_(classes * classes), gradient_(classes) {}

  void solve(const double* first_wins, std::span<double> p) {
    constexpr int max_sweeps = 100;
    fill_q(first_wins);
    std::ranges::fill(p, 1.0 / classes_);
    for (int sweep = 0; sweep < max_sweeps && !is_stationary(p); ++sweep) {
      stop_.after(classes_ * classes_);
      for (std::int64_t index = 0; index < classes_; ++index) {
        improve(p, index);
      }
    }
  }

 private:
  double& q(std::int64_t row, std::int64_t column) { return q_[(row * classes_) + column]; }

  double objective(std::span<const double> p) const {
    return std::inner_product(p.begin(), p.end(), gradient_.begin(), 0.0);
  }

  void fill_q(const double* first_wins) {
    constexpr double margin = 1e-7;
    std::ranges::fill(q_, 0.0);
    for (std::int64_t first = 0; first < classes_; ++first) {
      for (std::int64_t second = first + 1; second < classes_; ++second) {
        const double win = std::clamp(*first_wins++, margin, 1 - margin);
        q(first, first) += (1 - win) * (1 - win);
        q(second, second) += win * win;
        q(first, second) = q(second, first) = -win * (1 - win);
      }
    }
  }

  /// Sets the gradient Q p, which has equal entries at the minimum.
  bool is_stationary(std::span<const double> p) {
    for (std::int64_t row = 0; row < classes_; ++row) {
      gradient_[row] = std::inner_product(p.begin(), p.end(), &q(row, 0), 0.0);
    }
    const double level = objective(p);
    return std::ranges::all_of(
        gradient_, [&](double entry) { return std::abs(entry - level) < 0.005 / classes_; });
  }

  /// Moves one probability to level its entry of the gradient, and scales all to sum to 1 again.
  void improve(std::span<double> p, std::int64_t index) {
    const double step = (objective(p) - gradient_[index]) / q(index, index);
    p[index] += step;
    for (std::int64_t other = 0; other < classes_; ++other) {
      p[other] /= 1 + step;
      gradient_[other] = (gradient_[other] + (step * q(index, other))) / (1 + step);
    }
  }

  std::int64_t classes_;
  Buffer<double> q_;
  Buffer<double> gradient_;
  StopCheck stop_;
};

void infer_coupling(const Inference& node) {
  const auto classes = node.property<std::int64_t>("classes");
  node.set_output(0, DType::float64, {unknown_dim, classes});
  const Shape x = node.shape(0);
  const std::int64_t pairs = multiply_dims(classes, classes - 1) / 2;
  require(node.dtype(0) == DType::float64 && x.size() == 2 && may_equal(x[1], pairs),
          "expected float64 [rows, ", pairs, "], but got ", node.input(0));
  node.set_output(0, DType::float64, {x[0], classes});
}

void run_coupling(const Call& call) {
  const TensorView x = call.input(0);
  const std::int64_t classes = call.output(0).dim(1);
  call.threads().parallel_for(
      x.dim(0), grain_for(x.dim(1) * 16), [&](std::int64_t begin, std::int64_t end) {
        Coupling coupling(classes);
        for (std::int64_t row = begin; row < end; ++row) {
          coupling.solve(x.data<double>() + (row * x.dim(1)),
                         call.output(0).values<double>().subspan(row * classes, classes));
        }
      });
}

}  // namespace

OPDOCK_REGISTER(pairwise_coupling, registry) {
  registry
      .op("pairwise_coupling",
          "Class probabilities from the chances that class i beats class j, for each i < j")
      .internal()
      .required_property("classes", PropertyKind::integer)
      .at_least(2)
      .infer(infer_coupling)
      .kernel(run_coupling);
}

}  // namespace opdock::dialects
