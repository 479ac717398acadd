/* A plugin in C, with the oddity that the environment variable ODDITY names. It also prints. */
#include <opdock/abi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Unlike the C++ layer, it keeps the latest host table. */
static const opdock_host* latest_host;

/* A build that hides nothing exports this. */
int has_oddity(const char* name) {
  const char* oddity = getenv("ODDITY");
  return oddity != NULL && strcmp(oddity, name) == 0;
}

static void die(int number) {
  (void)number;
  raise(SIGKILL);
}

static opdock_status infer(void* state, const opdock_inference* inference) {
  (void)state;
  return latest_host->infer_output(inference, 0, inference->inputs[0]);
}

static opdock_status initialize(const opdock_host* host, opdock_registrar* registrar) {
  const opdock_kernel kernel = {
      .size = sizeof(kernel), .traits = OPDOCK_TRAIT_VIEW, .infer = infer};
  const opdock_op op = {.size = sizeof(op),
                        .name = has_oddity("takes a name") ? "relu" : "odd.identity",
                        .min_inputs = 1,
                        .max_inputs = 1,
                        .min_outputs = 1,
                        .max_outputs = 1,
                        .kernel = &kernel};
  latest_host = host;
  puts("This is no part of a report.");
  if (has_oddity("crashes")) {
    abort();
  }
  if (has_oddity("kills at the size limit")) {
    signal(SIGXFSZ, die);
  }
  return has_oddity("fails") ? host->fail("no licence") : host->add_op(registrar, &op);
}

const opdock_plugin* opdock_plugin_entry(void) {
  static opdock_plugin plugin = {sizeof(opdock_plugin), OPDOCK_ABI_VERSION, "odd", "1", initialize};
  if (has_oddity("is newer")) {
    plugin.abi_version = 999;
  }
  return &plugin;
}
