/* A pass that folds v1.negate of a constant, and a backend that runs v1.scale on a pretend device
 * and adds its option `offset` to each result. */
#include <stdlib.h>
#include <string.h>

#include "plugin.h"

typedef opdock_status (*Visit)(void* state, opdock_graph* graph, opdock_node* node,
                               const opdock_node_info* info);

static opdock_status visit_nodes(void* state, opdock_graph* graph, const char* op, Visit visit) {
  enum { most_nodes = 64 };
  opdock_node* nodes[most_nodes];
  size_t count = 0;
  TRY(host->graph_nodes(graph, nodes, most_nodes, &count));
  opdock_node_info* info = FENCED(opdock_node_info, .op = NULL);
  for (size_t index = 0; index < count && index < most_nodes; ++index) {
    host->node_info(nodes[index], info);
    if (!info->claimed && !info->removed && strcmp(info->op, op) == 0) {
      TRY(visit(state, graph, nodes[index], info));
    }
  }
  return OPDOCK_OK;
}

static opdock_status replace_node(opdock_node* node, opdock_value* replacement) {
  opdock_node_info* info = FENCED_UNTIL(opdock_node_info, properties, .op = NULL);
  host->node_info(node, info);
  TRY(host->value_replace(info->outputs[0], replacement));
  host->node_prune(node);
  return OPDOCK_OK;
}

static opdock_status fold(void* state, opdock_graph* graph, opdock_node* node,
                          const opdock_node_info* info) {
  (void)state;
  opdock_value_info* x = FENCED(opdock_value_info, .type = NULL);
  host->value_info(info->inputs[0], x);
  if (x->type->value == NULL || x->producer != NULL || x->users[0] != node) {
    return OPDOCK_OK;
  }
  const opdock_tensor* result = NULL;
  TRY(host->node_evaluate(node, &result));
  opdock_value* constant = host->graph_constant(graph, NULL, result);
  host->tensor_release(result);
  return replace_node(node, constant);
}

static opdock_status run_pass(void* state, opdock_graph* graph) {
  return visit_nodes(state, graph, "v1.negate", fold);
}

opdock_status register_pass(opdock_registrar* registrar) {
  return host->add_pass(registrar,
                        FENCED(opdock_pass, .name = "v1.fold", .order = 1, .run = run_pass));
}

enum { pretend_device = 12, engine_threads = 3 };

typedef struct Line {
  double factor;
  double offset;
} Line;

static Line* new_line(double factor, double offset) {
  return memcpy(malloc(sizeof(Line)), &(Line){factor, offset}, sizeof(Line));
}

static void* address_of(const opdock_tensor* tensor) {
  return (char*)tensor->data + tensor->byte_offset;
}

static opdock_status run_line(void* state, const opdock_call* call) {
  const Line* line = state;
  if (call->inputs[0]->device.type != pretend_device) {
    return host->fail("x is not on the device");
  }
  const float* x = address_of(call->inputs[0]);
  float* y = address_of(call->outputs[0]);
  for (size_t index = 0; index < element_count(call->inputs[0]); ++index) {
    y[index] = (float)(line->factor * x[index] + line->offset);
  }
  return OPDOCK_OK;
}

static opdock_status claim(void* state, opdock_graph* graph, opdock_node* node,
                           const opdock_node_info* info) {
  if (info->kernel->map == NULL || number_in(info->annotations, 0) != 2 ||
      host->thread_count(host->graph_context(graph)) != engine_threads) {
    return host->fail("the node is not described as it was registered");
  }
  Line* line = new_line(number_in(info->properties, 0), ((const Line*)state)->offset);
  const opdock_kernel* kernel = FENCED(opdock_kernel, .state = line, .destroy = free,
                                       .infer = infer_like_input, .run = run_line);
  opdock_value* result = NULL;
  TRY(host->graph_add(graph,
                      FENCED(opdock_node_spec, .op = "line", .inputs = info->inputs,
                             .input_count = 1, .output_count = 1, .kernel = kernel, .origin = node),
                      &result));
  return replace_node(node, result);
}

static opdock_status compile(void* state, opdock_graph* graph) {
  return visit_nodes(state, graph, "v1.scale", claim);
}

static void schedule(void* state, size_t count, size_t grain, opdock_task task, void* task_state) {
  (void)state;
  for (size_t begin = 0; begin < count; begin += grain) {
    task(task_state, begin, begin + grain < count ? begin + grain : count);
  }
}

static void* allocate(void* state, size_t bytes) {
  (void)state;
  return malloc(bytes);
}

static void deallocate(void* state, void* memory) {
  (void)state;
  free(memory);
}

static opdock_status copy(void* state, const opdock_tensor* from, const opdock_tensor* to) {
  (void)state;
  memcpy(address_of(to), address_of(from), element_count(from) * sizeof(float));
  return OPDOCK_OK;
}

static opdock_status run_batch(void* state, const opdock_batch* batch) {
  (void)state;
  if (*batch->memo == NULL) {
    *batch->memo = malloc(1);
  }
  return batch->run(batch->host_state);
}

static opdock_status start(void* state, opdock_properties options, opdock_engine* engine) {
  (void)state;
  *engine = (opdock_engine){.size = engine->size,
                            .state = new_line(1, number_in(options, 0)),
                            .destroy = free,
                            .compile = compile,
                            .threads = engine_threads,
                            .parallel_for = schedule,
                            .device = {pretend_device, 0},
                            .allocate = allocate,
                            .deallocate = deallocate,
                            .copy = copy,
                            .run_batch = run_batch,
                            .destroy_memo = free};
  return OPDOCK_OK;
}

opdock_status register_backend(opdock_registrar* registrar) {
  const opdock_property_spec* offset =
      FENCED(opdock_property_spec, .name = "offset", .kind = OPDOCK_PROPERTY_FLOAT, .required = 1);
  return host->add_backend(
      registrar, FENCED(opdock_backend, .name = "v1", .options = {&offset, 1}, .start = start));
}
