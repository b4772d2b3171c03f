/*
 * What the families for thin layers share: the host's side of native/cuda/kernels/thin/thin_geometry.cuh,
 * which explains source, target, cells, strips and the strip sequence.
 */
#ifndef AS_FAMILIES_THIN_H
#define AS_FAMILIES_THIN_H

#include "core/families/family.h"

enum {
    AS_THIN_MAX_SLOTS = 64
};

/* The first parameters of every thin family. */
enum {
    AS_THIN_TRANSPOSED,
    AS_THIN_STACKED,
    AS_THIN_ROWS,
    AS_THIN_COLUMNS,
    AS_THIN_RESIDENT,
    AS_THIN_OWN /* the first of a family's own */
};
#define AS_THIN_PARAMETERS "TRANSPOSED", "STACKED", "ROWS", "COLUMNS", "RESIDENT"

typedef struct as_thin_axis {
    int64_t taps, phases, step, gap, max_taps;
    int64_t span; /* from the first source pixel that a cell reads to the last */
} as_thin_axis;

typedef struct as_thin {
    bool transposed, stacked, channels_last;
    int64_t element_bytes;
    int64_t sources, targets; /* channels */
    as_thin_axis down, across;
} as_thin;

/* False unless the layer is a convolution of one group with a thin side. */
bool as_thin_describe(const as_layer *layer, as_thin *out);
/* As as_thin_describe, for a layer that is known to be thin. */
as_thin as_thin_of(const as_layer *layer);

/*
 * Whether the tensor-core kernels are at their best on this layer. If so, one FMA variant is enough, as a
 * fallback for where theirs do not fit.
 */
bool as_thin_suits_tensor_cores(const as_thin *thin);

/* The source rows that one phase of a strip reads. */
int64_t as_thin_slots(const as_thin *thin, int64_t rows);
/* The channels, at most `most`, that can move as one access of at most 16 bytes. */
int64_t as_thin_vector(const as_thin *thin, int64_t channels, int64_t most);
/* The elements from one row of an input tile to the next, for elements of 2 or 4 bytes. */
int64_t as_thin_input_tile_pitch(const as_thin *thin, int64_t columns, int64_t element_bytes);

/* A variant with all shared parameters but RESIDENT. */
as_variant as_thin_variant(const as_thin *thin, int64_t warps, int64_t stages, int64_t rows, int64_t columns);
/* Sets RESIDENT for threads that want so many registers, and adds the variant if a block fits. */
void as_thin_add(as_variants *out, as_variant variant, const as_target *target, int64_t registers,
                 int64_t shared_bytes);

/* The cells of the strip sequence, with `halo` spare ones after each strip. */
int64_t as_thin_length(const as_thin *thin, const as_problem *problem, const as_variant *variant,
                       int64_t halo);
/* Adds the main launch to a recipe. `vector` counts the elements of the widest access. */
void as_thin_step(as_recipe *out, const as_variant *variant, int64_t tiles, int64_t shared_bytes,
                  int64_t vector);
/* Offers two grids: one block for each tile, and one wave of persistent blocks. */
void as_thin_policies(const as_problem *problem, const as_variant *variant, as_policies *out);

/* What a variant does, for the cost model. */
typedef struct as_thin_work {
    int64_t tiles;
    double instructions;      /* of a thread in a tile, with other bottlenecks counted as instructions */
    double fill_instructions; /* of a thread, once in each block */
    double waits;             /* for memory, one after the other, in a tile */
    double traffic;           /* the time that memory takes, over the least that it could */
} as_thin_work;

double as_thin_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                           as_thin_work work);

#endif
