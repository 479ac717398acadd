// Regular expressions in RE2's syntax, which match in time linear in the text.
#include <re2/re2.h>

#include <memory>
#include <opdock/registration.hpp>

#include "text_input.hpp"

namespace opdock::ops {
namespace {

Plan plan_full_match(const Inference& node) {
  const auto pattern =
      std::make_shared<const RE2>(node.property<std::string>("pattern"), RE2::Quiet);
  require(pattern->ok(), "the pattern is not valid: ", pattern->error());
  return {[pattern](const Call& call) {
    const TensorView x = call.input(0);
    bool* matched = call.output(0).data<bool>();
    call.threads().parallel_for(x.size(), 1024, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        const std::string_view text = x.string(index);
        matched[index] = RE2::FullMatch({text.data(), text.size()}, *pattern);
      }
    });
  }};
}

}  // namespace

OPDOCK_REGISTER(regex, registry) {
  registry.op("regex_full_match", "Whether each whole string matches a pattern in RE2's syntax")
      .required_property("pattern", PropertyKind::string)
      .infer([](const Inference& node) {
        require_strings(node);
        infer_broadcast(node, DType::boolean);
      })
      .plan(plan_full_match);
}

}  // namespace opdock::ops
