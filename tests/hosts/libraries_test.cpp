// Host programs that use protobuf and OpenBLAS themselves. Loading a library cannot be undone, so
// each host is a forked process, and this one loads nothing.
#include <dlfcn.h>

#include <cstdlib>

#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {
namespace {

void* open_globally(const char* file) {
  void* library = dlopen(file, RTLD_NOW | RTLD_GLOBAL);
  require(library != nullptr, "cannot open ", file);
  return library;
}

template <class Function>
Function* function_in(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

void use_own_messages() {
  require(function_in<bool()>(open_globally(OWN_MESSAGES), "own_messages_work")(),
          "the host's messages are not its own");
}

void use_importers() {
  const Tensors inputs{{"image", noise({2, 1, 8, 8}, 1, 0, 1)}};
  const auto run = [&](const char* path) {
    return tuned_runtime().load(path).run(inputs).at("probabilities");
  };
  require(matches(run(OPDOCK_DIGITS "/digits.onnx"), run(OPDOCK_DIGITS "/saved_model")),
          "the two formats disagree");
}

void use_products(const Stop& stop = {}) {
  const Model model = tuned_runtime().build([](Graph graph) {
    const Value x = graph.add_input("x");
    graph.add_output("y", graph.add("solve", {x, graph.add("matmul", {x, x})}));
  });
  const Tensor x = noise({300, 300}, 1).cast(DType::float64);
  require(matches(model.run({{"x", x}}, {.stop = stop}).at("y"), x), "the product is wrong");
}

template <class... Steps>
void expect_success_of(Steps... steps) {
  EXPECT_EXIT((steps(), ..., std::_Exit(0)), testing::ExitedWithCode(0), "");
}

TEST(OwnMessages, MayComeBeforeTheImporters) {
  expect_success_of(use_own_messages, use_importers, use_own_messages);
}

TEST(OwnMessages, MayComeAfterTheImporters) {
  expect_success_of(use_importers, use_own_messages, use_importers);
}

TEST(OwnOpenBlas, KeepsItsThreadsThroughoutARun) {
  expect_success_of([] {
    void* library = open_globally("libopenblas.so.0");
    function_in<void(int)>(library, "openblas_set_num_threads")(3);
    const auto has_changed = [threads = function_in<int()>(library, "openblas_get_num_threads")] {
      return threads() != 3;
    };
    use_products({.cancelled = has_changed});
    require(!has_changed(), "the host's threads have changed");
  });
}

TEST(OwnOpenBlas, IsNotLoadedForTheHost) {
  expect_success_of([] {
    use_products();
    require(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD) == nullptr,
            "the host would find its OpenBLAS started already");
  });
}

}  // namespace
}  // namespace opdock::test
