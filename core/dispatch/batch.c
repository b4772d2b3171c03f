#include "core/dispatch/batch.h"

#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/dispatch/arguments.h"
#include "core/network/conditions.h"
#include "core/network/ragged.h"

/* Sets the sizes of joined layers to their sums over the batch, and all others to their largest. */
static void gather_sizes(as_dispatch *dispatch, const as_batch *batch) {
    int32_t first_size = as_first_size_input(dispatch->network);
    for (int32_t i = 0; i < dispatch->table_words; i++) {
        as_expr size = dispatch->table_inputs[i] - first_size;
        int64_t gathered = 0;
        for (int32_t j = 0; size >= 0 && j < batch->count; j++) {
            int64_t own = batch->items[j]->values[size];
            gathered = dispatch->table_sums[i] ? gathered + own : as_max(gathered, own);
        }
        if (size >= 0) {
            dispatch->values[size] = gathered;
        }
    }
}

/* The sizes that a layer reads, after gather_sizes. */
static void gathered_sizes(const as_dispatch *dispatch, const as_layer *layer, int64_t *sizes) {
    for (int32_t i = 0; i < layer->size_count; i++) {
        sizes[i] = layer->fixed_mask >> i & 1 ? layer->fixed[i] : dispatch->values[layer->sizes[i]];
    }
}

static bool has_narrow_layers(as_dispatch *dispatch, const as_batch *batch) {
    const as_network *network = dispatch->network;
    gather_sizes(dispatch, batch);
    for (int32_t i = 0; i < network->stages[batch->stage].end; i++) {
        const as_layer *layer = &network->layers[i];
        int64_t sizes[AS_MAX_SIZES];
        if (layer->twin == i && layer->op->index_width) {
            gathered_sizes(dispatch, layer, sizes);
            if (layer->op->index_width(layer, sizes, true) != AS_INDEX_32_TENSOR) {
                return false;
            }
        }
    }
    return true;
}

/* A slot holds all items even where its tensor has a fixed shape. */
static bool has_narrow_fixed_slots(const as_dispatch *dispatch, const as_batch *batch) {
    const as_network *network = dispatch->network;
    for (int32_t i = 0; i < dispatch->offset_count; i++) {
        int64_t elements;
        if (as_expr_is_constant(&network->exprs, network->tensors[dispatch->offset_tensors[i]].elements,
                                &elements) &&
            elements * batch->count >= AS_NARROW_ELEMENTS) {
            return false;
        }
    }
    return true;
}

bool as_batch_survey(as_dispatch *dispatch, const as_batch *batch) {
    const as_network *network = dispatch->network;
    bool is_narrow = true;
    for (int32_t j = 0; j < batch->count; j++) {
        batch->items[j]->weight = 1;
    }
    for (int32_t i = 0; i < network->distinct_shape_count; i++) {
        const as_tensor *tensor = &network->tensors[network->distinct_shapes[i]];
        bool changes = !as_expr_is_constant(&network->exprs, tensor->elements, NULL);
        double element_bytes = changes ? (double)as_dtype_bytes(tensor->dtype) : 0;
        int64_t total = batch->items[0]->values[tensor->elements];
        batch->items[0]->weight += (double)total * element_bytes;
        for (int32_t j = 1; changes && j < batch->count; j++) {
            int64_t elements = batch->items[j]->values[tensor->elements];
            batch->items[j]->weight += (double)elements * element_bytes;
            total += elements;
        }
        is_narrow = is_narrow && total < AS_NARROW_ELEMENTS;
    }
    return is_narrow && has_narrow_fixed_slots(dispatch, batch) && has_narrow_layers(dispatch, batch);
}

static double total_weight(const as_batch *batch) {
    double total = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        total += batch->items[i]->weight;
    }
    return total;
}

const as_batch_item *as_batch_typical_item(const as_batch *batch) {
    double total = total_weight(batch);
    double wanted = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        wanted += batch->items[i]->weight * batch->items[i]->weight / total;
    }
    const as_batch_item *nearest = batch->items[0];
    for (int32_t i = 1; i < batch->count; i++) {
        if (fabs(batch->items[i]->weight - wanted) < fabs(nearest->weight - wanted)) {
            nearest = batch->items[i];
        }
    }
    return nearest;
}

void as_clamp_batch_to_plan(const as_plan *plan, int64_t *axes) {
    const as_network *network = plan->network;
    for (int32_t i = 0; i < network->axis_count; i++) {
        bool is_bound = i == as_item_count_axis(network) || i == as_total_size_axis(network);
        axes[i] = as_clamp(axes[i], plan->ranges[i].low, is_bound ? INT64_MAX : plan->ranges[i].high);
    }
}

as_status as_batch_route(as_dispatch *dispatch, const as_batch *batch, int32_t alignment_bytes, as_route *out,
                         as_error *error) {
    const as_network *network = dispatch->network;
    double weight = total_weight(batch);
    const as_batch_item *typical = as_batch_typical_item(batch);
    int64_t axes[AS_MAX_AXES];
    memcpy(axes, typical->axes, sizeof axes);
    int64_t *count = &axes[as_item_count_axis(network)];
    int64_t *total = &axes[as_total_size_axis(network)];
    *count = as_clamp((int64_t)(weight / typical->weight + 0.5), 1, batch->count);
    AS_TRY(as_stage_evaluate(network, batch->stage, axes, dispatch->values, error));

    uint32_t size_axes = as_item_size_axes(network);
    *count = batch->count;
    *total = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        *total += as_clamp(as_axes_product(batch->items[i]->axes, size_axes), 1, AS_MAX_TENSOR_BYTES);
    }
    if (dispatch->options.plan) {
        as_clamp_batch_to_plan(dispatch->options.plan, axes);
    }
    return as_dispatch_route_evaluated(dispatch, batch->stage, axes, alignment_bytes, out, error);
}

