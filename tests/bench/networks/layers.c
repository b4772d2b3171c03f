/*
 * Where a network's time goes:  bench_networks_layers MODEL.onnx VARIANTS [--compile-only] AXIS...
 *
 * At one size and in f16, it checks and times the VARIANTS most promising variants of each distinct layer,
 * warm and by repeated launches, as in a network, and prints the best candidate beside the layer's floor.
 */
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "anyshape/model.h"
#include "core/ops/conv.h"
#include "native/runtime/trial/preload.h"
#include "native/runtime/trial/trial.h"

enum {
    COPIES = 8
};

typedef struct profile {
    as_device *device;
    as_lab *lab;
    as_network *network;
    int32_t max_variants;
    bool compile_only;
    int64_t axes[AS_MAX_AXES];
    int64_t *values;
    as_choices choices;
    double total_us, total_floor_us;
} profile;

static void list_candidates(profile *run, const as_layer *layer, int64_t *sizes) {
    as_layer_sizes(layer, run->values, sizes);
    as_needs given = {AS_FULL_ALIGNMENT_BYTES, as_layer_index_width(run->network, layer, run->values)};
    as_list_candidates(&(as_problem){layer, &run->device->target, sizes}, given, run->max_variants,
                       &run->choices);
}

static void compile_all(profile *run) {
    as_preload preload = {0};
    for (int32_t i = 0; i < run->network->layer_count; i++) {
        const as_layer *layer = &run->network->layers[i];
        int64_t sizes[AS_MAX_SIZES];
        list_candidates(run, layer, sizes);
        as_choice reference = as_reference_choice(layer, &run->device->target);
        for (int32_t j = 0; layer->twin == i && j <= run->choices.count; j++) {
            as_preload_add(&preload, layer, j == 0 ? &reference.variant : &run->choices.items[j - 1].variant);
        }
    }
    as_preload_run(&preload, run->device);
}

static as_status time_choice(const profile *run, as_trial *trial, as_choice *choice, as_error *error) {
    as_runner runner;
    as_measurement time;
    AS_TRY(as_trial_enter(trial, choice, &runner, error));
    AS_TRY(as_trial_check(trial, &runner, NULL, error));
    AS_TRY(as_trial_repeat(trial, COPIES, &runner, error));
    AS_TRY(runner.run(runner.context, error));
    AS_TRY(as_lab_time(run->lab, &runner, &(as_stopwatch){.repeats = 5, .budget_us = 2000}, &time, error));
    choice->us = time.us;
    return AS_OK;
}

static void describe_layer(const as_layer *layer, const int64_t *sizes, char *text, size_t capacity) {
    if (!as_layer_is_conv(layer)) {
        snprintf(text, capacity, "%s", layer->op->name);
        return;
    }
    as_geometry g = as_layer_geometry(layer);
    snprintf(text, capacity,
             "%s c=%" PRId64 " k=%" PRId64 " g=%" PRId64 " %" PRId64 "x%" PRId64 " stride=%" PRId64
             " dil=%" PRId64 " x=%" PRId64 "x%" PRId64,
             g.pass == AS_FORWARD ? "fwd" : "dgrad", g.c, g.k, g.groups, g.r, g.s, g.stride_w, g.dilation_w,
             sizes[AS_CONV_H], sizes[AS_CONV_W]);
}

static void print_row(profile *run, int32_t index, const int64_t *sizes, const as_choice *best) {
    const as_layer *layer = &run->network->layers[index];
    const as_target *target = &run->device->target;
    int count = 0;
    for (int32_t i = 0; i < run->network->layer_count; i++) {
        count += run->network->layers[i].twin == index;
    }
    double flops = layer->op->flops ? layer->op->flops(layer, sizes) : 0;
    double floor_us = fmax(flops / target->flops_per_us[layer->precision],
                           as_layer_bytes(run->network, layer, run->values) / target->bytes_per_us);
    char shape[128];
    char choice[192];
    describe_layer(layer, sizes, shape, sizeof shape);
    as_choice_describe(best, choice, sizeof choice);
    printf("%4d %2dx %8.2f %7.2f  %-54s %-22s %s\n", index, count, best->us, floor_us, shape, layer->fused,
           choice);
    run->total_us += count * best->us;
    run->total_floor_us += count * floor_us;
}

