// First every input gets the same dtype and shape, from a table. Then earlier attempts are changed
// at random. One that is refused with a new message has passed a further check of the op, so it is
// kept to be changed again; that is what finds the shapes of an op with many inputs. Last, each
// property is varied in turn.
#include "trial_search.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <span>
#include <utility>

#include "made_up_values.hpp"

namespace opdock::cli::checker {
namespace {

constexpr std::size_t most_changed_attempts = 1500;
constexpr std::size_t enough_changed_trials = 60;
constexpr std::int64_t most_input_elements = 5000;
constexpr std::int64_t most_plain_elements = 200;

/// The first few are the likeliest for one input to differ by.
constexpr std::array trial_dtypes{DType::float32,  DType::int64,     DType::float64, DType::int32,
                                  DType::boolean,  DType::uint8,     DType::int8,    DType::float16,
                                  DType::bfloat16, DType::complex64, DType::string};

/// 1031 is longer than a kernel's block is likely to be, and no multiple of it.
std::vector<Shape> table_of_shapes() {
  return {{2, 3},       {5}, {},  {3, 3}, {2, 3, 4}, {1, 2, 4, 3},
          {2, 2, 2, 2}, {1}, {0}, {2, 0}, {0, 3},    {1031}};
}

/// What a trial is made from.
struct Outline {
  std::vector<Type> inputs;
  Properties properties = {};
  std::size_t output_count = 1;
  Ranges ranges = {};
};

/// Small, but with something in it.
bool is_plain(const Outline& outline) {
  return std::ranges::all_of(outline.inputs, [](const Type& input) {
    return element_count(input.shape) > 0 && element_count(input.shape) <= most_plain_elements;
  });
}

/// The more, the more a gradient check can tell from it.
std::int64_t worth(const Outline& outline) {
  std::int64_t points = 0;
  for (const Type& input : outline.inputs) {
    const std::int64_t for_dtype = input.dtype == DType::float64 ? 100 : 0;
    points += for_dtype + (input.dtype == DType::float32 ? 50 : 0) +
              std::min<std::int64_t>(element_count(input.shape), 12);
  }
  return is_plain(outline) ? points - std::ssize(outline.properties) : -1000;
}

void set_property(Outline& outline, const std::string& name, const Property& value) {
  std::erase_if(outline.properties, [&](const NamedProperty& set) { return set.name == name; });
  outline.properties.push_back({name, value});
}

class TrialSearch {
 public:
  TrialSearch(const OpInfo& info, const RawOp& op, const Given& given, Journal& journal,
              const std::function<void(const Trial&)>& examine)
      : info_(info), op_(op), given_(given), journal_(journal), examine_(examine) {
    for (const PropertySpec& spec : info.properties) {
      std::vector<Property> values = candidate_values(spec);
      if (!values.empty() &&
          std::ranges::count(given.properties, spec.name, &NamedProperty::name) == 0) {
        free_properties_.push_back({&spec, std::move(values)});
      }
    }
  }

  Trials run() {
    try_table();
    const std::size_t enough = accepted_.size() + enough_changed_trials;
    for (std::size_t done = 0; done < most_changed_attempts && accepted_.size() < enough; ++done) {
      attempt(changed(pick_parent()));
    }
    const std::ptrdiff_t found = std::ssize(trials_.accepted);
    vary_best();
    std::ranges::rotate(trials_.accepted, trials_.accepted.begin() + found);
    return std::move(trials_);
  }

 private:
  struct FreeProperty {
    const PropertySpec* spec;
    std::vector<Property> values;
  };

  std::size_t below(std::size_t count) { return random_() % count; }
  template <class List>
  decltype(auto) any_of(List& list) {
    return list[below(list.size())];
  }
  std::size_t most_inputs() const {
    return op_.max_inputs == SIZE_MAX ? op_.min_inputs + 3 : op_.max_inputs;
  }
  std::size_t least_outputs() const { return std::max<std::size_t>(info_.min_outputs, 1); }

  Trial make_trial(const Outline& outline) {
    Trial trial{given_.inputs.value_or(std::vector<Tensor>()), outline.properties,
                outline.output_count};
    for (const Type& input : outline.inputs) {
      trial.inputs.push_back(made_up_tensor(input.dtype, input.shape, outline.ranges, random_));
    }
    return trial;
  }

  void attempt(const Outline& outline) {
    if (std::ranges::any_of(outline.inputs, [](const Type& input) {
          return element_count(input.shape) > most_input_elements;
        })) {
      return;
    }
    Trial trial = make_trial(outline);
    const std::string text = trial_text(info_, trial);
    if (!tried_.insert(message(text, given_.inputs ? 0 : outline.ranges.floats)).second) {
      return;
    }
    journal_.set_inputs(text);
    try {
      examine_(trial);
      accepted_.push_back(outline);
      trials_.accepted.push_back(std::move(trial));
    } catch (const Error& error) {
      std::string kind = error.what();
      std::erase_if(kind, [](unsigned char letter) { return std::isalpha(letter) == 0; });
      if (refusals_.insert(kind).second) {
        promising_.push_back(outline);
      }
      if (trials_.first_refusal.empty()) {
        trials_.first_refusal = message(error.what(), "; given ", text);
      }
    }
  }

