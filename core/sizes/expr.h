/*
 * Size expressions as a call evaluates them: every size in a network is an integer function of its axes.
 *
 * A network keeps one list of them, each made from earlier ones, so a call evaluates all its sizes in one
 * pass. Equal expressions have equal indices, and constant ones are folded as they are built.
 */
#ifndef AS_SIZES_EXPR_H
#define AS_SIZES_EXPR_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/map.h"

typedef int32_t as_expr; /* an index into as_exprs.nodes */
#define AS_NONE (-1)     /* no expression, tensor or index */

typedef enum as_expr_op {
    AS_EXPR_CONSTANT, /* value */
    AS_EXPR_AXIS,     /* the axis numbered value */
    AS_EXPR_ADD,
    AS_EXPR_SUB,
    AS_EXPR_MUL,
    AS_EXPR_DIV, /* rounds down; 0 if b is 0 */
    AS_EXPR_MOD, /* takes the sign of b; 0 if b is 0 */
    AS_EXPR_MIN,
    AS_EXPR_MAX,
    AS_EXPR_EQUAL, /* 1 or 0 */
    AS_EXPR_LESS,  /* 1 or 0 */
    /* The rest work on reals, as as_real_encode gives them. Those of one operand ignore b. */
    AS_EXPR_REAL,   /* the integer a as a real */
    AS_EXPR_FLOOR,  /* the real a as an integer, rounded down */
    AS_EXPR_SINGLE, /* a, rounded to f32 */
    AS_EXPR_REAL_SQRT,
    AS_EXPR_REAL_ADD,
    AS_EXPR_REAL_MUL,
    AS_EXPR_REAL_DIV,
    AS_EXPR_OP_COUNT
} as_expr_op;

typedef struct as_expr_node {
    as_expr_op op;
    as_expr a, b;
    int64_t value;
} as_expr_node;

/* Zeroed, with `arena` set, it is empty and ready. */
typedef struct as_exprs {
    as_arena *arena;
    as_expr_node *nodes;
    int32_t count;
    as_map constants, others; /* to their indices */
    bool failed;              /* memory ran out or AS_MAX_EXPRS was passed; builders then give AS_NONE */
} as_exprs;

enum {
    AS_MAX_EXPRS = 1 << 20
};

typedef struct as_interval {
    int64_t low, high; /* both inclusive */
} as_interval;

const char *as_expr_op_name(as_expr_op op);

/*
 * An f64 that is not NaN, as an integer of the same sign and order. So negation, AS_EXPR_MIN, AS_EXPR_MAX,
 * the comparisons and intervals serve reals as they are.
 */
int64_t as_real_encode(double value);
double as_real_decode(int64_t code);

/* One operation from AS_EXPR_ADD on. False if the result passes 64 bits or is NaN. */
bool as_expr_compute(as_expr_op op, int64_t a, int64_t b, int64_t *out);
/* An interval that holds its result for all operands within a and b. Overflow saturates. */
as_interval as_expr_bound(as_expr_op op, as_interval a, as_interval b);

/* Builders. AS_NONE in gives AS_NONE out, so a caller checks `failed` once at the end. */
as_expr as_expr_constant(as_exprs *exprs, int64_t value);
as_expr as_expr_axis(as_exprs *exprs, int axis);
as_expr as_expr_binary(as_exprs *exprs, as_expr_op op, as_expr a, as_expr b);
as_expr as_expr_with(as_exprs *exprs, as_expr_op op, as_expr a, int64_t constant_b);

/* `value` may be NULL. */
bool as_expr_is_constant(const as_exprs *exprs, as_expr expr, int64_t *value);

/* Fills values[exprs->count]. False if a result passes 64 bits or is NaN. */
bool as_exprs_evaluate(const as_exprs *exprs, const int64_t *axes, int64_t *values);

/* Fills bounds[exprs->count] with intervals that hold for all axes within `axes`. Overflow saturates. */
void as_exprs_bound(const as_exprs *exprs, const as_interval *axes, as_interval *bounds);

#endif
