#include "core/ops/attention.h"

#include <math.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"

enum {
    RANK = AS_ATTENTION_BATCH_RANK + 2,
    ALIGNMENT = 8
};

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute <= AS_ATTENTION_VALUE_HEAD ? (as_interval){1, AS_MAX_HEAD}
           : attribute <= AS_ATTENTION_FILL     ? (as_interval){INT32_MIN, INT32_MAX}
           : attribute == AS_ATTENTION_GUARD    ? (as_interval){AS_GUARD_NONE, AS_GUARD_NAN}
                                                : (as_interval){0, 1};
}

static bool is_bool(as_dtype dtype) {
    return dtype == AS_BOOL;
}

static as_status validate(const as_layer *layer, as_error *error) {
    static const int rows[] = {AS_OPERAND_A, AS_OPERAND_B, AS_ATTENTION_V, AS_OPERAND_OUT};
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    for (size_t i = 0; i < AS_COUNT(rows); i++) {
        AS_TRY(as_layer_check_present(layer, rows[i], error));
        if (layer->dtypes[rows[i]] != as_precision_dtype(layer->precision) || layer->epilogue.out != 0) {
            return as_fail(error, AS_INVALID_MODEL, layer->name,
                           "%s: attention takes the precision's type, and no epilogue", layer->name);
        }
    }
    AS_TRY(as_layer_check_type(layer, AS_ATTENTION_BIAS, as_dtype_is_float, "a float", error));
    return as_layer_check_type(layer, AS_ATTENTION_KEEP, is_bool, "a bool", error);
}

static double flops(const as_layer *layer, const int64_t *sizes) {
    double count =
        2 * (double)(layer->attributes[AS_ATTENTION_HEAD] + layer->attributes[AS_ATTENTION_VALUE_HEAD]);
    for (int i = 0; i <= AS_ATTENTION_KEYS; i++) {
        count *= (double)sizes[i];
    }
    return count;
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    double rows = fmax(as_extent_elements(sizes, 0, AS_ATTENTION_KEYS),
                       as_extent_elements(sizes, AS_ATTENTION_KEYS, AS_ATTENTION_KEYS + 1));
    return rows * (double)layer->attributes[AS_ATTENTION_VALUE_HEAD];
}

/* Keys that are broadcast can be many in a small operand, and the band's tests add lengths. */
static as_index_width index_width(const as_layer *layer, const int64_t *sizes, bool is_narrow) {
    (void)layer;
    int64_t longest = as_max(sizes[AS_ATTENTION_QUERIES], sizes[AS_ATTENTION_KEYS]);
    return is_narrow && longest < AS_NARROW_ELEMENTS / 4 ? AS_INDEX_32_TENSOR : AS_INDEX_64;
}

#define STRIDED(name)                                                                                        \
    name "_offset", name "_stride0", name "_stride1", name "_stride2", name "_row", name "_column"

const as_layer_kind as_attention_layer = {
    .name = "attention",
    .operands = {"q", "k", "out", [AS_ATTENTION_V] = "v", "bias", "keep"},
    .sizes = {"batch0", "batch1", "batch2", "queries", "keys", "band_first", "band_end", STRIDED("q"),
              STRIDED("k"), STRIDED("v"), STRIDED("out"), STRIDED("bias"), STRIDED("keep")},
    .attributes = {"head", "value_head", "scale", "bias_scale", "fill", "guard", "banded", "replaces",
                   "skips", "aligned"},
    .validate = validate,
    .flops = flops,
    .extent = extent,
    .index_width = index_width,
};

/* The graph's operator. Its inputs are q, k, v, bias and keep. */

static const as_step_kind attention_step = {&as_attention_layer, .is_strided = true};

static void infer(as_ir *ir, const as_ir_node *node) {
    as_value *out = node->outputs[0];
    out->dtype = node->inputs[0]->dtype;
    out->shape = node->inputs[0]->shape;
    for (int i = 1; i < 3; i++) {
        as_shape batch = node->inputs[i]->shape;
        batch.dims[batch.rank - 2] = batch.dims[batch.rank - 1] = 1;
        as_broadcast_shape(ir, &out->shape, &batch);
    }
    out->dims[out->rank - 1] = node->inputs[2]->dims[node->inputs[2]->rank - 1];
}

static void dim_map(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map) {
    as_broadcast_dim_map(ir, node, input, map);
    int32_t last = node->outputs[0]->rank - 1;
    map[last] = input == 2 ? map[last] : AS_NONE;
    map[last - 1] = input == 1 || input == 2 ? AS_NONE : map[last - 1];
}

