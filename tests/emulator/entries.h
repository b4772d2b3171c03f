/* Finds the kernels in preprocessed CUDA source. */
#ifndef AS_EMULATOR_ENTRIES_H
#define AS_EMULATOR_ENTRIES_H

#include <stdio.h>

/* Blanks __global__ and its attributes in `source`, and writes each kernel's emulated_entry to `out`. */
void describe_entries(char *source, FILE *out);

#endif
