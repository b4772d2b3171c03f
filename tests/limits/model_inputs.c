#include "tests/limits/model_inputs.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/passes/compile.h"
#include "native/model/npy.h"

void repeat_fields(as_text *out, const char *format, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        protobuf_print(out, format, i, i + 1);
    }
}

as_text model_of(as_text *graph, const char *result) {
    as_text file = {0};
    protobuf_print(graph, INPUT("v0") " 12{1'%s'}", result);
    protobuf_print(&file, "1:10 8{2:21}");
    protobuf_wrap(&file, 7, graph);
    return file;
}

as_text chain_model(const char *start, const char *link, int32_t count) {
    char result[16];
    as_text graph = {0};
    snprintf(result, sizeof result, "v%d", count);
    protobuf_print(&graph, "%s", start);
    repeat_fields(&graph, link, count);
    return model_of(&graph, result);
}

as_text fan_model(const char *start, const char *branch, const char *join, int32_t count) {
    as_text graph = {0};
    as_text node = {0};
    protobuf_print(&graph, "%s", start);
    repeat_fields(&graph, branch, count);
    repeat_fields(&node, "1'b%d'", count);
    protobuf_print(&node, "2'y' %s", join);
    protobuf_wrap(&graph, 1, &node);
    return model_of(&graph, "y");
}

as_text npy_header(const char *shape, bool fortran_order) {
    as_text file = {0};
    as_text_append(&file, "\x93NUMPY\1\0\x76\0", 10);
    as_text_print(&file, "{'descr': '<f4', 'fortran_order': %s, 'shape': (%s)}",
                  fortran_order ? "True" : "False", shape);
    as_text_print(&file, "%*s\n", 127 - (int)file.bytes, "");
    return file;
}

as_status read_npy(const as_text *input, as_error *error) {
    FILE *file = fmemopen(input->data, input->bytes, "rb");
    as_npy array;
    CHECK(file);
    as_status status = as_npy_read_from(file, "the array", AS_F16, &array, error);
    fclose(file);
    free(array.data);
    return status;
}

as_status network_of(const as_text *input, as_network **out, as_error *error) {
    return as_compile_onnx(input->data, input->bytes, "model", NULL,
                           &(as_compile_options){.precision = AS_PRECISION_F32}, out, error);
}

as_status lower_model(const as_text *input, as_error *error) {
    as_network *network;
    as_status status = network_of(input, &network, error);
    as_network_free(network);
    return status;
}