static as_order with_rows_innermost(const as_ir *ir, const as_view *view) {
    return as_order_move(as_joint_order(ir, view, 1, as_plain_order()), view->rank - 1, view->rank - 1);
}

/* Rows of neighbours in the precision's type, by a copy if need be. */
static as_view rows_of(as_ir *ir, as_view view) {
    int32_t last = view.rank - 1;
    bool ready = view.buffer->storage >= AS_STORAGE_INPUT && view.buffer->dtype == ir->activation_dtype &&
                 (view.strides[last] == 1 || view.dims[last] == 1);
    return ready ? view : as_copy_of(ir, view, ir->activation_dtype, with_rows_innermost(ir, &view));
}

/* Sets an operand's sizes. `shape` has the batch, and gives way to the operand's own rows and columns if
 * `keeps`. */
static void set_strides(as_ir *ir, as_view view, as_shape shape, bool keeps, as_size *sizes) {
    for (int32_t back = 1; keeps && back <= 2; back++) {
        shape.dims[RANK - back] = view.dims[view.rank - back];
    }
    view = as_broadcast(ir, view, &shape);
    sizes[0] = view.offset;
    for (int32_t d = 0; d < RANK; d++) {
        sizes[1 + d] = shape.dims[d] == 1 ? 0 : view.strides[d];
    }
}

static bool rows_are_aligned(const as_ir *ir, const as_ir_step *step) {
    int64_t factor = as_proved_factor(
        &ir->sizes, step->attributes[AS_ATTENTION_HEAD] | step->attributes[AS_ATTENTION_VALUE_HEAD],
        ALIGNMENT);
    for (int at = AS_ATTENTION_Q_AT; at < AS_ATTENTION_BIAS_AT; at += AS_ATTENTION_STRIDED_SIZES) {
        for (int i = 0; i < RANK; i++) {
            factor = as_proved_factor(&ir->sizes, step->sizes[at + i], factor);
        }
    }
    return factor == ALIGNMENT;
}

static void set_band(as_ir *ir, const as_ir_node *node, as_ir_step *step) {
    const as_attention *attention = node->attributes;
    as_sizes *sizes = &ir->sizes;
    if (!step->attributes[AS_ATTENTION_BANDED]) {
        return;
    }
    as_size queries = step->sizes[AS_ATTENTION_QUERIES];
    as_size all = as_add(sizes, queries, step->sizes[AS_ATTENTION_KEYS]);
    as_size first = attention->has_first ? as_add(sizes, queries, attention->first) : 0;
    as_size end = attention->has_last ? as_add(sizes, queries, as_add(sizes, attention->last, 1)) : all;
    step->sizes[AS_ATTENTION_BAND_FIRST] = as_greater(sizes, as_lesser(sizes, first, all), 0);
    step->sizes[AS_ATTENTION_BAND_END] = as_greater(sizes, as_lesser(sizes, end, all), 0);
    bool is_only_mask = !node->inputs[3] && !node->inputs[4];
    step->attributes[AS_ATTENTION_SKIPS] =
        (float)attention->fill == -INFINITY || (attention->fill <= AS_OVERWHELMING_FILL && is_only_mask);
}

/* The result lies as the queries do, which is usually how the next product wants it. */
static void lower(as_ir *ir, const as_ir_node *node) {
    static const int places[] = {AS_ATTENTION_Q_AT, AS_ATTENTION_K_AT, AS_ATTENTION_V_AT,
                                 AS_ATTENTION_BIAS_AT, AS_ATTENTION_KEEP_AT};
    const as_attention *attention = node->attributes;
    as_value *out = node->outputs[0];
    as_view operands[AS_COUNT(places)] = {0};
    for (size_t i = 0; i < AS_COUNT(places); i++) {
        if (node->inputs[i]) {
            operands[i] = i < 3 ? rows_of(ir, node->inputs[i]->view) : as_view_in_memory(ir, node->inputs[i]);
        }
    }
    as_order order = operands[0].rank == out->rank ? with_rows_innermost(ir, &operands[0]) : as_plain_order();
    out->view = as_new_temporary(ir, ir->activation_dtype, &out->shape, order);
    as_ir_step step = {&attention_step,
                       operands,
                       &out->view,
                       AS_COUNT(places),
                       1,
                       .attributes = {operands[0].dims[operands[0].rank - 1], out->dims[out->rank - 1],
                                      as_attribute_from_float((float)attention->scale),
                                      as_attribute_from_float((float)attention->bias_scale),
                                      as_attribute_from_float((float)attention->fill), attention->guard,
                                      attention->has_first || attention->has_last, attention->replaces}};
    as_shape scores = out->shape;
    while (scores.rank < RANK) {
        scores = as_shape_with_axis(scores, 0, 1);
    }
    scores.dims[RANK - 1] = operands[1].dims[operands[1].rank - 2];
    for (int32_t d = 0; d < RANK; d++) {
        step.sizes[d] = scores.dims[d];
    }
    for (size_t i = 0; i < AS_COUNT(places); i++) {
        if (operands[i].buffer) {
            set_strides(ir, operands[i], scores, i < 3, &step.sizes[places[i]]);
        }
    }
    set_band(ir, node, &step);
    set_strides(ir, out->view, scores, true, &step.sizes[AS_ATTENTION_OUT_AT]);
    step.attributes[AS_ATTENTION_ALIGNED] = rows_are_aligned(ir, &step);
    as_add_step(ir, &step);
}

