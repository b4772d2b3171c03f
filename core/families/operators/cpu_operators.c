/* The CPU family of the kinds of layer that have one plain kernel each, and nothing to tune. */
#include "core/families/operators/cpu_operators.h"

#include "core/ops/cumsum.h"
#include "core/ops/grid_sample.h"
#include "core/ops/join.h"
#include "core/ops/map.h"
#include "core/ops/matmul.h"
#include "core/ops/moments.h"
#include "core/ops/normalize.h"
#include "core/ops/pad.h"
#include "core/ops/pool.h"
#include "core/ops/random.h"
#include "core/ops/ranking.h"
#include "core/ops/reduce.h"
#include "core/ops/resize.h"
#include "core/ops/splice.h"

static int64_t map_tiles(const as_problem *problem) {
    return as_ceil_div(as_size_product(problem->sizes, 0, AS_MAX_RANK), AS_CPU_RUN);
}

static int64_t join_tiles(const as_problem *problem) {
    int64_t tiles = 0;
    for (int part = 0; part < AS_MAX_JOINED; part++) {
        tiles += as_ceil_div(as_join_elements(problem->sizes, part), AS_CPU_JOIN_RUN);
    }
    return tiles;
}

static int64_t plane_tiles(const as_problem *problem) {
    const int64_t *sizes = problem->sizes;
    return sizes[AS_PLANE_Q] > 0 && sizes[AS_PLANE_INNER] > 0 ? sizes[AS_PLANE_OUTER] * sizes[AS_PLANE_P] : 0;
}

static int64_t group_tiles(const int64_t *sizes, int64_t group) {
    return sizes[AS_LINE_OUTER] * as_ceil_div(sizes[AS_LINE_INNER], as_cpu_reduce_run(group));
}

static int64_t reduce_tiles(const as_problem *problem) {
    return group_tiles(problem->sizes, problem->layer->attributes[AS_REDUCE_GROUP]);
}

static int64_t moments_tiles(const as_problem *problem) {
    return group_tiles(problem->sizes, problem->layer->attributes[AS_MOMENTS_GROUP]);
}

static int64_t line_tiles(const as_problem *problem) {
    return as_line_count(problem->sizes);
}

static int64_t random_tiles(const as_problem *problem) {
    return as_ceil_div(problem->sizes[AS_RANDOM_LENGTH], AS_CPU_RUN);
}

static int64_t normalize_tiles(const as_problem *problem) {
    return problem->sizes[AS_NORMALIZE_LENGTH] > 0 ? problem->sizes[AS_NORMALIZE_ROWS] : 0;
}

static int64_t matmul_tiles(const as_problem *problem) {
    const int64_t *sizes = problem->sizes;
    return as_size_product(sizes, 0, AS_MATMUL_M) * as_ceil_div(sizes[AS_MATMUL_M], AS_CPU_MATMUL_SIDE) *
           as_ceil_div(sizes[AS_MATMUL_N], AS_CPU_MATMUL_SIDE);
}

static int64_t splice_tiles(const as_problem *problem) {
    const int64_t *sizes = problem->sizes;
    int64_t lines = sizes[AS_LINE_INNER] > 0 ? sizes[AS_LINE_OUTER] : 0;
    return lines * as_ceil_div(as_spliced_columns(sizes), as_cpu_splice_columns(sizes));
}

enum {
    MATMUL_SCRATCH_BYTES = 3 * AS_CPU_MATMUL_SIDE * AS_CPU_MATMUL_SIDE * sizeof(float) /* sums and factors */
};

/* ROW(kind, entry, count_tiles, how many of its first sizes multiply to the elements that it visits) */
#define KERNELS(ROW)                                                                                         \
    ROW(as_map_layer, "map", map_tiles, AS_MAX_RANK)                                                         \
    ROW(as_integer_map_layer, "integer_map", map_tiles, AS_MAX_RANK)                                         \
    ROW(as_join_layer, "join", join_tiles, AS_JOIN_LENGTH + 1)                                               \
    ROW(as_pad_layer, "pad", plane_tiles, AS_PLANE_P)                                                        \
    ROW(as_pool_layer, "pool_windows", plane_tiles, AS_PLANE_P)                                              \
    ROW(as_resize_layer, "resize", plane_tiles, AS_PLANE_P)                                                  \
    ROW(as_resample_layer, "resample", plane_tiles, AS_PLANE_P)                                              \
    ROW(as_grid_sample_layer, "grid_sample", plane_tiles, AS_PLANE_P)                                        \
    ROW(as_reduce_layer, "reduce", reduce_tiles, AS_REDUCE_INNER + 1)                                        \
    ROW(as_integer_reduce_layer, "integer_reduce", reduce_tiles, AS_REDUCE_INNER + 1)                        \
    ROW(as_moments_layer, "moments", moments_tiles, AS_LINE_INNER + 1)                                       \
    ROW(as_cumsum_layer, "cumsum", line_tiles, AS_LINE_INNER + 1)                                            \
    ROW(as_arg_extreme_layer, "arg_extreme", line_tiles, AS_LINE_INNER + 1)                                  \
    ROW(as_random_layer, "random_numbers", random_tiles, AS_RANDOM_LENGTH + 1)                               \
    ROW(as_normalize_layer, "normalize", normalize_tiles, AS_NORMALIZE_LENGTH + 1)                           \
    ROW(as_splice_layer, "splice", splice_tiles, AS_LINE_INNER + 1)                                          \
    ROW(as_matmul_layer, "matmul", matmul_tiles, AS_MATMUL_K + 1, .scratch_bytes = MATMUL_SCRATCH_BYTES)
#define KIND(kind, ...) &(kind),
#define KERNEL(kind, name, ...) {.entry = (name), __VA_ARGS__},

typedef struct kernel {
    const char *entry;
    int64_t (*count_tiles)(const as_problem *problem);
    int visited_sizes;
    int32_t scratch_bytes;
} kernel;

static const kernel *kernel_for(const as_problem *problem, const as_variant *variant) {
    static const kernel kernels[] = {KERNELS(KERNEL)};
    return &kernels[as_family_kind_index(variant->family, problem->layer)];
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer;
    (void)target;
    as_variants_add(out, (as_variant){0});
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)policy;
    const kernel *own = kernel_for(problem, variant);
    out->steps[out->step_count++] = (as_step){
        .entry = own->entry, .tiles = own->count_tiles(problem), .shared_bytes = own->scratch_bytes};
}

static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    (void)variant;
    as_policies_add(out, 4 * (int64_t)problem->target->units, 1);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    (void)policy;
    const kernel *own = kernel_for(problem, variant);
    double elements = (double)as_size_product(problem->sizes, 0, own->visited_sizes);
    return as_streaming_us(problem, 2 * elements, 0.25, own->count_tiles(problem));
}

const as_family as_family_cpu_operators = {
    .name = "cpu_operators",
    .kinds = {KERNELS(KIND)},
    .device = AS_DEVICE_CPU,
    .role = AS_FAMILY_FALLBACK,
    .variants = variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
