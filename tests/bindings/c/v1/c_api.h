/* The C API as it was first released, without its comments. */
/* NOLINTBEGIN(modernize-*) */
#ifndef OPDOCK_C_API_H
#define OPDOCK_C_API_H

#include <opdock/abi.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPDOCK_CHECKED OPDOCK_EXPORT __attribute__((warn_unused_result))

typedef struct opdock_error opdock_error;
typedef struct opdock_config opdock_config;
typedef struct opdock_runtime opdock_runtime;
typedef struct opdock_load_options opdock_load_options;
typedef struct opdock_model opdock_model;
typedef struct opdock_run_options opdock_run_options;
typedef struct opdock_session opdock_session;

typedef struct opdock_tensor_ref opdock_tensor_ref;
typedef struct opdock_op_ref opdock_op_ref;

typedef void (*opdock_release_callback)(void* user_data);

OPDOCK_EXPORT const char* opdock_version(void);

OPDOCK_EXPORT const char* opdock_dtype_name(opdock_dtype dtype);

OPDOCK_EXPORT const char* opdock_error_code_name(opdock_error_code code);

OPDOCK_EXPORT opdock_error_code opdock_error_code_of(const opdock_error* error);

OPDOCK_EXPORT const char* opdock_error_message(const opdock_error* error);
OPDOCK_EXPORT void opdock_error_free(opdock_error* error);

typedef int32_t opdock_config_number;
enum {
  OPDOCK_CONFIG_THREADS = 1,
  OPDOCK_CONFIG_OPTIMIZE = 2,
  OPDOCK_CONFIG_BUILTINS = 3,
  OPDOCK_CONFIG_MEMORY_LIMIT = 4,
  OPDOCK_CONFIG_RANK_LIMIT = 5,
  OPDOCK_CONFIG_NESTING_LIMIT = 6,
  OPDOCK_CONFIG_EXPANSION_LIMIT = 7
};

typedef int32_t opdock_config_list;
enum {
  OPDOCK_CONFIG_PLUGIN_DIRS = 101,
  OPDOCK_CONFIG_PLUGIN_FILES = 102,
  OPDOCK_CONFIG_MAPPING_DIRS = 103,
  OPDOCK_CONFIG_PREFER = 104
};

typedef void (*opdock_log_callback)(void* user_data, opdock_log_level level, const char* message);

OPDOCK_CHECKED opdock_error* opdock_config_new(const char* file, opdock_config** config);
OPDOCK_CHECKED opdock_error* opdock_config_set(opdock_config* config, opdock_config_number setting,
                                               int64_t value);
OPDOCK_CHECKED opdock_error* opdock_config_append(opdock_config* config, opdock_config_list setting,
                                                  const char* entry);

OPDOCK_CHECKED opdock_error* opdock_config_add_backend(opdock_config* config, const char* name,
                                                       int32_t is_optional,
                                                       const char* const* option_keys,
                                                       const char* const* option_values,
                                                       size_t option_count);

OPDOCK_CHECKED opdock_error* opdock_config_set_log(opdock_config* config, opdock_log_callback log,
                                                   opdock_release_callback release,
                                                   void* user_data);
OPDOCK_EXPORT void opdock_config_free(opdock_config* config);

OPDOCK_CHECKED opdock_error* opdock_runtime_new(const opdock_config* config,
                                                opdock_runtime** runtime);
OPDOCK_EXPORT void opdock_runtime_free(opdock_runtime* runtime);

typedef struct opdock_tensor_info {
  size_t size;
  const char* name;
  opdock_dtype dtype;
  opdock_dtype item_dtype;
  int32_t rank;
  int32_t has_default;
  const int64_t* shape;
  const char* const* dim_names;
  int64_t element_count;
  size_t byte_size;
  void* data;
} opdock_tensor_info;

OPDOCK_CHECKED opdock_error* opdock_tensor_new(opdock_dtype dtype, int32_t rank,
                                               const int64_t* shape, const void* data,
                                               size_t byte_size, opdock_tensor_ref** tensor);

