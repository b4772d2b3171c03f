/* Rewrites that leave less work. Steps stay in an order in which each follows those that it reads. */
#include <math.h>
#include <string.h>

#include "core/model/program.h"
#include "core/ops/conv.h"
#include "core/ops/map.h"
#include "core/ops/pad.h"

enum {
    MAX_FOLDED_STEPS = 16
};

/* Keeps the steps that an output needs, and lists the uses by those alone. */
static void find_live_steps(as_program *program) {
    for (int32_t i = 0; i < program->buffer_count; i++) {
        program->buffers[i].use = AS_NONE;
        program->buffers[i].use_count = 0;
    }
    for (int32_t i = program->step_count - 1; i >= 0; i--) {
        as_program_step *step = &program->steps[i];
        const as_program_buffer *out = as_buffer_of(program, &step->out);
        step->live = step->host == AS_NONE && (out->kind == AS_BUFFER_OUTPUT || out->use_count > 0);
        for (int32_t j = 0; step->live && j < step->operand_count; j++) {
            as_add_use(program, step->operands[j].buffer, i);
        }
    }
}

bool as_step_is_conv(const as_program_step *step) {
    return step->op == &as_conv_forward || step->op == &as_conv_backward_data;
}

as_geometry as_step_geometry(const as_program_step *step) {
    as_layer layer; /* only its attributes are read */
    memcpy(layer.attributes, step->attributes, sizeof layer.attributes);
    return as_layer_geometry(&layer);
}

/* Whether a map reads all of a buffer, element for element, into a buffer like it. */
static bool maps_whole(as_program *program, const as_program_step *map, int32_t operand) {
    const as_program_buffer *from = as_buffer_of(program, &map->operands[operand]);
    const as_program_buffer *to = as_buffer_of(program, &map->out);
    return map->op == &as_map_layer && from->dtype == to->dtype && as_is_whole(program, &map->out) &&
           as_is_aligned(program, &map->operands[operand], &map->out) &&
           as_same(program, from->elements, to->elements);
}

/* A constant with an element for each channel, or one for all. */
typedef struct channel_values {
    const as_literal *literal;
    int64_t first, stride;
} channel_values;

static bool find_channel_values(as_program *program, const as_program_step *map, int32_t operand,
                                int64_t channels, channel_values *out) {
    const as_view *view = &map->operands[operand];
    float unused;
    *out = (channel_values){.literal = &as_buffer_of(program, view)->literal};
    if (as_is_scalar(program, view, &unused)) {
        return as_known(program, view->offset, &out->first);
    }
    out->stride = 1;
    return as_buffer_of(program, view)->kind == AS_BUFFER_CONSTANT && out->literal->count >= channels &&
           as_is_by_channel(program, view, &map->out, as_size(program, channels));
}

static double value_of(const channel_values *values, int64_t channel) {
    return as_literal_real(values->literal, values->first + channel * values->stride);
}

/* A very large or small scale, such as a layer scale of 1e-6, would push f16 weights out of range. */
static bool scale_can_fold(as_program *program, const as_program_step *conv, const channel_values *values,
                           int64_t channels) {
    double largest = 0;
    for (int64_t i = 0; i < channels; i++) {
        double scale = fabs(value_of(values, i) * (conv->scale ? conv->scale[i] : 1));
        largest = isfinite(scale) ? fmax(largest, scale) : INFINITY;
    }
    double limit = program->dtype == AS_F16 ? 0x1p10 : 0x1p60;
    return as_on_host(program, &conv->operands[1]) && largest <= limit && largest >= 8 / limit;
}

static double *filled(as_program *program, int64_t count, double value) {
    double *values =
        as_spend(program, 2 * count) ? as_program_allocate(program, count, sizeof *values) : NULL;
    for (int64_t i = 0; values && i < count; i++) {
        values[i] = value;
    }
    return values;
}

/* Moves a sum or product with a constant for each channel into the convolution's bias and filter. */
static bool fold_affine(as_program *program, as_program_step *conv, const as_program_step *map) {
    as_geometry geometry = as_step_geometry(conv);
    int64_t channels = geometry.pass == AS_FORWARD ? geometry.k : geometry.c;
    as_elementwise op = map->link.op;
    int32_t own = map->operands[0].buffer == conv->out.buffer ? 0 : 1;
    channel_values values;
    if ((op != AS_EW_ADD && op != AS_EW_MUL && (op != AS_EW_SUB || own == 1)) ||
        !maps_whole(program, map, own) || !find_channel_values(program, map, 1 - own, channels, &values) ||
        !as_spend(program, channels) ||
        (op == AS_EW_MUL && !scale_can_fold(program, conv, &values, channels))) {
        return false;
    }
    double **changed = op == AS_EW_MUL ? &conv->scale : &conv->bias;
    *changed = *changed ? *changed : filled(program, channels, op == AS_EW_MUL);
    for (int64_t i = 0; *changed && i < channels; i++) {
        double value = value_of(&values, i);
        if (op != AS_EW_MUL) {
            (*changed)[i] += op == AS_EW_ADD ? value : -value;
            continue;
        }
        (*changed)[i] *= value;
        if (conv->bias) {
            conv->bias[i] *= value;
        }
    }
    return true;
}

