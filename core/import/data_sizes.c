/*
 * A shape is often put together from constants, known sizes and one integer from data. So the host reads the
 * earliest integers that it can, and repeats the arithmetic on sizes from there. Then the constants stay
 * constants, and all uses of that integer are one axis.
 */
#include "core/import/data_sizes.h"

#include <stdio.h>

#include "core/base/dtype.h"
#include "core/import/inputs.h"
#include "core/ir/host.h"
#include "core/ops/ops.h"

enum {
    MAX_READ_ELEMENTS = 2 * AS_MAX_RANK, /* the pads of a tensor */
    MAX_FOLLOWED_NODES = 256,
    MAX_FOLLOWED_INPUTS = 16
};

static as_size new_data_axis(as_ir *ir, int64_t least) {
    char name[24];
    snprintf(name, sizeof name, "size_%d", ir->data_axis_count + 1);
    as_size axis = as_new_axis(ir, name, "data_size", ir->data_axis_count + 1);
    if (!as_failed(ir)) {
        as_size_entry *entry = as_entry_of(&ir->sizes, axis);
        entry->bounds.low = least;
        entry->stage = ir->stage_end_count;
        ir->data_axis_count++;
    }
    return axis;
}

void as_pad_data_axes(as_ir *ir, int32_t count) {
    while (ir->data_axis_count < count && !as_failed(ir)) {
        new_data_axis(ir, 0);
    }
}

as_size as_read_count(as_ir *ir, as_value *count, as_size most) {
    as_size axis = 0;
    if (count->on_host) {
        as_host_size(ir, count->on_host->view.buffer, 0, &axis);
        return axis;
    }
    as_ir_read_sizes(ir, count);
    axis = new_data_axis(ir, 0);
    if (!as_failed(ir)) {
        ir->axis_sources[ir->axis_count - 1].is_count = true;
        count->on_host = as_ir_iota(ir, AS_I64, axis, 0, 1);
    }
    as_require_at_least(ir, most, axis, "it cannot find more than there are");
    return axis;
}

static bool can_read(const as_value *value) {
    int64_t count = as_fixed_count(&value->shape);
    return as_dtype_is_integer(value->dtype) && value->dtype != AS_BOOL && count >= 1 &&
           count <= MAX_READ_ELEMENTS;
}

static as_value *read_elements(as_ir *ir, as_value *value) {
    as_size axes[MAX_READ_ELEMENTS];
    as_ir_read_sizes(ir, value);
    for (int64_t i = 0; i < as_fixed_count(&value->shape); i++) {
        axes[i] = new_data_axis(ir, -AS_MAX_AXIS_LENGTH);
    }
    return as_value_of_axes(ir, axes, value);
}

/* Whether the host can repeat the node that makes the value, and need not read more integers for that. */
static bool can_follow(const as_value *value, int *nodes_left) {
    const as_ir_node *node = value->producer;
    int64_t count = as_fixed_count(&value->shape);
    bool can = node && (node->op->view || node->op->fold) && node->output_count == 1 && count >= 0 &&
               count <= MAX_READ_ELEMENTS && node->input_count <= MAX_FOLLOWED_INPUTS && (*nodes_left)-- > 0;
    for (int32_t i = 0; can && i < node->input_count; i++) {
        const as_value *input = node->inputs[i];
        can = !input || input->known || input->on_host ||
              (as_fixed_count(&input->shape) <= count && (can_read(input) || can_follow(input, nodes_left)));
    }
    return can;
}

static as_value *bring(as_ir *ir, as_value *value, int *nodes_left);

/* NULL if the node's operator leaves it to the device after all. */
static as_value *follow(as_ir *ir, const as_ir_node *node, int *nodes_left) {
    as_value *inputs[MAX_FOLLOWED_INPUTS];
    for (int32_t i = 0; i < node->input_count; i++) {
        inputs[i] = node->inputs[i] ? bring(ir, node->inputs[i], nodes_left) : NULL;
        if (node->inputs[i] && !inputs[i]) {
            return NULL;
        }
    }
    as_value *result = as_ir_apply(ir, node->op, inputs, node->input_count, node->attributes);
    return result->known ? result : NULL;
}

static as_value *bring(as_ir *ir, as_value *value, int *nodes_left) {
    if (value->known) {
        return value;
    }
    int nodes_to_look_at = (*nodes_left)--;
    if (!value->on_host && can_follow(value, &nodes_to_look_at)) {
        value->on_host = follow(ir, value->producer, nodes_left);
    }
    if (!value->on_host && can_read(value)) {
        value->on_host = read_elements(ir, value);
    }
    return as_failed(ir) ? NULL : value->on_host;
}

as_value *as_bring_to_host(as_ir *ir, as_value *value) {
    int nodes_left = MAX_FOLLOWED_NODES;
    return as_failed(ir) ? NULL : bring(ir, value, &nodes_left);
}
