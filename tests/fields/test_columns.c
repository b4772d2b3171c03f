/* The fused middle of a filter, by itself, at each of its lengths. */
#include "native/fields/backend.h"
#include "tests/arrays/helpers.h"
#include "tests/fields/dft.h"

/* The second tile has one column of the plane. The columns beyond it must stay as they are. */
static void check_length(int64_t length, bool takes_root) {
    const int64_t batch = length < 1024 ? 2 : 1;
    const int width = AS_BLOCK_COLUMNS((int)length) + 1;
    const int pitch = width + 2;
    as_array *planes = random_array(AS_C64, SHAPE(batch, length, pitch));
    double complex *factors = values_of(random_array(AS_F32, SHAPE(length, width)));
    for (int64_t i = 0; takes_root && i < length * width; i++) {
        factors[i] = cabs(factors[i]);
    }
    double complex *want = values_of(planes);
    for (int64_t i = 0; i < batch * width; i++) {
        double complex *column = want + i / width * length * pitch + i % width;
        dft_line(column, length, pitch, -1);
        for (int64_t k = 0; k < length; k++) {
            double complex factor = factors[k * width + i % width];
            column[k * pitch] *= (takes_root ? csqrt(factor) : factor) / (double)length;
        }
        dft_line(column, length, pitch, 1);
    }

    as_call call;
    CHECK_OK(as_call_begin(&call, planes, "planes", NULL, &test_error));
    as_array *on_device = array_of(AS_F32, SHAPE(length, width), factors);
    as_columns_arguments job = {planes->data, on_device->data, width,
                                pitch,        takes_root,      1.0f / (float)length};
    if (call.backend->can_filter_columns(&call, length)) {
        CHECK_OK(call.backend->filter_columns(&call, batch, length, &job));
        CHECK_VALUES(planes, want, 3e-6);
    } else {
        CHECK(AS_COLUMN_SHARED_BYTES(length) > call.device->target.shared_bytes);
    }
    release_all();
}

TEST(columns_match_the_direct_transform) {
    bool takes_root = false;
    for (int64_t length = AS_COLUMN_MIN_LENGTH; length <= AS_COLUMN_MAX_LENGTH; length *= 2) {
        check_context("length %d", (int)length);
        check_length(length, takes_root);
        takes_root = !takes_root;
    }
}
