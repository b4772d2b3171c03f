/* What the families of the operators besides convolutions share. Most are bound by memory or latency. */
#ifndef AS_FAMILIES_STREAMING_H
#define AS_FAMILIES_STREAMING_H

#include "core/base/integer.h"
#include "core/families/family.h"
#include "core/ops/kind.h"

enum {
    AS_MAX_PARTS = 1024 /* of all tiles, as count_parts has it in parts.cuh */
};

/* The product of the sizes from `first` up to `end`. */
static inline int64_t as_size_product(const int64_t *sizes, int first, int end) {
    uint64_t product = 1; /* unsigned, since factors before a 0 may be anything */
    for (int i = first; i < end; i++) {
        product *= (uint64_t)sizes[i];
    }
    return (int64_t)product;
}

/* The lines of a kind that works along one axis, or 0 if they are empty. */
static inline int64_t as_line_count(const int64_t *sizes) {
    return sizes[AS_LINE_LENGTH] > 0 ? sizes[AS_LINE_OUTER] * sizes[AS_LINE_INNER] : 0;
}

/* The widest vector whose width divides `length`: up to 8 narrow elements of `a`, or 4 wide ones or integers.
 */
static inline int32_t as_vector_within(const as_layer *layer, int64_t length) {
    int64_t most =
        as_dtype_bytes(layer->dtypes[AS_OPERAND_A]) >= 4 || layer->op->computes_in_integers ? 4 : 8;
    return length < 1 ? 1 : (int32_t)as_min(length & -length, most);
}

/* The split that a kernel really uses, whose workspace holds `most_parts` for all its tiles. */
static inline int64_t as_actual_split(const as_policy *policy, int64_t tiles, int64_t most_parts) {
    return as_min(policy->split, most_parts / as_clamp(tiles, 1, most_parts));
}

/* The parts that such a workspace holds, which never shrinks as the tiles grow. */
static inline int64_t as_parts_room(const as_policy *policy, int64_t tiles, int64_t most_parts) {
    return as_min(as_min(tiles, most_parts) * policy->split, most_parts);
}

/* No split, and those of at most `most` that give each multiprocessor 1, 2 or 4 blocks. */
static inline void as_add_filling_splits(const as_problem *problem, int64_t tiles, int64_t most,
                                         as_policies *out) {
    as_policies_add(out, AS_MAX_GRID, 1);
    for (int64_t blocks_per_unit = 1; blocks_per_unit <= 4 && most > 2; blocks_per_unit *= 2) {
        as_policies_add(out, AS_MAX_GRID,
                        as_min(blocks_per_unit * problem->target->units / as_max(tiles, 1), most));
    }
}

/* The least time in which the GPU starts so many blocks. */
static inline double as_block_starts_us(const as_problem *problem, int64_t blocks) {
    return 0.15 * (double)blocks / problem->target->units;
}

/* The time of a step that reads and writes so many elements, at `efficiency` of the memory's rate. */
static inline double as_streaming_us(const as_problem *problem, double elements, double efficiency,
                                     int64_t tiles) {
    double bytes = elements * (double)as_dtype_bytes(problem->layer->dtypes[AS_OPERAND_OUT]);
    return as_roofline_us(problem->target, AS_PRECISION_F32, bytes / efficiency, 0, tiles, 4);
}

/*
 * as_streaming_us for a kernel that finds each element's place by division, which long indices slow down.
 * The variant that has them at every size is the fallback, and should lose all ties.
 */
static inline double as_indexing_us(const as_problem *problem, const as_variant *variant, double elements,
                                    double efficiency, int64_t tiles) {
    return variant->has_long_indices ? 1 + as_streaming_us(problem, elements, 0.4 * efficiency, tiles)
                                     : as_streaming_us(problem, elements, efficiency, tiles);
}

#endif
