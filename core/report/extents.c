/*
 * Kernel families count on a layer's sizes describing arrays that can exist. A session's do, as it builds its
 * own network. But the tools use the plan's, in which a layer's sizes need not agree with its tensors.
 */
#include <math.h>

#include "core/ops/conv.h"
#include "core/ops/map.h"
#include "core/ops/matmul.h"
#include "core/ops/normalize.h"
#include "core/ops/plane.h"
#include "core/ops/reduce.h"
#include "core/report/query.h"

#define BIT(index) (1u << (index))
#define BELOW(index) (BIT(index) - 1)

/* Above any tensor, as a group's bounds can be loose, but with room in 64 bits for a split's workspace. */
static const double most_elements = 0x1p48;

/* The arrays of each operator, as bits for the sizes that are their dimensions. */
static const struct {
    const as_layer_kind *op;
    uint32_t arrays[3];
} shapes[] = {
    {&as_map_layer, {BELOW(AS_MAX_RANK)}},
    {&as_integer_map_layer, {BELOW(AS_MAX_RANK)}},
    {&as_integer_reduce_layer, {BELOW(AS_REDUCE_INNER + 1)}},
    {&as_reduce_layer, {BELOW(AS_REDUCE_INNER + 1)}},
    {&as_normalize_layer, {BELOW(AS_NORMALIZE_LENGTH + 1)}},
    {&as_matmul_layer,
     {BELOW(AS_MATMUL_K), BIT(AS_MATMUL_M) | BIT(AS_MATMUL_K), BIT(AS_MATMUL_N) | BIT(AS_MATMUL_K)}},
    /* The others are planes. */
    {NULL,
     {BELOW(AS_PLANE_P), BIT(AS_PLANE_OUTER) | BIT(AS_PLANE_INNER) | BIT(AS_PLANE_P) | BIT(AS_PLANE_Q)}},
};

/* A length of 0 counts as 1, since the others are also multiplied without it. */
static bool can_exist(const int64_t *sizes, uint32_t dimensions, double elements) {
    for (; dimensions; dimensions &= dimensions - 1) {
        int64_t length = sizes[__builtin_ctz(dimensions)];
        elements *= length < 0 ? INFINITY : (double)as_max(length, 1);
    }
    return elements <= most_elements;
}

static bool arrays_can_exist(const as_layer *layer, const int64_t *sizes) {
    if (as_layer_is_conv(layer)) {
        as_geometry g = as_layer_geometry(layer);
        int64_t channel_pairs = g.k * (g.c / g.groups);
        return can_exist(sizes, BIT(AS_CONV_N) | BIT(AS_CONV_H) | BIT(AS_CONV_W), (double)g.c) &&
               can_exist(sizes, BIT(AS_CONV_N) | BIT(AS_CONV_P) | BIT(AS_CONV_Q), (double)g.k) &&
               can_exist(sizes, 0, (double)channel_pairs * (double)(g.r * g.s));
    }
    size_t row = 0;
    while (shapes[row].op && shapes[row].op != layer->op) {
        row++;
    }
    const uint32_t *arrays = shapes[row].arrays;
    return can_exist(sizes, arrays[0], 1) && can_exist(sizes, arrays[1], 1) && can_exist(sizes, arrays[2], 1);
}

as_status as_check_extents(const as_network *network, const int64_t *values, as_error *error) {
    for (int32_t i = 0; i < network->layer_count; i++) {
        const as_layer *layer = &network->layers[i];
        int64_t sizes[AS_MAX_SIZES];
        as_layer_sizes(layer, values, sizes);
        if (!arrays_can_exist(layer, sizes)) {
            return as_fail(error, AS_INVALID_SIZE, layer->name,
                           "the sizes of layer \"%s\" are negative, or multiply to more than 2^48",
                           layer->name);
        }
    }
    return AS_OK;
}

as_status as_check_group_extents(as_arena *scratch, const as_plan *plan, as_error *error) {
    const as_network *network = plan->network;
    int64_t *values = AS_NEW(scratch, int64_t, (size_t)network->exprs.count);
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t group = 0; group < plan->group_count; group++) {
        if (plan->samples[group].count > 0) {
            AS_TRY(as_network_evaluate(network, plan->samples[group].axes[0], values, error));
            AS_TRY(as_check_extents(network, values, error));
            AS_TRY(as_group_highest(plan, network, group, values, error));
            AS_TRY(as_check_extents(network, values, error));
        }
    }
    return AS_OK;
}
