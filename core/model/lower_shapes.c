/* Operators that give the same elements another shape. Most only change a view. */
#include <inttypes.h>

#include "core/model/call.h"
#include "core/ops/conv.h"

static bool fits_rank(as_program *program, int64_t rank) {
    return rank <= AS_MAX_RANK || as_unsupported(program, "it needs more than %d dimensions", AS_MAX_RANK);
}

void as_lower_identity(const as_call *call) {
    call->outputs[0] = call->inputs[0];
}

void as_lower_dropout(const as_call *call) {
    if (as_scalar_input(call, 2, 0) != 0) {
        as_refuse(call->program, AS_UNSUPPORTED, "it is in training mode");
    }
    as_lower_identity(call);
}

void as_lower_if(const as_call *call) {
    int32_t count = call->node->output_count;
    as_list condition = as_input_list(call, 0, true);
    if (condition.count != 1 || call->node->input_count != 1 + 2 * count) {
        as_refuse(call->program, AS_INVALID_MODEL,
                  "it needs one condition, and two branches with its outputs");
        return;
    }
    int32_t first = as_fixed_item(call, condition, 0) ? 1 : 1 + count;
    for (int32_t i = 0; i < count; i++) {
        call->outputs[i] = call->inputs[first + i];
        if (!as_has_input(call, first + i)) {
            as_refuse(call->program, AS_INVALID_MODEL, "nothing makes \"%.100s\", a result of its branch",
                      call->node->inputs[first + i]);
        }
    }
}

/* Copies straight into the order that the result is to have, where its strides can stand for the source's. */
static as_view reshape_into(as_program *program, as_view view, const as_view *shape, as_order order) {
    if (as_try_reshape(program, &view, shape)) {
        return view;
    }
    as_view result = as_new_result(program, shape, order);
    as_view target = result;
    if (!as_on_host(program, &view) && as_try_reshape(program, &target, &view)) {
        as_copy(program, target, view);
        return result;
    }
    result = as_packed(program, *shape, as_plain_order());
    result.buffer = as_copy_of(program, view, as_plain_order()).buffer;
    return result;
}

as_view as_reshape(as_program *program, as_view view, const as_view *shape) {
    int32_t rank = shape->rank;
    bool like_an_image = (rank == 3 || rank == 4) && as_known(program, shape->dims[1], NULL) &&
                         !as_known(program, shape->dims[rank - 1], NULL);
    return reshape_into(program, view, shape, like_an_image ? as_channels_last(rank) : as_plain_order());
}

static void give_reshaped(const as_call *call, const as_view *shape) {
    as_view view = as_input(call, 0);
    as_view origin = call->inputs[0].origin;
    as_view direct = origin;
    as_give(call, 0,
            as_try_reshape(call->program, &direct, shape) ? direct : as_reshape(call->program, view, shape));
    call->outputs[0].origin = origin;
}

/* Reshape reads 0 as "keep" and -1 as "the rest" only in constants. */
static as_expr target_length(const as_call *call, as_expr given, int32_t axis) {
    as_view x = as_input(call, 0);
    if (!as_is(call->program, given, 0) || as_integer_attribute(call, "allowzero", 0)) {
        as_require_at_least(call->program, given, call->program->zero, "a length must not be negative");
        return as_simplest(call->program, given);
    }
    if (axis >= x.rank) {
        as_refuse(call->program, AS_INVALID_MODEL, "it keeps dimension %d, which its input lacks", axis);
        return given;
    }
    return x.dims[axis];
}

void as_lower_reshape(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_list target = as_input_list(call, 1, true);
    if (!fits_rank(program, target.count)) {
        return;
    }
    as_view shape = {.rank = target.count};
    int32_t rest = AS_NONE;
    for (int32_t d = 0; d < shape.rank; d++) {
        rest = rest == AS_NONE && as_is(program, target.items[d].top, -1) ? d : rest;
        shape.dims[d] = rest == d ? program->one : target_length(call, target.items[d].top, d);
    }
    as_expr elements = as_span(program, &x, 0, x.rank);
    if (rest != AS_NONE) {
        shape.dims[rest] = as_exact_quotient(program, elements, as_span(program, &shape, 0, shape.rank));
    }
    as_require_equal(program, elements, as_span(program, &shape, 0, shape.rank),
                     "the new shape must have as many elements as the old");
    give_reshaped(call, &shape);
}

void as_lower_flatten(const as_call *call) {
    as_view x = as_input(call, 0);
    int64_t given = as_integer_attribute(call, "axis", 1);
    int32_t axis = given == x.rank ? x.rank : as_axis(call, given, x.rank);
    as_view shape = {.rank = 2,
                     .dims = {as_span(call->program, &x, 0, axis), as_span(call->program, &x, axis, x.rank)}};
    give_reshaped(call, &shape);
}

void as_lower_squeeze(const as_call *call) {
    as_view x = as_input(call, 0);
    as_list list = as_either_list(call, "axes", 1);
    unsigned bits = as_axis_bits(call, list, x.rank);
    for (int32_t d = x.rank - 1; d >= 0; d--) {
        if (list.given ? bits >> d & 1 : as_is(call->program, x.dims[d], 1)) {
            x = as_with_length(call->program, x, d, call->program->one, "a squeezed length must be 1");
            x = as_remove_axis(x, d);
        }
    }
    as_give(call, 0, x);
    call->outputs[0].origin = call->inputs[0].origin;
}

