/*
 * The operators of the graph, as the importer and the passes see them. Each function adds a node, or gives a
 * value that is there already if the node would change nothing. Axes are from 0 and within the rank.
 */
#ifndef AS_OPS_OPS_H
#define AS_OPS_OPS_H

#include "core/ir/build.h"

/* table.c: the operator whose ONNX form has this name, or NULL. */
const as_op *as_op_from_onnx(const char *name);

/* iota.c: the integers start + i * step for i below `count`, which is not negative. */
typedef struct as_iota {
    as_size dtype, start, step, count;
} as_iota;
extern const as_op as_iota_op;
as_value *as_ir_iota(as_ir *ir, as_dtype dtype, as_size start, as_size step, as_size count);

/* read_sizes.c: has the host read these few integers, of a fixed shape, which may end a stage. */
extern const as_op as_read_sizes_op;
void as_ir_read_sizes(as_ir *ir, as_value *value);

/* reshape.c */
extern const as_op as_reshape_op;
as_value *as_ir_reshape(as_ir *ir, as_value *x, const as_shape *shape);
as_value *as_ir_unsqueeze(as_ir *ir, as_value *x, int32_t axis);
/* The value that a run of reshapes starts from: the same elements in the same sequence. */
as_value *as_before_reshapes(as_value *x);

/* transpose.c: dimension d of the result is dimension order.axes[d]. */
as_value *as_ir_transpose(as_ir *ir, as_value *x, as_order order);
/* False unless a transpose makes the value. */
bool as_transpose_order(const as_value *value, as_order *out);

/* slice.c: elements start + i * step of an axis, for i below `length`. The rules keep them all inside. */
typedef struct as_slicing {
    as_size axis, start, length, step;
} as_slicing;
extern const as_op as_slice_op;
as_value *as_ir_slice(as_ir *ir, as_value *x, int32_t axis, as_size start, as_size length, int64_t step);

/* broadcast.c: NumPy's broadcasting, which also repeats a free length on the calls where that is 1. */
as_value *as_ir_expand(as_ir *ir, as_value *x, const as_shape *shape);
/*
 * Prepares two operands, but for their last `kept` dimensions, so that afterwards only a length that is fixed
 * at 1 is repeated. The first variant of a network takes free lengths to be equal, which allows fusion, and a
 * later one repeats them.
 */
void as_ir_broadcast_together(as_ir *ir, as_value **a, as_value **b, int32_t kept);
/* For `infer`: widens `shape` by another, and requires that lengths other than 1 are equal. */
void as_broadcast_shape(as_ir *ir, as_shape *shape, const as_shape *other);
/* For `dim_map`: the operand's dimensions are the result's last ones. */
void as_broadcast_dim_map(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map);

/* concat.c */
typedef struct as_joining {
    as_size axis;
} as_joining;
extern const as_op as_concat_op;
as_value *as_ir_concat(as_ir *ir, as_value *const *parts, int32_t count, int32_t axis);

/* cast.c: a float is truncated, an integer wraps, and a bool is whether the value is not 0. */
extern const as_op as_cast_op;
as_value *as_ir_cast(as_ir *ir, as_value *x, as_dtype dtype);
/* A type for the values of both. ONNX has operands of one type, but the builder takes them mixed. */
as_dtype as_joint_dtype(as_dtype a, as_dtype b);

/* elementwise.c: a row of core/network/elementwise.def. Operands of different types get the wider one. */
typedef struct as_elementwise_attributes {
    as_size operation;
    double x, y;
} as_elementwise_attributes;
extern const as_op as_elementwise_op;
as_value *as_ir_unary(as_ir *ir, as_elementwise operation, as_value *a);
as_value *as_ir_unary_with(as_ir *ir, as_elementwise operation, as_value *a, double x, double y);
as_value *as_ir_binary(as_ir *ir, as_elementwise operation, as_value *a, as_value *b);
/* b becomes a constant of a's type. */
as_value *as_ir_with_scalar(as_ir *ir, as_elementwise operation, as_value *a, double b);
as_value *as_ir_not(as_ir *ir, as_value *truth);
as_value *as_ir_select(as_ir *ir, as_value *truth, as_value *yes, as_value *no);
/* The operation of the node that makes the value, or AS_EW_COUNT if that is of another kind. */
as_elementwise as_operation_of(const as_value *value);

/* A filter or a pool over the last one or two dimensions. With one, the first of each pair is 1 or 0. */
typedef struct as_window {
    as_size length[2], stride[2], dilation[2]; /* fixed */
    as_size before[2], after[2];
} as_window;

/* conv.c: a transposed one takes `before` and `after` off its output, and `after` may be negative. */
as_value *as_ir_conv(as_ir *ir, as_value *x, as_value *filter, const as_window *window, int64_t groups,
                     bool transposed);

/* attention.c: the inputs are q, k, v, and a bias and a mask that may be NULL, as in attention.h. */
typedef struct as_attention {
    double scale, bias_scale, fill;
    as_size guard, replaces;
    as_size has_first, first, has_last, last; /* the band's diagonals, as key - query */
} as_attention;
as_value *as_ir_attention(as_ir *ir, as_value *const inputs[5], as_attention attention);
/*
 * If a transposed convolution makes y, one that leaves out so many more elements at each end of an axis.
 * NULL if there is none such. At least one element must remain.
 */
