/*
 * What the operators' `stream` functions share. Each is given a node of the model that reads a flow. It adds
 * the nodes that make one call's columns of the result, and sets its outputs' flows, or it refuses.
 */
#ifndef AS_OPS_FLOW_H
#define AS_OPS_FLOW_H

#include "core/ops/ops.h"
#include "core/ops/pace.h"

/* Column i of a result reads `reach` columns of a flow, from floor((i * step + start) / unit) on. */
typedef struct as_stencil {
    int64_t step, start, unit, reach;
    bool overhangs; /* it may reach past either end, and then finds what this as_pad_mode and value say */
    int mode;
    double value;
    bool clips; /* instead it is given only the columns that exist */
} as_stencil;

/*
 * A value of the model as it passes in chunks. The chunks may hold more than its columns: `lead` before them
 * and some after, so that a crop costs nothing.
 */
typedef struct as_flow {
    as_value *chunk; /* NULL for a value that only the end of the stream settles */
    int32_t dimension;
    as_pace pace;       /* of the value */
    as_pace chunk_pace; /* of the chunks */
    int64_t lead;
    double look_back; /* in columns of the input; may be infinite */
    /* If it is only this flow with padding, a reader may take its columns from there. */
    const struct as_flow *unpadded;
    as_stencil padding;
} as_flow;

/* The columns of a flow that a call's new columns of a result read. */
typedef struct as_excerpt {
    as_value *columns;
    as_size first;   /* the place of the first in the flow */
    as_size clipped; /* so many before it do not exist */
    as_flow result;  /* all but its chunk */
} as_excerpt;

/* Whether it depends on the streamed axis. */
bool as_is_streamed(as_ir *ir, as_size size);
/* The one dimension that does, or AS_NONE. Several are a fault. */
int32_t as_streamed_dimension(as_ir *ir, const as_shape *shape);
/* False, with a fault, unless the first input is the only flow. */
bool as_only_first_flows(as_ir *ir, const as_ir_node *node);
/* Refuses attributes that hold a size of the whole stream. */
void as_check_not_streamed(as_ir *ir, const as_op *op, const void *attributes);
void as_set_flow(as_ir *ir, as_value *value, const as_flow *flow);
double as_input_columns_per_column(as_ir *ir, const as_flow *x);

/* What the window reads along that axis of a stream. The padding before must be fixed. */
as_stencil as_window_stencil(const as_window *window, int axis);
/* For a result that has `total` columns. Its look-back counts from where the stencil starts. */
as_excerpt as_take_excerpt(as_ir *ir, const as_flow *x, as_stencil stencil, as_size total);
/* Its two halves, for a result that waits for several flows. The second leaves out `result`. */
as_pace as_pace_through(as_ir *ir, const as_flow *x, const as_stencil *stencil, as_size total);
as_excerpt as_excerpt_at(as_ir *ir, const as_flow *x, as_stencil stencil, as_pace pace);
/* A call's columns of a flow at a pace that is no faster than its own. */
as_value *as_delayed(as_ir *ir, const as_flow *x, as_pace pace);
/* The same flow, with nothing else in its chunks. */
as_flow as_trimmed(as_ir *ir, const as_flow *x);
/* `total` columns of a flow from `start` on. */
as_flow as_cropped(as_ir *ir, const as_flow *x, int64_t start, as_size total);

/*
 * Adds a node like this one, with other inputs and attributes, whose results have `length` columns. They
 * become flows like `result`, each in its own dimension. Gives the new node.
 */
const as_ir_node *as_stream_node(as_ir *ir, const as_ir_node *node, as_value **inputs, const void *attributes,
                                 as_size length, const as_flow *result);
/* The same where the first input is an excerpt, and no other is a flow. */
void as_stream_excerpt(as_ir *ir, const as_ir_node *node, const as_excerpt *excerpt, const void *attributes);

/* The `stream` of an operator where each column of the result follows from the same of its inputs. */
void as_stream_by_column(as_ir *ir, const as_ir_node *node);
/* The same with other attributes, for one that works along the axes whose bits are set. */
void as_stream_across(as_ir *ir, const as_ir_node *node, const void *attributes, unsigned axis_bits);

#endif