OPDOCK_CHECKED opdock_error* opdock_tensor_wrap(opdock_dtype dtype, int32_t rank,
                                                const int64_t* shape, void* data, size_t byte_size,
                                                opdock_release_callback release, void* user_data,
                                                opdock_tensor_ref** tensor);

OPDOCK_CHECKED opdock_error* opdock_tensor_new_strings(int32_t rank, const int64_t* shape,
                                                       const char* const* strings,
                                                       const size_t* sizes, size_t count,
                                                       opdock_tensor_ref** tensor);

OPDOCK_CHECKED opdock_error* opdock_tensor_new_sequence(opdock_dtype dtype,
                                                        const opdock_tensor_ref* const* items,
                                                        size_t count, opdock_tensor_ref** tensor);

OPDOCK_CHECKED opdock_error* opdock_tensor_retain(const opdock_tensor_ref* tensor,
                                                  opdock_tensor_ref** retained);
OPDOCK_EXPORT void opdock_tensor_free(opdock_tensor_ref* tensor);

OPDOCK_CHECKED opdock_error* opdock_tensor_describe(const opdock_tensor_ref* tensor,
                                                    opdock_tensor_info* info);

OPDOCK_CHECKED opdock_error* opdock_tensor_read(const opdock_tensor_ref* tensor, opdock_dtype dtype,
                                                void* data, size_t byte_size);
OPDOCK_CHECKED opdock_error* opdock_tensor_write(opdock_tensor_ref* tensor, opdock_dtype dtype,
                                                 const void* data, size_t byte_size);

OPDOCK_CHECKED opdock_error* opdock_tensor_string(const opdock_tensor_ref* tensor, size_t index,
                                                  const char** text, size_t* size);

OPDOCK_CHECKED opdock_error* opdock_tensor_item(const opdock_tensor_ref* tensor, size_t index,
                                                opdock_tensor_ref** item);

OPDOCK_CHECKED opdock_error* opdock_tensor_load_npy(const char* file, opdock_dtype raw_dtype,
                                                    opdock_tensor_ref** tensor);

OPDOCK_CHECKED opdock_error* opdock_tensor_save_npy(const opdock_tensor_ref* tensor,
                                                    const char* file);

OPDOCK_CHECKED opdock_error* opdock_load_options_new(opdock_load_options** options);

OPDOCK_CHECKED opdock_error* opdock_load_options_set(opdock_load_options* options, const char* key,
                                                     const char* value);

OPDOCK_CHECKED opdock_error* opdock_load_options_add_file(opdock_load_options* options,
                                                          const char* path, const void* data,
                                                          size_t size);

OPDOCK_CHECKED opdock_error* opdock_load_options_set_folder(opdock_load_options* options,
                                                            const char* folder);

OPDOCK_CHECKED opdock_error* opdock_load_options_set_name(opdock_load_options* options,
                                                          const char* name);
OPDOCK_EXPORT void opdock_load_options_free(opdock_load_options* options);

OPDOCK_CHECKED opdock_error* opdock_model_load(const opdock_runtime* runtime, const char* path,
                                               const opdock_load_options* options,
                                               opdock_model** model);
OPDOCK_CHECKED opdock_error* opdock_model_load_bytes(const opdock_runtime* runtime,
                                                     const void* data, size_t size,
                                                     const opdock_load_options* options,
                                                     opdock_model** model);
OPDOCK_EXPORT void opdock_model_free(opdock_model* model);

OPDOCK_CHECKED opdock_error* opdock_model_input_count(const opdock_model* model, size_t* count);
OPDOCK_CHECKED opdock_error* opdock_model_input(const opdock_model* model, size_t index,
                                                opdock_tensor_info* info);
OPDOCK_CHECKED opdock_error* opdock_model_output_count(const opdock_model* model, size_t* count);
OPDOCK_CHECKED opdock_error* opdock_model_output(const opdock_model* model, size_t index,
                                                 opdock_tensor_info* info);