void as_lower_unsqueeze(const as_call *call) {
    as_view x = as_input(call, 0);
    as_list list = as_either_list(call, "axes", 1);
    int32_t rank = x.rank + list.count;
    if (!list.given) {
        as_refuse(call->program, AS_INVALID_MODEL, "it needs axes");
    }
    unsigned bits = fits_rank(call->program, rank) ? as_axis_bits(call, list, rank) : 0;
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        x = bits >> d & 1 ? as_insert_axis(call->program, x, d) : x;
    }
    as_give(call, 0, x);
    call->outputs[0].origin = call->inputs[0].origin;
}

void as_lower_transpose(const as_call *call) {
    as_view x = as_input(call, 0);
    as_list list = as_attribute_list(call, "perm");
    as_order order;
    if (as_axes(call, list, x.rank, order.axes) != x.rank) {
        as_refuse(call->program, AS_INVALID_MODEL, "perm must name each of the %d axes", x.rank);
        return;
    }
    for (int32_t d = 0; !list.given && d < x.rank; d++) {
        order.axes[d] = x.rank - 1 - d;
    }
    as_give(call, 0, as_permute(x, order));
}

void as_lower_expand(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_list dims = as_input_list(call, 1, true);
    if (!fits_rank(program, dims.count)) {
        return;
    }
    as_view target = {.rank = dims.count};
    for (int32_t d = 0; d < dims.count; d++) {
        target.dims[d] = as_simplest(program, dims.items[d].top);
        as_require_at_least(program, target.dims[d], program->zero, "a length must not be negative");
    }
    as_view shape = x;
    as_broadcast_shape(program, &shape, &target);
    for (int32_t d = 0; d < target.rank; d++) {
        if (!as_is(program, target.dims[d], 1)) {
            as_require_equal(program, shape.dims[d + shape.rank - target.rank], target.dims[d],
                             "only a length of 1 can be expanded");
        }
    }
    as_give(call, 0, as_broadcast(program, x, &shape));
}

void as_lower_tile(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_list repeats = as_input_list(call, 1, true);
    if (repeats.count != x.rank) {
        as_refuse(program, AS_INVALID_MODEL, "it needs a count for each of the %d dimensions", x.rank);
    }
    for (int32_t d = 0; d < repeats.count && !as_failed(program); d++) {
        as_expr times = as_simplest(program, repeats.items[d].top);
        as_require_at_least(program, times, program->zero, "a count must not be negative");
        if (times != program->one) {
            as_view shape = x;
            shape.dims[d] = as_product(program, x.dims[d], times);
            as_view repeated = as_insert_axis(program, x, d);
            repeated.dims[d] = times;
            repeated.strides[d] = program->zero;
            x = reshape_into(program, repeated, &shape, as_joint_order(program, &x, 1));
        }
    }
    as_give(call, 0, x);
}

static as_expr block_length(const as_call *call, const as_view *x) {
    int64_t block = as_integer_attribute(call, "blocksize", 0);
    if (x->rank != 4 || block < 1 || block > AS_MAX_WINDOW) {
        as_refuse(call->program, AS_INVALID_MODEL, "it needs 4 dimensions and a blocksize from 1 to %d",
                  AS_MAX_WINDOW);
    }
    return as_size(call->program, block);
}

static as_expr divided(as_program *program, as_expr length, as_expr block) {
    as_require_equal(program, program->zero, as_size_op(program, AS_EXPR_MOD, length, block),
                     "the blocks must leave nothing over");
    return as_size_op(program, AS_EXPR_DIV, length, block);
}

static void rearrange(const as_call *call, const as_view *parts, as_order order, const as_view *shape) {
    as_view x = as_input(call, 0);
    as_view moved = as_permute(as_reshape(call->program, x, parts), order);
    as_give(call, 0, reshape_into(call->program, moved, shape, as_joint_order(call->program, &x, 1)));
}

void as_lower_depth_to_space(const as_call *call) {
    static const char *const modes[] = {"DCR", "CRD", NULL};
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_expr b = block_length(call, &x);
    if (as_failed(program)) {
        return;
    }
    const as_expr *in = x.dims;
    as_expr c = divided(program, in[1], as_product(program, b, b));
    as_view shape = {.rank = 4,
                     .dims = {in[0], c, as_product(program, in[2], b), as_product(program, in[3], b)}};
    if (as_choice(call, "mode", modes) == 0) {
        rearrange(call, &(as_view){.rank = 6, .dims = {in[0], b, b, c, in[2], in[3]}},
                  (as_order){{0, 3, 4, 1, 5, 2}}, &shape);
    } else {
        rearrange(call, &(as_view){.rank = 6, .dims = {in[0], c, b, b, in[2], in[3]}},
                  (as_order){{0, 1, 4, 2, 5, 3}}, &shape);
    }
}

void as_lower_space_to_depth(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_expr b = block_length(call, &x);
    if (as_failed(program)) {
        return;
    }
    as_expr h = divided(program, x.dims[2], b);
    as_expr w = divided(program, x.dims[3], b);
    as_view shape = {.rank = 4,
                     .dims = {x.dims[0], as_product(program, x.dims[1], as_product(program, b, b)), h, w}};
    rearrange(call, &(as_view){.rank = 6, .dims = {x.dims[0], x.dims[1], h, b, w, b}},
              (as_order){{0, 3, 5, 1, 2, 4}}, &shape);
}
