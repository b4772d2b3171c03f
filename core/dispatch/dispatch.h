/*
 * All that a session decides, with no device: the schedule of each call, the graph that runs it, the table of
 * sizes, and the arena. A session carries these decisions out, and `explain` reports them.
 */
#ifndef AS_DISPATCH_DISPATCH_H
#define AS_DISPATCH_DISPATCH_H

#include "core/dispatch/schedule.h"
#include "core/plan/records.h"

enum {
    AS_DEFAULT_MAX_GRAPHS = 32,
    AS_MAX_TABLE_WORDS = 4000, /* a kernel's argument has at most 32 KB */
    AS_SIZE_CLASSES = 64
};

/* Which groups run independent branches side by side. */
typedef enum as_branching {
    AS_BRANCH_AS_MEASURED,
    AS_BRANCH_NEVER,
    AS_BRANCH_ALWAYS
} as_branching;

typedef struct as_dispatch_options {
    const as_plan *plan;           /* may be NULL. Its network is this one: see as_plan_fit. */
    const as_plan_device *section; /* its timings; may be NULL */
    as_target target;
    int32_t max_graphs; /* 0: AS_DEFAULT_MAX_GRAPHS for each stage */
    as_branching branching;
    /* May be NULL: variants never to choose, as they did not compile. It may grow. */
    const as_variants *barred;
} as_dispatch_options;

typedef struct as_dispatch {
    as_arena arena;
    const as_network *network;
    as_dispatch_options options;
    as_updates updates;  /* what each call sets */
    as_precedence order; /* for which the arena is arranged */

    /* Where sizes come from the table: the inputs of a call that are in the table, and each update's place
     * there. */
    int32_t *table_inputs, *update_places;
    int32_t table_words; /* if the network takes a seed, that is the last, and its input is AS_NONE */

    as_schedule **schedules; /* by id */
    int32_t schedule_count;
    as_schedule **by_group; /* by stage, then by group; NULL where a group has no size in the ranges */
    /* By stage, size, index width and alignment. */
    as_schedule *unplanned[AS_MAX_STAGES][AS_SIZE_CLASSES][AS_INDEX_32_TENSOR + 1][2];
    uint64_t *graph_topologies;
    int32_t graph_count;

    as_placement placement; /* has room for every call within the plan's ranges */
    int64_t *values;        /* of the expressions, in the last call */
} as_dispatch;

/* What runs one call. */
typedef struct as_route {
    const as_schedule *schedule;
    const char *unplanned; /* NULL, or why the cost model chose */
    const char *fallback;  /* NULL, or why the group's winners cannot take it */
    bool fits;             /* the placement has room; if not, see as_dispatch_grow */
} as_route;

/*
 * Fills highest[network->exprs.count] with bounds that hold in that stage, for every size of the group within
 * the ranges.
 */
as_status as_group_highest(const as_plan *plan, const as_network *network, int32_t stage, int32_t group,
                           int64_t *highest, as_error *error);

/* The network and the plan must outlive it. One thread at a time. */
as_status as_dispatch_new(const as_network *network, const as_dispatch_options *options, as_dispatch **out,
                          as_error *error);
void as_dispatch_free(as_dispatch *dispatch); /* accepts NULL */

/*
 * Evaluates the sizes into dispatch->values and finds the last stage's schedule. All the caller's pointers
 * are multiples of `alignment_bytes`. It allocates only for the first call of a class of sizes that the plan
 * does not cover.
 */
as_status as_dispatch_route(as_dispatch *dispatch, const int64_t *axes, int32_t alignment_bytes,
                            as_route *out, as_error *error);

/* The same for any stage, which accepts the axes that it knows, and has its sizes in dispatch->values. */
as_status as_dispatch_route_evaluated(as_dispatch *dispatch, int32_t stage, const int64_t *axes,
                                      int32_t alignment_bytes, as_route *out, as_error *error);

/* Makes the next call of an unplanned schedule's class choose afresh. */
void as_dispatch_forget(as_dispatch *dispatch, const as_schedule *schedule);

/*
 * A placement that also has room for the call just routed, and for somewhat larger ones unless that would
 * pass `max_bytes`. The caller releases it, or puts it in place of dispatch->placement.
 */
as_status as_dispatch_grow(const as_dispatch *dispatch, const as_route *route, int64_t max_bytes,
                           as_placement *out, as_error *error);

#endif
