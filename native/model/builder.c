/* The public builder: it checks what it can of each call alone, and copies it into a model. */
#include <stdlib.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/import/nodes.h"
#include "native/model/copy.h"
#include "native/model/load.h"

enum {
    DEFAULT_OPSET = 25
};

struct as_builder {
    as_model model;
};

static as_status require(bool holds, const char *argument, const char *rule, as_error *error) {
    return holds ? AS_OK : as_fail(error, AS_INVALID_ARGUMENT, argument, "%s %s", argument, rule);
}

static as_status check_name(const as_builder *builder, const char *name, as_error *error) {
    AS_TRY(require(builder, "builder", "must not be NULL", error));
    return require(name && *name, "name", "must not be NULL or empty", error);
}

static as_status check_dtype(as_dtype dtype, as_error *error) {
    return require(dtype == AS_F64 || as_dtype_suits_networks(dtype), "dtype", "must be " AS_TYPES_IN_WORDS,
                   error);
}

static as_status check_list(const void *items, int32_t count, int32_t most, const char *argument,
                            as_error *error) {
    if (count < 0 || count > most || (count > 0 && !items)) {
        return as_fail(error, AS_INVALID_ARGUMENT, argument, "%s must be a list of 0 to %d items, not %s%d",
                       argument, most, items ? "" : "NULL with ", count);
    }
    return AS_OK;
}

static as_status copy_tensor(as_model *model, as_dtype dtype, const int64_t *dims, int32_t rank,
                             const void *data, as_literal *out, as_error *error) {
    AS_TRY(check_list(dims, rank, AS_MAX_RANK, "dims", error));
    AS_TRY(check_dtype(dtype, error));
    *out = (as_literal){.dtype = dtype, .data = data};
    AS_TRY(require(as_literal_set_shape(out, dims, rank), "dims",
                   "must not be negative, or make more than 2^39 elements", error));
    AS_TRY(require(data || out->count == 0, "data", "must not be NULL", error));
    return as_model_own_data(model, out, error);
}

bool as_builder_knows_operator(const char *op) {
    return op && as_is_known_operator(op);
}

as_status as_builder_create(const char *name, as_builder **out, as_error *error) {
    AS_TRY(require(out, "out", "must not be NULL", error));
    *out = NULL;
    as_builder *builder = calloc(1, sizeof *builder);
    if (!builder) {
        return as_fail_memory(error);
    }
    builder->model.opset = DEFAULT_OPSET;
    as_status status =
        as_model_copy_text(&builder->model, name ? name : "network", &builder->model.name, error);
    if (status != AS_OK) {
        as_builder_destroy(builder);
        return status;
    }
    *out = builder;
    return AS_OK;
}

void as_builder_destroy(as_builder *builder) {
    if (builder) {
        as_arena_release(&builder->model.arena);
        free(builder);
    }
}

as_status as_builder_set_opset(as_builder *builder, int32_t opset, as_error *error) {
    AS_TRY(require(builder, "builder", "must not be NULL", error));
    if (opset < AS_FIRST_OPSET || opset > AS_LAST_OPSET) {
        return as_fail(error, AS_UNSUPPORTED, "opset", "the opset must be from %d to %d, not %d",
                       AS_FIRST_OPSET, AS_LAST_OPSET, opset);
    }
    builder->model.opset = opset;
    return AS_OK;
}

as_status as_builder_keep_float_types(as_builder *builder, as_error *error) {
    AS_TRY(require(builder, "builder", "must not be NULL", error));
    builder->model.keeps_float_types = true;
    return AS_OK;
}

as_status as_builder_require_all_variants(as_builder *builder, as_error *error) {
    AS_TRY(require(builder, "builder", "must not be NULL", error));
    builder->model.needs_all_variants = true;
    return AS_OK;
}

as_status as_builder_add_input(as_builder *builder, const char *name, const as_dimension *dims, int32_t rank,
                               as_error *error) {
    return as_builder_add_typed_input(builder, name, AS_F32, dims, rank, error);
}

