/* The named values of a graph. */
#ifndef AS_MODEL_NAMES_H
#define AS_MODEL_NAMES_H

#include "core/model/call.h"

typedef enum as_name_state {
    AS_NAME_UNDEFINED,
    AS_NAME_LITERAL, /* a constant that no node has read yet */
    AS_NAME_DEFINED,
    AS_NAME_OMITTED, /* an optional output that anyshape does not compute */
    AS_NAME_LOST     /* it follows from a node that is unsupported */
} as_name_state;

typedef struct as_name {
    const char *name;
    as_name_state state;
    const as_literal *literal;
    const as_graph_node *node; /* that makes it */
    as_value value;
} as_name;

typedef struct as_names {
    as_name *items; /* sorted by name: a hash table would let a file choose its collisions */
    int64_t count;
} as_names;

/* Lists each name that the graph gives a value, and defines the constants and inputs. */
as_names as_define_names(as_program *program, const as_graph *graph);
/* NULL if nothing has this name. */
as_name *as_find_name(const as_names *table, const char *name);

#endif
