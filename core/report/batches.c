/* A ragged batch that a query asks about. Its decisions are core/dispatch's, as a session's are. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/network/conditions.h"
#include "core/network/ragged.h"
#include "core/network/variants.h"
#include "core/plan/internal.h"
#include "core/report/query.h"

/* The extents are checked at the whole count too, as the cost model gets to see that. */
static as_status new_item(as_query *query, const int64_t *axes, as_asked_batch *batch, int32_t index) {
    const as_network *first = query->plan->first_network;
    as_batch_item *item = batch->items[index] = AS_NEW(&query->scratch, as_batch_item, 1);
    int64_t *values = AS_NEW(&query->scratch, int64_t, (size_t)as_variants_expr_count(first));
    uint64_t *pointers = AS_NEW(&query->scratch, uint64_t, (size_t)as_first_size_input(first));
    if (!item || !values || !pointers) {
        return as_fail_memory(query->error);
    }
    *item = (as_batch_item){.values = values, .pointers = pointers};
    memcpy(item->axes, axes, sizeof item->axes);
    item->axes[as_total_size_axis(first)] = 0;
    const int64_t counts[] = {batch->count, 1};
    for (size_t i = 0; i < AS_COUNT(counts); i++) {
        item->axes[as_item_count_axis(first)] = counts[i];
        AS_TRY(as_variants_evaluate(first, item->axes, values, &batch->variants[index], query->error));
        AS_TRY(as_check_extents(batch->variants[index], values, query->error));
    }
    return AS_OK;
}

/* Axes that the item leaves out are those of the request's "sizes". */
static as_status read_item(as_query *query, const as_json *sizes, as_asked_batch *batch, int32_t index) {
    const as_network *network = query->plan->network;
    int64_t axes[AS_MAX_AXES] = {0};
    uint32_t shared;
    uint32_t own;
    AS_TRY(as_request_sizes(query, network, as_json_get(query->request, "sizes"), axes, &shared));
    AS_TRY(as_request_sizes(query, network, sizes, axes, &own));
    AS_TRY(as_complete_sizes(query, shared | own | 1u << as_item_count_axis(network), NULL, axes));
    return new_item(query, axes, batch, index);
}

static as_status blame_item(as_query *query, int32_t index, as_status status) {
    if (status == AS_OK || !query->error) {
        return status;
    }
    as_error cause = *query->error;
    char path[32];
    snprintf(path, sizeof path, "/items/%d", index);
    return as_fail(query->error, status, path, "item %d: %s", index, cause.message);
}

as_status as_request_batch(as_query *query, const as_json *list, int64_t *axes, as_asked_batch *out) {
    bool is_listed = !as_json_is_absent(list);
    if (is_listed) {
        AS_TRY(as_request_fault(as_json_need(list, NULL, AS_JSON_ARRAY, &list, query->error), query->error));
    }
    int64_t count = is_listed ? list->count : axes[as_item_count_axis(query->plan->network)];
    if (count < 1 || count > AS_MAX_ITEMS) {
        return as_fail(query->error, AS_INVALID_ARGUMENT, is_listed ? "items" : AS_ITEM_COUNT,
                       "a batch that runs has 1 to %d items", AS_MAX_ITEMS);
    }
    as_arena *scratch = &query->scratch;
    *out = (as_asked_batch){
        .items = (as_batch_item **)as_arena_allocate(scratch, (size_t)count, sizeof(as_batch_item *)),
        .variants = (const as_network **)as_arena_allocate(scratch, (size_t)count, sizeof(as_network *)),
        .count = (int32_t)count};
    if (!out->items || !out->variants) {
        return as_fail_memory(query->error);
    }
    AS_TRY(is_listed ? AS_OK : new_item(query, axes, out, 0));
    for (int32_t i = 0; i < out->count; i++) {
        out->items[i] = out->items[0];
        out->variants[i] = out->variants[0];
        AS_TRY(is_listed ? blame_item(query, i, read_item(query, &list->items[i], out, i)) : AS_OK);
    }
    memcpy(axes, out->items[0]->axes, sizeof out->items[0]->axes);
    axes[as_item_count_axis(query->plan->network)] = out->count;
    return AS_OK;
}

