/* The IR after the layout pass: steps that read and write strided views of buffers. */
#ifndef AS_IR_STEPS_H
#define AS_IR_STEPS_H

#include "core/ir/view.h"

enum {
    AS_MAX_IR_STEPS = 1 << 16
};

/* A layer in the making: a step, and the maps that became its epilogue. */
typedef struct as_fusion {
    as_epilogue epilogue;
    as_view a, sides[AS_MAX_SIDES], out; /* for a map, all of one shape */
    as_ir_buffer *out2;                  /* or NULL */
} as_fusion;

/* What the passes need to know of a kind of layer. Its operator's file defines it. */
typedef struct as_step_kind {
    const as_layer_kind *layer;
    /* Each result element follows from the matching elements of the operands, so it can join an epilogue. */
    bool is_map;
    /* Its sizes give its operands' offsets and strides. Those of other layers are packed, from offset 0. */
    bool is_strided;
    bool has_epilogue;
    bool stores_only_activations; /* its results have the precision's type, and its constant operands too */
    bool may_overwrite_side;   /* it reads each element of a side just before it writes that of its result */
    bool wants_aligned_pixels; /* it is faster if each pixel of `a` starts a vector, whatever the channels */
    /*
     * The length of the slices that all its kernels take as `a`, a result or a full side, or 0 if they take
     * none there. May be NULL. A map needs none, since it has strides.
     */
    int64_t (*slice_length)(const as_ir_step *step, as_operand operand);
    /* Sets sizes and attributes that depend on what was fused. May be NULL. */
    void (*finish)(as_ir *ir, as_ir_step *step);
} as_step_kind;

struct as_ir_step {
    const as_step_kind *kind;
    /*
     * In the order of the layer's slots, without the epilogue's. An absent one has no buffer. A map's all
     * have one shape. The dimensions of a packed operand are in the order of memory.
     */
    as_view *operands, *results;
    int32_t operand_count, result_count;
    as_size sizes[AS_MAX_SIZES];
    int64_t attributes[AS_MAX_ATTRIBUTES];
    as_size channels; /* the length of the epilogue's AS_SIDE_CHANNEL sides */

    as_operation operation; /* a map's; AS_EW_VALUE copies */
    float undo[2];          /* if not 0, a map's operand first goes through a leaky ReLU of this slope */
    bool only_moves;        /* a copy that the layout needs, and that stands for no node of the model */
    double *scale, *bias;   /* folded into a product, for each channel; NULL for 1 and for 0 */

    /* as_add_step sets the rest. */
    const as_origin *origin;
    int32_t index, stage;
    as_ir_step *earlier_writer; /* of its first result's buffer */
    as_ir_step *next_member;    /* of the steps that its layer is named after */
    as_ir_step *root;           /* once fused: the step whose layer does this one's work */
    as_fusion *fusion;          /* a root's */
};

/* A view of a new temporary buffer. */
as_view as_new_temporary(as_ir *ir, as_dtype dtype, const as_shape *shape, as_order order);
/* Adds a copy of the step and of its lists of views. */
void as_add_step(as_ir *ir, const as_ir_step *step);
/* Makes a step part of the layer of `root`, and of its name. */
void as_add_member(as_ir_step *root, as_ir_step *member);
/* Drops the steps that no output needs or that have a root, and lists the others' uses and writers anew. */
void as_prune_steps(as_ir *ir);

/* What a root has as `a`, as a result of its epilogue or as a side. NULL for none, and for other slots. */
as_ir_buffer *as_fused_buffer(const as_ir_step *root, as_operand slot);

/* Whether the step alone writes its first result's buffer, and all of it. */
bool as_writes_whole(as_ir *ir, const as_ir_step *step);

#endif
