/* ModelProto and its parts. The field numbers are those of onnx.proto. */
#include "core/onnx/onnx.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/onnx/wire.h"

enum {
    FIRST_OPSET = 11,
    LAST_OPSET = 25,
    MAX_IF_DEPTH = 8
};
enum {
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    OPSET_DOMAIN = 1,
    OPSET_VERSION = 2
};
enum {
    GRAPH_NODE = 1,
    GRAPH_INITIALIZER = 5,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12
};
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OP = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOMAIN = 7
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT = 2,
    ATTRIBUTE_INT = 3,
    ATTRIBUTE_STRING = 4,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_FLOATS = 7,
    ATTRIBUTE_INTS = 8,
    ATTRIBUTE_TYPE = 20,
    TYPE_IS_FLOAT = 1,
    TYPE_IS_INT = 2
};
enum {
    VALUE_NAME = 1,
    VALUE_TYPE = 2,
    TYPE_TENSOR = 1,
    TENSOR_ELEMENT = 1,
    TENSOR_SHAPE = 2,
    SHAPE_DIMENSION = 1,
    DIMENSION_VALUE = 1,
    DIMENSION_NAME = 2
};

/* Where the nodes of a graph stand: at the top, or in a branch of an If. */
typedef struct scope {
    const as_branch *branch;
    int depth;
    as_graph_node *owner; /* the If */
} scope;

static void read_graph(as_reader *reader, as_bytes message, scope where);

/* Makes room for one more item in a list of a node that is being read. */
static bool grow_node(as_reader *reader, const as_graph_node *node, void *items_address, int32_t count,
                      size_t item_bytes) {
    int64_t parts = (int64_t)node->input_count + node->output_count + node->attribute_count + 1;
    AS_READER_TRY(reader, as_graph_check_parts(reader->graph, parts, reader->error));
    if (reader->status == AS_OK &&
        !as_arena_grow(&reader->graph->arena, items_address, (size_t)count, item_bytes)) {
        reader->status = as_fail_memory(reader->error);
    }
    return reader->status == AS_OK;
}

static void add_node_input(as_reader *reader, as_graph_node *node, const char *name) {
    if (grow_node(reader, node, (void *)&node->inputs, node->input_count, sizeof name)) {
        node->inputs[node->input_count++] = name;
    }
}

static void add_node_output(as_reader *reader, as_graph_node *node, const char *name) {
    if (grow_node(reader, node, (void *)&node->outputs, node->output_count, sizeof name)) {
        node->outputs[node->output_count++] = name;
    }
}

static void add_node_attribute(as_reader *reader, as_graph_node *node, as_graph_attribute attribute) {
    if (grow_node(reader, node, &node->attributes, node->attribute_count, sizeof attribute)) {
        node->attributes[node->attribute_count++] = attribute;
    }
}

/* The last field of this number. False if there is none. */
static bool find_field(as_reader *reader, as_bytes message, uint64_t number, as_field *out) {
    bool found = false;
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number == number) {
            *out = field;
            found = true;
        }
    }
    return found;
}

/* These three give protobuf's defaults for a field that is absent. An absent message starts at NULL. */
static const char *find_string(as_reader *reader, as_bytes message, uint64_t number) {
    as_field field;
    return find_field(reader, message, number, &field) ? as_field_string(reader, &field) : "";
}

static int64_t find_integer(as_reader *reader, as_bytes message, uint64_t number) {
    as_field field;
    return find_field(reader, message, number, &field) ? as_field_integer(reader, &field) : 0;
}

