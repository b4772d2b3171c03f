#include "native/model/check/subject.h"

#include <stdlib.h>
#include <string.h>

#include "native/device/device.h"
#include "native/model/input_values.h"

/* A call in the making. Ports are the inputs, then the outputs. */
typedef struct call {
    as_check_subject *subject;
    as_port *ports;
    as_literal *inputs;
    int64_t axes[AS_MAX_AXES];
    as_error failure; /* of make_room */
} call;

static as_status take_input(as_check_subject *subject, const as_model *model, const as_input_value *values,
                            int32_t count, int32_t index, call *work, as_error *error) {
    as_port *port = &work->ports[index];
    const as_input_value *given = as_find_input_value(values, count, port->name);
    if (!given) {
        return as_fail(error, AS_INVALID_ARGUMENT, port->name, "the input \"%s\" needs a value", port->name);
    }
    as_literal *input = &work->inputs[index];
    AS_TRY(as_convert_input_value(&subject->arena, given, as_find_model_input(&model->graph, port->name),
                                  port->dtype, input, error));
    memcpy(port->dims, input->dims, sizeof port->dims);
    as_take_steering_axes(subject->network, index, input->data, input->count, work->axes);
    return AS_OK;
}

static as_status allocate_ports(call *work, int32_t first, int32_t end, as_error *error) {
    as_check_subject *subject = work->subject;
    for (int32_t i = first; i < end; i++) {
        AS_TRY(as_device_allocate(subject->device, work->ports[i].bytes, NULL, &subject->pointers[i], error));
    }
    return AS_OK;
}

static bool make_room(void *context, const as_results *results) {
    (void)results;
    call *work = context;
    return allocate_ports(work, work->subject->network->input_count, work->subject->pointer_count,
                          &work->failure) == AS_OK;
}

static as_status run_call(as_check_subject *subject, call *work, as_error *error) {
    as_network *network = subject->network;
    int32_t inputs = network->input_count;
    AS_TRY(as_network_find_axes(network, work->ports, work->axes, error));
    AS_TRY(as_network_ports(network, work->axes, work->ports, NULL, error));
    AS_TRY(allocate_ports(work, 0, inputs, error));
    for (int32_t i = 0; i < inputs; i++) {
        AS_TRY(as_device_upload(subject->device, subject->pointers[i], work->inputs[i].data,
                                work->ports[i].bytes, NULL, error));
    }
    AS_TRY(as_session_create(network, subject->device, NULL, NULL, &subject->session, error));
    if (subject->imposed_axes) {
        memcpy(work->axes, subject->imposed_axes, sizeof work->axes);
        as_stepper_impose_sizes(subject->session);
    }
    as_session_seed_next_call(subject->session, 0); /* both sides must draw the same random numbers */
    const as_results results = {
        sizeof results, subject->pointers + inputs, NULL, work->ports + inputs, make_room, work};
    as_status status = as_session_run_sized(subject->session, work->axes,
                                            (const void *const *)subject->pointers, &results, NULL, error);
    AS_TRY(status == AS_CANCELLED
               ? as_fail(error, work->failure.status, work->failure.path, "%s", work->failure.message)
               : status);
    AS_TRY(as_device_finish(subject->device, NULL, error));
    return as_stepper_start(subject->session, &subject->stepper, error);
}

as_status as_check_subject_start(as_check_subject *subject, const as_configured_model *configured,
                                 const as_input_value *inputs, int32_t input_count, as_error *error) {
    AS_TRY(as_compile_model(&configured->model, &configured->options, &subject->network, error));
    const as_network *network = subject->network;
    size_t port_count = (size_t)network->input_count + (size_t)network->output_count;
    call work = {.subject = subject,
                 .ports = AS_NEW(&subject->arena, as_port, port_count),
                 .inputs = AS_NEW(&subject->arena, as_literal, port_count)};
    subject->pointers = (void **)as_arena_allocate(&subject->arena, port_count, sizeof(void *));
    if (!work.ports || !work.inputs || !subject->pointers) {
        return as_fail_memory(error);
    }
    subject->pointer_count = (int32_t)port_count;
    AS_TRY(as_network_ports(network, NULL, work.ports, NULL, error));
    for (int32_t i = 0; i < network->input_count; i++) {
        AS_TRY(take_input(subject, &configured->model, inputs, input_count, i, &work, error));
    }
    return run_call(subject, &work, error);
}

void as_check_subject_release(as_check_subject *subject) {
    if (subject->session) {
        as_device_finish(subject->device, NULL,
                         NULL); /* the session does not know of the stepper's launches */
    }
    as_session_destroy(subject->session);
    for (int32_t i = 0; i < subject->pointer_count; i++) {
        if (subject->pointers[i]) {
            as_device_free(subject->device, subject->pointers[i], NULL);
        }
    }
    as_network_destroy(subject->network);
    as_arena_release(&subject->arena);
    free(subject->copy);
}

int64_t as_check_subject_elements(const as_check_subject *subject, int32_t tensor) {
    return subject->stepper.values[subject->stepper.network->tensors[tensor].elements];
}

static size_t bytes_of(const as_check_subject *subject, int32_t tensor) {
    as_dtype dtype = subject->stepper.network->tensors[tensor].dtype;
    return (size_t)as_check_subject_elements(subject, tensor) * as_dtype_bytes(dtype);
}

as_status as_check_subject_clear(as_check_subject *subject, int32_t tensor, as_error *error) {
    size_t bytes = bytes_of(subject, tensor);
    as_device *device = subject->device;
    return bytes > 0 ? device->ops->fill(device, as_stepper_tensor(&subject->stepper, tensor), 0, bytes, NULL,
                                         error)
                     : AS_OK;
}

as_status as_check_subject_read(as_check_subject *subject, int32_t tensor, as_host_tensor *out,
                                as_error *error) {
    size_t bytes = bytes_of(subject, tensor);
    free(subject->copy);
    subject->copy = malloc(bytes + 1);
    if (!subject->copy) {
        return as_fail_memory(error);
    }
    *out = (as_host_tensor){subject->stepper.network->tensors[tensor].dtype, subject->copy};
    return as_device_download(subject->device, subject->copy, as_stepper_tensor(&subject->stepper, tensor),
                              bytes, NULL, error);
}
