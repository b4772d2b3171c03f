/* A partition as it is compiled for some shapes of its inputs, with its plan and sessions. One thread at a
 * time. */
#ifndef AS_ONNXRUNTIME_FORM_H
#define AS_ONNXRUNTIME_FORM_H

#include "native/onnxruntime/graph.h"
#include "native/onnxruntime/plans.h"

/* An input of a call. */
typedef struct as_host_tensor {
    as_port port;
    const void *data;
} as_host_tensor;

typedef struct as_form_input {
    as_ort_shape shape;
    const as_host_tensor *pin; /* if not NULL, the input is this constant */
} as_form_input;

/* A session for one call at a time. */
typedef struct as_lane {
    struct as_form *form;
    as_session *session;
    int64_t axes[AS_MOST_AXES]; /* of the call */
    struct as_lane *next;
} as_lane;

typedef struct as_form {
    as_arena arena;
    uint64_t key;        /* of its inputs */
    as_network *network; /* NULL if it was refused */
    as_error refusal;
    int32_t *places; /* for each input of the network, its place among the partition's */
    as_port *ports;  /* room for those inputs */
    int32_t input_count;
    as_host_tensor *pins; /* for each input of the partition. The data are NULL unless it is pinned. */
    int32_t pin_count;
    bool has_sought_plan;
    as_plan *plan;
    as_lane *idle;

    /* The partition keeps these. */
    int32_t user_count;
    uint64_t last_use;
    struct as_form *next;
} as_form;

uint64_t as_form_key(const as_form_input *inputs, int32_t count);
/* Reshapes the builder's inputs, and compiles it. A refusal still gives a form, which remembers that. */
as_status as_form_create(as_builder *builder, const as_form_input *inputs, int32_t count,
                         as_precision precision, as_form **out, as_error *error);
void as_form_destroy(as_form *form);

/* Finds the axes of a call with these inputs of the partition, or says why the form does not take it. */
as_status as_form_find_axes(as_form *form, const as_host_tensor *inputs, int64_t axes[AS_MOST_AXES],
                            as_error *error);

/* An idle lane, or a new one. */
as_status as_form_take_lane(as_form *form, const as_provider_context *context, as_lane **out,
                            as_error *error);
void as_form_give_back(as_lane *lane);

#endif
