/* Takes a graph through each pass. program.h gives the outline. */
#include <stdlib.h>
#include <string.h>

#include "core/model/names.h"
#include "core/model/refusals.h"
#include "core/ops/pool.h"
#include "core/ops/reduce.h"

typedef struct node_kind {
    const char *op;
    void (*lower)(const as_call *call);
    int variant;
    int32_t required_inputs, most_inputs;
    const char *attributes; /* their names, with spaces between */
} node_kind;

static const node_kind node_kinds[] = {
#define AS_NODE(op, lower, ...) {#op, as_lower_##lower, __VA_ARGS__},
#include "core/model/nodes.def"
#undef AS_NODE
};

typedef struct lowering {
    as_program program;
    as_names names;
    as_refusals refusals;
    struct verdict {
        bool known;
        as_name_state state;
    } * branches; /* by index */
} lowering;

static const node_kind *find_kind(const char *op) {
    for (size_t i = 0; i < AS_COUNT(node_kinds); i++) {
        if (strcmp(node_kinds[i].op, op) == 0) {
            return &node_kinds[i];
        }
    }
    return NULL;
}

/* Gives AS_NAME_DEFINED with the value, AS_NAME_LOST or AS_NAME_UNDEFINED. */
static as_name_state look_up(lowering *state, const char *name, as_value *out) {
    as_name *entry = as_find_name(&state->names, name);
    if (!entry) {
        return AS_NAME_UNDEFINED;
    }
    if (entry->state == AS_NAME_LITERAL) {
        as_view view = as_literal_view(&state->program, entry->literal, entry->name);
        entry->value = (as_value){.defined = true, .view = view, .origin = view};
        entry->state = as_failed(&state->program) ? AS_NAME_LOST : AS_NAME_DEFINED;
    } else if (entry->state == AS_NAME_OMITTED) {
        as_refusals_add(&state->refusals, entry->node, "only its first output can be used");
        entry->state = AS_NAME_LOST;
    }
    *out = entry->value;
    return entry->state;
}

static as_name_state check_condition(lowering *state, const as_branch *branch) {
    as_value condition;
    as_name_state found = look_up(state, branch->condition, &condition);
    if (found != AS_NAME_DEFINED) {
        return found;
    }
    as_call call = {&state->program, &(as_graph_node){.input_count = 1}, 0, &condition, NULL};
    as_list list = as_input_list(&call, 0, true);
    bool taken = list.count == 1 && (as_fixed_item(&call, list, 0) != 0) == branch->taken_if;
    if (state->program.fault.status == AS_UNSUPPORTED) {
        state->program.fault.status = AS_OK; /* the If itself reports it */
        return AS_NAME_UNDEFINED;
    }
    return taken ? AS_NAME_DEFINED : AS_NAME_UNDEFINED;
}

/* AS_NAME_DEFINED if it is NULL or taken, AS_NAME_LOST if that cannot be known, else AS_NAME_UNDEFINED. */
static as_name_state check_branch(lowering *state, const as_branch *branch) {
    if (!branch) {
        return AS_NAME_DEFINED;
    }
    struct verdict *verdict = &state->branches[branch->index];
    if (!verdict->known) {
        as_name_state outer = check_branch(state, branch->outer);
        *verdict = (struct verdict){true, outer == AS_NAME_DEFINED ? check_condition(state, branch) : outer};
    }
    return verdict->state;
}

static as_name_state fetch_inputs(lowering *state, const as_call *call, const node_kind *kind) {
    const as_graph_node *node = call->node;
    as_name_state worst = AS_NAME_DEFINED;
    for (int32_t i = 0; i < node->input_count; i++) {
        as_name_state found =
            *node->inputs[i] ? look_up(state, node->inputs[i], &call->inputs[i]) : AS_NAME_DEFINED;
        if (found == AS_NAME_UNDEFINED && (i == 0 || kind->lower != as_lower_if)) {
            as_refuse(call->program, AS_INVALID_MODEL, "it reads \"%.100s\", which nothing before it makes",
                      node->inputs[i]);
        }
        worst = found == AS_NAME_LOST ? found : worst;
    }
    return worst;
}

static bool has_word(const char *words, const char *word) {
    size_t bytes = strlen(word);
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == bytes && memcmp(words, word, bytes) == 0) {
            return true;
        }
        words += length + (words[length] == ' ');
    }
    return false;
}

