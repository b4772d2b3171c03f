#include "tests/support/spy.h"

#include <string.h>

spy_state spy;
static const as_device_ops *real;

/* `rule` may be NULL. */
static as_status admit(refusal *rule, as_status if_refused, as_error *error) {
    bool refused = refuses(&spy.refuse_any) || (rule && refuses(rule));
    return refused ? as_fail(error, if_refused, "spy", "the test refuses it") : AS_OK;
}

static as_thread_state enter(as_device *device) {
    return real->enter(device);
}

static void leave(as_device *device, as_thread_state earlier) {
    real->leave(device, earlier);
}

static as_status allocate(as_device *device, size_t bytes, void **out, as_error *error) {
    *out = NULL;
    AS_TRY(admit(&spy.refuse_allocations, AS_OUT_OF_MEMORY, error));
    spy.allocations++;
    AS_TRY(real->allocate(device, bytes, out, error));
    spy.held++;
    return AS_OK;
}

static void release(as_device *device, void *memory) {
    spy.held -= memory != NULL;
    real->release(device, memory);
}

static as_status allocate_mapped(as_device *device, size_t bytes, void **out, as_error *error) {
    *out = NULL;
    AS_TRY(admit(&spy.refuse_allocations, AS_OUT_OF_MEMORY, error));
    spy.allocations++;
    AS_TRY(real->allocate_mapped(device, bytes, out, error));
    spy.held++;
    return AS_OK;
}

static void release_mapped(as_device *device, void *memory) {
    spy.held -= memory != NULL;
    real->release_mapped(device, memory);
}

static as_status copy(as_device *device, void *to, const void *from, size_t bytes, as_copy_kind kind,
                      as_stream stream, as_error *error) {
    AS_TRY(admit(NULL, AS_DEVICE_ERROR, error));
    spy.host_copies += kind != AS_COPY_ON_DEVICE;
    return real->copy(device, to, from, bytes, kind, stream, error);
}

static as_status fill(as_device *device, void *to, uint8_t byte, size_t bytes, as_stream stream,
                      as_error *error) {
    AS_TRY(admit(NULL, AS_DEVICE_ERROR, error));
    return real->fill(device, to, byte, bytes, stream, error);
}

static as_status stream_create(as_device *device, as_stream *out, as_error *error) {
    *out = NULL;
    AS_TRY(admit(NULL, AS_OUT_OF_MEMORY, error));
    AS_TRY(real->stream_create(device, out, error));
    spy.held += *out != NULL;
    return AS_OK;
}

static void stream_destroy(as_device *device, as_stream stream) {
    spy.held -= stream != NULL;
    real->stream_destroy(device, stream);
}

static as_status stream_finish(as_device *device, as_stream stream, as_error *error) {
    AS_TRY(admit(NULL, AS_DEVICE_ERROR, error));
    return real->stream_finish(device, stream, error);
}

static as_status stream_is_capturing(as_device *device, as_stream stream, bool *out, as_error *error) {
    AS_TRY(admit(NULL, AS_DEVICE_ERROR, error));
    AS_TRY(real->stream_is_capturing(device, stream, out, error));
    *out = *out || spy.is_capturing;
    return AS_OK;
}

static as_status stream_wait(as_device *device, as_stream stream, as_event *event, as_error *error) {
    AS_TRY(admit(NULL, AS_DEVICE_ERROR, error));
    spy.last_wait.stream = stream;
    spy.last_wait.event = event;
    return real->stream_wait(device, stream, event, error);
}

static as_status event_create(as_device *device, bool timed, as_event **out, as_error *error) {
    *out = NULL;
    AS_TRY(admit(&spy.refuse_events, AS_OUT_OF_MEMORY, error));
    spy.events_created++;
    AS_TRY(real->event_create(device, timed, out, error));
    spy.held++;
    return AS_OK;
}

static void event_destroy(as_device *device, as_event *event) {
    spy.events_destroyed += event != NULL;
    spy.held -= event != NULL;
    real->event_destroy(device, event);
}

static as_status event_record(as_device *device, as_event *event, as_stream stream, as_error *error) {
    AS_TRY(admit(&spy.refuse_records, AS_DEVICE_ERROR, error));
    spy.last_record.stream = stream;
    spy.last_record.event = event;
    return real->event_record(device, event, stream, error);
}

