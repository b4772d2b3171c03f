/* What the files of the session share. A session carries out the decisions of core/dispatch on a device. */
#ifndef AS_SESSION_SESSION_H
#define AS_SESSION_SESSION_H

#include "core/dispatch/batch.h"
#include "core/network/conditions.h"
#include "native/device/index_watch.h"
#include "native/device/utilities.h"
#include "native/runtime/session/call_ports.h"
#include "native/runtime/session/residency.h"

/* A schedule's kernels and weights on the device. */
typedef struct as_binding {
    bool is_complete;
    as_kernel **kernels; /* by node */
    void **prepared;     /* by layer: its constant weights, if it prepares them */
} as_binding;

/* A node's launch as the device last took it. */
typedef struct as_held_launch {
    as_launch launch;
    as_arguments arguments;
} as_held_launch;

typedef struct as_session_graph {
    as_device_graph *handle;
    as_held_launch *nodes;
    /* If set, the layers' nodes are all up to date for this schedule and for the arena of this epoch. */
    const as_schedule *schedule;
    uint64_t epoch;
    uint64_t *table; /* as its first node will write it */
} as_session_graph;

typedef struct as_queued_item as_queued_item;
typedef struct as_item_span as_item_span;

/* The host's memory for a batch, which later batches use again. */
typedef struct as_item_queue {
    as_arena arena;
    as_queued_item *items;
    as_batch_item **chosen; /* those of the variant at hand */
    as_item_span *spans;    /* room for one for each port of each item */
    int64_t *values;        /* room for each item's. Items with equal axes share the first one's. */
    size_t value_count;
    int16_t latest[64]; /* by a hash of axes: an item that may have them */
    int32_t count, capacity;
    uint64_t *table;
    int64_t table_capacity_bytes;
    size_t table_bytes; /* that the present launch must copy */
} as_item_queue;

enum {
    AS_SESSION_SLOTS = 2 * AS_MAX_NETWORK_VARIANTS /* the variants, then their ragged forms */
};

/*
 * A session runs one variant of a network. The caller holds that of the first, which owns the others and
 * keeps what they have in common: the stream, the order of calls, the counts of calls, the trace and the
 * plan.
 */
struct as_session {
    as_session *first;
    as_session *variants[AS_SESSION_SLOTS]; /* in the first; NULL until a plan or a call needs one */
    int64_t *scratch;                       /* in the first: for the expressions of any variant */
    as_network *ragged;                     /* in the first: the network's ragged form, once it needs that */
    as_item_queue queue;                    /* in the first */
    bool lacks_ragged_kernels;              /* in the first: and a compiler, so items run alone */
    as_branching branching;
    uint64_t seed; /* in the first: that of the call */
    bool has_seed; /* it is set for the present call, or for the next */
    /* In the first, for timing: indices mean nothing, and a call's axes include those that data would give.
     */
    bool has_made_up_inputs;

    as_arena host;
    as_network *network;
    as_device *device;
    as_session_options options;
    as_plan *plan; /* in the first: the caller's, fitted to this network and device, if there is one */
    as_dispatch *dispatch;
    as_residency *weights;
    as_index_watch watch;
    as_stream stream;    /* for setting up and tearing down */
    as_event *last_call; /* orders calls, which share the arena, across streams */
    uint64_t *pointers;  /* of the call: its inputs, then its outputs */

    as_session_graph *graphs;
    as_variants barred;   /* those that did not compile */
    as_binding *bindings; /* by schedule id */
    int32_t binding_count;
    bool may_choose_again; /* the last binding failed, and on a variant that is barred */
    bool is_lost;          /* a call may still be running, and nothing can be ordered after it */

    char *arena;
    uint64_t epoch; /* counts the arenas */
    void **retired_arenas;
    int32_t retired_count;
    bool arena_captured; /* a graph of the caller's points into it, so it must last as long as the session */
    bool counters_are_stale; /* a call failed between launches, so they may not be zero */

    as_kernel *table_writer;
    char table_config[48];
    as_write_table *table; /* the writer's argument */
    uint32_t table_bytes;

    struct {
        as_session *taker;
        int64_t axes[AS_MAX_AXES];
    } last_sized; /* in the first: the variant and all the axes of as_session_run_sized's last call */

    uint32_t trace_rows;
    int64_t *trace;
    as_session_stats stats;
    struct {
        const char *what, *why;
        int64_t axes[AS_MAX_AXES];
    } event; /* the last call that was unplanned or fell back */

    struct as_cudnn_runner *cudnn;
    const char *cudnn_absence; /* why there is none, if the plan names its engines */
};

static inline as_call_ports as_session_ports(const as_session *session) {
    return (as_call_ports){session->network, session->dispatch->values, session->pointers};
}

static inline bool as_session_has_ragged_plan(const as_session *first) {
    return first->plan && first->plan->network->is_ragged;
}

/* run.c and stages.c: as_session_run and as_session_run_sized, on the network that is not ragged. */
as_status as_session_call(as_session *session, const int64_t *axes, const void *const *inputs,
                          void *const *outputs, as_stream stream, as_error *error);
as_status as_session_call_sized(as_session *session, const int64_t *axes, const void *const *inputs,
                                const as_results *results, as_stream stream, as_error *error);
/* Routes and queues a stage whose pointers are checked: a call's with `axes`, or else a batch's. */
as_status as_session_launch_stage(as_session *session, int32_t stage, const int64_t *axes,
                                  const as_batch *batch, as_stream stream, as_route *route, as_error *error);
