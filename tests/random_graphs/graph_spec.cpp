#include "graph_spec.hpp"

#include <map>
#include <set>

namespace opdock::test {
namespace {

std::string name_of(std::size_t value) { return message("v", value); }

bool is_fed(const ValueSpec& value) {
  return value.source == Source::input || value.source == Source::overridden;
}

/// The values of a graph spec in one graph. Constants are added when they are first read.
class Scope {
 public:
  Scope(const GraphSpec& spec, Graph graph) : spec_(spec), graph_(graph) {}

  Value& operator[](std::size_t index) {
    Value& value = values_[index];
    if (!value && spec_.values[index].source == Source::constant) {
      value = graph_.constant(spec_.values[index].samples.front());
    }
    return value;
  }

  void add_steps(std::size_t first, std::size_t end) {
    for (const StepSpec& step : std::span(spec_.steps).subspan(first, end - first)) {
      Values inputs;
      inputs.reserve(step.inputs.size());
      for (const std::optional<std::size_t>& input : step.inputs) {
        inputs.push_back(input ? (*this)[*input] : Value());
      }
      const Values outputs = graph_.add(step.op, inputs, step.properties, step.outputs.size());
      for (std::size_t index = 0; index < outputs.size(); ++index) {
        values_[step.outputs[index]] = outputs[index];
      }
    }
  }

 private:
  const GraphSpec& spec_;
  Graph graph_;
  std::map<std::size_t, Value> values_;
};

/// What passes into and out of the region. Every other constant is passed in too.
struct RegionPorts {
  explicit RegionPorts(const GraphSpec& spec) {
    std::set<std::size_t> made;
    for (std::size_t index = spec.region.first; index < spec.steps.size(); ++index) {
      const StepSpec& step = spec.steps[index];
      const bool is_inside = index < spec.region.end;
      for (const std::optional<std::size_t>& input : step.inputs) {
        if (input && !is_inside && made.contains(*input)) {
          results.insert(*input);
        } else if (input && is_inside && !made.contains(*input) &&
                   (spec.values[*input].source != Source::constant || *input % 2 == 0)) {
          arguments.insert(*input);
        }
      }
      if (is_inside) {
        made.insert(step.outputs.begin(), step.outputs.end());
      }
    }
    for (const std::size_t value : made) {
      if (spec.values[value].is_fetched || value == *made.rbegin()) {
        results.insert(value);
      }
    }
  }

  std::set<std::size_t> arguments;
  std::set<std::size_t> results;
};

/// A loop makes its results twice, and an "if" takes another of its equal branches in each run.
void add_region(const GraphSpec& spec, Graph graph, Scope& scope) {
  const RegionPorts ports(spec);
  const bool loops = spec.region.op == "loop";
  const Tensor body = graph.subgraph([&](Graph inner) {
    if (loops) {
      inner.add_input("iteration");
      inner.add_output("condition", inner.add_input("condition"));
    }
    Scope own(spec, inner);
    for (const std::size_t argument : ports.arguments) {
      own[argument] = inner.add_input(name_of(argument));
    }
    own.add_steps(spec.region.first, spec.region.end);
    for (const std::size_t result : ports.results) {
      inner.add_output(name_of(result), own[result]);
    }
  });
  Values inputs = loops ? Values{graph.constant(Property(2)), Value()}
                        : Values{graph.add_input("condition", Type(DType::boolean, {}))};
  for (const std::size_t argument : ports.arguments) {
    inputs.push_back(scope[argument]);
  }
  const Properties properties =
      loops ? Properties{{"body", body}, {"captures", ports.arguments.size()}}
            : Properties{{"then_branch", body}, {"else_branch", body}};
  const Values outputs = graph.add(spec.region.op, inputs, properties, ports.results.size());
  auto output = outputs.begin();
  for (const std::size_t result : ports.results) {
    scope[result] = loops ? graph.add("gather", {*output, graph.constant(Property(1))}) : *output;
    ++output;
  }
}

std::string contents_of(const Tensor& tensor) {
  if (tensor.dtype() == DType::string) {
    return std::string(tensor.string(0));
  }
  if (tensor.size() > 10 || !is_convertible(tensor.dtype())) {
    return "...";
  }
  std::string text;
  for (const double number : tensor.to_vector<double>()) {
    text += message(text.empty() ? "" : " ", static_cast<float>(number));
  }
  return "{" + text + "}";
}

std::string describe(const GraphSpec& spec, std::size_t index) {
  const ValueSpec& value = spec.values[index];
  std::string text = name_of(index) + (value.is_fetched ? " (fetched)" : "");
  for (const Tensor& sample : value.samples) {
    text += sample ? message(" ", sample.dtype(), sample.shape()) : " refused";
  }
  return text;
}

}  // namespace

Model GraphSpec::build(const Runtime& runtime) const {
  return runtime.build([&](Graph graph) {
    Scope scope(*this, graph);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const Tensor& sample = values[index].samples.front();
      if (values[index].source == Source::input) {
        scope[index] = graph.add_input(name_of(index), {sample.dtype(), values[index].declared});
      } else if (values[index].source == Source::overridden) {
        scope[index] =
            graph.add_weight(name_of(index), Tensor::zeros(sample.dtype(), sample.shape()));
      }
    }
    scope.add_steps(0, region.first);
    if (region.end > region.first) {
      add_region(*this, graph, scope);
    }
    scope.add_steps(region.end, steps.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (values[index].is_fetched) {
        graph.add_output(name_of(index), scope[index]);
      }
    }
  });
}

Tensors GraphSpec::inputs(std::size_t run) const {
  Tensors fed;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (is_fed(values[index])) {
      fed[name_of(index)] = values[index].samples[run];
    }
  }
  if (region.op == "if") {
    fed["condition"] = Tensor::of(run == 0);
  }
  return fed;
}

std::string to_string(const GraphSpec& spec) {
  std::string text;
  for (std::size_t index = 0; index < spec.values.size(); ++index) {
    const ValueSpec& value = spec.values[index];
    if (value.source != Source::computed) {
      const char* kind = value.source == Source::constant ? "constant" : "overridden weight";
      text += message("  ", describe(spec, index), " = ",
                      value.source == Source::input ? message("input", value.declared) : kind, " ",
                      contents_of(value.samples.front()), "\n");
    }
  }
  for (std::size_t index = 0; index < spec.steps.size(); ++index) {
    const StepSpec& step = spec.steps[index];
    const bool is_inside = index >= spec.region.first && index < spec.region.end;
    text += is_inside ? message("  in ", spec.region.op, ": ") : "  ";
    for (const std::size_t output : step.outputs) {
      text += describe(spec, output) + " ";
    }
    text += "= " + step.op;
    for (const std::optional<std::size_t>& input : step.inputs) {
      text += " " + (input ? name_of(*input) : "-");
    }
    for (const NamedProperty& property : step.properties) {
      text += property.value ? message(" ", property.name, "=", contents_of(property.value)) : "";
    }
    text += "\n";
  }
  return text;
}

}  // namespace opdock::test
