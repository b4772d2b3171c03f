/* From an imported graph to a network: each pass in order, and then the layers. */
#ifndef AS_PASSES_PIPELINE_H
#define AS_PASSES_PIPELINE_H

#include "core/base/text.h"
#include "core/passes/constant_pool.h"

/* Zeroed, it asks for nothing. */
typedef struct as_pass_options {
    bool verifies;   /* check the IR at the start and after every pass, as tests do */
    bool stores_f32; /* keep the layers and tensors that the precision gives, but compute and store in f32 */
    const char *print_after; /* NULL, or one of the names below */
    as_text *printed;        /* gets the IR at that point */
} as_pass_options;

/* "import" for 0, then the passes' names in order, then NULL. */
const char *as_pass_name_at(int32_t index);

/* The network is finished, and does not point into the IR, which is used up. */
as_status as_run_passes(as_ir *ir, const char *name, const as_pass_options *options, as_constant_pool *pool,
                        as_network **out, as_error *error);

#endif
