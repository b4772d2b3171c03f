#include "native/onnxruntime/call.h"

typedef struct call {
    as_partition *partition;
    OrtKernelContext *kernel;
    as_device *device;
    as_arena arena;

    as_host_tensor *inputs;      /* the partition's */
    const void **input_pointers; /* the network's, on the device */
    as_port *output_ports;
    void **output_pointers, **host_outputs;
    void **copies; /* the device's memory that the call has allocated */
    int32_t copy_count;
    as_error room_error; /* why there was no room for the outputs */
} call;

static as_status read_inputs(call *state, as_error *error) {
    const as_partition *partition = state->partition;
    const as_ort *ort = &partition->context->ort;
    for (int32_t i = 0; i < partition->input_count; i++) {
        const OrtValue *value;
        as_host_tensor *input = &state->inputs[i];
        input->port.name = partition->inputs[i].name;
        AS_ORT_TRY(ort, KernelContext_GetInput(state->kernel, partition->inputs[i].place, &value));
        as_status status = as_read_ort_tensor(ort, value, &input->port, &input->data, error);
        if (status != AS_OK) {
            return as_fail(error, status, input->port.name, "\"%s\": %s", input->port.name, error->message);
        }
    }
    return AS_OK;
}

static as_status allocate_copy(call *state, size_t bytes, void **out, as_error *error) {
    AS_TRY(as_device_allocate(state->device, bytes, NULL, out, error));
    state->copies[state->copy_count++] = *out;
    return AS_OK;
}

static as_status place_inputs(call *state, const as_form *form, as_error *error) {
    for (int32_t i = 0; i < form->input_count; i++) {
        const as_host_tensor *input = &state->inputs[form->places[i]];
        state->input_pointers[i] = input->data;
        if (as_device_is_gpu(state->device) && input->port.bytes > 0) {
            void *copy;
            AS_TRY(allocate_copy(state, input->port.bytes, &copy, error));
            AS_TRY(as_device_upload(state->device, copy, input->data, input->port.bytes, NULL, error));
            state->input_pointers[i] = copy;
        }
    }
    return AS_OK;
}

/* A caller may bind one buffer to both an input and an output, as for a state. */
static bool overlaps_an_input(const call *state, const void *output, size_t bytes) {
    uintptr_t start = (uintptr_t)output;
    for (int32_t i = 0; i < state->partition->input_count; i++) {
        uintptr_t other = (uintptr_t)state->inputs[i].data;
        if (start < other + state->inputs[i].port.bytes && other < start + bytes) {
            return true;
        }
    }
    return false;
}

static as_status place_outputs(call *state, as_error *error) {
    const as_partition *partition = state->partition;
    const as_ort *ort = &partition->context->ort;
    for (int32_t i = 0; i < partition->output_count; i++) {
        const as_port *port = &state->output_ports[i];
        OrtValue *value;
        AS_ORT_TRY(ort, KernelContext_GetOutput(state->kernel, partition->outputs[i].place, port->dims,
                                                (size_t)port->rank, &value));
        AS_ORT_TRY(ort, GetTensorMutableData(value, &state->host_outputs[i]));
        state->output_pointers[i] = state->host_outputs[i];
        if (port->bytes > 0 && (as_device_is_gpu(state->device) ||
                                overlaps_an_input(state, state->host_outputs[i], port->bytes))) {
            AS_TRY(allocate_copy(state, port->bytes, &state->output_pointers[i], error));
        }
    }
    return AS_OK;
}

static bool make_room(void *context, const as_results *results) {
    call *state = context;
    (void)results;
    return place_outputs(state, &state->room_error) == AS_OK;
}

static as_status fetch_outputs(const call *state, as_error *error) {
    for (int32_t i = 0; i < state->partition->output_count; i++) {
        if (state->output_pointers[i] != state->host_outputs[i]) {
            AS_TRY(as_device_download(state->device, state->host_outputs[i], state->output_pointers[i],
                                      state->output_ports[i].bytes, NULL, error));
        }
    }
    return AS_OK;
}

static as_status run_on_lane(call *state, const as_lane *lane, as_error *error) {
    AS_TRY(place_inputs(state, lane->form, error));
    as_results results = AS_RESULTS_INIT;
    results.pointers = state->output_pointers;
    results.ports = state->output_ports;
    results.make_room = make_room;
    results.context = state;
    as_status status =
        as_session_run_sized(lane->session, lane->axes, state->input_pointers, &results, NULL, error);
    if (state->room_error.status != AS_OK) {
        *error = state->room_error;
        return error->status;
    }
    return status == AS_OK ? fetch_outputs(state, error) : status;
}

static as_status run(call *state, as_error *error) {
    as_lane *lane;
    AS_TRY(as_partition_take_lane(state->partition, state->inputs, &lane, error));
    as_status status = run_on_lane(state, lane, error);
    as_partition_give_back(state->partition, lane);
    for (int32_t i = 0; i < state->copy_count; i++) {
        as_device_free(state->device, state->copies[i], NULL);
    }
    return status;
}

static as_status run_in_turn(call *state, as_error *error) {
    if (!as_device_is_gpu(state->device)) {
        return run(state, error);
    }
    pthread_mutex_t *turn = &state->partition->context->gpu_turn;
    pthread_mutex_lock(turn);
    as_status status = run(state, error);
    pthread_mutex_unlock(turn);
    return status;
}

static as_status start_call(call *state, as_error *error) {
    size_t inputs = (size_t)state->partition->input_count;
    size_t outputs = (size_t)state->partition->output_count;
    state->inputs = AS_NEW(&state->arena, as_host_tensor, inputs);
    state->input_pointers = AS_NEW(&state->arena, const void *, inputs);
    state->output_ports = AS_NEW(&state->arena, as_port, outputs);
    state->output_pointers = AS_NEW(&state->arena, void *, outputs);
    state->host_outputs = AS_NEW(&state->arena, void *, outputs);
    state->copies = AS_NEW(&state->arena, void *, inputs + outputs);
    if (!state->inputs || !state->input_pointers || !state->output_ports || !state->output_pointers ||
        !state->host_outputs || !state->copies) {
        return as_fail_memory(error);
    }
    return read_inputs(state, error);
}

as_status as_partition_run(as_partition *partition, OrtKernelContext *kernel, as_error *error) {
    call state = {.partition = partition, .kernel = kernel, .device = partition->context->device};
    as_status status = start_call(&state, error);
    if (status == AS_OK) {
        status = run_in_turn(&state, error);
    }
    as_arena_release(&state.arena);
    return status;
}
