#include "core/base/dtype.h"
#include "core/ir/host.h"
#include "core/ops/flow.h"
#include "core/ops/indexing.h"

const as_layer_kind as_gather_layer = {
    .name = "gather",
    .operands = {"a", NULL, "out", [AS_OPERAND_INDICES] = "indices"},
    .sizes = {AS_INDEXING_SIZES},
    .attributes = {"mode", "depth"},
    .follows_indices = true,
    .validate = as_indexing_validate,
    .extent = as_indexing_extent,
    .test_inputs = as_indexing_test_inputs,
};

/* The graph's operator. */

static const as_step_kind gather_step = {.layer = &as_gather_layer};
/* A constant table whose rows become activations is stored as those are. */
static const as_step_kind embedding_step = {&as_gather_layer, .stores_only_activations = true};

static void infer(as_ir *ir, const as_ir_node *node) {
    node->outputs[0]->dtype = node->inputs[0]->dtype;
    node->outputs[0]->shape = as_indexed_shape(ir, node);
}

/* Where in its buffer a view that can be walked has the element of this number. */
static int64_t locate(const as_view *view, int64_t number) {
    int64_t at = view->offset;
    for (int32_t d = view->rank - 1; d >= 0; d--) {
        at += view->dims[d] > 1 ? number % view->dims[d] * view->strides[d] : 0;
        number /= view->dims[d];
    }
    return at;
}

static int64_t known_place(const as_ir_step *step, const as_view *indices, int64_t position) {
    int64_t depth = step->attributes[AS_INDEXING_DEPTH];
    int64_t first = position % step->sizes[AS_INDEXING_TUPLES] * depth;
    int64_t tuple[AS_MAX_RANK];
    for (int64_t j = 0; j < depth; j++) {
        tuple[j] = as_literal_integer(&indices->buffer->literal, locate(indices, first + j));
    }
    return as_indexed_place(step->sizes, position, tuple, depth);
}

static bool copy_element(as_ir *ir, as_ir_buffer *to, int64_t at, const as_view *from, int64_t number) {
    int64_t source = locate(from, number);
    if (to->sizes) {
        return as_host_size(ir, from->buffer, source, &to->sizes[at]);
    }
    if (as_dtype_is_float(to->dtype)) {
        as_host_set_real(to, at, as_literal_real(&from->buffer->literal, source));
    } else {
        as_host_set_integer(to, at, as_literal_integer(&from->buffer->literal, source));
    }
    return true;
}

static bool fold(as_ir *ir, const as_ir_node *node) {
    const as_view sources[] = {node->inputs[0]->view, node->inputs[1]->view};
    as_value *out = node->outputs[0];
    if (!as_is_fixed_constant(ir, &sources[1])) {
        return false;
    }
    const as_ir_step step = as_indexing_step(ir, node);
    out->view = as_new_host_result(ir, out->dtype, &out->shape, sources, 2);
    int64_t count = as_has_data(ir, &out->view) ? as_fixed_count(&out->shape) : 0;
    int64_t inner = step.sizes[AS_INDEXING_INNER];
    int64_t place = 0;
    for (int64_t i = 0; i < count; i++) {
        place = i % inner == 0 ? known_place(&step, &sources[1], i / inner) : place;
        if (place < 0) {
            as_invalid(ir, "an index is out of range");
            return false;
        }
        if (!copy_element(ir, out->view.buffer, i, &sources[0], place * inner + i % inner)) {
            return false;
        }
    }
    return true;
}

static void lower(as_ir *ir, const as_ir_node *node) {
    as_value *out = node->outputs[0];
    as_view operands[] = {
        as_indexing_operand(ir, node->inputs[0]), {0}, as_indexing_operand(ir, node->inputs[1])};
    out->view = as_new_temporary(ir, out->stored, &out->shape, as_plain_order());
    as_ir_step step = as_indexing_step(ir, node);
    step.kind = out->stored == ir->activation_dtype ? &embedding_step : &gather_step;
    step.operands = operands;
    step.operand_count = AS_COUNT(operands);
    step.results = &out->view;
    step.result_count = 1;
    as_add_step(ir, &step);
}

/* Either the data flow, and the indices choose within each column, or the indices do, as tokens would. */
static void stream(as_ir *ir, const as_ir_node *node) {
    const as_indexing *own = node->attributes;
    const as_flow *data = node->inputs[0]->flow;
    if (own->form != AS_BY_SLICES || (data && (node->inputs[1]->flow || data->dimension == own->axis))) {
        as_cannot_stream(ir, "its indices may point anywhere along %s", ir->stream.axis);
        return;
    }
    /* What lies around a cropped flow's columns need not be valid indices. */
    const as_flow x = as_trimmed(ir, data ? data : node->inputs[1]->flow);
    as_value *inputs[] = {data ? x.chunk : node->inputs[0], data ? node->inputs[1] : x.chunk};
    as_stream_node(ir, node, inputs, own, as_new_columns(ir, x.pace), &x);
}

const as_op as_gather_op = {
    .name = "gather",
    .attribute_bytes = sizeof(as_indexing),
    .fields = as_indexing_fields,
    .arithmetic = AS_MOVES,
    .infer = infer,
    .fold = fold,
    .lower = lower,
    .stream = stream,
};

as_value *as_ir_gather(as_ir *ir, as_value *x, as_value *indices, as_index_form form, int32_t axis) {
    return as_ir_apply(ir, &as_gather_op, (as_value *[]){x, indices}, 2, &(as_indexing){form, axis, 0});
}
