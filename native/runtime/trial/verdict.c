/* Judging a candidate's result. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "native/runtime/trial/trial.h"

/*
 * The data make results of about this size. It is added to the reference's norm when judging, since a result
 * of very few elements may cancel to nearly nothing, while its rounding errors do not.
 */
static const double typical_result = 0.3;
/* An element may be off by this many tolerances of the largest. */
static const double element_allowance = 4;

static as_status compare_output(as_trial *trial, int result, as_difference *out, as_error *error) {
    as_dtype dtype = trial->layer->dtypes[result];
    as_compare compare = {
        .data = trial->operands[result],
        .reference = trial->references[result].data,
        .count = (int64_t)(trial->references[result].bytes / as_dtype_bytes(dtype)),
        .step = trial->reference_step,
        .reference_step = 1,
        .dtype = dtype,
        .reference_dtype = dtype,
    };
    if (trial->reference_is_float64) {
        const double *pairs = (const double *)trial->references[AS_OPERAND_OUT].data;
        compare.reference = pairs ? pairs + (result - AS_OPERAND_OUT) : NULL;
        compare.count = trial->result_elements;
        compare.slice = trial->layer->slices[result];
        compare.reference_step = 2;
        compare.reference_dtype = AS_F64;
    }
    return as_lab_compare(trial->lab, &compare, out, error);
}

/* A result may have a narrower type than the layer's precision, and is then rounded more. */
static double tolerance_of(const as_layer *layer, as_dtype result) {
    as_precision stored = result == AS_F16    ? AS_PRECISION_F16
                          : result == AS_BF16 ? AS_PRECISION_BF16
                                              : AS_PRECISION_F32;
    return fmax(as_precision_tolerance(layer->precision), as_precision_tolerance(stored));
}

static as_status judge_output(as_trial *trial, int result, as_verdict *verdict, as_error *error) {
    const as_layer *layer = trial->layer;
    const char *name = layer->op->operands[result];
    as_difference found;
    AS_TRY(compare_output(trial, result, &found, error));
    double relative = found.squares == 0 ? 0 : sqrt(found.squares / found.reference_squares);
    verdict->error = fmax(verdict->error, relative);
    verdict->inexact += found.inexact;
    as_dtype dtype = layer->dtypes[result];
    if (as_dtype_is_integer(dtype) && found.inexact > 0) {
        return as_fail(error, AS_WRONG_RESULT, name, "%" PRId64 " elements of %s are wrong, such as %" PRId64,
                       found.inexact, name, found.largest_at);
    }

    /* A fallback family has rounding errors too, and shows which elements a layer leaves unwritten. */
    double tolerance = tolerance_of(layer, dtype) * (trial->reference_is_float64 ? 1 : 2);
    if (trial->reference_is_float64 && found.unwritten > 0) {
        return as_fail(error, AS_WRONG_RESULT, name,
                       "%" PRId64 " elements of %s are unwritten or poisoned, such as %" PRId64,
                       found.unwritten, name, found.largest_at);
    }
    bool norm_holds = sqrt(found.squares) <= tolerance * hypot(sqrt(found.reference_squares), typical_result);
    bool elements_hold =
        found.largest <= element_allowance * tolerance * fmax(found.largest_reference, typical_result);
    if (!norm_holds || !elements_hold) {
        return as_fail(error, AS_WRONG_RESULT, name,
                       "%s has an error of %.2g (%.0g is allowed); element %" PRId64 " is off by %.2g", name,
                       relative, tolerance, found.largest_at, found.largest);
    }
    return AS_OK;
}

/* A tensor's buffer belongs to the first operand that is it, which may be one that is read. */
static bool is_written(const as_layer *layer, int operand) {
    bool written = false;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        written = written || (as_layer_writes(layer, i) && layer->operands[i] == layer->operands[operand]);
    }
    return written;
}

static as_status check_counters(as_trial *trial, as_error *error) {
    const as_buffer *counters = &trial->candidate.counters;
    char *copy = calloc(counters->bytes + 1, 1);
    as_status status = copy ? as_device_download(trial->lab->device, copy, counters->data, counters->bytes,
                                                 trial->lab->stream, error)
                            : as_fail_memory(error);
    for (size_t i = 0; i < counters->bytes && status == AS_OK; i++) {
        if (copy[i] != 0) {
            status = as_fail(error, AS_WRONG_RESULT, "counters", "left byte %zu of its counters set", i);
        }
    }
    free(copy);
    return status;
}

as_status as_trial_judge(as_trial *trial, as_verdict *out, as_error *error) {
    as_verdict unwanted;
    as_verdict *verdict = out ? out : &unwanted;
    *verdict = (as_verdict){0};

    const as_layer *layer = trial->layer;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (is_written(layer, i)) {
            AS_TRY(as_buffer_check_guards(trial->lab, &trial->buffers[i], layer->op->operands[i], error));
        }
    }
    AS_TRY(as_buffer_check_guards(trial->lab, &trial->candidate.workspace, "its workspace", error));
    AS_TRY(as_buffer_check_guards(trial->lab, &trial->candidate.prepared, "its prepared weights", error));
    AS_TRY(as_buffer_check_guards(trial->lab, &trial->candidate.counters, "its counters", error));
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (layer->operands[i] != AS_NONE && as_layer_writes(layer, i)) {
            AS_TRY(judge_output(trial, i, verdict, error));
        }
    }
    return check_counters(trial, error);
}

as_status as_trial_check(as_trial *trial, const as_runner *runner, as_verdict *out, as_error *error) {
    AS_TRY(as_trial_reset_outputs(trial, error));
    AS_TRY(runner->run(runner->context, error));
    return as_trial_judge(trial, out, error);
}
