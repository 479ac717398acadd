// An importer for .steps files, in which each line is one of:
//
//   input NAME
//   weight NAME NUMBER
//   step NAME OP INPUT...
//   output NAME
#include <fstream>
#include <map>
#include <opdock/plugin.hpp>
#include <sstream>
#include <string>

namespace {

using opdock::require;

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

void load(const std::string& path, const opdock::PropertyReader& /*options*/, opdock::Graph graph) {
  std::ifstream file(path);
  require(file.is_open(), "it cannot be read");
  StepsReader reader(graph);
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    try {
      reader.read_line(std::istringstream(line));
    } catch (const opdock::Error& error) {
      opdock::fail("line ", number, ": ", error.what());
    }
  }
}

}  // namespace

OPDOCK_PLUGIN("acme_steps", "1.0.0", registry) {
  registry.importer("steps")
      .probe([](const std::string& path) { return path.ends_with(".steps") ? 100 : 0; })
      .load(load);
}
