#include "core/ops/flow.h"

#include <math.h>

#include "core/base/integer.h"
#include "core/ops/common.h"
#include "core/ops/padding.h"
#include "core/ops/splice.h"
#include "core/sizes/functions.h"

static const char needs_all[] = "each result depends on all of";

bool as_is_streamed(as_ir *ir, as_size size) {
    return as_depends_on(&ir->sizes, size, ir->stream.length);
}

int32_t as_streamed_dimension(as_ir *ir, const as_shape *shape) {
    int32_t found = AS_NONE;
    for (int32_t d = 0; d < shape->rank; d++) {
        if (as_is_streamed(ir, shape->dims[d])) {
            if (found != AS_NONE) {
                as_cannot_stream(ir, "two dimensions of a tensor grow with %s", ir->stream.axis);
            }
            found = d;
        }
    }
    return found;
}

bool as_only_first_flows(as_ir *ir, const as_ir_node *node) {
    for (int32_t i = 1; i < node->input_count; i++) {
        if (node->inputs[i] && node->inputs[i]->flow) {
            as_cannot_stream(ir, "only its first input may change with %s", ir->stream.axis);
        }
    }
    return !as_failed(ir);
}

void as_set_flow(as_ir *ir, as_value *value, const as_flow *flow) {
    as_flow *own = as_ir_allocate(ir, 1, sizeof *own);
    if (own) {
        *own = *flow;
        value->flow = own;
    }
}

/* Excerpts. */

as_stencil as_window_stencil(const as_window *window, int axis) {
    return (as_stencil){window->stride[axis], -window->before[axis], 1, as_window_reach(window, axis),
                        .overhangs = window->before[axis] != 0 || window->after[axis] != 0};
}

static as_size first_read(as_ir *ir, const as_stencil *stencil, as_size column) {
    as_sizes *sizes = &ir->sizes;
    return as_div_down(sizes, as_add(sizes, as_mul(sizes, column, stencil->step), stencil->start),
                       stencil->unit);
}

/* Where the reads of so many columns end. */
static as_size end_of_reads(as_ir *ir, const as_stencil *stencil, as_size count) {
    return as_add(&ir->sizes, first_read(ir, stencil, as_sub(&ir->sizes, count, 1)), stencil->reach);
}

as_pace as_pace_through(as_ir *ir, const as_flow *x, const as_stencil *stencil, as_size total) {
    as_sizes *sizes = &ir->sizes;
    as_size starts = as_mul(sizes, as_sub(sizes, x->pace.settled, stencil->reach - 1), stencil->unit);
    as_size ready = as_div_up(sizes, as_sub(sizes, starts, stencil->start), stencil->step);
    int64_t mirrored = stencil->mode == AS_PAD_REFLECT ? -as_floor_div(stencil->start, stencil->unit) : 0;
    return as_new_pace(ir, as_first_length_with(ir, x->pace.settled, mirrored + 1, x->pace.threshold), ready,
                       total);
}

/* The most columns at the end of x's chunks that a later call may still read. */
static int64_t columns_to_keep(as_ir *ir, const as_flow *x, const as_stencil *stencil, as_pace pace) {
    as_sizes *sizes = &ir->sizes;
    as_size made = as_sub(sizes, x->chunk_pace.settled, x->lead);
    int64_t from = pace.threshold;
    int64_t kept = as_most_in_period(ir, as_sub(sizes, made, first_read(ir, stencil, pace.settled)), from);
    if (from > x->chunk_pace.threshold) {
        kept = as_max(kept, as_size_at(ir, made, from - 1) - first_read(ir, stencil, 0));
    }
    if (stencil->mode != AS_PAD_CONSTANT) {
        as_size overhang = as_sub(sizes, end_of_reads(ir, stencil, pace.total), x->pace.total);
        int64_t mirrored =
            stencil->mode == AS_PAD_REFLECT ? as_max(as_most_in_period(ir, overhang, from), 0) : 0;
        int64_t trail = as_max(as_most_in_period(ir, as_sub(sizes, made, x->pace.total), from), 0);
        kept = as_max(kept, trail + mirrored + 1);
    }
    /* Once that many have passed, no call meets the start any more. */
    ir->stream.warm_up = as_max(ir->stream.warm_up, as_first_length_with(ir, made, kept + 1, from));
    return as_max(kept, 0);
}

