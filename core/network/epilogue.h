/*
 * A chain is a short element-wise program that a layer applies to each result before storing it.
 * CUDA kernels get it as generated source, CPU kernels interpret it. It holds numbers only, never names.
 */
#ifndef AS_NETWORK_EPILOGUE_H
#define AS_NETWORK_EPILOGUE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    AS_MAX_OPERATIONS = 32,
    AS_MAX_SIDES = 4
};

/* Their numbers are part of a network's fingerprint, which plans hold, so new ones go last. */
typedef enum as_elementwise {
    AS_EW_VALUE,    /* the layer's own result, such as a convolution's sum */
    AS_EW_SIDE,     /* the matching element of side operand number a */
    AS_EW_CONSTANT, /* x */
    AS_EW_ADD,      /* from here to AS_EW_PRELU, of links a and b */
    AS_EW_SUB,
    AS_EW_MUL,
    AS_EW_DIV,
    AS_EW_POW,
    AS_EW_MIN, /* MIN, MAX, RELU and CLIP pass NaN on */
    AS_EW_MAX,
    AS_EW_PRELU, /* a < 0 ? a * b : a */
    AS_EW_NEG,   /* from here to AS_EW_SOFTPLUS, of link a */
    AS_EW_SQRT,
    AS_EW_EXP,
    AS_EW_SIN,
    AS_EW_ERF,
    AS_EW_TANH,
    AS_EW_SIGMOID,
    AS_EW_RELU,
    AS_EW_LEAKY_RELU,   /* slope x */
    AS_EW_ELU,          /* alpha x */
    AS_EW_CLIP,         /* min(max(a, x), y) */
    AS_EW_HARD_SIGMOID, /* clip(x * a + y, 0, 1) */
    AS_EW_HARD_SWISH,
    AS_EW_GELU,
    AS_EW_GELU_TANH,
    AS_EW_LOG,
    AS_EW_SOFTPLUS,
    AS_EW_LESS,  /* from here on, of links a and b: 1 or 0 */
    AS_EW_EQUAL, /* 1 or 0 */
    AS_EW_MASK,  /* a != 0 ? b : 0, even if b is not finite */
    AS_EW_COUNT
} as_elementwise;

typedef struct as_operation {
    as_elementwise op;
    int32_t a, b; /* earlier links; 0 where unused */
    float x, y;
} as_operation;

typedef enum as_side_kind {
    AS_SIDE_FULL,   /* an element for each result, laid out as the operator says: for a convolution, as its
                       output */
    AS_SIDE_CHANNEL /* an element for each channel of the output */
} as_side_kind;

/* Zeroed, it passes the value on unchanged. */
typedef struct as_epilogue {
    int32_t operation_count, side_count;
    as_operation operations[AS_MAX_OPERATIONS]; /* operations[0] is AS_EW_VALUE */
    as_side_kind sides[AS_MAX_SIDES];
    int32_t out;  /* the link that goes to the operand "out" */
    int32_t out2; /* the link that goes to "out2", if the layer has that operand */
} as_epilogue;

const char *as_elementwise_name(as_elementwise op);
/* How many earlier links the operation reads: 0, 1 or 2. */
int as_elementwise_arity(as_elementwise op);

/* Appends a link and makes it `out`. Gives its index, or -1 if the chain is full. */
int32_t as_epilogue_append(as_epilogue *chain, as_operation link);

/* The definition of each operation, in float64: results[0] is `out` and results[1] is `out2`. */
void as_epilogue_apply(const as_epilogue *chain, double value, const double *sides, double results[2]);

#endif
