/* The names of one graph while it is imported, and the order in which its nodes can be. */
#ifndef AS_IMPORT_SCOPE_H
#define AS_IMPORT_SCOPE_H

#include "core/base/text.h"
#include "core/import/model.h"
#include "core/ir/ir.h"

typedef enum as_name_state {
    AS_NAME_PENDING,
    AS_NAME_DEFINED, /* its value is NULL for an input that a function's caller leaves out */
    AS_NAME_OMITTED, /* an optional output that anyshape does not compute */
    AS_NAME_LOST     /* it follows from a node that is unsupported */
} as_name_state;

typedef struct as_name {
    const char *name;
    const as_literal *literal; /* a constant's */
    const as_model_node *node; /* that makes it */
    as_name_state state;
    as_value *value;
} as_name;

typedef struct as_scope {
    const as_model_graph *graph;
    struct as_scope *outer; /* whose names it can read too, or NULL */
    as_name *names;         /* sorted: a hash table would let a file choose its collisions */
    int64_t name_count;
    unsigned char *progress; /* by node */
    int32_t next_node;
    as_text waiting; /* a stack of nodes' numbers */
} as_scope;

/* Lists the graph's names. A name that it defines twice is a fault. Close it in any case. */
void as_scope_open(as_ir *ir, as_scope *scope, const as_model_graph *graph, as_scope *outer);
void as_scope_close(as_scope *scope);

/* In this scope or one around it. NULL if nothing has this name. */
as_name *as_scope_find(const as_scope *scope, const char *name);

/*
 * The next node in the file's order, unless one that it reads comes later and has not been given yet. NULL at
 * the end, and after a fault, which nodes that read each other are.
 */
const as_model_node *as_scope_next_node(as_ir *ir, as_scope *scope);

#endif
