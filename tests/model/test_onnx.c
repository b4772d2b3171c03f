/* ONNX files: whole, damaged, with their weights elsewhere, and with no memory to read them. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/passes/compile.h"
#include "native/system/file.h"
#include "tests/model/sketch.h"
#include "tests/support/allocations.h"
#include "tests/support/protobuf.h"

/* y = Relu(Conv(x, w)) with its first axis squeezed in an If, as PyTorch writes it. x is 1 by 2 by frames. */
static as_text model_with(const char *weights, int opset) {
    as_text bytes = {0};
    protobuf_print(&bytes,
                   "1:8 8{2:%d} 7{"
                   " 1{1'x' 1'w' 2'c' 3'first\xff\n' 4'Conv' 5{1'pads' 8:0 8:1}} 1{1'c' 2'r' 4'Relu'}"
                   " 1{1'r' 2'n' 4'Shape' 5{1'end' 3:1}} 1{2'one' 4'Constant' 5{1'value' 5{1:1 2:7 7:1}}}"
                   " 1{1'n' 1'one' 2'e' 4'Equal'}"
                   " 1{1'e' 2'y' 4'If' 5{1'else_branch' 6{1{1'r' 2'b' 4'Unknown'} 12{1'b'}}}"
                   "   5{1'then_branch' 6{1{1'r' 1'zero' 2'a' 4'Squeeze'} 5{1:1 2:7 7:0 8'zero'} 12{1'a'}}}}"
                   " 5{1:1 1:2 1:1 8'w' %s}"
                   " 11{1'x' 2{1{1:1 2{1{1:1} 1{1:2} 1{2'2*frames'}}}}} 11{1'w'} 12{1'y'}}",
                   opset, weights);
    return bytes;
}

#define INLINE_WEIGHTS "2:1 4=2 4=-1"
#define EXTERNAL(location, offset) "2:1 14:1 13{1'location' 2'" location "'} 13{1'offset' 2'" offset "'}"

static void write_file(const char *name, const void *data, size_t bytes) {
    CHECK_OK(as_file_replace(test_scratch_path(name), data, bytes, false, &test_error));
}

static as_status load(const char *weights, int opset, as_network **out) {
    check_context("%s", weights);
    as_text bytes = model_with(weights, opset);
    CHECK_OK(as_folder_create(test_scratch_path("model/sub"), &test_error));
    write_file("model/m.onnx", bytes.data, bytes.bytes);
    as_text_release(&bytes);
    return as_network_from_onnx(test_scratch_path("model/m.onnx"), NULL, out, &test_error);
}

static void check_runs(as_network *network) {
    result got = run_network(network, test_device(), (int64_t[]){2}, (float[]){1, 2, 5, 1});
    CHECK(got.port.rank == 2 && got.port.dims[0] == 1 && got.port.dims[1] == 3);
    CHECK_NEAR(relative_error(&got, (double[]){0, 3, 0}), 0, 0);
    free(got.values);
    as_network_destroy(network);
}

TEST(weights_of_any_float_type_and_odd_names) {
    const char *const forms[] = {INLINE_WEIGHTS, "2:10 5:16384 5:48128", "2:16 5:16384 5:49024"};
    for (size_t i = 0; i < AS_COUNT(forms); i++) {
        as_network *network;
        CHECK_OK(load(forms[i], 17, &network));
        CHECK_INT(network->input_count, 1);
        CHECK_TEXT(network->axes[0], "x_2");
        CHECK_TEXT(network->layers[1].name, "first\\xff\\x0a");
        check_runs(network);
    }
}

TEST(faulty_files_say_why) {
    as_network *network;
    CHECK_STATUS(load(INLINE_WEIGHTS, 6, &network), AS_UNSUPPORTED);
    CHECK_CONTAINS(test_error.message, "m.onnx: the model has opset 6; export it with one from 7 to 27");
    CHECK_STATUS(load("2:1 4=2", 17, &network), AS_INVALID_MODEL);
    CHECK_CONTAINS(test_error.message, "\"w\" has 4 bytes of data, but its shape needs 8");
    CHECK_STATUS(load("1:-1 2:1", 17, &network), AS_INVALID_MODEL);
    CHECK_CONTAINS(test_error.message, "negative, or make more than 2^39");
    CHECK_STATUS(load("2:5 9'abcd'", 17, &network), AS_UNSUPPORTED);
    CHECK_CONTAINS(test_error.message, "\"w\" is not of f16");
    CHECK_STATUS(as_network_from_onnx(test_scratch_path("absent.onnx"), NULL, &network, &test_error),
                 AS_IO_ERROR);
}

static as_status lower_ifs(const char *then_branch) {
    as_text file = {0};
    as_network *network;
    protobuf_print(&file,
                   "8{2:17} 7{5{2:9 5:0 8'no'} 5{2:9 5:1 8'yes'} 11{1'x' 2{1{1:1 2{}}}} 12{1'y'}"
                   " 1{1'no' 2'y' 4'If' 5{1'then_branch' 6{%s}} 5{1'else_branch' 6{12{1'x'}}}}}",
                   then_branch);
    as_status status = as_compile_onnx(file.data, file.bytes, "ifs", NULL,
                                       &(as_compile_options){AS_PRECISION_F32, .passes.verifies = true},
                                       &network, &test_error);
    as_network_free(network);
    as_text_release(&file);
    return status;
}