/* A candidate that fails is reported, and the rest go on. */
static as_status time_layer(profile *run, int32_t index, bool *all_right, as_error *error) {
    int64_t sizes[AS_MAX_SIZES];
    list_candidates(run, &run->network->layers[index], sizes);
    as_trial *trial;
    AS_TRY(as_trial_create(run->lab, run->network, index, run->axes,
                           &(as_trial_options){.reference_flops = 1e8}, &trial, error));
    as_choice best = {.us = INFINITY};
    for (int32_t i = 0; i < run->choices.count; i++) {
        as_choice *choice = &run->choices.items[i];
        if (time_choice(run, trial, choice, error) != AS_OK) {
            char text[192];
            as_choice_describe(choice, text, sizeof text);
            printf("%4d FAILED %s: %s\n", index, text, error->message);
            *all_right = false;
        } else if (choice->us < best.us) {
            best = *choice;
        }
    }
    if (best.variant.family) {
        print_row(run, index, sizes, &best);
    }
    as_trial_destroy(trial);
    return AS_OK;
}

static as_status run_profile(profile *run, const char *path, as_error *error) {
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = AS_PRECISION_F16;
    AS_TRY(as_network_from_onnx(path, &options, &run->network, error));
    run->values = AS_NEW(&run->network->arena, int64_t, (size_t)run->network->exprs.count);
    AS_TRY(run->values ? as_network_evaluate(run->network, run->axes, run->values, error)
                       : as_fail_memory(error));
    AS_TRY(as_device_open("auto", NULL, &run->device, error));
    compile_all(run);
    if (run->compile_only) {
        return AS_OK;
    }
    AS_TRY(as_lab_create(run->device, &run->lab, error));
    printf("%s on %s\nlayer          us   floor\n", path, as_device_name(run->device));
    bool all_right = true;
    for (int32_t i = 0; i < run->network->layer_count; i++) {
        AS_TRY(run->network->layers[i].twin == i ? time_layer(run, i, &all_right, error) : AS_OK);
    }
    printf("all %3dx %8.1f %7.1f\n", run->network->layer_count, run->total_us, run->total_floor_us);
    return all_right ? AS_OK : as_fail(error, AS_WRONG_RESULT, "", "some candidates failed");
}

/* Gives the model's path, or NULL for wrong usage. */
static const char *parse_command(int argc, char **argv, profile *run) {
    static const struct option known[] = {{"compile-only", no_argument, NULL, 'c'}, {0}};
    int letter = 0;
    while ((letter = getopt_long(argc, argv, "", known, NULL)) == 'c') {
        run->compile_only = true;
    }
    char **operands = argv + optind;
    int axis_count = argc - optind - 2;
    if (letter != -1 || axis_count < 0 || axis_count > AS_MAX_AXES) {
        return NULL;
    }
    run->max_variants = (int32_t)as_clamp(strtol(operands[1], NULL, 10), 1, AS_MAX_LISTED_VARIANTS);
    for (int axis = 0; axis < axis_count; axis++) {
        run->axes[axis] = strtoll(operands[2 + axis], NULL, 10);
    }
    return operands[0];
}

int main(int argc, char **argv) {
    static profile run;
    const char *model = parse_command(argc, argv, &run);
    if (!model) {
        fprintf(stderr, "usage: %s MODEL.onnx VARIANTS [--compile-only] AXIS...\n", argv[0]);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    as_error error;
    as_status status = run_profile(&run, model, &error);
    if (status != AS_OK) {
        fprintf(stderr, "%s\n", error.message);
    }
    as_lab_destroy(run.lab);
    as_network_free(run.network);
    as_device_close(run.device);
    return status != AS_OK;
}
