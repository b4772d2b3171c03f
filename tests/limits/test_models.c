/* Each limit of docs/limits.md on models and arrays: the refusal names it, and comes within a cap. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "anyshape/model.h"
#include "core/import/model.h"
#include "core/ir/steps.h"
#include "native/model/npy.h"
#include "native/system/file.h"
#include "tests/limits/model_inputs.h"
#include "tests/support/device.h"

#define PASS_ON " 1{1'v%1$d' 2'v%2$d' 4'Identity'}"
#define LENGTH "1{1'v0' 2's0' 4'Shape' 5{1'start' 3:2}}"
#define EXTERNAL(name, length, location)                                                                     \
    " 5{1:" length " 2:1 8'" name "' 14:1 13{1'location' 2'" location "'}}"

static void check_refused(as_text model, caps most, const char *limit) {
    check_stops(lower_model, model, most, AS_LIMIT_EXCEEDED, limit);
}

static void check_passes(as_text model) {
    CHECK_OK(cost_of(lower_model, &model, large).status);
    as_text_release(&model);
}

/* The fields `start` and then `item` repeated, beside an input that is also the output. */
static as_text model_with(const char *start, const char *item, int32_t count) {
    as_text graph = {0};
    protobuf_print(&graph, "%s", start);
    repeat_fields(&graph, item, count);
    return model_of(&graph, "v0");
}

TEST(lists) {
    check_passes(chain_model("", PASS_ON, AS_MAX_NODES));
    check_refused(model_with("", "1{}", AS_MAX_NODES + 1), large, "at most 262144 nodes");
    check_refused(model_with("", "5{}", AS_MAX_NODES + 1), large, "at most 262144 constants");
    check_refused(model_with("", "11{}", AS_MAX_NODES), large, "at most 262144 inputs");
    check_refused(model_with("", "12{}", AS_MAX_NODES), usual, "at most 262144 outputs");
    check_refused(model_with("", "1{5{} 5{} 5{} 5{} 5{} 5{} 5{} 5{}}", AS_MAX_NODES), large,
                  "at most 1048576 inputs, outputs and attributes");
    check_refused(fan_model("", "", "4'Sum'", AS_MAX_NODE_PARTS), large,
                  "at most 1048576 inputs, outputs and attributes");
    check_refused(model_with("", "11{1'x%d' 2{1{1:1 2{1{}}}}}", AS_MAX_AXES), usual, "at most 16 free axes");
}

static as_text nested_ifs(int depth) {
    as_text nodes = {0};
    for (int i = 0; i < depth; i++) {
        as_text_print(&nodes, "1{1'yes' 2'r%d' 4'If' 5{1'else_branch' 6{12{1'v0'}}} 5{1'then_branch' 6{", i);
    }
    for (int i = 0; i < depth; i++) {
        as_text_print(&nodes, " 12{1'v0'}}}}");
    }
    as_text model = model_with(nodes.data, INTEGER("yes", "1"), 1);
    as_text_release(&nodes);
    return model;
}

TEST(nesting) {
    check_passes(nested_ifs(8));
    check_refused(nested_ifs(9), usual, "may be nested at most 8 deep");
}

/* Function i calls function i - 1 as often as `body` says, and the graph calls the last. */
static as_text calling_model(const char *body, int32_t count) {
    as_text graph = {0};
    protobuf_print(&graph, "1{1'v0' 2'y' 4'F%d' 7'own'}", count);
    as_text model = model_of(&graph, "y");
    protobuf_print(&model, "25{1'F0' 10'own' 4'a' 5'c' 7{1'a' 2'c' 4'Identity'}}");
    repeat_fields(&model, body, count);
    return model;
}

TEST(functions) {
    const char *once = "25{1'F%2$d' 10'own' 4'a' 5'c' 7{1'a' 2'c' 4'F%1$d' 7'own'}}";
    const char *twice =
        "25{1'F%2$d' 10'own' 4'a' 5'c' 7{1'a' 2'b' 4'F%1$d' 7'own'} 7{1'b' 2'c' 4'F%1$d' 7'own'}}";
    check_passes(calling_model(once, 31));
    check_refused(calling_model(once, 32), usual, "nested at most 32 deep");
    check_refused(calling_model(twice, 30), large, "functions may expand to at most 4194304");
}

TEST(sparse_tensors) {
    check_passes(model_with("15{1{1:0 2:1 8'w'} 3:1048576}", "", 0));
    check_refused(model_with("15{1{1:0 2:1 8'w'} 3:33554432}", "", 0), usual,
                  "at most 16 elements for each byte of the file");
}

TEST(nodes_in_reverse_order_do_not_deepen_the_stack) {
    as_text graph = {0};
    for (int32_t i = AS_MAX_NODES - 1; i >= 0; i--) {
        protobuf_print(&graph, PASS_ON, i, i + 1);
    }
    check_passes(model_of(&graph, "v262144"));
}

