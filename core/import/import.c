/* Walks a model's graphs: the main one, the branches of If, and the body of a local function at each call. */
#include "core/import/import.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/import/inputs.h"
#include "core/import/nodes.h"
#include "core/import/scope.h"

enum {
    MAX_NESTING = 32,
    MAX_EXPANDED_PARTS = 1 << 22,
    MAX_PATH_BYTES = 256
};

typedef struct importer {
    as_ir *ir;
    const as_model *model;
    as_refusals *refusals;
    const as_model_function **functions; /* sorted by operator */
    int64_t expanded_parts;
} importer;

/* Where nodes are being imported. */
typedef struct place {
    as_scope *scope;
    int32_t opset, depth;
    const as_model_function *function; /* the innermost around them, or NULL */
    const as_model_node *caller;       /* of that function */
    const char *path;                  /* the caller's name */
} place;

static void import_nodes(importer *state, const place *here);

static void note_refusal(importer *state, const char *op, const char *name, const char *reason) {
    if (!as_refusals_add(state->refusals, (as_refusal){op, name, reason})) {
        as_out_of_memory(state->ir);
    }
}

/* Turns a fault of AS_UNSUPPORTED into a refusal of the current origin. True if there was one. */
static bool take_refusal(importer *state) {
    as_ir *ir = state->ir;
    if (ir->fault.status != AS_UNSUPPORTED) {
        return false;
    }
    ir->fault.status = AS_OK;
    note_refusal(state, ir->origin->op, ir->origin->name, ir->fault.message);
    return true;
}

static void set_origin(as_ir *ir, const char *op, const char *path, const char *name) {
    as_origin *origin = as_ir_allocate(ir, 1, sizeof *origin);
    char *joined = path ? as_ir_allocate(ir, MAX_PATH_BYTES, 1) : NULL;
    if (joined && snprintf(joined, MAX_PATH_BYTES, "%s/%s", path, name) < MAX_PATH_BYTES) {
        name = joined;
    }
    if (origin) {
        *origin = (as_origin){.op = op, .name = name};
        ir->origin = origin;
    }
}

/* False if the value is lost, or after a fault. */
static bool look_up(importer *state, const as_scope *scope, const char *name, as_value **out) {
    as_ir *ir = state->ir;
    as_name *entry = *name ? as_scope_find(scope, name) : NULL;
    *out = NULL;
    if (!entry) {
        if (*name) {
            as_invalid(ir, "it reads \"%.100s\", which nothing makes", name);
        }
        return !*name;
    }
    if (entry->state == AS_NAME_PENDING && entry->literal) {
        entry->value = as_ir_literal(ir, entry->literal, entry->name);
        entry->state = as_failed(ir) ? AS_NAME_LOST : AS_NAME_DEFINED;
    } else if (entry->state == AS_NAME_OMITTED) {
        note_refusal(state, entry->node->op, entry->node->name, "only its first output can be used");
        entry->state = AS_NAME_LOST;
    } else if (entry->state == AS_NAME_PENDING) {
        as_invalid(ir, "it reads \"%.100s\", which has no value", name);
    }
    *out = entry->value;
    return entry->state == AS_NAME_DEFINED;
}

static bool look_up_all(importer *state, const as_scope *scope, const char *const *names, int32_t count,
                        as_value **out) {
    bool all = true;
    for (int32_t i = 0; i < count; i++) {
        all = look_up(state, scope, names[i], &out[i]) && all;
    }
    return all;
}

