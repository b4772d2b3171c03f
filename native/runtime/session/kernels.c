/* The modules that a session needs, and those of them that its saved file has. */
#include <stdio.h>

#include "native/model/source.h"
#include "native/runtime/plan_match.h"
#include "native/runtime/session/session.h"

typedef struct request_list {
    as_arena arena;
    as_module_request *items;
    size_t count;
} request_list;

as_module_request as_session_layer_request(const as_session *session, const as_layer *layer,
                                           const as_variant *variant) {
    return (as_module_request){
        .layer = layer, .variant = variant, .saved = as_saved_kernels(session->first->network)};
}

as_module_request as_session_table_request(const as_session *session) {
    return (as_module_request){.source_name = AS_TABLE_WRITER,
                               .config = session->table_config,
                               .saved = as_saved_kernels(session->first->network)};
}

static bool is_saved(const void *context, const as_layer *layer, const as_variant *variant) {
    const as_session *session = context;
    const as_module_request request = as_session_layer_request(session, layer, variant);
    return session->device->ops->is_saved(session->device, &request);
}

as_kernel_filter as_session_compiled_kernels(const as_session *session) {
    return (as_kernel_filter){session->device->lacks_compiler ? is_saved : NULL, session};
}

static bool add_request(request_list *list, as_module_request request) {
    as_module_request *added = AS_APPEND(&list->arena, list->items, list->count);
    if (added) {
        *added = request;
    }
    return added != NULL;
}

/* Whether an earlier schedule has loaded the same variant for the layer, as most groups' schedules have. */
static bool is_listed(const as_session *session, const as_schedule *schedule, int32_t layer) {
    for (int32_t id = 0; id < schedule->id; id++) {
        const as_schedule *other = session->dispatch->schedules[id];
        if (other->stage == schedule->stage && as_session_is_bound(session, other) &&
            as_variant_equal(&other->layers[layer].choice.variant, &schedule->layers[layer].choice.variant)) {
            return true;
        }
    }
    return false;
}

static bool list_variant(const as_session *session, request_list *list) {
    bool has_room = !session->table_writer || add_request(list, as_session_table_request(session));
    for (int32_t id = 0; id < session->dispatch->schedule_count; id++) {
        const as_schedule *schedule = session->dispatch->schedules[id];
        const as_stage *stage = &session->network->stages[schedule->stage];
        for (int32_t i = stage->first; has_room && as_session_is_bound(session, schedule) && i < stage->end;
             i++) {
            has_room = is_listed(session, schedule, i) ||
                       add_request(list, as_session_layer_request(session, &session->network->layers[i],
                                                                  &schedule->layers[i].choice.variant));
        }
    }
    return has_room;
}

/* Release the list's arena whatever the status. */
static as_status list_loaded(const as_session *first, request_list *list, as_error *error) {
    for (int32_t i = 0; i < AS_SESSION_SLOTS && first->device->ops->gather; i++) {
        if (first->variants[i] && !list_variant(first->variants[i], list)) {
            return as_fail_memory(error);
        }
    }
    return AS_OK;
}

as_status as_session_gather_kernels(const as_session *first, as_kernel_store *out, as_error *error) {
    request_list list = {0};
    as_status status = list_loaded(first, &list, error);
    if (status == AS_OK && list.count > 0) {
        status = first->device->ops->gather(first->device, list.items, list.count, out, error);
    }
    as_arena_release(&list.arena);
    return status;
}

static as_status find_lack(const as_session *first, bool *lacks_kernels, as_error *error) {
    const as_kernel_store *saved = as_saved_kernels(first->network);
    *lacks_kernels = as_device_is_gpu(first->device);
    for (int32_t i = 0; i < saved->count; i++) {
        *lacks_kernels &= saved->items[i].arch != first->device->target.arch;
    }
    request_list list = {0};
    as_status status = list_loaded(first, &list, error);
    for (size_t i = 0; status == AS_OK && i < list.count && !*lacks_kernels; i++) {
        *lacks_kernels = !first->device->ops->is_saved(first->device, &list.items[i]);
    }
    as_arena_release(&list.arena);
    return status;
}

as_status as_session_review_file(as_session *first, const as_plan *given, as_error *error) {
    if (!as_saved_kernels(first->network)) {
        return AS_OK;
    }
    const as_device *device = first->device;
    bool lacks_kernels;
    AS_TRY(find_lack(first, &lacks_kernels, error));
    if (lacks_kernels && device->lacks_compiler) {
        return as_fail(error, AS_UNAVAILABLE, AS_COMPILER_FAULT,
                       "the saved session lacks kernels for sm_%d, and there is no NVRTC to compile them",
                       device->target.arch);
    }
    bool is_tuned = given && given->device_count > 0;
    as_text note = {0};
    if (is_tuned && !as_plan_find_device(given, device->identity.name, &device->target)) {
        as_describe_foreign_plan(given, device, &note);
    }
    if (lacks_kernels && (is_tuned || as_saved_kernels(first->network)->count > 0)) {
        as_text_print(&note, "%sthe file lacks kernels for sm_%d and this version, so they are compiled",
                      note.bytes ? "; " : "", device->target.arch);
    }
    snprintf(first->stats.load_note, sizeof first->stats.load_note, "%s", note.data ? note.data : "");
    as_status status = note.failed ? as_fail_memory(error) : AS_OK;
    as_text_release(&note);
    return status;
}