/* The node that has the name becomes thousands of layers. */
static as_text named_concat(int name_bytes) {
    as_text join = {0};
    as_text_print(&join, "4'Concat' 5{1'axis' 3:1} 3'%0*d'", name_bytes, 0);
    as_text model = fan_model("", "1{1'v0' 2'b%d' 4'Identity'}", join.data, 4096);
    as_text_release(&join);
    return model;
}

TEST(names) {
    as_text longest = named_concat(AS_MAX_NAME_BYTES);
    CHECK_OK(cost_of(lower_model, &longest, usual).status);
    as_text_release(&longest);
    check_refused(named_concat(AS_MAX_NAME_BYTES + 1), usual, "a name may have at most 16384 bytes");
}

TEST(operations_and_layers) {
    const char *relu = "1{1'v%1$d' 2'v%2$d' 4'Relu'}";
    const char *softmax = "1{1'v%1$d' 2'v%2$d' 4'Softmax'}";
    check_passes(chain_model("", relu, AS_MAX_IR_STEPS));
    check_refused(chain_model("", relu, AS_MAX_IR_STEPS + 1), large, "at most 65536 operations");
    check_passes(chain_model("", softmax, AS_MAX_LAYERS));
    check_refused(chain_model("", softmax, AS_MAX_LAYERS + 1), large, "at most 32768 layers");
    check_refused(model_with(FILTER("c"), "1{1'c' 2'r%d' 4'Mish'}", 200000), large,
                  "at most 524288 tensors before fusion");
}

TEST(tensors) {
    check_passes(model_with("", INPUT("x%d"), AS_MAX_TENSORS - 2));
    check_refused(model_with("", INPUT("x%d"), AS_MAX_TENSORS - 1), large, "at most 131072 tensors");
}

TEST(tensor_bytes) {
    const char *limit = "a tensor may have at most 2^42 bytes";
    check_passes(model_with("11{1'x' 2{1{1:1 2{1{1:1048576} 1{1:1048576}}}}}", "", 0));
    check_refused(model_with("11{1'x' 2{1{1:1 2{1{1:1048576} 1{1:1048577}}}}}", "", 0), usual, limit);
    check_refused(model_with("11{1'x' 2{1{1:1 2{1{1:9223372036854775807}}}}}", "", 0), usual, limit);
    check_refused(
        model_with(INTEGER("n", "4398046511104") FILTER("c") " 1{1'c' 1'n' 2'y' 4'Expand'} 12{1'y'}", "", 0),
        usual, limit);
    check_stops(read_npy, npy_header("1048576, 1048577", false), usual, AS_LIMIT_EXCEEDED, limit);
    check_stops(read_npy, npy_header("1048576, 1048576", true), usual, AS_INVALID_ARRAY,
                "has 0 bytes of data");
}

TEST(computed_constants) {
    const char *limit = "at most 16 times the elements of those that it holds, and 16777216 more";
    const char *doubling = "1{1'c%1$d' 1'c%1$d' 2'c%2$d' 4'Concat' 5{1'axis' 3:0}}";
    check_refused(model_with(FILTER("c") INTEGER("n", "65536") " 1{1'c' 1'n' 2'e' 4'Expand'}",
                             "1{1'e' 2'r%d' 4'Exp'}", 1000),
                  large, limit);
    /* Past the budget the copies are left to the device. */
    check_passes(model_with(FILTER("c0"), doubling, 38));
    check_refused(
        model_with(
            INTEGER(
                "n",
                "274877906944") " 5{2:1 4=1 8'c'} 1{1'c' 1'n' 2'ones' 4'Expand'}"
                                " 11{1'x' 2{1{1:1 2{1{1:1} 1{1:4} 1{1:1}}}}}"
                                " 1{1'x' 1'ones' 1'ones' 2'y' 4'GroupNormalization' 5{1'num_groups' 3:2}}",
            "", 0),
        usual, limit);
}

TEST(arithmetic_on_sizes) {
    check_refused(model_with(LENGTH, "1{1's%1$d' 1's0' 2's%2$d' 4'Mul'}", AS_MAX_SIZE_ENTRIES), large,
                  "at most 65536 size expressions");
    check_refused(model_with(LENGTH INTEGER("n", "256")
                                 INTEGER("power", "62") " 1{1's0' 1'n' 2'many' 4'Expand'}",
                             "1{1'many' 1'power' 2'r%d' 4'Pow'}", 3000),
                  large, "at most 33554432 steps of arithmetic on sizes");
    check_stops(lower_model,
                model_with(INTEGER("n", "4097") INTEGER(
                               "one", "1") " 1{1'one' 1'n' 2'e' 4'Expand'} 1{1'v0' 1'e' 2'y' 4'Reshape'}",
                           "", 0),
                usual, AS_UNSUPPORTED, "must be a short list");
}

