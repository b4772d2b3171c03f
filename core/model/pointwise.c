#include <math.h>

#include "core/model/program.h"
#include "core/ops/map.h"

enum {
    RECENT_USES = 16
};

static int64_t host_elements(const as_program *program, const as_view *view) {
    int64_t elements = 0;
    as_known(program, as_buffer_of(program, view)->elements, &elements);
    return as_on_host(program, view) ? elements : 0;
}

static bool is_constant(const as_program *program, const as_view *view) {
    as_walk walk;
    return as_buffer_of(program, view)->kind == AS_BUFFER_CONSTANT && as_walk_start(program, view, &walk);
}

void as_copy(as_program *program, as_view to, as_view from) {
    if (as_on_host(program, &to)) {
        as_copy_on_host(program, to, from);
        return;
    }
    as_program_step step = {
        .op = &as_map_layer, .operands = {as_real(program, from)}, .operand_count = 1, .out = to};
    as_add_step(program, &step);
}

/* An earlier step that does the same, or AS_NONE. Its `out` is not compared, but its layout is. */
static int32_t find_equal_step(as_program *program, const as_program_step *step, as_order order,
                               as_dtype dtype) {
    int32_t use = as_buffer_of(program, &step->operands[0])->use;
    for (int seen = 0; use != AS_NONE && seen < RECENT_USES; seen++, use = program->uses[use].previous) {
        const as_program_step *other = &program->steps[program->uses[use].step];
        const as_operation *link = &other->link;
        bool equal = other->op == &as_map_layer && link->op == step->link.op && link->x == step->link.x &&
                     link->y == step->link.y && as_buffer_of(program, &other->out)->dtype == dtype &&
                     as_buffer_of(program, &other->out)->kind == AS_BUFFER_INTERNAL;
        for (int32_t i = 0; equal && i < step->operand_count; i++) {
            equal = as_same_view(program, &other->operands[i], &step->operands[i]);
        }
        if (equal && as_is_packed(program, &other->out, order) && as_is_whole(program, &other->out)) {
            return program->uses[use].step;
        }
    }
    return AS_NONE;
}

static as_view add_map(as_program *program, as_program_step step, as_order order, as_dtype dtype) {
    step.op = &as_map_layer;
    int32_t equal = find_equal_step(program, &step, order, dtype);
    if (equal != AS_NONE) {
        return program->steps[equal].out;
    }
    step.out = as_new_buffer(program, AS_BUFFER_INTERNAL, dtype, &step.operands[0], order);
    as_add_step(program, &step);
    return step.out;
}

static as_view copy_on_device(as_program *program, as_view view, as_order order) {
    as_program_step step = {.operands = {as_real(program, view)}, .operand_count = 1};
    return add_map(program, step, order, program->dtype);
}

as_view as_copy_of(as_program *program, as_view view, as_order order) {
    const as_program_buffer *buffer = as_buffer_of(program, &view);
    as_view copy;
    if (buffer->kind == AS_BUFFER_SIZES) {
        copy = as_packed(program, as_new_sizes(program, buffer->dtype, &view), order);
    } else if (is_constant(program, &view) &&
               as_worth_folding(program, &view, host_elements(program, &view))) {
        copy = as_new_constant(program, &view, order);
    } else {
        return copy_on_device(program, view, order);
    }
    as_copy(program, copy, view);
    return copy;
}

as_view as_operand_in(as_program *program, as_view view, as_order order) {
    view = as_real(program, view);
    if (is_constant(program, &view)) {
        return view;
    }
    bool ready = !as_on_host(program, &view) && as_buffer_of(program, &view)->dtype == program->dtype &&
                 view.offset == program->zero && as_is_packed(program, &view, order);
    return ready ? as_packed(program, view, order) : copy_on_device(program, view, order);
}

