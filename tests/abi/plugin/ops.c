/* One op for each way in which an op can compute. */
#include <stdlib.h>
#include <string.h>

#include "plugin.h"

#define UNARY .min_inputs = 1, .max_inputs = 1, .min_outputs = 1, .max_outputs = 1

/* ---- v1.scale: elementwise, with a property and a gradient ---- */

static opdock_status map_scale(void* state, const opdock_tile* tile) {
  (void)state;
  const float* x = tile->inputs[0];
  float* y = tile->output;
  for (size_t index = 0; index < tile->count; ++index) {
    y[index] = (float)number_in(tile->properties, 0) * x[index];
  }
  return OPDOCK_OK;
}

static opdock_status validate_scale(void* forbidden, opdock_properties properties) {
  const int is_forbidden = number_in(properties, 0) == *(const double*)forbidden;
  return is_forbidden ? host->fail("that factor is unlucky") : OPDOCK_OK;
}

static opdock_status differentiate_scale(void* state, const opdock_rewrite* node) {
  (void)state;
  if (!node->needed[0]) {
    return host->fail("the rule was called for no gradient");
  }
  return add_scale(node->graph, node->output_gradients[0], number_in(node->properties, 0),
                   node->results);
}

static opdock_status register_scale(opdock_registrar* registrar) {
  const opdock_tensor* two = new_number(2);
  const opdock_property_spec* factor =
      FENCED(opdock_property_spec, .name = "factor", .kind = OPDOCK_PROPERTY_FLOAT, .fallback = two,
             .minimum = &(double){0});
  const opdock_property annotation = {"v1.cost", two};
  double* forbidden = malloc(sizeof(double));
  *forbidden = 13;
  const opdock_status status = host->add_op(
      registrar,
      FENCED(opdock_op, .name = "v1.scale", .summary = "factor * x", UNARY,
             .aliases = {&(const char*){"v1.times"}, 1}, .input_names = {&(const char*){"x"}, 1},
             .properties = {&factor, 1}, .families = OPDOCK_FAMILY_TRANSFORM,
             .number = &(int64_t){9001},
             .kernel = FENCED(opdock_kernel, .infer = infer_like_input, .map = map_scale),
             .state = forbidden, .destroy = free, .validate = validate_scale,
             .gradient = differentiate_scale, .annotations = {&annotation, 1}));
  host->tensor_release(two);
  return status;
}

/* ---- v1.reverse: planned, with scratch memory, threads and limits ---- */

static opdock_status plan_reverse(void* state, const opdock_inference* inference, void** plan,
                                  size_t* scratch_bytes) {
  (void)state;
  const size_t count = (size_t)inference->outputs[0]->shape[0];
  TRY(host->check_limit(OPDOCK_LIMIT_EXPANSION, count, "the reversed length"));
  *plan = memcpy(malloc(sizeof(count)), &count, sizeof(count));
  *scratch_bytes = count * sizeof(float);
  return OPDOCK_OK;
}

static opdock_status reverse_range(void* state, size_t begin, size_t end) {
  const opdock_call* call = state;
  const size_t last = *(const size_t*)call->plan - 1;
  for (size_t index = begin; index < end; ++index) {
    ((float*)call->outputs[0]->data)[index] = ((const float*)call->scratch->data)[last - index];
  }
  return host->check_stop();
}

static opdock_status run_reverse(void* state, const opdock_call* call) {
  (void)state;
  const size_t count = *(const size_t*)call->plan;
  memcpy(call->scratch->data, call->inputs[0]->data, count * sizeof(float));
  return host->parallel_for(call->context, count, 1, reverse_range, (void*)call);
}

/* ---- v1.facts: an output that the kernel allocates ---- */

static opdock_status infer_facts(void* state, const opdock_inference* inference) {
  (void)state;
  return host->infer_output(
      inference, 0,
      FENCED_UNTIL(opdock_type, value, .dtype = OPDOCK_INT64, .rank = OPDOCK_RANK_UNKNOWN));
}

