#include "core/base/dtype.h"
#include "core/ir/host.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"
#include "core/ops/ranking.h"

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_flags(layer, error));
    return as_layer_check_type(layer, AS_OPERAND_OUT, as_dtype_is_integer, "an integer", error);
}

const as_layer_kind as_arg_extreme_layer = {
    .name = "arg_extreme",
    .operands = {"a", NULL, "out"},
    .sizes = {"outer", "length", "inner"},
    .attributes = {"largest", "last"},
    .extent = as_line_extent,
    .validate = validate,
};

/* The graph's operator. */

static const as_step_kind arg_extreme_step = {.layer = &as_arg_extreme_layer};

typedef struct attributes {
    as_size axis, largest, last;
} attributes;

static void infer(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    as_value *out = node->outputs[0];
    as_require_at_least(ir, node->inputs[0]->dims[own->axis], 1, "the axis must not be empty");
    out->dtype = AS_I64;
    out->shape = node->inputs[0]->shape;
    out->dims[own->axis] = 1;
}

/* Among the next `length` elements of the walk. */
static int64_t find_extreme(const attributes *own, const as_literal *literal, as_walk *walk, int64_t length) {
    bool is_real = as_dtype_is_float(literal->dtype);
    uint64_t best = 0;
    int64_t found = 0;
    for (int64_t i = 0; i < length; i++, as_walk_next(walk)) {
        uint64_t key = is_real ? as_real_key(as_literal_real(literal, walk->at))
                               : as_integer_key(as_literal_integer(literal, walk->at));
        uint64_t score = as_extreme_score(key, is_real, own->largest);
        if (score > best || (score == best && own->last)) {
            best = score;
            found = i;
        }
    }
    return found;
}

static bool fold(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    const as_value *x = node->inputs[0];
    as_value *out = node->outputs[0];
    as_view lines = as_permute(x->view, as_order_move(as_plain_order(), (int32_t)own->axis, x->rank - 1));
    as_walk walk;
    if (x->storage != AS_STORAGE_CONSTANT || !as_worth_folding(&x->shape, x->view.buffer->elements) ||
        !as_walk_start(ir, &lines, &walk) || !as_spend(ir, walk.count)) {
        return false;
    }
    out->view = as_new_host_result(ir, AS_I64, &out->shape, &lines, 1);
    int64_t count = as_has_data(ir, &out->view) ? as_fixed_count(&out->shape) : 0;
    for (int64_t i = 0; i < count; i++) {
        as_host_set_integer(out->view.buffer, i,
                            find_extreme(own, &lines.buffer->literal, &walk, x->dims[own->axis]));
    }
    return true;
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const attributes *own = node->attributes;
    as_add_line_step(ir, node, (int32_t)own->axis,
                     (as_ir_step){&arg_extreme_step, .attributes = {own->largest, own->last}});
}

static const as_op arg_extreme_op = {
    .name = "arg_extreme",
    .attribute_bytes = sizeof(attributes),
    .fields =
        (const as_op_field[]){
            {AS_FIELD(attributes, axis)}, {AS_FIELD(attributes, largest)}, {AS_FIELD(attributes, last)}, {0}},
    .arithmetic = AS_COMPUTES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .fold = fold,
    .lower = lower,
    .stream = as_stream_by_column,
};

as_value *as_ir_arg_extreme(as_ir *ir, as_value *x, int32_t axis, bool largest, bool last) {
    return as_ir_apply(ir, &arg_extreme_op, &x, 1, &(attributes){axis, largest, last});
}