as_value *as_ir_crop_conv(as_ir *ir, const as_value *y, int32_t axis, int64_t before, int64_t after);

/* matmul.c: as NumPy's. */
extern const as_op as_matmul_op;
as_value *as_ir_matmul(as_ir *ir, as_value *a, as_value *b);

/* pad.c: `mode` is an as_pad_mode. Negative amounts crop. `value` is a scalar, or NULL for 0. */
as_value *as_ir_pad(as_ir *ir, as_value *x, const as_size *before, const as_size *after, int mode,
                    as_value *value);

/* pool.c: `mode` is an as_pool_mode. If it rounds up, a last window may reach past the padding. */
as_value *as_ir_pool(as_ir *ir, as_value *x, const as_window *window, int mode, bool rounds_up);

/* resize.c: along each axis in `axis_bits`, index i is at (i * step + start) / unit of the input. */
typedef struct as_resampling {
    as_size mode, axis_bits; /* an as_resize_mode */
    as_size length[AS_MAX_RANK], step[AS_MAX_RANK], start[AS_MAX_RANK], unit[AS_MAX_RANK];
} as_resampling;
as_value *as_ir_resize(as_ir *ir, as_value *x, const as_resampling *resampling);

/* resample.c: the same through a filter, which along each axis is stretched by wide / narrow if above 1. */
typedef struct as_filter {
    as_size mode, excludes_outside; /* an as_filter_mode */
    double cubic_a;
    as_size wide[AS_MAX_RANK], narrow[AS_MAX_RANK];
} as_filter;
as_value *as_ir_resample(as_ir *ir, as_value *x, const as_resampling *places, const as_filter *filter);

/* grid_sample.c: as ONNX's, on images of two spatial dimensions. */
typedef struct as_grid_sampling {
    as_size mode, padding, aligns_corners; /* an as_filter_mode and an as_grid_padding */
} as_grid_sampling;
as_value *as_ir_grid_sample(as_ir *ir, as_value *x, as_value *grid, as_grid_sampling sampling);

/*
 * reduce.c: the reduced axes stay, with a length of 1. With a `group` above 1, they are all after the second,
 * and so many neighbours in the second are reduced together and all get the result.
 */
typedef struct as_reduction {
    as_size mode, axis_bits, group; /* an as_reduce_mode */
} as_reduction;
extern const as_op as_reduce_op;
/* `center` is a variance's, shaped as the result, or NULL. */
as_value *as_ir_reduce(as_ir *ir, as_value *x, as_value *center, as_reduction reduction);

/* moments.c: a variance about the mean, and that mean. */
typedef struct as_moments {
    as_value *variance, *mean;
} as_moments;
as_moments as_ir_moments(as_ir *ir, as_value *x, as_reduction variance);

/* gather.c and scatter.c */
typedef enum as_index_form {
    AS_BY_SLICES,   /* as ONNX's Gather */
    AS_BY_ELEMENTS, /* as GatherElements */
    AS_BY_TUPLES    /* as GatherND, with batch_dims as the axis */
} as_index_form;
typedef enum as_scatter_mode {
    AS_SCATTER_REPLACE,
    AS_SCATTER_ADD,
    AS_SCATTER_MUL,
    AS_SCATTER_MAX,
    AS_SCATTER_MIN
} as_scatter_mode;
typedef struct as_indexing {
    as_size form, axis, mode;
} as_indexing;
extern const as_op as_gather_op, as_scatter_op;
as_value *as_ir_gather(as_ir *ir, as_value *x, as_value *indices, as_index_form form, int32_t axis);
as_value *as_ir_scatter(as_ir *ir, as_value *x, as_value *indices, as_value *updates, as_indexing indexing);

/* top_k.c: the i64 indices that sort a list. Equal elements keep their order. */
as_value *as_ir_rising_order(as_ir *ir, as_value *list);

/* cumsum.c */
as_value *as_ir_cumsum(as_ir *ir, as_value *x, int32_t axis);

/* nonzero.c and suppress.c: as the kinds in selection.h. The thresholds are scalars. */
as_value *as_ir_nonzero(as_ir *ir, as_value *x, as_value **count);
typedef struct as_suppression {
    as_size most, centered;
} as_suppression;
as_value *as_ir_suppress(as_ir *ir, as_value *scores, as_value *boxes, as_value *max_overlap,
                         as_value *min_score, as_suppression suppression);

/* arg_extreme.c: the i64 index of the first or last extreme. The axis stays, with a length of 1. */
as_value *as_ir_arg_extreme(as_ir *ir, as_value *x, int32_t axis, bool largest, bool last);

/* random.c: floats that are new in each call, from 0 up to 1 or with a mean of 0 and a variance of 1. */
typedef enum as_distribution {
    AS_UNIFORM,
    AS_NORMAL
} as_distribution;
as_value *as_ir_random(as_ir *ir, as_distribution distribution, as_dtype dtype, const as_shape *shape);

/* normalize.c: `mode` is an as_normalize_mode. */
as_value *as_ir_normalize(as_ir *ir, as_value *x, int mode, unsigned axis_bits, double epsilon);
/* A bit for each axis of the softmax that makes the value, or 0 if none does. */
unsigned as_softmax_axes(const as_value *value);

#endif
