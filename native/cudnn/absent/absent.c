/* Built instead of the folder above when cuDNN's header is missing. As nothing opens, nothing else is called.
 */
#include "core/base/error.h"
#include "native/cudnn/cudnn_engines.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static as_status absent(as_error *error) {
    return as_fail(error, AS_UNAVAILABLE, "cudnn", "anyshape was built without cuDNN's header");
}

as_status as_cudnn_open(as_device *device, as_cudnn **out, as_error *error) {
    *out = NULL;
    return absent(error);
}

void as_cudnn_close(as_cudnn *cudnn) {
}

const char *as_cudnn_version(const as_cudnn *cudnn) {
    return "";
}

as_status as_cudnn_list(as_cudnn *cudnn, const as_layer *layer, const int64_t *sizes, as_cudnn_choices *out,
                        as_error *error) {
    *out = (as_cudnn_choices){0};
    return absent(error);
}

as_status as_cudnn_plan_create(as_cudnn *cudnn, const as_layer *layer, const int64_t *sizes,
                               const as_cudnn_config *config, as_cudnn_plan **out, as_error *error) {
    *out = NULL;
    return absent(error);
}

void as_cudnn_plan_destroy(as_cudnn_plan *plan) {
}

int64_t as_cudnn_plan_workspace_bytes(const as_cudnn_plan *plan) {
    return 0;
}

uint32_t as_cudnn_plan_flags(const as_cudnn_plan *plan) {
    return 0;
}

as_status as_cudnn_plan_run(const as_cudnn_plan *plan, const void *a, const void *b, void *out,
                            void *workspace, as_stream stream, as_error *error) {
    return absent(error);
}

as_status as_cudnn_cache_create(as_cudnn *cudnn, const as_layer *layer, int32_t capacity,
                                as_cudnn_cache **out, as_error *error) {
    *out = NULL;
    return absent(error);
}

void as_cudnn_cache_destroy(as_cudnn_cache *cache) {
}

as_status as_cudnn_cache_find(as_cudnn_cache *cache, const int64_t *sizes, const as_cudnn_config *config,
                              const as_cudnn_plan **out, as_error *error) {
    *out = NULL;
    return absent(error);
}

void as_cudnn_cache_pin(as_cudnn_cache *cache, const int64_t *sizes, const as_cudnn_config *config) {
}
