/* The cost of an input beside that of one ten times as large. */
#ifndef AS_TESTS_BENCH_SCALING_H
#define AS_TESTS_BENCH_SCALING_H

#include "tests/limits/cost.h"

/* One way in which an input can grow. */
typedef struct dimension {
    const char *name;
    as_text (*make)(int32_t count);
    consumer *consume; /* must give AS_OK */
    int32_t count;     /* of the smaller input; enough to take some milliseconds */
} dimension;

/* A whole benchmark: prints a row for each dimension, or for those whose names contain an argument. */
int scaling_main(const dimension *dimensions, size_t dimension_count, int argc, char **argv);

#endif
