/* ModelProto and its parts. */
#include "core/import/onnx.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/import/onnx_fields.h"
#include "core/import/saved.h"
#include "core/import/tensor.h"

enum {
    /* Sparse tensors may be spread over so many elements for each byte of the file, and so many more. */
    SPARSE_FACTOR = 16,
    SPARSE_BASE = 1 << 24
};

static void read_graph(as_reader *reader, as_bytes message, as_model_graph *graph, int depth);

/* Makes room for one more item in a list of a node that is being read. */
static bool grow_node(as_reader *reader, const as_model_node *node, void *items_address, int32_t count,
                      size_t item_bytes) {
    int64_t parts = (int64_t)node->input_count + node->output_count + node->attribute_count + 1;
    AS_READER_TRY(reader, as_model_check_parts(reader->model, parts, reader->error));
    if (reader->status == AS_OK &&
        !as_arena_grow(&reader->model->arena, items_address, (size_t)count, item_bytes)) {
        reader->status = as_fail_memory(reader->error);
    }
    return reader->status == AS_OK;
}

static void add_node_input(as_reader *reader, as_model_node *node, const char *name) {
    if (grow_node(reader, node, (void *)&node->inputs, node->input_count, sizeof name)) {
        node->inputs[node->input_count++] = name;
    }
}

static void add_node_output(as_reader *reader, as_model_node *node, const char *name) {
    if (grow_node(reader, node, (void *)&node->outputs, node->output_count, sizeof name)) {
        node->outputs[node->output_count++] = name;
    }
}

static void add_node_attribute(as_reader *reader, as_model_node *node, as_model_attribute attribute) {
    if (grow_node(reader, node, &node->attributes, node->attribute_count, sizeof attribute)) {
        node->attributes[node->attribute_count++] = attribute;
    }
}

static as_literal read_numbers(as_reader *reader, as_bytes message, uint64_t number) {
    bool real = number == ATTRIBUTE_FLOAT || number == ATTRIBUTE_FLOATS;
    as_literal literal = {.dtype = real ? AS_F32 : AS_I64, .rank = number >= ATTRIBUTE_FLOATS};
    literal.count = as_wire_numbers(reader, message, number, real ? AS_WIRE_FIXED32 : AS_WIRE_VARINT,
                                    as_dtype_bytes(literal.dtype), &literal.data);
    literal.dims[0] = literal.count;
    if (literal.rank == 0 && literal.count != 1) {
        literal.refusal = "is given more than once";
    }
    return literal;
}

static void read_texts(as_reader *reader, as_bytes message, as_model_attribute *attribute) {
    for (as_field field; as_wire_next(reader, &message, &field);) {
        const char **text = field.number == ATTRIBUTE_STRINGS
                                ? AS_APPEND(&reader->model->arena, attribute->texts, attribute->text_count)
                                : NULL;
        if (text) {
            *text = as_field_string(reader, &field);
        } else if (field.number == ATTRIBUTE_STRINGS) {
            reader->status = as_fail_memory(reader->error);
        }
    }
}

static const as_model_graph *read_subgraph(as_reader *reader, as_bytes message, int depth) {
    if (depth == AS_MAX_GRAPH_DEPTH) {
        as_reader_fail(reader, AS_LIMIT_EXCEEDED, message.at,
                       "subgraphs, such as those of If, may be nested at most %d deep", AS_MAX_GRAPH_DEPTH);
    }
    as_model_graph *graph = as_reader_allocate(reader, 1, sizeof *graph);
    if (graph) {
        read_graph(reader, message, graph, depth + 1);
    }
    return graph;
}

static as_model_attribute read_attribute(as_reader *reader, as_bytes message, int depth) {
    static const int64_t zero = 0;
    as_model_attribute attribute = {.name = as_find_string(reader, message, ATTRIBUTE_NAME)};
    const char *reference = as_find_string(reader, message, ATTRIBUTE_REFERENCE);
    attribute.reference = *reference ? reference : NULL;
    as_bytes rest = message;
    for (as_field field; as_wire_next(reader, &rest, &field);) {
        switch (field.number) {
        case ATTRIBUTE_STRINGS:
            read_texts(reader, message, &attribute);
            return attribute;
        case ATTRIBUTE_GRAPH:
            attribute.graph = read_subgraph(reader, as_field_message(reader, &field), depth);
            return attribute;
        case ATTRIBUTE_SPARSE_TENSOR:
            attribute.numbers = as_read_sparse_tensor(reader, as_field_message(reader, &field)).literal;
            return attribute;
        case ATTRIBUTE_STRING:
            attribute.text = as_field_string(reader, &field);
            return attribute;
        case ATTRIBUTE_TENSOR:
            attribute.numbers = as_read_tensor(reader, as_field_message(reader, &field)).literal;
            return attribute;
        case ATTRIBUTE_FLOAT:
        case ATTRIBUTE_INT:
        case ATTRIBUTE_FLOATS:
        case ATTRIBUTE_INTS:
            attribute.numbers = read_numbers(reader, message, field.number);
            return attribute;
        default:
            break;
        }
    }
    /* A writer may leave out a value that is zero, or an empty list. */
    int64_t type = as_find_integer(reader, message, ATTRIBUTE_TYPE);
    bool single = type == TYPE_IS_FLOAT || type == TYPE_IS_INT;
    attribute.numbers = (as_literal){
        .dtype = type == TYPE_IS_FLOAT ? AS_F32 : AS_I64, .rank = !single, .count = single, .data = &zero};
    return attribute;
}

