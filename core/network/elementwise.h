/* The element-wise operations, each of which is a row of elementwise.def. */
#ifndef AS_NETWORK_ELEMENTWISE_H
#define AS_NETWORK_ELEMENTWISE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum as_elementwise {
#define AS_ELEMENTWISE(enumerator, ...) enumerator,
#include "core/network/elementwise.def"
#undef AS_ELEMENTWISE
    AS_EW_COUNT
} as_elementwise;

/* One step of an epilogue. */
typedef struct as_operation {
    as_elementwise op;
    int32_t a, b; /* indices of earlier operations, 0 where unused; for AS_EW_SIDE, `a` is the side's index */
    float x, y;   /* parameters, such as a leaky ReLU's slope */
} as_operation;

/* The ONNX attribute that gives a parameter. Without a name, the ONNX operator has no such parameter. */
typedef struct as_elementwise_attribute {
    const char *name;
    float default_value;
} as_elementwise_attribute;

typedef struct as_elementwise_row {
    const char *name; /* in plans, and in the names of the devices' functions */
    /*
     * The ONNX operator that is exactly this operation when it has `arity` inputs, or NULL. It is NULL
     * too where the operator needs more than that to import: Gelu and Mod, whose attributes choose between
     * rows, and Clip, whose parameters are inputs.
     */
    const char *onnx_op;
    as_elementwise_attribute x, y;
    int arity;         /* how many of the operands a and b it reads */
    bool is_predicate; /* it gives 1 or 0, for what ONNX types as a boolean */
    bool cancels;      /* near a root, float32 results have a small absolute error but a large relative one */
    bool takes_floats, takes_integers; /* whether the row has each definition */
} as_elementwise_row;

const as_elementwise_row *as_elementwise_info(as_elementwise op);
const char *as_elementwise_name(as_elementwise op);
int as_elementwise_arity(as_elementwise op);
bool as_elementwise_takes_floats(as_elementwise op);
bool as_elementwise_takes_integers(as_elementwise op);

/* The operation whose onnx_op this is, or AS_EW_COUNT if there is none. */
as_elementwise as_elementwise_from_onnx(const char *onnx_op);

/* The definition on floats. It ignores the operands and parameters that it does not have. */
double as_elementwise_apply(as_elementwise op, double a, double b, double x, double y);

/* The definition on integers, for which x and y go through as_integer_from_double. 0 if there is none. */
int64_t as_elementwise_integer(const as_operation *operation, int64_t a, int64_t b);
/* The same for `count` elements. */
void as_elementwise_integers(const as_operation *operation, int64_t *to, const int64_t *a, const int64_t *b,
                             int64_t count);

#endif
