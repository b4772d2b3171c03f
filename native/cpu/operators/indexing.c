/* Gather and scatter. */
#include "core/ops/indexing.h"

#include <string.h>

#include "core/base/dtype.h"
#include "core/families/operators/streaming.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_gather, as_cpu_scatter_link, as_cpu_scatter;

static double real_at(const as_cpu_call *call, int operand, int64_t at) {
    return as_element_load(call->operands[operand], call->layer->dtypes[operand], at);
}

static int64_t integer_at(const as_cpu_call *call, int operand, int64_t at) {
    return as_integer_load(call->operands[operand], call->layer->dtypes[operand], at);
}

void as_cpu_copy_to_out(const as_cpu_call *call, int64_t to, int operand, int64_t from, int64_t count) {
    as_dtype dtype = call->layer->dtypes[AS_OPERAND_OUT];
    char *out = call->operands[AS_OPERAND_OUT];
    if (dtype == call->layer->dtypes[operand] && dtype != AS_BOOL) {
        int64_t bytes = (int64_t)as_dtype_bytes(dtype);
        memcpy(out + to * bytes, (const char *)call->operands[operand] + from * bytes,
               (size_t)(count * bytes));
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        if (as_dtype_is_float(dtype)) {
            as_element_store(out, dtype, to + i, real_at(call, operand, from + i));
        } else {
            as_integer_store(out, dtype, to + i, integer_at(call, operand, from + i));
        }
    }
}

/* -1 if an index is out of range. */
static int64_t find_place(const as_cpu_call *call, int64_t position) {
    int64_t depth = call->layer->attributes[AS_INDEXING_DEPTH];
    int64_t first = position % call->sizes[AS_INDEXING_TUPLES] * depth;
    int64_t tuple[AS_MAX_RANK];
    for (int64_t j = 0; j < depth; j++) {
        tuple[j] = integer_at(call, AS_OPERAND_INDICES, first + j);
    }
    int64_t place = as_indexed_place(call->sizes, position, tuple, depth);
    if (place < 0 && call->index_flag) {
        __atomic_store_n(call->index_flag, 1, __ATOMIC_RELAXED); /* pairs with the load in index_watch.c */
    }
    return place;
}

void as_cpu_gather(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t inner = call->sizes[AS_INDEXING_INNER];
    int64_t slice_bytes = inner * (int64_t)as_dtype_bytes(call->layer->dtypes[AS_OPERAND_OUT]);
    for (int64_t position = first; position < end; position++) {
        int64_t place = find_place(call, position);
        if (place >= 0) {
            as_cpu_copy_to_out(call, position * inner, AS_OPERAND_A, place * inner, inner);
        } else {
            memset((char *)call->operands[AS_OPERAND_OUT] + position * slice_bytes, 0, (size_t)slice_bytes);
        }
    }
}

/* Lists each place's positions in rising order, up to a -1. It is one tile. */
void as_cpu_scatter_link(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    if (first == end) {
        return;
    }
    int64_t *heads = call->workspace;
    int64_t places = call->sizes[AS_INDEXING_PLACES];
    for (int64_t place = 0; place < places; place++) {
        heads[place] = -1;
    }
    for (int64_t position = as_size_product(call->sizes, 0, AS_MAX_RANK) - 1; position >= 0; position--) {
        int64_t place = find_place(call, position);
        if (place >= 0) {
            heads[places + position] = heads[place];
            heads[place] = position;
        }
    }
}

static void combine_element(const as_cpu_call *call, int64_t place, int64_t element) {
    static const as_elementwise operations[] = {[AS_SCATTER_ADD] = AS_EW_ADD,
                                                [AS_SCATTER_MUL] = AS_EW_MUL,
                                                [AS_SCATTER_MAX] = AS_EW_MAX,
                                                [AS_SCATTER_MIN] = AS_EW_MIN};
    const as_operation operation = {.op = operations[call->layer->attributes[AS_ATTRIBUTE_MODE]]};
    const int64_t *heads = call->workspace;
    const int64_t *links = heads + call->sizes[AS_INDEXING_PLACES];
    int64_t inner = call->sizes[AS_INDEXING_INNER];
    int64_t at = place * inner + element;
    as_dtype dtype = call->layer->dtypes[AS_OPERAND_OUT];
    if (as_dtype_is_float(dtype)) {
        float value = (float)real_at(call, AS_OPERAND_A, at);
        for (int64_t position = heads[place]; position >= 0; position = links[position]) {
            value = (float)as_elementwise_apply(
                operation.op, value, real_at(call, AS_OPERAND_B, position * inner + element), 0, 0);
        }
        as_element_store(call->operands[AS_OPERAND_OUT], dtype, at, value);
        return;
    }
    int64_t value = integer_at(call, AS_OPERAND_A, at);
    for (int64_t position = heads[place]; position >= 0; position = links[position]) {
        value = as_elementwise_integer(&operation, value,
                                       integer_at(call, AS_OPERAND_B, position * inner + element));
    }
    as_integer_store(call->operands[AS_OPERAND_OUT], dtype, at, value);
}

void as_cpu_scatter(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const int64_t *heads = call->workspace;
    int64_t places = call->sizes[AS_INDEXING_PLACES];
    int64_t inner = call->sizes[AS_INDEXING_INNER];
    for (int64_t place = first; place < end; place++) {
        int64_t position = heads[place];
        if (position < 0) {
            as_cpu_copy_to_out(call, place * inner, AS_OPERAND_A, place * inner, inner);
        } else if (call->layer->attributes[AS_ATTRIBUTE_MODE] == AS_SCATTER_REPLACE) {
            while (heads[places + position] >= 0) {
                position = heads[places + position];
            }
            as_cpu_copy_to_out(call, place * inner, AS_OPERAND_B, position * inner, inner);
        } else {
            for (int64_t element = 0; element < inner; element++) {
                combine_element(call, place, element);
            }
        }
    }
}
