/* The kernels of native/device/utilities.h on the CPU. A block is a run of neighbouring elements. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "core/base/dtype.h"
#include "core/base/hash.h"
#include "core/base/integer.h"
#include "native/cpu/cpu_device.h"
#include "native/device/utilities.h"

enum {
    CHUNK = 1 << 15,
    BATCH = 256
};

static void write_table(as_pool *pool, const as_launch *launch) {
    (void)pool;
    const as_write_table *head = launch->argument;
    memcpy(head->table, head + 1, (size_t)head->count * sizeof(uint64_t));
}

static uint64_t random_bits(const as_fill_random *fill, int64_t index) {
    return as_mix(fill->seed + (uint64_t)index * 0x9E3779B97F4A7C15u);
}

static float random_value(const as_fill_random *fill, int64_t index) {
    int32_t bits = (int32_t)(random_bits(fill, index) >> 40);
    return fill->scale == 0 ? (float)(bits % 5 - 2) : (float)(bits - (1 << 23)) * 0x1p-23f * fill->scale;
}

static void fill_floats(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const as_fill_random fill = *(const as_fill_random *)context;
    float values[BATCH];
    for (; first < end; first += BATCH) {
        int64_t count = as_min(BATCH, end - first);
        for (int64_t i = 0; i < count; i++) {
            values[i] = random_value(&fill, first + i);
        }
        as_cpu_store(fill.data, (as_dtype)fill.dtype, first, 1, values, count);
    }
}

static void fill_integers(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const as_fill_random fill = *(const as_fill_random *)context;
    uint64_t low = (uint64_t)fill.low;
    for (int64_t i = first; i < end; i++) {
        uint64_t value = low + random_bits(&fill, i) % ((uint64_t)fill.high - low + 1);
        as_integer_store(fill.data, (as_dtype)fill.dtype, i, (int64_t)value);
    }
}

static void fill_random(as_pool *pool, const as_launch *launch) {
    as_fill_random fill = *(const as_fill_random *)launch->argument;
    as_pool_run(pool, fill.count, CHUNK,
                as_dtype_is_integer((as_dtype)fill.dtype) ? fill_integers : fill_floats, &fill);
}

static void compare_integer(const as_compare *compare, int64_t sample, as_difference *sum) {
    int64_t bytes = (int64_t)as_dtype_bytes((as_dtype)compare->dtype);
    int64_t at = sample * compare->step;
    const char *want = (const char *)compare->reference + sample * compare->reference_step * bytes;
    if (memcmp((const char *)compare->data + at * bytes, want, (size_t)bytes) != 0) {
        sum->largest_at = sum->inexact++ == 0 ? at : sum->largest_at;
        sum->largest = 1;
    }
}

static void compare_float(const as_compare *compare, int64_t sample, as_difference *sum) {
    int64_t at = sample * compare->step;
    double got = as_element_load(compare->data, (as_dtype)compare->dtype, as_slice_place(compare->slice, at));
    double want = as_element_load(compare->reference, (as_dtype)compare->reference_dtype,
                                  sample * compare->reference_step);
    double rounded;
    as_element_store(&rounded, (as_dtype)compare->dtype, 0, want);
    double nearest = as_element_load(&rounded, (as_dtype)compare->dtype, 0);
    if ((isnan(got) && isnan(want)) || (got == nearest && isinf(got))) {
        return;
    }
    double gap = isfinite(got - want) ? fabs(got - want) : INFINITY;
    double size = isfinite(want) ? fabs(want) : 0;
    sum->squares += gap * gap;
    sum->reference_squares += size * size;
    sum->largest_at = gap > sum->largest ? at : sum->largest_at;
    sum->largest = gap > sum->largest ? gap : sum->largest;
    sum->largest_reference = size > sum->largest_reference ? size : sum->largest_reference;
    sum->inexact += got != nearest;
}

static void compare_blocks(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const as_launch *launch = context;
    const as_compare *compare = launch->argument;
    bool is_float = as_dtype_is_float((as_dtype)compare->dtype);
    int64_t length = as_round_up(as_ceil_div(compare->count, launch->grid), compare->step);
    for (int64_t block = first; block < end; block++) {
        as_difference sum = {0};
        int64_t stop = as_min((block + 1) * length, compare->count);
        for (int64_t sample = block * length / compare->step; sample * compare->step < stop; sample++) {
            (is_float ? compare_float : compare_integer)(compare, sample, &sum);
        }
        for (int64_t i = block * length; i < stop && is_float; i++) {
            int64_t at = as_slice_place(compare->slice, i);
            sum.unwritten += compare->dtype == AS_F32 ? ((const uint32_t *)compare->data)[at] == UINT32_MAX
                                                      : ((const uint16_t *)compare->data)[at] == UINT16_MAX;
        }
        compare->results[block] = sum;
    }
}

static void compare(as_pool *pool, const as_launch *launch) {
    as_pool_run(pool, launch->grid, 16, compare_blocks, (void *)launch);
}

static void read_lines(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const volatile uint64_t *data = context;
    for (int64_t line = first; line < end; line++) {
        (void)data[line * 8];
    }
}

static void read_all(as_pool *pool, const as_launch *launch) {
    const as_read_all *buffer = launch->argument;
    as_pool_run(pool, buffer->bytes / 64, CHUNK, read_lines, buffer->data);
    /*
     * Lets the workers fall asleep, so that every timing starts from the same state, and so that they do not
     * spin on the CPUs of a library that is timed for comparison.
     */
    usleep(2 * AS_POOL_SPIN_US);
}

as_cpu_utility *as_cpu_find_utility(const char *entry) {
    static const struct {
        const char *entry;
        as_cpu_utility *run;
    } table[] = {{"write_table", write_table},
                 {"fill_random", fill_random},
                 {"compare", compare},
                 {"read_all", read_all}};
    for (size_t i = 0; i < AS_COUNT(table); i++) {
        if (strcmp(table[i].entry, entry) == 0) {
            return table[i].run;
        }
    }
    return NULL;
}