as_excerpt as_excerpt_at(as_ir *ir, const as_flow *x, as_stencil stencil, as_pace pace) {
    as_sizes *sizes = &ir->sizes;
    as_excerpt out = {.first = first_read(ir, &stencil, as_columns_before(ir, pace))};
    as_size first = out.first;
    if (x->unpadded && !stencil.overhangs) {
        first = as_add(sizes, first, x->padding.start);
        stencil.start += x->padding.start * stencil.unit;
        stencil.mode = x->padding.mode;
        stencil.value = x->padding.value;
        x = x->unpadded;
    }
    as_size end = end_of_reads(ir, &stencil, as_columns_after(ir, pace));
    as_size existing = as_columns_after(ir, x->pace);
    if (stencil.clips && stencil.overhangs) {
        out.clipped = as_length_if_any(ir, 1, as_mul(sizes, first, -1));
        first = as_add(sizes, first, out.clipped);
        end = as_size_of_atom(sizes, AS_EXPR_MIN, end, existing);
    }
    as_size count = as_new_columns(ir, pace);
    bool is_one_for_one = stencil.step == stencil.unit && stencil.reach == 1 && !stencil.clips;
    as_size low = as_sub(sizes, x->lead, as_columns_before(ir, x->chunk_pace));
    const as_splicing splicing = {
        .axis = x->dimension,
        .length = x->chunk->dims[x->dimension],
        .count = is_one_for_one ? count : as_length_if_any(ir, count, as_sub(sizes, end, first)),
        .start = as_add(sizes, low, first),
        .low = low,
        .high = as_add(sizes, low, existing),
        .kept = columns_to_keep(ir, x, &stencil, pace),
        .mode = stencil.mode,
        .value = stencil.value,
    };
    out.columns = as_ir_splice(ir, x->chunk, &splicing);
    return out;
}

double as_input_columns_per_column(as_ir *ir, const as_flow *x) {
    return (double)ir->stream.period / (double)as_max(as_gain_of(ir, x->pace.settled), 1);
}

as_excerpt as_take_excerpt(as_ir *ir, const as_flow *x, as_stencil stencil, as_size total) {
    as_pace pace = as_pace_through(ir, x, &stencil, total);
    as_excerpt excerpt = as_excerpt_at(ir, x, stencil, pace);
    double back =
        (double)(stencil.unit - as_gcd(stencil.step, stencil.unit) - stencil.start) / (double)stencil.unit;
    excerpt.result = (as_flow){NULL, x->dimension, pace, pace,
                               .look_back = x->look_back + back * as_input_columns_per_column(ir, x)};
    return excerpt;
}

as_value *as_delayed(as_ir *ir, const as_flow *x, as_pace pace) {
    return x->lead == 0 && as_same_pace(x->chunk_pace, pace)
               ? x->chunk
               : as_excerpt_at(ir, x, (as_stencil){.step = 1, .unit = 1, .reach = 1}, pace).columns;
}

as_flow as_trimmed(as_ir *ir, const as_flow *x) {
    return (as_flow){as_delayed(ir, x, x->pace), x->dimension, x->pace, x->pace, .look_back = x->look_back};
}

as_flow as_cropped(as_ir *ir, const as_flow *x, int64_t start, as_size total) {
    as_pace pace = as_new_pace(ir, x->pace.threshold, as_sub(&ir->sizes, x->pace.settled, start), total);
    return (as_flow){x->chunk,
                     x->dimension,
                     pace,
                     x->chunk_pace,
                     x->lead + start,
                     .look_back = x->look_back - (double)start * as_input_columns_per_column(ir, x)};
}

/* Nodes. */

/* A float whose bits name such a size is refused too, but no f32 has those bits. */
void as_check_not_streamed(as_ir *ir, const as_op *op, const void *attributes) {
    const as_size *words = attributes;
    for (size_t i = 0; i < op->attribute_bytes / sizeof *words; i++) {
        if (as_is_streamed(ir, words[i])) {
            as_cannot_stream(ir, "what it does depends on the whole length of %s", ir->stream.axis);
        }
    }
}