static bool is_default_domain(const char *domain) {
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

/* Joins the fields of these numbers as "domain.name:overload", leaving out what is empty or the default. */
static const char *read_operator(as_reader *reader, as_bytes message, uint64_t domain_field,
                                 uint64_t name_field, uint64_t overload_field) {
    const char *name = as_find_string(reader, message, name_field);
    const char *domain = as_find_string(reader, message, domain_field);
    const char *overload = as_find_string(reader, message, overload_field);
    domain = is_default_domain(domain) ? "" : domain;
    if (!*domain && !*overload) {
        return name;
    }
    size_t bytes = strlen(domain) + strlen(name) + strlen(overload) + 3;
    char *whole = as_reader_allocate(reader, bytes, 1);
    if (!whole) {
        return "";
    }
    snprintf(whole, bytes, "%s%s%s%s%s", domain, *domain ? "." : "", name, *overload ? ":" : "", overload);
    return whole;
}

static void read_node(as_reader *reader, as_bytes message, as_model_graph *graph, int depth) {
    as_model_node node = {
        .op = read_operator(reader, message, NODE_DOMAIN, NODE_OP, NODE_OVERLOAD),
        .name = as_find_string(reader, message, NODE_NAME),
    };
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number == NODE_INPUT) {
            add_node_input(reader, &node, as_field_string(reader, &field));
        } else if (field.number == NODE_OUTPUT) {
            add_node_output(reader, &node, as_field_string(reader, &field));
        } else if (field.number == NODE_ATTRIBUTE) {
            add_node_attribute(reader, &node,
                               read_attribute(reader, as_field_message(reader, &field), depth));
        }
    }
    if (!*node.name && node.output_count > 0) {
        node.name = node.outputs[0];
    }
    AS_READER_TRY(reader, as_model_add_node(reader->model, graph, &node, reader->error));
}

static void read_dimension(as_reader *reader, as_bytes message, as_model_input *input) {
    if (input->rank == AS_MAX_RANK) {
        input->refusal = "has more than 6 dimensions";
        return;
    }
    as_field field;
    int64_t length =
        as_find_field(reader, message, DIMENSION_VALUE, &field) ? as_field_integer(reader, &field) : -1;
    input->lengths[input->rank] = length;
    input->axes[input->rank++] = length < 0 ? as_find_string(reader, message, DIMENSION_NAME) : NULL;
}

static as_model_input read_input(as_reader *reader, as_bytes message) {
    as_model_input input = {.name = as_find_string(reader, message, VALUE_NAME)};
    as_bytes type = as_find_message(reader, as_find_message(reader, message, VALUE_TYPE), TYPE_TENSOR);
    as_bytes shape = as_find_message(reader, type, TYPE_SHAPE);
    int64_t element = as_find_integer(reader, type, TYPE_ELEMENT);
    if (!as_dtype_from_onnx(element, &input.dtype)) {
        input.refusal = "is not a tensor of " AS_TYPES_IN_WORDS;
    } else if (!shape.at) {
        input.refusal = "does not say how many dimensions it has";
    }
    for (as_field field; as_wire_next(reader, &shape, &field);) {
        if (field.number == SHAPE_DIMENSION) {
            read_dimension(reader, as_field_message(reader, &field), &input);
        }
    }
    return input;
}

static void read_graph(as_reader *reader, as_bytes message, as_model_graph *graph, int depth) {
    as_model *model = reader->model;
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number == GRAPH_NODE) {
            read_node(reader, as_field_message(reader, &field), graph, depth);
        } else if (field.number == GRAPH_INITIALIZER || field.number == GRAPH_SPARSE_INITIALIZER) {
            as_model_constant constant =
                (field.number == GRAPH_INITIALIZER ? as_read_tensor : as_read_sparse_tensor)(
                    reader, as_field_message(reader, &field));
            AS_READER_TRY(reader, as_model_add_constant(model, graph, &constant, reader->error));
        } else if (field.number == GRAPH_INPUT) {
            as_model_input input = read_input(reader, as_field_message(reader, &field));
            AS_READER_TRY(reader, as_model_add_input(model, graph, &input, reader->error));
        } else if (field.number == GRAPH_OUTPUT) {
            const char *name = as_find_string(reader, as_field_message(reader, &field), VALUE_NAME);
            AS_READER_TRY(reader, as_model_add_output(model, graph, name, reader->error));
        }
    }
}

