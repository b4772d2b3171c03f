/*
 * Makes the streaming form of the graph (core/network/streaming.h), if that was asked for. Each value that
 * grows with the axis becomes a flow (core/ops/flow.h), and each operator says how it reads one.
 */
#include <math.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/ops/flow.h"
#include "core/ops/splice.h"
#include "core/ops/whole_reals.h"
#include "core/passes/passes.h"

enum {
    MAX_WARM_UP = 1 << 22
};

static void check_model(as_ir *ir) {
    if (ir->data_axis_count > 0) {
        as_cannot_stream(ir, "the model has sizes that depend on data");
    } else if (ir->steering_inputs) {
        as_cannot_stream(ir, "the model branches on an input; pin it");
    } else if (ir->random_streams > 0) {
        as_cannot_stream(ir, "the model draws random numbers");
    }
}

static as_size add_axis(as_ir *ir, const char *name, int64_t most) {
    int32_t number = ir->axis_count;
    as_size axis = as_ir_axis(ir, name);
    if (ir->axis_count == number) {
        as_cannot_stream(ir, "the model has an axis named %s", name);
        return axis;
    }
    as_entry_of(&ir->sizes, axis)->bounds.high = most;
    return axis;
}

/* The chunk takes over the axis's number, as a new atom, of which the model's rules have taught nothing. */
static void start_stream(as_ir *ir) {
    as_ir_stream *stream = &ir->stream;
    while (stream->number < ir->axis_count && strcmp(ir->axes[stream->number], stream->axis) != 0) {
        stream->number++;
    }
    if (stream->number == ir->axis_count) {
        as_refuse(ir, AS_INVALID_ARGUMENT, "the model has no axis \"%.100s\" to stream", stream->axis);
        return;
    }
    stream->length = as_ir_axis(ir, stream->axis);
    stream->chunk = as_axis_anew(&ir->sizes, stream->length);
    stream->position = add_axis(ir, AS_STREAM_POSITION, AS_MAX_AXIS_LENGTH);
    stream->offset = add_axis(ir, AS_STREAM_OFFSET, AS_MAX_AXIS_LENGTH);
    stream->ends = add_axis(ir, AS_STREAM_ENDS, 1);
    stream->period = stream->warm_up = 1;
    if (!as_failed(ir)) {
        as_entry_of(&ir->sizes, stream->ends)->typical = 0;
    }
}

static void stream_inputs(as_ir *ir) {
    const as_pace pace = {1, ir->stream.length, ir->stream.length};
    for (int32_t i = 0; i < ir->input_count && !as_failed(ir); i++) {
        as_value *whole = ir->inputs[i];
        int32_t dimension = as_streamed_dimension(ir, &whole->shape);
        if (dimension != AS_NONE) {
            as_shape shape = whole->shape;
            shape.dims[dimension] = ir->stream.chunk;
            as_value *chunk = as_ir_input(ir, whole->name, whole->dtype, &shape);
            ir->inputs[i] = chunk;
            ir->input_count -= !as_failed(ir);
            as_set_flow(ir, whole, &(as_flow){chunk, dimension, pace, .chunk_pace = pace});
        }
    }
}

/* The input that has come, less that for which there is output, at its worst. */
static as_streamed_output describe_flow(as_ir *ir, const as_flow *flow) {
    as_sizes *sizes = &ir->sizes;
    int64_t gain = as_max(as_gain_of(ir, flow->pace.settled), 1);
    as_size lag = as_sub(sizes, as_mul(sizes, ir->stream.length, gain),
                         as_mul(sizes, flow->pace.settled, ir->stream.period));
    const double rounding = 1e-6;
    return (as_streamed_output){
        .dimension = flow->dimension,
        .look_back = isinf(flow->look_back) ? -1 : (int64_t)fmax(flow->look_back + rounding, 0),
        .look_ahead = as_max(as_ceil_div(as_most_in_period(ir, lag, flow->pace.threshold), gain), 0),
        .columns = gain / as_gcd(gain, ir->stream.period),
        .input_columns = ir->stream.period / as_gcd(gain, ir->stream.period),
    };
}

/* Replaces an origin by a copy, for the figures of one result, and makes that current. NULL after a fault. */
static as_origin *use_own_origin(as_ir *ir, const as_origin **origin) {
    as_origin *own = as_ir_allocate(ir, 1, sizeof *own);
    if (own) {
        *own = **origin;
        ir->origin = *origin = own;
    }
    return own;
}

static void describe_origin(as_ir *ir, as_origin *origin, const as_flow *flow) {
    if (origin && flow && !as_failed(ir)) {
        const as_streamed_output result = describe_flow(ir, flow);
        origin->context = (as_stream_context){true, result.look_back, result.look_ahead};
    }
}

static bool is_flow(as_ir *ir, const as_value *value) {
    if (value && value->flow && !value->flow->chunk) {
        as_cannot_stream(ir, "it needs a result that only the end of %s settles", ir->stream.axis);
    }
    return value && value->flow;
}

