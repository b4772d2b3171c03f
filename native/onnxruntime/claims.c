#include "native/onnxruntime/claims.h"

#include "native/onnxruntime/groups.h"
#include "native/onnxruntime/translate.h"

/* For an input whose rank ONNX Runtime could not infer. If one compiles, the true rank most likely will. */
static const int32_t guessed_ranks[] = {0, 4, 3, 2, 1};

typedef struct chooser {
    as_provider_context *context;
    as_ort_graph graph;
    as_node_group group;
    as_claims *claims;
} chooser;

/* An attempt to make a partition of the group. */
typedef struct trial {
    as_partition *partition;
    as_translator translator;
    int32_t culprit; /* the node that was refused, or AS_NO_INDEX */
    as_error refusal;
} trial;

static void leave(chooser *state, int32_t index, const char *reason) {
    const as_ort_node *node = &state->graph.nodes[index];
    state->group.nodes[index].fate = AS_NODE_LEFT;
    as_ort_log(&state->context->ort, ORT_LOGGING_LEVEL_INFO, "leaves %s \"%s\" to ONNX Runtime: %s", node->op,
               node->name, reason);
}

static bool are_supported(const as_ort_graph *graph, as_ort_indices values) {
    for (int32_t i = 0; i < values.count; i++) {
        if (!graph->values[values.items[i]].is_supported) {
            return false;
        }
    }
    return true;
}

static void leave_unknown_nodes(chooser *state) {
    for (int32_t i = 0; i < state->graph.node_count; i++) {
        const as_ort_node *node = &state->graph.nodes[i];
        if (node->is_assigned) {
            leave(state, i, "another provider has it");
        } else if (!as_builder_knows_operator(node->op)) {
            leave(state, i, "anyshape lacks the operator");
        } else if (!are_supported(&state->graph, node->reads) ||
                   !are_supported(&state->graph, node->writes)) {
            leave(state, i, "anyshape lacks the type or the rank of one of its values");
        }
    }
}

static bool has_double_port(const chooser *state, as_ort_indices values,
                            bool (*is_port)(const as_node_group *, int32_t)) {
    for (int32_t i = 0; i < values.count; i++) {
        if (state->graph.values[values.items[i]].dtype == AS_F64 && is_port(&state->group, values.items[i])) {
            return true;
        }
    }
    return false;
}

static bool is_read_explicitly(const chooser *state, int32_t value) {
    for (int32_t i = 0; i < state->graph.node_count; i++) {
        const as_ort_node *node = &state->graph.nodes[i];
        for (int32_t j = 0; state->group.nodes[i].is_member && j < node->input_count; j++) {
            if (node->reads.items[j] == value) {
                return true;
            }
        }
    }
    return false;
}

static bool lacks_implicit_input(const chooser *state, const as_ort_node *node) {
    if (state->context->ort.version >= AS_ORT_PASSES_IMPLICIT_INPUTS) {
        return false;
    }
    for (int32_t i = node->input_count; i < node->reads.count; i++) {
        int32_t value = node->reads.items[i];
        if (as_is_group_input(&state->group, value) && !is_read_explicitly(state, value)) {
            return true;
        }
    }
    return false;
}

/* Leaves the members whose values cannot cross the group's border. True if there was one. */
static bool leave_nodes_at_border(chooser *state) {
    bool has_left = false;
    for (int32_t i = 0; i < state->graph.node_count; i++) {
        const as_ort_node *node = &state->graph.nodes[i];
        if (!state->group.nodes[i].is_member) {
            continue;
        }
        if (has_double_port(state, node->reads, as_is_group_input) ||
            has_double_port(state, node->writes, as_is_group_output)) {
            leave(state, i, "it takes or gives f64, which anyshape computes in f32");
        } else if (lacks_implicit_input(state, node)) {
            leave(state, i, "before 1.28, ONNX Runtime does not pass on a value that only its branches read");
        }
        has_left = has_left || state->group.nodes[i].fate == AS_NODE_LEFT;
    }
    return has_left;
}

static as_status copy_name(as_partition *partition, const char **name, as_error *error) {
    return as_arena_keep_string(&partition->arena, name) ? AS_OK : as_fail_memory(error);
}

static as_status add_input(as_partition *partition, const as_ort_value *value, as_error *error) {
    as_partition_port *port = AS_APPEND(&partition->arena, partition->inputs, partition->input_count);
    if (!port) {
        return as_fail_memory(error);
    }
    *port = (as_partition_port){.name = value->name, .declared = value->shape};
    AS_TRY(copy_name(partition, &port->name, error));
    for (int32_t d = 0; d < port->declared.rank; d++) {
        AS_TRY(copy_name(partition, &port->declared.dims[d].axis, error));
    }
    return as_builder_add_typed_input(partition->builder, port->name, value->dtype, NULL, 0, error);
}

static as_status add_output(as_partition *partition, const as_ort_value *value, as_error *error) {
    as_partition_port *port = AS_APPEND(&partition->arena, partition->outputs, partition->output_count);
    if (!port) {
        return as_fail_memory(error);
    }
    port->name = value->name;
    AS_TRY(copy_name(partition, &port->name, error));
    return as_builder_add_output(partition->builder, port->name, error);
}

