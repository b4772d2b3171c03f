#ifndef AS_PASSES_WHOLE_MAPS_H
#define AS_PASSES_WHOLE_MAPS_H

#include "core/ir/steps.h"

/* Whether the step is a map that reads all of that operand's buffer, element for element, into a buffer like
 * it. */
static inline bool as_maps_whole(as_ir *ir, const as_ir_step *map, int32_t operand) {
    const as_view *from = &map->operands[operand];
    const as_view *to = &map->results[0];
    return map->kind->is_map && from->buffer->dtype == to->buffer->dtype && as_is_whole(ir, to) &&
           as_is_aligned(ir, from, to) &&
           as_proves_equal(&ir->sizes, from->buffer->elements, to->buffer->elements);
}

#endif
