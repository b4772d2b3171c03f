#include "core/dispatch/schedule.h"

#include <math.h>

#include "core/base/hash.h"
#include "core/dispatch/grid.h"
#include "core/network/ragged.h"

typedef struct builder {
    as_arena *arena;
    as_schedule *schedule;
    int32_t *last_nodes; /* by layer */
    bool failed;
} builder;

static as_recipe recipe_at(const as_layer *layer, const as_target *target, const as_choice *choice,
                           const int64_t *values) {
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(layer, values, sizes);
    return as_variant_recipe(&(as_problem){layer, target, sizes}, &choice->variant, &choice->policy);
}

static void add_edge(builder *build, int32_t from) {
    as_schedule *schedule = build->schedule;
    as_edge *edge = AS_APPEND(build->arena, schedule->edges, schedule->edge_count);
    if (!edge) {
        build->failed = true;
        return;
    }
    *edge = (as_edge){from, schedule->node_count};
    schedule->topology = as_hash_bytes(schedule->topology, edge, sizeof *edge);
}

/* Adds the edges into the next node, which is the first of this layer. */
static void add_layer_edges(builder *build, const as_precedence *order, int32_t layer) {
    if (order->has_branches && order->first[layer] < order->first[layer + 1]) {
        for (int32_t i = order->first[layer]; i < order->first[layer + 1]; i++) {
            add_edge(build, build->last_nodes[order->predecessors[i]]);
        }
    } else if (build->schedule->node_count > 0) {
        add_edge(build, order->has_branches ? 0 : build->schedule->node_count - 1);
    }
}

/*
 * The grid is larger than the typical number of tiles. With too few blocks some would run two tiles, whereas
 * spare blocks end at once.
 */
static uint32_t fixed_grid(const as_step *typical, const as_step *highest, const as_policy *policy,
                           double headroom, bool bounded) {
    int64_t generous = (int64_t)fmin(ceil((double)typical->tiles * headroom), (double)AS_MAX_GRID);
    int64_t tiles = bounded ? as_min(generous, as_max(highest->tiles, typical->tiles)) : generous;
    return as_programs_grid(typical, as_min(tiles, as_step_grid_target(typical, policy)));
}

/* Whether the choice ever needs scratch. One that needs none where no size is 0 never does. */
static bool needs_scratch(const as_layer *layer, const as_target *target, const as_choice *choice,
                          const int64_t *values) {
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(layer, values, sizes);
    for (int32_t i = 0; i < layer->size_count; i++) {
        sizes[i] = sizes[i] == 0 && !(layer->fixed_mask >> i & 1) ? 1 : sizes[i];
    }
    as_recipe recipe =
        as_variant_recipe(&(as_problem){layer, target, sizes}, &choice->variant, &choice->policy);
    return as_scratch_bytes(layer, &recipe) > 0;
}

static void add_layer_nodes(builder *build, const as_network *network, const as_target *target,
                            const as_precedence *order, const as_extent *extent, int32_t index) {
    as_schedule *schedule = build->schedule;
    const as_layer *layer = &network->layers[index];
    as_scheduled_layer *scheduled = &schedule->layers[index];
    as_recipe typical = recipe_at(layer, target, &scheduled->choice, extent->typical);
    scheduled->recipe = recipe_at(layer, target, &scheduled->choice, extent->highest);
    int32_t first_step = as_prepares_once(layer, &typical);
    for (int32_t step = first_step; step < typical.step_count && !build->failed; step++) {
        int32_t first_edge = schedule->edge_count;
        if (step == first_step) {
            add_layer_edges(build, order, index);
        } else {
            add_edge(build, schedule->node_count - 1);
        }
        uint32_t grid =
            fixed_grid(&typical.steps[step], &scheduled->recipe.steps[step], &scheduled->choice.policy,
                       extent->grid_headroom, schedule->group != AS_NONE && !network->is_ragged);
        schedule->nodes[schedule->node_count++] = (as_launch_node){
            .layer = index,
            .step = step,
            .grid =
                layer->per_item
                    ? as_items_grid(&typical.steps[step], &scheduled->choice.policy, extent->grid_headroom,
                                    as_item_count(network, extent->typical), schedule->most_items)
                    : grid,
            .overlaps = schedule->edge_count == first_edge + 1 &&
                        schedule->nodes[schedule->edges[first_edge].from].layer != AS_NONE,
        };
    }
    bool has_scratch =
        network->is_ragged && needs_scratch(layer, target, &scheduled->choice, extent->typical);
    scheduled->scratch_word = has_scratch ? schedule->row_words++ : AS_ROW_ZERO;
    build->last_nodes[index] = schedule->node_count - 1;
    if (layer->caller_operands) {
        schedule->alignment_bytes = (int32_t)as_max(schedule->alignment_bytes, typical.needs.alignment_bytes);
    }
}