/* Imports a branch or a function's body, and gives its first outputs. `caller` holds a function's inputs. */
static bool import_inner(importer *state, place inner, const as_model_graph *graph,
                         const as_translation *caller, as_value **outputs, int32_t count) {
    as_ir *ir = state->ir;
    const as_origin *origin = ir->origin;
    state->expanded_parts += (int64_t)graph->input_count + graph->constant_count + graph->node_count + 1;
    if (++inner.depth > MAX_NESTING) {
        as_refuse(ir, AS_LIMIT_EXCEEDED, "functions and branches may be nested at most %d deep", MAX_NESTING);
        return false;
    }
    as_scope scope;
    as_scope_open(ir, &scope, graph, inner.scope);
    inner.scope = &scope;
    for (int32_t i = 0; caller && i < graph->input_count && !as_failed(ir); i++) {
        as_name *entry = as_scope_find(&scope, graph->inputs[i].name);
        entry->state = AS_NAME_DEFINED;
        entry->value = as_input(caller, i);
    }
    import_nodes(state, &inner);
    ir->origin = as_failed(ir) ? ir->origin : origin;
    bool found = !as_failed(ir) && look_up_all(state, &scope, graph->outputs, count, outputs);
    as_scope_close(&scope);
    return found;
}

static const char *branch_name(bool then) {
    return then ? "then_branch" : "else_branch";
}

/* NULL, with a fault, if it is missing or does not fit the If. */
static const as_model_graph *find_branch(const as_translation *t, bool then) {
    const as_model_attribute *branch = as_model_find_attribute(t->node, branch_name(then));
    if (!branch || !branch->graph || branch->graph->output_count != t->node->output_count) {
        as_invalid(t->ir, "its %s must be a graph with as many outputs as the If", branch_name(then));
        return NULL;
    }
    return branch->graph;
}

static bool import_branch(importer *state, const place *here, const as_translation *t, bool then,
                          as_value **outputs) {
    const as_model_graph *branch = find_branch(t, then);
    bool found = branch && import_inner(state, *here, branch, NULL, outputs, t->node->output_count);
    for (int32_t i = 0; found && i < t->node->output_count; i++) {
        if (!outputs[i]) {
            as_invalid(t->ir, "output %d of its %s has no name", i, branch_name(then));
        }
    }
    return found && !as_failed(t->ir);
}

/* Both branches run, and the condition picks each element. */
static bool import_if_on_data(importer *state, const place *here, const as_translation *t,
                              as_value *condition) {
    as_ir *ir = t->ir;
    as_value **others = as_ir_allocate(ir, t->node->output_count, sizeof(as_value *));
    bool found = others && import_branch(state, here, t, true, t->outputs);
    found = others && import_branch(state, here, t, false, others) && found;
    for (int32_t i = 0; found && i < t->node->output_count; i++) {
        bool alike = t->outputs[i]->rank == others[i]->rank;
        for (int32_t d = 0; alike && d < others[i]->rank; d++) {
            alike = as_proves_equal(&ir->sizes, t->outputs[i]->dims[d], others[i]->dims[d]);
        }
        if (!alike) {
            as_unsupported(ir, "its condition depends on data, and its branches give different shapes");
        }
        t->outputs[i] = as_ir_select(ir, condition, t->outputs[i], others[i]);
    }
    return found;
}

static bool import_if(importer *state, const place *here, const as_translation *t) {
    as_ir *ir = t->ir;
    if (t->node->input_count != 1 || !t->inputs[0]) {
        as_invalid(ir, "it needs one condition");
        return false;
    }
    if (!find_branch(t, true) || !find_branch(t, false)) {
        return false;
    }
    as_value *condition = as_ir_cast(ir, as_to_scalar(ir, t->inputs[0]), AS_BOOL);
    if (!condition->known) {
        as_steer_by_inputs(ir, condition);
        return import_if_on_data(state, here, t, condition);
    }
    as_list truth = as_known_list(t, condition, "its condition");
    bool then =
        truth.count == 1 &&
        as_decide(ir, truth.items[0], "the model branches on this, and only a supported branch can run");
    return import_branch(state, here, t, then, t->outputs);
}

static int compare_functions(const void *left, const void *right) {
    return strcmp((*(const as_model_function *const *)left)->op,
                  (*(const as_model_function *const *)right)->op);
}

