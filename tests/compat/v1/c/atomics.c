/* anyshape/atomics.h: each call on four lanes, of which two share a cell and one is masked off. */
#include <anyshape/atomics.h>

#include "client.h"

enum {
    LANES = 4
};

static bool are(const int32_t *got, int32_t a, int32_t b, int32_t c, int32_t d) {
    return got[0] == a && got[1] == b && got[2] == c && got[3] == d;
}

int main(void) {
    as_device *device = open_cpu();
    int32_t cells[] = {10, 20, 30, 40};
    int32_t old[LANES];
    const int32_t values[LANES] = {1, 2, 3, 4};
    as_lanes lanes = AS_LANES_INIT;
    lanes.index_dtype = AS_I32;
    lanes.count = LANES;
    lanes.base = cells;
    lanes.length = 4;
    lanes.indices = (int32_t[]){2, 0, 2, 99};
    lanes.mask = (uint8_t[]){1, 1, 1, 0};

    TRY(as_atomic_load(device, &lanes, sizeof *cells, values, old, NULL, &error));
    EXPECT(are(old, 30, 10, 30, 4));
    TRY(as_atomic_update(device, &lanes, AS_ATOMIC_ADD, AS_I32, AS_ORDER_ACQ_REL, values, old, NULL, &error));
    EXPECT(are(old, 30, 10, 31, 0) && are(cells, 12, 20, 34, 40));
    TRY(as_atomic_compare_swap(device, &lanes, sizeof *cells, AS_ORDER_RELAXED, (int32_t[]){0, 12, 34, 0},
                               values, old, NULL, &error));
    EXPECT(are(old, 34, 12, 34, 0) && are(cells, 2, 20, 3, 40));
    TRY(as_atomic_reduce(device, &lanes, AS_ATOMIC_MIN, AS_I32, values, NULL, &error));
    EXPECT(are(cells, 2, 20, 1, 40));
    TRY(as_atomic_store(device, &lanes, sizeof *cells, (int32_t[]){5, 6, 7, 8}, NULL, &error));
    EXPECT(are(cells, 6, 20, 7, 40));

    lanes.mask = NULL;
    EXPECT(as_atomic_store(device, &lanes, sizeof *cells, values, NULL, &error) == AS_INDEX_OUT_OF_RANGE);
    EXPECT(strcmp(error.path, "lanes.indices[3]") == 0 && are(cells, 6, 20, 7, 40));
    TRY(as_atomic_check(device, &(uint64_t){0}, NULL, &error));
    as_device_close(device);
    return 0;
}