static void fold_followers(as_program *program, int32_t index) {
    as_program_step *conv = &program->steps[index];
    for (int folded = 0; folded < MAX_FOLDED_STEPS; folded++) {
        const as_program_buffer *out = as_buffer_of(program, &conv->out);
        if (out->use_count != 1 || out->kind != AS_BUFFER_INTERNAL) {
            return;
        }
        int32_t follower = program->uses[out->use].step;
        if (!fold_affine(program, conv, &program->steps[follower])) {
            return;
        }
        conv->out = program->steps[follower].out;
        as_buffer_of(program, &conv->out)->writer = index;
        as_add_member(program, index, follower);
    }
}

/* The zeros that a pad adds on either side along an axis, if they are fixed and it crops nothing. */
static bool find_zeros(as_program *program, const as_program_step *pad, int axis, int64_t *before) {
    int64_t total;
    as_expr added = as_difference(program, pad->sizes[AS_PLANE_P + axis], pad->sizes[AS_PLANE_H + axis]);
    return as_known(program, pad->sizes[AS_PLANE_TOP + axis], before) && *before >= 0 &&
           as_known(program, as_simplest(program, added), &total) && total >= *before &&
           total <= AS_MAX_WINDOW / 2;
}

/* A convolution reads zeros outside its input anyway. */
static void absorb_pad(as_program *program, as_program_step *conv) {
    int32_t writer = as_buffer_of(program, &conv->operands[0])->writer;
    const as_program_step *pad = writer == AS_NONE ? conv : &program->steps[writer];
    as_geometry geometry = as_step_geometry(conv);
    int64_t before[2];
    bool rows_stay = pad->sizes[AS_PLANE_H] == program->one && pad->sizes[AS_PLANE_P] == program->one;
    if (pad->op != &as_pad_layer || pad->attributes[AS_ATTRIBUTE_MODE] != AS_PAD_CONSTANT ||
        pad->attributes[AS_PAD_VALUE] != 0 || !as_is(program, pad->sizes[AS_PLANE_INNER], geometry.c) ||
        pad->sizes[AS_PLANE_Q] != conv->sizes[AS_CONV_W] ||
        (!rows_stay && pad->sizes[AS_PLANE_P] != conv->sizes[AS_CONV_H]) ||
        !find_zeros(program, pad, 0, &before[0]) || !find_zeros(program, pad, 1, &before[1]) ||
        geometry.pad_top + geometry.pad_left > AS_MAX_WINDOW / 2) {
        return;
    }
    geometry.pad_top += before[0];
    geometry.pad_left += before[1];
    as_layer layer = as_conv_layer(&geometry, program->precision);
    memcpy(conv->attributes, layer.attributes, sizeof layer.attributes);
    conv->sizes[AS_CONV_H] = rows_stay ? conv->sizes[AS_CONV_H] : pad->sizes[AS_PLANE_H];
    conv->sizes[AS_CONV_W] = pad->sizes[AS_PLANE_W];
    conv->operands[0] = pad->operands[0];
}

/* Whether a step adds x to something that comes later than `activation`, as a residual connection does. */
static bool is_later_sum(const as_program *program, int32_t index, int32_t x, int32_t activation) {
    const as_program_step *sum = &program->steps[index];
    const as_view *other = &sum->operands[sum->operands[0].buffer == x];
    return sum->op == &as_map_layer && sum->link.op == AS_EW_ADD &&
           as_buffer_of(program, other)->writer > activation;
}

/*
 * A residual block that starts with a leaky ReLU needs both x and leaky(x). The second determines the first,
 * so only it is stored, and the sum undoes it. The slope is bounded so that f16 loses nothing to underflow.
 */
static void store_activation_only(as_program *program, int32_t index) {
    const as_program_step *leaky = &program->steps[index];
    int32_t x = leaky->operands[0].buffer;
    const as_program_buffer *buffer = &program->buffers[x];
    if (!(leaky->link.x >= 0x1p-4f && leaky->link.x <= 1) || buffer->kind != AS_BUFFER_INTERNAL ||
        buffer->use_count > MAX_FOLDED_STEPS || !maps_whole(program, leaky, 0)) {
        return;
    }
    for (int32_t use = buffer->use; use != AS_NONE; use = program->uses[use].previous) {
        if (program->uses[use].step != index && !is_later_sum(program, program->uses[use].step, x, index)) {
            return;
        }
    }
    for (int32_t use = buffer->use; use != AS_NONE; use = program->uses[use].previous) {
        as_program_step *sum = &program->steps[program->uses[use].step];
        int32_t operand = sum->operands[0].buffer == x ? 0 : 1;
        if (sum != leaky && sum->operands[operand].buffer == x) {
            sum->operands[operand].buffer = leaky->out.buffer;
            sum->undo[operand] = 1 / leaky->link.x;
        }
    }
}

void as_simplify(as_program *program) {
    find_live_steps(program);
    for (int32_t i = 0; i < program->step_count && !as_failed(program); i++) {
        as_program_step *step = &program->steps[i];
        if (step->live && as_step_is_conv(step)) {
            program->node = step->node;
            fold_followers(program, i);
        }
        if (step->live && step->op == &as_conv_forward) {
            absorb_pad(program, step);
        }
    }
    find_live_steps(program);
    for (int32_t i = 0; i < program->step_count && !as_failed(program); i++) {
        if (program->steps[i].live && program->steps[i].link.op == AS_EW_LEAKY_RELU) {
            store_activation_only(program, i);
        }
    }
    find_live_steps(program);
}
