/* A .v1 file holds the three floats of the weight w. It stands for a model of the vector x:
 *
 *   scaled = Percent(x), a foreign op      called = v1.call(sum), whose body is 3 * x
 *   sum = scaled + v1.negate(w)            inlined = that body of x
 *   slope = the gradient of sum            shared = v1.share(x)
 */
#include <string.h>

#include "plugin.h"

static const int64_t weight_shape[] = {3};

static opdock_status add_node(opdock_graph* graph, const char* op, opdock_value* const* inputs,
                              size_t input_count, opdock_value** result) {
  return host->graph_add(graph,
                         FENCED_UNTIL(opdock_node_spec, framework, .op = op, .inputs = inputs,
                                      .input_count = input_count, .output_count = 1),
                         result);
}

static opdock_status add_sum(opdock_graph* graph, const char* path, const opdock_tensor* percent,
                             opdock_value* x, opdock_value** sum) {
  opdock_value* terms[2];
  const opdock_property attributes[] = {{"percent", percent}, {"remark", percent}};
  TRY(host->graph_add(graph,
                      FENCED(opdock_node_spec, .op = "Percent", .name = "first", .inputs = &x,
                             .input_count = 1, .properties = {attributes, 2}, .output_count = 1,
                             .framework = "v1", .domain = "frozen", .version = 5),
                      &terms[0]));
  TRY(host->value_name(terms[0], "scaled"));

  const opdock_tensor* mapped = host->tensor_map(graph, path, 0, OPDOCK_FLOAT32, 1, weight_shape);
  NEED(mapped);
  opdock_value* w = host->graph_constant(graph, "w", mapped);
  host->tensor_release(mapped);
  TRY(add_node(graph, "v1.negate", &w, 1, &terms[1]));
  return add_node(graph, "add", terms, 2, sum);
}

static opdock_status use_body(opdock_graph* graph, const opdock_tensor* holder, opdock_value* x,
                              opdock_value* sum) {
  opdock_graph* body = *(opdock_graph* const*)holder->data;
  opdock_value* result = host->graph_input(body, "argument", NULL, NULL, NULL);
  TRY(add_scale(body, result, 3, &result));
  TRY(host->graph_output(body, "result", result, NULL, NULL));

  const opdock_property property = {"body", holder};
  TRY(host->graph_add(graph,
                      FENCED(opdock_node_spec, .op = "v1.call", .inputs = &sum, .input_count = 1,
                             .properties = {&property, 1}, .output_count = 1),
                      &result));
  TRY(host->graph_output(graph, "called", result, NULL, NULL));
  TRY(host->graph_inline(graph, holder, &x, 1, &result, 1));
  return host->graph_output(graph, "inlined", result, NULL, NULL);
}

static opdock_status load(void* state, const char* path, opdock_properties options,
                          opdock_graph* graph) {
  (void)state;
  const opdock_type* vector = FENCED(opdock_type, .dtype = OPDOCK_FLOAT32, .rank = 1,
                                     .shape = &(int64_t){OPDOCK_DIM_UNKNOWN});
  const opdock_type* triple =
      FENCED(opdock_type, .dtype = OPDOCK_FLOAT32, .rank = 1, .shape = weight_shape);
  opdock_value* x = host->graph_input(graph, "x", vector, &(const char*){"length"}, NULL);
  NEED(x);
  opdock_value* sum = NULL;
  TRY(add_sum(graph, path, options.items[0].value, x, &sum));
  TRY(host->graph_output(graph, "sum", sum, triple, NULL));

  opdock_value* result = NULL;
  opdock_value* sum_again = NULL;
  TRY(host->graph_differentiate(
      graph, FENCED(opdock_differentiation, .of = &sum, .cotangents = &(opdock_value*){NULL},
                    .of_count = 1, .wrt = &x, .wrt_count = 1, .gradients = &result,
                    .values = &sum_again)));
  TRY(host->graph_output(graph, "slope", result, NULL, NULL));
  TRY(add_node(graph, "v1.share", &x, 1, &result));
  TRY(host->graph_output(graph, "shared", result, NULL, NULL));
  TRY(host->graph_metadata(graph, "format", (opdock_string){"frozen", 6}));

  const opdock_tensor* holder = host->graph_new(graph);
  NEED(holder);
  const opdock_status status = use_body(graph, holder, x, sum);
  host->tensor_release(holder);
  return status;
}

