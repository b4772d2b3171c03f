#include "core/ops/matmul.h"

#include <math.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/ir/host.h"
#include "core/ops/common.h"
#include "core/ops/conv.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_present(layer, AS_OPERAND_B, error));
    return as_layer_check_floats(layer, error);
}

static double flops(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    double count = 2;
    for (int i = 0; i <= AS_MATMUL_K; i++) {
        count *= (double)sizes[i];
    }
    return count;
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    double m = as_extent_elements(sizes, AS_MATMUL_M, AS_MATMUL_N);
    double n = as_extent_elements(sizes, AS_MATMUL_N, AS_MATMUL_K);
    double k = as_extent_elements(sizes, AS_MATMUL_K, AS_MATMUL_A);
    return fmax(as_extent_elements(sizes, 0, AS_MATMUL_K), fmax(m, n) * k);
}

const as_layer_kind as_matmul_layer = {
    .name = "matmul",
    .operands = {"a", "b", AS_EPILOGUE_OPERANDS},
    .sizes = {"batch0", "batch1", "batch2", "batch3", "m", "n", "k", AS_STRIDED_NAMES("a"),
              AS_STRIDED_NAMES("b")},
    .extent = extent,
    .validate = validate,
    .flops = flops,
};

/* The graph's operator. Both its inputs have at least two dimensions. */

static const as_step_kind matmul_step = {&as_matmul_layer, .is_strided = true, .has_epilogue = true};

static void infer(as_ir *ir, const as_ir_node *node) {
    const as_value *a = node->inputs[0];
    const as_value *b = node->inputs[1];
    as_value *out = node->outputs[0];
    as_shape columns = b->shape;
    as_require_equal(ir, b->dims[b->rank - 2], a->dims[a->rank - 1], "the factors' inner lengths must match");
    out->dtype = a->dtype;
    out->shape = a->shape;
    out->dims[a->rank - 1] = columns.dims[b->rank - 2] = 1;
    as_broadcast_shape(ir, &out->shape, &columns);
}

static void dim_map(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map) {
    as_broadcast_dim_map(ir, node, input, map);
    map[node->outputs[0]->rank - 1 - input] = AS_NONE;
}

static bool has_weights(const as_ir_node *node) {
    const as_value *b = node->inputs[1];
    return b->rank == 2 && b->storage == AS_STORAGE_CONSTANT && as_min(b->dims[0], b->dims[1]) > 0 &&
           as_max(b->dims[0], b->dims[1]) <= AS_MAX_CHANNELS;
}

static void assign_roles(const as_ir_node *node) {
    as_value *rows[] = {node->inputs[0], node->outputs[0]};
    for (int i = 0; i < 2; i++) {
        for (int32_t d = 0; d < rows[i]->rank; d++) {
            rows[i]->roles[d] = d == rows[i]->rank - 1 ? AS_ROLE_CHANNEL : AS_ROLE_PLAIN;
        }
    }
}

/* Rows times constant weights: a 1x1 convolution, for which the rows may lie in any order. */
static void lower_to_conv(as_ir *ir, as_view a, as_view weights, as_value *out) {
    int32_t last = a.rank - 1;
    as_order order = as_order_move(as_order_of(ir, &a), last, last);
    out->view = as_new_temporary(ir, ir->activation_dtype, &out->shape, order);
    as_view rows = as_permute(as_activation_in(ir, a, order), order);
    as_size count = as_product_of(&ir->sizes, &rows.shape, 0, last);
    as_size pixels = a.rank == 2 ? 1 : count;
    const as_geometry geometry = {
        .layout = AS_NHWC,
        .filter_layout = AS_NHWC,
        .c = weights.dims[0],
        .k = weights.dims[1],
        .groups = 1,
        .r = 1,
        .s = 1,
        .stride_h = 1,
        .stride_w = 1,
        .dilation_h = 1,
        .dilation_w = 1,
    };
    const as_size sizes[] = {a.rank == 2 ? count : 1, 1, pixels, 1, pixels};
    as_add_conv(ir, &geometry, sizes, rows, as_permute(weights, (as_order){{1, 0}}), out->view);
}

static void lower_to_product(as_ir *ir, as_view *factors, as_value *out) {
    out->view = as_new_temporary(ir, out->stored, &out->shape, as_plain_order());
    as_ir_step step = {&matmul_step, factors, &out->view, 2, 1, .channels = out->dims[out->rank - 1]};
    as_shape shape = out->shape;
    while (shape.rank < AS_MAX_RANK) {
        shape = as_shape_with_axis(shape, 0, 1);
    }
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        step.sizes[d] = shape.dims[d];
    }
    step.sizes[AS_MATMUL_K] = factors[0].dims[factors[0].rank - 1];
    for (int i = 0; i < 2; i++) {
        shape.dims[AS_MATMUL_M] = factors[i].dims[factors[i].rank - 2];
        shape.dims[AS_MATMUL_N] = factors[i].dims[factors[i].rank - 1];
        factors[i] = as_broadcast(ir, factors[i], &shape);
        as_size *sizes = &step.sizes[i ? AS_MATMUL_B : AS_MATMUL_A];
        sizes[0] = factors[i].offset;
        for (int32_t d = 0; d < AS_MAX_RANK; d++) {
            sizes[1 + d] = shape.dims[d] == 1 ? 0 : factors[i].strides[d];
        }
    }
    as_add_step(ir, &step);
}

static void lower(as_ir *ir, const as_ir_node *node) {
    as_view a = node->inputs[0]->view;
    as_view b = node->inputs[1]->view;
    as_value *out = node->outputs[0];
    if (as_is_fixed(b.dims[b.rank - 2])) {
        a = as_with_length(ir, a, a.rank - 1, b.dims[b.rank - 2]);
    } else {
        b = as_with_length(ir, b, b.rank - 2, a.dims[a.rank - 1]);
    }
    if (has_weights(node) && out->stored == ir->activation_dtype) {
        lower_to_conv(ir, a, b, out);
    } else {
        lower_to_product(ir, (as_view[]){a, b}, out);
    }
}

const as_op as_matmul_op = {
    .name = "matmul",
    .arithmetic = AS_MULTIPLIES,
    .infer = infer,
    .dim_map = dim_map,
    .assign_roles = assign_roles,
    .lower = lower,
    .stream = as_stream_by_column,
};

as_value *as_ir_matmul(as_ir *ir, as_value *a, as_value *b) {
    if (!as_check_rank(ir, a, 1, AS_MAX_RANK) || !as_check_rank(ir, b, 1, AS_MAX_RANK) ||
        !as_check_float(ir, a) || !as_check_float(ir, b)) {
        return &ir->placeholder;
    }
    as_value *factors[2];
    factors[0] = a->rank == 1 ? as_ir_unsqueeze(ir, a, 0) : a;
    factors[1] = b->rank == 1 ? as_ir_unsqueeze(ir, b, 1) : b;
    as_ir_broadcast_together(ir, &factors[0], &factors[1], 2);
    as_value *out = as_ir_apply(ir, &as_matmul_op, factors, 2, NULL);
    unsigned added = out->rank < 2 ? 0
                                   : (unsigned)(a->rank == 1) << (out->rank - 2) | (unsigned)(b->rank == 1)
                                                                                       << (out->rank - 1);
    as_shape shape = as_shape_without_axes(out->shape, added);
    return as_ir_reshape(ir, out, &shape);
}
