/* An op on the C ABI alone: scale * x^2 for float32, with its gradient. */
#include <opdock/abi.h>

static const opdock_host* host;

/* The host passes every declared property in order, and a float as one double. */
static double scale_in(opdock_properties properties) {
  return *(const double*)properties.items[0].value->data;
}

static opdock_status infer(void* state, const opdock_inference* node) {
  (void)state;
  const opdock_type* x = node->inputs[0];
  if (x->dtype != OPDOCK_FLOAT32) {
    return host->fail("x must be float32");
  }
  const opdock_type y = {.size = sizeof(y), .dtype = x->dtype, .rank = x->rank, .shape = x->shape};
  return host->infer_output(node, 0, &y);
}

/* The host cuts the tensors into tiles and spreads those over its threads. */
static opdock_status map(void* state, const opdock_tile* tile) {
  (void)state;
  const float scale = (float)scale_in(tile->properties);
  const float* x = tile->inputs[0];
  float* y = tile->output;
  for (size_t index = 0; index < tile->count; ++index) {
    y[index] = scale * x[index] * x[index];
  }
  return OPDOCK_OK;
}

/* These two return NULL when the host has stored an error. */
static opdock_value* constant(opdock_graph* graph, float number) {
  const opdock_tensor* tensor = host->tensor_new(OPDOCK_FLOAT32, 0, NULL);
  if (tensor == NULL) {
    return NULL;
  }
  *(float*)tensor->data = number;
  opdock_value* value = host->graph_constant(graph, NULL, tensor);
  host->tensor_release(tensor);
  return value;
}

static opdock_value* multiply(opdock_graph* graph, opdock_value* left, opdock_value* right) {
  opdock_value* inputs[] = {left, right};
  const opdock_node_spec node = {
      .size = sizeof(node), .op = "mul", .inputs = inputs, .input_count = 2, .output_count = 1};
  opdock_value* product = NULL;
  return left && right && host->graph_add(graph, &node, &product) == OPDOCK_OK ? product : NULL;
}

static opdock_status gradient(void* state, const opdock_rewrite* node) {
  (void)state;
  opdock_value* factor = constant(node->graph, (float)(2 * scale_in(node->properties)));
  opdock_value* slope = multiply(node->graph, factor, node->inputs[0]);
  node->results[0] = multiply(node->graph, node->output_gradients[0], slope);
  return node->results[0] != NULL ? OPDOCK_OK : OPDOCK_FAILED;
}

static opdock_status initialize(const opdock_host* given_host, opdock_registrar* registrar) {
  if (host == NULL) {
    host = given_host;
  }
  const opdock_property_spec scale = {
      .size = sizeof(scale), .name = "scale", .kind = OPDOCK_PROPERTY_FLOAT, .required = 1};
  const opdock_property_spec* properties[] = {&scale};
  const opdock_kernel kernel = {.size = sizeof(kernel), .infer = infer, .map = map};
  const opdock_op op = {.size = sizeof(op),
                        .name = "acme.scaled_square",
                        .summary = "scale * x^2, elementwise",
                        .min_inputs = 1,
                        .max_inputs = 1,
                        .min_outputs = 1,
                        .max_outputs = 1,
                        .properties = {properties, 1},
                        .kernel = &kernel,
                        .gradient = gradient};
  const opdock_mapping mapping = {
      .size = sizeof(mapping), .framework = "tensorflow", .op = "ScaledSquare", .to = op.name};
  const opdock_status status = host->add_op(registrar, &op);
  return status == OPDOCK_OK ? host->add_mapping(registrar, &mapping) : status;
}

const opdock_plugin* opdock_plugin_entry(void) {
  static const opdock_plugin plugin = {sizeof(plugin), OPDOCK_ABI_VERSION, "acme_c", "1.0.0",
                                       initialize};
  return &plugin;
}
