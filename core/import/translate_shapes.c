/* Operators that give the same elements another shape. */
#include "core/import/translators.h"
#include "core/ops/conv.h"

void as_translate_identity(const as_translation *t) {
    t->outputs[0] = t->inputs[0];
}

/* Its mask is of bools only from opset 10 on, and implementations differ on it before 12. */
void as_translate_dropout(const as_translation *t) {
    as_list training = as_input_list(t, 2);
    if (training.count > 0 && training.items[0] != 0) {
        as_unsupported(t->ir, "it is in training mode");
    }
    t->outputs[0] = t->inputs[0];
    if (as_wants_output(t, 1) && t->opset >= 12) {
        t->outputs[1] = as_ir_expand(t->ir, as_ir_scalar(t->ir, AS_BOOL, 1), &t->inputs[0]->shape);
    }
}

/* The length that makes the shape hold as many elements as x. Lengths that both have cancel first. */
static as_size remaining_length(as_sizes *sizes, as_shape x, const as_shape *others) {
    as_shape left = {0};
    for (int32_t d = 0; d < others->rank; d++) {
        int32_t e = 0;
        while (e < x.rank && (others->dims[d] == 0 || !as_proves_equal(sizes, x.dims[e], others->dims[d]))) {
            e++;
        }
        if (e < x.rank) {
            x.dims[e] = 1;
        } else {
            left.dims[left.rank++] = others->dims[d];
        }
    }
    as_size elements = as_element_count(sizes, &x);
    as_size divisor = 1;
    for (int32_t d = 0; d < left.rank; d++) {
        if (!as_try_divide(sizes, elements, left.dims[d], &elements)) {
            divisor = as_mul(sizes, divisor, left.dims[d]);
        }
    }
    return as_div_down(sizes, elements, divisor);
}

/* The condition that a computed length is 0 where the input's is not. */
static as_size is_zero_alone(as_sizes *sizes, as_size length, as_size input) {
    as_size factor;
    if (as_try_divide(sizes, input, length, &factor) ||
        (as_try_divide(sizes, length, input, &factor) && as_proves_less(sizes, 0, factor))) {
        return 0;
    }
    return as_mul(sizes, as_is_equal(sizes, length, 0), as_is_less(sizes, 0, input));
}

/*
 * In ONNX a length that is computed to be 0 keeps the input's too, which exporters never mean. Saying so in
 * every size would defeat the proofs, and a variant for it would crowd out those that matter. So the 0
 * stands, and a call is refused if ONNX would give its empty tensor another shape.
 */
static void refuse_kept_zeros(as_ir *ir, const as_shape *x, as_list target, bool has_rest) {
    as_sizes *sizes = &ir->sizes;
    /* These count the 0s that ONNX changes, those that it leaves, and those past the input's rank. */
    as_size kept = 0, zeros = 0, beyond = 0;
    as_size pairs = 0; /* kept * zeros, in a form that is 0 if only one length may be */
    for (int32_t d = 0; d < target.count; d++) {
        as_size is_zero = as_is_equal(sizes, target.items[d], 0);
        if (d >= x->rank) {
            beyond = as_add(sizes, beyond, is_zero);
            continue;
        }
        as_size keeps = is_zero_alone(sizes, target.items[d], x->dims[d]);
        as_size stays = as_sub(sizes, is_zero, keeps);
        pairs = as_add(sizes, pairs, as_add(sizes, as_mul(sizes, kept, stays), as_mul(sizes, zeros, keeps)));
        kept = as_add(sizes, kept, keeps);
        zeros = as_add(sizes, zeros, stays);
    }
    /* A shape with a -1 has an answer only if no 0 is left, and any other only if one is. */
    as_size differs = has_rest ? as_mul(sizes, kept, as_is_equal(sizes, zeros, 0)) : pairs;
    differs = as_mul(sizes, as_is_less(sizes, 0, differs), as_is_equal(sizes, beyond, 0));
    as_require_equal(ir, 0, differs, "without allowzero, a computed length must not be 0");
}

/* It reads 0 as "keep" and -1 as "the rest" only in constants. */
void as_translate_reshape(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_list target = as_input_list(t, 1);
    int32_t rest = AS_NONE;
    bool zero_keeps = !as_integer_attribute(t, "allowzero", 0);
    for (int32_t d = 0; d < target.count; d++) {
        if (target.items[d] == -1 && rest == AS_NONE) {
            rest = d;
            target.items[d] = 1;
        } else if (target.items[d] == 0 && zero_keeps) {
            if (d >= x->rank) {
                as_invalid(ir, "it keeps dimension %d, which its input lacks", d);
                return;
            }
            target.items[d] = x->dims[d];
        }
    }
    if (zero_keeps && as_fits_rank(ir, target.count)) {
        refuse_kept_zeros(ir, &x->shape, target, rest != AS_NONE);
    }
    as_shape shape = as_shape_from_list(t, target);
    if (rest != AS_NONE && !as_failed(ir)) {
        shape.dims[rest] = remaining_length(&ir->sizes, x->shape, &shape);
    }
    t->outputs[0] = as_ir_reshape(ir, x, &shape);
}

void as_translate_flatten(const as_translation *t) {
    as_sizes *sizes = &t->ir->sizes;
    as_value *x = t->inputs[0];
    int64_t given = as_integer_attribute(t, "axis", 1);
    int32_t axis = given == x->rank ? x->rank : as_check_axis(t, given, x->rank);
    as_shape shape = {
        2, {as_product_of(sizes, &x->shape, 0, axis), as_product_of(sizes, &x->shape, axis, x->rank)}};
    t->outputs[0] = as_ir_reshape(t->ir, x, &shape);
}

