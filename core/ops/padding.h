/* What lies outside a line, for the layers that pad. */
#ifndef AS_OPS_PADDING_H
#define AS_OPS_PADDING_H

#include "core/base/integer.h"

/* The attribute after the mode. */
enum {
    AS_PAD_VALUE = 1
};

typedef enum as_pad_mode {
    AS_PAD_CONSTANT,
    AS_PAD_REFLECT,
    AS_PAD_EDGE,
    AS_PAD_WRAP
} as_pad_mode;

/* The index that stands at `index` of a padded line, or -1 for the constant. */
static inline int64_t as_pad_source(as_pad_mode mode, int64_t index, int64_t length) {
    if (index >= 0 && index < length) {
        return index;
    }
    if (mode == AS_PAD_CONSTANT || mode == AS_PAD_EDGE) {
        return mode == AS_PAD_CONSTANT ? -1 : as_clamp(index, 0, length - 1);
    }
    int64_t period = mode == AS_PAD_WRAP ? length : as_max(2 * length - 2, 1);
    int64_t phase = index - as_floor_div(index, period) * period;
    return phase < length ? phase : period - phase;
}

#endif
