#include "native/runtime/trial/ports.h"

#include "core/base/hash.h"
#include "native/api/ports.h"
#include "native/runtime/session/session.h"

static int32_t port_count(const as_network *network) {
    return network->input_count + network->output_count;
}

as_status as_ports_create(as_lab *lab, const as_network *network, as_ports *out, as_error *error) {
    size_t count = (size_t)port_count(network);
    *out = (as_ports){.lab = lab, .network = network};
    out->shapes = AS_NEW(&out->arena, as_port, count);
    out->pointers = (void **)as_arena_allocate(&out->arena, count, sizeof(void *));
    out->capacities = AS_NEW(&out->arena, size_t, count);
    return out->shapes && out->pointers && out->capacities ? AS_OK : as_fail_memory(error);
}

void as_ports_release(as_ports *ports) {
    for (int32_t i = 0; ports->pointers && i < port_count(ports->network); i++) {
        as_device_free(ports->lab->device, ports->pointers[i], ports->lab->stream);
    }
    as_arena_release(&ports->arena);
    *ports = (as_ports){0};
}

as_status as_ports_reserve(as_ports *ports, const int64_t *axes, as_error *error) {
    const as_network *network = ports->network;
    as_lab *lab = ports->lab;
    AS_TRY(as_describe_all_ports(network, axes, ports->shapes, error));
    for (int32_t i = 0; i < port_count(network); i++) {
        const as_port *shape = &ports->shapes[i];
        if (shape->bytes <= ports->capacities[i]) {
            continue;
        }
        as_device_free(lab->device, ports->pointers[i], lab->stream);
        ports->pointers[i] = NULL;
        ports->capacities[i] = 0;
        AS_TRY(as_device_allocate(lab->device, shape->bytes, lab->stream, &ports->pointers[i], error));
        ports->capacities[i] = shape->bytes;
        /* Integers are all 0, which is valid whatever they index or count. */
        as_fill_random fill = {.data = ports->pointers[i],
                               .count = (int64_t)(shape->bytes / as_dtype_bytes(shape->dtype)),
                               .seed = as_mix((uint64_t)i),
                               .dtype = shape->dtype,
                               .scale = 1};
        AS_TRY(as_lab_fill(lab, &fill, error));
    }
    return AS_OK;
}

as_item as_ports_item(const as_ports *ports, const int64_t *axes, as_results *results) {
    int32_t first = ports->network->input_count;
    *results = (as_results){sizeof *results, ports->pointers + first, ports->capacities + first,
                            .ports = ports->shapes + first};
    return (as_item){axes, (const void *const *)ports->pointers, results->pointers,
                     ports->network->data_axis_count > 0 ? results : NULL};
}

as_status as_ports_run(const as_ports *ports, as_session *session, const int64_t *axes, as_error *error) {
    as_results results;
    as_item item = as_ports_item(ports, axes, &results);
    session->has_made_up_inputs = true;
    return item.results
               ? as_session_run_sized(session, axes, item.inputs, &results, ports->lab->stream, error)
               : as_session_run(session, axes, item.inputs, item.outputs, ports->lab->stream, error);
}

as_status as_ports_run_many(const as_lab *lab, as_session *session, const as_item *items, int32_t count,
                            as_error *error) {
    session->has_made_up_inputs = true;
    return as_session_run_many(session, items, count, lab->stream, error);
}
