#include "native/device/index_watch.h"

#include <string.h>

#include "core/base/error.h"
#include "native/system/lock.h"

/* Guards the devices' lists of watches, and the watches in them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool follows_indices(const as_network *network) {
    for (int32_t i = 0; i < network->layer_count; i++) {
        if (network->layers[i].op->follows_indices) {
            return true;
        }
    }
    return false;
}

as_status as_index_watch_open(as_index_watch *watch, as_device *device, const as_network *network,
                              as_error *error) {
    *watch = (as_index_watch){.device = device, .network = network};
    if (!follows_indices(network)) {
        return AS_OK;
    }
    size_t bytes = (size_t)network->layer_count * sizeof *watch->flags;
    void *flags;
    AS_TRY(device->ops->allocate_mapped(device, bytes, &flags, error));
    watch->flags = memset(flags, 0, bytes);
    as_lock(&lock);
    watch->next = device->watches;
    device->watches = watch;
    as_unlock(&lock);
    return AS_OK;
}

void as_index_watch_close(as_index_watch *watch) {
    if (!watch->flags) {
        return;
    }
    as_lock(&lock);
    as_index_watch **link = &watch->device->watches;
    while (*link != watch) {
        link = &(*link)->next;
    }
    *link = watch->next;
    as_unlock(&lock);
    watch->device->ops->release_mapped(watch->device, watch->flags);
}

/* It names the first layer, since its zeros may be what a later one took for indices. */
static as_status report(as_index_watch *watch, bool is_awaited, as_error *error) {
    const as_layer *first = NULL;
    for (int32_t i = watch->network->layer_count - 1; i >= 0; i--) {
        /* These pair with a kernel's store of the flag. */
        if (__atomic_load_n(&watch->flags[i], __ATOMIC_RELAXED)) {
            __atomic_store_n(&watch->flags[i], 0, __ATOMIC_RELAXED);
            first = &watch->network->layers[i];
        }
    }
    if (!first || watch->is_muted) {
        return AS_OK;
    }
    return as_fail(error, AS_INVALID_ARGUMENT, first->name, "%s: an index of %s %s", first->name,
                   first->fused,
                   watch->device->target.kind == AS_DEVICE_CPU || is_awaited ? "is out of range"
                   : watch->network->stage_count > 1
                       ? "was out of range in this call or an earlier one, whose results are wrong"
                       : "was out of range in an earlier call, whose results are wrong");
}

as_status as_index_watch_check(as_index_watch *watch, as_stream stream, as_error *error) {
    if (!watch->flags) {
        return AS_OK;
    }
    as_lock(&lock);
    watch->stream = stream;
    as_status status = report(watch, false, error);
    as_unlock(&lock);
    return status;
}

as_status as_index_watch_check_awaited(as_index_watch *watch, as_error *error) {
    if (!watch->flags) {
        return AS_OK;
    }
    as_lock(&lock);
    as_status status = report(watch, true, error);
    as_unlock(&lock);
    return status;
}

as_status as_index_watch_check_stream(as_device *device, as_stream stream, as_error *error) {
    if (device->target.kind == AS_DEVICE_CPU) {
        return AS_OK; /* its calls have reported for themselves */
    }
    as_status status = AS_OK;
    as_lock(&lock);
    for (as_index_watch *watch = device->watches; watch && status == AS_OK; watch = watch->next) {
        status = watch->stream == stream ? report(watch, false, error) : AS_OK;
    }
    as_unlock(&lock);
    return status;
}
