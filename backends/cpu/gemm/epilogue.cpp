#include "epilogue.hpp"

#include <opdock/fusion/clamp.hpp>
#include <opdock/fusion/elementwise_groups.hpp>
#include <opdock/fusion/node_queries.hpp>

#include "claims.hpp"

namespace opdock::cpu {

Epilogue find_epilogue(Value value, const Kernels& kernels) {
  Epilogue epilogue{{}, {}, value};
  if (const Node sum = value.only_user(); sum.is("add")) {
    const Value addend = other_operand(sum, value);
    if (addend.type().dtype == value.type().dtype &&
        likely_same_shape(value.type(), addend.type())) {
      epilogue = {addend, {}, sum.output()};
    }
  }
  const FusedClamp clamp = find_clamp(epilogue.result);
  Activation& activation = epilogue.activation;
  activation.clamp = {clamp.low, clamp.high};
  epilogue.result = activation.function.absorb(clamp.result, kernels);
  return epilogue;
}

}  // namespace opdock::cpu