/* Gives the call a fresh seed, if the variant takes one and it has none. */
as_status as_session_choose_seed(as_session *first, const as_network *variant, bool capturing,
                                 as_error *error);

/* variants.c: where the first session keeps that of a variant, in either form. */
as_session **as_session_slot(as_session *first, const as_network *variant);
/* The bytes that the sessions of the other variants hold. */
uint64_t as_session_other_arenas(const as_session *session);
/*
 * Gives a variant's session the sizes in session->scratch. It sets that session up if need be, unless the
 * call's `stream` (NULL if there is none) is being captured.
 */
as_status as_session_of_variant(as_session *session, as_network *network, const as_stream *stream,
                                as_session **out, as_error *error);
/* The same for the variant that takes sizes which the first refuses. */
as_status as_session_find_variant(as_session *session, const int64_t *axes, const as_stream *stream,
                                  as_session **out, as_error *error);

/* The session that takes a call, with the call's sizes in its dispatch->values. */
static inline as_status as_session_select(as_session *session, const int64_t *axes, const as_stream *stream,
                                          as_session **out, as_error *error) {
    *out = session;
    return as_network_accepts(session->network, axes, session->dispatch->values)
               ? AS_OK
               : as_session_find_variant(session, axes, stream, out, error);
}

/* The cap is on all variants together. */
static inline int64_t as_session_arena_cap(const as_session *session) {
    uint64_t cap = session->options.max_arena_bytes;
    return cap > 0 && cap < INT64_MAX ? (int64_t)(cap - as_session_other_arenas(session)) : INT64_MAX;
}

/* as_session_create, for the tuner, which measures both ways of running branches. */
as_status as_session_open(as_network *network, as_device *device, const as_plan *plan,
                          const as_session_options *options, as_branching branching, as_session **out,
                          as_error *error);
as_status as_session_open_variant(as_session *first, as_network *variant, as_session **out, as_error *error);

/* run.c */
as_status as_session_check_call(const as_session *session, const int64_t *axes, const void *const *inputs,
                                void *const *outputs, as_error *error);
/*
 * Queues a stage whose sizes are in dispatch->values, on session->pointers. `route` is blank if there was
 * nothing to compute.
 */
as_status as_session_run_stage(as_session *session, int32_t stage, const int64_t *axes, as_stream stream,
                               as_route *route, as_error *error);
/* Counts a call, in the first session. */
void as_session_account(as_session *session, const as_route *route, const int64_t *axes);

/* arena.c: what the session would hold, with the other variants, once the routed call has its room. */
as_status as_session_routed_bytes(const as_session *session, const as_route *route, uint64_t *bytes,
                                  as_error *error);
/* as_session_arena_bytes, on the network that is not ragged. */
as_status as_session_call_arena_bytes(as_session *session, const int64_t *axes, uint64_t *bytes,
                                      as_error *error);

/* kernels.c: the modules that a session needs, and those of them that its saved file has. */
as_module_request as_session_layer_request(const as_session *session, const as_layer *layer,
                                           const as_variant *variant);
as_module_request as_session_table_request(const as_session *session);
/* It has no function if the device can compile. */
as_kernel_filter as_session_compiled_kernels(const as_session *session);
/* Adds those that the first session and its variants have loaded. */
as_status as_session_gather_kernels(const as_session *first, as_kernel_store *out, as_error *error);
/* Fills in `load_note`. `given` is the caller's plan, or NULL. */
as_status as_session_review_file(as_session *first, const as_plan *given, as_error *error);

/* bind.c */
bool as_session_is_bound(const as_session *session, const as_schedule *schedule);
/* Loads the kernels of the schedules from id `first` up to `end`, in one batch, and prepares their weights.
 * Tuned variants that do not compile are added to the barred, and may_choose_again is set. */
as_status as_session_bind(as_session *session, int32_t first, int32_t end, as_error *error);
/* Resolves the update plan into the table's words. */
void as_session_fill_table(as_session *session);
/* The same, or for a batch it queues the copy of the table that is filled already. */
as_status as_session_send_table(as_session *session, as_stream stream, as_error *error);
void as_session_arguments(const as_session *session, const as_schedule *schedule, int32_t layer,
                          as_arguments *out);
/* A node's launch in the present call. It points to `arguments` or to the session's table. */
as_launch as_session_launch(const as_session *session, const as_schedule *schedule, int32_t node,
                            as_arguments *arguments);

/* replay.c */
as_status as_session_instantiate(as_session *session, const as_schedule *schedule, as_error *error);
as_status as_session_replay(as_session *session, const as_schedule *schedule, as_stream stream,
                            as_error *error);
as_status as_session_launch_plainly(as_session *session, const as_schedule *schedule, as_stream stream,
                                    as_error *error);

/*
 * arena.c: takes over the placement, also on failure, and gives it memory in the order of `stream`. It keeps
 * what the stages before `stage` have left.
 */
as_status as_session_replace_arena(as_session *session, as_placement *placement, int32_t stage,
                                   as_stream stream, as_error *error);
/* Zeroes the counters and the table of the present arena. */
as_status as_session_clear_counters(as_session *session, as_stream stream, as_error *error);

/* plan_review.c: fills in the statistics that say how much of the caller's plan the session uses. */
as_status as_session_review_plan(as_session *session, const as_plan *given, as_error *error);

/* cudnn_runner.c. If cuDNN is missing or refuses a call, our own kernels take it. */
as_status as_session_open_cudnn(as_session *session, as_error *error);
/* For a schedule that prefers it. */
bool as_session_run_cudnn(as_session *session, const as_schedule *schedule, as_stream stream);
void as_session_close_cudnn(as_session *session);

#endif
