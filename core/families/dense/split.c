#include "core/families/dense/split.h"

#include <math.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/ops/conv.h"

enum {
    WORKSPACE_FLOATS = 1 << 24
};

static int64_t part_count(const as_dense_work *work, int64_t split) {
    int64_t room = WORKSPACE_FLOATS / work->tile_floats;
    return as_min(split, room / as_clamp(work->tiles, 1, room));
}

void as_dense_add_prepare(int64_t tiles, as_recipe *out) {
    out->steps[out->step_count++] = (as_step){.entry = "dense_prepare",
                                              .tiles = tiles,
                                              .threads = AS_DENSE_HELPER_THREADS,
                                              .whole_grid = true,
                                              .prepares = true};
}

void as_dense_add_steps(const as_dense_work *work, int64_t split, as_step step, as_recipe *out) {
    int64_t parts = part_count(work, split);
    out->needs.index = AS_INDEX_32_PIXELS;
    step.tiles = work->tiles * parts;
    out->steps[out->step_count++] = step;
    if (!work->filter_pass && split == 1) {
        return;
    }
    int64_t floats = work->tiles * work->tile_floats;
    int64_t sharers = parts > 128 ? 32 : parts > 32 ? 8 : parts > 8 ? 2 : 1;
    int64_t blocks = work->filter_pass || parts > 1 ? floats / 4 * sharers / AS_DENSE_HELPER_THREADS : 0;
    out->steps[out->step_count++] = (as_step){
        .entry = "dense_join", .tiles = blocks, .threads = AS_DENSE_HELPER_THREADS, .whole_grid = true};
    /* With more tiles there may be fewer parts, and a workspace must not shrink. */
    int64_t bound = as_min(as_min(floats, WORKSPACE_FLOATS) * split, WORKSPACE_FLOATS);
    out->workspace_bytes = (work->filter_pass ? floats * parts : bound) * (int64_t)sizeof(float);
}

/* Blocks that share a multiprocessor hide each other's waits; a lone block pays for them. */
static double compute_us(const as_target *target, const as_dense_work *work,
                         const as_dense_block_times *times, int64_t parts) {
    double steps = fmax(1, work->steps / (double)parts);
    double busy_us = steps * times->step_us + times->tile_us;
    double alone_us = 1.5 + busy_us + steps * times->stall_us;
    int64_t queue = as_ceil_div(work->tiles * parts, target->units);
    int64_t waves = queue / times->resident;
    int64_t rest = queue % times->resident;
    /*
     * Blocks that share a multiprocessor end together, so it tends to take more than its share of the last
     * wave.
     */
    rest += waves > 0 && rest > 0;
    double even_us = (double)waves * fmax(alone_us, times->resident * busy_us) +
                     (rest ? fmax(alone_us, (double)rest * busy_us) : 0);
    double longest_us =
        1.5 + times->tile_us + work->most_steps / (double)parts * (times->step_us + times->stall_us);
    return fmax(even_us, longest_us);
}

double as_dense_estimate_us(const as_problem *problem, const as_dense_work *work,
                            const as_dense_block_times *times, int64_t split) {
    const as_layer *layer = problem->layer;
    const int64_t *sizes = problem->sizes;
    as_geometry g = as_layer_geometry(layer);
    int64_t parts = part_count(work, split);
    double element_us = (layer->precision >= AS_PRECISION_F16 ? 2 : 4) / problem->target->bytes_per_us;
    int64_t group_c = g.c / g.groups;
    double weights = (double)(g.k * group_c * g.r * g.s);
    double image = (double)g.c * (double)sizes[AS_CONV_H] * (double)sizes[AS_CONV_W] +
                   (double)g.k * (double)sizes[AS_CONV_P] * (double)sizes[AS_CONV_Q];
    double memory_us = ((double)sizes[AS_CONV_N] * image + weights) * element_us;
    double math_us = compute_us(problem->target, work, times, parts);
    double us = 2 + fmax(math_us, memory_us) + 0.2 * fmin(math_us, memory_us);
    if (work->filter_pass || split > 1) {
        us +=
            2 + 6 * (double)work->tile_floats * (double)(work->tiles * parts) / problem->target->bytes_per_us;
    }
    if (!work->filter_pass && !(layer->constant_operands >> AS_OPERAND_B & 1)) {
        us += 2 + 2 * weights * element_us;
    }
    return us;
}

void as_dense_policies(const as_problem *problem, const as_dense_work *work,
                       const as_dense_block_times *times, as_policies *out) {
    static const int waves[] = {0, 1, 2, 3, 4, 6, 8, 12};
    int64_t most = as_clamp((int64_t)(work->steps / 2), 1, part_count(work, AS_MAX_SPLIT));
    int64_t splits[AS_COUNT(waves)];
    double costs[AS_COUNT(waves)];
    for (size_t i = 0; i < AS_COUNT(waves); i++) {
        splits[i] = as_clamp((int64_t)waves[i] * problem->target->units / as_max(work->tiles, 1), 1, most);
        costs[i] = as_dense_estimate_us(problem, work, times, splits[i]);
    }
    double limit_us = INFINITY;
    for (size_t rank = 0; rank < AS_COUNT(waves) && out->count < 3; rank++) {
        size_t best = 0;
        for (size_t i = 1; i < AS_COUNT(waves); i++) {
            best = costs[i] < costs[best] ? i : best;
        }
        limit_us = fmin(limit_us, 1.25 * costs[best]);
        if (costs[best] <= limit_us) {
            as_policies_add(out, AS_MAX_GRID, splits[best]);
        }
        costs[best] = INFINITY;
    }
}