as_status as_schedule_complete(as_arena *arena, const as_network *network, const as_target *target,
                               const as_precedence *order, const as_extent *extent, as_schedule *schedule,
                               as_error *error) {
    const as_stage *stage = &network->stages[schedule->stage];
    size_t most_nodes = 1;
    for (int32_t i = stage->first; i < stage->end; i++) {
        most_nodes +=
            (size_t)recipe_at(&network->layers[i], target, &schedule->layers[i].choice, extent->typical)
                .step_count;
    }
    builder build = {arena, schedule, AS_NEW(arena, int32_t, (size_t)network->layer_count), false};
    schedule->nodes = AS_NEW(arena, as_launch_node, most_nodes);
    if (!build.last_nodes || !schedule->nodes) {
        return as_fail_memory(error);
    }
    if (as_first_layer_node(network) > 0) {
        schedule->nodes[schedule->node_count++] = (as_launch_node){.layer = AS_NONE, .grid = 1};
    }
    for (int32_t i = stage->first; i < stage->end; i++) {
        add_layer_nodes(&build, network, target, order, extent, i);
    }
    schedule->topology = as_hash_word(schedule->topology, (uint64_t)schedule->node_count);
    return build.failed ? as_fail_memory(error) : AS_OK;
}

uint32_t as_node_grid(const as_network *network, const as_target *target, const as_schedule *schedule,
                      int32_t node, const int64_t *values) {
    const as_launch_node *launch = &schedule->nodes[node];
    if (launch->layer == AS_NONE || network->sizes_from_table) {
        return launch->grid;
    }
    const as_choice *choice = &schedule->layers[launch->layer].choice;
    as_recipe recipe = recipe_at(&network->layers[launch->layer], target, choice, values);
    return as_step_grid(&recipe.steps[launch->step], &choice->policy);
}

int64_t as_scratch_prepared_bytes(const as_layer *layer, const as_recipe *recipe) {
    return as_prepares_once(layer, recipe) ? 0 : as_round_up(recipe->prepared_bytes, AS_SLOT_ALIGNMENT_BYTES);
}

int64_t as_scratch_bytes(const as_layer *layer, const as_recipe *recipe) {
    int64_t bytes = as_scratch_prepared_bytes(layer, recipe) + recipe->workspace_bytes;
    return layer->per_item ? as_round_up(bytes, AS_SLOT_ALIGNMENT_BYTES) : bytes;
}

bool as_schedule_fits(const as_network *network, const as_target *target, const as_schedule *schedule,
                      const int64_t *values, double headroom, as_placement *placement) {
    const as_stage *stage = &network->stages[schedule->stage];
    int64_t items = as_item_count(network, values);
    bool fits = !network->is_ragged ||
                as_slot_holds(placement, as_table_slot(network), as_rows_bytes(schedule), fmin(headroom, 1));
    for (int32_t i = 0; i < network->tensor_count; i++) {
        const as_tensor *tensor = &network->tensors[i];
        if (tensor->kind == AS_TENSOR_INTERNAL && tensor->first_stage == schedule->stage) {
            int64_t bytes = values[tensor->elements] * (int64_t)as_dtype_bytes(tensor->dtype);
            bytes = network->is_ragged ? items * as_round_up(bytes, AS_ITEM_ALIGNMENT_BYTES) : bytes;
            fits &= as_slot_holds(placement, i, bytes, headroom);
        }
    }
    for (int32_t i = stage->first; i < stage->end; i++) {
        const as_layer *layer = &network->layers[i];
        as_recipe recipe = recipe_at(layer, target, &schedule->layers[i].choice, values);
        int64_t scratch_bytes = as_scratch_bytes(layer, &recipe) * (layer->per_item ? items : 1);
        fits &= as_slot_holds(placement, as_scratch_slot(network, i), scratch_bytes, headroom);
        fits &= as_slot_holds(placement, as_counter_slot(network, i),
                              as_counter_slot_bytes(network, schedule, i), fmin(headroom, 1));
    }
    return fits;
}
