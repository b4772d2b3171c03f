/* Measuring one row. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "core/base/dtype.h"
#include "native/cli/bench/bench.h"
#include "native/cli/conv_spec.h"
#include "native/runtime/trial/preload.h"
#include "native/system/clock.h"

enum {
    MAX_CONV_EXPRS = 256
};

static as_status evaluate_row(bench_row *row, as_error *error) {
    const as_layer *layer = &row->network->layers[0];
    int64_t values[MAX_CONV_EXPRS];
    AS_TRY(as_network_evaluate(row->network, row->axes, values, error));
    as_layer_sizes(layer, values, row->sizes);
    row->index = as_layer_index_width(row->network, layer, values);
    row->bytes = as_layer_bytes(row->network, layer, values);
    row->flops = layer->op->flops(layer, row->sizes);
    return AS_OK;
}

as_status bench_open_row(const cli *context, bench_row *row, as_error *error) {
    as_conv conv = row->conv;
    bool one_dimensional = conv.height == 1 && conv.filter[0] == 1;
    row->axes[0] = conv.batch;
    row->axes[1] = one_dimensional ? conv.width : conv.height;
    row->axes[2] = conv.width;
    conv.batch = conv.width = AS_ANY;
    conv.height = one_dimensional ? 1 : AS_ANY;
    as_status status = as_network_from_conv(&conv, &row->network, error);
    if (status == AS_OK) {
        status = evaluate_row(row, error);
    }
    if (status != AS_OK) {
        return as_fail(error, status, row->name, "%s: %s", row->name, error->message);
    }
    if (cli_flag(context, "--as-network") && conv.pass != AS_BACKWARD_FILTER) {
        as_layer *layer = &row->network->layers[0];
        layer->sizes_from_table = layer->cache_is_warm = true;
        layer->caller_operands = 0;
        layer->constant_operands = 1u << AS_OPERAND_B;
    }
    return AS_OK;
}

void bench_compile(bench *run, const bench_rows *rows) {
    as_device *device = run->context->device;
    as_preload preload = {0};
    for (int32_t i = 0; i < rows->count; i++) {
        const bench_row *row = &rows->items[i];
        const as_layer *layer = &row->network->layers[0];
        as_list_candidates(&(as_problem){layer, &device->target, row->sizes},
                           (as_needs){AS_VECTOR_BYTES, row->index}, run->max_variants, run->choices);
        for (int32_t c = 0; c < run->choices->count; c++) {
            as_preload_add(&preload, layer, &run->choices->items[c].variant);
        }
        as_choice reference = as_reference_choice(layer, &device->target);
        as_preload_add(&preload, layer, &reference.variant);
    }
    double start_us = as_clock_us();
    if (as_device_is_gpu(device)) {
        fprintf(stderr, "loading %d kernels\n", preload.count);
    }
    as_preload_run(&preload, device);
    if (device->compilations > 0) {
        fprintf(stderr, "compiled %" PRId64 " of them in %.1f s\n", (int64_t)device->compilations,
                (as_clock_us() - start_us) / 1e6);
    }
}

/* Whether trying the layer's candidates is enough work to bring a GPU to its power limit. */
static bool is_heavy(const as_trial *trial) {
    const double heavy_us = 150;
    const as_target *target = trial->problem.target;
    double flops = trial->layer->op->flops(trial->layer, trial->sizes);
    return fmax(trial->bytes / target->bytes_per_us, flops / target->flops_per_us[trial->layer->precision]) >
           heavy_us;
}

as_timing_rules bench_rules(const as_trial *trial) {
    const as_device *device = trial->lab->device;
    as_timing_rules rules = as_default_timing_rules(device, trial->layer);
    rules.stopwatch = (as_stopwatch){.cold = !trial->layer->cache_is_warm,
                                     .repeats = 21,
                                     .budget_us = as_device_is_gpu(device) ? 10e3 : 100e3,
                                     .rested = as_device_is_gpu(device) && is_heavy(trial)};
    return rules;
}

as_status bench_best_choice(bench *run, as_trial *trial, as_choice *best, as_result *result,
                            int32_t *failures, as_error *error) {
    as_timing_rules final = bench_rules(trial);
    as_timing_rules heat = final;
    heat.stopwatch.repeats = 5;
    heat.stopwatch.rested = false;
    double best_us = 0;
    as_list_candidates(&trial->problem, trial->given, run->max_variants, run->choices);
    for (int32_t i = 0; i < run->choices->count; i++) {
        const as_choice *choice = &run->choices->items[i];
        char name[256];
        as_choice_describe(choice, name, sizeof name);
        heat.stopwatch.give_up_us = 1.3 * best_us;
        as_status status = as_measure_choice(trial, choice, &heat, result, error);
        if (status != AS_OK) {
            fprintf(stderr, "    FAILED %s: %s\n", name, error->message);
            *failures += status != AS_OUT_OF_MEMORY;
            if (!as_lab_survived(trial->lab, status)) {
                return status;
            }
            continue;
        }
        if (run->shows_candidates) {
            fprintf(stderr, "    %9.1f us (estimate %7.1f)  %s\n", result->time.us, choice->us, name);
        }
        if (best_us == 0 || result->time.us < best_us) {
            best_us = result->time.us;
            *best = *choice;
        }
    }
    *result = (as_result){0};
    return best_us > 0 ? as_measure_choice(trial, best, &final, result, error) : AS_OK;
}

as_status bench_measure_row(bench *run, as_lab *lab, bench_row *row, bool thorough, as_error *error) {
    as_trial_options options = as_default_trial_options(lab->device);
    as_trial *trial;
    as_choice best;
    as_result result;
    as_status status = as_trial_create(lab, row->network, 0, row->axes, &options, &trial, error);
    if (status == AS_OK) {
        status = bench_best_choice(run, trial, &best, &result, &row->failures, error);
    }
    if (status == AS_OK && result.time.us > 0) {
        row->own_us = result.time.us;
        row->error = result.verdict.error;
        as_choice_describe(&best, row->kernel, sizeof row->kernel);
    }
    if (status == AS_OK && run->peer) {
        as_timing_rules rules = bench_rules(trial);
        status = run->peer->measure(run->peer_state, trial, &rules, thorough, &row->peer, error);
    }
    as_trial_destroy(trial);
    if (status != AS_OK) {
        return as_fail(error, status, row->name, "%s %s %s: %s", row->name, cli_pass_names[row->conv.pass],
                       as_precision_name(row->conv.precision), error->message);
    }
    return AS_OK;
}
