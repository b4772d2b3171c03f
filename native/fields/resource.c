#include "native/fields/resource.h"

#include <stdlib.h>
#include <string.h>

#include "native/system/lock.h"

/* The work that was queued with it must have ended. */
static void destroy(as_device *device, as_resource *resource) {
    as_thread_state earlier = device->ops->enter(device);
    resource->kind->destroy(resource);
    device->ops->leave(device, earlier);
    device->ops->event_destroy(device, resource->used);
    free(resource);
}

void as_resources_trim(as_context *context, int keep) {
    as_lock(&context->lock);
    as_resource **link = &context->idle;
    for (int i = 0; i < keep && *link; i++) {
        link = &(*link)->next;
    }
    as_resource *surplus = *link;
    *link = NULL;
    as_unlock(&context->lock);

    as_device *device = context->device;
    while (surplus) {
        as_resource *resource = surplus;
        surplus = resource->next;
        device->ops->event_finish(device, resource->used, NULL);
        destroy(device, resource);
    }
}

static as_resource *take_idle(as_context *context, const as_resource_kind *kind, as_resource_key key) {
    as_lock(&context->lock);
    as_resource **link = &context->idle;
    while (*link && ((*link)->kind != kind || memcmp(&(*link)->key, &key, sizeof key) != 0)) {
        link = &(*link)->next;
    }
    as_resource *found = *link;
    if (found) {
        *link = found->next;
    }
    as_unlock(&context->lock);
    return found;
}

static void put_idle(as_context *context, as_resource *resource) {
    as_lock(&context->lock);
    resource->next = context->idle;
    context->idle = resource;
    as_unlock(&context->lock);
    as_resources_trim(context, AS_MAX_IDLE_RESOURCES);
}

static as_status create_once(const as_call *call, const as_resource_kind *kind, as_resource_key key,
                             const void *job, as_resource **out) {
    as_resource *resource = calloc(1, sizeof *resource);
    if (!resource) {
        return as_fail_memory(call->error);
    }
    resource->kind = kind;
    resource->key = key;
    as_status status = call->device->ops->event_create(call->device, false, &resource->used, call->error);
    if (status == AS_OK) {
        status = kind->create(call, resource, job);
    }
    if (status != AS_OK) {
        call->device->ops->event_destroy(call->device, resource->used);
        free(resource);
        return status;
    }
    *out = resource;
    return AS_OK;
}

static as_status create(const as_call *call, const as_resource_kind *kind, as_resource_key key,
                        const void *job, as_resource **out) {
    AS_RETURN_RETRYING(call, create_once(call, kind, key, job, out));
}

static as_status use(const as_call *call, const as_resource_kind *kind, as_resource_key key,
                     as_resource_action *action, const void *job) {
    as_device *device = call->device;
    as_status status = AS_OK;
    as_resource *resource = take_idle(call->context, kind, key);
    if (resource) {
        status = device->ops->stream_wait(device, call->stream, resource->used, call->error);
    } else {
        AS_TRY(create(call, kind, key, job, &resource));
    }
    if (status == AS_OK) {
        status = action(call, resource, job);
    }
    if (status == AS_OK && device->ops->event_record(device, resource->used, call->stream, NULL) == AS_OK) {
        put_idle(call->context, resource);
        return AS_OK;
    }
    /* If only the event failed, the work is queued all the same, and the call succeeds if that does. */
    as_status finished =
        device->ops->stream_finish(device, call->stream, status == AS_OK ? call->error : NULL);
    destroy(device, resource);
    return status == AS_OK ? finished : status;
}

as_status as_resource_use(const as_call *call, const as_resource_kind *kind, as_resource_key key,
                          as_resource_action *action, const void *job) {
    as_thread_state earlier = call->device->ops->enter(call->device);
    as_status status = use(call, kind, key, action, job);
    call->device->ops->leave(call->device, earlier);
    return status;
}
