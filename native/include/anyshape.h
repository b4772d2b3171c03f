/*
 * anyshape: convolutions, and networks of them, on sizes that change with every call.
 *
 * Describe a network, tune a plan for it once, create a session, and run it at any size.
 * docs/c-api.md is the guide. On failure an `out` handle is NULL. Destroyers accept NULL.
 * Option structs start from their _INIT macro, or are NULL for the defaults; new fields go last.
 */
#ifndef ANYSHAPE_H
#define ANYSHAPE_H

#include "anyshape/status.h"
#include "anyshape/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct as_device as_device;   /* threads may share one */
typedef struct as_network as_network; /* threads may share one */
typedef struct as_plan as_plan;       /* threads may share one, except while it is being tuned */
typedef struct as_session as_session; /* one thread at a time */

/* A cudaStream_t or CUstream; NULL is the default stream. The CPU ignores it, and works before it returns. */
typedef void *as_stream;

AS_API const char *as_version(void);

/* Devices. Close one after the sessions and memory that use it. */

typedef struct as_device_options {
    uint32_t struct_size;
    uint32_t threads; /* for CPU kernels and for compiling. 0: one for each CPU that the process may use. */
    /* For compiled kernels; "" for none. NULL: $ANYSHAPE_CACHE, else anyshape in the user's cache folder. */
    const char *cache_folder;
    /* More folders in which pip may have put NVIDIA's wheels, such as site-packages, with colons between. */
    const char *package_folders;
    /* Opens a GPU even without NVRTC. It then runs only the kernels of saved sessions: see anyshape/saved.h.
     */
    bool compiler_is_optional;
} as_device_options;
#define AS_DEVICE_OPTIONS_INIT                                                                               \
    { sizeof(as_device_options), 0, NULL, NULL, false }

/*
 * `name` is "cpu", "cuda", "cuda:N", or "auto": the first GPU if it can be used, else the CPU. The path of an
 * AS_UNAVAILABLE is "cuda:N" if that GPU is there but cannot be used, and "cuda" if there is no such GPU.
 */
AS_API as_status as_device_open(const char *name, const as_device_options *options, as_device **out,
                                as_error *error);
AS_API void as_device_close(as_device *device);
AS_API bool as_device_is_gpu(const as_device *device);
/* Such as "NVIDIA H100 80GB HBM3". */
AS_API const char *as_device_name(const as_device *device);
/* Waits until the stream has done its work. Like a download, it reports an index out of range in a call
 * there. */
AS_API as_status as_device_finish(as_device *device, as_stream stream, as_error *error);

/* Memory in stream order, for programs that have none of their own. Sessions take any device pointers. */
AS_API as_status as_device_allocate(as_device *device, size_t bytes, as_stream stream, void **out,
                                    as_error *error);
AS_API void as_device_free(as_device *device, void *memory, as_stream stream);
/* The host's side of a copy may be used as soon as the call returns. */
AS_API as_status as_device_upload(as_device *device, void *to, const void *host, size_t bytes,
                                  as_stream stream, as_error *error);
AS_API as_status as_device_download(as_device *device, void *host, const void *from, size_t bytes,
                                    as_stream stream, as_error *error);

/* Networks. anyshape/model.h makes them from ONNX files and node by node. Destroy one after its sessions. */

AS_API as_status as_network_from_conv(const as_conv *conv, as_network **out, as_error *error);
AS_API void as_network_destroy(as_network *network);
AS_API as_precision as_network_precision(const as_network *network);

/* The axes are the sizes that each call gives, in this order. NULL past the last. */
AS_API int32_t as_network_axis_count(const as_network *network);
AS_API const char *as_network_axis_name(const as_network *network, int32_t axis);
/*
 * Sizes that depend on data, such as how many boxes a NonMaxSuppression keeps, are further axes. A plan and a
 * trace have them, but no call gives them. NULL past the last. If there is one, use as_session_run_sized.
 */
AS_API const char *as_network_data_axis_name(const as_network *network, int32_t index);
/*
 * Most axes are lengths. A small integer input on which the model branches, such as a sample rate, is instead
 * an axis for each element. For such an axis this gives true, and sets the places of the input and of the
 * element, unless they are NULL. A call takes the value from its axes, so that input's pointer may be NULL.
 */
AS_API bool as_network_axis_element(const as_network *network, int32_t axis, int32_t *input,
                                    int32_t *element);

/* An input or output: a packed array. */
typedef struct as_port {
    const char *name;
    as_dtype dtype;
    int32_t rank;
    int64_t dims[AS_MAX_RANK]; /* in the order of memory */
    size_t bytes;
} as_port;

AS_API int32_t as_network_input_count(const as_network *network);
AS_API int32_t as_network_output_count(const as_network *network);
/*
 * Describes all inputs and outputs at the given axes; either array may be NULL. With `axes` NULL, dimensions
 * that change are AS_ANY, and `bytes` is 0 where one does. If even an output's rank changes, it has that of
 * typical sizes, and all its dimensions are AS_ANY. What depends on data is so even with `axes`.
 */