static as_view fold(as_program *program, const as_program_step *step) {
    as_view out = as_new_constant(program, &step->operands[0], as_plain_order());
    const as_view *last = &step->operands[step->operand_count - 1];
    as_walk walks[2];
    if (!as_walk_start(program, &step->operands[0], &walks[0]) || !as_walk_start(program, last, &walks[1])) {
        return out;
    }
    const as_literal *a = &as_buffer_of(program, &step->operands[0])->literal;
    const as_literal *b = &as_buffer_of(program, last)->literal;
    as_literal *result = &as_buffer_of(program, &out)->literal;
    if (!a->data || !b->data) {
        result->data = NULL;
        return out;
    }
    as_epilogue chain = {0};
    as_operation link = step->link;
    link.b = as_epilogue_append(&chain, (as_operation){.op = AS_EW_SIDE});
    as_epilogue_append(&chain, link);
    for (int64_t i = 0; i < walks[0].count; i++, as_walk_next(&walks[0]), as_walk_next(&walks[1])) {
        double side = as_literal_real(b, walks[1].at);
        double results[2];
        as_epilogue_apply(&chain, as_literal_real(a, walks[0].at), &side, results);
        ((float *)result->data)[i] = (float)results[0];
    }
    return out;
}

/* Lays a constant out as the result is, so that it can be a side of any layer. */
static as_view constant_in(as_program *program, as_view view, as_order order) {
    as_view compact = view;
    for (int32_t d = 0; d < view.rank; d++) {
        compact.dims[d] = view.strides[d] == program->zero ? program->one : view.dims[d];
    }
    if (!is_constant(program, &compact) ||
        (as_is_packed(program, &compact, order) && as_is_whole(program, &compact))) {
        return view;
    }
    return as_broadcast(program, as_copy_of(program, compact, order), &view);
}

static as_view apply(as_program *program, as_program_step step) {
    bool constant = true;
    bool narrow = false;
    int64_t elements = 0;
    for (int32_t i = 0; i < step.operand_count; i++) {
        const as_view *operand = &step.operands[i];
        constant = constant && is_constant(program, operand);
        narrow = narrow || as_buffer_of(program, operand)->dtype != AS_F32;
        elements += host_elements(program, operand);
    }
    if (constant && as_worth_folding(program, &step.operands[0], elements)) {
        return fold(program, &step);
    }
    as_order order = as_joint_order(program, step.operands, step.operand_count);
    for (int32_t i = 0; i < step.operand_count; i++) {
        step.operands[i] = constant_in(program, step.operands[i], order);
    }
    /* What comes from statistics and sizes alone stays in f32. */
    return add_map(program, step, order, narrow ? program->dtype : AS_F32);
}

as_view as_unary(as_program *program, as_operation link, as_view a) {
    return apply(program,
                 (as_program_step){.link = link, .operands = {as_real(program, a)}, .operand_count = 1});
}

/* Small powers by multiplying, which is many times faster. False for other exponents. */
static bool small_power(as_program *program, as_view base, float exponent, as_view *out) {
    if (exponent == 2 || exponent == 3) {
        *out = as_binary(program, AS_EW_MUL, base, base);
        *out = exponent == 3 ? as_binary(program, AS_EW_MUL, *out, base) : *out;
    } else if (exponent == 0.5f) {
        *out = as_unary(program, (as_operation){.op = AS_EW_SQRT}, base);
    } else if (exponent == -1) {
        *out = as_binary(program, AS_EW_DIV, as_scalar(program, 1), base);
    } else {
        return false;
    }
    return true;
}

as_view as_binary(as_program *program, as_elementwise op, as_view a, as_view b) {
    as_view shape = a;
    as_broadcast_shape(program, &shape, &b);
    a = as_broadcast(program, as_real(program, a), &shape);
    b = as_broadcast(program, as_real(program, b), &shape);
    float scalar;
    as_view result;
    if (as_is_scalar(program, &b, &scalar) && !as_on_host(program, &a)) {
        if (op == AS_EW_POW && small_power(program, a, scalar, &result)) {
            return result;
        }
        if (op == AS_EW_DIV && isnormal(1 / scalar)) {
            return as_binary(program, AS_EW_MUL, a, as_scalar(program, 1 / (double)scalar));
        }
    }
    return apply(program, (as_program_step){.link.op = op, .operands = {a, b}, .operand_count = 2});
}
