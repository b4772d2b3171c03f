/*
 * A trial is one layer at one size, with random operands and a reference result, on which candidates are
 * checked and timed. The tuner, the benchmark and the tests all judge kernels by it.
 *
 * The reference is the float64 result of the layer's reference family, which writes out and out2 in pairs to
 * its workspace. Where there is none, it is the result of the fallback family.
 */
#ifndef AS_TRIAL_TRIAL_H
#define AS_TRIAL_TRIAL_H

#include "core/dispatch/choice.h"
#include "native/runtime/trial/crowd.h"

typedef struct as_trial_options {
    uint64_t seed;
    bool small_integers;    /* on which sums are exact */
    bool misaligned;        /* operands are aligned only to their elements */
    bool bare;              /* no guards and no pool, so that a memory checker sees each bound */
    double reference_flops; /* if above 0, a layer that needs more is compared on an even sample */
} as_trial_options;

typedef struct as_verdict {
    double error;    /* ||out - reference|| / ||reference|| */
    int64_t inexact; /* elements that are not the reference rounded to their type */
} as_verdict;

/* A candidate, made ready to launch on the trial's operands. */
typedef struct as_trial_candidate {
    as_recipe recipe;
    as_buffer workspace, counters, prepared;
    as_arguments arguments[AS_MAX_STEPS];
    as_launch launches[AS_MAX_STEPS];
    int32_t first_launch; /* 1 if a step prepared constant weights, which it does only once */
    as_device_graph *graph;
} as_trial_candidate;

typedef struct as_trial {
    as_lab *lab;
    const as_layer *layer;
    as_trial_options options;
    int64_t sizes[AS_MAX_SIZES];
    as_problem problem;
    as_needs given; /* the alignment and index width that its operands allow */
    double bytes;   /* of all its operands */
    void *operands[AS_OPERAND_COUNT];

    as_buffer buffers[AS_OPERAND_COUNT]; /* of the first operand that is each tensor */
    as_buffer table;
    as_crowd crowd;
    int32_t items;                          /* that the candidates run */
    as_buffer references[AS_OPERAND_COUNT]; /* by result; the pairs of float64 are all under `out` */
    bool reference_is_float64;
    int64_t reference_step;
    int64_t result_elements; /* of `out`, which may be a slice of its tensor */
    as_trial_candidate candidate;
    int32_t repeated_launches; /* launches in each timing of a candidate; 0 until the first */
} as_trial;

as_status as_trial_create(as_lab *lab, const as_network *network, int32_t layer, const int64_t *axes,
                          const as_trial_options *options, as_trial **out, as_error *error);
void as_trial_destroy(as_trial *trial);

/* What a trial of the layer loads for its reference, so that a caller can compile it with the candidates. */
as_choice as_reference_choice(const as_layer *layer, const as_target *target);

/* Makes the candidate ready, in place of the one before. The runner lasts until the next call. */
as_status as_trial_enter(as_trial *trial, const as_choice *choice, as_runner *out, as_error *error);
/*
 * Another runner for the current candidate: repeated launches of it in one graph, which overlap as the layers
 * of a network do.
 */
as_status as_trial_repeat(as_trial *trial, int32_t copies, as_runner *out, as_error *error);
void as_trial_withdraw(as_trial *trial);

/*
 * Runs it once on poisoned outputs. AS_WRONG_RESULT if the norm or any element is out of tolerance, an
 * element was left unwritten, a guard was touched, or a counter was left set. `out` may be NULL.
 */
as_status as_trial_check(as_trial *trial, const as_runner *runner, as_verdict *out, as_error *error);

/* The two halves of as_trial_check, for callers that queue the run themselves. */
as_status as_trial_judge(as_trial *trial, as_verdict *out, as_error *error);
as_status as_trial_reset_outputs(as_trial *trial, as_error *error);

#endif
