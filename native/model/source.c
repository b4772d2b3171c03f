#include "native/model/source.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/dtype.h"
#include "native/saved/write_model.h"

/* A smaller model is copied. That bounds the descriptors that networks hold, by the memory that they need. */
#define LEAST_BYTES_IN_FILE ((int64_t)16 << 20)

static void release(as_model_source *source) {
    if (atomic_fetch_sub(&source->users, 1) > 1) {
        return;
    }
    if (source->descriptor >= 0) {
        close(source->descriptor);
    }
    as_text_release(&source->model);
    as_arena_release(&source->kernels.arena);
    as_arena_release(&source->arena);
    free(source);
}

static void give(as_network *network, as_model_source *source) {
    atomic_fetch_add(&source->users, 1);
    network->source = source;
    network->release_source = release;
}

void as_source_share(as_network *network, const as_network *other) {
    give(network, other->source);
}

/* Replaces the pointers by those of copies. False if memory runs out. */
static bool keep_value(as_arena *arena, as_input_value *value) {
    size_t bytes = as_dtype_bytes(value->dtype);
    for (int32_t d = 0; d < value->rank; d++) {
        bytes *= (size_t)value->dims[d];
    }
    value->data = as_arena_string(arena, value->data, bytes);
    return value->data && as_arena_keep_string(arena, &value->name);
}

static bool keep_options(as_model_source *source, const as_model_options *given) {
    as_arena *arena = &source->arena;
    as_free_axis *axes = AS_NEW(arena, as_free_axis, (size_t)given->free_axis_count);
    as_input_value *pins = AS_NEW(arena, as_input_value, (size_t)given->pin_count);
    bool kept = axes && pins;
    for (int32_t i = 0; kept && i < given->free_axis_count; i++) {
        axes[i] = given->free_axes[i];
        kept = as_arena_keep_string(arena, &axes[i].input) && as_arena_keep_string(arena, &axes[i].name);
    }
    for (int32_t i = 0; kept && i < given->pin_count; i++) {
        pins[i] = given->pins[i];
        kept = keep_value(arena, &pins[i]);
    }
    source->options.free_axes = axes;
    source->options.free_axis_count = given->free_axis_count;
    source->options.pins = pins;
    source->options.pin_count = given->pin_count;
    return kept;
}

/* External data are found by the path, also after the program has changed its folder. */
static bool keep_path(as_model_source *source, const char *path) {
    char folder[PATH_MAX];
    char whole[2 * PATH_MAX];
    source->path = path;
    if (*path != '/' && getcwd(folder, sizeof folder)) {
        snprintf(whole, sizeof whole, "%s/%s", folder, path);
        source->path = whole;
    }
    return as_arena_keep_string(&source->arena, &source->path);
}

static bool keep_model(as_model_source *source, const as_model *model, const as_model_file *file,
                       const as_model_options *options) {
    if (file && file->is_open && (int64_t)file->contents.bytes + file->folder.bytes >= LEAST_BYTES_IN_FILE) {
        source->descriptor = fcntl(file->descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    if (!file || source->descriptor < 0) {
        as_write_model(model, &source->model);
        return !source->model.failed;
    }
    source->checksum = as_model_file_checksum(file);
    return keep_path(source, file->folder.model_path) && (!options || keep_options(source, options));
}

as_status as_source_attach(as_network *network, const as_model *model, const as_model_file *file,
                           const as_model_options *options, as_error *error) {
    as_model_source *source = malloc(sizeof *source);
    if (!source) {
        return as_fail_memory(error);
    }
    *source = (as_model_source){
        .descriptor = -1, .options = AS_MODEL_OPTIONS_INIT, .was_saved = file && file->saved.format};
    give(network, source);
    if (!keep_model(source, model, file, options)) {
        return as_fail_memory(error);
    }
    return file ? as_kernel_store_add(&source->kernels, file->saved.kernels, file->saved.kernel_count, error)
                : AS_OK;
}

static as_status read_again(const as_model_source *source, as_model_file *file, as_error *error) {
    as_error cause;
    as_status status =
        as_model_file_read_open(source->descriptor, source->path, AS_ANY_MODEL_FILE, file, &cause);
    if (status == AS_OUT_OF_MEMORY) {
        return as_fail_memory(error);
    }
    if (status == AS_OK && as_model_file_checksum(file) == source->checksum) {
        return AS_OK;
    }
    return as_fail(
        error, status == AS_IO_ERROR ? AS_IO_ERROR : AS_INVALID_MODEL, source->path,
        "%.300s has changed since it was loaded, and the network keeps no copy of so large a model; "
        "load it again%s%.500s",
        source->path, status == AS_OK ? "" : ". Reading it gives: ", status == AS_OK ? "" : cause.message);
}

as_status as_source_reopen(const as_network *network, as_reopened_model *out, as_error *error) {
    *out = (as_reopened_model){0};
    const as_model_source *source = network->source;
    if (!source) {
        return as_fail(error, AS_UNSUPPORTED, "network",
                       "the network has no model: it is a single convolution, or was made with drops_model");
    }
    AS_TRY(source->descriptor >= 0 ? read_again(source, &out->file, error)
                                   : as_model_file_from_bytes(source->model.data, source->model.bytes,
                                                              AS_ONNX_FILE, &out->file, error));
    out->file.model.name = network->name;
    return as_model_configure(&out->file.model, &source->options, &out->configured, error);
}

void as_reopened_model_release(as_reopened_model *model) {
    as_arena_release(&model->configured.model.arena);
    as_model_file_release(&model->file);
}
