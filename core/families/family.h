/*
 * A kernel family is one way to run an operator on one kind of device. Its host half lives here in the core,
 * as plain arithmetic, so that the runtime, Node and the browser agree on every launch. Its kernels are in
 * native/cuda/kernels/<folder>/<name>.cu, or in native/cpu/.
 *
 * Every family keeps these promises, which make a plan safe to edit and a graph cheap to reuse:
 *  - A variant is right at every size. Its only preconditions are those in as_needs.
 *  - A step is a loop over tiles, and is right for any grid of at least one block or cluster, even with no
 * tiles.
 *  - It is right for any split from 1 to AS_MAX_SPLIT.
 *  - Its bits depend on the variant, the split, the sizes and the data; not on the grid or on timing.
 */
#ifndef AS_FAMILIES_FAMILY_H
#define AS_FAMILIES_FAMILY_H

#include "core/network/network.h"

enum {
    AS_MAX_FAMILY_KINDS = 32,
    AS_MAX_PARAMETERS = 16,
    AS_MAX_VARIANTS = 64,
    AS_MAX_POLICIES = 8,
    AS_MAX_STEPS = 4,
    AS_MAX_SPLIT = 4096
};
#define AS_MAX_GRID ((int64_t)1 << 27)

typedef enum as_device_kind {
    AS_DEVICE_CPU,
    AS_DEVICE_CUDA
} as_device_kind;

/* What families and the cost model know of a device. Variants may depend on the first three fields only. */
typedef struct as_target {
    as_device_kind kind;
    int32_t arch; /* CUDA: the compute capability, such as 90. CPU: the bits of a vector, 128 to 512. */
    int32_t shared_bytes;   /* CUDA: the most that one block may have. CPU: 0. */
    int32_t units;          /* multiprocessors or threads */
    int64_t cache_bytes;    /* the last level */
    double bytes_per_us;    /* nominal rates */
    double flops_per_us[4]; /* by as_precision */
} as_target;

typedef struct as_family as_family;

/* A variant is what gets compiled: a family and the values of its compile-time parameters. */
typedef struct as_variant {
    const as_family *family;
    int32_t num_warps, num_stages;     /* NUM_WARPS and NUM_STAGES to the kernel; 0 where they mean nothing */
    int32_t values[AS_MAX_PARAMETERS]; /* of the family's parameters, in their order */
    bool has_long_indices; /* LONG_INDICES to the kernel: it counts in 64 bits, and needs no index width */
} as_variant;

/* A launch policy is what is decided at launch, and so costs no compilation. */
typedef struct as_policy {
    int64_t grid_target; /* the tiles are spread evenly over at most this many blocks */
    int64_t split;       /* into how many parts a reduction is cut, in the families that cut one */
} as_policy;

typedef struct as_variants {
    int32_t count;
    as_variant items[AS_MAX_VARIANTS];
} as_variants;

typedef struct as_policies {
    int32_t count;
    as_policy items[AS_MAX_POLICIES];
} as_policies;

/* A layer at one size on one device. */
typedef struct as_problem {
    const as_layer *layer;
    const as_target *target;
    const int64_t *sizes;
} as_problem;

/* One launch. Only `tiles` may depend on the sizes. */
typedef struct as_step {
    const char *entry; /* the kernel's name */
    int64_t tiles;
    int32_t threads;        /* in a block; 0 on the CPU */
    int32_t shared_bytes;   /* dynamic shared memory; on the CPU, scratch for each thread, aligned to 64 */
    int32_t cluster_blocks; /* the grid is a multiple of it: the kernel's __cluster_dims__, or 0 */
    int32_t
        block_multiple; /* if not 0, an item of a ragged batch does best with a multiple of so many blocks */
    bool whole_grid;    /* ignore the policy's grid target: one block for each tile */
    /*
     * The step only repacks the weights (operand b) into the buffer `prepared`, and reads no size. It comes
     * first. If b is a constant it runs once, when the session is created; otherwise on every call.
     */
    bool prepares;
} as_step;

/*
 * A variant's preconditions, which are checked on each call. If one fails, the layer runs on the best
 * candidate that does not have that precondition.
 */