static const as_model_function *find_function(const importer *state, const char *op) {
    const as_model_function *key = &(as_model_function){.op = op};
    const as_model_function **found =
        bsearch((const void *)&key, (const void *)state->functions, (size_t)state->model->function_count,
                sizeof(const as_model_function *), compare_functions);
    return found ? *found : NULL;
}

static bool import_call(importer *state, const place *here, const as_translation *t,
                        const as_model_function *function) {
    const as_model_graph *body = &function->body;
    if (t->node->input_count > body->input_count || t->node->output_count > body->output_count) {
        as_invalid(t->ir, "it has more inputs or outputs than its function");
        return false;
    }
    const place inner = {NULL, function->opset, here->depth, function, t->node, t->ir->origin->name};
    return import_inner(state, inner, body, t, t->outputs, t->node->output_count);
}

/* Inside a function, an attribute may stand for one of the caller's. It is absent if that is. */
static as_model_node with_attributes_resolved(importer *state, const place *here, const as_model_node *node) {
    as_model_node resolved = *node;
    if (!here->function) {
        return resolved;
    }
    resolved.attributes = as_ir_allocate(state->ir, node->attribute_count, sizeof *resolved.attributes);
    resolved.attribute_count = 0;
    for (int32_t i = 0;
         resolved.attributes && i < node->attribute_count && state->expanded_parts <= MAX_EXPANDED_PARTS;
         i++) {
        const as_model_attribute *attribute = &node->attributes[i];
        const char *reference = attribute->reference;
        if (reference) {
            attribute = as_model_find_attribute(here->caller, reference);
            attribute = attribute ? attribute : as_model_find_attribute(&here->function->defaults, reference);
            state->expanded_parts +=
                (here->caller->attribute_count + here->function->defaults.attribute_count) / 8;
        }
        if (attribute) {
            resolved.attributes[resolved.attribute_count] = *attribute;
            resolved.attributes[resolved.attribute_count++].name = node->attributes[i].name;
        }
    }
    return resolved;
}

static bool is_known(const importer *state, const char *op) {
    return find_function(state, op) || as_is_known_operator(op);
}

/* For a node that cannot be imported: notes the unknown operators in the graphs that it holds or calls. */
static void look_inside(importer *state, const as_model_node *node, int32_t depth) {
    const as_model_function *function = find_function(state, node->op);
    for (int32_t i = function ? -1 : 0; i < node->attribute_count && depth < MAX_NESTING; i++) {
        const as_model_graph *graph = i < 0 ? &function->body : node->attributes[i].graph;
        for (int32_t j = 0; graph && j < graph->node_count && state->expanded_parts <= MAX_EXPANDED_PARTS;
             j++) {
            const as_model_node *inner = &graph->nodes[j];
            state->expanded_parts += 4 + inner->attribute_count;
            if (!is_known(state, inner->op)) {
                note_refusal(state, inner->op, inner->name, as_advice_for_operator(inner->op));
            }
            look_inside(state, inner, depth + 1);
        }
    }
}

/* False if its outputs are lost. */
static bool translate(importer *state, const place *here, as_translation *t) {
    const as_model_node *node = t->node;
    bool known = is_known(state, node->op);
    if (!known) {
        note_refusal(state, node->op, t->ir->origin->name, as_advice_for_operator(node->op));
    }
    if (!known || !look_up_all(state, here->scope, node->inputs, node->input_count, t->inputs)) {
        bool refused = take_refusal(state);
        if (refused || !as_failed(t->ir)) {
            look_inside(state, node, here->depth);
        }
        return false;
    }
    const as_model_function *function = find_function(state, node->op);
    bool found = true;
    if (function) {
        found = import_call(state, here, t, function);
    } else if (strcmp(node->op, "If") == 0) {
        found = import_if(state, here, t);
    } else {
        as_translate(t);
    }
    return !take_refusal(state) && found;
}

