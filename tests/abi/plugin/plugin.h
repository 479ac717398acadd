/* A plugin as it was built for ABI version 1. It must go on working unchanged, so it includes only
 * the frozen header. Its tensors are float32. */
#ifndef OPDOCK_TESTS_ABI_PLUGIN_H
#define OPDOCK_TESTS_ABI_PLUGIN_H

#include "../v1/abi.h"

extern const opdock_host* host;

#define TRY(call)                         \
  do {                                    \
    const opdock_status outcome = (call); \
    if (outcome != OPDOCK_OK) {           \
      return outcome;                     \
    }                                     \
  } while (0)

/* For a function of the host that fails by returning NULL. */
#define NEED(pointer) TRY((pointer) != NULL ? OPDOCK_OK : OPDOCK_FAILED)

/* A copy of a struct that begins with `size`, which ends where readable memory does. A host that
 * reads or writes beyond that size crashes. */
void* fence(const void* sized);
/* Makes `first` and every later copy unreadable, which catches a host that kept a pointer. */
void revoke_since(void* first);
/* The struct of this type with these fields, behind a fence. */
#define FENCED(type, ...) ((type*)fence(&(type){.size = sizeof(type), __VA_ARGS__}))
/* As an even older plugin would pass it: the struct ends before the field `end`. */
#define FENCED_UNTIL(type, end, ...) \
  ((type*)fence(&(type){.size = offsetof(type, end), __VA_ARGS__}))

double number_in(opdock_properties properties, size_t index);
/* An owned float64 of rank 0, or NULL. */
const opdock_tensor* new_number(double number);
size_t element_count(const opdock_tensor* tensor);
opdock_status infer_like_input(void* state, const opdock_inference* inference);
opdock_status add_scale(opdock_graph* graph, opdock_value* x, double factor, opdock_value** result);

opdock_status register_ops(opdock_registrar* registrar);
opdock_status register_importer(opdock_registrar* registrar);
opdock_status register_pass(opdock_registrar* registrar);
opdock_status register_backend(opdock_registrar* registrar);

#endif