typedef struct as_needs {
    int32_t alignment_bytes; /* of every operand; 0 if that of an element will do */
    as_index_width index;
} as_needs;

/* A candidate's launches, in order, and the memory that they use. All buffers are aligned to 256 bytes. */
typedef struct as_recipe {
    int32_t step_count;
    as_step steps[AS_MAX_STEPS];
    as_needs needs;
    int64_t workspace_bytes; /* starts uninitialised. Must not shrink as a size grows, nor rise from 0 once no
                                size is 0. */
    int64_t counter_bytes;   /* zero at the start, and the steps leave them zero. Must not depend on sizes. */
    int64_t prepared_bytes;  /* must not depend on sizes */
    uint64_t prepared_format; /* variants of a family that give the same number share prepared weights */
} as_recipe;

/* Whether the first step runs once, when a session is created, instead of on every call. */
static inline bool as_prepares_once(const as_layer *layer, const as_recipe *recipe) {
    return recipe->steps[0].prepares && layer->constant_operands >> AS_OPERAND_B & 1;
}

typedef enum as_family_role {
    AS_FAMILY_TUNED,
    AS_FAMILY_FALLBACK, /* one for each operator and device; its first variant has no needs */
    AS_FAMILY_REFERENCE /* float64, for checking results; never a candidate */
} as_family_role;

struct as_family {
    const char *name;
    const as_layer_kind *kinds[AS_MAX_FAMILY_KINDS]; /* that it serves, up to the first NULL */
    as_device_kind device;
    as_family_role role;
    int32_t flavor; /* tells apart the families that share one host half, which gives it its meaning */
    const char *parameters[AS_MAX_PARAMETERS]; /* upper case, up to the first NULL */
    /* Each variant also compiles with long indices, and runs so at the sizes that are past its needs. */
    bool offers_long_indices;

    /* Adds the variants, if any, that suit a layer of a kind that it serves. A plan may name no others. */
    void (*variants)(const as_layer *layer, const as_target *target, as_variants *out);
    /* Adds the policies worth timing, which cost no compilation. NULL: one block for each tile, no split. */
    void (*policies)(const as_problem *problem, const as_variant *variant, as_policies *out);
    /* Fills a zeroed recipe. It runs on every call of a one-layer session, so keep it to plain arithmetic. */
    void (*recipe)(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out);
    /* The cost model: orders candidates across families, prunes them, and chooses when there is no plan. */
    double (*estimate_us)(const as_problem *problem, const as_variant *variant, const as_policy *policy);
};

/* The table of all families. */
int32_t as_family_count(void);
const as_family *as_family_at(int32_t index);
const as_family *as_family_find(const char *name); /* NULL if there is none */

/* The place of the layer's kind among the family's, or AS_NONE if the family does not serve it. */
int32_t as_family_kind_index(const as_family *family, const as_layer *layer);

bool as_variants_have(const as_variants *variants, const as_variant *variant);
/* Both ignore a duplicate, and anything past the list's capacity. The caller of `variants` sets `family`. */
void as_variants_add(as_variants *variants, as_variant variant);
void as_policies_add(as_policies *policies, int64_t grid_target, int64_t split);

/* Empties `out` and fills it from the family, which is asked only about its own kinds of device and layer. */
void as_family_variants(const as_family *family, const as_layer *layer, const as_target *target,
                        as_variants *out);
void as_variant_policies(const as_problem *problem, const as_variant *variant, as_policies *out);
as_recipe as_variant_recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy);
bool as_variant_equal(const as_variant *a, const as_variant *b);
/* Whether it is one of its family's variants for the layer, or one of those with long indices. */
bool as_variant_is_offered(const as_variant *variant, const as_layer *layer, const as_target *target);

/*
 * For estimates: the time of `tiles` equal tiles that together move `bytes` and do `flops` at the nominal
 * rate of `precision`, with `resident` tiles running at once on each unit. It counts a launch and an uneven
 * last wave; a family scales its bytes and flops by how far it stays from the nominal rates.
 */
double as_roofline_us(const as_target *target, as_precision precision, double bytes, double flops,
                      int64_t tiles, int resident);

#endif
