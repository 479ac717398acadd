#include "harness.hpp"

#include <sys/time.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace opdock::fuzz {
namespace {

// Both are processor time, so that a busy machine changes no result.
constexpr std::clock_t run_deadline = CLOCKS_PER_SEC / 10;
constexpr std::time_t seconds_to_hang = 20;

constexpr std::array<std::size_t, 3> stored_input_counts{0, 1, 8};

Runtime make_runtime(const char* backend, bool optimize) {
  Config config;
  config.backends = {{.name = backend}};
  config.optimize = optimize;
  config.threads = 1;
  config.limits = small_limits;
  return Runtime(config);
}

void abort_after(std::time_t seconds) {
  const itimerval timer{.it_interval = {}, .it_value = {.tv_sec = seconds, .tv_usec = 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

[[noreturn]] void report(const char* finding) {
  std::fputs(finding, stderr);
  std::abort();
}

/// Fails on a size that would slow every run.
Tensor made_up(const Type& type) {
  constexpr std::int64_t most_elements = 1 << 16;
  if (is_container(type.dtype)) {
    return Tensor::container(type.dtype, {made_up(Type(DType::float32))});
  }
  Shape shape = type.ranked ? type.shape : Shape{2, 3};
  std::ranges::replace_if(shape, [](std::int64_t dim) { return !is_known(dim); }, 2);
  require(element_count(shape) <= most_elements, "an input is too large to make up");
  const DType dtype = type.dtype == DType::unknown ? DType::float32 : type.dtype;
  if (!is_convertible(dtype)) {
    return dtype == DType::string ? Tensor(dtype, shape) : Tensor::zeros(dtype, shape);
  }
  const Tensor numbers(DType::float32, shape);
  int position = 0;
  for (float& number : numbers.values<float>()) {
    ++position;
    number = static_cast<float>(is_float(dtype) ? (position % 7) - 2 : position % 2);
  }
  return numbers.cast(dtype);
}

/// Fed tensors are not folded away, so they reach the backend's kernels.
Tensors stored_inputs(const Model& model, std::size_t most) {
  std::vector<std::string> names;
  for (const TensorInfo& input : model.inputs()) {
    if (input.has_default) {
      names.push_back(input.name);
    }
  }
  for (const TensorInfo& weight : model.weights()) {
    names.push_back(weight.name);
  }
  names.resize(std::min(names.size(), most));
  Tensors stored;
  succeeds([&] { stored = names.empty() ? Tensors() : model.run({}, {.fetch = names}); });
  return stored;
}

}  // namespace

const Runtime& plain_runtime() {
  static const Runtime runtime = make_runtime("reference", false);
  return runtime;
}

const Runtime& tuned_runtime() {
  static const Runtime runtime = make_runtime("cpu", true);
  return runtime;
}

const test::TemporaryFolder& scratch() {
  static const test::TemporaryFolder folder;
  return folder;
}

std::filesystem::path source_file(const std::filesystem::path& name) {
  return OPDOCK_SOURCE_DIR / name;
}

void inspect_elements(TensorView tensor) {
  const DType dtype = tensor.dtype();
  if (is_container(dtype)) {
    for (std::int64_t index = 0; index < tensor.size(); ++index) {
      inspect_elements(tensor.item(index));
    }
    return;
  }
  if (dtype == DType::string) {
    tensor.clone();
    return;
  }
  const std::string bytes(tensor.data_as<char>(), tensor.byte_size());
  const unsigned bits = dtype == DType::boolean ? 1 : bit_width(dtype);
  if (bits >= 8) {
    return;
  }
  constexpr std::size_t most_inspected = 4096;
  const int range = 1 << bits;
  const int lowest = is_signed_integer(dtype) ? -range / 2 : 0;
  for (const char byte : bytes.substr(0, most_inspected)) {
    if (static_cast<unsigned char>(byte - lowest) >= range) {
      report("an element narrower than a byte is out of range\n");
    }
  }
}

void run_model(const Model& model, Tensors given) {
  succeeds([&] {
    for (const TensorInfo& input : model.inputs()) {
      if (!input.has_default && !given.contains(input.name)) {
        given[input.name] = made_up(input.type);
      }
    }
    const std::clock_t deadline = std::clock() + run_deadline;
    const Stop stop{.cancelled = [deadline] { return std::clock() > deadline; }};
    for (const auto& [name, result] : model.run(given, {.stop = stop})) {
      inspect_elements(result);
    }
  });
}

void run_file(const std::filesystem::path& file, std::string_view input,
              const LoadOptions& options) {
  succeeds([&] {
    run_model(plain_runtime().load(file, options));
    const Model model = tuned_runtime().load(file, options);
    model.nodes();
    for (std::size_t choice = 0; choice < stored_input_counts.size(); ++choice) {
      if (input.starts_with('#') || choice == input.size() % stored_input_counts.size()) {
        run_model(model, stored_inputs(model, stored_input_counts[choice]));
      }
    }
  });
}

}  // namespace opdock::fuzz

/// Loads the plugins, so that libFuzzer sees their counters.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  opdock::fuzz::plain_runtime();
  opdock::fuzz::tuned_runtime();
  std::signal(SIGPROF, [](int /*number*/) { std::abort(); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  opdock::fuzz::abort_after(opdock::fuzz::seconds_to_hang);
  opdock::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  opdock::fuzz::abort_after(0);
  return 0;
}
