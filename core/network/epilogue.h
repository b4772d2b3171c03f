/*
 * An epilogue is a short element-wise program that a layer applies to each result before storing it. Besides
 * that result it may read side operands, such as a bias or a residual. CUDA kernels get it as generated
 * source, and CPU kernels interpret it. It holds only numbers, so no text from a model reaches a compiler.
 */
#ifndef AS_NETWORK_EPILOGUE_H
#define AS_NETWORK_EPILOGUE_H

#include <stdint.h>

#include "core/network/elementwise.h"

enum {
    AS_MAX_OPERATIONS = 32,
    AS_MAX_SIDES = 4
};

typedef enum as_side_kind {
    AS_SIDE_FULL,    /* an element for each result, laid out as the operator says: for a convolution, as its
                        output */
    AS_SIDE_CHANNEL, /* an element for each channel of the output */
    AS_SIDE_PIXEL    /* an element for each run of the epilogue's `pixel_length` results, as a mask has */
} as_side_kind;

/* Zeroed, it passes the value on unchanged. */
typedef struct as_epilogue {
    int32_t operation_count, side_count;
    as_operation operations[AS_MAX_OPERATIONS]; /* operations[0] is AS_EW_VALUE */
    as_side_kind sides[AS_MAX_SIDES];
    int32_t pixel_length; /* 0 unless a side goes by pixel */
    int32_t out;          /* the operation whose result goes to the operand "out" */
    int32_t out2;         /* the one whose result goes to "out2", if the layer has that operand */
} as_epilogue;

/* Appends an operation and makes it `out`. Gives its index, or -1 if the epilogue is full. */
int32_t as_epilogue_append(as_epilogue *epilogue, as_operation operation);

/* Evaluates the epilogue in float64: results[0] is `out` and results[1] is `out2`. */
void as_epilogue_apply(const as_epilogue *epilogue, double value, const double *sides, double results[2]);

#endif
