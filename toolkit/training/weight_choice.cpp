#include "weight_choice.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "text/utf8.hpp"
#include "weight_survey.hpp"

namespace opdock::toolkit {
namespace {

struct Candidate {
  TensorInfo info;
  Value value;
  bool is_named_in_full = false;
};

/// Its length, ignoring case.
std::size_t longest_common_substring(std::string_view left, std::string_view right) {
  const auto alike = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  std::size_t longest = 0;
  std::vector<std::size_t> ending_at(right.size() + 1);
  for (const char character : left) {
    for (std::size_t end = right.size(); end > 0; --end) {
      ending_at[end] = alike(character, right[end - 1]) ? ending_at[end - 1] + 1 : 0;
      longest = std::max(longest, ending_at[end]);
    }
  }
  return longest;
}

class WeightMatcher {
 public:
  WeightMatcher(const Model& model, const TensorLookup& lookup) : lookup_(lookup) {
    for (TensorInfo& info : model.weights()) {
      const Value value = lookup(info.name);
      weights_.push_back({std::move(info), value});
    }
  }

  /// Fails if there are none.
  std::vector<Candidate> matches(const std::string& option, const std::string& pattern) const {
    if (std::optional<Candidate> named = find_named(pattern)) {
      named->is_named_in_full = true;
      return {*named};
    }
    std::vector<Candidate> found;
    std::ranges::copy_if(weights_, std::back_inserter(found), [&](const Candidate& weight) {
      return fnmatch(pattern.c_str(), weight.info.name.c_str(), 0) == 0;
    });
    if (found.empty()) {
      fail(option, " '", pattern, "' matches no weight; ", advice(pattern));
    }
    return found;
  }

 private:
  /// A constant can have several names, and need not be listed among the weights.
  std::optional<Candidate> find_named(const std::string& name) const {
    Value value;
    try {
      value = lookup_(name);
    } catch (const Error&) {
      return std::nullopt;
    }
    const auto listed = std::ranges::find(weights_, value, &Candidate::value);
    if (listed != weights_.end()) {
      return *listed;
    }
    if (value.is_constant()) {
      return Candidate{{name, value.type().without_contents(), {}}, value};
    }
    return std::nullopt;
  }

  std::string advice(const std::string& pattern) const {
    if (weights_.empty()) {
      return "the model has none";
    }
    const auto nearest = std::ranges::max_element(weights_, {}, [&](const Candidate& weight) {
      return longest_common_substring(pattern, weight.info.name);
    });
    return message("the nearest is '", nearest->info.name,
                   "', and `opdock inspect --list-weights` shows all");
  }

  const TensorLookup& lookup_;
  std::vector<Candidate> weights_;
};

/// Names, by the value that they stand for.
using ChosenNames = std::map<const opdock_value*, std::string>;

class WeightChooser {
 public:
  WeightChooser(WeightSurvey survey, WeightMatcher matcher)
      : survey_(std::move(survey)), matcher_(std::move(matcher)) {}

  void train(const std::string& option, const std::string& pattern) {
    const std::vector<Candidate> found = matcher_.matches(option, pattern);
    bool chose = false;
    for (const Candidate& weight : found) {
      if (const std::string reason = reason_against(weight); reason.empty()) {
        chosen_[weight.value.raw()] = weight.info.name;
        chose = true;
      } else {
        skipped_[weight.value.raw()] = {weight.info.name, reason};
      }
    }
    const Candidate& first = found.front();
    const bool can_be_named = survey_.why_untrainable(first.value, first.info.type.dtype).empty();
    require(chose, option, " '", pattern, "' chooses nothing: '", first.info.name, "' is ",
            reason_against(first), can_be_named ? ", which only its full name chooses" : "");
  }

  void freeze(const std::string& option, const std::string& pattern) {
    for (const Candidate& weight : matcher_.matches(option, pattern)) {
      chosen_.erase(weight.value.raw());
      skipped_.erase(weight.value.raw());
    }
    require(!chosen_.empty(), option, " '", pattern, "' leaves no weight to train");
  }

  const ChosenNames& chosen() const { return chosen_; }

  std::map<std::string, std::vector<std::string>> left_out() const {
    std::map<std::string, std::vector<std::string>> by_reason;
    for (const auto& [value, skipped] : skipped_) {
      if (!chosen_.contains(value)) {
        by_reason[skipped.reason].push_back(skipped.name);
      }
    }
    for (auto& [reason, names] : by_reason) {
      std::ranges::sort(names);
    }
    return by_reason;
  }

 private:
  struct Skipped {
    std::string name;
    std::string reason;
  };

  std::string reason_against(const Candidate& weight) const {
    return weight.is_named_in_full ? survey_.why_untrainable(weight.value, weight.info.type.dtype)
                                   : survey_.why_left_out(weight.value, weight.info);
  }

  WeightSurvey survey_;
  WeightMatcher matcher_;
  ChosenNames chosen_;
  std::map<const opdock_value*, Skipped> skipped_;
};

}  // namespace

WeightChoice choose_weights(const Runtime& runtime, const Model& model, const std::string& output,
                            const FinetuneOptions& options, const Tensors& overrides) {
  WeightChoice choice;
  std::vector<std::string> names;
  model.extended([&](Graph /*graph*/, const TensorLookup& lookup) {
    WeightChooser chooser({runtime, {lookup(output)}}, {model, lookup});
    for (const std::string& pattern : options.train) {
      chooser.train(options.option_name("train"), pattern);
    }
    for (const std::string& pattern : options.freeze) {
      chooser.freeze(options.option_name("freeze"), pattern);
    }
    for (const auto& [value, name] : chooser.chosen()) {
      require(decode_utf8(name).has_value(), "weight '", name,
              "' could not be saved, since its name is not UTF-8 text");
      names.push_back(name);
    }
    choice.left_out = chooser.left_out();
    choice.kept = overrides;
    std::erase_if(choice.kept, [&](const auto& entry) {
      return chooser.chosen().contains(lookup(entry.first).raw());
    });
  });
  choice.trained = model.run({}, {.fetch = names});
  return choice;
}

}  // namespace opdock::toolkit