static as_bytes find_message(as_reader *reader, as_bytes message, uint64_t number) {
    as_field field;
    return find_field(reader, message, number, &field) ? as_field_message(reader, &field) : (as_bytes){0};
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

static as_graph_attribute read_attribute(as_reader *reader, as_bytes message) {
    static const int64_t zero = 0;
    as_graph_attribute attribute = {.name = find_string(reader, message, ATTRIBUTE_NAME)};
    as_bytes rest = message;
    for (as_field field; as_wire_next(reader, &rest, &field);) {
        switch (field.number) {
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
    int64_t type = find_integer(reader, message, ATTRIBUTE_TYPE);
    bool single = type == TYPE_IS_FLOAT || type == TYPE_IS_INT;
    attribute.numbers = (as_literal){
        .dtype = type == TYPE_IS_FLOAT ? AS_F32 : AS_I64, .rank = !single, .count = single, .data = &zero};
    return attribute;
}

static bool is_default_domain(const char *domain) {
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

static const char *read_operator(as_reader *reader, as_bytes message) {
    const char *op = find_string(reader, message, NODE_OP);
    const char *domain = find_string(reader, message, NODE_DOMAIN);
    if (is_default_domain(domain)) {
        return op;
    }
    size_t bytes = strlen(domain) + strlen(op) + 2;
    char *whole = as_reader_allocate(reader, bytes, 1);
    if (!whole) {
        return "";
    }
    snprintf(whole, bytes, "%s.%s", domain, op);
    return whole;
}

static void read_branch(as_reader *reader, as_bytes message, as_graph_node *node, bool taken_if, int depth) {
    if (depth == MAX_IF_DEPTH) {
        as_reader_fail(reader, AS_LIMIT_EXCEEDED, message.at, "If may be nested at most %d deep",
                       MAX_IF_DEPTH);
    }
    as_branch *branch = as_reader_allocate(reader, 1, sizeof *branch);
    if (!branch) {
        return;
    }
    *branch = (as_branch){node->inputs[0], taken_if, reader->graph->branch_count++, node->branch};
    int32_t inputs_before = node->input_count;
    const char *wanted = taken_if ? "then_branch" : "else_branch";
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number == NODE_ATTRIBUTE) {
            as_bytes attribute = as_field_message(reader, &field);
            if (strcmp(find_string(reader, attribute, ATTRIBUTE_NAME), wanted) == 0) {
                read_graph(reader, find_message(reader, attribute, ATTRIBUTE_GRAPH),
                           (scope){branch, depth + 1, node});
            }
        }
    }
    if (node->input_count - inputs_before != node->output_count) {
        as_reader_fail(reader, AS_INVALID_MODEL, message.at,
                       "the %s of If \"%.100s\" must have as many outputs as the If", wanted, node->name);
    }
}

static void read_node(as_reader *reader, as_bytes message, scope where) {
    as_graph_node node = {
        .op = read_operator(reader, message),
        .name = find_string(reader, message, NODE_NAME),
        .branch = where.branch,
    };
    as_bytes rest = message;
    for (as_field field; as_wire_next(reader, &rest, &field);) {
        if (field.number == NODE_INPUT) {
            add_node_input(reader, &node, as_field_string(reader, &field));
        } else if (field.number == NODE_OUTPUT) {
            add_node_output(reader, &node, as_field_string(reader, &field));
        } else if (field.number == NODE_ATTRIBUTE) {
            add_node_attribute(reader, &node, read_attribute(reader, as_field_message(reader, &field)));
        }
    }
    if (!*node.name && node.output_count > 0) {
        node.name = node.outputs[0];
    }
    if (strcmp(node.op, "If") == 0 && node.input_count == 1) {
        read_branch(reader, message, &node, true, where.depth);
        read_branch(reader, message, &node, false, where.depth);
    }
    AS_READER_TRY(reader, as_graph_add_node(reader->graph, &node, reader->error));
}

static void read_dimension(as_reader *reader, as_bytes message, as_graph_input *input) {
    if (input->rank == AS_MAX_RANK) {
        input->refusal = "has more than 6 dimensions";
        return;
    }
    as_field field;
    int64_t length =
        find_field(reader, message, DIMENSION_VALUE, &field) ? as_field_integer(reader, &field) : -1;
    input->lengths[input->rank] = length;
    input->axes[input->rank++] = length < 0 ? find_string(reader, message, DIMENSION_NAME) : NULL;
}

static as_graph_input read_input(as_reader *reader, as_bytes message) {
    as_graph_input input = {.name = find_string(reader, message, VALUE_NAME)};
    as_bytes type = find_message(reader, find_message(reader, message, VALUE_TYPE), TYPE_TENSOR);
    as_bytes shape = find_message(reader, type, TENSOR_SHAPE);
    int64_t element = find_integer(reader, type, TENSOR_ELEMENT);
    if (!as_is_float_type(element)) {
        input.refusal = "is not a tensor of floating-point numbers";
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

static void read_output(as_reader *reader, as_bytes message, as_graph_node *owner) {
    const char *name = find_string(reader, message, VALUE_NAME);
    if (owner) {
        add_node_input(reader, owner, name);
    } else {
        AS_READER_TRY(reader, as_graph_add_output(reader->graph, name, reader->error));
    }
}

static void read_graph(as_reader *reader, as_bytes message, scope where) {
    as_graph *graph = reader->graph;
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number == GRAPH_NODE) {
            read_node(reader, as_field_message(reader, &field), where);
        } else if (field.number == GRAPH_INITIALIZER) {
            as_graph_constant constant = as_read_tensor(reader, as_field_message(reader, &field));
            AS_READER_TRY(reader, as_graph_add_constant(graph, &constant, reader->error));
        } else if (field.number == GRAPH_INPUT && !where.owner) {
            as_graph_input input = read_input(reader, as_field_message(reader, &field));
            AS_READER_TRY(reader, as_graph_add_input(graph, &input, reader->error));
        } else if (field.number == GRAPH_OUTPUT) {
            read_output(reader, as_field_message(reader, &field), where.owner);
        }
    }
}

static int64_t read_opset(as_reader *reader, as_bytes model) {
    int64_t version = 0;
    for (as_field field; as_wire_next(reader, &model, &field);) {
        if (field.number == MODEL_OPSET) {
            as_bytes opset = as_field_message(reader, &field);
            if (is_default_domain(find_string(reader, opset, OPSET_DOMAIN))) {
                version = find_integer(reader, opset, OPSET_VERSION);
            }
        }
    }
    return version;
}

as_status as_onnx_read(const void *data, size_t bytes, const as_external_files *files, as_graph *graph,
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
    as_reader reader = {.file = data, .files = files, .graph = graph, .error = error};
    as_bytes model = {reader.file, reader.file + bytes};
    as_bytes body = find_message(&reader, model, MODEL_GRAPH);
    int64_t opset = read_opset(&reader, model);
    AS_TRY(reader.status);
    if (!body.at || opset == 0) {
        return as_fail(error, AS_INVALID_MODEL, "",
                       "this is not an ONNX file, or it was cut short: it has no %s",
                       body.at ? "opset" : "graph");
    }
    if (opset < FIRST_OPSET || opset > LAST_OPSET) {
        return as_fail(error, AS_UNSUPPORTED, "",
                       "the model has opset %" PRId64
                       "; export it with one from %d to %d, or convert it with "
                       "onnx.version_converter",
                       opset, FIRST_OPSET, LAST_OPSET);
    }
    graph->opset = (int32_t)opset;
    read_graph(&reader, body, (scope){0});
    return reader.status;
}

as_status as_onnx_network(const void *data, size_t bytes, const char *name, const as_external_files *files,
                          as_precision precision, as_network **out, as_error *error) {
    *out = NULL;
    as_graph graph = {.name = name};
    as_status status = as_onnx_read(data, bytes, files, &graph, error);
    if (status == AS_OK) {
        status = as_graph_lower(&graph, precision, out, error);
    }
    as_arena_release(&graph.arena);
    return status;
}
