/*
 * The reference kernels do not write to `out`. For the elements 0, split, 2 * split and so on it writes the
 * epilogue's two results to its workspace, as pairs of doubles, so that a check of a large layer can be a
 * sample.
 */
#ifndef AS_FAMILIES_CONV_GENERAL_H
#define AS_FAMILIES_CONV_GENERAL_H

#include "core/families/family.h"

int64_t as_conv_output_elements(const as_layer *layer, const int64_t *sizes);

/* The elements, or samples, in a tile. */
int64_t as_conv_general_tile(const as_layer *layer);

#endif