as_status as_choose_launch(as_query *query, as_dispatch *dispatch, as_asked_batch *batch) {
    as_batch_item **items =
        (as_batch_item **)as_arena_allocate(&query->scratch, (size_t)batch->count, sizeof(as_batch_item *));
    if (!items) {
        return as_fail_memory(query->error);
    }
    as_batch *launch = &batch->launch;
    *launch = (as_batch){items, 0, as_last_stage(dispatch->network)};
    for (int32_t i = 0; i < batch->count; i++) {
        if (batch->variants[i] == dispatch->network) {
            items[launch->count++] = batch->items[i];
        }
    }
    while (launch->count > 0 && !as_batch_survey(dispatch, launch)) {
        launch->count /= 2;
    }
    return launch->count > 0
               ? AS_OK
               : as_fail(query->error, AS_INVALID_SIZE, "",
                         "the first item has a tensor of 2^30 elements or more, so it runs alone, on "
                         "the cost model's kernels for single calls");
}

static int64_t size_of(const as_network *network, const int64_t *axes) {
    return as_min(as_axes_product(axes, as_item_size_axes(network)), AS_MAX_TENSOR_BYTES);
}

static int64_t total_size(const as_network *network, as_batch_item *const *items, int32_t count) {
    int64_t total = 0;
    for (int32_t i = 0; i < count; i++) {
        total += size_of(network, items[i]->axes);
    }
    return total;
}

as_status as_route_launch(as_query *query, as_dispatch *dispatch, const as_batch *launch,
                          int32_t alignment_bytes, int64_t *axes, as_route *route) {
    const as_network *network = dispatch->network;
    for (int32_t i = 0; i < launch->count && network->stage_count > 1; i++) {
        const as_batch_item *item = launch->items[i];
        AS_TRY(as_check_stage(network, launch->stage, item->axes, item->values, query->error));
    }
    as_batch_survey(dispatch, launch);
    AS_TRY(as_batch_route(dispatch, launch, alignment_bytes, route, query->error));
    uint64_t *table =
        AS_NEW(&query->scratch, uint64_t, (size_t)(launch->count + 1) * (size_t)route->schedule->row_words);
    if (!table) {
        return as_fail_memory(query->error);
    }
    as_batch_fill_table(dispatch, launch, table, route);
    memcpy(axes, as_batch_typical_item(launch)->axes, AS_MAX_AXES * sizeof *axes);
    axes[as_item_count_axis(network)] = launch->count;
    axes[as_total_size_axis(network)] = total_size(network, launch->items, launch->count);
    return AS_OK;
}

void as_add_work(const as_network *network, const as_layer *layer, const int64_t *values, bool is_first,
                 as_work *sum) {
    sum->flops += as_layer_flops(layer, values);
    sum->bytes += as_layer_bytes(network, layer, values);
    for (int i = 0; i < layer->operand_count && !is_first; i++) {
        if (layer->constant_operands >> i & 1) {
            const as_tensor *weights = &network->tensors[layer->operands[i]];
            sum->bytes -= (double)values[weights->elements] * (double)as_dtype_bytes(weights->dtype);
        }
    }
}

static double network_flops(const as_network *network, const int64_t *values) {
    double flops = 0;
    for (int32_t i = 0; i < network->layer_count; i++) {
        flops += as_layer_flops(&network->layers[i], values);
    }
    return flops;
}

static double batch_flops(const as_asked_batch *batch) {
    double sum = 0;
    double flops = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        bool repeats = i > 0 && batch->items[i] == batch->items[i - 1];
        flops = repeats ? flops : network_flops(batch->variants[i], batch->items[i]->values);
        sum += flops;
    }
    return sum;
}

as_status as_put_batch(as_query *query, const as_asked_batch *batch) {
    const as_network *first = query->plan->first_network;
    as_json_writer *out = query->out;
    int64_t largest[AS_MAX_AXES] = {0};
    for (int32_t i = 0; i < batch->count; i++) {
        for (int32_t axis = 0; axis < first->axis_count; axis++) {
            largest[axis] = as_max(largest[axis], batch->items[i]->axes[axis]);
        }
    }
    int64_t *values = AS_NEW(&query->scratch, int64_t, (size_t)as_variants_expr_count(first));
    if (!values) {
        return as_fail_memory(query->error);
    }
    const as_network *padded = as_variants_find(first, largest, values);
    as_json_open_object(out, "batch", AS_JSON_INLINE);
    as_json_put_integer(out, "item_count", batch->count);
    as_json_put_integer(out, "total_size", total_size(first, batch->items, batch->count));
    as_json_put_rounded(out, "flops", batch_flops(batch), 0);
    as_json_put_integer(out, "padded_total_size", batch->count * size_of(first, largest));
    as_json_put_rounded(out, "padded_flops", padded ? batch->count * network_flops(padded, values) : NAN, 0);
    as_json_close(out);
    return AS_OK;
}
