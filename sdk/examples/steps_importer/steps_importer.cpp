// An importer for .steps files, in which each line is one of:
//
//   input NAME
//   weight NAME NUMBER
//   step NAME OP INPUT...
//   output NAME
#include <map>
#include <opdock/importing/model_source.hpp>
#include <opdock/plugin.hpp>
#include <sstream>
#include <string>

namespace {

using opdock::require;
using opdock::importing::ModelSource;

class StepsReader {
 public:
  explicit StepsReader(opdock::Graph graph) : graph_(graph) {}

  void read_line(std::istringstream words) {
    std::string kind;
    std::string name;
    if (!(words >> kind)) {
      return;
    }
    require(static_cast<bool>(words >> name), "a name must follow '", kind, "'");
    if (kind == "output") {
      graph_.add_output(name, value_named(name));
    } else {
      require(!values_.contains(name), "'", name, "' is defined twice");
      values_[name] = define(kind, name, words);
    }
    std::string rest;
    require(!(words >> rest), "the line goes on after its end");
  }

 private:
  opdock::Value define(const std::string& kind, const std::string& name, std::istream& words) {
    if (kind == "input") {
      return graph_.add_input(name, opdock::DType::float32);
    }
    if (kind == "weight") {
      float number = 0;
      require(static_cast<bool>(words >> number), "a weight needs a number");
      return graph_.add_weight(name, opdock::Tensor::of(number));
    }
    require(kind == "step", "expected input, weight, step or output, but got '", kind, "'");
    std::string op;
    words >> op;
    opdock::Values inputs;
    for (std::string input; words >> input;) {
      inputs.push_back(value_named(input));
    }
    const opdock::Value result = graph_.add(op, inputs);
    result.add_name(name);
    return result;
  }

  opdock::Value value_named(const std::string& name) const {
    require(values_.contains(name), "'", name, "' is not defined");
    return values_.at(name);
  }

  opdock::Graph graph_;
  std::map<std::string, opdock::Value> values_;
};

/// A model in memory may have no name, so its first word counts too.
int probe(const ModelSource& source) {
  if (source.name().ends_with(".steps")) {
    return 100;
  }
  return source.is_file() && source.file().bytes().starts_with("input ") ? 30 : 0;
}

void load(const ModelSource& source, const opdock::PropertyReader& /*options*/,
          opdock::Graph graph) {
  std::istringstream file(std::string(source.file().bytes()));
  StepsReader reader(graph);
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    try {
      reader.read_line(std::istringstream(line));
    } catch (const opdock::Error& error) {
      throw error.within(opdock::message("line ", number));
    }
  }
}

}  // namespace

OPDOCK_PLUGIN("acme_steps", "1.0.0", registry) {
  registry.importer("steps").probe(probe).load(load).from_memory(probe, load);
}
