/* Arrays that a caller gives for a model's inputs: checking them, and converting them to the inputs' types.
 */
#ifndef AS_MODEL_INPUT_VALUES_H
#define AS_MODEL_INPUT_VALUES_H

#include "anyshape/model.h"
#include "core/import/model.h"

/* Each must be well formed, and name an input of the graph that no other names. `argument` is for messages.
 */
as_status as_check_input_values(const as_model_graph *graph, const as_input_value *values, int32_t count,
                                const char *argument, as_error *error);

/* NULL if the graph has none of that name, or a constant stands in for it. */
const as_model_input *as_find_model_input(const as_model_graph *graph, const char *name);

/*
 * A copy in `dtype`, with the input's shape, or an error that says how type or shape differ from the input's.
 * A float that is too large for `dtype` becomes infinite.
 */
as_status as_convert_input_value(as_arena *arena, const as_input_value *value, const as_model_input *input,
                                 as_dtype dtype, as_literal *out, as_error *error);

/* NULL if none of the values has that name. */
const as_input_value *as_find_input_value(const as_input_value *values, int32_t count, const char *name);

/* Sets the axes that are elements of this input, from its data. as_network_find_axes refuses a wrong shape.
 */
void as_take_steering_axes(const as_network *network, int32_t input, const void *data, int64_t count,
                           int64_t *axes);

#endif
