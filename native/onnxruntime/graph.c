#include "native/onnxruntime/graph.h"

#include <stdio.h>

typedef struct reader {
    const as_ort *ort;
    as_arena *arena;
    as_ort_graph *graph;
} reader;

typedef struct node_infos {
    as_ort_infos inputs, implicit_inputs, outputs;
} node_infos;

static bool is_default_domain(const char *domain) {
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

static as_status read_opset(const reader *state, const OrtGraph *handle, as_error *error) {
    size_t count;
    AS_ORT_TRY(state->ort, Graph_GetNumOperatorSets(handle, &count));
    const char **domains = AS_NEW(state->arena, const char *, count);
    int64_t *versions = AS_NEW(state->arena, int64_t, count);
    if (!domains || !versions) {
        return as_fail_memory(error);
    }
    AS_ORT_TRY(state->ort, Graph_GetOperatorSets(handle, domains, versions, count));
    for (size_t i = 0; i < count; i++) {
        state->graph->opset = is_default_domain(domains[i]) ? (int32_t)versions[i] : state->graph->opset;
    }
    return AS_OK;
}

static as_status read_shape(const as_ort *ort, const OrtTensorTypeAndShapeInfo *tensor, size_t rank,
                            as_ort_shape *out, as_error *error) {
    int64_t lengths[AS_MAX_RANK];
    const char *axes[AS_MAX_RANK];
    AS_ORT_TRY(ort, GetDimensions(tensor, lengths, rank));
    AS_ORT_TRY(ort, GetSymbolicDimensions(tensor, axes, rank));
    bool is_known = rank > 0 || (ort->version >= AS_ORT_TELLS_UNKNOWN_RANKS &&
                                 ort->api->TensorTypeAndShape_HasShape(tensor));
    out->rank = is_known ? (int32_t)rank : AS_UNKNOWN_RANK;
    for (size_t d = 0; d < rank; d++) {
        out->dims[d] =
            lengths[d] < 0 ? (as_dimension){.axis = axes[d]} : (as_dimension){.length = lengths[d]};
    }
    return AS_OK;
}

static as_status read_value(const as_ort *ort, as_ort_value *value, as_error *error) {
    AS_ORT_TRY(ort, ValueInfo_IsConstantInitializer(value->info, &value->is_constant));
    AS_ORT_TRY(ort, ValueInfo_IsGraphOutput(value->info, &value->is_output));
    const OrtTypeInfo *type = NULL;
    ONNXType kind = ONNX_TYPE_UNKNOWN;
    if (as_from_ort_status(ort, ort->api->GetValueInfoTypeInfo(value->info, &type), NULL) == AS_OK && type) {
        AS_ORT_TRY(ort, GetOnnxTypeFromTypeInfo(type, &kind));
    }
    if (kind != ONNX_TYPE_TENSOR) {
        return AS_OK;
    }
    const OrtTensorTypeAndShapeInfo *tensor;
    ONNXTensorElementDataType element;
    size_t rank;
    AS_ORT_TRY(ort, CastTypeInfoToTensorInfo(type, &tensor));
    AS_ORT_TRY(ort, GetTensorElementType(tensor, &element));
    AS_ORT_TRY(ort, GetDimensionsCount(tensor, &rank));
    value->is_supported = as_dtype_from_onnx(element, &value->dtype) && rank <= AS_MAX_RANK;
    return value->is_supported ? read_shape(ort, tensor, rank, &value->shape, error) : AS_OK;
}

static as_status append_values(const reader *state, as_ort_infos infos, as_error *error) {
    for (size_t i = 0; i < infos.count; i++) {
        if (!infos.items[i]) {
            continue;
        }
        as_ort_value *value = AS_APPEND(state->arena, state->graph->values, state->graph->value_count);
        if (!value) {
            return as_fail_memory(error);
        }
        *value = (as_ort_value){.info = infos.items[i], .producer = AS_NO_INDEX};
        AS_ORT_TRY(state->ort, GetValueInfoName(value->info, &value->name));
    }
    return AS_OK;
}

static as_status gather_values(const reader *state, const OrtNode *node, node_infos *out, as_error *error) {
    const as_ort *ort = state->ort;
    AS_ORT_LIST(ort, state->arena, Node_GetNumInputs, Node_GetInputs, node, out->inputs);
    AS_ORT_LIST(ort, state->arena, Node_GetNumImplicitInputs, Node_GetImplicitInputs, node,
                out->implicit_inputs);
    AS_ORT_LIST(ort, state->arena, Node_GetNumOutputs, Node_GetOutputs, node, out->outputs);
    AS_TRY(append_values(state, out->inputs, error));
    AS_TRY(append_values(state, out->implicit_inputs, error));
    return append_values(state, out->outputs, error);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const as_ort_value *)left)->name, ((const as_ort_value *)right)->name);
}

