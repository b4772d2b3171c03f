/* A tile is some columns of a line. Those that are neighbours in their source too are copied together. */
#include "core/ops/splice.h"

#include <string.h>

#include "core/families/operators/cpu_operators.h"
#include "core/ops/padding.h"
#include "native/cpu/finish.h"

as_cpu_kernel as_cpu_splice;

/* Where some columns lie. Without data, they are the constant. */
typedef struct columns {
    char *data;
    as_dtype dtype;
    int64_t count;
} columns;

static columns locate(const as_cpu_call *call, int operand, int64_t line, int64_t length, int64_t column) {
    bool is_state = operand == AS_SPLICE_STATE || operand == AS_SPLICE_NEXT_STATE;
    as_dtype dtype = call->layer->dtypes[operand == AS_OPERAND_A ? operand : AS_OPERAND_OUT];
    char *start = (char *)call->operands[operand] + (is_state ? call->sizes[AS_SPLICE_PLACE] : 0);
    return (columns){as_cpu_element(start, dtype, (line * length + column) * call->sizes[AS_LINE_INNER]),
                     dtype, length - column};
}

static columns find_held(const as_cpu_call *call, int64_t line, int64_t column) {
    int64_t kept = call->sizes[AS_SPLICE_KEPT];
    int64_t length = call->sizes[AS_LINE_LENGTH];
    return column < -kept || column >= length ? (columns){.count = 1}
           : column < 0                       ? locate(call, AS_SPLICE_STATE, line, kept, column + kept)
                                              : locate(call, AS_OPERAND_A, line, length, column);
}

static columns find_padded(const as_cpu_call *call, int64_t line, int64_t column) {
    as_pad_mode mode = (as_pad_mode)call->layer->attributes[AS_ATTRIBUTE_MODE];
    int64_t low = call->sizes[AS_SPLICE_LOW];
    int64_t length = call->sizes[AS_SPLICE_HIGH] - low;
    int64_t source = length > 0 ? as_pad_source(mode, column - low, length) : -1;
    if (source < 0) {
        return (columns){.count = 1};
    }
    columns found = find_held(call, line, low + source);
    found.count = low + source == column ? as_min(found.count, length - source) : 1;
    return found;
}

static void copy(const as_cpu_call *call, columns to, columns from, int64_t elements) {
    if (from.data && from.dtype == to.dtype) {
        memcpy(to.data, from.data, (size_t)(elements * as_cpu_element_bytes(to.dtype)));
        return;
    }
    float values[AS_CPU_RUN];
    float constant = as_attribute_to_float(call->layer->attributes[AS_PAD_VALUE]);
    for (int64_t at = 0; at < elements; at += AS_CPU_RUN) {
        int64_t count = as_min(elements - at, AS_CPU_RUN);
        for (int64_t i = 0; i < count; i++) {
            values[i] = constant;
        }
        if (from.data) {
            as_cpu_load(values, from.data, from.dtype, at, 1, count);
        }
        as_cpu_store(to.data, to.dtype, at, 1, values, count);
    }
}

/* Copies from that one of the spliced columns on, as far as both sides run on but not past `stop`. */
static int64_t copy_run(const as_cpu_call *call, int64_t line, int64_t column, int64_t stop) {
    const int64_t *sizes = call->sizes;
    int64_t in_second = column - sizes[AS_SPLICE_COUNT];
    int64_t in_state = in_second - sizes[AS_SPLICE_SECOND_COUNT];
    columns to;
    columns from;
    if (in_second < 0) {
        to = locate(call, AS_OPERAND_OUT, line, sizes[AS_SPLICE_COUNT], column);
        from = find_padded(call, line, sizes[AS_SPLICE_START] + column);
    } else if (in_state < 0) {
        to = locate(call, AS_SPLICE_SECOND, line, sizes[AS_SPLICE_SECOND_COUNT], in_second);
        from = find_padded(call, line, sizes[AS_SPLICE_SECOND_START] + in_second);
    } else {
        to = locate(call, AS_SPLICE_NEXT_STATE, line, sizes[AS_SPLICE_KEPT], in_state);
        from = find_held(call, line, sizes[AS_LINE_LENGTH] - sizes[AS_SPLICE_KEPT] + in_state);
    }
    int64_t run = as_min(as_min(to.count, from.count), stop - column);
    copy(call, to, from, run * sizes[AS_LINE_INNER]);
    return run;
}

void as_cpu_splice(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t count = as_spliced_columns(call->sizes);
    int64_t width = as_cpu_splice_columns(call->sizes);
    int64_t line_tiles = as_ceil_div(count, width);
    for (int64_t tile = first; tile < end; tile++) {
        int64_t column = tile % line_tiles * width;
        for (int64_t stop = as_min(column + width, count); column < stop;) {
            column += copy_run(call, tile / line_tiles, column, stop);
        }
    }
}
