// First every input gets the same dtype and shape, from a table. Then earlier attempts are mutated
// at random. One that is refused with a new message has passed a further check of the op, so it is
// kept to be mutated again; that is what finds the shapes of an op with many inputs. Then each
// property is varied in turn. Last, the accepted cases are tried with mismatched shapes.
#include "case_search.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <span>
#include <utility>

#include "mismatched_shapes.hpp"
#include "random_inputs.hpp"

namespace opdock::cli::checker {
namespace {

constexpr std::size_t max_mutations = 1500;
constexpr std::size_t enough_mutated_cases = 60;
constexpr std::int64_t max_input_elements = 5000;
constexpr std::int64_t max_plain_elements = 200;

/// The first few are the likeliest for one input to differ by.
constexpr std::array case_dtypes{DType::float32,  DType::int64,     DType::float64, DType::int32,
                                 DType::boolean,  DType::uint8,     DType::int8,    DType::float16,
                                 DType::bfloat16, DType::complex64, DType::string};

/// 1031 is longer than a kernel's block is likely to be, and no multiple of it.
std::vector<Shape> table_of_shapes() {
  return {{2, 3},       {5}, {},  {3, 3}, {2, 3, 4}, {1, 2, 4, 3},
          {2, 2, 2, 2}, {1}, {0}, {2, 0}, {0, 3},    {1031}};
}

/// What a test case is made from.
struct CaseSpec {
  std::vector<Type> inputs;
  Properties properties = {};
  std::size_t output_count = 1;
  Ranges ranges = {};
};

/// Small, but with something in it.
bool is_plain(const CaseSpec& spec) {
  return std::ranges::all_of(spec.inputs, [](const Type& input) {
    return element_count(input.shape) > 0 && element_count(input.shape) <= max_plain_elements;
  });
}

/// Higher for a case that suits finite differences: float64, with several elements.
std::int64_t gradient_score(const CaseSpec& spec) {
  std::int64_t points = 0;
  for (const Type& input : spec.inputs) {
    const std::int64_t for_dtype = input.dtype == DType::float64 ? 100 : 0;
    points += for_dtype + (input.dtype == DType::float32 ? 50 : 0) +
              std::min<std::int64_t>(element_count(input.shape), 12);
  }
  return is_plain(spec) ? points - std::ssize(spec.properties) : -1000;
}

void set_property(CaseSpec& spec, const std::string& name, const Property& value) {
  std::erase_if(spec.properties, [&](const NamedProperty& set) { return set.name == name; });
  spec.properties.push_back({name, value});
}

class CaseSearch {
 public:
  CaseSearch(const OpInfo& info, const RawOp& op, const UserChoices& given, CrashLog& log,
             const std::function<void(const OpCase&)>& check_case)
      : info_(info), op_(op), given_(given), log_(log), check_case_(check_case) {
    for (const PropertySpec& declared : info.properties) {
      std::vector<Property> values = candidate_values(declared);
      if (!values.empty() &&
          std::ranges::count(given.properties, declared.name, &NamedProperty::name) == 0) {
        free_properties_.push_back({&declared, std::move(values)});
      }
    }
  }

