/*
 * Size expressions: every size in a network is an integer function of its axes.
 *
 * A network keeps one list of them, each made from earlier ones, so a call evaluates all its sizes in one
 * pass. Equal expressions have equal indices, and constant ones are folded as they are built.
 */
#ifndef AS_NETWORK_EXPR_H
#define AS_NETWORK_EXPR_H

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

/* Builders. AS_NONE in gives AS_NONE out, so a caller checks `failed` once at the end. */
as_expr as_expr_constant(as_exprs *exprs, int64_t value);
as_expr as_expr_axis(as_exprs *exprs, int axis);
as_expr as_expr_binary(as_exprs *exprs, as_expr_op op, as_expr a, as_expr b);
as_expr as_expr_with(as_exprs *exprs, as_expr_op op, as_expr a, int64_t constant_b);

/* `value` may be NULL. */
bool as_expr_is_constant(const as_exprs *exprs, as_expr expr, int64_t *value);

/* Fills values[exprs->count]. False if a result passes 64 bits. */
bool as_exprs_evaluate(const as_exprs *exprs, const int64_t *axes, int64_t *values);

/* Fills bounds[exprs->count] with intervals that hold for all axes within `axes`. Overflow saturates. */
void as_exprs_bound(const as_exprs *exprs, const as_interval *axes, as_interval *bounds);

#endif