/* The version of ONNX's own domain among the fields of this number, or 0. */
static int64_t read_opset(as_reader *reader, as_bytes message, uint64_t number) {
    int64_t version = 0;
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number == number) {
            as_bytes opset = as_field_message(reader, &field);
            if (is_default_domain(as_find_string(reader, opset, OPSET_DOMAIN))) {
                version = as_find_integer(reader, opset, OPSET_VERSION);
            }
        }
    }
    return version;
}

static bool check_opset(as_reader *reader, int64_t opset) {
    if (reader->status == AS_OK && (opset < AS_FIRST_OPSET || opset > AS_LAST_OPSET)) {
        reader->status = as_fail(reader->error, AS_UNSUPPORTED, "",
                                 "the model has opset %" PRId64 "; export it with one from %d to %d", opset,
                                 AS_FIRST_OPSET, AS_LAST_OPSET);
    }
    return reader->status == AS_OK;
}

static void read_function(as_reader *reader, as_bytes message) {
    as_model *model = reader->model;
    int64_t opset = read_opset(reader, message, FUNCTION_OPSET);
    as_model_function function = {
        .op = read_operator(reader, message, FUNCTION_DOMAIN, FUNCTION_NAME, FUNCTION_OVERLOAD),
        .opset = opset != 0 && check_opset(reader, opset) ? (int32_t)opset : model->opset,
    };
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number == FUNCTION_NODE) {
            read_node(reader, as_field_message(reader, &field), &function.body, 0);
        } else if (field.number == FUNCTION_INPUT) {
            as_model_input input = {.name = as_field_string(reader, &field)};
            AS_READER_TRY(reader, as_model_add_input(model, &function.body, &input, reader->error));
        } else if (field.number == FUNCTION_OUTPUT) {
            const char *name = as_field_string(reader, &field);
            AS_READER_TRY(reader, as_model_add_output(model, &function.body, name, reader->error));
        } else if (field.number == FUNCTION_DEFAULT) {
            add_node_attribute(reader, &function.defaults,
                               read_attribute(reader, as_field_message(reader, &field), 0));
        }
    }
    model->totals.parts += function.defaults.attribute_count;
    AS_READER_TRY(reader, as_model_add_function(model, &function, reader->error));
}

as_status as_onnx_read(const void *data, size_t bytes, const as_external_files *files, as_model *model,
                       as_error *error) {
    static const char lfs_start[] = "version https://git-lfs";
    if (bytes == 0) {
        return as_fail(error, AS_INVALID_MODEL, "", "this is not an ONNX file: it is empty");
    }
    if (bytes >= sizeof lfs_start && memcmp(data, lfs_start, sizeof lfs_start - 1) == 0) {
        return as_fail(error, AS_INVALID_MODEL, "",
                       "this is a Git LFS pointer; `git lfs pull` fetches the model");
    }
    if (bytes >= 4 && (memcmp(data, "PK\3\4", 4) == 0 || memcmp(data, "\x1F\x8B", 2) == 0)) {
        return as_fail(error, AS_INVALID_MODEL, "",
                       "this is not an ONNX file but an archive: unpack it, or if it is a PyTorch "
                       "checkpoint, use torch.onnx.export");
    }
    if (as_is_saved(data, bytes)) {
        return as_fail(error, AS_INVALID_MODEL, "",
                       "this is not an ONNX file but a saved session: open it with anyshape.load or "
                       "as_session_load");
    }
    as_reader reader = {.file = data,
                        .files = files,
                        .model = model,
                        .error = error,
                        .sparse_room = SPARSE_BASE + SPARSE_FACTOR * (int64_t)bytes};
    as_bytes message = {reader.file, reader.file + bytes};
    as_bytes body = as_find_message(&reader, message, MODEL_GRAPH);
    int64_t opset = read_opset(&reader, message, MODEL_OPSET);
    AS_TRY(reader.status);
    if (!body.at || opset == 0) {
        return as_fail(error, AS_INVALID_MODEL, "",
                       "this is not an ONNX file, or it was cut short: it has no %s",
                       body.at ? "opset" : "graph");
    }
    model->opset = check_opset(&reader, opset) ? (int32_t)opset : 0;
    model->keeps_float_types = as_find_integer(&reader, message, MODEL_KEEPS_FLOAT_TYPES) != 0;
    read_graph(&reader, body, &model->graph, 0);
    for (as_field field; as_wire_next(&reader, &message, &field);) {
        if (field.number == MODEL_FUNCTION) {
            read_function(&reader, as_field_message(&reader, &field));
        }
    }
    return reader.status;
}
