// Runs one test case.

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <opdock/cases.hpp>
#include <opdock/compare.hpp>
#include <opdock/inputs.hpp>
#include <regex>
#include <utility>
#include <vector>

#include "arrays/containers.hpp"
#include "arrays/input_files.hpp"
#include "case_folders.hpp"
#include "run_deadline.hpp"
#include "text/numbers.hpp"

namespace opdock::toolkit {
namespace {

/// Ends a case. Any other exception means that the case itself is invalid.
class CaseFailure : public std::runtime_error {
 public:
  CaseFailure(Verdict verdict, const std::string& detail)
      : std::runtime_error(detail), verdict_(verdict) {}
  Verdict verdict() const { return verdict_; }

 private:
  Verdict verdict_;
};

std::string read_text(const std::filesystem::path& file) {
  std::ifstream stream(file);
  require(stream.is_open(), "cannot read ", file.filename().native());
  const std::string text(std::istreambuf_iterator<char>(stream), {});
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

Tolerance with_case_defaults(Tolerance tolerance, const std::filesystem::path& file) {
  if (!exists(file)) {
    return tolerance;
  }
  const auto data = nlohmann::json::parse(read_text(file), nullptr, false);
  require(data.is_object(), "data.json does not hold a JSON object");
  const auto fill = [&](std::optional<double>& value, const char* key) {
    if (!value && data.contains(key)) {
      require(data[key].is_number() && data[key].get<double>() >= 0, "data.json: ", key,
              " must be a number of at least 0");
      value = data[key].get<double>();
    }
  };
  fill(tolerance.absolute, "atol");
  fill(tolerance.relative, "rtol");
  return tolerance;
}

class CaseRun {
 public:
  CaseRun(const Runtime& runtime, const CaseOptions& options, std::filesystem::path folder)
      : runtime_(runtime), options_(options), folder_(std::move(folder)) {}

  void check() {
    tolerance_ = with_case_defaults(options_.tolerance, folder_ / "data.json");
    if (exists(folder_ / "cause.txt")) {
      check_refusal(read_text(folder_ / "cause.txt"));
      return;
    }
    const Paths data_sets = find_data_sets(folder_);
    const bool has_arrays = exists(folder_ / "expected.npz");
    require(has_arrays || !data_sets.empty(),
            "expected expected.npz, cause.txt or test_data_set_0");
    const Model model = load();
    if (has_arrays) {
      check_arrays(model, "expected.npz", "");
    }
    if (exists(folder_ / "expected_second_run.npz")) {
      require(has_arrays, "expected_second_run.npz needs expected.npz");
      check_arrays(model, "expected_second_run.npz", "in the second run, ");
    }
    for (const std::filesystem::path& data_set : data_sets) {
      check_data_set(model, data_set);
    }
  }

  const std::set<DType>& dtypes() const { return dtypes_; }

 private:
  /// Runs a step in which an error is opdock's refusal. A case's folder is often named after its
  /// fault, which must not count as naming the cause, so it is left out of the message.
  template <class Step>
  auto attempt(const Step& step) const {
    try {
      return step();
    } catch (const Error& error) {
      std::string text = error.what();
      const std::string prefix = folder_ / "";
      for (auto at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at)) {
        text.erase(at, prefix.size());
      }
      throw CaseFailure(Verdict::refused, text);
    }
  }

  Model load() {
    const std::filesystem::path file = find_case_model(folder_);
    Model model = attempt([&] { return runtime_.load(file, options_.load_options); });
    for (const auto* declared : {&model.inputs(), &model.outputs()}) {
      for (const TensorInfo& tensor : *declared) {
        dtypes_.insert(tensor.type.dtype);
      }
    }
    return model;
  }

  Tensors run_model(const Model& model, const Tensors& inputs,
                    const std::vector<std::string>& fetch) const {
    return attempt([&] {
      return model.run(inputs,
                       {.fetch = fetch, .stop = with_timeout(options_.stop, options_.timeout)});
    });
  }

  Tensors run_on_arrays(const Model& model, const std::vector<std::string>& fetch) const {
    std::vector<InputFile> files;
    if (exists(folder_ / "inputs.npz")) {
      files.push_back({folder_ / "inputs.npz"});
    }
    return run_model(model, attempt([&] { return read_inputs(runtime_, model, files); }), fetch);
  }

  void check_refusal(const std::string& cause) {
    const std::regex pattern(cause, std::regex::icase);
    try {
      run_on_arrays(load(), {});
    } catch (const CaseFailure& refusal) {
      if (std::regex_search(refusal.what(), pattern)) {
        return;
      }
      throw CaseFailure(Verdict::refused,
                        message("the message does not match ", cause, ": ", refusal.what()));
    }
    throw CaseFailure(Verdict::wrong, message("it ran, but must be refused for ", cause));
  }

  /// The model's own session keeps its state from one call to the next.
  void check_arrays(const Model& model, const char* file, const char* when) const {
    const Tensors expected = read_archive(runtime_, folder_ / file, [&](const std::string& key) {
      const TensorInfo* output = output_of_key(model, key);
      return output != nullptr ? array_dtype(output->type) : DType::unknown;
    });
    require(!expected.empty(), file, " holds no array");
    std::set<std::string> fetch;
    for (const auto& [key, array] : expected) {
      const TensorInfo* output = output_of_key(model, key);
      fetch.insert(output != nullptr ? output->name : key);
    }
    const Tensors results = flatten_containers(run_on_arrays(model, {fetch.begin(), fetch.end()}));
    for (const auto& [key, array] : expected) {
      if (!results.contains(key)) {
        throw CaseFailure(Verdict::wrong, message(when, "'", key, "' is missing from the results"));
      }
      expect_match(message(when, "'", key, "'"), results.at(key), array);
    }
    if (results.size() > expected.size()) {
      throw CaseFailure(Verdict::wrong, message(when, "a sequence has more items than expected"));
    }
  }

  Tensors read_data_set_inputs(const Model& model, const std::filesystem::path& data_set) const {
    const Paths files = numbered_entries(data_set, "input_", ".pb");
    std::vector<TensorInfo> fed = model.inputs();
    if (files.size() != fed.size()) {
      std::erase_if(fed, [](const TensorInfo& input) { return input.has_default; });
    }
    require(files.size() == fed.size(), data_set.filename().native(), " has ",
            counted(files.size(), "input"), ", but the model needs ", fed.size());
    Tensors inputs;
    for (std::size_t index = 0; index < files.size(); ++index) {
      inputs[fed[index].name] = runtime_.read_tensor(files[index], fed[index].type.dtype);
    }
    return inputs;
  }

  void check_data_set(const Model& model, const std::filesystem::path& data_set) const {
    const std::string set_name = data_set.filename();
    const Paths files = numbered_entries(data_set, "output_", ".pb");
    require(files.size() == model.outputs().size(), set_name, " has ",
            counted(files.size(), "output"), ", but the model has ", model.outputs().size());
    const Tensors inputs = read_data_set_inputs(model, data_set);
    const Tensors results = run_model(model, inputs, {});
    for (std::size_t index = 0; index < files.size(); ++index) {
      const TensorInfo& output = model.outputs()[index];
      const Tensor& actual = results.at(output.name);
      const DType kind = output.type.dtype == DType::unknown ? actual.dtype() : output.type.dtype;
      expect_match(message(set_name, ": '", output.name, "'"), actual,
                   runtime_.read_tensor(files[index], kind));
    }
  }

  void expect_match(const std::string& label, TensorView actual, TensorView expected) const {
    if (const auto difference = find_difference(actual, expected, tolerance_)) {
      throw CaseFailure(Verdict::wrong, message(label, ": ", *difference));
    }
  }

  const Runtime& runtime_;
  const CaseOptions& options_;
  std::filesystem::path folder_;
  Tolerance tolerance_;
  std::set<DType> dtypes_;
};

}  // namespace
}  // namespace opdock::toolkit

namespace opdock {

std::string_view to_string(Verdict verdict) {
  constexpr std::array names{"passed", "refused", "wrong", "invalid"};
  return names.at(static_cast<std::size_t>(verdict));
}

CaseResult run_case(const Runtime& runtime, const std::filesystem::path& folder,
                    const CaseOptions& options) {
  toolkit::CaseRun run(runtime, options, folder);
  try {
    run.check();
    return {Verdict::passed, "", run.dtypes()};
  } catch (const toolkit::CaseFailure& failure) {
    return {failure.verdict(), failure.what(), run.dtypes()};
  } catch (const std::regex_error& error) {
    return {Verdict::invalid, message("cause.txt is no regular expression: ", error.what())};
  } catch (const std::runtime_error& error) {
    return {Verdict::invalid, error.what(), run.dtypes()};
  }
}

}  // namespace opdock
