/* The attributes that convolutions, pools and their relatives share. */
#ifndef AS_IMPORT_WINDOWS_H
#define AS_IMPORT_WINDOWS_H

#include "core/import/translation.h"

/*
 * An as_window has two axes. They are the node's spatial axes `last` - 1 and `last`, or if that is 0, a dummy
 * and the first.
 */
typedef struct as_window_axes {
    const as_translation *t;
    const as_shape *image; /* items, channels, and then the spatial axes */
    int32_t last;
} as_window_axes;

/* Up to that spatial axis of the node's first input. */
static inline as_window_axes as_axes_up_to(const as_translation *t, int32_t last) {
    return (as_window_axes){t, &t->inputs[0]->shape, last};
}

bool as_pads_are_same(const as_translation *t);
/* The lengths come from `filter`, or if that is NULL from kernel_shape. */
as_window as_read_window(as_window_axes axes, const as_shape *filter);
as_window as_read_transposed_window(as_window_axes axes, const as_shape *filter);

/* For the window's second axis: [count][its length], the index that each tap reads, which may be outside. */
as_value *as_window_taps(as_ir *ir, const as_window *window, as_size count);
/* Joins such tables of two axes into that of both, with the entries outer * outer_step + inner * inner_step.
 */
as_value *as_join_taps(as_ir *ir, as_value *outer, as_size outer_step, as_value *inner, as_size inner_step);

#endif
