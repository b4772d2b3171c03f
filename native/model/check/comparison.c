#include "native/model/check/comparison.h"

#include <inttypes.h>
#include <math.h>

#include "core/base/dtype.h"

const char *as_agreement_name(as_agreement verdict) {
    static const char *const names[] = {"agrees", "departs", "overflows"};
    return (unsigned)verdict <= AS_OVERFLOWS ? names[verdict] : "unknown";
}

static double compare_integers(as_host_tensor own, as_host_tensor reference, int64_t count,
                               as_comparison *row) {
    int64_t differing = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t wanted = as_integer_load(reference.data, reference.dtype, i);
        differing += as_integer_load(own.data, own.dtype, i) != wanted;
        row->largest = fmax(row->largest, fabs((double)wanted));
    }
    return differing > 0 ? (double)differing / (double)count : 0;
}

static double compare_floats(as_host_tensor own, as_host_tensor reference, int64_t count,
                             as_comparison *row) {
    double squared_error = 0;
    double squared_norm = 0;
    for (int64_t i = 0; i < count; i++) {
        double found = as_element_load(own.data, own.dtype, i);
        double wanted = as_element_load(reference.data, reference.dtype, i);
        if (!isfinite(wanted)) {
            row->nans_in_f32 += isnan(wanted) != 0;
            squared_error += found == wanted || (isnan(found) && isnan(wanted)) ? 0 : INFINITY;
            continue;
        }
        row->largest = fmax(row->largest, fabs(wanted));
        row->overflows += !isfinite(found);
        squared_error += isfinite(found) ? (found - wanted) * (found - wanted) : INFINITY;
        squared_norm += wanted * wanted;
    }
    return squared_error == 0 ? 0 : squared_norm == 0 ? INFINITY : sqrt(squared_error / squared_norm);
}

void as_compare_tensors(as_host_tensor own, as_host_tensor reference, int64_t count, double tolerance,
                        as_comparison *row) {
    double error =
        (as_dtype_is_float(own.dtype) ? compare_floats : compare_integers)(own, reference, count, row);
    row->error = fmax(row->error, error);
    row->verdict = row->overflows > 0 ? AS_OVERFLOWS : row->error > tolerance ? AS_DEPARTS : AS_AGREES;
}

static const as_comparison *find_first(const as_comparison *rows, int32_t count, as_agreement least) {
    for (int32_t i = 0; i < count; i++) {
        if (rows[i].verdict >= least) {
            return &rows[i];
        }
    }
    return NULL;
}

static const as_comparison *find_nan(const as_comparison *rows, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        if (rows[i].nans_in_f32 > 0) {
            return &rows[i];
        }
    }
    return NULL;
}

static void say_fault(const as_check *check, const as_comparison *row, as_text *text) {
    as_text_print(text, " \"%s\" (%s) is the first that ", row->name, row->fused);
    if (row->verdict == AS_OVERFLOWS) {
        as_text_print(text,
                      "overflows: %" PRId64 " of its values %s infinite or NaN, and in f32 they reach %.3g.",
                      row->overflows, row->overflows > 1 ? "are" : "is", row->largest);
    } else {
        as_text_print(text, "departs: its error is %.2g, and the tolerance %.2g.", row->error,
                      check->tolerance);
    }
}

/* The output with the largest error. A network has at least one. */
static const as_comparison *find_worst(const as_check *check) {
    const as_comparison *worst = check->outputs;
    for (int32_t i = 1; i < check->output_count; i++) {
        worst = check->outputs[i].error > worst->error ? &check->outputs[i] : worst;
    }
    return worst;
}

void as_judge_check(as_check *check, as_precision precision, const as_comparison *other_size,
                    as_text *summary) {
    const as_comparison *worst = find_worst(check);
    const as_comparison *overflow = find_first(check->layers, check->layer_count, AS_OVERFLOWS);
    const as_comparison *nan_output = find_nan(check->outputs, check->output_count);
    check->first = find_first(check->layers, check->layer_count, AS_DEPARTS);
    check->passes = worst->verdict == AS_AGREES && !overflow && !nan_output && !other_size;
    if (other_size) {
        as_text_print(summary, "In %s the size \"%s\", which depends on data, is not the %.0f of f32.",
                      as_precision_name(precision), other_size->name, other_size->largest);
    } else if (nan_output) {
        const as_comparison *source = find_nan(check->layers, check->layer_count);
        as_text_print(summary, "The output \"%s\" has NaN in f32 too, where the first is in \"%s\".",
                      nan_output->name, (source ? source : nan_output)->name);
    } else if (worst->verdict == AS_AGREES) {
        as_text_print(summary, "In %s the outputs agree with f32, to an error of %.2g.",
                      as_precision_name(precision), worst->error);
    } else {
        as_text_print(summary, "In %s the output \"%s\" departs from f32, with an error of %.2g.",
                      as_precision_name(precision), worst->name, worst->error);
    }
    if (check->first) {
        say_fault(check, check->first, summary);
    }
    if (overflow && overflow != check->first) {
        say_fault(check, overflow, summary);
    }
}