  FoundCases run() {
    search_from(table_of_shapes());
    if (accepted_.empty()) {
      // Equal sizes fit however an op pairs its axes, as a batched matmul does.
      search_from({{3, 3, 3}, {2, 2, 2, 2, 2}});
    }
    const std::ptrdiff_t found = std::ssize(found_.accepted);
    vary_best();
    std::ranges::rotate(found_.accepted, found_.accepted.begin() + found);
    if (op_.computes()) {
      try_mismatched_shapes();
    }
    return std::move(found_);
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
  std::size_t max_inputs() const {
    return op_.max_inputs == SIZE_MAX ? op_.min_inputs + 3 : op_.max_inputs;
  }
  std::size_t min_output_count() const { return std::max<std::size_t>(info_.min_outputs, 1); }

  OpCase make_case(const CaseSpec& spec) {
    OpCase test_case{given_.inputs.value_or(std::vector<Tensor>()), spec.properties,
                     spec.output_count};
    for (const Type& input : spec.inputs) {
      test_case.inputs.push_back(random_tensor(input.dtype, input.shape, spec.ranges, random_));
    }
    return test_case;
  }

  void attempt(const CaseSpec& spec) {
    if (std::ranges::any_of(spec.inputs, [](const Type& input) {
          return element_count(input.shape) > max_input_elements;
        })) {
      return;
    }
    OpCase test_case = make_case(spec);
    const std::string text = case_text(info_, test_case);
    if (!tried_.insert(message(text, given_.inputs ? 0 : spec.ranges.floats)).second) {
      return;
    }
    log_.set_inputs(text);
    try {
      check_case_(test_case);
      accepted_.push_back(spec);
      found_.accepted.push_back(std::move(test_case));
    } catch (const Error& error) {
      std::string kind = error.what();
      std::erase_if(kind, [](unsigned char letter) { return std::isalpha(letter) == 0; });
      if (refusals_.insert(kind).second) {
        promising_.push_back(spec);
      }
      if (found_.first_refusal.empty()) {
        found_.first_refusal = message(error.what(), "; given ", text);
      }
    }
  }

  CaseSpec uniform(std::size_t input_count, const Type& type) {
    CaseSpec spec{std::vector<Type>(input_count, type), given_.properties, min_output_count()};
    for (const FreeProperty& property : free_properties_) {
      if (property.spec->required) {
        set_property(spec, property.spec->name, any_of(property.values));
      }
    }
    spec.ranges = {below(2), below(2)};
    return spec;
  }

  void search_from(const std::vector<Shape>& shapes) {
    try_table(shapes);
    const std::size_t enough = accepted_.size() + enough_mutated_cases;
    for (std::size_t done = 0; done < max_mutations && accepted_.size() < enough; ++done) {
      attempt(mutated(pick_parent()));
    }
  }

  void try_table(const std::vector<Shape>& shapes) {
    if (given_.inputs) {
      attempt(uniform(0, {}));
      return;
    }
    for (const std::size_t count : std::set{op_.min_inputs, max_inputs()}) {
      for (const DType dtype : case_dtypes) {
        for (const Shape& shape : shapes) {
          attempt(uniform(count, Type(dtype, shape)));
        }
      }
    }
  }

  CaseSpec pick_parent() {
    if (!promising_.empty() && (accepted_.empty() || below(4) == 0)) {
      return promising_[std::max(below(promising_.size()), below(promising_.size()))];
    }
    const CaseSpec& first = any_of(accepted_);
    const CaseSpec& second = any_of(accepted_);
    return gradient_score(first) >= gradient_score(second) ? first : second;
  }

  Shape mutated_shape(Shape shape, const Shape& other) {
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
  void mutate_inputs(std::vector<Type>& inputs) {
    Type& chosen = any_of(inputs);
    const Type before = chosen;
    const DType dtype = case_dtypes.at(below(below(3) == 0 ? case_dtypes.size() : 3));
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
      const Shape shape = mutated_shape(before.shape, any_of(inputs).shape);
      for (Type& input : std::span(inputs).subspan(&chosen - inputs.data())) {
        input.shape = shape;
      }
    } else if (kind == 3) {
      chosen.dtype = dtype;
    } else if (kind == 4) {
      chosen = Type(DType::int64, Shape::filled(below(2), static_cast<std::int64_t>(1 + below(4))));
    } else {
      chosen.shape = mutated_shape(before.shape, any_of(inputs).shape);
    }
  }

  CaseSpec mutated(CaseSpec spec) {
    for (std::size_t left = 1 + below(2); left > 0; --left) {
      const std::size_t kind = below(12);
      if (kind < 3 && !free_properties_.empty()) {
        const FreeProperty& property = any_of(free_properties_);
        set_property(spec, property.spec->name, any_of(property.values));
      } else if (kind == 3) {
        spec.ranges = {below(range_count), below(range_count)};
      } else if (kind == 4 && info_.max_outputs > min_output_count()) {
        spec.output_count = std::min(min_output_count() + below(4), info_.max_outputs);
      } else if (kind == 5 && max_inputs() > op_.min_inputs && !given_.inputs) {
        spec.inputs.resize(
            op_.min_inputs + below(max_inputs() - op_.min_inputs + 1),
            spec.inputs.empty() ? Type(DType::float32, {2}) : Type(any_of(spec.inputs)));
      } else if (!spec.inputs.empty()) {
        mutate_inputs(spec.inputs);
      }
    }
    return spec;
  }

  void vary_best() {
    if (accepted_.empty()) {
      return;
    }
    const CaseSpec best = *std::ranges::max_element(accepted_, {}, gradient_score);
    CaseSpec varied = best;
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

  /// Starts from one accepted case for each combination of ranks and properties, since either may
  /// choose the code that reads an input.
  void try_mismatched_shapes() {
    std::set<std::string> combinations;
    for (const OpCase& valid : found_.accepted) {
      std::string combination = case_text(info_, {{}, valid.properties, valid.output_count});
      bool is_usable = true;
      for (const Tensor& input : valid.inputs) {
        combination += input ? message(" ", input.rank()) : " -";
        is_usable = is_usable && (!input || input.size() > 0);
      }
      if (is_usable && combinations.insert(combination).second) {
        for (std::vector<Tensor>& inputs : mismatched_inputs(valid.inputs)) {
          try_unless_refused({std::move(inputs), valid.properties, valid.output_count});
        }
      }
    }
  }

  void try_unless_refused(const OpCase& test_case) {
    log_.set_inputs(case_text(info_, test_case));
    try {
      check_case_(test_case);
    } catch (const Error&) {
      return;  // That is the right answer to shapes that do not fit.
    }
  }

  const OpInfo& info_;
  const RawOp& op_;
  const UserChoices& given_;
  CrashLog& log_;
  const std::function<void(const OpCase&)>& check_case_;
  std::vector<FreeProperty> free_properties_;
  Random random_;
  std::set<std::string> tried_;
  std::set<std::string> refusals_;
  std::vector<CaseSpec> accepted_;
  std::vector<CaseSpec> promising_;
  FoundCases found_;
};

}  // namespace

FoundCases search_cases(const OpInfo& info, const RawOp& op, const UserChoices& given,
                        CrashLog& log, const std::function<void(const OpCase&)>& check_case) {
  return CaseSearch(info, op, given, log, check_case).run();
}

}  // namespace opdock::cli::checker