  Outline uniform(std::size_t input_count, const Type& type) {
    Outline outline{std::vector<Type>(input_count, type), given_.properties, least_outputs()};
    for (const FreeProperty& property : free_properties_) {
      if (property.spec->required) {
        set_property(outline, property.spec->name, any_of(property.values));
      }
    }
    outline.ranges = {below(2), below(2)};
    return outline;
  }

  void try_table() {
    if (given_.inputs) {
      attempt(uniform(0, {}));
      return;
    }
    for (const std::size_t count : std::set{op_.min_inputs, most_inputs()}) {
      for (const DType dtype : trial_dtypes) {
        for (const Shape& shape : table_of_shapes()) {
          attempt(uniform(count, Type(dtype, shape)));
        }
      }
    }
  }

  Outline pick_parent() {
    if (!promising_.empty() && (accepted_.empty() || below(4) == 0)) {
      return promising_[std::max(below(promising_.size()), below(promising_.size()))];
    }
    const Outline& first = any_of(accepted_);
    const Outline& second = any_of(accepted_);
    return worth(first) >= worth(second) ? first : second;
  }

  Shape changed_shape(Shape shape, const Shape& other) {
    const auto any_size = [&] {
      return !other.empty() && below(2) == 0 ? any_of(other)
                                             : static_cast<std::int64_t>(1 + below(4));
    };
    const std::size_t kind = below(5);
    if (kind == 0) {
      return other;
    }
    if (kind == 1 && !shape.empty()) {
      any_of(shape) = any_size();
    } else if (kind == 2 && !shape.empty()) {
      shape.erase(below(shape.size()));
    } else {
      shape.resize(kind == 3 ? below(2) : below(6));
      std::ranges::generate(shape, any_size);
    }
    return shape;
  }

  /// Changes one input, or every input that has something in common with it.
  void change_inputs(std::vector<Type>& inputs) {
    Type& chosen = any_of(inputs);
    const Type before = chosen;
    const DType dtype = trial_dtypes.at(below(below(3) == 0 ? trial_dtypes.size() : 3));
    const std::size_t kind = below(8);
    if (kind == 0) {
      for (Type& input : inputs) {
        input.dtype = input.dtype == before.dtype ? dtype : input.dtype;
      }
    } else if (kind == 1 && !before.shape.empty()) {
      const std::int64_t from = any_of(chosen.shape);
      const auto to = static_cast<std::int64_t>(below(5));
      for (Type& input : inputs) {
        std::ranges::replace(input.shape, from, to);
      }
    } else if (kind == 2) {
      const Shape shape = changed_shape(before.shape, any_of(inputs).shape);
      for (Type& input : std::span(inputs).subspan(&chosen - inputs.data())) {
        input.shape = shape;
      }
    } else if (kind == 3) {
      chosen.dtype = dtype;
    } else if (kind == 4) {
      chosen = Type(DType::int64, Shape::filled(below(2), static_cast<std::int64_t>(1 + below(4))));
    } else {
      chosen.shape = changed_shape(before.shape, any_of(inputs).shape);
    }
  }

  Outline changed(Outline outline) {
    for (std::size_t left = 1 + below(2); left > 0; --left) {
      const std::size_t kind = below(12);
      if (kind < 3 && !free_properties_.empty()) {
        const FreeProperty& property = any_of(free_properties_);
        set_property(outline, property.spec->name, any_of(property.values));
      } else if (kind == 3) {
        outline.ranges = {below(range_count), below(range_count)};
      } else if (kind == 4 && info_.max_outputs > least_outputs()) {
        outline.output_count = std::min(least_outputs() + below(4), info_.max_outputs);
      } else if (kind == 5 && most_inputs() > op_.min_inputs && !given_.inputs) {
        outline.inputs.resize(
            op_.min_inputs + below(most_inputs() - op_.min_inputs + 1),
            outline.inputs.empty() ? Type(DType::float32, {2}) : Type(any_of(outline.inputs)));
      } else if (!outline.inputs.empty()) {
        change_inputs(outline.inputs);
      }
    }
    return outline;
  }

  void vary_best() {
    if (accepted_.empty()) {
      return;
    }
    const Outline best = *std::ranges::max_element(accepted_, {}, worth);
    Outline varied = best;
    for (std::size_t range = 0; range < range_count; ++range) {
      varied.ranges.floats = range;
      attempt(varied);
    }
    for (const FreeProperty& property : free_properties_) {
      varied = best;
      for (const Property& value : property.values) {
        set_property(varied, property.spec->name, value);
        for (const std::size_t range : {0, 1}) {
          varied.ranges.floats = range;
          attempt(varied);
        }
      }
    }
  }

  const OpInfo& info_;
  const RawOp& op_;
  const Given& given_;
  Journal& journal_;
  const std::function<void(const Trial&)>& examine_;
  std::vector<FreeProperty> free_properties_;
  Random random_;
  std::set<std::string> tried_;
  std::set<std::string> refusals_;
  std::vector<Outline> accepted_;
  std::vector<Outline> promising_;
  Trials trials_;
};

}  // namespace

Trials search_trials(const OpInfo& info, const RawOp& op, const Given& given, Journal& journal,
                     const std::function<void(const Trial&)>& examine) {
  return TrialSearch(info, op, given, journal, examine).run();
}

}  // namespace opdock::cli::checker
