// The check that keeps a negative index from counting from the end, where a framework forbids that.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/elements.hpp>
#include <string_view>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

void infer_not_negative(const Inference& node) {
  supported(node.dtype(0), Integers::contains);
  Type output = node.input(0);
  output.value = {};
  // Entries that are passed on can spare the node its run, so a wrong one is not.
  if (std::ranges::any_of(output.elements,
                          [](std::int64_t entry) { return entry < 0 && !is_symbolic(entry); })) {
    output.elements.clear();
  }
  node.set_output(0, output);
}

void run_not_negative(const Call& call) {
  const TensorView x = call.input(0);
  if (is_signed_integer(x.dtype())) {
    const auto what = call.property<std::string_view>("what");
    for_each_element<std::int64_t>(x, [&](std::int64_t entry) {
      require(entry >= 0, what, " cannot be negative, but one is ", entry);
    });
  }
  call.output(0).copy_from(x);
}

}  // namespace

void define_index_checks(Registry& registry) {
  registry.op("check_not_negative", "x itself; fails, naming `what`, if an integer is negative")
      .property("what", "an index")
      .trait(Trait::infers_contents)
      .infer(infer_not_negative)
      .kernel(run_not_negative);
}

}  // namespace opdock::ops
