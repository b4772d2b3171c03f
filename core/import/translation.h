/* One node of the model while it is translated to the IR: its inputs, attributes and outputs. */
#ifndef AS_IMPORT_TRANSLATION_H
#define AS_IMPORT_TRANSLATION_H

#include "core/import/model.h"
#include "core/ops/ops.h"

typedef struct as_translation {
    as_ir *ir;
    const as_model_node *node;
    int32_t opset;
    int variant; /* from the operator's row */
    /*
     * As many as the node has. The inputs that the row requires are there, and others are NULL if absent. An
     * output that stays NULL is refused if something reads it.
     */
    as_value **inputs, **outputs;
} as_translation;

typedef struct as_list {
    bool given;
    int32_t count;
    as_size *items;
} as_list;

/* NULL if it is absent. */
static inline as_value *as_input(const as_translation *t, int32_t index) {
    return index < t->node->input_count ? t->inputs[index] : NULL;
}
static inline bool as_wants_output(const as_translation *t, int32_t index) {
    return index < t->node->output_count && *t->node->outputs[index];
}
static inline bool as_has_attribute(const as_translation *t, const char *name) {
    return as_model_find_attribute(t->node, name) != NULL;
}

int64_t as_integer_attribute(const as_translation *t, const char *name, int64_t absent);
float as_real_attribute(const as_translation *t, const char *name, float absent);
/* The place of the attribute's text among the choices, which end with NULL; 0 if it is absent. */
int as_choice_attribute(const as_translation *t, const char *name, const char *const *choices);
/* One of ONNX's numbers for an element type. */
as_dtype as_type_attribute(const as_translation *t, const char *name, as_dtype absent);
/* A list of numbers as a constant, or NULL if it is absent. */
as_value *as_value_attribute(const as_translation *t, const char *name);

/*
 * The elements of a value as sizes, floats being as as_real_encode gives them. If they depend on data, a
 * stage ends before the node. The value may be NULL.
 */
as_list as_known_list(const as_translation *t, as_value *value, const char *what);
/* These three hold integers. The last is for what later opsets moved from an attribute to an input. */
as_list as_input_list(const as_translation *t, int32_t index);
as_list as_attribute_list(const as_translation *t, const char *name);
as_list as_either_list(const as_translation *t, const char *name, int32_t index);
/* An item that must not depend on the axes. After a fault it is 1. */
int64_t as_fixed_item(const as_translation *t, as_list list, int32_t index);
/* A list of lengths. It requires that none is negative. */
as_shape as_shape_from_list(const as_translation *t, as_list list);

/* From 0 to rank - 1, after counting a negative one from the end. After a fault it is 0. */
int32_t as_check_axis(const as_translation *t, int64_t axis, int32_t rank);
int32_t as_axis_attribute(const as_translation *t, const char *name, int64_t absent, int32_t rank);
/* Fills axes[AS_MAX_RANK] with distinct axes, all of them if the list is not given. Gives their count. */
int32_t as_axes_from_list(const as_translation *t, as_list list, int32_t rank, int32_t *axes);
/* The same, as a bit for each. */
unsigned as_axis_bits(const as_translation *t, as_list list, int32_t rank);

/* A list of i64 that holds these sizes, which are at most AS_MAX_RANK. */
as_value *as_sizes_value(as_ir *ir, const as_size *items, int32_t count);
/* A value of one element, without its dimensions. NULL stays NULL. */
as_value *as_to_scalar(as_ir *ir, as_value *value);
/* Reshapes a vector to go along that axis of a tensor of this rank. */
as_value *as_along_axis(as_ir *ir, as_value *vector, int32_t axis, int32_t rank);
as_value *as_drop_axes(as_ir *ir, as_value *x, unsigned axis_bits);

#endif
