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
  return x.draft->add("mul", {x, x.draft->constant(factor)});
}

/// Each motif, as often as its share says.
const std::vector<const Motif*>& lottery() {
  static const std::vector<const Motif*> tickets = [] {
    std::vector<const Motif*> all;
    for (const Motif& motif : all_motifs()) {
      all.insert(all.end(), motif.share, &motif);
    }
    return all;
  }();
  return tickets;
}

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : draft_(seed) {}

  /// Nothing if the motif came out invalid.
  std::optional<RandomGraph> bare(const Motif& motif) {
    if (!append([&] { return motif.grow(draft_, {}); }, false)) {
      return std::nullopt;
    }
    draft_.fetch(last_);
    return RandomGraph{std::move(draft_.recipe()), false, &motif, draft_.has_turned()};
  }

  RandomGraph mixed() {
    constexpr std::int64_t large = 1500;
    // 16-bit floats round too much for more.
    std::int64_t motifs = is_half(draft_.dtype()) ? 1 : draft_.between(2, 3);
    while (motifs > 0 && !has_ended_ && (!last_ || last_.samples()[0].size() < large)) {
      const Motif& motif = *lottery()[draft_.below(lottery().size())];
      motifs -= append([&] { return kept_small(motif.grow(draft_, last_)); }, true) ? 1 : 0;
      while (last_ && !has_ended_ && draft_.one_in(2)) {
        append([&] { return kept_small(draft_.one_in(5) ? with_earlier() : any_op(last_)); }, true);
      }
    }
    Recipe& recipe = draft_.recipe();
    recipe.values[has_ended_ ? recipe.values.size() - 1 : last_.index].is_fetched = true;
    if (draft_.one_in(6) && !recipe.steps.empty()) {
      const std::int64_t first = draft_.below(recipe.steps.size());
      recipe.region = {
          draft_.one_of({"if", "loop"}), static_cast<std::size_t>(first),
          static_cast<std::size_t>(draft_.between(first + 1, std::ssize(recipe.steps)))};
    }
    return {std::move(recipe), has_ended_};
  }

 private:
  enum class Growth : std::uint8_t { valid, invalid, unusable };

  /// Grows an exact motif, and usually grows it again with one of its knobs turned. False if its
  /// steps were taken back, or end the graph.
  bool append(const std::function<Term()>& grow, bool may_end_invalid) {
    Recipe& recipe = draft_.recipe();
    const auto take_back = [&, values = recipe.values.size(), steps = recipe.steps.size()] {
      recipe.values.resize(values);
      recipe.steps.resize(steps);
    };
    const Random start = draft_;
    Term result;
    Growth growth = attempt(grow, std::nullopt, result);
    if (growth == Growth::valid && draft_.knob_count() > 0 && !draft_.one_in(4)) {
      const std::int64_t knob = draft_.below(draft_.knob_count());
      take_back();
      draft_.rewind(start);
      growth = attempt(grow, knob, result);
    }
    if (growth == Growth::valid) {
      last_ = results_.emplace_back(result);
      return true;
    }
    has_ended_ = growth == Growth::invalid && may_end_invalid && draft_.one_in(12);
    if (!has_ended_) {
      take_back();
    }
    return false;
  }

  Growth attempt(const std::function<Term()>& grow, std::optional<std::size_t> knob, Term& result) {
    draft_.begin_motif(knob);
    try {
      result = grow();
      return Growth::valid;
    } catch (const InvalidStep&) {
      return Growth::invalid;
    } catch (const Error&) {
      // A tensor is too large, or a knob left the motif without an axis that it goes on to use.
      return Growth::unusable;
    }
  }

  Term with_earlier() {
    const Term earlier = results_[draft_.below(results_.size())];
    return draft_.binary(draft_.one_of({"add", "add", "sub", "maximum"}), last_, earlier);
  }

  Draft draft_;
  Term last_;
  Terms results_;
  bool has_ended_ = false;
};

}  // namespace

const std::vector<Motif>& all_motifs() {
  static const std::vector<Motif> motifs = [] {
    std::vector<Motif> all;
    for (const auto& family :
         {pass_motifs(), recovery_motifs(), backend_motifs(), quantized_motifs()}) {
      all.insert(all.end(), family.begin(), family.end());
    }
    return all;
  }();
  return motifs;
}

const Motif* only_motif_of(std::uint64_t seed) {
  return seed % 2 == 0 ? lottery()[seed / 2 % lottery().size()] : nullptr;
}

RandomGraph generate(std::uint64_t seed) {
  const Motif* motif = only_motif_of(seed);
  if (motif == nullptr) {
    return Generator(seed).mixed();
  }
  for (std::uint64_t attempt = 0;; ++attempt) {
    if (std::optional<RandomGraph> graph = Generator(seed + (attempt << 48U)).bare(*motif)) {
      return std::move(*graph);
    }
  }
}

}  // namespace opdock::test