OPDOCK_CHECKED opdock_error* opdock_model_weight_count(const opdock_model* model, size_t* count);
OPDOCK_CHECKED opdock_error* opdock_model_weight(const opdock_model* model, size_t index,
                                                 opdock_tensor_info* info);

OPDOCK_CHECKED opdock_error* opdock_model_metadata_count(const opdock_model* model, size_t* count);
OPDOCK_CHECKED opdock_error* opdock_model_metadata(const opdock_model* model, size_t index,
                                                   const char** key, const char** text,
                                                   size_t* size);

OPDOCK_CHECKED opdock_error* opdock_model_signature_count(const opdock_model* model, size_t* count);
OPDOCK_CHECKED opdock_error* opdock_model_signature_name(const opdock_model* model, size_t index,
                                                         const char** name);

OPDOCK_CHECKED opdock_error* opdock_model_current_signature(const opdock_model* model,
                                                            const char** name);

OPDOCK_CHECKED opdock_error* opdock_model_signature(const opdock_model* model, const char* name,
                                                    opdock_model** other);

OPDOCK_CHECKED opdock_error* opdock_model_load_input(const opdock_model* model, const char* name,
                                                     const char* file, opdock_tensor_ref** tensor);

OPDOCK_CHECKED opdock_error* opdock_run_options_new(opdock_run_options** options);

OPDOCK_CHECKED opdock_error* opdock_run_options_set_timeout(opdock_run_options* options,
                                                            double seconds);

OPDOCK_CHECKED opdock_error* opdock_run_options_set_cancelled(opdock_run_options* options,
                                                              int32_t is_cancelled);
OPDOCK_EXPORT void opdock_run_options_free(opdock_run_options* options);

OPDOCK_CHECKED opdock_error* opdock_model_run(const opdock_model* model,
                                              const char* const* input_names,
                                              const opdock_tensor_ref* const* inputs,
                                              size_t input_count, const char* const* output_names,
                                              opdock_tensor_ref** outputs, size_t output_count,
                                              const opdock_run_options* options);

OPDOCK_CHECKED opdock_error* opdock_model_warm_up(
    const opdock_model* model, const char* const* input_names, const int32_t* ranks,
    const int64_t* dims, size_t input_count, const char* const* output_names, size_t output_count,
    const opdock_run_options* options);

OPDOCK_CHECKED opdock_error* opdock_model_gradients(
    const opdock_model* model, const char* const* input_names,
    const opdock_tensor_ref* const* inputs, size_t input_count, const char* const* of,
    const opdock_tensor_ref* const* cotangents, opdock_tensor_ref** values, size_t of_count,
    const char* const* wrt, opdock_tensor_ref** gradients, size_t wrt_count,
    const opdock_run_options* options);

OPDOCK_CHECKED opdock_error* opdock_session_new(const opdock_model* model,
                                                opdock_session** session);

OPDOCK_CHECKED opdock_error* opdock_session_clone(opdock_session* session, opdock_session** copy);

OPDOCK_CHECKED opdock_error* opdock_session_signature(opdock_session* session, const char* name,
                                                      opdock_session** other);
OPDOCK_CHECKED opdock_error* opdock_session_model(const opdock_session* session,
                                                  opdock_model** model);
OPDOCK_EXPORT void opdock_session_free(opdock_session* session);

OPDOCK_CHECKED opdock_error* opdock_session_carry(opdock_session* session, const char* output,
                                                  const char* input,
                                                  const opdock_tensor_ref* initial);

OPDOCK_CHECKED opdock_error* opdock_session_bind_input(opdock_session* session, const char* name,
                                                       const opdock_tensor_ref* tensor);

OPDOCK_CHECKED opdock_error* opdock_session_bind_output(opdock_session* session, const char* name,
                                                        opdock_tensor_ref* tensor);

OPDOCK_CHECKED opdock_error* opdock_session_run(
    opdock_session* session, const char* const* input_names, const opdock_tensor_ref* const* inputs,
    size_t input_count, const char* const* output_names, const opdock_tensor_ref** outputs,
    size_t output_count, const opdock_run_options* options);