/* Each of some lengths must hold each of some indices, and half of those rules follow from no others. */
TEST(rules) {
    enum {
        LENGTHS = 400
    };
    as_text graph = {0};
    protobuf_print(&graph, LENGTH FILTER("c") INTEGER("big", "1000000") " 1{1's0' 1's0' 2'square' 4'Mul'}");
    repeat_fields(
        &graph,
        INTEGER("n%1$d", "%2$d") " 1{1's0' 1'n%1$d' 2'd%1$d' 4'Add'} 1{1'square' 1'd%1$d' 2'm%1$d' 4'Div'}"
                                 " 1{1'c' 1'm%1$d' 2'e%1$d' 4'Expand'} 1{1'big' 1'd%1$d' 2'i%1$d' 4'Div'}",
        LENGTHS);
    for (int i = 0; i < LENGTHS * LENGTHS; i++) {
        protobuf_print(&graph, "1{1'e%d' 1'i%d' 2'r%d' 4'Gather' 5{1'axis' 3:2}}", i / LENGTHS, i % LENGTHS,
                       i);
    }
    check_refused(model_of(&graph, "v0"), large, "at most 65536 rules");
}

TEST(sums_that_overflow_do_not_deepen_the_stack) {
    as_text graph = {0};
    protobuf_print(&graph, LENGTH INTEGER("most", "9223372036854775807"));
    repeat_fields(&graph, "1{1's%1$d' 1'most' 2's%2$d' 4'Add'}", 60000);
    protobuf_print(&graph, "1{1's60000' 2'negated' 4'Neg'}");
    check_passes(model_of(&graph, "v0"));
}

static as_status load_path(const as_text *path, as_error *error) {
    as_network *network;
    as_status status = as_network_from_onnx(path->data, NULL, &network, error);
    as_network_destroy(network);
    return status;
}

static as_status read_npy_path(const as_text *path, as_error *error) {
    as_npy array;
    return as_npy_read(path->data, AS_F32, &array, error);
}

/* Writes and releases the bytes, and gives the path. Zeros that take no room make up any more `file_bytes`.
 */
static as_text saved(const char *name, as_text bytes, off_t file_bytes) {
    as_text path = {0};
    as_text_print(&path, "%s", test_scratch_path(name));
    CHECK_OK(as_file_replace(path.data, bytes.data, bytes.bytes, false, &test_error));
    CHECK(file_bytes == 0 || truncate(path.data, file_bytes) == 0);
    as_text_release(&bytes);
    return path;
}

static void save_zeros(const char *name, off_t bytes) {
    as_text path = saved(name, (as_text){0}, bytes);
    as_text_release(&path);
}

TEST(file_sizes) {
    const off_t huge = ((off_t)1 << 31) + 1;
    check_stops(load_path, saved("huge.onnx", model_with("", "", 0), huge), usual, AS_LIMIT_EXCEEDED,
                "2147483648 bytes");
    check_stops(read_npy_path, saved("huge.npy", npy_header("1,", false), huge), usual, AS_INVALID_ARRAY,
                "its shape and type need 4");
    as_text header = npy_header("1,", false);
    memcpy(header.data + 8, &(uint16_t){10001}, 2);
    check_stops(read_npy, header, usual, AS_LIMIT_EXCEEDED, "the most is 10000");
}

TEST(external_data) {
    check_refused(model_with(EXTERNAL("w", "17179869185", "w.data"), "", 0), usual,
                  "at most 68719476736 bytes of external data");
    save_zeros("small.data", 1 << 20);
    check_stops(load_path, saved("m.onnx", model_with("", EXTERNAL("w%d", "262144", "small.data"), 1000), 0),
                usual, AS_LIMIT_EXCEEDED, "at most 4 times its size");

    /* Only what a tensor takes is read. */
    save_zeros("huge.data", (off_t)1 << 32);
    as_text path = saved("m.onnx", model_with(EXTERNAL("w", "1", "huge.data"), "", 0), 0);
    CHECK_OK(cost_of(load_path, &path, usual).status);
    as_text_release(&path);
}

TEST(external_files) {
    enum {
        MOST = 4096
    };
    for (int i = 0; i <= MOST; i++) {
        char name[32];
        snprintf(name, sizeof name, "%d.data", i);
        FILE *file = fopen(test_scratch_path(name), "w");
        CHECK(file && fclose(file) == 0);
    }
    check_stops(load_path, saved("m.onnx", model_with("", EXTERNAL("w%1$d", "0", "%1$d.data"), MOST + 1), 0),
                large, AS_LIMIT_EXCEEDED, "at most 4096 files");
}
