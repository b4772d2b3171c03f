/*
 * Nodes that ONNX Runtime fuses into one, and that we run.
 *
 * A partition's first form has the shapes that the graph declares. ONNX Runtime does not hold values to
 * those, so a call that no form takes gets one more, which is compiled for shapes like its own.
 */
#ifndef AS_ONNXRUNTIME_PARTITION_H
#define AS_ONNXRUNTIME_PARTITION_H

#include "native/onnxruntime/form.h"

typedef struct as_partition_port {
    const char *name;
    size_t place;          /* among the fused node's inputs or outputs */
    as_ort_shape declared; /* of an input */
    bool steers;           /* a form has taken the input's elements as axes */
} as_partition_port;

typedef struct as_partition {
    as_provider_context *context;
    as_arena arena;
    as_builder *builder; /* holds its nodes and constants */
    uint64_t hash;       /* of those */
    as_partition_port *inputs, *outputs;
    int32_t input_count, output_count;
    double budget_share; /* of the session's time for tuning */

    pthread_mutex_t lock; /* of the builder, `steers` and the forms, once calls have begun */
    as_form *forms;       /* the oldest first */
    uint64_t call_count;
} as_partition;

/* It has only an empty builder. */
as_status as_partition_create(as_provider_context *context, as_partition **out, as_error *error);
void as_partition_destroy(as_partition *partition); /* accepts NULL */

/* Whether ONNX Runtime does not know the rank of some input. */
bool as_partition_lacks_ranks(const as_partition *partition);
/* Makes the first form, or fails as the builder does. An input whose rank is not known gets `guessed_rank`.
 */
as_status as_partition_compile(as_partition *partition, int32_t guessed_rank, as_error *error);
/* Finds or tunes the first form's plan and creates its session, unless that must wait for a call. */
as_status as_partition_prepare(as_partition *partition, as_error *error);

/* A lane for a call with these inputs, which holds its axes. Threads may call these two at once. */
as_status as_partition_take_lane(as_partition *partition, const as_host_tensor *inputs, as_lane **out,
                                 as_error *error);
void as_partition_give_back(as_partition *partition, as_lane *lane);

#endif
