#include "core/ops/splice.h"

#include <math.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/ops/common.h"
#include "core/ops/lowering.h"
#include "core/ops/padding.h"

enum {
    PLACE_ALIGNMENT_BYTES = 16,
    MAX_HARMLESS_BYTE = 0x3b /* floats of any type that are made of such bytes are below 1 */
};

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_ATTRIBUTE_MODE ? (as_interval){0, AS_PAD_EDGE}
                                          : (as_interval){INT32_MIN, INT32_MAX};
}

static bool is_byte(as_dtype dtype) {
    return dtype == AS_U8;
}

static as_status validate(const as_layer *layer, as_error *error) {
    static const int operands[] = {AS_OPERAND_A, AS_OPERAND_OUT, AS_SPLICE_STATE, AS_SPLICE_NEXT_STATE};
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    for (size_t i = 0; i < AS_COUNT(operands); i++) {
        AS_TRY(as_layer_check_present(layer, operands[i], error));
        AS_TRY(as_layer_check_type(layer, operands[i], i < 2 ? as_dtype_is_float : is_byte,
                                   i < 2 ? "f32, f16 or bf16" : "u8", error));
    }
    if (layer->operands[AS_SPLICE_SECOND] == AS_NONE
            ? !(layer->fixed_mask >> AS_SPLICE_SECOND_COUNT & 1) || layer->fixed[AS_SPLICE_SECOND_COUNT] != 0
            : layer->dtypes[AS_SPLICE_SECOND] != layer->dtypes[AS_OPERAND_OUT]) {
        return as_fail(error, AS_INVALID_MODEL, layer->name,
                       "%s: its second columns need a tensor \"second\" of the type of \"out\"", layer->name);
    }
    return AS_OK;
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    double columns = as_extent_elements(sizes, AS_SPLICE_COUNT, AS_SPLICE_START) +
                     as_extent_elements(sizes, AS_SPLICE_SECOND_COUNT, AS_SPLICE_SECOND_START) +
                     as_extent_elements(sizes, AS_SPLICE_KEPT, AS_SPLICE_PLACE);
    return as_line_extent(layer, sizes) + as_extent_elements(sizes, AS_LINE_OUTER, AS_LINE_LENGTH) *
                                              as_extent_elements(sizes, AS_LINE_INNER, AS_SPLICE_COUNT) *
                                              columns;
}

/* Of the two that share a slot, the one that reads it counts. The other never gives a column. */
static double state_bytes(const as_layer *layer, const int64_t *sizes) {
    bool only_writes = layer->fixed_mask >> AS_SPLICE_COUNT & 1 && sizes[AS_SPLICE_COUNT] == 0;
    return only_writes
               ? 0
               : (double)sizes[AS_LINE_OUTER] * (double)sizes[AS_SPLICE_KEPT] * (double)sizes[AS_LINE_INNER] *
                     (double)as_dtype_bytes(layer->dtypes[AS_OPERAND_OUT]);
}

static void test_inputs(const as_layer *layer, const int64_t *sizes, int operand, as_test_values *values) {
    (void)layer;
    (void)sizes;
    (void)operand;
    values->low = 0;
    values->high = MAX_HARMLESS_BYTE;
}

const as_layer_kind as_splice_layer = {
    .name = "splice",
    .operands = {"a", "state", "out", [AS_SPLICE_NEXT_STATE] = "next_state", "second"},
    .sizes = {"outer", "length", "inner", "columns", "start", "low", "high", "kept", "place",
              "second_columns", "second_start"},
    .attributes = {"mode", "value"},
    .extra_results = 1U << AS_SPLICE_NEXT_STATE | 1U << AS_SPLICE_SECOND,
    .shared_results = 1U << AS_SPLICE_NEXT_STATE,
    .validate = validate,
    .state_bytes = state_bytes,
    .extent = extent,
    .test_inputs = test_inputs,
};

/* The graph's operators. The state is one array of bytes, which grows as the splices get their types. */

/* The second is for the two that share a slot. */
static const as_step_kind splice_step = {.layer = &as_splice_layer}, slot_step = {.layer = &as_splice_layer};

enum {
    OUT_RESULT,
    STATE_RESULT,
    SECOND_RESULT,
    RESULT_COUNT
};

static void infer(as_ir *ir, const as_ir_node *node) {
    const as_splicing *own = node->attributes;
    as_check_float(ir, node->inputs[0]);
    node->outputs[0]->dtype = node->inputs[0]->dtype;
    node->outputs[0]->shape = node->inputs[0]->shape;
    node->outputs[0]->dims[own->axis] = own->count;
}

static as_view view_of_all(as_ir_buffer *state) {
    return (as_view){.buffer = state, .shape = {1, {state->elements}}, .strides = {1}};
}

static as_ir_buffer *next_state(as_ir *ir) {
    if (!ir->stream.next_state) {
        ir->stream.next_state = as_new_temporary(ir, AS_U8, &(as_shape){1, {0}}, as_plain_order()).buffer;
    }
    return ir->stream.next_state;
}

static void set_state_bytes(as_ir *ir, as_size bytes) {
    as_ir_buffer *both[] = {ir->stream.state->view.buffer, next_state(ir)};
    for (int i = 0; i < 2; i++) {
        both[i]->elements = both[i]->shape.dims[0] = bytes;
    }
}

static as_size take_place(as_ir *ir, const as_ir_step *splice, as_dtype dtype) {
    as_sizes *sizes = &ir->sizes;
    as_size place = ir->stream.state->view.buffer->elements;
    as_size column_bytes =
        as_mul(sizes, as_mul(sizes, splice->sizes[AS_LINE_OUTER], splice->sizes[AS_LINE_INNER]),
               (as_size)as_dtype_bytes(dtype));
    int64_t columns =
        as_round_up(splice->sizes[AS_SPLICE_KEPT],
                    PLACE_ALIGNMENT_BYTES / as_proved_factor(sizes, column_bytes, PLACE_ALIGNMENT_BYTES));
    set_state_bytes(ir, as_add(sizes, place, as_mul(sizes, columns, column_bytes)));
    return place;
}

