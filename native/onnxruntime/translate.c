#include "native/onnxruntime/translate.h"

#include "core/base/hash.h"

enum {
    MAX_HASHED_BYTES = 64 /* a smaller constant may be a shape or an axis, which changes the network */
};

typedef struct attribute_list {
    const OrtOpAttr **items;
    size_t count;
} attribute_list;

typedef struct attribute_data {
    const char *name;
    OrtOpAttrType type;
    char *data; /* followed by a zero */
    size_t bytes;
} attribute_data;

static as_status add_node(as_translator *state, as_builder *builder, const as_ort_node *node,
                          const as_ort_node *outermost, as_error *error);

static as_status read_tensor(as_translator *state, const OrtValue *tensor, as_port *port, const void **data,
                             as_error *error) {
    AS_TRY(as_read_ort_tensor(state->ort, tensor, port, data, error));
    state->hash = as_hash_bytes(as_hash_word(state->hash, port->dtype), port->dims,
                                (size_t)port->rank * sizeof *port->dims);
    state->hash = as_hash_bytes(state->hash, *data, port->bytes <= MAX_HASHED_BYTES ? port->bytes : 0);
    return AS_OK;
}

static as_status add_constant(as_translator *state, as_builder *builder, const OrtValueInfo *info,
                              as_error *error) {
    const char *name;
    const OrtValue *tensor;
    as_port port;
    const void *data;
    AS_ORT_TRY(state->ort, GetValueInfoName(info, &name));
    AS_ORT_TRY(state->ort, ValueInfo_GetInitializerValue(info, &tensor));
    if (!tensor) {
        return as_fail(error, AS_UNSUPPORTED, name, "the constant \"%s\" has no value", name);
    }
    AS_TRY(read_tensor(state, tensor, &port, &data, error));
    return as_builder_add_constant(builder, name, port.dtype, port.dims, port.rank, data, error);
}

as_status as_translate_ort_constant(as_translator *translator, as_builder *builder, const as_ort_value *value,
                                    as_error *error) {
    return add_constant(translator, builder, value->info, error);
}

static as_status list_names(as_translator *state, as_ort_infos infos, const char *const **out,
                            as_error *error) {
    const char **names = AS_NEW(state->arena, const char *, infos.count);
    if (!names) {
        return as_fail_memory(error);
    }
    for (size_t i = 0; i < infos.count; i++) {
        names[i] = "";
        if (infos.items[i]) {
            AS_ORT_TRY(state->ort, GetValueInfoName(infos.items[i], &names[i]));
        }
        state->hash = as_hash_string(state->hash, names[i]);
    }
    *out = names;
    return AS_OK;
}

/* Graphs and tensors have no data here. */
static as_status read_attribute(as_translator *state, const OrtOpAttr *attribute, attribute_data *out,
                                as_error *error) {
    const as_ort *ort = state->ort;
    AS_ORT_TRY(ort, OpAttr_GetName(attribute, &out->name));
    AS_ORT_TRY(ort, OpAttr_GetType(attribute, &out->type));
    if (out->type == ORT_OP_ATTR_GRAPH || out->type == ORT_OP_ATTR_TENSOR) {
        return AS_OK;
    }
    /* Asking for the size fails, unless that is 0. */
    as_from_ort_status(ort, ort->api->ReadOpAttr(attribute, out->type, NULL, 0, &out->bytes), NULL);
    out->data = as_arena_allocate(state->arena, out->bytes + 1, 1);
    if (!out->data) {
        return as_fail_memory(error);
    }
    AS_ORT_TRY(ort, ReadOpAttr(attribute, out->type, out->data, out->bytes, &out->bytes));
    state->hash = as_hash_bytes(as_hash_string(state->hash, out->name), out->data, out->bytes);
    return AS_OK;
}

/* False for the kinds that as_attribute cannot hold. */
static bool to_plain_attribute(const attribute_data *read, as_attribute *out) {
    *out = (as_attribute){.name = read->name};
    if (read->type == ORT_OP_ATTR_INT || read->type == ORT_OP_ATTR_INTS) {
        out->integers = (const void *)read->data;
        out->count = (int32_t)(read->bytes / sizeof(int64_t));
    } else if (read->type == ORT_OP_ATTR_FLOAT || read->type == ORT_OP_ATTR_FLOATS) {
        out->reals = (const void *)read->data;
        out->count = (int32_t)(read->bytes / sizeof(float));
    } else if (read->type == ORT_OP_ATTR_STRING) {
        out->text = read->data;
    }
    return out->integers || out->reals || out->text;
}

static as_status add_texts_attribute(as_translator *state, as_builder *builder, const attribute_data *read,
                                     as_error *error) {
    const char **texts = AS_NEW(state->arena, const char *, read->bytes);
    if (!texts) {
        return as_fail_memory(error);
    }
    int32_t count = 0;
    for (const char *text = read->data; text < read->data + read->bytes; text += strlen(text) + 1) {
        texts[count++] = text;
    }
    return as_builder_add_texts_attribute(builder, read->name, texts, count, error);
}

static as_status add_tensor_attribute(as_translator *state, as_builder *builder, const OrtOpAttr *attribute,
                                      const char *name, as_error *error) {
    OrtValue *tensor;
    as_port port;
    const void *data;
    AS_ORT_TRY(state->ort, OpAttr_GetTensorAttributeAsOrtValue(attribute, &tensor));
    as_status status = read_tensor(state, tensor, &port, &data, error);
    if (status == AS_OK) {
        status =
            as_builder_add_tensor_attribute(builder, name, port.dtype, port.dims, port.rank, data, error);
    }
    state->ort->api->ReleaseValue(tensor);
    return status;
}