/* To pass over an input or attribute, such as a misspelt one, would compute another function in silence. */
static void check_form(const as_call *call, const node_kind *kind) {
    const as_graph_node *node = call->node;
    bool is_list = kind->most_inputs == AS_MAX_NODE_PARTS && kind->lower != as_lower_if;
    for (int32_t i = 0; i < kind->required_inputs; i++) {
        if (!as_has_input(call, i)) {
            as_refuse(call->program, AS_INVALID_MODEL, "it needs %d input%s", kind->required_inputs,
                      kind->required_inputs == 1 ? "" : "s");
        }
    }
    for (int32_t i = 0; is_list && i < node->input_count; i++) {
        if (!as_has_input(call, i)) {
            as_refuse(call->program, AS_INVALID_MODEL, "input %d is left out", i);
        }
    }
    if (node->input_count > kind->most_inputs) {
        as_refuse(call->program, AS_INVALID_MODEL, "it has %d inputs; the most is %d", node->input_count,
                  kind->most_inputs);
    }
    if (node->output_count == 0) {
        as_refuse(call->program, AS_INVALID_MODEL, "it has no output");
    }
    for (int32_t i = 0; i < node->attribute_count && !as_failed(call->program); i++) {
        const char *name = node->attributes[i].name;
        if (!has_word(kind->attributes, name)) {
            as_refuse(call->program, AS_INVALID_MODEL, "it has no attribute \"%.100s\"; it has %s", name,
                      *kind->attributes ? kind->attributes : "none");
        } else if (as_find_attribute(call, name) != &node->attributes[i]) {
            as_refuse(call->program, AS_INVALID_MODEL, "the attribute \"%s\" is given twice", name);
        }
    }
}

/* Most operators give the type of their first input. The others set `counts` themselves. */
static void note_integers(const as_call *call, const node_kind *kind) {
    bool keeps_type = kind->lower != as_lower_cast && kind->lower != as_lower_constant_of_shape &&
                      kind->lower != as_lower_if && kind->lower != as_lower_logic;
    for (int32_t i = 0; keeps_type && i < call->node->output_count; i++) {
        as_value *value = &call->outputs[i];
        value->counts =
            as_holds_integers(call, 0) && as_buffer_of(call->program, &value->view)->dtype != AS_I64;
    }
}

static void define_outputs(lowering *state, const as_call *call, as_name_state outcome) {
    const as_graph_node *node = call->node;
    for (int32_t i = 0; i < node->output_count && outcome != AS_NAME_UNDEFINED; i++) {
        as_name *entry = as_find_name(&state->names, node->outputs[i]);
        if (!*entry->name) {
            continue;
        }
        if (entry->state != AS_NAME_UNDEFINED && outcome == AS_NAME_DEFINED) {
            as_refuse(call->program, AS_INVALID_MODEL, "its output \"%.100s\" already has a value",
                      entry->name);
        }
        entry->node = node;
        entry->value = call->outputs[i];
        entry->state = outcome == AS_NAME_LOST ? outcome : entry->value.defined ? outcome : AS_NAME_OMITTED;
    }
}

/* An unsupported node is noted and the work goes on, so that one message can list them all. */
static void lower_node(lowering *state, const as_graph_node *node) {
    as_program *program = &state->program;
    as_value *values = calloc((size_t)node->input_count + (size_t)node->output_count + 1, sizeof *values);
    if (!values) {
        as_out_of_memory(program);
        return;
    }
    const node_kind *kind = find_kind(node->op);
    as_call call = {program, node, kind ? kind->variant : 0, values, values + node->input_count};
    program->node = node;
    as_name_state outcome = check_branch(state, node->branch);
    if (outcome != AS_NAME_UNDEFINED && !kind) {
        as_refusals_add(&state->refusals, node, "");
        outcome = AS_NAME_LOST;
    } else if (outcome == AS_NAME_DEFINED) {
        outcome = fetch_inputs(state, &call, kind);
    }
    if (kind && outcome == AS_NAME_DEFINED) {
        check_form(&call, kind);
    }
    if (kind && outcome == AS_NAME_DEFINED && !as_failed(program)) {
        kind->lower(&call);
        note_integers(&call, kind);
    }
    if (program->fault.status == AS_UNSUPPORTED) {
        as_refusals_add(&state->refusals, node, program->fault.message);
        program->fault.status = AS_OK;
        outcome = AS_NAME_LOST;
    }
    define_outputs(state, &call, outcome);
    free(values);
}

