/* The inputs and outputs of one call, or of one item of a batch. */
#include "native/runtime/session/call_ports.h"

#include "core/dispatch/choice.h"
#include "core/network/stages.h"
#include "core/network/variants.h"
#include "core/plan/records.h"
#include "native/api/options.h"
#include "native/api/ports.h"

const as_tensor *as_port_tensor(const as_network *network, int32_t port) {
    int32_t inputs = network->input_count;
    return &network->tensors[port < inputs ? network->inputs[port] : network->outputs[port - inputs]];
}

uint64_t as_port_bytes(const as_call_ports *ports, int32_t port) {
    const as_tensor *tensor = as_port_tensor(ports->network, port);
    return (uint64_t)ports->values[tensor->elements] * as_dtype_bytes(tensor->dtype);
}

void as_set_pointers(const as_call_ports *ports, const void *const *inputs, void *const *outputs) {
    int32_t input_count = ports->network->input_count;
    for (int32_t i = 0; i < as_first_size_input(ports->network); i++) {
        ports->pointers[i] = (uintptr_t)(i < input_count ? inputs[i]
                                         : outputs       ? outputs[i - input_count]
                                                         : NULL);
    }
}

int32_t as_common_alignment(const as_call_ports *ports) {
    uint64_t bits = AS_FULL_ALIGNMENT_BYTES;
    for (int32_t i = 0; i < as_first_size_input(ports->network); i++) {
        bits |= ports->pointers[i];
    }
    return (int32_t)(bits & -bits);
}

static as_status check_pointer(const as_call_ports *ports, int32_t port, as_error *error) {
    const as_tensor *tensor = as_port_tensor(ports->network, port);
    uint64_t start = ports->pointers[port];
    uint64_t bytes = as_port_bytes(ports, port);
    if (bytes > 0 && (start == 0 || start % as_dtype_bytes(tensor->dtype) != 0) &&
        !as_input_steers(ports->network, port)) {
        return as_fail(error, AS_INVALID_ARGUMENT, tensor->name, "the pointer for \"%s\" is %s", tensor->name,
                       start ? "not aligned to its elements" : "NULL");
    }
    for (int32_t other = 0; other < port && tensor->kind == AS_TENSOR_OUTPUT && bytes > 0; other++) {
        uint64_t other_start = ports->pointers[other];
        uint64_t other_bytes = as_port_bytes(ports, other);
        if (other_bytes > 0 && start < other_start + other_bytes && other_start < start + bytes) {
            return as_fail(error, AS_INVALID_ARGUMENT, tensor->name, "the output \"%s\" overlaps \"%s\"",
                           tensor->name, as_port_tensor(ports->network, other)->name);
        }
    }
    return AS_OK;
}

as_status as_check_pointers(const as_call_ports *ports, int32_t stage, as_error *error) {
    const as_network *network = ports->network;
    int32_t count = stage == as_last_stage(network) ? as_first_size_input(network) : network->input_count;
    for (int32_t port = 0; port < count; port++) {
        AS_TRY(check_pointer(ports, port, error));
    }
    return AS_OK;
}

bool as_has_results(const as_call_ports *ports) {
    for (int32_t port = ports->network->input_count; port < as_first_size_input(ports->network); port++) {
        if (as_port_bytes(ports, port) > 0) {
            return true;
        }
    }
    return false;
}

as_status as_check_results(const as_results *results, as_error *error) {
    as_results own = AS_RESULTS_INIT;
    AS_TRY(as_options_copy(&own, results, "as_results", error));
    if (!own.pointers) {
        return as_fail(error, AS_INVALID_ARGUMENT, "outputs", "outputs is NULL");
    }
    if (!own.ports || (!own.capacities && !own.make_room)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "results",
                       "the results need ports, and capacities or make_room");
    }
    return AS_OK;
}

as_status as_take_outputs(const as_call_ports *ports, const as_results *results, as_error *error) {
    const as_network *network = ports->network;
    for (int32_t i = 0; i < network->output_count; i++) {
        results->ports[i] =
            as_describe_port(network, network->outputs[i], ports->values, as_last_stage(network));
    }
    if (results->make_room && !results->make_room(results->context, results)) {
        return as_fail(error, AS_CANCELLED, "make_room", "the caller made no room for the outputs");
    }
    for (int32_t i = 0; i < network->output_count; i++) {
        const as_port *port = &results->ports[i];
        if (results->capacities && port->bytes > results->capacities[i]) {
            return as_fail(error, AS_LIMIT_EXCEEDED, port->name,
                           "the output \"%.100s\" needs %zu bytes, and its capacity is %zu", port->name,
                           port->bytes, results->capacities[i]);
        }
        ports->pointers[network->input_count + i] = (uintptr_t)results->pointers[i];
    }
    return AS_OK;
}