static opdock_status run_facts(void* state, const opdock_call* call) {
  (void)state;
  const uint64_t facts[] = {host->thread_count(call->context), host->limit(OPDOCK_LIMIT_MEMORY),
                            host->limit(OPDOCK_LIMIT_RANK), host->limit(OPDOCK_LIMIT_NESTING)};
  const opdock_tensor* output = host->call_allocate(call, 0, OPDOCK_INT64, 1, &(int64_t){4});
  NEED(output);
  return host->convert(facts, OPDOCK_UINT64, output->data, OPDOCK_INT64, 4);
}

/* ---- v1.share: a decomposition that defers ---- */

static opdock_status decompose_share(void* state, const opdock_rewrite* node) {
  (void)state;
  opdock_value_info* x = FENCED_UNTIL(opdock_value_info, producer, .type = NULL);
  host->value_info(node->inputs[0], x);
  if (x->type->rank < 1 || x->type->shape[0] < 0) {
    host->value_wanted(node->inputs[0]);
    return OPDOCK_DEFERRED;
  }
  return add_scale(x->graph, node->inputs[0], 1.0 / (double)x->type->shape[0], node->results);
}

/* ---- v1.call: a subgraph ---- */

static opdock_status infer_call(void* state, const opdock_inference* inference) {
  (void)state;
  const opdock_type* result = NULL;
  TRY(host->infer_graph(inference, inference->properties.items[0].value, inference->inputs, 1,
                        &result, 1));
  return host->infer_output(inference, 0, result);
}

static opdock_status run_call(void* state, const opdock_call* call) {
  (void)state;
  const opdock_tensor* result = NULL;
  TRY(host->call_graph(call, call->properties.items[0].value, call->inputs, 1, &result, 1));
  const opdock_status status = host->call_return(call, 0, result);
  host->tensor_release(result);
  return status;
}

/* ---- v1.negate: structs that end early ---- */

static opdock_status run_negate(void* state, const opdock_call* call) {
  (void)state;
  for (size_t index = 0; index < element_count(call->inputs[0]); ++index) {
    ((float*)call->outputs[0]->data)[index] = -((const float*)call->inputs[0]->data)[index];
  }
  return OPDOCK_OK;
}

opdock_status register_ops(opdock_registrar* registrar) {
  const opdock_property_spec* body = FENCED_UNTIL(opdock_property_spec, fallback, .name = "body",
                                                  .kind = OPDOCK_PROPERTY_GRAPH, .required = 1);
  const opdock_op* ops[] = {
      FENCED(opdock_op, .name = "v1.reverse", .summary = "A vector backwards", UNARY,
             .kernel =
                 FENCED(opdock_kernel, .traits = OPDOCK_TRAIT_IN_PLACE, .infer = infer_like_input,
                        .plan = plan_reverse, .destroy_plan = free, .run = run_reverse)),
      FENCED(opdock_op, .name = "v1.facts", .summary = "The threads and limits", UNARY,
             .kernel = FENCED(opdock_kernel, .traits = OPDOCK_TRAIT_RANDOM, .infer = infer_facts,
                              .run = run_facts)),
      FENCED(opdock_op, .name = "v1.share", .summary = "x over its length", UNARY,
             .decompose = decompose_share),
      FENCED(opdock_op, .name = "v1.call", .summary = "body(x)", UNARY, .properties = {&body, 1},
             .kernel = FENCED(opdock_kernel, .infer = infer_call, .run = run_call)),
      FENCED_UNTIL(
          opdock_op, state, .name = "v1.negate", .summary = "-x", UNARY,
          .kernel = FENCED_UNTIL(opdock_kernel, map, .infer = infer_like_input, .run = run_negate)),
      NULL};
  for (size_t index = 0; ops[index] != NULL; ++index) {
    TRY(host->add_op(registrar, ops[index]));
  }
  return register_scale(registrar);
}
