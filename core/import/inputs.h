/* The model's inputs, and the axes that they give. */
#ifndef AS_IMPORT_INPUTS_H
#define AS_IMPORT_INPUTS_H

#include "core/import/model.h"
#include "core/ir/ir.h"

/* Zeroed, it is empty. */
typedef struct as_axis_spellings {
    const char *of[AS_MAX_AXES]; /* the model's own name for each axis, or NULL for one that is no other's */
} as_axis_spellings;

/* Adds an input of the graph. If it steers, each element becomes an axis, and the value is made of those. */
as_value *as_import_input(as_ir *ir, const as_model_graph *graph, const as_model_input *input, bool steers,
                          as_axis_spellings *spellings);

/*
 * The host needs this value. If that follows from sizes and from small integer inputs, this sets their bits
 * in ir->steering_inputs and ends the import with AS_CANCELLED, so that it starts again with those as axes.
 */
void as_steer_by_inputs(as_ir *ir, const as_value *value);

/* It is named `wanted` if that will do, else after the input and a place in it, such as "x_2". */
as_size as_new_axis(as_ir *ir, const char *wanted, const char *input, int32_t place);
/* A value of the type and the fixed shape of `like`, whose elements are these axes. */
as_value *as_value_of_axes(as_ir *ir, const as_size *axes, const as_value *like);

#endif
