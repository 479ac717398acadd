#include "plugin.h"

const opdock_host* host;

double number_in(opdock_properties properties, size_t index) {
  return *(const double*)properties.items[index].value->data;
}

const opdock_tensor* new_number(double number) {
  const opdock_tensor* tensor = host->tensor_new(OPDOCK_FLOAT64, 0, NULL);
  if (tensor != NULL) {
    *(double*)tensor->data = number;
  }
  return tensor;
}

size_t element_count(const opdock_tensor* tensor) {
  size_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) {
    count *= (size_t)tensor->shape[axis];
  }
  return count;
}

opdock_status infer_like_input(void* state, const opdock_inference* inference) {
  (void)state;
  const opdock_type* x = inference->inputs[0];
  if (x->dtype != OPDOCK_FLOAT32) {
    return host->fail("version 1 has only float32");
  }
  return host->infer_output(
      inference, 0, FENCED(opdock_type, .dtype = x->dtype, .rank = x->rank, .shape = x->shape));
}

opdock_status add_scale(opdock_graph* graph, opdock_value* x, double factor,
                        opdock_value** result) {
  const opdock_property property = {"factor", new_number(factor)};
  const opdock_status status =
      host->graph_add(graph,
                      FENCED(opdock_node_spec, .op = "v1.scale", .inputs = &x, .input_count = 1,
                             .properties = {&property, 1}, .output_count = 1),
                      result);
  host->tensor_release(property.value);
  return status;
}

static opdock_status initialize(const opdock_host* given_host, opdock_registrar* registrar) {
  if (given_host->size < sizeof(opdock_host)) {
    return given_host->fail("the host's table has shrunk");
  }
  host = given_host;
  void* first_fence = FENCED(opdock_type, .rank = 0);
  TRY(register_ops(registrar));
  TRY(register_importer(registrar));
  TRY(register_pass(registrar));
  TRY(register_backend(registrar));
  revoke_since(first_fence);
  return OPDOCK_OK;
}

const opdock_plugin* opdock_plugin_entry(void) {
  return FENCED(opdock_plugin, .abi_version = OPDOCK_ABI_VERSION, .name = "v1", .version = "1.0",
                .initialize = initialize);
}
