/* usage: argmax MODEL INPUT.npy
 * Runs a model that has one input, and prints the index of the largest number of its first output.
 */
#include <opdock/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void fail(const char* message) {
  fprintf(stderr, "argmax: %s\n", message);
  exit(EXIT_FAILURE);
}

/* A service would look at opdock_error_code_of(error), free the error and go on. */
static void check(opdock_error* error) {
  if (error != NULL) {
    fail(opdock_error_message(error));
  }
}

/* The name of the one input that has no default. It lasts as long as the model. */
static const char* only_input(const opdock_model* model) {
  const char* name = NULL;
  size_t count = 0;
  check(opdock_model_input_count(model, &count));
  for (size_t index = 0; index < count; ++index) {
    opdock_tensor_info input = {.size = sizeof input};
    check(opdock_model_input(model, index, &input));
    if (!input.has_default && name != NULL) {
      fail("the model needs more than one input");
    }
    if (!input.has_default || count == 1) {
      name = input.name;
    }
  }
  if (name == NULL) {
    fail("the model needs no input");
  }
  return name;
}

static size_t index_of_largest(const opdock_tensor_ref* tensor) {
  opdock_tensor_info info = {.size = sizeof info};
  check(opdock_tensor_describe(tensor, &info));
  const size_t count = (size_t)info.element_count;
  double* numbers = count > 0 ? malloc(count * sizeof(double)) : NULL;
  if (numbers == NULL) {
    fail(count == 0 ? "the output is empty" : "out of memory");
  }
  check(opdock_tensor_read(tensor, OPDOCK_FLOAT64, numbers, count * sizeof(double)));

  size_t largest = 0;
  for (size_t index = 1; index < count; ++index) {
    if (numbers[index] > numbers[largest]) {
      largest = index;
    }
  }
  free(numbers);
  return largest;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fail("usage: argmax MODEL INPUT.npy");
  }
  opdock_runtime* runtime = NULL;
  opdock_model* model = NULL;
  check(opdock_runtime_new(NULL, &runtime));
  check(opdock_model_load(runtime, argv[1], NULL, &model));

  /* This converts the array to the dtype that the model declares. */
  const char* name = only_input(model);
  opdock_tensor_ref* input = NULL;
  check(opdock_model_load_input(model, name, argv[2], &input));

  /* With no names for the outputs, the first ones are meant. */
  const opdock_tensor_ref* inputs[] = {input};
  opdock_tensor_ref* output = NULL;
  check(opdock_model_run(model, &name, inputs, 1, NULL, &output, 1, NULL));
  printf("%zu\n", index_of_largest(output));

  opdock_tensor_free(output);
  opdock_tensor_free(input);
  opdock_model_free(model);
  opdock_runtime_free(runtime);
  return EXIT_SUCCESS;
}
