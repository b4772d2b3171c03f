/* From an ONNX file, or any model, and the caller's options to a network. */
#include "native/model/load.h"

#include <stdlib.h>
#include <string.h>

#include "core/import/onnx.h"
#include "core/passes/compile.h"
#include "native/api/options.h"
#include "native/model/external.h"
#include "native/system/file.h"

#define MAX_MODEL_BYTES ((size_t)1 << 31) /* protobuf's own limit */

static as_status free_axis(as_model_graph *graph, const as_free_axis *axis, as_error *error) {
    if (!axis->name || !as_is_axis_name(axis->name)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "free_axes",
                       "an axis needs a name of up to %d letters, digits and _, that starts with no digit",
                       AS_MAX_AXIS_NAME_BYTES);
    }
    for (int32_t i = 0; i < graph->input_count; i++) {
        as_model_input *input = &graph->inputs[i];
        if (axis->input && strcmp(axis->input, input->name) != 0) {
            continue;
        }
        if (axis->dimension < 0 || axis->dimension >= input->rank) {
            return as_fail(error, AS_INVALID_ARGUMENT, "free_axes",
                           "the input \"%s\" has %d dimensions, so %s cannot be number %d", input->name,
                           input->rank, axis->name, axis->dimension);
        }
        input->axes[axis->dimension] = axis->name;
        return AS_OK;
    }
    return as_fail(error, AS_INVALID_ARGUMENT, "free_axes",
                   "the model has no input \"%s\"; its first is \"%s\"", axis->input ? axis->input : "",
                   graph->input_count ? graph->inputs->name : "");
}

as_status as_network_from_model(const as_model *model, const as_model_options *options, as_network **out,
                                as_error *error) {
    as_model_options own = AS_MODEL_OPTIONS_INIT;
    AS_TRY(as_options_copy(&own, options, "as_model_options", error));
    if (own.free_axis_count < 0 || (own.free_axis_count > 0 && !own.free_axes)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "free_axes",
                       "free_axes must point to free_axis_count axes");
    }
    const as_model_graph *graph = &model->graph;
    as_model changed = *model;
    changed.graph.inputs = calloc((size_t)graph->input_count + 1, sizeof *graph->inputs);
    as_status status = changed.graph.inputs ? AS_OK : as_fail_memory(error);
    for (int32_t i = 0; i < graph->input_count && status == AS_OK; i++) {
        changed.graph.inputs[i] = graph->inputs[i];
    }
    for (int32_t i = 0; i < own.free_axis_count && status == AS_OK; i++) {
        status = free_axis(&changed.graph, &own.free_axes[i], error);
    }
    if (status == AS_OK) {
        const as_compile_options compile = {own.precision,
                                            .passes.verifies = getenv("ANYSHAPE_VERIFY") != NULL};
        status = as_compile_model(&changed, &compile, out, error);
    }
    free(changed.graph.inputs);
    return status;
}

as_status as_network_from_onnx(const char *path, const as_model_options *options, as_network **out,
                               as_error *error) {
    if (out) {
        *out = NULL;
    }
    if (!path || !out) {
        return as_fail(error, AS_INVALID_ARGUMENT, path ? "out" : "path", "%s must not be NULL",
                       path ? "out" : "path");
    }
    as_text file = {0};
    AS_TRY(as_file_read(path, MAX_MODEL_BYTES, &file, error));
    as_model_folder folder = {.model_path = path};
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    as_model model = {0};
    as_status status = as_model_copy_name(&model, name, strlen(name), &model.name, error);
    if (status == AS_OK) {
        status = as_onnx_read(file.data, file.bytes, &(as_external_files){as_model_folder_read, &folder},
                              &model, error);
    }
    if (status == AS_OK) {
        status = as_network_from_model(&model, options, out, error);
    } else if (error) {
        as_error_set(error, status, *error->path ? error->path : path, "%s: %s", path, error->message);
    }
    as_arena_release(&model.arena);
    as_arena_release(&folder.arena);
    as_text_release(&file);
    return status;
}