static void sort_and_drop_repeats(as_ort_graph *graph) {
    if (graph->value_count == 0) {
        return;
    }
    qsort(graph->values, (size_t)graph->value_count, sizeof *graph->values, compare_names);
    int32_t kept = 1;
    for (int32_t i = 1; i < graph->value_count; i++) {
        if (compare_names(&graph->values[kept - 1], &graph->values[i]) != 0) {
            graph->values[kept++] = graph->values[i];
        }
    }
    graph->value_count = kept;
}

static as_status append_indices(const reader *state, as_ort_infos infos, as_ort_indices *list,
                                as_error *error) {
    const as_ort_graph *graph = state->graph;
    for (size_t i = 0; i < infos.count; i++) {
        if (!infos.items[i]) {
            continue;
        }
        as_ort_value key;
        AS_ORT_TRY(state->ort, GetValueInfoName(infos.items[i], &key.name));
        const as_ort_value *found =
            bsearch(&key, graph->values, (size_t)graph->value_count, sizeof key, compare_names);
        int32_t *index = AS_APPEND(state->arena, list->items, list->count);
        if (!index) {
            return as_fail_memory(error);
        }
        *index = (int32_t)(found - graph->values);
    }
    return AS_OK;
}

static as_status read_operator(const reader *state, as_ort_node *node, as_error *error) {
    const char *domain;
    AS_ORT_TRY(state->ort, Node_GetOperatorType(node->handle, &node->op));
    AS_ORT_TRY(state->ort, Node_GetDomain(node->handle, &domain));
    if (is_default_domain(domain)) {
        return AS_OK;
    }
    size_t bytes = strlen(domain) + strlen(node->op) + 2;
    char *whole = AS_NEW(state->arena, char, bytes);
    if (!whole) {
        return as_fail_memory(error);
    }
    snprintf(whole, bytes, "%s.%s", domain, node->op);
    node->op = whole;
    return AS_OK;
}

static as_status read_node(const reader *state, int32_t index, const node_infos *infos, as_error *error) {
    as_ort_node *node = &state->graph->nodes[index];
    const char *provider;
    AS_TRY(read_operator(state, node, error));
    AS_ORT_TRY(state->ort, Node_GetName(node->handle, &node->name));
    AS_ORT_TRY(state->ort, Node_GetEpName(node->handle, &provider));
    node->is_assigned = provider && *provider;
    AS_TRY(append_indices(state, infos->inputs, &node->reads, error));
    node->input_count = node->reads.count;
    AS_TRY(append_indices(state, infos->implicit_inputs, &node->reads, error));
    AS_TRY(append_indices(state, infos->outputs, &node->writes, error));
    for (int32_t i = 0; i < node->writes.count; i++) {
        as_ort_value *value = &state->graph->values[node->writes.items[i]];
        value->producer = index;
        node->name = *node->name ? node->name : value->name;
    }
    return AS_OK;
}

as_status as_read_ort_graph(const as_ort *ort, const OrtGraph *handle, as_arena *arena, as_ort_graph *out,
                            as_error *error) {
    const reader state = {ort, arena, out};
    as_ort_nodes nodes;
    AS_ORT_LIST(ort, arena, Graph_GetNumNodes, Graph_GetNodes, handle, nodes);
    *out =
        (as_ort_graph){.nodes = AS_NEW(arena, as_ort_node, nodes.count), .node_count = (int32_t)nodes.count};
    node_infos *infos = AS_NEW(arena, node_infos, nodes.count);
    if (!out->nodes || !infos) {
        return as_fail_memory(error);
    }
    AS_TRY(read_opset(&state, handle, error));
    for (int32_t i = 0; i < out->node_count; i++) {
        out->nodes[i].handle = nodes.items[i];
        AS_TRY(gather_values(&state, nodes.items[i], &infos[i], error));
    }
    sort_and_drop_repeats(out);
    for (int32_t i = 0; i < out->value_count; i++) {
        AS_TRY(read_value(ort, &out->values[i], error));
    }
    for (int32_t i = 0; i < out->node_count; i++) {
        AS_TRY(read_node(&state, i, &infos[i], error));
    }
    return AS_OK;
}
