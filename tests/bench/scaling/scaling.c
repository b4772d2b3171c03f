#include "tests/bench/scaling/scaling.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    REPEATS = 3,
    GROWTH = 10
};

/* The least time of a few runs, as other work on the machine only adds to it. */
static cost measure(const dimension *grown, int32_t count, double *input_mb) {
    as_text input = grown->make(count);
    cost least = {.cpu_ms = INFINITY};
    check_context("%s: %d", grown->name, count);
    for (int i = 0; i < REPEATS; i++) {
        cost spent = cost_of(grown->consume, &input, (caps){.megabytes = 4000, .cpu_seconds = 60});
        CHECK_OK(spent.status);
        least = spent.cpu_ms < least.cpu_ms ? spent : least;
    }
    *input_mb = (double)input.bytes / 1e6;
    as_text_release(&input);
    return least;
}

static void print_row(const dimension *grown) {
    double input_mb;
    cost smaller = measure(grown, grown->count, &input_mb);
    cost larger = measure(grown, GROWTH * grown->count, &input_mb);
    printf("%-44s %10d %8.1f %8.1f %8.1f %6.1f", grown->name, GROWTH * grown->count, input_mb, larger.cpu_ms,
           larger.peak_mb, larger.cpu_ms / smaller.cpu_ms);
    /* Below a megabyte, what is resident is mostly code. */
    if (larger.peak_mb >= 1 && smaller.peak_mb > 0) {
        printf(" %6.1f\n", larger.peak_mb / smaller.peak_mb);
    } else {
        printf(" %6s\n", "-");
    }
}

static bool is_chosen(const char *name, int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strstr(name, argv[i])) {
            return true;
        }
    }
    return argc < 2;
}

int scaling_main(const dimension *dimensions, size_t dimension_count, int argc, char **argv) {
    printf("The cost of each input, and how many times that of one with a tenth of the count.\n");
    printf("%-44s %10s %8s %8s %8s %6s %6s\n", "", "count", "input MB", "CPU ms", "peak MB", "time",
           "memory");
    for (size_t i = 0; i < dimension_count; i++) {
        if (is_chosen(dimensions[i].name, argc, argv)) {
            print_row(&dimensions[i]);
        }
    }
    return 0;
}