static as_status copy_dims(as_model *model, const as_dimension *dims, int32_t rank, as_model_input *input,
                           as_error *error) {
    AS_TRY(check_list(dims, rank, AS_MAX_RANK, "dims", error));
    input->rank = rank;
    for (int32_t d = 0; d < rank; d++) {
        AS_TRY(require(dims[d].axis || dims[d].length >= 0, "dims",
                       "must each have an axis, or a length of 0 or more", error));
        input->lengths[d] = dims[d].length;
        AS_TRY(dims[d].axis ? as_model_copy_text(model, dims[d].axis, &input->axes[d], error) : AS_OK);
    }
    return AS_OK;
}

as_status as_builder_add_typed_input(as_builder *builder, const char *name, as_dtype dtype,
                                     const as_dimension *dims, int32_t rank, as_error *error) {
    AS_TRY(check_name(builder, name, error));
    AS_TRY(check_dtype(dtype, error));
    as_model *model = &builder->model;
    as_model_input input = {.dtype = dtype};
    AS_TRY(copy_dims(model, dims, rank, &input, error));
    AS_TRY(as_model_copy_text(model, name, &input.name, error));
    return as_model_add_input(model, &model->graph, &input, error);
}

as_status as_builder_reshape_input(as_builder *builder, int32_t input, const as_dimension *dims, int32_t rank,
                                   as_error *error) {
    AS_TRY(require(builder, "builder", "must not be NULL", error));
    as_model *model = &builder->model;
    AS_TRY(require(input >= 0 && input < model->graph.input_count, "input",
                   "must count an input that was added, from 0", error));
    as_model_input *old = &model->graph.inputs[input];
    as_model_input reshaped = {.name = old->name, .dtype = old->dtype};
    AS_TRY(copy_dims(model, dims, rank, &reshaped, error));
    *old = reshaped;
    return AS_OK;
}

as_status as_builder_add_constant(as_builder *builder, const char *name, as_dtype dtype, const int64_t *dims,
                                  int32_t rank, const void *data, as_error *error) {
    AS_TRY(check_name(builder, name, error));
    as_model *model = &builder->model;
    as_model_constant constant;
    AS_TRY(copy_tensor(model, dtype, dims, rank, data, &constant.literal, error));
    AS_TRY(as_model_copy_text(model, name, &constant.name, error));
    return as_model_add_constant(model, &model->graph, &constant, error);
}

static as_status copy_names(as_model *model, const char *const *names, int32_t count, const char *argument,
                            const char ***out, as_error *error) {
    AS_TRY(check_list(names, count, AS_MAX_NODE_PARTS, argument, error));
    for (int32_t i = 0; i < count; i++) {
        AS_TRY(require(names[i], argument, "must not hold NULL; \"\" leaves one out", error));
    }
    return as_model_copy_texts(model, names, count, out, error);
}

static as_status copy_attribute(as_model *model, const as_attribute *given, as_model_attribute *out,
                                as_error *error) {
    AS_TRY(
        require(given->name && !!given->integers + !!given->reals + !!given->text == 1 && given->count >= 0,
                "attributes", "must each have a name, and one of integers, reals and text", error));
    AS_TRY(as_model_copy_text(model, given->name, &out->name, error));
    if (given->text) {
        return as_model_copy_text(model, given->text, &out->text, error);
    }
    out->numbers = (as_literal){
        .dtype = given->reals ? AS_F32 : AS_I64, .rank = 1, .dims = {given->count}, .count = given->count};
    out->numbers.data = given->reals ? (const void *)given->reals : given->integers;
    return as_model_own_data(model, &out->numbers, error);
}

