/* From a file, its bytes or any model, and the caller's options to a network. */
#include "native/model/load.h"

#include "anyshape/saved.h"
#include "anyshape/streaming.h"
#include "core/plan/plan.h"
#include "native/model/source.h"

static as_status compile(const as_model *model, const as_model_file *file, const as_model_options *options,
                         as_network **out, as_error *error) {
    as_configured_model configured;
    as_status status = as_model_configure(model, options, &configured, error);
    if (status == AS_OK) {
        status = as_compile_model(&configured.model, &configured.options, out, error);
    }
    if (status == AS_OK && !(options && options->drops_model)) {
        status = as_source_attach(*out, &configured.model, file, options, error);
        if (status != AS_OK) {
            as_network_free(*out);
            *out = NULL;
        }
    }
    as_arena_release(&configured.model.arena);
    return status;
}

as_status as_network_from_model(const as_model *model, const as_model_options *options, as_network **out,
                                as_error *error) {
    return compile(model, NULL, options, out, error);
}

as_status as_network_from_file(const as_model_file *file, const as_model_options *options, as_network **out,
                               as_error *error) {
    return compile(&file->model, file, options, out, error);
}

static as_status clear_result(as_status status, as_network **out, as_error *error) {
    if (!out) {
        return as_fail(error, AS_INVALID_ARGUMENT, "out", "out must not be NULL");
    }
    *out = NULL;
    return status;
}

/* Compiles the file if reading it gave AS_OK, and releases it. */
static as_status finish_onnx(as_status status, as_model_file *file, const as_model_options *options,
                             as_network **out, as_error *error) {
    status = clear_result(status, out, error);
    if (status == AS_OK) {
        status = as_network_from_file(file, options, out, error);
    }
    as_model_file_release(file);
    return status;
}

as_status as_network_from_onnx(const char *path, const as_model_options *options, as_network **out,
                               as_error *error) {
    as_model_file file;
    return finish_onnx(as_model_file_read(path, AS_ONNX_FILE, &file, error), &file, options, out, error);
}

as_status as_network_from_onnx_bytes(const void *data, size_t bytes, const as_model_options *options,
                                     as_network **out, as_error *error) {
    as_model_file file;
    return finish_onnx(as_model_file_from_bytes(data, bytes, AS_ONNX_FILE, &file, error), &file, options, out,
                       error);
}

as_model_options as_saved_options(const as_saved *saved) {
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = saved->precision;
    options.stream_axis = saved->stream_axis;
    return options;
}

as_status as_saved_plan(const as_saved *saved, as_plan **out, as_error *error) {
    const as_bytes json = saved->plan;
    *out = NULL;
    return json.at ? as_plan_read((const char *)json.at, (size_t)(json.end - json.at), out, error) : AS_OK;
}

/* As finish_onnx. */
static as_status finish_saved(as_status status, as_model_file *file, as_network **out, as_plan **plan,
                              as_error *error) {
    as_plan *own = NULL;
    status = clear_result(status, out, error);
    if (status == AS_OK && plan) {
        status = as_saved_plan(&file->saved, &own, error);
    }
    const as_model_options options = as_saved_options(&file->saved);
    status = finish_onnx(status, file, &options, out, error);
    if (status != AS_OK) {
        as_plan_free(own);
    }
    if (plan) {
        *plan = status == AS_OK ? own : NULL;
    }
    return status;
}

as_status as_network_load(const char *path, as_network **out, as_plan **plan, as_error *error) {
    as_model_file file;
    return finish_saved(as_model_file_read(path, AS_SAVED_FILE, &file, error), &file, out, plan, error);
}

as_status as_network_load_bytes(const void *data, size_t bytes, as_network **out, as_plan **plan,
                                as_error *error) {
    as_model_file file;
    return finish_saved(as_model_file_from_bytes(data, bytes, AS_SAVED_FILE, &file, error), &file, out, plan,
                        error);
}

as_status as_network_streaming_form(const as_network *network, const char *axis, as_network **out,
                                    as_error *error) {
    AS_TRY(clear_result(AS_OK, out, error));
    if (!network || !axis) {
        return as_fail(error, AS_INVALID_ARGUMENT, network ? "axis" : "network",
                       "network and axis must not be NULL");
    }
    as_reopened_model model;
    as_status status = as_source_reopen(network, &model, error);
    if (status == AS_OK) {
        model.configured.options.precision = network->precision;
        model.configured.options.stream_axis = axis;
        status = as_compile_model(&model.configured.model, &model.configured.options, out, error);
    }
    if (status == AS_OK) {
        as_source_share(*out, network);
    }
    as_reopened_model_release(&model);
    return status;
}
