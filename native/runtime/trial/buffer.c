#include "native/runtime/trial/buffer.h"

#include "native/memory/memory.h"

enum {
    GUARD_BYTES = 4096,
    POISON = 0xFF
};

static as_status poison_guards(as_lab *lab, const as_buffer *buffer, as_error *error) {
    as_device *device = lab->device;
    AS_TRY(device->ops->fill(device, buffer->data - buffer->lead_bytes, POISON, buffer->lead_bytes,
                             lab->stream, error));
    return device->ops->fill(device, buffer->data + buffer->bytes, POISON, buffer->trail_bytes, lab->stream,
                             error);
}

as_status as_buffer_create(as_lab *lab, size_t bytes, size_t skew_bytes, bool bare, as_buffer *out,
                           as_error *error) {
    as_device *device = lab->device;
    size_t guard_bytes = bare ? 0 : GUARD_BYTES;
    size_t total_bytes = guard_bytes + skew_bytes + bytes + guard_bytes;
    void *memory;
    *out = (as_buffer){0};
    AS_TRY(bare ? device->ops->allocate(device, total_bytes ? total_bytes : 1, &memory, error)
                : as_memory_allocate(device, total_bytes, lab->stream, &memory, error));
    *out =
        (as_buffer){(char *)memory + guard_bytes + skew_bytes, bytes, guard_bytes + skew_bytes, guard_bytes};
    return poison_guards(lab, out, error);
}

void as_buffer_destroy(as_lab *lab, as_buffer *buffer) {
    if (buffer->data && buffer->trail_bytes == 0) {
        lab->device->ops->release(lab->device, buffer->data - buffer->lead_bytes);
    } else if (buffer->data) {
        as_memory_release(lab->device, buffer->data - buffer->lead_bytes, lab->stream);
    }
    *buffer = (as_buffer){0};
}

as_status as_buffer_fill(as_lab *lab, const as_buffer *buffer, uint8_t byte, as_error *error) {
    return lab->device->ops->fill(lab->device, buffer->data, byte, buffer->bytes, lab->stream, error);
}

as_status as_buffer_check_guards(as_lab *lab, const as_buffer *buffer, const char *name, as_error *error) {
    if (buffer->trail_bytes == 0) {
        return AS_OK;
    }
    const char *starts[] = {buffer->data - GUARD_BYTES, buffer->data + buffer->bytes};
    for (int side = 0; side < 2; side++) {
        unsigned char guard[GUARD_BYTES];
        AS_TRY(as_device_download(lab->device, guard, starts[side], GUARD_BYTES, lab->stream, error));
        for (int i = 0; i < GUARD_BYTES; i++) {
            if (guard[i] != POISON) {
                AS_TRY(poison_guards(lab, buffer, error));
                return as_fail(error, AS_WRONG_RESULT, name, "wrote %d bytes %s %s",
                               side ? i + 1 : GUARD_BYTES - i, side ? "past the end of" : "before", name);
            }
        }
    }
    return AS_OK;
}
