/* One node while it is lowered: its inputs, attributes and outputs. Faults stay in the program. */
#ifndef AS_MODEL_CALL_H
#define AS_MODEL_CALL_H

#include "core/model/program.h"

typedef struct as_value {
    bool defined;
    bool counts; /* to ONNX it holds integers or booleans, though they are held as floats */
    as_view view;
    as_view origin; /* the same elements in the same sequence, before any Reshape */
} as_value;

typedef struct as_call {
    as_program *program;
    const as_graph_node *node;
    int variant; /* from the operator's row */
    /* As many as the node has. The row's first inputs and one output are there. */
    as_value *inputs, *outputs;
} as_call;

typedef struct as_list {
    bool given;
    int32_t count;
    as_number *items; /* whole numbers, unless said otherwise */
} as_list;

static inline bool as_has_input(const as_call *call, int32_t index) {
    return index < call->node->input_count && call->inputs[index].defined;
}
static inline as_view as_input(const as_call *call, int32_t index) {
    return call->inputs[index].view;
}
/* Integers or booleans, on the host or on the device. */
bool as_holds_integers(const as_call *call, int32_t index);
void as_give(const as_call *call, int32_t output, as_view view);

const as_graph_attribute *as_find_attribute(const as_call *call, const char *name);
int64_t as_integer_attribute(const as_call *call, const char *name, int64_t absent);
float as_real_attribute(const as_call *call, const char *name, float absent);
/* The place of the attribute's text among the choices, which end with NULL; 0 if it is absent. */
int as_choice(const as_call *call, const char *name, const char *const *choices);

as_list as_attribute_list(const as_call *call, const char *name);
/* An input that the host knows. Its items may be fractions only if `whole` is false. */
as_list as_input_list(const as_call *call, int32_t index, bool whole);
/* For what later opsets moved from an attribute to an input. */
as_list as_either_list(const as_call *call, const char *name, int32_t index);
/* An item that must not depend on the sizes. */
int64_t as_fixed_item(const as_call *call, as_list list, int32_t index);
/* An input of one element that is known now. */
float as_scalar_input(const as_call *call, int32_t index, float absent);

/* From 0 to rank - 1, after counting a negative one from the end. After a fault it is 0. */
int32_t as_axis(const as_call *call, int64_t axis, int32_t rank);
/* Fills axes[AS_MAX_RANK] with distinct axes, all of them if the list is not given. Gives their count. */
int32_t as_axes(const as_call *call, as_list list, int32_t rank, int32_t *axes);
/* The same, as a bit for each. */
unsigned as_axis_bits(const as_call *call, as_list list, int32_t rank);
bool as_check_rank(const as_call *call, const as_view *view, int32_t least, int32_t most);
/* A dimension that must not depend on the sizes. After a fault it is 1. */
int64_t as_fixed_length(const as_call *call, const as_view *view, int32_t axis, const char *what);

/* The same elements in the same sequence under the dimensions of `shape`; a copy if need be. */
as_view as_reshape(as_program *program, as_view view, const as_view *shape);
/* A vector that goes along dimension 1 of a tensor of this rank. */
as_view as_along_channels(const as_call *call, as_view vector, int32_t rank);
/* Pads dimension d by before[d] and after[d]. */
as_view as_pad_view(as_program *program, as_view view, const as_expr *before, const as_expr *after, int mode,
                    float value);

/* A filter or a pool over the last one or two dimensions. With one, the height is 1. */
typedef struct as_window {
    int64_t length[2], stride[2], dilation[2], reach[2]; /* reach: the dilated length */
    as_expr input[2], before[2], after[2];
    enum {
        AS_PADS_GIVEN,
        AS_PADS_VALID,
        AS_PADS_SAME_UPPER,
        AS_PADS_SAME_LOWER
    } auto_pad;
} as_window;

/* The lengths come from `filter`, or if that is NULL from kernel_shape. Padding is a forward pass's. */
as_window as_read_window(const as_call *call, const as_view *x, const as_view *filter);
/* Reads a list with an item for each spatial dimension of a tensor of this rank into out[2]. */
void as_read_pair(const as_call *call, const char *name, int32_t rank, int64_t least, int64_t *out);
/* How many times the window fits, rounded down. It adds the rule that it fits once. */
as_expr as_window_count(as_program *program, const as_window *window, int axis);

/* Does the node on the host if its inputs are sizes. `op` is an as_elementwise. False if they are not. */
bool as_lower_on_sizes(const as_call *call, as_elementwise op);
/* Whether the host can hold the node's result: its inputs are there, and broadcast to a small fixed shape. */
bool as_inputs_are_sizes(const as_call *call);

enum {
    AS_SIZE_FLOOR = AS_EW_COUNT,
    AS_SIZE_CEIL,
    AS_SIZE_NOT,
    AS_SIZE_MOD,
    AS_SIZE_EQUAL,
    AS_SIZE_LESS,
    AS_SIZE_GREATER,
    AS_SIZE_LESS_OR_EQUAL,
    AS_SIZE_GREATER_OR_EQUAL,
    AS_SIZE_XOR,
    AS_SIZE_WHERE
};

#define AS_NODE(op, lower, ...) void as_lower_##lower(const as_call *call);
#include "core/model/nodes.def"
#undef AS_NODE

#endif