/* Without axes, the result's rank depends on which lengths are 1 in this call. */
void as_translate_squeeze(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_list list = as_either_list(t, "axes", 1);
    unsigned bits = list.count > 0 ? as_axis_bits(t, list, x->rank) : 0;
    for (int32_t d = 0; d < x->rank; d++) {
        if (list.count == 0) {
            bits |= (unsigned)as_decide(
                        ir, as_is_equal(&ir->sizes, x->dims[d], 1),
                        "the model cannot go on from what a Squeeze without axes leaves at these sizes")
                    << d;
        } else if (bits >> d & 1) {
            as_require_equal(ir, 1, x->dims[d], "a squeezed length must be 1");
        }
    }
    t->outputs[0] = as_drop_axes(ir, x, bits);
}

void as_translate_unsqueeze(const as_translation *t) {
    as_shape shape = t->inputs[0]->shape;
    as_list list = as_either_list(t, "axes", 1);
    if (!list.given) {
        as_invalid(t->ir, "it needs axes");
    }
    unsigned bits =
        as_fits_rank(t->ir, shape.rank + list.count) ? as_axis_bits(t, list, shape.rank + list.count) : 0;
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        shape = bits >> d & 1 ? as_shape_with_axis(shape, d, 1) : shape;
    }
    t->outputs[0] = as_ir_reshape(t->ir, t->inputs[0], &shape);
}

void as_translate_transpose(const as_translation *t) {
    as_value *x = t->inputs[0];
    as_list list = as_attribute_list(t, "perm");
    as_order order = as_plain_order();
    if (as_axes_from_list(t, list, x->rank, order.axes) != x->rank) {
        as_invalid(t->ir, "perm must name each of the %d axes", x->rank);
    }
    for (int32_t d = 0; !list.given && d < x->rank; d++) {
        order.axes[d] = x->rank - 1 - d;
    }
    t->outputs[0] = as_ir_transpose(t->ir, x, order);
}

void as_translate_expand(const as_translation *t) {
    as_shape shape = as_shape_from_list(t, as_input_list(t, 1));
    t->outputs[0] = as_ir_expand(t->ir, t->inputs[0], &shape);
}

void as_translate_tile(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_shape repeats = as_shape_from_list(t, as_input_list(t, 1));
    if (repeats.rank != x->rank) {
        as_invalid(ir, "it needs a count for each of the %d dimensions", x->rank);
    }
    for (int32_t d = 0; d < repeats.rank && !as_failed(ir); d++) {
        as_shape shape = x->shape;
        shape.dims[d] = as_mul(&ir->sizes, x->dims[d], repeats.dims[d]);
        if (repeats.dims[d] != 1) {
            x = x->dims[d] == 1 ? x : as_ir_unsqueeze(ir, x, d);
            as_shape repeated = x->shape;
            repeated.dims[d] = repeats.dims[d];
            x = as_ir_reshape(ir, as_ir_expand(ir, x, &repeated), &shape);
        }
    }
    t->outputs[0] = x;
}

static int64_t block_length(const as_translation *t) {
    int64_t block = as_integer_attribute(t, "blocksize", 0);
    if (t->inputs[0]->rank != 4 || block < 1 || block > AS_MAX_WINDOW) {
        as_invalid(t->ir, "it needs 4 dimensions and a blocksize from 1 to %d", AS_MAX_WINDOW);
        return 1;
    }
    return block;
}

static as_size divided(as_ir *ir, as_size length, int64_t block) {
    as_require_equal(ir, 0, as_mod(&ir->sizes, length, block), "the blocks must leave nothing over");
    return as_div_down(&ir->sizes, length, block);
}

static void rearrange(const as_translation *t, as_shape parts, as_order order, as_shape shape) {
    as_value *moved = as_ir_transpose(t->ir, as_ir_reshape(t->ir, t->inputs[0], &parts), order);
    t->outputs[0] = as_ir_reshape(t->ir, moved, &shape);
}

void as_translate_depth_to_space(const as_translation *t) {
    static const char *const modes[] = {"DCR", "CRD", NULL};
    as_sizes *sizes = &t->ir->sizes;
    const as_size *in = t->inputs[0]->dims;
    int64_t b = block_length(t);
    as_size c = divided(t->ir, in[1], b * b);
    as_shape shape = {4, {in[0], c, as_mul(sizes, in[2], b), as_mul(sizes, in[3], b)}};
    if (as_choice_attribute(t, "mode", modes) == 0) {
        rearrange(t, (as_shape){6, {in[0], b, b, c, in[2], in[3]}}, (as_order){{0, 3, 4, 1, 5, 2}}, shape);
    } else {
        rearrange(t, (as_shape){6, {in[0], c, b, b, in[2], in[3]}}, (as_order){{0, 1, 4, 2, 5, 3}}, shape);
    }
}

void as_translate_space_to_depth(const as_translation *t) {
    const as_size *in = t->inputs[0]->dims;
    int64_t b = block_length(t);
    as_size h = divided(t->ir, in[2], b);
    as_size w = divided(t->ir, in[3], b);
    as_shape shape = {4, {in[0], as_mul(&t->ir->sizes, in[1], b * b), h, w}};
    rearrange(t, (as_shape){6, {in[0], in[1], h, b, w, b}}, (as_order){{0, 3, 5, 1, 2, 4}}, shape);
}