const as_ir_node *as_stream_node(as_ir *ir, const as_ir_node *node, as_value **inputs, const void *attributes,
                                 as_size length, const as_flow *result) {
    as_value **outputs = as_ir_allocate(ir, node->output_count, sizeof(as_value *));
    as_check_not_streamed(ir, node->op, attributes);
    if (as_failed(ir)) {
        return NULL;
    }
    /* The model's rules are about the whole, and a chunk may be empty. */
    ir->verifying = true;
    as_ir_add(ir, &(as_ir_node){node->op, NULL, inputs, outputs, node->input_count, node->output_count,
                                attributes});
    ir->verifying = false;
    for (int32_t i = 0; i < node->output_count && !as_failed(ir); i++) {
        as_flow flow = *result;
        flow.dimension = as_streamed_dimension(ir, &node->outputs[i]->shape);
        flow.chunk = flow.dimension == AS_NONE ? NULL : outputs[i];
        flow.unpadded = NULL;
        outputs[i]->shape = node->outputs[i]->shape;
        if (flow.chunk) {
            outputs[i]->dims[flow.dimension] = length;
        }
        as_set_flow(ir, node->outputs[i], &flow);
    }
    return as_failed(ir) ? NULL : outputs[0]->producer;
}

static as_value **copy_inputs(as_ir *ir, const as_ir_node *node) {
    as_value **inputs = as_ir_allocate(ir, node->input_count, sizeof(as_value *));
    for (int32_t i = 0; inputs && i < node->input_count; i++) {
        inputs[i] = node->inputs[i];
    }
    return inputs;
}

void as_stream_excerpt(as_ir *ir, const as_ir_node *node, const as_excerpt *excerpt, const void *attributes) {
    as_value **inputs = copy_inputs(ir, node);
    if (inputs) {
        inputs[0] = excerpt->columns;
        as_stream_node(ir, node, inputs, attributes, as_new_columns(ir, excerpt->result.chunk_pace),
                       &excerpt->result);
    }
}

/* The result's streamed dimension must run along that of each flow, and along no length of another input. */
static void check_columns_match(as_ir *ir, const as_ir_node *node, int32_t dimension) {
    for (int32_t i = 0; i < node->input_count && node->op->dim_map; i++) {
        const as_value *input = node->inputs[i];
        int32_t map[AS_MAX_RANK] = {AS_NONE, AS_NONE, AS_NONE, AS_NONE, AS_NONE, AS_NONE};
        if (!input) {
            continue;
        }
        node->op->dim_map(ir, node, i, map);
        if (input->flow && map[dimension] != input->flow->dimension) {
            as_cannot_stream(ir, "%s %s", needs_all, ir->stream.axis);
        } else if (!input->flow && map[dimension] != AS_NONE && input->dims[map[dimension]] != 1) {
            as_cannot_stream(ir, "an input that is not streamed has a value for each column");
        }
    }
}

static as_flow join_flows(as_ir *ir, const as_ir_node *node) {
    as_flow joint = {0};
    bool are_alike = true;
    for (int32_t i = 0; i < node->input_count; i++) {
        const as_flow *flow = node->inputs[i] ? node->inputs[i]->flow : NULL;
        if (flow && !joint.chunk) {
            joint = *flow;
        } else if (flow) {
            are_alike =
                are_alike && flow->lead == joint.lead && as_same_pace(flow->chunk_pace, joint.chunk_pace);
            joint.pace = as_slower_pace(ir, joint.pace, flow->pace);
            joint.look_back = fmax(joint.look_back, flow->look_back);
        }
    }
    joint.chunk_pace = are_alike ? joint.chunk_pace : joint.pace;
    joint.lead = are_alike ? joint.lead : 0;
    return joint;
}

void as_stream_across(as_ir *ir, const as_ir_node *node, const void *attributes, unsigned axis_bits) {
    int32_t dimension = as_streamed_dimension(ir, &node->outputs[0]->shape);
    as_value **inputs = copy_inputs(ir, node);
    if (dimension == AS_NONE || axis_bits >> dimension & 1) {
        as_cannot_stream(ir, "%s %s", needs_all, ir->stream.axis);
        return;
    }
    check_columns_match(ir, node, dimension);
    const as_flow joint = join_flows(ir, node);
    for (int32_t i = 0; i < node->input_count && !as_failed(ir); i++) {
        const as_flow *flow = inputs[i] ? inputs[i]->flow : NULL;
        if (flow) {
            inputs[i] = joint.lead > 0 ? flow->chunk : as_delayed(ir, flow, joint.chunk_pace);
        }
    }
    as_stream_node(ir, node, inputs, attributes, as_new_columns(ir, joint.chunk_pace), &joint);
}

void as_stream_by_column(as_ir *ir, const as_ir_node *node) {
    as_stream_across(ir, node, node->attributes, 0);
}
