/* How the cost of a model grows with its size: from reading, through lowering and fusion, to a first call. */
#include <stdio.h>

#include "native/runtime/session/session.h"
#include "tests/bench/scaling/scaling.h"
#include "tests/limits/model_inputs.h"

enum {
    FRAMES = 8
};

#define CONV(from, to) FILTER("w%1$d") " 1{1'" from "' 1'w%1$d' 2'" to "' 4'Conv'}"

static as_text residual_chain(int32_t count) {
    return chain_model(
        "", CONV("v%1$d", "c%1$d") " 1{1'c%1$d' 1'v%1$d' 2's%1$d' 4'Add'} 1{1's%1$d' 2'v%2$d' 4'Relu'}",
        count);
}

static as_text pointwise_chain(int32_t count) {
    return chain_model("", "5{2:1 4=%1$d 8'c%1$d'} 1{1'v%1$d' 1'c%1$d' 2'v%2$d' 4'Add'}", count);
}

static as_text reshape_chain(int32_t count) {
    return chain_model(INTEGER("rest", "-1"),
                       "1{1'v%1$d' 2's%1$d' 4'Shape' 5{1'end' 3:2}}"
                       " 1{1's%1$d' 1'rest' 2't%1$d' 4'Concat' 5{1'axis' 3:0}}"
                       " 1{1'v%1$d' 1't%1$d' 2'v%2$d' 4'Reshape'}",
                       count);
}

static as_text lengthening_chain(int32_t count) {
    return chain_model(FILTER("w"), "1{1'v%1$d' 1'w' 2'v%2$d' 4'Conv' 5{1'pads' 8:0 8:1}}", count);
}

static as_text joined_fan(int32_t count) {
    return fan_model("", CONV("v0", "b%1$d"), "4'Concat' 5{1'axis' 3:1}", count);
}

static as_text summed_fan(int32_t count) {
    return fan_model("", CONV("v0", "b%1$d"), "4'Sum'", count);
}

static as_text pointwise_fan(int32_t count) {
    return fan_model("1{1'v0' 2'r' 4'Relu'}", "5{2:1 4=%1$d 8'c%1$d'} 1{1'r' 1'c%1$d' 2'b%1$d' 4'Mul'}",
                     "4'Max'", count);
}

static as_text ports(int32_t count) {
    return chain_model("", INPUT("x%1$d") " 1{1'v%1$d' 1'x%1$d' 2'v%2$d' 4'Add'} 12{1'x%1$d'}", count);
}

static as_text initializers(int32_t count) {
    return fan_model("", FILTER("b%d"), "4'Concat' 5{1'axis' 3:0}", count);
}

static void append_zeros(as_text *out, int32_t floats) {
    static const float zeros[1000];
    for (int32_t i = 0; i < floats; i += (int32_t)AS_COUNT(zeros)) {
        as_text_append(out, (const char *)zeros, sizeof zeros);
    }
}

static as_text weights(int32_t count) {
    as_text data = {0};
    as_text tensor = {0};
    as_text graph = {0};
    append_zeros(&data, count);
    protobuf_print(&tensor, "1:%d 1:1 1:8 2:1 8'w'", count / 8);
    protobuf_wrap(&tensor, 9, &data);
    protobuf_wrap(&graph, 5, &tensor);
    protobuf_print(&graph, "1{1'v0' 1'w' 2'y' 4'Conv'}");
    return model_of(&graph, "y");
}

static as_text array(int32_t count, bool fortran_order) {
    char shape[32];
    snprintf(shape, sizeof shape, "%d, 1000", count / 1000);
    as_text file = npy_header(shape, fortran_order);
    append_zeros(&file, count);
    return file;
}

static as_text c_array(int32_t count) {
    return array(count, false);
}

static as_text fortran_array(int32_t count) {
    return array(count, true);
}

static as_status call_once(const as_network *network, as_session *session, as_error *error) {
    const int64_t axes[] = {FRAMES};
    int32_t count = network->input_count + network->output_count;
    as_arena arena = {0};
    as_port *ports = AS_NEW(&arena, as_port, (size_t)count);
    void **memory = (void **)as_arena_allocate(&arena, (size_t)count, sizeof(void *));
    CHECK(ports && memory);
    CHECK_OK(as_network_ports(network, axes, ports, ports + network->input_count, &test_error));
    for (int32_t i = 0; i < count; i++) {
        memory[i] = as_arena_allocate(&arena, ports[i].bytes, 1);
        CHECK(memory[i]);
    }
    as_status status = as_session_run(session, axes, (const void *const *)memory,
                                      memory + network->input_count, NULL, error);
    as_arena_release(&arena);
    return status;
}

static as_status run(const as_text *input, as_branching branching, as_error *error) {
    as_network *network;
    as_device *device;
    as_session *session;
    AS_TRY(network_of(input, &network, error));
    CHECK_OK(
        as_device_open("cpu", &(as_device_options){sizeof(as_device_options), 1, ""}, &device, &test_error));
    as_status status = as_session_open(network, device, NULL, NULL, branching, &session, error);
    if (status == AS_OK) {
        status = call_once(network, session, error);
    }
    as_session_destroy(session);
    as_device_close(device);
    as_network_free(network);
    return status;
}

static as_status run_model(const as_text *input, as_error *error) {
    return run(input, AS_BRANCH_AS_MEASURED, error);
}

static as_status run_model_side_by_side(const as_text *input, as_error *error) {
    return run(input, AS_BRANCH_ALWAYS, error);
}

int main(int argc, char **argv) {
    static const dimension dimensions[] = {
        {"chain: residual blocks", residual_chain, run_model, 2000},
        {"chain: element-wise nodes", pointwise_chain, run_model, 6000},
        {"chain: reshapes by computed sizes", reshape_chain, run_model, 8000},
        {"chain: layers of distinct lengths", lengthening_chain, run_model, 390},
        {"fan: convolutions into a Concat", joined_fan, run_model, 390},
        {"fan: convolutions into a Sum", summed_fan, run_model, 3000},
        {"fan: element-wise nodes into a Max", pointwise_fan, run_model, 3000},
        {"fan: convolutions side by side", joined_fan, run_model_side_by_side, 200},
        {"inputs and outputs", ports, run_model, 190},
        {"initializers", initializers, run_model, 6000},
        {"weights", weights, run_model, 2000000},
        {".npy: elements in C order", c_array, read_npy, 2000000},
        {".npy: elements in Fortran order", fortran_array, read_npy, 2000000},
    };
    return scaling_main(dimensions, AS_COUNT(dimensions), argc, argv);
}
