#include "core/ops/pace.h"

#include "core/base/integer.h"
#include "core/sizes/functions.h"

enum {
    MAX_THRESHOLD = 1 << 22
};

int64_t as_size_at(as_ir *ir, as_size size, int64_t length) {
    as_size value = as_substitute(&ir->sizes, size, ir->stream.length, length);
    if (!as_is_fixed(value)) {
        as_cannot_stream(ir, "a length or a rule depends on %s and on another axis", ir->stream.axis);
    }
    return as_failed(ir) ? 0 : value;
}

int64_t as_gain_of(as_ir *ir, as_size size) {
    return as_size_at(ir, size, AS_FAR_LENGTH + ir->stream.period) - as_size_at(ir, size, AS_FAR_LENGTH);
}

int64_t as_first_length_with(as_ir *ir, as_size size, int64_t least, int64_t from) {
    if (as_size_at(ir, size, from) >= least) {
        return from;
    }
    int64_t enough = MAX_THRESHOLD;
    if (as_size_at(ir, size, enough) < least) {
        as_cannot_stream(ir, "it waits for more than %d columns of input", MAX_THRESHOLD);
    }
    while (enough - from > 1) {
        int64_t middle = (from + enough) / 2;
        *(as_size_at(ir, size, middle) >= least ? &enough : &from) = middle;
    }
    return enough;
}

int64_t as_most_in_period(as_ir *ir, as_size size, int64_t from) {
    int64_t most = as_size_at(ir, size, from);
    for (int64_t i = 1; i < ir->stream.period && !as_is_fixed(size) && !as_failed(ir); i++) {
        most = as_max(most, as_size_at(ir, size, from + i));
    }
    return most;
}

void as_widen_period(as_ir *ir, as_size size) {
    int64_t period = as_period_of(&ir->sizes, size, ir->stream.length, AS_FAR_LENGTH, ir->stream.period);
    if (period > AS_MAX_PERIOD) {
        as_cannot_stream(ir, "the strides up to it multiply to more than %d", AS_MAX_PERIOD);
    }
    ir->stream.period = as_failed(ir) ? 1 : period;
}

/* Whether it never falls, and gains as much in each period from `from` on as it does far away. */
static bool is_steady(as_ir *ir, as_size size, int64_t from, int64_t gain) {
    int64_t period = ir->stream.period;
    int64_t periods = AS_FAR_LENGTH / period;
    int64_t earlier = 0;
    bool steady = gain > 0 && gain < AS_FAR_LENGTH && as_gain_of(ir, size) == gain;
    for (int64_t at = from; at <= from + period && steady; at++) {
        int64_t value = as_size_at(ir, size, at);
        steady = value >= earlier && as_size_at(ir, size, at + period) == value + gain &&
                 as_size_at(ir, size, at + periods * period) == value + periods * gain;
        earlier = value;
    }
    return steady;
}

/* Both are steady, so one period shows which is less, also where their forms prove nothing. */
static as_size lesser(as_ir *ir, as_size a, as_size b, int64_t from) {
    as_sizes *sizes = &ir->sizes;
    return as_most_in_period(ir, as_sub(sizes, a, b), from) <= 0   ? a
           : as_most_in_period(ir, as_sub(sizes, b, a), from) <= 0 ? b
                                                                   : as_lesser(sizes, a, b);
}

as_pace as_new_pace(as_ir *ir, int64_t threshold, as_size ready, as_size total) {
    as_widen_period(ir, ready);
    as_widen_period(ir, total);
    threshold = as_first_length_with(ir, total, 1, as_first_length_with(ir, ready, 1, threshold));
    if (!is_steady(ir, total, threshold, as_gain_of(ir, ready))) {
        as_cannot_stream(ir, "the length of its result does not keep step with %s", ir->stream.axis);
    }
    ir->stream.warm_up = as_max(ir->stream.warm_up, threshold);
    return (as_pace){threshold, lesser(ir, ready, total, threshold), total};
}

as_pace as_slower_pace(as_ir *ir, as_pace a, as_pace b) {
    if (as_gain_of(ir, a.settled) != as_gain_of(ir, b.settled)) {
        as_cannot_stream(ir, "its inputs advance at different rates");
    }
    int64_t threshold = as_max(a.threshold, b.threshold);
    const as_pace *slower = a.threshold < b.threshold ? &b : &a;
    return (as_pace){threshold, lesser(ir, slower->settled, (slower == &a ? b : a).settled, threshold),
                     slower->total};
}

static as_size settled_at(as_ir *ir, as_pace pace, as_size length) {
    as_sizes *sizes = &ir->sizes;
    return as_size_of_atom(sizes, AS_EXPR_MUL,
                           as_size_of_atom(sizes, AS_EXPR_LESS, pace.threshold - 1, length),
                           as_substitute(sizes, pace.settled, ir->stream.length, length));
}

static as_size length_with_chunk(as_ir *ir) {
    return as_size_of_atom(&ir->sizes, AS_EXPR_ADD, ir->stream.position, ir->stream.chunk);
}

as_size as_size_at_end(as_ir *ir, as_size size) {
    return as_substitute(&ir->sizes, size, ir->stream.length, length_with_chunk(ir));
}

as_size as_columns_before(as_ir *ir, as_pace pace) {
    return settled_at(ir, pace, ir->stream.position);
}

/* The final period is a multiple of the present one, so the offset is too. */
as_size as_all_columns_before(as_ir *ir, as_pace pace) {
    as_sizes *sizes = &ir->sizes;
    ir->stream.reads_offset = true;
    as_size periods = as_div_down(sizes, ir->stream.offset, ir->stream.period);
    return as_add(sizes, as_columns_before(ir, pace), as_mul(sizes, periods, as_gain_of(ir, pace.settled)));
}

/* No more is ever settled than an end would give, so the greater of the two chooses between them. */
as_size as_columns_after(as_ir *ir, as_pace pace) {
    as_sizes *sizes = &ir->sizes;
    as_size if_ended = as_size_of_atom(sizes, AS_EXPR_MUL, ir->stream.ends, as_size_at_end(ir, pace.total));
    return as_size_of_atom(sizes, AS_EXPR_MAX, settled_at(ir, pace, length_with_chunk(ir)), if_ended);
}

as_size as_new_columns(as_ir *ir, as_pace pace) {
    as_sizes *sizes = &ir->sizes;
    as_size length = ir->stream.length;
    if (as_same_pace(pace, (as_pace){1, length, length})) {
        return ir->stream.chunk;
    }
    return as_length_if_any(ir, 1, as_sub(sizes, as_columns_after(ir, pace), as_columns_before(ir, pace)));
}

as_size as_length_if_any(as_ir *ir, as_size count, as_size size) {
    as_sizes *sizes = &ir->sizes;
    if (count != 1) {
        size = as_size_of_atom(sizes, AS_EXPR_MUL, as_size_of_atom(sizes, AS_EXPR_LESS, 0, count), size);
    }
    return as_size_of_atom(sizes, AS_EXPR_MAX, 0, size);
}
