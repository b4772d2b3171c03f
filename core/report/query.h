/* What the queries share. Each is one function, and one row of the table in report.c. */
#ifndef AS_REPORT_QUERY_H
#define AS_REPORT_QUERY_H

#include "core/dispatch/batch.h"
#include "core/report/document.h"
#include "core/trace/advise.h"

typedef struct as_query {
    const as_json *request;
    as_document *const *documents;
    int32_t document_count;
    as_arena scratch;
    as_json_writer *out;
    as_error *error;

    /* If the first document is a plan. */
    const as_plan *plan;          /* or that of one of its variants: see as_query_turn_to */
    const as_plan_device *device; /* the one asked for, or the first; NULL if it has no timings */
} as_query;

as_status as_query_plan_summary(as_query *query);
as_status as_query_model_summary(as_query *query);
as_status as_query_model_info(as_query *query);
as_status as_query_model_plan(as_query *query);
as_status as_query_group_map(as_query *query);
as_status as_query_candidates(as_query *query);
as_status as_query_explain(as_query *query);
as_status as_query_outline(as_query *query);
as_status as_query_model_ranges(as_query *query);
as_status as_query_nearest(as_query *query);
as_status as_query_graph(as_query *query);
as_status as_query_shapes(as_query *query);
as_status as_query_check(as_query *query);
as_status as_query_coverage(as_query *query);
as_status as_query_diff(as_query *query);
as_status as_query_groups(as_query *query);
as_status as_query_updates(as_query *query);
as_status as_query_trace_summary(as_query *query);
as_status as_query_histogram(as_query *query);
as_status as_query_score(as_query *query);
as_status as_query_advise(as_query *query);
as_status as_query_draw(as_query *query);
as_status as_query_nodes(as_query *query);

/* request.c */
/* Turns a fault in the request into AS_INVALID_ARGUMENT, with no place in a file. */
as_status as_request_fault(as_status status, as_error *error);
/* The integer `key` of the request, or `fallback` if it has none. */
as_status as_request_int32(as_query *query, const char *key, int32_t low, int32_t high, int32_t fallback,
                           int32_t *out);
/* Reads a list of bounds or values into the query's scratch. */
as_status as_request_integers(as_query *query, const as_json *list, int64_t **out);
/* Sets the axes named in the object `sizes`, which may be NULL, and gives a bit for each. */
as_status as_request_sizes(as_query *query, const as_network *network, const as_json *sizes, int64_t *axes,
                           uint32_t *given);
/* Sets the plan's axes that are not `given` as in `like`, or else they must be fixed, or a total size. */
as_status as_complete_sizes(as_query *query, uint32_t given, const int64_t *like, int64_t *axes);
/* The sizes `key` of a call of the plan, completed in that way. */
as_status as_request_call(as_query *query, const char *key, const int64_t *like, int64_t *axes);
as_status as_request_device(as_query *query);
/* Turns from the plan to its variant of the network numbered "variant", by default the first. */
as_status as_request_variant(as_query *query);
/* The first of that kind among the documents after the first, or NULL. */
as_document *as_request_document(const as_query *query, as_document_kind kind);

/* describe.c */
typedef struct as_label {
    char text[256];
} as_label;

as_label as_choice_label(const as_choice *choice);
as_label as_timing_label(const as_plan_device *device, const as_timing *timing);
/* Such as "height*width 1025 to 4096, batch above 2". */
as_label as_group_label(const as_plan *plan, int32_t group);
bool as_timing_is_cudnn(const as_plan_device *device, const as_timing *timing);
/* Whether a loser is behind the winner by no more than the noise of either. */
bool as_timing_is_within_noise(const as_tuning *tuning, int32_t index);
/* NULL if the layer has no timed candidate in the group. */
const as_timing *as_plan_winner(const as_plan *plan, const as_plan_device *device, int32_t layer,
                                int32_t group);
/* Whether some feature's bucket is the open one. */
bool as_group_is_open(const as_plan *plan, int32_t group);
/* {variant_id, policy_id, family, label, us}, or null. */
void as_put_candidate(as_json_writer *out, const char *key, const as_plan_device *device,
                      const as_timing *timing);
