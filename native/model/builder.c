/* The public builder: it checks what it can of each call alone, and copies it into a model. */
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "native/model/load.h"

enum {
    OPSET = 25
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

static as_status copy_text(as_model *model, const char *text, const char **out, as_error *error) {
    return as_model_copy_name(model, text, strlen(text), out, error);
}

static as_status copy_data(as_model *model, const void *data, as_literal *literal, as_error *error) {
    void *copy = as_arena_allocate(&model->arena, (size_t)literal->count, as_dtype_bytes(literal->dtype));
    if (copy && literal->count > 0) {
        memcpy(copy, data, (size_t)literal->count * as_dtype_bytes(literal->dtype));
    }
    literal->data = copy;
    return copy ? AS_OK : as_fail_memory(error);
}

as_status as_builder_create(const char *name, as_builder **out, as_error *error) {
    AS_TRY(require(out, "out", "must not be NULL", error));
    *out = NULL;
    as_builder *builder = calloc(1, sizeof *builder);
    if (!builder) {
        return as_fail_memory(error);
    }
    builder->model.opset = OPSET;
    as_status status = copy_text(&builder->model, name ? name : "network", &builder->model.name, error);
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

as_status as_builder_add_input(as_builder *builder, const char *name, const as_dimension *dims, int32_t rank,
                               as_error *error) {
    return as_builder_add_typed_input(builder, name, AS_F32, dims, rank, error);
}

as_status as_builder_add_typed_input(as_builder *builder, const char *name, as_dtype dtype,
                                     const as_dimension *dims, int32_t rank, as_error *error) {
    AS_TRY(check_name(builder, name, error));
    AS_TRY(check_dtype(dtype, error));
    AS_TRY(check_list(dims, rank, AS_MAX_RANK, "dims", error));
    as_model *model = &builder->model;
    as_model_input input = {.dtype = dtype, .rank = rank};
    AS_TRY(copy_text(model, name, &input.name, error));
    for (int32_t d = 0; d < rank; d++) {
        input.lengths[d] = dims[d].length;
        AS_TRY(require(dims[d].axis ? as_is_axis_name(dims[d].axis) : dims[d].length >= 0, "dims",
                       "must each have a length of 0 or more, or an axis named by letters, digits and _",
                       error));
        AS_TRY(dims[d].axis ? copy_text(model, dims[d].axis, &input.axes[d], error) : AS_OK);
    }
    return as_model_add_input(model, &model->graph, &input, error);
}

as_status as_builder_add_constant(as_builder *builder, const char *name, as_dtype dtype, const int64_t *dims,
                                  int32_t rank, const void *data, as_error *error) {
    AS_TRY(check_name(builder, name, error));
    AS_TRY(check_list(dims, rank, AS_MAX_RANK, "dims", error));
    AS_TRY(check_dtype(dtype, error));
    as_model_constant constant = {.literal = {.dtype = dtype}};
    AS_TRY(require(as_literal_set_shape(&constant.literal, dims, rank), "dims",
                   "must not be negative, or make more than 2^39 elements", error));
    AS_TRY(require(data || constant.literal.count == 0, "data", "must not be NULL", error));
    as_model *model = &builder->model;
    AS_TRY(copy_text(model, name, &constant.name, error));
    AS_TRY(copy_data(model, data, &constant.literal, error));
    return as_model_add_constant(model, &model->graph, &constant, error);
}

static as_status copy_names(as_model *model, const char *const *names, int32_t count, const char *argument,
                            const char ***out, as_error *error) {
    AS_TRY(check_list(names, count, AS_MAX_NODE_PARTS, argument, error));
    *out = AS_NEW(&model->arena, const char *, (size_t)count);
    if (!*out) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < count; i++) {
        AS_TRY(require(names[i], argument, "must not hold NULL; \"\" leaves one out", error));
        AS_TRY(copy_text(model, names[i], &(*out)[i], error));
    }
    return AS_OK;
}

static as_status copy_attribute(as_model *model, const as_attribute *given, as_model_attribute *out,
                                as_error *error) {
    AS_TRY(
        require(given->name && !!given->integers + !!given->reals + !!given->text == 1 && given->count >= 0,
                "attributes", "must each have a name, and one of integers, reals and text", error));
    AS_TRY(copy_text(model, given->name, &out->name, error));
    if (given->text) {
        return copy_text(model, given->text, &out->text, error);
    }
    out->numbers = (as_literal){
        .dtype = given->reals ? AS_F32 : AS_I64, .rank = 1, .dims = {given->count}, .count = given->count};
    return copy_data(model, given->reals ? (const void *)given->reals : given->integers, &out->numbers,
                     error);
}

as_status as_builder_add_node(as_builder *builder, const as_node *node, as_error *error) {
    AS_TRY(require(builder, "builder", "must not be NULL", error));
    AS_TRY(
        require(node && node->op && node->output_count > 0, "node", "must have an op and an output", error));
    AS_TRY(check_list(node->attributes, node->attribute_count, AS_MAX_NODE_PARTS, "attributes", error));
    as_model *model = &builder->model;
    as_model_node copy = {
        .input_count = node->input_count,
        .output_count = node->output_count,
        .attributes = AS_NEW(&model->arena, as_model_attribute, (size_t)node->attribute_count),
        .attribute_count = node->attribute_count,
    };
    if (!copy.attributes) {
        return as_fail_memory(error);
    }
    AS_TRY(copy_names(model, node->inputs, node->input_count, "inputs", &copy.inputs, error));
    AS_TRY(copy_names(model, node->outputs, node->output_count, "outputs", &copy.outputs, error));
    AS_TRY(copy_text(model, node->op, &copy.op, error));
    AS_TRY(copy_text(model, node->name ? node->name : node->outputs[0], &copy.name, error));
    for (int32_t i = 0; i < node->attribute_count; i++) {
        AS_TRY(copy_attribute(model, &node->attributes[i], &copy.attributes[i], error));
    }
    return as_model_add_node(model, &model->graph, &copy, error);
}

as_status as_builder_add_output(as_builder *builder, const char *name, as_error *error) {
    AS_TRY(check_name(builder, name, error));
    as_model *model = &builder->model;
    const char *copy;
    AS_TRY(copy_text(model, name, &copy, error));
    return as_model_add_output(model, &model->graph, copy, error);
}

as_status as_network_from_builder(const as_builder *builder, const as_model_options *options,
                                  as_network **out, as_error *error) {
    AS_TRY(require(out, "out", "must not be NULL", error));
    *out = NULL;
    AS_TRY(require(builder, "builder", "must not be NULL", error));
    return as_network_from_model(&builder->model, options, out, error);
}
