#include "native/cpu/conv/ending.h"

#include <math.h>

static bool has_one_reader(const as_layer *layer, int32_t index) {
    const as_epilogue *epilogue = &layer->epilogue;
    int readers =
        (epilogue->out == index) + (layer->operands[AS_OPERAND_OUT2] != AS_NONE && epilogue->out2 == index);
    for (int32_t i = index + 1; i < epilogue->operation_count; i++) {
        const as_operation *operation = &epilogue->operations[i];
        int arity = as_elementwise_arity(operation->op);
        readers += (arity > 0 && operation->a == index) + (arity > 1 && operation->b == index);
    }
    return readers == 1;
}

/* The operand of that kind, in f32, which the operation adds to the result `index`. Else AS_NONE. */
static int added_side(const as_layer *layer, const as_operation *operation, int32_t index,
                      as_side_kind kind) {
    if (operation->op != AS_EW_ADD || (operation->a != index && operation->b != index)) {
        return AS_NONE;
    }
    const as_operation *other =
        &layer->epilogue.operations[operation->a == index ? operation->b : operation->a];
    bool suits = other->op == AS_EW_SIDE && layer->epilogue.sides[other->a] == kind &&
                 layer->dtypes[AS_OPERAND_SIDE + other->a] == AS_F32;
    return suits ? AS_OPERAND_SIDE + other->a : AS_NONE;
}

/* Takes as many operations as it can. */
static void match(const as_layer *layer, as_conv_ending *ending) {
    for (int32_t i = 1; i < layer->epilogue.operation_count; i++) {
        const as_operation *operation = &layer->epilogue.operations[i];
        int32_t last = ending->last_operation;
        if (operation->op == AS_EW_SIDE) {
            continue;
        }
        if (!has_one_reader(layer, last)) {
            return;
        }
        int bias = added_side(layer, operation, last, AS_SIDE_CHANNEL);
        int residual = added_side(layer, operation, last, AS_SIDE_FULL);
        if (bias != AS_NONE && last == 0) {
            ending->bias = bias;
        } else if (residual != AS_NONE && ending->residual == AS_NONE) {
            ending->residual = residual;
        } else {
            if ((operation->op == AS_EW_RELU || operation->op == AS_EW_CLIP) && operation->a == last) {
                ending->low = operation->op == AS_EW_CLIP ? operation->x : 0;
                ending->high = operation->op == AS_EW_CLIP ? operation->y : INFINITY;
                ending->last_operation = i;
            }
            return;
        }
        ending->last_operation = i;
    }
}

as_conv_ending as_conv_ending_of(const as_layer *layer, const as_cpu_tiling *tiling) {
    as_conv_ending ending = {.bias = AS_NONE, .residual = AS_NONE, .low = -INFINITY, .high = INFINITY};
    if (tiling->along_pixels || tiling->geometry.pass != AS_FORWARD || tiling->geometry.layout != AS_NHWC ||
        tiling->y.extent * tiling->x.output > INT32_MAX) {
        return ending;
    }
    match(layer, &ending);
    ending.stores = layer->epilogue.out == ending.last_operation && layer->dtypes[AS_OPERAND_OUT] == AS_F32 &&
                    layer->operands[AS_OPERAND_OUT2] == AS_NONE;
    ending.is_used = ending.stores || ending.last_operation > 0;
    return ending;
}

static as_float_rows pixels_of(const as_cpu_call *call, int operand, const as_cpu_tiling *tiling,
                               const as_region *region, int64_t channel) {
    as_image_view image =
        as_operand_image(call, operand, AS_NHWC, tiling->geometry.k, tiling->y.output, tiling->x.output);
    int64_t first =
        region->image * image.image_step + region->y * image.row_step + region->x * image.column_step;
    return (as_float_rows){as_cpu_element(image.data, AS_F32, first + channel), image.column_step};
}

as_ending as_ending_at(const as_conv_ending *ending, const as_cpu_call *call, const as_cpu_tiling *tiling,
                       const as_region *region, const int32_t *pixels, int64_t channel, int64_t count) {
    as_ending own = {.pixels = pixels,
                     .low = ending->low,
                     .high = ending->high,
                     .last_lanes = (int)((count - 1) % tiling->lanes + 1)};
    if (ending->bias != AS_NONE) {
        own.bias = as_cpu_element(call->operands[ending->bias], AS_F32, channel);
    }
    if (ending->residual != AS_NONE) {
        own.residual = pixels_of(call, ending->residual, tiling, region, channel);
    }
    if (ending->stores) {
        own.out = pixels_of(call, AS_OPERAND_OUT, tiling, region, channel);
    }
    return own;
}