AS_API as_status as_network_ports(const as_network *network, const int64_t *axes, as_port *inputs,
                                  as_port *outputs, as_error *error);
/*
 * The name of the axis that a dimension always equals, or NULL. `port` counts the inputs and then the
 * outputs.
 */
AS_API const char *as_network_dimension_name(const as_network *network, int32_t port, int32_t dimension);
/*
 * Finds the axes from the rank and dims of all the inputs, or says which of them does not fit. Set those
 * that are elements first: see as_network_axis_element.
 */
AS_API as_status as_network_find_axes(const as_network *network, const as_port *inputs, int64_t *axes,
                                      as_error *error);
/*
 * Finds the axes and describes the outputs of `count` items of a ragged batch. Each array holds the items'
 * entries end to end. If an item does not fit, the error's path is "/items/N".
 */
AS_API as_status as_network_size_items(const as_network *network, int32_t count, const as_port *inputs,
                                       int64_t *axes, as_port *outputs, as_error *error);

/* Plans. */

typedef struct as_range {
    const char *axis;
    int64_t low, high; /* both included */
} as_range;

/*
 * An untuned plan. Each axis needs a range, but one from data has a default. Without buckets, sizes are
 * grouped by their product, doubling.
 *
 * A range for AS_ITEM_COUNT makes it a plan for ragged batches. One for AS_TOTAL_SIZE may then bound the sum
 * of the items' sizes, and so the arena. An item's size is the product of its axes.
 */
AS_API as_status as_plan_create(const as_network *network, const as_range *ranges, int32_t range_count,
                                const as_buckets *buckets, int32_t bucket_count, as_plan **out,
                                as_error *error);
/*
 * Extends a plan's ranges to cover these, and keeps its timings. An axis that is not named keeps its range.
 * Without buckets, the new sizes get groups of their own. Buckets that are given must cut the plan's earlier
 * ranges at the same bounds. A failure leaves the plan as it was.
 */
AS_API as_status as_plan_widen(as_plan *plan, const as_network *network, const as_range *ranges,
                               int32_t range_count, const as_buckets *buckets, int32_t bucket_count,
                               as_error *error);
/* Gives the plan's untuned layers the timings that another model's plan has of the same layers and sizes. */
AS_API as_status as_plan_reuse(as_plan *plan, const as_plan *other, as_error *error);
/* Replaces the file by rename, so a failure leaves the earlier one whole. */
AS_API as_status as_plan_save(const as_plan *plan, const char *path, as_error *error);
AS_API as_status as_plan_load(const char *path, as_plan **out, as_error *error);
AS_API void as_plan_destroy(as_plan *plan);

typedef struct as_tune_progress {
    int64_t done, total; /* pairs of layer and group */
    int64_t timed;       /* candidates that this call has timed so far */
    const char *text;    /* what has just happened, for people */
} as_tune_progress;

typedef struct as_tune_options {
    uint32_t struct_size;
    uint32_t budget_ms;           /* 0: no limit. The most promising candidates of every group go first. */
    uint64_t max_workspace_bytes; /* 0: a quarter of the device's memory */
    uint32_t max_variants;        /* the most to compile for a layer and group. 0: 8, or 5 in a network. */
    uint32_t shard, shard_count;  /* tune only part `shard`, from 0, of so many. A count of 0: all. */
    bool use_cudnn;               /* let cuDNN's engines compete, for a single convolution */
    const char *checkpoint_path;  /* if not NULL, the plan is saved there every few seconds and at the end */
    /* May be NULL. Returning false ends the tuning with AS_CANCELLED. */
    bool (*progress)(void *context, const as_tune_progress *progress);
    void *context;
} as_tune_options;
#define AS_TUNE_OPTIONS_INIT                                                                                 \
    { sizeof(as_tune_options), 0, 0, 0, 0, 0, false, NULL, NULL, NULL }

/*
 * Checks and times the candidates that the plan has no timing of on this device, so it also resumes an
 * interrupted plan and updates an old one. Whatever the status, the plan keeps all that was measured.
 */
AS_API as_status as_tune(as_plan *plan, const as_network *network, as_device *device,
                         const as_tune_options *options, as_error *error);

/* Sessions. */

typedef struct as_session_options {
    uint32_t struct_size;
    uint32_t max_graphs;      /* 0: 32 a stage. Past it, groups share graphs, and calls update more. */
    uint64_t max_arena_bytes; /* 0: no cap. A call that needs more fails with AS_LIMIT_EXCEEDED. */
    bool accept_foreign_plan; /* use timings from another device instead of failing */
    uint32_t max_trace_rows;  /* record the sizes of so many calls, for as_session_save_trace */
} as_session_options;
#define AS_SESSION_OPTIONS_INIT                                                                              \
    { sizeof(as_session_options), 0, 0, false, 0 }

/*
 * Compiles, allocates and instantiates all that calls within the plan's ranges need. The plan may be one that
 * another version tuned for the same model and device: see `plan_note` in the statistics. The session copies
 * what it needs of it. Without one, the cost model chooses kernels as new sizes come.
 */
