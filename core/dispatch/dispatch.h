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
    AS_MAX_TABLE_WORDS = 4000 /* a kernel's argument has at most 32 KB */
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
    as_kernel_filter compiled; /* if it has a function, its variants go before all others */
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

    /* In a ragged network: see batch.h. */
    bool *table_sums;        /* by word of the table: it is a size of a joined layer */
    int32_t *offset_tensors; /* one for each offset in a row */
    int32_t offset_count;
    int32_t *offset_words; /* by tensor: where a row has its offset, or AS_ROW_ZERO */
    int64_t *needs;        /* by slot: the bytes of the last batch */

    as_schedule **schedules; /* by id */
    int32_t schedule_count;
    as_schedule **by_group; /* by stage, then by group; NULL where a group has no size in the ranges */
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
    const int64_t *needs;  /* by slot, in bytes, if it is a ragged batch's; else NULL */
} as_route;

static inline int32_t as_first_offset_word(const as_dispatch *dispatch) {
    return AS_ROW_TABLE + dispatch->table_words;
}

/* Keeps the first reason that any stage of a call had for being unplanned, and for falling back. */
static inline void as_route_add_reasons(as_route *call, const as_route *stage) {
    call->unplanned = call->unplanned ? call->unplanned : stage->unplanned;
    call->fallback = call->fallback ? call->fallback : stage->fallback;
}

/*
 * Fills highest[network->exprs.count] with bounds that hold in that stage, for every size of the group within
 * the ranges. A ragged network's batches are split to suit any schedule, so there they are the sample's
 * values.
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
