/* Writing a saved session, and making a session of one. */
#include "anyshape/saved.h"

#include <string.h>

#include "anyshape/streaming.h"
#include "core/base/checksum.h"
#include "core/base/dtype.h"
#include "core/import/onnx.h"
#include "core/plan/same_model.h"
#include "native/api/options.h"
#include "native/model/source.h"
#include "native/runtime/ragged_form.h"
#include "native/runtime/session/session.h"
#include "native/saved/protobuf.h"
#include "native/saved/write_model.h"
#include "native/system/file.h"

static as_status check_parts(const as_network *network, const as_save_options *options, as_error *error) {
    if (options->session_count < 0 || (options->session_count > 0 && !options->sessions)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "sessions",
                       "sessions must point to session_count sessions");
    }
    for (int32_t i = 0; i < options->session_count; i++) {
        if (!options->sessions[i] || options->sessions[i]->network->source != network->source) {
            return as_fail(error, AS_INVALID_ARGUMENT, "sessions",
                           "session %d is not one of this network, nor of a streaming form of it", i);
        }
    }
    if (options->plan) {
        AS_TRY(as_form_for_plan(network, options->plan, &network, error));
        AS_TRY(as_plan_match_network(options->plan, network, error));
    }
    return AS_OK;
}

static as_status put_plan(const as_plan *plan, as_text *out, as_error *error) {
    as_text json = {0};
    as_status status = as_plan_write(plan, &json, error);
    if (status == AS_OK) {
        as_put_bytes_field(out, AS_SAVED_PLAN, json.data, json.bytes);
    }
    as_text_release(&json);
    return status;
}

static as_status gather_kernels(const as_network *network, const as_save_options *options,
                                as_kernel_store *store, as_error *error) {
    for (int32_t i = 0; i < options->session_count; i++) {
        AS_TRY(as_session_gather_kernels(options->sessions[i], store, error));
    }
    const as_kernel_store *loaded = as_saved_kernels(network);
    AS_TRY(loaded ? as_kernel_store_add(store, loaded->items, loaded->count, error) : AS_OK);
    return store->count <= AS_MAX_SAVED_KERNELS
               ? AS_OK
               : as_fail(error, AS_LIMIT_EXCEEDED, "sessions", "a saved session may have at most %d kernels",
                         AS_MAX_SAVED_KERNELS);
}

static as_status put_kernels(const as_network *network, const as_save_options *options, as_text *out,
                             as_error *error) {
    as_kernel_store store = {0};
    as_status status = gather_kernels(network, options, &store, error);
    for (int32_t i = 0; status == AS_OK && i < store.count; i++) {
        const as_saved_kernel *kernel = &store.items[i];
        size_t message = as_open_message(out, AS_SAVED_KERNEL);
        as_put_integer_field(out, AS_KERNEL_ARCH, kernel->arch);
        as_put_bytes_field(out, AS_KERNEL_KEY, kernel->key, sizeof kernel->key);
        as_put_bytes_field(out, AS_KERNEL_CODE, kernel->code.at,
                           (size_t)(kernel->code.end - kernel->code.at));
        as_close_message(out, message);
    }
    as_arena_release(&store.arena);
    return status;
}

/* A model can pass a reader's limit by being written, as when its names grow by their escapes. */
static as_status check_readable(const char *data, size_t bytes, as_error *error) {
    as_model model = {0};
    as_status status = as_onnx_read(data, bytes, NULL, &model, error);
    as_arena_release(&model.arena);
    return status;
}

static as_status put_model(const as_network *network, as_text *out, as_error *error) {
    as_reopened_model reopened;
    as_status status = as_source_reopen(network, &reopened, error);
    size_t start = as_open_message(out, AS_SAVED_MODEL);
    if (status == AS_OK) {
        as_write_model(&reopened.configured.model, out);
    }
    as_close_message(out, start);
    as_reopened_model_release(&reopened);
    AS_TRY(status);
    if (out->bytes + sizeof(uint64_t) > AS_MAX_MESSAGE_BYTES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "network", "a saved session must have less than 2^35 bytes");
    }
    return out->failed ? as_fail_memory(error) : check_readable(out->data + start, out->bytes - start, error);
}

static as_status write_contents(const as_network *network, const as_save_options *options, as_text *out,
                                as_error *error) {
    as_saved_header header = {.format = AS_SAVED_FORMAT};
    memcpy(header.magic, AS_SAVED_MAGIC, sizeof header.magic);
    as_text_append(out, (const char *)&header, sizeof header);
    as_put_string_field(out, AS_SAVED_VERSION, as_version());
    as_put_string_field(out, AS_SAVED_NAME, network->name);
    as_put_string_field(out, AS_SAVED_PRECISION, as_precision_name(network->precision));
    if (network->streaming) {
        as_put_string_field(out, AS_SAVED_STREAM_AXIS, as_network_stream_axis(network));
    }
    AS_TRY(options->plan ? put_plan(options->plan, out, error) : AS_OK);
    AS_TRY(put_kernels(network, options, out, error));
    AS_TRY(put_model(network, out, error));

    header.file_bytes = out->bytes + sizeof(uint64_t);
    memcpy(out->data, &header, sizeof header);
    uint64_t checksum = as_checksum(0, out->data, out->bytes);
    as_text_append(out, (const char *)&checksum, sizeof checksum);
    return out->failed ? as_fail_memory(error) : AS_OK;
}

as_status as_network_save(const as_network *network, const as_save_options *options, const char *path,
                          as_error *error) {
    if (!network || !path) {
        return as_fail(error, AS_INVALID_ARGUMENT, network ? "path" : "network",
                       "network and path must not be NULL");
    }
    as_save_options own = AS_SAVE_OPTIONS_INIT;
    AS_TRY(as_options_copy(&own, options, "as_save_options", error));
    AS_TRY(check_parts(network, &own, error));
    as_text contents = {0};
    as_status status = write_contents(network, &own, &contents, error);
    if (status == AS_OK) {
        status = as_file_replace(path, contents.data, contents.bytes, true, error);
    }
    as_text_release(&contents);
    return status;
}

as_status as_session_save(const as_session *session, const char *path, as_error *error) {
    if (!session) {
        return as_fail(error, AS_INVALID_ARGUMENT, "session", "session must not be NULL");
    }
    const as_save_options options = {sizeof options, session->plan, &session, 1};
    return as_network_save(session->network, &options, path, error);
}

as_status as_session_load(const char *path, as_device *device, const as_session_options *options,
                          as_network **network, as_session **out, as_error *error) {
    if (!network || !out) {
        return as_fail(error, AS_INVALID_ARGUMENT, network ? "out" : "network",
                       "network and out must not be NULL");
    }
    *network = NULL;
    *out = NULL;
    as_session_options own = AS_SESSION_OPTIONS_INIT;
    AS_TRY(as_options_copy(&own, options, "as_session_options", error));
    own.accept_foreign_plan = true;
    as_plan *plan;
    AS_TRY(as_network_load(path, network, &plan, error));
    as_status status = as_session_create(*network, device, plan, &own, out, error);
    as_plan_destroy(plan);
    if (status != AS_OK) {
        as_network_destroy(*network);
        *network = NULL;
    }
    return status;
}
