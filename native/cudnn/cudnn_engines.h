/*
 * cuDNN 9's convolution engines, through its backend API. The library is opened at run time;
 * ANYSHAPE_CUDNN names another file to open instead of libcudnn.so.9.
 *
 * Every call leaves the thread's CUDA context as it was. Any number of threads may share an
 * as_cudnn and its plans; a cache belongs to one thread at a time. Destroyers accept NULL.
 */
#ifndef AS_CUDNN_ENGINES_H
#define AS_CUDNN_ENGINES_H

#include "anyshape.h"
#include "core/families/dense/cudnn_family.h"

typedef struct as_cudnn as_cudnn;
typedef struct as_cudnn_plan as_cudnn_plan; /* one config at one size */
typedef struct as_cudnn_cache as_cudnn_cache;

typedef enum as_cudnn_flag {
    AS_CUDNN_NONDETERMINISTIC = 1,
    AS_CUDNN_COMPILES = 2, /* at run time: each new size costs tens of milliseconds or more */
    AS_CUDNN_TENSOR_CORES = 4,
    AS_CUDNN_DOWN_CONVERTS = 8
} as_cudnn_flag;

typedef struct as_cudnn_choice {
    as_cudnn_config config;
    uint32_t flags;
    int32_t rank; /* its best place in the lists of heuristic modes A and B, from 0; else INT32_MAX */
} as_cudnn_choice;

typedef struct as_cudnn_choices {
    int32_t count;
    as_cudnn_choice *items; /* the caller frees it */
} as_cudnn_choices;

/* AS_UNAVAILABLE if cuDNN is missing, or if anyshape was built without its header. */
as_status as_cudnn_open(as_device *device, as_cudnn **out, as_error *error);
void as_cudnn_close(as_cudnn *cudnn); /* after its plans and caches */
/* Such as "9.19.0". */
const char *as_cudnn_version(const as_cudnn *cudnn);

/*
 * The configs for a layer at these sizes, each once and by rank: those of heuristic modes A and B, those of
 * the fallback list, and each engine with its default knobs. Engines that would lose the layer's precision
 * are left out. A listed config may still be refused by as_cudnn_plan_create.
 *
 * The list is empty for what cuDNN cannot express: a layer that is no convolution or has an epilogue, an
 * empty tensor, negative padding.
 */
as_status as_cudnn_list(as_cudnn *cudnn, const as_layer *layer, const int64_t *sizes, as_cudnn_choices *out,
                        as_error *error);

/* Asks no heuristics. AS_UNSUPPORTED if this config does not run this layer at these sizes. */
as_status as_cudnn_plan_create(as_cudnn *cudnn, const as_layer *layer, const int64_t *sizes,
                               const as_cudnn_config *config, as_cudnn_plan **out, as_error *error);
void as_cudnn_plan_destroy(as_cudnn_plan *plan);
int64_t as_cudnn_plan_workspace_bytes(const as_cudnn_plan *plan);
uint32_t as_cudnn_plan_flags(const as_cudnn_plan *plan);
/* Enqueues out = the pass on a and b. AS_UNSUPPORTED unless all are aligned to AS_CUDNN_ALIGNMENT_BYTES. */
as_status as_cudnn_plan_run(const as_cudnn_plan *plan, const void *a, const void *b, void *out,
                            void *workspace, as_stream stream, as_error *error);

/* The `capacity` plans of one layer that were used last. The layer must outlive the cache. */
as_status as_cudnn_cache_create(as_cudnn *cudnn, const as_layer *layer, int32_t capacity,
                                as_cudnn_cache **out, as_error *error);
void as_cudnn_cache_destroy(as_cudnn_cache *cache);
/*
 * Finds the plan or builds it in place of the oldest; a refusal is remembered too. The plan is the cache's,
 * and lasts until the next call. Configs that are AS_CUDNN_COMPILES are refused, unless pinned: a call does
 * not compile, and such a plan owns kernels that may still be queued when it would be evicted.
 */
as_status as_cudnn_cache_find(as_cudnn_cache *cache, const int64_t *sizes, const as_cudnn_config *config,
                              const as_cudnn_plan **out, as_error *error);

/* Builds one plan that stays as long as the cache, even if it compiles. Only the first call counts. */
void as_cudnn_cache_pin(as_cudnn_cache *cache, const int64_t *sizes, const as_cudnn_config *config);

#endif