void as_put_dims(as_json_writer *out, const char *key, const as_tensor *tensor, const int64_t *values);
void as_put_counts(as_json_writer *out, const char *key, const int32_t *counts, int32_t length);
/* Null unless the time is above 0. */
void as_put_time(as_json_writer *out, const char *key, double us);

/* coverage.c: how a trace's calls fall on a plan's groups. */
typedef struct as_coverage {
    int32_t calls, outside_calls, open_calls;
    int32_t far_calls;            /* under half of their representative, in some feature */
    int32_t *group_calls;         /* by group */
    int32_t *group_outside_calls; /* those of them that are outside the ranges, so that no tuning applies */
    int32_t below_calls[AS_MAX_AXES], above_calls[AS_MAX_AXES]; /* outside the range of each axis */
} as_coverage;

/* For the query's plan and its trace. */
as_status as_find_coverage(as_query *query, as_coverage *out);

/* sessions.c. `device` is one of the plan's, or NULL. */
as_status as_plan_dispatch(const as_plan *plan, const as_plan_device *device, as_dispatch **out,
                           as_error *error);
/* The same for the query's plan, whose document keeps it until another device is asked about. */
as_status as_query_dispatch(as_query *query, const as_plan_device *device, const as_dispatch **out);
/* Makes a variant's plan the query's, with its section for the same device as `device`, if it has one. */
void as_query_turn_to(as_query *query, const as_plan *variant, const as_plan_device *device);

/* extents.c. AS_INVALID_SIZE unless the kernel families can work with the layers' sizes. */
as_status as_check_extents(const as_network *network, const int64_t *values, as_error *error);
/* At all the values for which a session makes its schedules. */
as_status as_check_group_extents(as_arena *scratch, const as_plan *plan, as_error *error);

/* batches.c: a call of a plan for ragged batches. */
typedef struct as_asked_batch {
    as_batch_item **items;
    const as_network **variants; /* by item */
    int32_t count;
    as_batch launch; /* the first: the items of one variant, as far as 32-bit indices allow */
} as_asked_batch;

/* The items of `list`, or if that is absent `item_count` items with these axes. Leaves the first's. */
as_status as_request_batch(as_query *query, const as_json *list, int64_t *axes, as_asked_batch *out);
/* Chooses the items of the first launch. The dispatch is that of the first item's variant. */
as_status as_choose_launch(as_query *query, as_dispatch *dispatch, as_asked_batch *batch);
/* Also gives the axes of its typical item, with its item count and total size. */
as_status as_route_launch(as_query *query, as_dispatch *dispatch, const as_batch *launch,
                          int32_t alignment_bytes, int64_t *axes, as_route *route);
/* Its items and its work, beside those of the same items padded to the largest. */
as_status as_put_batch(as_query *query, const as_asked_batch *batch);

typedef struct as_work {
    double flops, bytes;
} as_work;

/* Adds a layer's work on a call, or on an item whose item count is 1. Only the first item loads the weights.
 */
void as_add_work(const as_network *network, const as_layer *layer, const int64_t *values, bool is_first,
                 as_work *sum);

/* transition.c */
typedef struct as_routed_call {
    int64_t axes[AS_MAX_AXES];
    int64_t *values;
    as_route route;
    as_asked_batch batch; /* it has no items unless the plan is for batches */
    bool is_empty;        /* it has no results, so nothing runs */
    bool is_new_schedule; /* the session had to make one for it */
    bool is_new_graph;
    bool is_of_other_variant; /* than the one explained, so it has no route */
} as_routed_call;

/* "graph", "launches", "cudnn" or "nothing". */
const char *as_call_mode(const as_routed_call *call);
/* The group whose kernels run it, or else the one that its axes fall in. */
int32_t as_call_group(const as_plan *plan, const as_routed_call *call);
/*
 * What a session does between two calls with the same pointers. Only the first `max_changes` patches list
 * changes, and each at most so many.
 */
void as_put_transition(as_json_writer *out, const char *key, const as_dispatch *dispatch,
                       const as_routed_call *from, const as_routed_call *to, int32_t max_changes);

#endif