as_status as_builder_add_node(as_builder *builder, const as_node *node, as_error *error) {
    AS_TRY(require(builder, "builder", "must not be NULL", error));
    AS_TRY(
        require(node && node->op && node->output_count > 0, "node", "must have an op and an output", error));
    AS_TRY(check_list(node->attributes, node->attribute_count, AS_MAX_NODE_PARTS, "attributes", error));
    as_model *model = &builder->model;
    as_model_node copy = {.input_count = node->input_count, .output_count = node->output_count};
    AS_TRY(copy_names(model, node->inputs, node->input_count, "inputs", &copy.inputs, error));
    AS_TRY(copy_names(model, node->outputs, node->output_count, "outputs", &copy.outputs, error));
    AS_TRY(as_model_copy_text(model, node->op, &copy.op, error));
    AS_TRY(as_model_copy_text(model, node->name ? node->name : node->outputs[0], &copy.name, error));
    for (int32_t i = 0; i < node->attribute_count; i++) {
        as_model_attribute *attribute = AS_APPEND(&model->arena, copy.attributes, copy.attribute_count);
        AS_TRY(attribute ? copy_attribute(model, &node->attributes[i], attribute, error)
                         : as_fail_memory(error));
    }
    return as_model_add_node(model, &model->graph, &copy, error);
}

/* Checks that the last node can take one more attribute, and names that. */
static as_status start_attribute(as_builder *builder, const char *name, as_model_attribute *out,
                                 as_error *error) {
    AS_TRY(check_name(builder, name, error));
    AS_TRY(require(builder->model.graph.node_count > 0, "builder", "must have a node to take the attribute",
                   error));
    *out = (as_model_attribute){0};
    return as_model_copy_text(&builder->model, name, &out->name, error);
}

static as_status add_to_last_node(as_model *model, const as_model_attribute *attribute, as_error *error) {
    AS_TRY(as_model_check_parts(model, 1, error));
    as_model_node *node = &model->graph.nodes[model->graph.node_count - 1];
    if (!as_arena_grow(&model->arena, &node->attributes, (size_t)node->attribute_count, sizeof *attribute)) {
        return as_fail_memory(error);
    }
    node->attributes[node->attribute_count++] = *attribute;
    model->totals.parts++;
    model->totals.elements += attribute->numbers.count;
    return AS_OK;
}

as_status as_builder_add_tensor_attribute(as_builder *builder, const char *name, as_dtype dtype,
                                          const int64_t *dims, int32_t rank, const void *data,
                                          as_error *error) {
    as_model_attribute attribute;
    AS_TRY(start_attribute(builder, name, &attribute, error));
    AS_TRY(copy_tensor(&builder->model, dtype, dims, rank, data, &attribute.numbers, error));
    return add_to_last_node(&builder->model, &attribute, error);
}

as_status as_builder_add_texts_attribute(as_builder *builder, const char *name, const char *const *texts,
                                         int32_t count, as_error *error) {
    as_model_attribute attribute;
    AS_TRY(start_attribute(builder, name, &attribute, error));
    AS_TRY(copy_names(&builder->model, texts, count, "texts", &attribute.texts, error));
    attribute.text_count = count;
    return add_to_last_node(&builder->model, &attribute, error);
}

as_status as_builder_add_graph_attribute(as_builder *builder, const char *name, const as_builder *graph,
                                         as_error *error) {
    as_model_attribute attribute;
    AS_TRY(start_attribute(builder, name, &attribute, error));
    AS_TRY(require(graph && graph != builder, "graph", "must be another builder", error));
    as_model *model = &builder->model;
    const as_model_totals before = model->totals;
    as_status status = as_model_copy_subgraph(model, &graph->model.graph, &attribute.graph, error);
    if (status == AS_OK) {
        status = add_to_last_node(model, &attribute, error);
    }
    if (status != AS_OK) {
        model->totals = before;
    }
    return status;
}

as_status as_builder_add_output(as_builder *builder, const char *name, as_error *error) {
    AS_TRY(check_name(builder, name, error));
    as_model *model = &builder->model;
    const char *copy;
    AS_TRY(as_model_copy_text(model, name, &copy, error));
    return as_model_add_output(model, &model->graph, copy, error);
}

as_status as_network_from_builder(const as_builder *builder, const as_model_options *options,
                                  as_network **out, as_error *error) {
    AS_TRY(require(out, "out", "must not be NULL", error));
    *out = NULL;
    AS_TRY(require(builder, "builder", "must not be NULL", error));
    return as_network_from_model(&builder->model, options, out, error);
}