AS_API as_status as_session_create(as_network *network, as_device *device, const as_plan *plan,
                                   const as_session_options *options, as_session **out, as_error *error);
/* Waits for the session's queued calls. */
AS_API void as_session_destroy(as_session *session);

/*
 * Queues one call on the stream, after the session's earlier calls on any stream. The pointers are the
 * device's, aligned to their elements, and outputs must not overlap inputs. A call that is refused changes
 * nothing. If the device fails, the outputs are undefined, and the session goes on unless the status is
 * AS_DEVICE_LOST. If the stream is being captured, the call becomes part of the caller's graph.
 */
AS_API as_status as_session_run(as_session *session, const int64_t *axes, const void *const *inputs,
                                void *const *outputs, as_stream stream, as_error *error);

/*
 * Gives the seed of the model's random operators to the next call alone, even if that is refused. A call
 * without one takes a fresh seed. The same model, sizes and seed give the same numbers on every device.
 */
AS_API void as_session_seed_next_call(as_session *session, uint64_t seed);

/* The outputs of a call that finds their sizes itself. Each array has an entry for each output. */
typedef struct as_results {
    uint32_t struct_size;
    void **pointers;
    size_t *capacities; /* in bytes. May be NULL with make_room, which must then give enough. */
    as_port *ports;     /* the call sets them */
    /* May be NULL. It is called once `ports` are set, and may change the entries. False is AS_CANCELLED. */
    bool (*make_room)(void *context, const struct as_results *results);
    void *context;
} as_results;
#define AS_RESULTS_INIT                                                                                      \
    { sizeof(as_results), NULL, NULL, NULL, NULL, NULL }

/*
 * as_session_run for any network, and the only way to run one whose sizes depend on data. Such a call waits
 * for each stage but the last, and cannot be captured. If a capacity is too small, the status is
 * AS_LIMIT_EXCEEDED, `ports` say what is needed, and no output is written.
 */
AS_API as_status as_session_run_sized(as_session *session, const int64_t *axes, const void *const *inputs,
                                      const as_results *results, as_stream stream, as_error *error);

/* An item of a ragged batch, with the arguments of a call of its own. */
typedef struct as_item {
    const int64_t *axes;
    const void *const *inputs;
    void *const *outputs;
    const as_results *results; /* if not NULL, in place of `outputs`, as in as_session_run_sized */
} as_item;

/*
 * Queues a ragged batch of up to AS_MAX_ITEMS items, each with its own sizes, and gives each the results that
 * it would get alone. A GPU launches each kernel once for all of them. No output may overlap an array of any
 * item. If an item is invalid, nothing runs, and the error's path is "/items/N". A batch cannot be captured.
 */
AS_API as_status as_session_run_many(as_session *session, const as_item *items, int32_t count,
                                     as_stream stream, as_error *error);

/* Waits for the session's queued calls, and reports an index out of range in them, and in no other's. */
AS_API as_status as_session_finish(as_session *session, as_error *error);

/* The device memory that the session holds, besides weights, once it has run at these axes. */
AS_API as_status as_session_arena_bytes(as_session *session, const int64_t *axes, uint64_t *bytes,
                                        as_error *error);

/* Counts since the session was created, which do not include its creation. */
typedef struct as_session_stats {
    uint32_t struct_size;     /* set it before the call */
    uint64_t calls;           /* each item of a batch counts as one */
    uint64_t patched_nodes;   /* graph nodes that calls have updated */
    uint64_t unplanned_calls; /* outside the ranges, in an untuned group, or with no plan */
    uint64_t fallback_calls;  /* the winner could not run: it needs more alignment, or cuDNN */
    uint64_t cudnn_calls;
    uint64_t modules_loaded; /* compiled, or read from the cache */
    uint64_t allocations;
    uint64_t instantiations;
    uint64_t graphs, arena_bytes; /* held now */
    char last_event[256];         /* why the last call that was unplanned or fell back did so */

    /* Of the plan's pairs of layer and group, with identical layers counted once. All are 0 without a plan.
     */
    uint64_t tuned_pairs;   /* run a candidate that the plan has timed */
    uint64_t dated_pairs;   /* those of them whose kernel has changed since */
    uint64_t untuned_pairs; /* run the cost model's choice */
    char plan_note[256];    /* empty if the plan is whole and up to date; else what it lacks, for people */
    char load_note[256];    /* empty unless the network's saved file was made for another device or version */
} as_session_stats;
#define AS_SESSION_STATS_INIT                                                                                \
    { sizeof(as_session_stats), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, "", 0, 0, 0, "", "" }

AS_API void as_session_get_stats(const as_session *session, as_session_stats *stats);
/* Writes the recorded sizes as CSV, which tuning and anyshape-plan take as a trace. */
AS_API as_status as_session_save_trace(const as_session *session, const char *path, as_error *error);

#ifdef __cplusplus
}
#endif

#endif
