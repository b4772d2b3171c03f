/* Loading and saving a model that stays in its file, with each allocation refused in turn. */
#include <stdlib.h>
#include <unistd.h>

#include "anyshape/model.h"
#include "anyshape/saved.h"
#include "native/saved/protobuf.h"
#include "native/system/file.h"
#include "tests/support/allocations.h"
#include "tests/support/device.h"

/* The small model and a field that readers skip, which makes it so large that a network keeps its file. */
static void write_large_model(const char *large) {
    const size_t padding_bytes = (size_t)16 << 20;
    as_text file = {0};
    char *padding = calloc(padding_bytes, 1);
    CHECK(padding);
    CHECK_OK(as_file_read(FILES "model.onnx", SIZE_MAX, &file, &test_error));
    as_put_bytes_field(&file, 99, padding, padding_bytes);
    CHECK_OK(as_file_replace(large, file.data, file.bytes, false, &test_error));
    as_text_release(&file);
    free(padding);
}

static as_status load_and_save(const char *large) {
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.free_axes = &(as_free_axis){"x", 2, "time"};
    options.free_axis_count = 1;
    as_network *network;
    AS_TRY(as_network_from_onnx(large, &options, &network, &test_error));
    as_status status = as_network_save(network, NULL, test_scratch_path("saved"), &test_error);
    as_network_destroy(network);
    return status;
}

/* A network holds the second that it opens, so this changes if either is left open. */
static int sum_of_free_descriptors(void) {
    int first = dup(STDERR_FILENO);
    int second = dup(STDERR_FILENO);
    close(first);
    close(second);
    return first + second;
}

TEST(a_model_that_stays_in_its_file) {
    write_large_model(test_scratch_path("large.onnx"));
    int64_t held_blocks = allocations_held().blocks;
    int descriptors = sum_of_free_descriptors();
    bool failed = true;
    for (int64_t attempt = 0; failed; attempt++) {
        allocation_refusal = (refusal){.after = attempt, .times = 1};
        as_status status = load_and_save(test_scratch_path("large.onnx"));
        failed = allocations_allow() > 0;
        check_context("allocation %d", (int)attempt);
        CHECK_STATUS(status, failed ? AS_OUT_OF_MEMORY : AS_OK);
        CHECK_INT(allocations_held().blocks, held_blocks);
        CHECK_INT(sum_of_free_descriptors(), descriptors);
    }
}
