/* The one CPU family of the operators besides convolutions. Each has a kernel of its own. */
#include "core/families/operators/cpu_operators.h"

#include "core/ops/conv.h"
#include "core/ops/map.h"
#include "core/ops/matmul.h"
#include "core/ops/normalize.h"
#include "core/ops/pool.h"
#include "core/ops/reduce.h"

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)target;
    if (!as_layer_is_conv(layer)) {
        as_variants_add(out, (as_variant){0});
    }
}

static int64_t count_tiles(const as_layer *layer, const int64_t *sizes) {
    if (layer->op == &as_map_layer || layer->op == &as_integer_map_layer) {
        return as_ceil_div(as_size_product(sizes, 0, AS_MAX_RANK), AS_CPU_RUN);
    }
    if (layer->op == &as_reduce_layer || layer->op == &as_integer_reduce_layer) {
        return sizes[AS_REDUCE_OUTER] * as_ceil_div(sizes[AS_REDUCE_INNER], as_cpu_reduce_run(layer));
    }
    if (layer->op == &as_normalize_layer) {
        return sizes[AS_NORMALIZE_LENGTH] > 0 ? sizes[AS_NORMALIZE_ROWS] : 0;
    }
    if (layer->op == &as_matmul_layer) {
        return as_size_product(sizes, 0, AS_MATMUL_N) * as_ceil_div(sizes[AS_MATMUL_N], AS_CPU_RUN);
    }
    return sizes[AS_PLANE_Q] > 0 && sizes[AS_PLANE_INNER] > 0 ? sizes[AS_PLANE_OUTER] * sizes[AS_PLANE_P] : 0;
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)variant;
    (void)policy;
    const as_layer_kind *op = problem->layer->op;
    out->steps[out->step_count++] = (as_step){.entry = op == &as_pool_layer ? "pool_windows" : op->name,
                                              .tiles = count_tiles(problem->layer, problem->sizes)};
}

static void policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    (void)variant;
    as_policies_add(out, 4 * (int64_t)problem->target->units, 1);
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    (void)variant;
    (void)policy;
    const as_layer *layer = problem->layer;
    int counted = layer->op == &as_map_layer || layer->op == &as_integer_map_layer ? AS_MAX_RANK
                  : layer->op == &as_matmul_layer                                  ? AS_MATMUL_K + 1
                  : layer->op == &as_reduce_layer || layer->op == &as_integer_reduce_layer
                      ? AS_REDUCE_INNER + 1
                  : layer->op == &as_normalize_layer ? AS_NORMALIZE_LENGTH + 1
                                                     : AS_PLANE_P;
    double elements = (double)as_size_product(problem->sizes, 0, counted);
    return as_streaming_us(problem, 2 * elements, 0.25, count_tiles(layer, problem->sizes));
}

const as_family as_family_cpu_operators = {
    .name = "cpu_operators",
    .device = AS_DEVICE_CPU,
    .role = AS_FAMILY_FALLBACK,
    .variants = variants,
    .policies = policies,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