static int32_t probe(void* state, const char* path) {
  (void)state;
  const char* extension = strrchr(path, '.');
  return extension != NULL && strcmp(extension, ".v1") == 0 ? 100 : 0;
}

static void put_item(const opdock_tensor* sequence, size_t index, const opdock_tensor* owned) {
  host->tensor_set_item(sequence, index, owned);
  host->tensor_release(owned);
}

/* A sequence of two tensors: the path with the error for a bad rank, and some numbers. */
static const opdock_tensor* read_tensor(void* state, const char* path, opdock_dtype expected) {
  (void)state;
  static float numbers[] = {7, 8, 9};
  const opdock_tensor* sequence = host->tensor_new(expected, 1, &(int64_t){2});
  const opdock_tensor* texts = host->tensor_new(OPDOCK_STRING, 1, &(int64_t){2});
  host->tensor_set_string(texts, 0, (opdock_string){path, strlen(path)});
  if (host->tensor_new(OPDOCK_FLOAT32, OPDOCK_RANK_UNKNOWN, NULL) == NULL) {
    const char* error = host->last_error();
    host->tensor_set_string(texts, 1, (opdock_string){error, strlen(error)});
  }
  put_item(sequence, 0, texts);
  put_item(sequence, 1, host->tensor_wrap(OPDOCK_FLOAT32, 1, weight_shape, numbers, NULL, NULL));
  const opdock_tensor* kept = host->tensor_retain(sequence);
  host->tensor_release(sequence);
  return kept;
}

static const opdock_tensor* divide(void* state, const opdock_adaptation* adaptation) {
  (void)state;
  const opdock_tensor* value = adaptation->value;
  double number = 0;
  if (host->convert(value->data, value->dtype, &number, OPDOCK_FLOAT64, 1) != OPDOCK_OK) {
    return NULL;
  }
  return new_number(number / number_in(adaptation->parameters, 0));
}

static opdock_status register_mapping(opdock_registrar* registrar) {
  const opdock_property_spec* divisor =
      FENCED(opdock_property_spec, .name = "by", .kind = OPDOCK_PROPERTY_FLOAT, .required = 1);
  TRY(host->add_adapter(registrar, FENCED(opdock_adapter, .name = "v1.divide",
                                          .parameters = {&divisor, 1}, .adapt = divide)));
  const opdock_property hundred = {"by", new_number(100)};
  const opdock_property_mapping* factor =
      FENCED(opdock_property_mapping, .property = "factor", .attribute = "percent",
             .adapter = "v1.divide", .adapter_parameters = {&hundred, 1});
  const opdock_status status = host->add_mapping(
      registrar, FENCED(opdock_mapping, .framework = "v1", .domain = "frozen", .op = "Percent",
                        .since = 4, .until = 6, .to = "v1.scale", .properties = &factor,
                        .property_count = 1, .ignored_attributes = {&(const char*){"remark"}, 1}));
  host->tensor_release(hundred.value);
  return status;
}

opdock_status register_importer(opdock_registrar* registrar) {
  TRY(register_mapping(registrar));
  const opdock_property_spec* percent =
      FENCED(opdock_property_spec, .name = "percent", .kind = OPDOCK_PROPERTY_INT, .required = 1);
  return host->add_importer(
      registrar, FENCED(opdock_importer, .name = "v1", .options = {&percent, 1}, .probe = probe,
                        .load = load, .tensor_extension = ".list", .read_tensor = read_tensor));
}