/* The layer that makes a result writes it straight to the caller's memory, if it has the right layout. */
static void add_output(as_program *program, const as_value *value, const char *name) {
    as_view view = value->view;
    const as_program_buffer *buffer = as_buffer_of(program, &view);
    if (buffer->dtype == AS_I64 || value->counts) {
        as_refuse(program, AS_UNSUPPORTED, "the output \"%.100s\" holds integers", name);
    }
    if (buffer->kind != AS_BUFFER_INTERNAL || buffer->dtype != program->dtype ||
        !as_is_packed(program, &view, as_plain_order()) || !as_is_whole(program, &view)) {
        as_view copy = as_new_result(program, &view, as_plain_order());
        as_copy(program, copy, view);
        view = copy;
    }
    int32_t *added =
        as_failed(program) ? NULL : AS_APPEND(&program->arena, program->outputs, program->output_count);
    if (!added) {
        as_out_of_memory(program);
        return;
    }
    *added = view.buffer;
    as_program_buffer *output = as_buffer_of(program, &view);
    output->kind = AS_BUFFER_OUTPUT;
    output->name = name;
    output->rank = view.rank;
    memcpy(output->dims, view.dims, sizeof view.dims);
}

static void lower_output(lowering *state, const char *name) {
    as_program *program = &state->program;
    as_graph_node *node = as_program_allocate(program, 1, sizeof *node);
    if (!node) {
        return;
    }
    *node = (as_graph_node){.op = "Output", .name = name};
    program->node = node;
    as_value value;
    as_name_state found = look_up(state, name, &value);
    if (found == AS_NAME_UNDEFINED) {
        as_refuse(program, AS_INVALID_MODEL, "nothing makes it");
    } else if (found == AS_NAME_DEFINED) {
        add_output(program, &value, name);
    }
}

static int64_t float_count(const as_literal *literal) {
    return literal->refusal || as_literal_is_integer(literal) ? 0 : literal->count;
}

static int64_t element_budget(const as_graph *graph) {
    int64_t elements = 0;
    for (int32_t i = 0; i < graph->constant_count; i++) {
        elements += float_count(&graph->constants[i].literal);
    }
    for (int32_t i = 0; i < graph->node_count; i++) {
        const as_graph_node *node = &graph->nodes[i];
        elements += node->attribute_count == 1 ? float_count(&node->attributes->numbers) : 0;
    }
    return AS_BUDGET_BASE + AS_BUDGET_FACTOR * elements;
}

static as_status report(const lowering *state, as_error *error) {
    const as_program *program = &state->program;
    const as_graph_node *node = program->node;
    if (program->fault.status == AS_OUT_OF_MEMORY || program->exprs.failed) {
        return as_fail_memory(error);
    }
    if (program->fault.status == AS_OK) {
        return state->refusals.node_count ? as_refusals_report(&state->refusals, error) : AS_OK;
    }
    if (!node) {
        return as_fail(error, program->fault.status, "", "%s", program->fault.message);
    }
    return as_fail(error, program->fault.status, node->name, "%s \"%s\": %s", node->op, node->name,
                   program->fault.message);
}

static as_status run_passes(lowering *state, const as_graph *graph, as_network *network, as_error *error) {
    as_program *program = &state->program;
    program->opset = graph->opset;
    program->element_budget = element_budget(graph);
    as_program_start(program, network->precision);
    if (graph->output_count == 0) {
        as_refuse(program, AS_INVALID_MODEL, "the model has no output");
    }
    state->branches = as_program_allocate(program, graph->branch_count, sizeof *state->branches);
    state->names = as_define_names(program, graph);
    for (int32_t i = 0; i < graph->node_count && !as_failed(program); i++) {
        lower_node(state, &graph->nodes[i]);
    }
    for (int32_t i = 0; i < graph->output_count && !as_failed(program); i++) {
        lower_output(state, graph->outputs[i]);
    }
    AS_TRY(report(state, error));
    program->node = NULL;
    as_simplify(program);
    as_fusion **fusions = as_fuse(program);
    AS_TRY(report(state, error));
    as_status status = as_emit(program, fusions, network, error);
    AS_TRY(report(state, error));
    return status == AS_OK ? as_network_finish(network, error) : status;
}

as_status as_graph_lower(const as_graph *graph, as_precision precision, as_network **out, as_error *error) {
    AS_TRY(as_network_new(graph->name, precision, out, error));
    lowering *state = calloc(1, sizeof *state);
    as_status status = state ? run_passes(state, graph, *out, error) : as_fail_memory(error);
    if (state) {
        as_arena_release(&state->program.arena);
        free(state);
    }
    if (status != AS_OK) {
        as_network_free(*out);
        *out = NULL;
    }
    return status;
}
