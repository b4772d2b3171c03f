#include "core/import/scope.h"

#include <stdlib.h>
#include <string.h>

typedef enum progress {
    UNSEEN,
    WAITING, /* for the nodes that it reads */
    GIVEN
} progress;

static int compare_names(const void *left, const void *right) {
    return strcmp(((const as_name *)left)->name, ((const as_name *)right)->name);
}

static int64_t count_names(const as_model_graph *graph) {
    int64_t count = (int64_t)graph->input_count + graph->constant_count;
    for (int32_t i = 0; i < graph->node_count; i++) {
        count += graph->nodes[i].output_count;
    }
    return count;
}

static int64_t list_names(const as_model_graph *graph, as_name *names) {
    int64_t count = 0;
    for (int32_t i = 0; i < graph->input_count; i++) {
        names[count++] = (as_name){.name = graph->inputs[i].name};
    }
    for (int32_t i = 0; i < graph->constant_count; i++) {
        names[count++] = (as_name){.name = graph->constants[i].name, .literal = &graph->constants[i].literal};
    }
    for (const as_model_node *node = graph->nodes; node && node < graph->nodes + graph->node_count; node++) {
        for (int32_t j = 0; j < node->output_count; j++) {
            names[count] = (as_name){.name = node->outputs[j], .node = node};
            count += *node->outputs[j] != '\0';
        }
    }
    return count;
}

/* Older files list their weights as inputs too. Any other pair of one name is a fault. */
static void join_names(as_ir *ir, as_name *kept, const as_name *again) {
    if (kept->node || again->node) {
        as_invalid(ir, "a node's output \"%.100s\" already has a value", kept->name);
    } else if (!kept->literal == !again->literal) {
        as_invalid(ir, "two %s are named \"%.100s\"", kept->literal ? "constants" : "inputs", kept->name);
    }
    kept->literal = kept->literal ? kept->literal : again->literal;
}

void as_scope_open(as_ir *ir, as_scope *scope, const as_model_graph *graph, as_scope *outer) {
    *scope = (as_scope){
        .graph = graph,
        .outer = outer,
        .names = calloc((size_t)count_names(graph) + 1, sizeof *scope->names),
        .progress = calloc((size_t)graph->node_count + 1, 1),
    };
    if (!scope->names || !scope->progress) {
        as_out_of_memory(ir);
        return;
    }
    int64_t count = list_names(graph, scope->names);
    qsort(scope->names, (size_t)count, sizeof *scope->names, compare_names);
    for (int64_t i = 0; i < count; i++) {
        if (i > 0 && compare_names(&scope->names[scope->name_count - 1], &scope->names[i]) == 0) {
            join_names(ir, &scope->names[scope->name_count - 1], &scope->names[i]);
        } else {
            scope->names[scope->name_count++] = scope->names[i];
        }
    }
}

void as_scope_close(as_scope *scope) {
    free(scope->names);
    free(scope->progress);
    as_text_release(&scope->waiting);
}

static as_name *find_own(const as_scope *scope, const char *name) {
    const as_name key = {.name = name};
    return scope->name_count > 0
               ? bsearch(&key, scope->names, (size_t)scope->name_count, sizeof key, compare_names)
               : NULL;
}

as_name *as_scope_find(const as_scope *scope, const char *name) {
    as_name *found = NULL;
    for (; scope && !found; scope = scope->outer) {
        found = find_own(scope, name);
    }
    return found;
}

/* Puts the node of `scope` that makes a name on its stack, if `reader`, a scope within it, sees that one. */
static void wait_for(as_ir *ir, as_scope *scope, const as_scope *reader, const char *name) {
    const as_name *own = find_own(scope, name);
    if (!own || !own->node || (reader != scope && as_scope_find(reader, name) != own)) {
        return;
    }
    int32_t index = (int32_t)(own->node - scope->graph->nodes);
    if (scope->progress[index] == WAITING) {
        as_invalid(ir, "the value \"%.100s\" depends on itself", name);
    } else if (scope->progress[index] == UNSEEN) {
        as_text_append(&scope->waiting, (const char *)&index, sizeof index);
    }
}

/* A node reads its inputs, and whatever its subgraphs read from outside themselves. */
static void wait_for_reads(as_ir *ir, as_scope *scope, as_scope *reader, const as_model_node *node) {
    for (int32_t i = node->input_count - 1; i >= 0; i--) {
        wait_for(ir, scope, reader, node->inputs[i]);
    }
    for (int32_t i = 0; i < node->attribute_count && !as_failed(ir); i++) {
        const as_model_graph *graph = node->attributes[i].graph;
        if (!graph) {
            continue;
        }
        as_scope inner;
        as_scope_open(ir, &inner, graph, reader);
        for (int32_t j = 0; j < graph->node_count; j++) {
            wait_for_reads(ir, scope, &inner, &graph->nodes[j]);
        }
        for (int32_t j = 0; j < graph->output_count; j++) {
            wait_for(ir, scope, &inner, graph->outputs[j]);
        }
        as_scope_close(&inner);
    }
}

const as_model_node *as_scope_next_node(as_ir *ir, as_scope *scope) {
    as_text *waiting = &scope->waiting;
    while (!as_failed(ir) && (waiting->bytes > 0 || scope->next_node < scope->graph->node_count)) {
        int32_t index = scope->next_node;
        if (waiting->bytes > 0) {
            memcpy(&index, waiting->data + waiting->bytes - sizeof index, sizeof index);
        }
        if (scope->progress[index] == UNSEEN) {
            scope->progress[index] = WAITING;
            wait_for_reads(ir, scope, scope, &scope->graph->nodes[index]);
            if (waiting->failed) {
                as_out_of_memory(ir);
            }
            continue;
        }
        scope->next_node += waiting->bytes == 0;
        waiting->bytes -= waiting->bytes > 0 ? sizeof index : 0;
        if (scope->progress[index] == WAITING) {
            scope->progress[index] = GIVEN;
            return &scope->graph->nodes[index];
        }
    }
    return NULL;
}