/* Each query sees its own key, and keys outside a fixed band get no weight. */
static bool has_only_a_window(as_ir *ir, const as_ir_node *node) {
    const as_attention *own = node->attributes;
    const as_value *q = node->inputs[0];
    bool has = own->has_first && own->has_last && own->first <= 0 && own->last >= 0 &&
               as_is_fixed(own->last) && own->fill <= AS_OVERWHELMING_FILL && !node->inputs[3] &&
               !node->inputs[4];
    for (int i = 0; i < 3 && has; i++) {
        const as_value *x = node->inputs[i];
        has = x->flow && x->flow->dimension == x->rank - 2 &&
              as_proves_equal(&ir->sizes, x->dims[x->rank - 2], q->dims[q->rank - 2]);
    }
    return has;
}

static void stream_window(as_ir *ir, const as_ir_node *node) {
    as_attention own = *(const as_attention *)node->attributes;
    const as_stencil band = {1, own.first, 1, own.last - own.first + 1, .overhangs = true, .clips = true};
    const as_flow *q = node->inputs[0]->flow;
    as_flow result = {.pace = q->pace, .look_back = q->look_back};
    for (int i = 1; i < 3; i++) {
        const as_flow *x = node->inputs[i]->flow;
        result.pace = as_slower_pace(ir, result.pace, as_pace_through(ir, x, &band, q->pace.total));
        result.look_back =
            fmax(result.look_back, x->look_back - (double)own.first * as_input_columns_per_column(ir, x));
    }
    result.chunk_pace = result.pace;
    const as_excerpt keys = as_excerpt_at(ir, node->inputs[1]->flow, band, result.pace);
    const as_excerpt values = as_excerpt_at(ir, node->inputs[2]->flow, band, result.pace);
    as_value *inputs[5] = {as_delayed(ir, q, result.pace), keys.columns, values.columns};
    own.first = as_mul(&ir->sizes, keys.clipped, -1);
    own.last = as_add(&ir->sizes, own.first, band.reach - 1);
    as_stream_node(ir, node, inputs, &own, as_new_columns(ir, result.pace), &result);
}

static void stream(as_ir *ir, const as_ir_node *node) {
    const as_attention *own = node->attributes;
    const as_value *out = node->outputs[0];
    bool has_own_keys = node->inputs[1]->flow || own->has_first || own->has_last;
    if (as_streamed_dimension(ir, &out->shape) != out->rank - 2 || !has_own_keys) {
        as_stream_by_column(ir, node);
    } else if (has_only_a_window(ir, node)) {
        stream_window(ir, node);
    } else {
        as_cannot_stream(ir, "attention needs a window of fixed width around each query, and no other mask");
    }
}

static const as_op attention_op = {
    .name = "attention",
    .attribute_bytes = sizeof(as_attention),
    .fields = (const as_op_field[]){{AS_FIELD(as_attention, scale), .is_real = true},
                                    {AS_FIELD(as_attention, bias_scale), .is_real = true},
                                    {AS_FIELD(as_attention, fill), .is_real = true},
                                    {AS_FIELD(as_attention, guard)},
                                    {AS_FIELD(as_attention, replaces)},
                                    {AS_FIELD(as_attention, has_first)},
                                    {AS_FIELD(as_attention, first)},
                                    {AS_FIELD(as_attention, has_last)},
                                    {AS_FIELD(as_attention, last)},
                                    {0}},
    .arithmetic = AS_TAKES_ACTIVATIONS,
    .wide_inputs = 1U << 3,
    .infer = infer,
    .dim_map = dim_map,
    .lower = lower,
    .stream = stream,
};

as_value *as_ir_attention(as_ir *ir, as_value *const inputs[5], as_attention attention) {
    return as_ir_apply(ir, &attention_op, inputs, 5, &attention);
}