static void stream_node(as_ir *ir, as_ir_node *node) {
    bool reads_flow = false;
    ir->origin = node->origin;
    for (int32_t i = 0; i < node->input_count; i++) {
        reads_flow = is_flow(ir, node->inputs[i]) || reads_flow;
    }
    if (as_failed(ir)) {
        return;
    }
    bool starts_flow =
        node->op->starts_flows && as_streamed_dimension(ir, &node->outputs[0]->shape) != AS_NONE;
    if ((reads_flow || starts_flow) && node->op->stream) {
        as_origin *origin = use_own_origin(ir, &node->origin);
        node->op->stream(ir, node);
        describe_origin(ir, origin, node->outputs[0]->flow);
    } else if (reads_flow && as_streamed_dimension(ir, &node->outputs[0]->shape) == AS_NONE) {
        as_cannot_stream(ir, "each result depends on all of %s", ir->stream.axis);
    } else if (reads_flow) {
        as_cannot_stream(ir, "%s has no form that takes %s in chunks", node->op->name, ir->stream.axis);
    } else if (as_ir_grow(ir, (void *)&ir->nodes, ir->node_count, sizeof(as_ir_node *))) {
        as_check_not_streamed(ir, node->op, node->attributes);
        ir->nodes[ir->node_count++] = node;
    }
}

static void stream_output(as_ir *ir, as_ir_output *output) {
    as_origin *origin = use_own_origin(ir, &output->origin);
    if (!is_flow(ir, output->value)) {
        as_cannot_stream(ir, "this output does not grow with %s", ir->stream.axis);
    }
    if (!as_failed(ir)) {
        const as_flow flow = as_trimmed(ir, output->value->flow);
        as_set_flow(ir, flow.chunk, &flow);
        output->value = flow.chunk;
        describe_origin(ir, origin, &flow);
    }
}

static bool holds_at(as_ir *ir, const as_size_rule *rule, int64_t length) {
    int64_t left = as_size_at(ir, rule->left, length);
    int64_t right = as_size_at(ir, rule->right, length);
    return rule->equal ? left == right : left <= right;
}

/* A call's position is reduced, so the warm-up must last until the rule says what it says of long streams. */
static void wait_for_rule(as_ir *ir, const as_size_rule *rule) {
    as_ir_stream *stream = &ir->stream;
    as_widen_period(ir, rule->left);
    as_widen_period(ir, rule->right);
    int64_t far = as_round_up(AS_FAR_LENGTH, stream->period);
    bool ever_holds = false;
    for (int64_t i = 0; i < stream->period; i++) {
        ever_holds = ever_holds || holds_at(ir, rule, far + i);
    }
    for (int64_t at = stream->warm_up; at < stream->warm_up + stream->period && !as_failed(ir); at++) {
        if (!ever_holds || at > MAX_WARM_UP) {
            as_cannot_stream(ir, "a long stream breaks a rule of \"%.80s\": %s", rule->owner, rule->text);
        } else if (holds_at(ir, rule, at) != holds_at(ir, rule, far + at)) {
            stream->warm_up = at + 1;
        }
    }
}

/* The model's rules about the axis hold for the whole, so only the call that ends a stream must keep them. */
static void defer_rules(as_ir *ir) {
    as_sizes *sizes = &ir->sizes;
    for (int32_t i = 0; i < sizes->rule_count && !as_failed(ir); i++) {
        as_size_rule *rule = &sizes->rules[i];
        if (!as_is_streamed(ir, rule->left) && !as_is_streamed(ir, rule->right)) {
            continue;
        }
        if (rule->left == rule->right || as_is_exactness_rule(rule)) { /* they limit only the whole length */
            rule->left = rule->right = 0;
            continue;
        }
        wait_for_rule(ir, rule);
        rule->left = as_mul(sizes, ir->stream.ends, as_size_at_end(ir, rule->left));
        rule->right = as_mul(sizes, ir->stream.ends, as_size_at_end(ir, rule->right));
    }
    as_require_at_least(ir, 1, as_size_of_atom(sizes, AS_EXPR_MAX, ir->stream.ends, 0), "a stream ends once");
}

void as_pass_stream(as_ir *ir) {
    as_ir_stream *stream = &ir->stream;
    if (!stream->axis) {
        return;
    }
    as_pass_prune(ir);
    start_stream(ir);
    stream_inputs(ir);
    as_ir_node **nodes = ir->nodes;
    int32_t count = ir->node_count;
    ir->nodes = NULL;
    ir->node_count = 0;
    for (int32_t i = 0; i < count && !as_failed(ir); i++) {
        stream_node(ir, nodes[i]);
    }
    for (int32_t i = 0; i < ir->output_count && !as_failed(ir); i++) {
        stream_output(ir, &ir->outputs[i]);
    }
    if (as_failed(ir)) {
        return;
    }
    ir->origin = NULL;
    defer_rules(ir);
    check_model(ir);
    stream->outputs = as_ir_allocate(ir, ir->output_count, sizeof *stream->outputs);
    for (int32_t i = 0; i < ir->output_count && !as_failed(ir); i++) {
        stream->outputs[i] = describe_flow(ir, ir->outputs[i].value->flow);
    }
    as_ir_add_state(ir, stream->writers, stream->writer_count);
    as_pass_prune(ir);
}