static as_status describe_partition(const chooser *state, trial *attempt, as_error *error) {
    as_partition *partition = attempt->partition;
    AS_TRY(as_builder_set_opset(partition->builder, state->graph.opset, error));
    AS_TRY(as_builder_keep_float_types(partition->builder, error));
    AS_TRY(as_builder_require_all_variants(partition->builder, error));
    for (int32_t i = 0; i < state->graph.value_count; i++) {
        const as_ort_value *value = &state->graph.values[i];
        if (as_is_group_input(&state->group, i)) {
            AS_TRY(add_input(partition, value, error));
        } else if (as_is_group_output(&state->group, i)) {
            AS_TRY(add_output(partition, value, error));
        } else if (value->is_constant && state->group.values[i].is_read_inside) {
            AS_TRY(as_translate_ort_constant(&attempt->translator, partition->builder, value, error));
        }
    }
    for (int32_t i = 0; i < state->graph.node_count; i++) {
        if (state->group.nodes[i].is_member) {
            AS_TRY(as_translate_ort_node(&attempt->translator, partition->builder, &state->graph.nodes[i],
                                         error));
        }
    }
    partition->hash = attempt->translator.hash;
    partition->budget_share = (double)state->group.member_count / state->graph.node_count;
    return AS_OK;
}

/* Of several refusals, that of the latest node counts: the nodes before it work for some guess. */
static void blame(const chooser *state, trial *attempt, const as_error *refusal) {
    const as_translator *translator = &attempt->translator;
    int32_t culprit = AS_NO_INDEX;
    for (int32_t i = 0; i < translator->name_count && culprit == AS_NO_INDEX; i++) {
        if (strcmp(translator->names[i].name, refusal->path) == 0) {
            culprit = (int32_t)(translator->names[i].outermost - state->graph.nodes);
        }
    }
    if (culprit >= attempt->culprit) {
        attempt->culprit = culprit;
        attempt->refusal = *refusal;
    }
}

static as_status compile_partition(const chooser *state, trial *attempt, as_error *error) {
    AS_TRY(as_partition_create(state->context, &attempt->partition, error));
    as_status status = describe_partition(state, attempt, error);
    if (status != AS_OK) {
        blame(state, attempt, error);
        return status;
    }
    size_t guess_count = as_partition_lacks_ranks(attempt->partition) ? AS_COUNT(guessed_ranks) : 1;
    for (size_t i = 0; i < guess_count; i++) {
        status = as_partition_compile(attempt->partition, guessed_ranks[i], error);
        if (status == AS_OK || status == AS_OUT_OF_MEMORY) {
            break;
        }
        blame(state, attempt, error);
    }
    return status;
}

static as_status claim_group(chooser *state, trial *attempt, as_error *error) {
    as_claims *claims = state->claims;
    as_ort_nodes nodes = {AS_NEW(&claims->arena, const OrtNode *, (size_t)state->group.member_count), 0};
    as_claim *claim = nodes.items ? AS_APPEND(&claims->arena, claims->items, claims->count) : NULL;
    if (!claim) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < state->graph.node_count; i++) {
        if (state->group.nodes[i].is_member) {
            state->group.nodes[i].fate = AS_NODE_TAKEN;
            nodes.items[nodes.count++] = state->graph.nodes[i].handle;
        }
    }
    *claim = (as_claim){attempt->partition, nodes};
    attempt->partition = NULL;
    return AS_OK;
}

static int32_t first_member(const as_node_group *group) {
    int32_t index = 0;
    while (!group->nodes[index].is_member) {
        index++;
    }
    return index;
}

/* Claims the group or leaves one of its nodes. If a refusal names none, `most` is halved for the next try. */
static as_status try_group(chooser *state, int32_t *most, as_error *error) {
    as_arena arena = {0};
    trial attempt = {.translator = {.ort = &state->context->ort, .arena = &arena}, .culprit = AS_NO_INDEX};
    as_status status = compile_partition(state, &attempt, error);
    *most = INT32_MAX;
    if (status == AS_OK) {
        status = claim_group(state, &attempt, error);
    } else if (status != AS_OUT_OF_MEMORY) {
        status = AS_OK;
        if (attempt.culprit != AS_NO_INDEX) {
            leave(state, attempt.culprit, attempt.refusal.message);
        } else if (state->group.member_count == 1) {
            leave(state, first_member(&state->group), attempt.refusal.message);
        } else {
            *most = state->group.member_count / 2;
        }
    }
    as_partition_destroy(attempt.partition);
    as_arena_release(&arena);
    return status;
}

static as_status choose(chooser *state, const OrtGraph *graph, as_arena *arena, as_error *error) {
    AS_TRY(as_read_ort_graph(&state->context->ort, graph, arena, &state->graph, error));
    AS_TRY(as_node_group_start(&state->graph, arena, &state->group, error));
    leave_unknown_nodes(state);
    for (int32_t most = INT32_MAX;;) {
        as_node_group_gather(&state->group, most);
        if (state->group.member_count == 0) {
            return AS_OK;
        }
        AS_TRY(leave_nodes_at_border(state) ? AS_OK : try_group(state, &most, error));
    }
}

as_status as_find_claims(as_provider_context *context, const OrtGraph *graph, as_claims *out,
                         as_error *error) {
    chooser state = {.context = context, .claims = out};
    as_arena arena = {0};
    as_status status = choose(&state, graph, &arena, error);
    as_arena_release(&arena);
    return status;
}

void as_claims_release(as_claims *claims) {
    for (int32_t i = 0; i < claims->count; i++) {
        as_partition_destroy(claims->items[i].partition);
    }
    as_arena_release(&claims->arena);
    *claims = (as_claims){0};
}
