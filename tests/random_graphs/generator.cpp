#include "generator.hpp"

#include <algorithm>
#include <cmath>

namespace opdock::test {
namespace {

/// Rounding errors grow with the numbers, but the tolerance near 0 does not.
Term kept_small(Term x) {
  double largest = 0;
  for (const Tensor& sample : x.samples()) {
    for (const double number : sample.to_vector<double>()) {
      largest = std::isfinite(number) ? std::max(largest, std::abs(number)) : largest;
    }
  }
  if (!is_float(x.dtype()) || largest < 4) {
    return x;
  }
  const Tensor factor = Tensor::of(std::ldexp(1.0, -std::ilogb(largest))).cast(x.dtype());
  return x.builder->add("mul", {x, x.builder->constant(factor)});
}

/// Each pattern, as often as its share says.
const std::vector<const Pattern*>& lottery() {
  static const std::vector<const Pattern*> tickets = [] {
    std::vector<const Pattern*> all;
    for (const Pattern& pattern : all_patterns()) {
      all.insert(all.end(), pattern.share, &pattern);
    }
    return all;
  }();
  return tickets;
}

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : builder_(seed) {}

  /// Nothing if the pattern came out invalid.
  std::optional<RandomGraph> bare(const Pattern& pattern) {
    if (!append([&] { return pattern.grow(builder_, {}); }, false)) {
      return std::nullopt;
    }
    builder_.fetch(last_);
    return RandomGraph{std::move(builder_.spec()), false, &pattern, builder_.is_mutated()};
  }

  RandomGraph mixed() {
    constexpr std::int64_t large = 1500;
    // 16-bit floats round too much for more.
    std::int64_t patterns = is_half(builder_.dtype()) ? 1 : builder_.between(2, 3);
    while (patterns > 0 && !has_ended_ && (!last_ || last_.samples()[0].size() < large)) {
      const Pattern& pattern = *lottery()[builder_.below(lottery().size())];
      patterns -= append([&] { return kept_small(pattern.grow(builder_, last_)); }, true) ? 1 : 0;
      while (last_ && !has_ended_ && builder_.one_in(2)) {
        append([&] { return kept_small(builder_.one_in(5) ? with_earlier() : any_op(last_)); },
               true);
      }
    }
    GraphSpec& spec = builder_.spec();
    spec.values[has_ended_ ? spec.values.size() - 1 : last_.index].is_fetched = true;
    if (builder_.one_in(6) && !spec.steps.empty()) {
      const std::int64_t first = builder_.below(spec.steps.size());
      spec.region = {builder_.one_of({"if", "loop"}), static_cast<std::size_t>(first),
                     static_cast<std::size_t>(builder_.between(first + 1, std::ssize(spec.steps)))};
    }
    return {std::move(spec), has_ended_};
  }

 private:
  enum class Growth : std::uint8_t { valid, invalid, unusable };

  /// Grows an exact pattern, and usually grows it again with one mutation. False if its steps were
  /// taken back, or end the graph.
  bool append(const std::function<Term()>& grow, bool may_end_invalid) {
    GraphSpec& spec = builder_.spec();
    const auto take_back = [&, values = spec.values.size(), steps = spec.steps.size()] {
      spec.values.resize(values);
      spec.steps.resize(steps);
    };
    const Random start = builder_;
    Term result;
    Growth growth = attempt(grow, std::nullopt, result);
    if (growth == Growth::valid && builder_.mutation_points() > 0 && !builder_.one_in(4)) {
      const std::int64_t point = builder_.below(builder_.mutation_points());
      take_back();
      builder_.rewind(start);
      growth = attempt(grow, point, result);
    }
    if (growth == Growth::valid) {
      last_ = results_.emplace_back(result);
      return true;
    }
    has_ended_ = growth == Growth::invalid && may_end_invalid && builder_.one_in(12);
    if (!has_ended_) {
      take_back();
    }
    return false;
  }

  Growth attempt(const std::function<Term()>& grow, std::optional<std::size_t> point,
                 Term& result) {
    builder_.begin_pattern(point);
    try {
      result = grow();
      return Growth::valid;
    } catch (const InvalidStep&) {
      return Growth::invalid;
    } catch (const Error&) {
      // A tensor is too large, or a mutation left the pattern without an axis that it goes on to
      // use.
      return Growth::unusable;
    }
  }

  Term with_earlier() {
    const Term earlier = results_[builder_.below(results_.size())];
    return builder_.binary(builder_.one_of({"add", "add", "sub", "maximum"}), last_, earlier);
  }

  Builder builder_;
  Term last_;
  Terms results_;
  bool has_ended_ = false;
};

}  // namespace

const std::vector<Pattern>& all_patterns() {
  static const std::vector<Pattern> patterns = [] {
    std::vector<Pattern> all;
    for (const auto& family : {pass_patterns(), recovery_patterns(), skipping_patterns(),
                               backend_patterns(), quantized_patterns()}) {
      all.insert(all.end(), family.begin(), family.end());
    }
    return all;
  }();
  return patterns;
}

const Pattern* only_pattern_of(std::uint64_t seed) {
  return seed % 2 == 0 ? lottery()[seed / 2 % lottery().size()] : nullptr;
}

RandomGraph generate(std::uint64_t seed) {
  const Pattern* pattern = only_pattern_of(seed);
  if (pattern == nullptr) {
    return Generator(seed).mixed();
  }
  for (std::uint64_t attempt = 0;; ++attempt) {
    if (std::optional<RandomGraph> graph = Generator(seed + (attempt << 48U)).bare(*pattern)) {
      return std::move(*graph);
    }
  }
}

}  // namespace opdock::test
