/*
 * A network whose sizes depend on data runs in stages. Each such size is one more axis. A stage leaves the
 * next axes in a small tensor, which the host reads before it starts the next stage.
 */
#ifndef AS_NETWORK_STAGES_H
#define AS_NETWORK_STAGES_H

#include "core/network/network.h"

/* The axes that a caller gives, which come first. */
static inline int32_t as_given_axis_count(const as_network *network) {
    return network->axis_count - network->data_axis_count;
}

static inline int32_t as_last_stage(const as_network *network) {
    return network->stage_count - 1;
}

/* Ends a stage before the layer `end`. It leaves the next axes in the tensor `sizes`. */
as_status as_network_end_stage(as_network *network, int32_t end, int32_t sizes, as_error *error);

/* For as_network_finish: sets all that follows from the stages, and checks that none needs a later size. */
as_status as_network_finish_stages(as_network *network, as_error *error);

/* Whether an earlier stage leaves something in the tensor for this stage or a later one. */
static inline bool as_is_carried_into(const as_tensor *tensor, int32_t stage) {
    return tensor->kind == AS_TENSOR_INTERNAL && tensor->first_stage < stage && stage <= tensor->last_stage;
}

#endif