TEST(nothing_inside_a_branch_that_is_not_taken_counts) {
    CHECK_OK(lower_ifs("1{1'yes' 2'a' 4'If' 5{1'then_branch' 6{1{1'x' 2'b' 4'Unknown'} 12{1'b'}}}"
                       " 5{1'else_branch' 6{12{1'x'}}}} 12{1'a'}"));
    CHECK_STATUS(lower_ifs("12{1'x'} 12{1'x'}"), AS_INVALID_MODEL);
    CHECK_CONTAINS(test_error.message, "If \"y\": its then_branch must be a graph with as many outputs");
}

TEST(external_weights_come_only_from_inside_the_folder) {
    const float data[] = {0, 2, -1};
    as_network *network;
    CHECK_STATUS(load(EXTERNAL("sub/w.data", "4"), 17, &network), AS_IO_ERROR);
    write_file("model/sub/w.data", data, sizeof data);
    write_file("model.data", data, sizeof data);
    CHECK(symlink("sub/w.data", test_scratch_path("model/inside")) == 0);
    CHECK(symlink("../model.data", test_scratch_path("model/outside")) == 0);
    CHECK(symlink("..", test_scratch_path("model/up")) == 0);
    CHECK(mkfifo(test_scratch_path("model/pipe"), 0600) == 0);
    CHECK_OK(load(EXTERNAL("sub/w.data", "4"), 17, &network));
    check_runs(network);
    CHECK_OK(load(EXTERNAL("./inside", "4"), 17, &network));
    check_runs(network);

    as_text absolute = {0};
    as_text_print(&absolute, EXTERNAL("%s", "4"), test_scratch_path("model.data"));
    const char *const refused[][2] = {
        {EXTERNAL("../model.data", "4"), "outside its folder"},
        {EXTERNAL("sub/../../model.data", "4"), "outside its folder"},
        {absolute.data, "outside its folder"},
        {EXTERNAL("outside", "4"), "outside its folder"},
        {EXTERNAL("up/model.data", "4"), "outside its folder"},
        {EXTERNAL("pipe", "4"), "not a regular file"},
        {EXTERNAL("sub/w.data", "5"), "which has only 12"},
        {EXTERNAL("sub/w.data", "-4"), "needs a location, an offset and a length"},
    };
    for (size_t i = 0; i < AS_COUNT(refused); i++) {
        CHECK_STATUS(load(refused[i][0], 17, &network), AS_INVALID_MODEL);
        CHECK_CONTAINS(test_error.message, refused[i][1]);
    }
    as_text_release(&absolute);
}

static as_status lower(const as_text *file, size_t bytes, uint64_t *fingerprint) {
    char *exact = malloc(bytes + !bytes); /* so that a sanitizer sees any read past the end */
    CHECK(exact && file->data);
    memcpy(exact, file->data, bytes);
    as_network *network;
    as_status status = as_compile_onnx(exact, bytes, "model", NULL,
                                       &(as_compile_options){AS_PRECISION_F16, .passes.verifies = true},
                                       &network, &test_error);
    CHECK(status == AS_OK ? network != NULL : !network && *test_error.message);
    if (network && fingerprint) {
        *fingerprint = network->fingerprint;
    }
    as_network_free(network);
    free(exact);
    return status;
}

TEST(without_its_external_weights_a_model_has_the_same_layers) {
    as_text files[] = {model_with(INLINE_WEIGHTS, 17), model_with(EXTERNAL("w.data", "0"), 17)};
    uint64_t fingerprints[2] = {1, 2};
    for (int i = 0; i < 2; i++) {
        CHECK_OK(lower(&files[i], files[i].bytes, &fingerprints[i]));
        as_text_release(&files[i]);
    }
    CHECK(fingerprints[0] == fingerprints[1]);
}

TEST(damaged_files_are_refused_or_read) {
    as_text file = model_with(INLINE_WEIGHTS, 17);
    for (size_t bytes = 0; bytes < file.bytes; bytes++) {
        CHECK_STATUS(lower(&file, bytes, NULL), AS_INVALID_MODEL);
    }
    for (size_t bit = 0; bit < 8 * file.bytes; bit++) {
        unsigned char *byte = (unsigned char *)file.data + bit / 8;
        *byte ^= 1 << bit % 8;
        CHECK(lower(&file, file.bytes, NULL) != AS_OUT_OF_MEMORY);
        *byte ^= 1 << bit % 8;
    }
    as_text_release(&file);
}

TEST(each_allocation_may_fail) {
    as_text file = model_with(EXTERNAL("spare.data", "0"), 17);
    write_file("spare.onnx", file.data, file.bytes);
    write_file("spare.data", (float[]){2, -1}, 8);
    as_text_release(&file);
    const char *path = test_scratch_path("spare.onnx");
    int64_t held_blocks = allocations_held().blocks;
    int64_t turn = 0;
    for (bool failed = true; failed; turn++) {
        as_network *network;
        allocation_refusal = (refusal){.after = turn, .times = 1};
        as_status status = as_network_from_onnx(path, NULL, &network, &test_error);
        failed = allocations_allow() > 0;
        check_context("allocation %d", (int)turn);
        CHECK_STATUS(status, failed ? AS_OUT_OF_MEMORY : AS_OK);
        as_network_destroy(network);
        CHECK_INT(allocations_held().blocks, held_blocks);
    }
    CHECK(turn > 100);
}