static as_status event_finish(as_device *device, as_event *event, as_error *error) {
    AS_TRY(admit(NULL, AS_DEVICE_ERROR, error));
    return real->event_finish(device, event, error);
}

static as_status event_elapsed(as_device *device, as_event *start, as_event *end, double *us,
                               as_error *error) {
    AS_TRY(admit(NULL, AS_DEVICE_ERROR, error));
    return real->event_elapsed(device, start, end, us, error);
}

static as_status admit_request(as_module_request *request) {
    bool is_tuned = request->variant && request->variant->family->role == AS_FAMILY_TUNED;
    if (spy.tuned_kernels_lose_the_compiler && is_tuned) {
        return as_fail(&request->error, AS_UNAVAILABLE, AS_COMPILER_FAULT, "the compiler is broken");
    }
    if (spy.tuned_kernels_fail_to_compile && is_tuned) {
        return as_fail(&request->error, AS_COMPILE_ERROR, "spy", "the compiler crashed");
    }
    return admit(NULL, AS_OUT_OF_MEMORY, &request->error);
}

/* The requests between those that are refused stay together, as a device compiles them in parallel. */
static void load(as_device *device, as_module_request *requests, size_t count) {
    spy.loads++;
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (admit_request(&requests[i]) != AS_OK) {
            requests[i].module = NULL;
            real->load(device, requests + first, i - first);
            first = i + 1;
        }
    }
    real->load(device, requests + first, count - first);
}

static as_status kernel(as_device *device, as_module *module, const char *entry, as_kernel **out,
                        as_error *error) {
    *out = NULL;
    AS_TRY(admit(NULL, AS_OUT_OF_MEMORY, error));
    bool is_plain = strstr("conv_general conv_reference fill_random compare read_all", entry) != NULL;
    return spy.drops_tuned_kernels && !is_plain ? AS_OK : real->kernel(device, module, entry, out, error);
}

static as_status launch(as_device *device, const as_launch *work, as_stream stream, as_error *error) {
    AS_TRY(admit(&spy.refuse_launches, AS_DEVICE_ERROR, error));
    spy.launches++;
    return work->kernel ? real->launch(device, work, stream, error) : AS_OK;
}

static as_status graph_create(as_device *device, const as_launch *launches, int32_t launch_count,
                              const as_edge *edges, int32_t edge_count, as_device_graph **out,
                              as_error *error) {
    *out = NULL;
    AS_TRY(admit(&spy.refuse_graphs, AS_OUT_OF_MEMORY, error));
    spy.instantiations++;
    AS_TRY(real->graph_create(device, launches, launch_count, edges, edge_count, out, error));
    spy.held++;
    return AS_OK;
}

static as_status graph_update(as_device *device, as_device_graph *graph, int32_t node, const as_launch *work,
                              as_error *error) {
    AS_TRY(admit(&spy.refuse_updates, AS_DEVICE_ERROR, error));
    spy.updates++;
    return real->graph_update(device, graph, node, work, error);
}

static as_status graph_replay(as_device *device, as_device_graph *graph, as_stream stream, as_error *error) {
    AS_TRY(admit(NULL, AS_DEVICE_ERROR, error));
    spy.replays++;
    return real->graph_replay(device, graph, stream, error);
}

static void graph_destroy(as_device *device, as_device_graph *graph) {
    spy.held -= graph != NULL;
    real->graph_destroy(device, graph);
}

static void close_device(as_device *device) {
    real->close(device);
}

static const as_device_ops watched = {
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .allocate_mapped = allocate_mapped,
    .release_mapped = release_mapped,
    .copy = copy,
    .fill = fill,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_is_capturing = stream_is_capturing,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_finish = event_finish,
    .event_elapsed = event_elapsed,
    .load = load,
    .kernel = kernel,
    .launch = launch,
    .graph_create = graph_create,
    .graph_update = graph_update,
    .graph_replay = graph_replay,
    .graph_destroy = graph_destroy,
};

void spy_watch(as_device *device) {
    if (device->ops != &watched) {
        CHECK(!real || real == device->ops);
        real = device->ops;
        device->ops = &watched;
    }
}

void spy_start(void) {
    spy = (spy_state){0};
    spy_watch(test_device());
}

void spy_stop(void) {
    test_device()->ops = real;
}
