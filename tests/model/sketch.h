/* Small networks from a few lines of text, and running them. */
#ifndef AS_TESTS_MODEL_SKETCH_H
#define AS_TESTS_MODEL_SKETCH_H

#include "anyshape/model.h"
#include "core/network/network.h"
#include "tests/support/device.h"

/*
 * Statements end with ";":
 *
 *   input x n,8,h,w                      an input
 *   y = Conv x ~4,8,3,3 pads=1,1,1,1     a node. Its operands are names, "_" for none, or constants:
 *                                        ~DIMS random, 1,2 integers, 0.5,2.0 floats, and #2 or #0.5 scalars.
 *   output y
 */
as_status sketch(const char *text, const as_model_options *options, as_network **out);
as_network *sketch_at(const char *text, as_precision precision);

typedef struct result {
    as_port port;
    double *values; /* the caller frees them */
} result;

/* The last output. Every input holds the start of `data`, or if that is NULL seeded values. */
result run_network(as_network *network, as_device *device, const int64_t *axes, const float *data);

/* ||got - want|| / ||want||, which is 0 for no elements. */
double relative_error(const result *got, const double *want);

#endif
