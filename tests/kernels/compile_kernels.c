/*
 * Compiles the variants of one convolution with no GPU, and prints each one's estimate, registers and spills.
 *
 *   compile_kernels CONV [BATCH HEIGHT WIDTH] [--family NAME] [--arch 80] [--first N] [--network]
 *                   [--keep FOLDER]
 *
 * --keep leaves the machine code and the generated constants in the folder, for a disassembler.
 */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/dispatch/choice.h"
#include "native/cuda/compiler.h"
#include "native/cuda/driver.h"
#include "native/system/clock.h"
#include "native/system/file.h"
#include "tests/support/conformance.h"
#include "tests/support/sizes.h"
#include "tests/support/targets.h"

static as_nvrtc nvrtc;

typedef struct command {
    const char *conv, *family, *folder;
    int64_t sizes[3];
    long architecture, limit;
    bool in_network;
} command;

static _Noreturn void exit_with_usage(void) {
    fprintf(stderr, "usage: compile_kernels CONV [BATCH HEIGHT WIDTH] [--family NAME] [--arch 80] "
                    "[--first N] [--network] [--keep FOLDER]\n");
    exit(2);
}

static command parse_command(int argc, char **argv) {
    static const struct option known[] = {
        {"family", required_argument, NULL, 'f'}, {"arch", required_argument, NULL, 'a'},
        {"first", required_argument, NULL, 'l'},  {"keep", required_argument, NULL, 'k'},
        {"network", no_argument, NULL, 'n'},      {0}};
    command c = {.sizes = {64, 64, 64}, .architecture = 90, .limit = 1000};
    for (int letter = 0; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (letter) {
        case 'f':
            c.family = optarg;
            break;
        case 'a':
            c.architecture = strtol(optarg, NULL, 10);
            break;
        case 'l':
            c.limit = strtol(optarg, NULL, 10);
            break;
        case 'k':
            c.folder = optarg;
            break;
        case 'n':
            c.in_network = true;
            break;
        default:
            exit_with_usage();
        }
    }
    if (argc - optind != 1 && argc - optind != 4) {
        exit_with_usage();
    }
    c.conv = argv[optind++];
    for (int i = 0; optind + i < argc; i++) {
        c.sizes[i] = strtoll(argv[optind + i], NULL, 10);
    }
    return c;
}

static void keep(const char *folder, int number, const char *ending, const as_text *text) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.%s", folder, number, ending);
    CHECK_OK(as_folder_create(folder, &test_error));
    CHECK_OK(as_file_replace(path, text->data, text->bytes, false, &test_error));
}

static void print_report(char *report, bool whole) {
    for (char *line = strtok(report, "\n"); line; line = strtok(NULL, "\n")) {
        if (whole || !strstr(line, "ptxas info") || strstr(line, "Used") || strstr(line, "Performance")) {
            printf("    %s\n", line);
        }
    }
}

static bool compile(const as_problem *problem, const as_variant *variant, const char *folder, int number) {
    as_policies policies;
    as_variant_policies(problem, variant, &policies);
    for (int32_t i = 0; i < policies.count; i++) {
        char name[512];
        as_choice choice = {*variant, policies.items[i], 0};
        as_choice_describe(&choice, name, sizeof name);
        printf("%d: %s: estimate %.1f us\n", number, name,
               variant->family->estimate_us(problem, variant, &choice.policy));
    }
    as_source source;
    as_text cubin = {0};
    as_text report = {0};
    CHECK_OK(as_source_for(&nvrtc, &(as_module_request){.layer = problem->layer, .variant = variant},
                           problem->target, &source, &test_error));
    clock_t start = clock();
    bool compiled = as_compile(&source, &cubin, &report, &test_error) == AS_OK;
    printf("    %s in %.2f s of CPU time\n", compiled ? "compiled" : "FAILED",
           (double)(clock() - start) / CLOCKS_PER_SEC);
    print_report(report.data, !compiled);
    if (folder) {
        keep(folder, number, "cubin", &cubin);
        keep(folder, number, "config.cuh", &source.config);
    }
    as_text_release(&source.config);
    as_text_release(&cubin);
    as_text_release(&report);
    return compiled;
}

int main(int argc, char **argv) {
    command c = parse_command(argc, argv);
    CHECK_OK(as_nvrtc_choose(CUDA_VERSION, 80, NULL, &nvrtc, &test_error));
    as_network *network = conv_case_network(&(conv_case){c.conv, .in_network = c.in_network});
    const as_layer *layer = &network->layers[0];
    int64_t axes[3];
    for (int i = 0, count = 0; i < 3; i++) {
        axes[count] = c.sizes[i];
        count += !(layer->fixed_mask >> i & 1);
    }
    layer_call call = test_layer_call(network, 0, axes);
    as_target target = test_cuda_target((int)c.architecture);
    const as_problem problem = {layer, &target, call.sizes};
    int number = 0;
    int failures = 0;
    for (int32_t f = 0; f < as_family_count(); f++) {
        const as_family *family = as_family_at(f);
        as_variants variants;
        as_list_variants(family, &problem, call.index, &variants);
        bool wanted = c.family ? strncmp(family->name, c.family, strlen(c.family)) == 0
                               : family->role == AS_FAMILY_TUNED;
        for (int32_t v = 0; v < variants.count && wanted && number < c.limit; v++) {
            failures += !compile(&problem, &variants.items[v], c.folder, number++);
        }
    }
    as_network_free(network);
    return failures > 0 || number == 0;
}
