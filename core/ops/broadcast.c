/* Repeats missing dimensions and those of length 1, by a stride of 0. */
#include "core/base/integer.h"
#include "core/ir/view.h"
#include "core/ops/flow.h"
#include "core/ops/ops.h"

static const char lengths_must_match[] = "the operands' lengths must match";

typedef struct attributes {
    as_size rank, dims[AS_MAX_RANK];
    as_size stretched; /* a bit for each dimension of the result whose free length in the input may be 1 */
} attributes;

static as_shape shape_of(const attributes *own) {
    as_shape shape = {.rank = (int32_t)own->rank};
    for (int32_t d = 0; d < shape.rank; d++) {
        shape.dims[d] = own->dims[d];
    }
    return shape;
}

static void require_fit(as_ir *ir, const as_shape *from, const attributes *to) {
    for (int32_t e = 0; e < from->rank; e++) {
        int32_t d = e + (int32_t)to->rank - from->rank;
        as_size length = from->dims[e];
        as_size repeats = to->stretched >> d & 1 ? as_is_equal(&ir->sizes, length, 1) : length == 1;
        as_require_equal(ir, to->dims[d], as_select(&ir->sizes, repeats, to->dims[d], length),
                         to->stretched >> d & 1 ? "the operands' lengths must match, or be 1"
                                                : lengths_must_match);
    }
}

static void infer(as_ir *ir, const as_ir_node *node) {
    node->outputs[0]->dtype = node->inputs[0]->dtype;
    node->outputs[0]->shape = shape_of(node->attributes);
    require_fit(ir, &node->inputs[0]->shape, node->attributes);
}

static as_view view(as_ir *ir, const as_ir_node *node, as_view input) {
    const attributes *own = node->attributes;
    const as_shape shape = shape_of(own);
    for (int32_t e = 0; e < input.rank; e++) {
        int32_t d = e + shape.rank - input.rank;
        if (own->stretched >> d & 1) {
            as_size advances = as_not(&ir->sizes, as_is_equal(&ir->sizes, input.dims[e], 1));
            input.strides[e] = as_mul(&ir->sizes, input.strides[e], advances);
            input.dims[e] = shape.dims[d];
        }
    }
    return as_broadcast(ir, input, &shape);
}

void as_broadcast_dim_map(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map) {
    (void)ir;
    const as_value *x = node->inputs[input];
    for (int32_t e = 0; e < x->rank; e++) {
        map[e + node->outputs[0]->rank - x->rank] = e;
    }
}

static void stream(as_ir *ir, const as_ir_node *node) {
    const as_flow *x = node->inputs[0]->flow;
    attributes own = *(const attributes *)node->attributes;
    int32_t d = as_streamed_dimension(ir, &node->outputs[0]->shape);
    int32_t from = d + node->inputs[0]->rank - (int32_t)own.rank;
    if (x) {
        own.dims[x->dimension + own.rank - x->chunk->rank] = x->chunk->dims[x->dimension];
        as_stream_across(ir, node, &own, (unsigned)own.stretched);
    } else if (from >= 0 && node->inputs[0]->dims[from] != 1) {
        as_cannot_stream(ir, "an input that is not streamed has a value for each column");
    } else {
        const as_pace pace = as_new_pace(ir, 1, own.dims[d], own.dims[d]);
        own.dims[d] = as_new_columns(ir, pace);
        as_stream_node(ir, node, node->inputs, &own, own.dims[d],
                       &(as_flow){.pace = pace, .chunk_pace = pace});
    }
}

static const as_op broadcast_op = {
    .name = "broadcast",
    .attribute_bytes = sizeof(attributes),
    .arithmetic = AS_MOVES,
    .infer = infer,
    .dim_map = as_broadcast_dim_map,
    .view = view,
    .stream = stream,
    .starts_flows = true,
};

/* A fixed length says more than a free one. */
static as_size joint_length(as_size a, as_size b) {
    return a == 1 || (as_is_fixed(b) && b != 1 && !as_is_fixed(a)) ? b : a;
}