static int64_t scratch_bytes(const as_dispatch *dispatch, const as_schedule *schedule, int32_t index,
                             const int64_t *sizes) {
    const as_layer *layer = &dispatch->network->layers[index];
    const as_choice *choice = &schedule->layers[index].choice;
    as_recipe recipe = as_variant_recipe(&(as_problem){layer, &dispatch->options.target, sizes},
                                         &choice->variant, &choice->policy);
    return as_scratch_bytes(layer, &recipe);
}

/* These fill one word of each item's row, from `words` on. The first row gets their sum. */
static void fill_input_words(const as_batch *batch, int32_t input, int32_t first_size, uint64_t *words,
                             int32_t row_words) {
    uint64_t sum = 0;
    for (ptrdiff_t i = 0; i < batch->count; i++) {
        const as_batch_item *item = batch->items[i];
        uint64_t word = input >= first_size ? (uint64_t)item->values[input - first_size]
                        : input == AS_NONE  ? item->seed
                                            : item->pointers[input];
        words[(i + 1) * row_words] = word;
        sum += word;
    }
    words[0] = sum;
}

static void fill_offset_words(const as_batch *batch, const as_tensor *tensor, uint64_t *words,
                              int32_t row_words) {
    const uint64_t element_bytes = as_dtype_bytes(tensor->dtype);
    uint64_t sum = 0;
    for (ptrdiff_t i = 0; i < batch->count; i++) {
        uint64_t bytes = (uint64_t)batch->items[i]->values[tensor->elements] * element_bytes;
        words[(i + 1) * row_words] = sum;
        /* With as_round_up, which allows for a sign, this loop takes twice as long. */
        sum += (bytes + AS_ITEM_ALIGNMENT_BYTES - 1) / AS_ITEM_ALIGNMENT_BYTES * AS_ITEM_ALIGNMENT_BYTES;
    }
    words[0] = sum;
}

/* Gives the bytes that the layer's scratch needs, and sets the items' offsets in it. */
static int64_t place_scratch(const as_dispatch *dispatch, const as_batch *batch, const as_schedule *schedule,
                             int32_t index, uint64_t *table) {
    const as_layer *layer = &dispatch->network->layers[index];
    int64_t sizes[AS_MAX_SIZES];
    if (!layer->per_item) {
        gathered_sizes(dispatch, layer, sizes);
        return scratch_bytes(dispatch, schedule, index, sizes);
    }
    int64_t total = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        as_layer_sizes(layer, batch->items[i]->values, sizes);
        table[(i + 1) * schedule->row_words + schedule->layers[index].scratch_word] = (uint64_t)total;
        total += scratch_bytes(dispatch, schedule, index, sizes);
    }
    return total;
}

static void list_needs(as_dispatch *dispatch, const as_batch *batch, const as_schedule *schedule,
                       uint64_t *table) {
    const as_network *network = dispatch->network;
    const as_stage *stage = &network->stages[batch->stage];
    int64_t *needs = memset(dispatch->needs, 0, (size_t)(as_table_slot(network) + 1) * sizeof(int64_t));
    for (int32_t i = 0; i < network->tensor_count; i++) {
        if (network->tensors[i].first_stage == batch->stage && dispatch->offset_words[i] != AS_ROW_ZERO) {
            needs[i] = (int64_t)table[dispatch->offset_words[i]];
        }
    }
    for (int32_t i = 0; i < dispatch->table_words; i++) {
        if (dispatch->table_sums[i]) {
            dispatch->values[dispatch->table_inputs[i] - as_first_size_input(network)] =
                (int64_t)table[AS_ROW_TABLE + i];
        }
    }
    for (int32_t i = stage->first; i < stage->end; i++) {
        if (schedule->layers[i].scratch_word != AS_ROW_ZERO) {
            needs[as_scratch_slot(network, i)] = place_scratch(dispatch, batch, schedule, i, table);
        }
        needs[as_counter_slot(network, i)] = as_counter_slot_bytes(network, schedule, i);
    }
    needs[as_table_slot(network)] = as_rows_bytes(schedule);
}

void as_batch_fill_table(as_dispatch *dispatch, const as_batch *batch, uint64_t *table, as_route *route) {
    const as_schedule *schedule = route->schedule;
    double total = total_weight(batch);
    double before = 0;
    memset(table, 0, (size_t)schedule->row_words * sizeof *table);
    table[AS_ROW_SHARE] = (uint64_t)batch->count;
    for (int32_t i = 0; i < batch->count; i++) {
        uint64_t *row = table + (ptrdiff_t)(i + 1) * schedule->row_words;
        double after = before + batch->items[i]->weight;
        row[AS_ROW_SHARE] = as_share_word(before / total, after / total);
        row[AS_ROW_ZERO] = 0;
        before = after;
    }
    for (int32_t i = 0; i < dispatch->table_words; i++) {
        fill_input_words(batch, dispatch->table_inputs[i], as_first_size_input(dispatch->network),
                         table + AS_ROW_TABLE + i, schedule->row_words);
    }
    for (int32_t i = 0; i < dispatch->offset_count; i++) {
        fill_offset_words(batch, &dispatch->network->tensors[dispatch->offset_tensors[i]],
                          table + as_first_offset_word(dispatch) + i, schedule->row_words);
    }
    list_needs(dispatch, batch, schedule, table);
    route->needs = dispatch->needs;
    route->fits = as_placement_holds(&dispatch->placement, dispatch->network, route->needs, 0);
}
