/* Softmax and standardisation of rows. Short rows are taken several at a time, and long ones in parts. */
#include "core/ops/normalize.h"

#include <math.h>

#include "core/base/integer.h"
#include "native/cpu/finish.h"

as_cpu_kernel as_cpu_normalize;

enum {
    ROOM = 8 * AS_CPU_BATCH
};

typedef struct worker {
    const as_simd *simd;
    const as_cpu_call *call;
    int64_t length;
    _Alignas(AS_LINE_BYTES) float room[ROOM];
} worker;

static int64_t part_length(const worker *self, int64_t at) {
    return as_min(ROOM, self->length - at);
}

/* A row's part from `at` on, which is converted into `room` if it has to be. */
static const float *read_part(const worker *self, int64_t row, int64_t at, float *room) {
    as_cpu_matrix part = {self->call->operands[AS_OPERAND_A], self->call->layer->dtypes[AS_OPERAND_A],
                          row * self->length + at, 0, 1};
    return as_cpu_matrix_read(self->simd, &part, (as_cpu_extent){1, part_length(self, at)}, room).first;
}

/* A result is (x - center) * scale, or for a softmax exp(x - center) * scale. */
typedef struct statistics {
    double center, scale;
} statistics;

/* Distances are from the row's first element, so that nothing cancels. */
static statistics measure_spread(const worker *self, int64_t row, float *room) {
    double epsilon = as_attribute_to_float(self->call->layer->attributes[AS_NORMALIZE_EPSILON]);
    double moments[2] = {0};
    float origin = 0;
    for (int64_t at = 0; at < self->length; at += ROOM) {
        const float *part = read_part(self, row, at, room);
        origin = at == 0 ? part[0] : origin;
        self->simd->row_moments(moments, part, part_length(self, at), origin);
    }
    double distance = moments[0] / (double)self->length;
    double variance = moments[1] / (double)self->length - distance * distance;
    return (statistics){origin + distance, 1 / sqrt((variance < 0 ? 0 : variance) + epsilon)};
}

/* It leaves the exponentials of the last part in `room`. */
static statistics measure_exponentials(const worker *self, int64_t row, float *room) {
    float largest = -INFINITY;
    for (int64_t at = 0; at < self->length; at += ROOM) {
        largest = self->simd->row_largest(read_part(self, row, at, room), part_length(self, at), largest);
    }
    double sum = 0;
    for (int64_t at = 0; at < self->length; at += ROOM) {
        sum += self->simd->row_exponentials(room, read_part(self, row, at, room), part_length(self, at),
                                            largest);
    }
    return (statistics){largest, 1 / sum};
}

static bool is_softmax(const worker *self) {
    return self->call->layer->attributes[AS_ATTRIBUTE_MODE] == AS_NORMALIZE_SOFTMAX;
}

static statistics measure(const worker *self, int64_t row, float *room) {
    return is_softmax(self) ? measure_exponentials(self, row, room) : measure_spread(self, row, room);
}

static void normalize_part(const worker *self, int64_t row, int64_t at, statistics found, float *to) {
    int64_t count = part_length(self, at);
    if (!is_softmax(self)) {
        self->simd->row_rescale(to, read_part(self, row, at, to), count, found.center, found.scale);
        return;
    }
    if (self->length > ROOM) {
        self->simd->row_exponentials(to, read_part(self, row, at, to), count, (float)found.center);
    }
    self->simd->row_rescale(to, to, count, 0, found.scale);
}

static void normalize_long_row(worker *self, int64_t row) {
    statistics found = measure(self, row, self->room);
    for (int64_t at = 0; at < self->length; at += ROOM) {
        normalize_part(self, row, at, found, self->room);
        as_cpu_finish(self->call, self->room, part_length(self, at), row * self->length + at, 1, at, 1);
    }
}

static void normalize_short_rows(worker *self, int64_t first, int64_t rows) {
    int64_t length = self->length;
    for (int64_t i = 0; i < rows; i++) {
        float *to = self->room + i * length;
        normalize_part(self, first + i, 0, measure(self, first + i, to), to);
    }
    as_cpu_finish_block(self->call, self->room, first * length, 0, (as_cpu_edge){rows, length, length, 0},
                        (as_cpu_edge){length, 1, 1, 1});
}

void as_cpu_normalize(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    worker self;
    self.simd = as_simd_best();
    self.call = call;
    self.length = call->sizes[AS_NORMALIZE_LENGTH];
    int64_t together = as_max(ROOM / 2 / as_max(self.length, 1), 1);
    for (int64_t row = first; row < end; row += together) {
        if (self.length > ROOM) {
            normalize_long_row(&self, row);
        } else {
            normalize_short_rows(&self, row, as_min(together, end - row));
        }
    }
}