OPDOCK_CHECKED opdock_error* opdock_session_warm_up(
    opdock_session* session, const char* const* input_names, const int32_t* ranks,
    const int64_t* dims, size_t input_count, const char* const* output_names, size_t output_count,
    const opdock_run_options* options);

OPDOCK_CHECKED opdock_error* opdock_session_list_states(opdock_session* session, size_t* count);

OPDOCK_CHECKED opdock_error* opdock_session_state_info(opdock_session* session, size_t index,
                                                       opdock_tensor_info* info);

OPDOCK_CHECKED opdock_error* opdock_session_state(opdock_session* session, const char* name,
                                                  opdock_tensor_ref** tensor);
OPDOCK_CHECKED opdock_error* opdock_session_set_state(opdock_session* session, const char* name,
                                                      const opdock_tensor_ref* tensor);

OPDOCK_CHECKED opdock_error* opdock_session_truncate(opdock_session* session, const char* name,
                                                     int64_t axis, int64_t length);

OPDOCK_CHECKED opdock_error* opdock_session_reset(opdock_session* session, const char* name);

OPDOCK_CHECKED opdock_error* opdock_op_new(const opdock_runtime* runtime, const char* name,
                                           opdock_op_ref** op);

OPDOCK_CHECKED opdock_error* opdock_op_new_in_family(
    const opdock_runtime* runtime, uint32_t family, const char* name, const opdock_tensor_ref* x,
    const opdock_tensor_ref* y, opdock_tensor_ref* z, const opdock_tensor_ref* argument,
    const opdock_tensor_ref* const* extra, size_t extra_count, opdock_op_ref** op);

OPDOCK_CHECKED opdock_error* opdock_op_new_loss(const opdock_runtime* runtime, const char* name,
                                                const opdock_tensor_ref* labels,
                                                const opdock_tensor_ref* predictions,
                                                const opdock_tensor_ref* weights, const char* mode,
                                                const opdock_tensor_ref* const* extra,
                                                size_t extra_count, opdock_op_ref** op);
OPDOCK_EXPORT void opdock_op_free(opdock_op_ref* op);

OPDOCK_CHECKED opdock_error* opdock_op_name(const opdock_op_ref* op, const char** name);

OPDOCK_CHECKED opdock_error* opdock_op_number(const opdock_op_ref* op, int64_t* number);

OPDOCK_CHECKED opdock_error* opdock_op_property_count(const opdock_op_ref* op, size_t* count);
OPDOCK_CHECKED opdock_error* opdock_op_property(const opdock_op_ref* op, size_t index,
                                                const char** name, opdock_tensor_ref** value);

OPDOCK_CHECKED opdock_error* opdock_op_set_properties(opdock_op_ref* op, const char* const* names,
                                                      const opdock_tensor_ref* const* values,
                                                      size_t count);

OPDOCK_CHECKED opdock_error* opdock_op_parse_properties(opdock_op_ref* op, const char* const* names,
                                                        const char* const* texts, size_t count);

OPDOCK_CHECKED opdock_error* opdock_op_bind(opdock_op_ref* op,
                                            const opdock_tensor_ref* const* inputs,
                                            size_t input_count, opdock_tensor_ref* z,
                                            size_t output_count);

OPDOCK_CHECKED opdock_error* opdock_op_run(opdock_op_ref* op, const int64_t* dimensions,
                                           size_t dimension_count, opdock_tensor_ref** result);

OPDOCK_CHECKED opdock_error* opdock_op_run_all(opdock_op_ref* op, opdock_tensor_ref** outputs,
                                               size_t output_count);

OPDOCK_CHECKED opdock_error* opdock_op_gradients(opdock_op_ref* op,
                                                 const opdock_tensor_ref* incoming,
                                                 opdock_tensor_ref** gradients, size_t input_count);

#ifdef __cplusplus
}
#endif

#endif
/* NOLINTEND(modernize-*) */
