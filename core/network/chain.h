/*
 * A chain is a short element-wise program that a layer applies to each result before storing it.
 * CUDA kernels get it as generated source, CPU kernels interpret it. It holds numbers only, never names.
 */
#ifndef AS_NETWORK_CHAIN_H
#define AS_NETWORK_CHAIN_H

#include <stdbool.h>
#include <stdint.h>

enum {
    AS_MAX_LINKS = 32,
    AS_MAX_SIDES = 4
};

/* Their numbers are part of a network's fingerprint, which plans hold, so new ones go last. */
typedef enum as_link_op {
    AS_LINK_VALUE,    /* the layer's own result, such as a convolution's sum */
    AS_LINK_SIDE,     /* the matching element of side operand number a */
    AS_LINK_CONSTANT, /* x */
    AS_LINK_ADD,      /* from here to AS_LINK_PRELU, of links a and b */
    AS_LINK_SUB,
    AS_LINK_MUL,
    AS_LINK_DIV,
    AS_LINK_POW,
    AS_LINK_MIN, /* MIN, MAX, RELU and CLIP pass NaN on */
    AS_LINK_MAX,
    AS_LINK_PRELU, /* a < 0 ? a * b : a */
    AS_LINK_NEG,   /* from here to AS_LINK_SOFTPLUS, of link a */
    AS_LINK_SQRT,
    AS_LINK_EXP,
    AS_LINK_SIN,
    AS_LINK_ERF,
    AS_LINK_TANH,
    AS_LINK_SIGMOID,
    AS_LINK_RELU,
    AS_LINK_LEAKY_RELU,   /* slope x */
    AS_LINK_ELU,          /* alpha x */
    AS_LINK_CLIP,         /* min(max(a, x), y) */
    AS_LINK_HARD_SIGMOID, /* clip(x * a + y, 0, 1) */
    AS_LINK_HARD_SWISH,
    AS_LINK_GELU,
    AS_LINK_GELU_TANH,
    AS_LINK_LOG,
    AS_LINK_SOFTPLUS,
    AS_LINK_LESS,  /* from here on, of links a and b: 1 or 0 */
    AS_LINK_EQUAL, /* 1 or 0 */
    AS_LINK_MASK,  /* a != 0 ? b : 0, even if b is not finite */
    AS_LINK_OP_COUNT
} as_link_op;

typedef struct as_link {
    as_link_op op;
    int32_t a, b; /* earlier links; 0 where unused */
    float x, y;
} as_link;

typedef enum as_side_kind {
    AS_SIDE_FULL,   /* an element for each result, laid out as the operator says: for a convolution, as its
                       output */
    AS_SIDE_CHANNEL /* an element for each channel of the output */
} as_side_kind;

/* Zeroed, it passes the value on unchanged. */
typedef struct as_chain {
    int32_t link_count, side_count;
    as_link links[AS_MAX_LINKS]; /* links[0] is AS_LINK_VALUE */
    as_side_kind sides[AS_MAX_SIDES];
    int32_t out;  /* the link that goes to the operand "out" */
    int32_t out2; /* the link that goes to "out2", if the layer has that operand */
} as_chain;

const char *as_link_op_name(as_link_op op);
/* How many earlier links the operation reads: 0, 1 or 2. */
int as_link_op_arity(as_link_op op);

/* Appends a link and makes it `out`. Gives its index, or -1 if the chain is full. */
int32_t as_chain_append(as_chain *chain, as_link link);

/* The definition of each operation, in float64: results[0] is `out` and results[1] is `out2`. */
void as_chain_apply(const as_chain *chain, double value, const double *sides, double results[2]);

#endif
