/* Moves the sums and products with a constant for each channel that follow a convolution into its bias and
 * filter. */
#include <math.h>

#include "core/ir/host.h"
#include "core/ops/conv.h"
#include "core/ops/lowering.h"
#include "core/passes/passes.h"
#include "core/passes/whole_maps.h"

enum {
    MAX_FOLDED_STEPS = 16
};

/* A constant with an element for each channel, or one for all. */
typedef struct channel_values {
    const as_literal *literal;
    int64_t first, stride;
} channel_values;

static bool find_channel_values(const as_ir *ir, const as_ir_step *map, int32_t operand, int64_t channels,
                                channel_values *out) {
    const as_view *view = &map->operands[operand];
    double unused;
    bool is_scalar = as_is_scalar(view, &unused);
    *out = (channel_values){&view->buffer->literal, view->offset, !is_scalar};
    return is_scalar || (view->buffer->storage == AS_STORAGE_CONSTANT && out->literal->count >= channels &&
                         as_is_by_channel(ir, view, &map->results[0], channels));
}

static double value_of(const channel_values *values, int64_t channel) {
    return as_literal_real(values->literal, values->first + channel * values->stride);
}

/* A very large or small scale, such as a layer scale of 1e-6, would push f16 weights out of range. */
static bool scale_can_fold(const as_ir *ir, const as_ir_step *conv, const channel_values *values) {
    double largest = 0;
    for (int64_t i = 0; i < conv->channels; i++) {
        double scale = fabs(value_of(values, i) * (conv->scale ? conv->scale[i] : 1));
        largest = isfinite(scale) ? fmax(largest, scale) : INFINITY;
    }
    double limit = ir->activation_dtype == AS_F16 ? 0x1p10 : 0x1p60;
    return as_on_host(&conv->operands[1]) && largest <= limit && largest >= 8 / limit;
}

static double *filled(as_ir *ir, int64_t count, double value) {
    double *values = as_spend(ir, 2 * count) ? as_ir_allocate(ir, count, sizeof *values) : NULL;
    for (int64_t i = 0; values && i < count; i++) {
        values[i] = value;
    }
    return values;
}

static bool fold_map(as_ir *ir, as_ir_step *conv, const as_ir_step *map) {
    as_elementwise op = map->operation.op;
    int32_t own = map->operands[0].buffer == conv->results[0].buffer ? 0 : 1;
    channel_values values;
    if ((op != AS_EW_ADD && op != AS_EW_MUL && (op != AS_EW_SUB || own == 1)) ||
        !as_maps_whole(ir, map, own) || !find_channel_values(ir, map, 1 - own, conv->channels, &values) ||
        !as_spend(ir, conv->channels) || (op == AS_EW_MUL && !scale_can_fold(ir, conv, &values))) {
        return false;
    }
    double **changed = op == AS_EW_MUL ? &conv->scale : &conv->bias;
    *changed = *changed ? *changed : filled(ir, conv->channels, op == AS_EW_MUL);
    for (int64_t i = 0; *changed && i < conv->channels; i++) {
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

static void fold_followers(as_ir *ir, as_ir_step *conv) {
    for (int folded = 0; folded < MAX_FOLDED_STEPS; folded++) {
        const as_ir_buffer *out = conv->results[0].buffer;
        if (out->use_count != 1 || out->storage != AS_STORAGE_TEMPORARY ||
            out->uses->step->stage != conv->stage || !fold_map(ir, conv, out->uses->step)) {
            return;
        }
        conv->results[0] = out->uses->step->results[0];
        as_add_member(conv, out->uses->step);
    }
}

void as_pass_fold_affine(as_ir *ir) {
    for (int32_t i = 0; i < ir->step_count && !as_failed(ir); i++) {
        as_geometry unused;
        if (as_step_geometry(ir->steps[i], &unused)) {
            ir->origin = ir->steps[i]->origin;
            fold_followers(ir, ir->steps[i]);
        }
    }
    as_prune_steps(ir);
}
