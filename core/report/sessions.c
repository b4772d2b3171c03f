/* What the creation of a session would decide, and what it would refuse. */
#include "core/report/query.h"

/* For a plan without timings. */
static const as_target nominal_h100 = {
    AS_DEVICE_CUDA, 90, 227 << 10, 132, 50 << 20, 3.0e6, {52e6, 385e6, 770e6, 770e6}};

as_status as_plan_dispatch(const as_plan *plan, const as_plan_device *device, as_dispatch **out,
                           as_error *error) {
    as_dispatch_options options = {
        .plan = plan, .section = device, .target = device ? device->target : nominal_h100};
    return as_dispatch_new(plan->network, &options, out, error);
}

as_status as_query_dispatch(as_query *query, const as_plan_device *device, const as_dispatch **out) {
    as_document *document = query->documents[0];
    if (!document->dispatch || document->dispatch->options.section != device ||
        document->dispatch->options.plan != query->plan) {
        AS_TRY(as_check_group_extents(&query->scratch, query->plan, query->error));
        as_dispatch_free(document->dispatch);
        AS_TRY(as_plan_dispatch(query->plan, device, &document->dispatch, query->error));
    }
    *out = document->dispatch;
    return AS_OK;
}

void as_query_turn_to(as_query *query, const as_plan *variant, const as_plan_device *device) {
    query->plan = variant;
    query->device = device ? as_plan_find_device(variant, device->identity.name, &device->target) : NULL;
}
