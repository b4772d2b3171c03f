/* Ragged batches of a network with one input and one output, on test_device(). */
#ifndef AS_TESTS_MODEL_BATCH_H
#define AS_TESTS_MODEL_BATCH_H

#include "core/network/network.h"
#include "native/runtime/trial/buffer.h"

typedef struct test_item {
    int64_t axes[AS_MAX_AXES];
    as_buffer input, output; /* between guards */
    void *input_pointer, *output_pointer;
    as_port port;
    as_results results;
    bool is_poisoned;
} test_item;

typedef struct test_batch {
    as_network *network;
    test_item *items;
    int32_t count;
} test_batch;

test_batch batch_new(as_network *network, int32_t count);
/* Gives the item these axes, and seeded data. */
void batch_set(test_batch *batch, int32_t index, const int64_t *axes);
/* Makes its input all NaN. Its result is then not compared. */
void batch_poison(test_batch *batch, int32_t index);
as_status batch_run(test_batch *batch, as_session *session);
/* Compares each item with a call of its own, and checks the guards. */
void batch_check(const test_batch *batch);
void batch_free(test_batch *batch);

#endif