static void import_node(importer *state, const place *here, const as_model_node *given) {
    as_ir *ir = state->ir;
    set_origin(ir, given->op, here->path, given->name);
    const as_model_node node = with_attributes_resolved(state, here, given);
    state->expanded_parts +=
        here->function ? 4 + (int64_t)given->input_count + given->output_count + 4 * given->attribute_count
                       : 0;
    if (state->expanded_parts > MAX_EXPANDED_PARTS) {
        as_refuse(ir, AS_LIMIT_EXCEEDED, "functions may expand to at most %d inputs, outputs and attributes",
                  MAX_EXPANDED_PARTS);
    }
    as_value **values =
        as_failed(ir) ? NULL
                      : calloc((size_t)node.input_count + (size_t)node.output_count + 1, sizeof(as_value *));
    if (!values) {
        as_out_of_memory(ir);
        return;
    }
    as_translation t = {ir, &node, here->opset, 0, values, values + node.input_count};
    bool found = translate(state, here, &t);
    for (int32_t i = 0; i < node.output_count; i++) {
        as_name *entry = *node.outputs[i] ? as_scope_find(here->scope, node.outputs[i]) : NULL;
        if (entry) {
            entry->value = t.outputs[i];
            entry->state = !found ? AS_NAME_LOST : entry->value ? AS_NAME_DEFINED : AS_NAME_OMITTED;
        }
    }
    free((void *)values);
}

static void import_nodes(importer *state, const place *here) {
    for (const as_model_node *node; (node = as_scope_next_node(state->ir, here->scope));) {
        import_node(state, here, node);
    }
}

static void import_inputs(importer *state, const as_scope *scope) {
    as_ir *ir = state->ir;
    const as_model_graph *graph = scope->graph;
    as_axis_spellings spellings = {0};
    for (int32_t i = 0; i < graph->input_count && !as_failed(ir); i++) {
        as_name *entry = as_scope_find(scope, graph->inputs[i].name);
        if (!entry->literal) {
            bool steers = ir->input_count < 64 && ir->steering_inputs >> ir->input_count & 1;
            set_origin(ir, "Input", NULL, entry->name);
            entry->value = as_import_input(ir, graph, &graph->inputs[i], steers, &spellings);
            entry->state = take_refusal(state) ? AS_NAME_LOST : AS_NAME_DEFINED;
        }
    }
}

static void import_outputs(importer *state, const as_scope *scope) {
    as_ir *ir = state->ir;
    for (int32_t i = 0; i < scope->graph->output_count && !as_failed(ir); i++) {
        const char *name = scope->graph->outputs[i];
        as_value *value;
        set_origin(ir, "Output", NULL, name);
        if (!*name || !as_scope_find(scope, name)) {
            as_invalid(ir, "nothing makes it");
        } else if (look_up(state, scope, name, &value)) {
            as_ir_add_output(ir, value);
        }
        take_refusal(state);
    }
}

void as_import(as_ir *ir, const as_model *model, as_refusals *refusals) {
    importer state = {ir, model, refusals,
                      .functions = as_ir_allocate(ir, model->function_count, sizeof(as_model_function *))};
    if (!state.functions) {
        return;
    }
    for (int32_t i = 0; i < model->function_count; i++) {
        state.functions[i] = &model->functions[i];
    }
    qsort((void *)state.functions, (size_t)model->function_count, sizeof(as_model_function *),
          compare_functions);
    ir->keeps_float_types = model->keeps_float_types;
    ir->element_budget += AS_BUDGET_FACTOR * model->totals.elements;
    if (model->graph.output_count == 0) {
        as_invalid(ir, "the model has no output");
    }
    as_scope scope;
    as_scope_open(ir, &scope, &model->graph, NULL);
    import_inputs(&state, &scope);
    import_nodes(&state, &(place){.scope = &scope, .opset = model->opset});
    import_outputs(&state, &scope);
    as_scope_close(&scope);
}
