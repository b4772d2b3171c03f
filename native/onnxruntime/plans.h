/* The plans that the provider tunes, and keeps in the cache. */
#ifndef AS_ONNXRUNTIME_PLANS_H
#define AS_ONNXRUNTIME_PLANS_H

#include "native/onnxruntime/context.h"

enum {
    AS_MOST_AXES = 16 /* of a network, with those from data */
};

typedef struct as_plan_request {
    const as_network *network;
    uint64_t key;        /* tells most networks apart. The library checks that a plan is the network's. */
    double budget_share; /* of the session's time for tuning */
    const int64_t *axes; /* of the first call, or NULL before it */
} as_plan_request;

/*
 * Gives the plan in the cache, which is first tuned or carried on if the options ask for that. False if that
 * must wait for the first call, as an axis has no range. A plan only adds speed, so a failure is logged, and
 * *out may be NULL.
 */
bool as_find_plan(const as_provider_context *context, const as_plan_request *request, as_plan **out);

#endif