/* The subgraphs of If, which is the only operator that the builder runs them for, have no inputs. */
static as_status fill_subgraph(as_translator *state, as_builder *builder, const OrtGraph *handle,
                               const as_ort_node *outermost, as_error *error) {
    as_ort_infos constants;
    AS_ORT_LIST(state->ort, state->arena, Graph_GetNumInitializers, Graph_GetInitializers, handle, constants);
    for (size_t i = 0; i < constants.count; i++) {
        AS_TRY(add_constant(state, builder, constants.items[i], error));
    }
    as_ort_graph graph;
    AS_TRY(as_read_ort_graph(state->ort, handle, state->arena, &graph, error));
    for (int32_t i = 0; i < graph.node_count; i++) {
        AS_TRY(add_node(state, builder, &graph.nodes[i], outermost, error));
    }
    as_ort_infos outputs;
    const char *const *names;
    AS_ORT_LIST(state->ort, state->arena, Graph_GetNumOutputs, Graph_GetOutputs, handle, outputs);
    AS_TRY(list_names(state, outputs, &names, error));
    for (size_t i = 0; i < outputs.count; i++) {
        AS_TRY(as_builder_add_output(builder, names[i], error));
    }
    return AS_OK;
}

static as_status add_subgraph(as_translator *state, as_builder *builder, const char *name,
                              const OrtGraph *handle, const as_ort_node *outermost, as_error *error) {
    as_builder *inner;
    AS_TRY(as_builder_create(name, &inner, error));
    as_status status = fill_subgraph(state, inner, handle, outermost, error);
    if (status == AS_OK) {
        status = as_builder_add_graph_attribute(builder, name, inner, error);
    }
    as_builder_destroy(inner);
    return status;
}

static as_status add_subgraphs(as_translator *state, as_builder *builder, const OrtNode *node,
                               const as_ort_node *outermost, as_error *error) {
    size_t count;
    AS_ORT_TRY(state->ort, Node_GetNumSubgraphs(node, &count));
    const OrtGraph **graphs = AS_NEW(state->arena, const OrtGraph *, count);
    const char **names = AS_NEW(state->arena, const char *, count);
    if (!graphs || !names) {
        return as_fail_memory(error);
    }
    AS_ORT_TRY(state->ort, Node_GetSubgraphs(node, graphs, count, names));
    for (size_t i = 0; i < count; i++) {
        AS_TRY(add_subgraph(state, builder, names[i], graphs[i], outermost, error));
    }
    return AS_OK;
}

/* All of the node but its attributes. */
static as_status describe_node(as_translator *state, const as_ort_node *node, as_node *out, as_error *error) {
    as_ort_infos inputs;
    as_ort_infos outputs;
    AS_ORT_LIST(state->ort, state->arena, Node_GetNumInputs, Node_GetInputs, node->handle, inputs);
    AS_ORT_LIST(state->ort, state->arena, Node_GetNumOutputs, Node_GetOutputs, node->handle, outputs);
    *out = (as_node){.op = node->op,
                     .name = node->name,
                     .input_count = (int32_t)inputs.count,
                     .output_count = (int32_t)outputs.count};
    state->hash = as_hash_string(state->hash, node->op);
    AS_TRY(list_names(state, inputs, &out->inputs, error));
    return list_names(state, outputs, &out->outputs, error);
}

static as_status add_node(as_translator *state, as_builder *builder, const as_ort_node *node,
                          const as_ort_node *outermost, as_error *error) {
    attribute_list attributes;
    AS_ORT_LIST(state->ort, state->arena, Node_GetNumAttributes, Node_GetAttributes, node->handle,
                attributes);
    attribute_data *read = AS_NEW(state->arena, attribute_data, attributes.count);
    as_attribute *plain = AS_NEW(state->arena, as_attribute, attributes.count);
    as_node_name *name = AS_APPEND(state->arena, state->names, state->name_count);
    if (!read || !plain || !name) {
        return as_fail_memory(error);
    }
    *name = (as_node_name){node->name, outermost};
    if (!as_builder_knows_operator(node->op)) { /* the compiler tries only so many branches */
        return as_fail(error, AS_UNSUPPORTED, "", "anyshape lacks the operator %s of \"%s\"", node->op,
                       node->name);
    }
    as_node described;
    AS_TRY(describe_node(state, node, &described, error));
    described.attributes = plain;
    for (size_t i = 0; i < attributes.count; i++) {
        AS_TRY(read_attribute(state, attributes.items[i], &read[i], error));
        described.attribute_count += to_plain_attribute(&read[i], &plain[described.attribute_count]);
    }
    AS_TRY(as_builder_add_node(builder, &described, error));
    for (size_t i = 0; i < attributes.count; i++) {
        if (read[i].type == ORT_OP_ATTR_STRINGS) {
            AS_TRY(add_texts_attribute(state, builder, &read[i], error));
        } else if (read[i].type == ORT_OP_ATTR_TENSOR) {
            AS_TRY(add_tensor_attribute(state, builder, attributes.items[i], read[i].name, error));
        }
    }
    return add_subgraphs(state, builder, node->handle, outermost, error);
}

as_status as_translate_ort_node(as_translator *translator, as_builder *builder, const as_ort_node *node,
                                as_error *error) {
    as_status status = add_node(translator, builder, node, node, error);
    return status == AS_OK ? AS_OK : as_fail(error, status, node->name, "%s", error->message);
}