static void lower(as_ir *ir, const as_ir_node *node) {
    as_sizes *sizes = &ir->sizes;
    const as_splicing *own = node->attributes;
    as_value *out = node->outputs[0];
    const as_view *x = &node->inputs[0]->view;
    as_order order = own->slot ? as_plain_order() : as_joint_order(ir, x, 1, as_wanted_order(out));
    as_dtype dtype = own->slot ? ir->activation_dtype : out->stored;
    as_view a = as_permute(as_operand_in(ir, *x, order), order);
    int32_t at = as_order_find(order, (int32_t)own->axis);
    as_size outer = as_product_of(sizes, &a.shape, 0, at);
    as_size inner = as_product_of(sizes, &a.shape, at + 1, a.rank);
    out->view = as_new_temporary(ir, dtype, &out->shape, order);
    as_view operands[] = {a, view_of_all(ir->stream.state->view.buffer)};
    as_view results[RESULT_COUNT] = {out->view, view_of_all(next_state(ir))};
    as_ir_step step = {
        own->slot ? &slot_step : &splice_step,
        operands,
        results,
        2,
        RESULT_COUNT,
        .sizes = {outer, own->length, inner, own->count, own->start, own->low, own->high, own->kept},
        .attributes = {own->mode, as_attribute_from_float((float)own->value)}};
    if (own->slot && !own->slot->is_placed) {
        *own->slot = (as_state_slot){true, take_place(ir, &step, dtype)};
    }
    step.sizes[AS_SPLICE_PLACE] = own->slot ? own->slot->place : 0;
    as_add_step(ir, &step);
}

static const as_op splice_op = {
    .name = "splice",
    .attribute_bytes = sizeof(as_splicing),
    .fields = (const as_op_field[]){{AS_FIELD(as_splicing, axis)}, {AS_FIELD(as_splicing, kept)}, {0}},
    .arithmetic = AS_MOVES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .lower = lower,
};

as_value *as_ir_splice(as_ir *ir, as_value *x, const as_splicing *splicing) {
    return as_ir_apply(ir, &splice_op, &x, 1, splicing);
}

static void infer_next_state(as_ir *ir, const as_ir_node *node) {
    (void)ir;
    node->outputs[0]->dtype = AS_U8;
    node->outputs[0]->shape = (as_shape){1, {0}};
}

static void lower_next_state(as_ir *ir, const as_ir_node *node) {
    node->outputs[0]->view =
        ir->stream.next_state ? view_of_all(ir->stream.next_state) : node->inputs[0]->view;
}

static const as_op next_state_op = {
    .name = "next_state",
    .arithmetic = AS_MOVES,
    .infer = infer_next_state,
    .lower = lower_next_state,
};

void as_ir_add_state(as_ir *ir, as_value *const *writers, int32_t writer_count) {
    static const as_origin origin = {.op = "State", .name = "next_stream_state"};
    as_value **inputs = as_ir_allocate(ir, writer_count + 1, sizeof(as_value *));
    if (!inputs) {
        return;
    }
    ir->origin = &origin;
    inputs[0] = ir->stream.state = as_ir_input(ir, "stream_state", AS_U8, &(as_shape){1, {0}});
    for (int32_t i = 0; i < writer_count; i++) {
        inputs[i + 1] = writers[i];
    }
    as_ir_add_output(ir, as_ir_apply(ir, &next_state_op, inputs, writer_count + 1, NULL));
}

bool as_is_plain_splice(const as_ir_step *step) {
    return step->kind == &splice_step && step->attributes[AS_ATTRIBUTE_MODE] == AS_PAD_CONSTANT &&
           step->attributes[AS_PAD_VALUE] == 0;
}

bool as_join_splices(as_ir *ir, as_ir_step *splice, const as_ir_step *other) {
    static const int shared[] = {AS_LINE_OUTER, AS_LINE_LENGTH, AS_LINE_INNER, AS_SPLICE_LOW, AS_SPLICE_HIGH};
    bool joins = as_is_plain_splice(splice) && as_is_plain_splice(other) &&
                 !splice->results[SECOND_RESULT].buffer && !other->results[SECOND_RESULT].buffer &&
                 splice->results[OUT_RESULT].buffer->dtype == other->results[OUT_RESULT].buffer->dtype &&
                 as_same_view(ir, &splice->operands[0], &other->operands[0]);
    for (size_t i = 0; i < AS_COUNT(shared); i++) {
        joins = joins && splice->sizes[shared[i]] == other->sizes[shared[i]];
    }
    if (joins) {
        splice->results[SECOND_RESULT] = other->results[OUT_RESULT];
        splice->sizes[AS_SPLICE_SECOND_COUNT] = other->sizes[AS_SPLICE_COUNT];
        splice->sizes[AS_SPLICE_SECOND_START] = other->sizes[AS_SPLICE_START];
        splice->sizes[AS_SPLICE_KEPT] = as_max(splice->sizes[AS_SPLICE_KEPT], other->sizes[AS_SPLICE_KEPT]);
    }
    return joins;
}

void as_place_splices(as_ir *ir) {
    for (int32_t i = 0; i < ir->step_count; i++) {
        as_ir_step *step = ir->steps[i];
        if (step->kind == &splice_step) {
            step->sizes[AS_SPLICE_PLACE] = take_place(ir, step, step->results[OUT_RESULT].buffer->dtype);
        }
    }
}
