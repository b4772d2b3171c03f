#include "native/model/copy.h"

#include <string.h>

#include "core/base/dtype.h"
#include "core/base/error.h"

as_status as_model_copy_text(as_model *model, const char *text, const char **out, as_error *error) {
    return as_model_copy_name(model, text, strlen(text), out, error);
}

as_status as_model_copy_texts(as_model *model, const char *const *texts, int32_t count, const char ***out,
                              as_error *error) {
    *out = AS_NEW(&model->arena, const char *, (size_t)count);
    if (!*out) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < count; i++) {
        AS_TRY(as_model_copy_text(model, texts[i], &(*out)[i], error));
    }
    return AS_OK;
}

as_status as_model_own_data(as_model *model, as_literal *literal, as_error *error) {
    void *copy = as_arena_allocate(&model->arena, (size_t)literal->count, as_dtype_bytes(literal->dtype));
    if (copy && literal->count > 0) {
        memcpy(copy, literal->data, (size_t)literal->count * as_dtype_bytes(literal->dtype));
    }
    literal->data = copy;
    return copy ? AS_OK : as_fail_memory(error);
}

/* A name that a model holds is already escaped, and may have grown past the limit by that. NULL stays. */
static as_status own_name(as_model *model, const char **name, as_error *error) {
    return as_arena_keep_string(&model->arena, name) ? AS_OK : as_fail_memory(error);
}

static as_status own_names(as_model *model, const char ***names, int32_t count, as_error *error) {
    const char **copy = AS_NEW(&model->arena, const char *, (size_t)count);
    if (!copy) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < count; i++) {
        copy[i] = (*names)[i];
        AS_TRY(own_name(model, &copy[i], error));
    }
    *names = copy;
    return AS_OK;
}

static as_status own_graph(as_model *model, const as_model_graph **graph, int depth, as_error *error);

static as_status own_attribute(as_model *model, as_model_attribute *attribute, int depth, as_error *error) {
    AS_TRY(own_name(model, &attribute->name, error));
    if (attribute->graph) {
        return own_graph(model, &attribute->graph, depth + 1, error);
    }
    if (attribute->texts) {
        return own_names(model, &attribute->texts, attribute->text_count, error);
    }
    return attribute->text ? own_name(model, &attribute->text, error)
                           : as_model_own_data(model, &attribute->numbers, error);
}

static as_status copy_node(as_model *model, as_model_graph *to, as_model_node node, int depth,
                           as_error *error) {
    as_model_attribute *attributes = AS_NEW(&model->arena, as_model_attribute, (size_t)node.attribute_count);
    if (!attributes) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < node.attribute_count; i++) {
        attributes[i] = node.attributes[i];
        AS_TRY(own_attribute(model, &attributes[i], depth, error));
    }
    node.attributes = attributes;
    AS_TRY(own_name(model, &node.op, error));
    AS_TRY(own_name(model, &node.name, error));
    AS_TRY(own_names(model, &node.inputs, node.input_count, error));
    AS_TRY(own_names(model, &node.outputs, node.output_count, error));
    return as_model_add_node(model, to, &node, error);
}

static as_status copy_input(as_model *model, as_model_graph *to, as_model_input input, as_error *error) {
    AS_TRY(own_name(model, &input.name, error));
    for (int32_t d = 0; d < input.rank; d++) {
        AS_TRY(own_name(model, &input.axes[d], error));
    }
    return as_model_add_input(model, to, &input, error);
}

static as_status copy_constant(as_model *model, as_model_graph *to, as_model_constant constant,
                               as_error *error) {
    AS_TRY(own_name(model, &constant.name, error));
    AS_TRY(as_model_own_data(model, &constant.literal, error));
    return as_model_add_constant(model, to, &constant, error);
}

static as_status own_graph(as_model *model, const as_model_graph **graph, int depth, as_error *error) {
    if (depth > AS_MAX_GRAPH_DEPTH) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "graph",
                       "subgraphs, such as those of If, may be nested at most %d deep", AS_MAX_GRAPH_DEPTH);
    }
    const as_model_graph *from = *graph;
    as_model_graph *to = AS_NEW(&model->arena, as_model_graph, 1);
    if (!to) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < from->input_count; i++) {
        AS_TRY(copy_input(model, to, from->inputs[i], error));
    }
    for (int32_t i = 0; i < from->constant_count; i++) {
        AS_TRY(copy_constant(model, to, from->constants[i], error));
    }
    for (int32_t i = 0; i < from->node_count; i++) {
        AS_TRY(copy_node(model, to, from->nodes[i], depth, error));
    }
    for (int32_t i = 0; i < from->output_count; i++) {
        const char *name = from->outputs[i];
        AS_TRY(own_name(model, &name, error));
        AS_TRY(as_model_add_output(model, to, name, error));
    }
    *graph = to;
    return AS_OK;
}

as_status as_model_copy_subgraph(as_model *model, const as_model_graph *graph, const as_model_graph **out,
                                 as_error *error) {
    *out = graph;
    return own_graph(model, out, 1, error);
}