void as_broadcast_shape(as_ir *ir, as_shape *shape, const as_shape *other) {
    while (shape->rank < other->rank) {
        *shape = as_shape_with_axis(*shape, 0, 1);
    }
    for (int32_t e = 0; e < other->rank; e++) {
        as_size *length = &shape->dims[e + shape->rank - other->rank];
        as_size joint = joint_length(*length, other->dims[e]);
        if (*length != 1 && other->dims[e] != 1) {
            as_require_equal(ir, joint, joint == *length ? other->dims[e] : *length, lengths_must_match);
        }
        *length = joint;
    }
}

static bool broadcasts_free_lengths(as_ir *ir) {
    if (!ir->broadcast_decided) {
        ir->broadcast_decided = true;
        ir->broadcasts_free_lengths = as_decide_freely(ir);
    }
    return ir->broadcasts_free_lengths;
}

/* Whether a free length is to be repeated on the calls where it is 1, to meet another. */
static bool is_stretched(as_ir *ir, as_size length, as_size other) {
    if (as_is_fixed(length) || other == 1 || as_proves_equal(&ir->sizes, length, other)) {
        return false;
    }
    as_size is_one = as_settled(&ir->sizes, as_is_equal(&ir->sizes, length, 1));
    return is_one == 1 || (is_one != 0 && broadcasts_free_lengths(ir));
}

/* Sets dimension d of both targets to what two lengths broadcast to, if either is stretched. */
static void meet(as_ir *ir, as_size a, as_size b, attributes *to_a, int32_t d_a, attributes *to_b,
                 int32_t d_b) {
    bool a_stretched = is_stretched(ir, a, b);
    bool b_stretched = is_stretched(ir, b, a);
    if (a_stretched || b_stretched) {
        as_size both = a_stretched && b_stretched ? as_select(&ir->sizes, as_is_equal(&ir->sizes, a, 1), b, a)
                       : a_stretched              ? b
                                                  : a;
        to_a->dims[d_a] = to_b->dims[d_b] = both;
        to_a->stretched |= a_stretched ? 1 << d_a : 0;
        to_b->stretched |= b_stretched ? 1 << d_b : 0;
    }
}

static attributes unchanged(const as_shape *shape) {
    attributes own = {.rank = shape->rank};
    for (int32_t d = 0; d < shape->rank; d++) {
        own.dims[d] = shape->dims[d];
    }
    return own;
}

static void meet_all(as_ir *ir, attributes *a, attributes *b, int32_t kept) {
    for (int32_t back = kept + 1; back <= as_min(a->rank, b->rank); back++) {
        int32_t d_a = (int32_t)a->rank - back;
        int32_t d_b = (int32_t)b->rank - back;
        meet(ir, a->dims[d_a], b->dims[d_b], a, d_a, b, d_b);
    }
}

static as_value *stretch(as_ir *ir, as_value *x, const attributes *target) {
    return target->stretched ? as_ir_apply(ir, &broadcast_op, &x, 1, target) : x;
}

void as_ir_broadcast_together(as_ir *ir, as_value **a, as_value **b, int32_t kept) {
    attributes to_a = unchanged(&(*a)->shape);
    attributes to_b = unchanged(&(*b)->shape);
    meet_all(ir, &to_a, &to_b, kept);
    *a = stretch(ir, *a, &to_a);
    *b = stretch(ir, *b, &to_b);
}

as_value *as_ir_expand(as_ir *ir, as_value *x, const as_shape *shape) {
    attributes to_x = unchanged(&x->shape);
    attributes to_shape = unchanged(shape);
    meet_all(ir, &to_x, &to_shape, 0);
    require_fit(ir, shape, &to_shape);
    x = stretch(ir, x, &to_x);
    as_shape whole = x->shape;
    as_shape other = shape_of(&to_shape);
    as_broadcast_shape(ir, &whole, &other);
    attributes target = unchanged(&whole);
    return as_shapes_are_identical(&whole, &x->shape) ? x : as_ir_apply(ir, &broadcast_op, &x, 1, &target);
}
