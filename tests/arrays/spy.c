#include "tests/arrays/spy.h"

spy_state spy;
static const as_device_ops *real;

static bool refuses(int64_t *allowed, int64_t *refused) {
    if (*allowed > 0 || *refused == 0) {
        --*allowed;
        return false;
    }
    --*refused;
    return true;
}

static as_status allocate(as_device *device, size_t bytes, void **out, as_error *error) {
    if (refuses(&spy.allocations_allowed, &spy.allocations_refused)) {
        return as_fail(error, AS_OUT_OF_MEMORY, "", "the test refuses it");
    }
    spy.allocations++;
    return real->allocate(device, bytes, out, error);
}

static as_status copy(as_device *device, void *to, const void *from, size_t bytes, as_copy_kind kind,
                      as_stream stream, as_error *error) {
    spy.host_copies += kind != AS_COPY_ON_DEVICE;
    return real->copy(device, to, from, bytes, kind, stream, error);
}

static as_status event_create(as_device *device, bool timed, as_event **out, as_error *error) {
    if (refuses(&spy.events_allowed, &spy.events_refused)) {
        return as_fail(error, AS_OUT_OF_MEMORY, "", "the test refuses it");
    }
    spy.events_created++;
    return real->event_create(device, timed, out, error);
}

static void event_destroy(as_device *device, as_event *event) {
    spy.events_destroyed += event != NULL;
    real->event_destroy(device, event);
}

static as_status event_record(as_device *device, as_event *event, as_stream stream, as_error *error) {
    spy.last_record.stream = stream;
    spy.last_record.event = event;
    return real->event_record(device, event, stream, error);
}

static as_status stream_wait(as_device *device, as_stream stream, as_event *event, as_error *error) {
    spy.last_wait.stream = stream;
    spy.last_wait.event = event;
    return real->stream_wait(device, stream, event, error);
}

static as_status stream_is_capturing(as_device *device, as_stream stream, bool *out, as_error *error) {
    AS_TRY(real->stream_is_capturing(device, stream, out, error));
    *out = *out || spy.is_capturing;
    return AS_OK;
}

void spy_start(void) {
    static as_device_ops watched;
    as_device *device = test_device();
    spy = (spy_state){0};
    if (device->ops == &watched) {
        return;
    }
    real = device->ops;
    watched = *real;
    watched.allocate = allocate;
    watched.copy = copy;
    watched.event_create = event_create;
    watched.event_destroy = event_destroy;
    watched.event_record = event_record;
    watched.stream_wait = stream_wait;
    watched.stream_is_capturing = stream_is_capturing;
    device->ops = &watched;
}

void spy_stop(void) {
    test_device()->ops = real;
}
