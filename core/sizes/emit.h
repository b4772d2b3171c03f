/* From canonical sizes to the expressions that a call evaluates. It evaluates all, so it gets no others. */
#ifndef AS_SIZES_EMIT_H
#define AS_SIZES_EMIT_H

#include "core/sizes/table.h"

/* Zeroed, with its first two fields set, it is ready. */
typedef struct as_size_emitter {
    as_sizes *sizes;
    as_exprs *exprs;
    as_map emitted;   /* from an entry to its expression */
    int32_t *pending; /* a stack of entries, since a file chooses how deep sizes nest */
    int32_t pending_capacity;
} as_size_emitter;

/* AS_NONE after a fault, of the table or of the expressions. */
as_expr as_size_emit(as_size_emitter *emitter, as_size size);

#endif
