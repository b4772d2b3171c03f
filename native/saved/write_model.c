#include "native/saved/write_model.h"

#include "core/base/dtype.h"
#include "core/import/onnx_fields.h"
#include "native/saved/protobuf.h"

static void put_graph(as_text *out, int number, const as_model_graph *graph);

/* One that no node can use gets no type, so it is refused again. */
static void put_tensor(as_text *out, int number, const char *name, const as_literal *literal) {
    size_t tensor = as_open_message(out, number);
    if (name) {
        as_put_string_field(out, TENSOR_NAME, name);
    }
    if (!literal->refusal) {
        for (int32_t d = 0; d < literal->rank; d++) {
            as_put_integer_field(out, TENSOR_DIMS, literal->dims[d]);
        }
        as_put_integer_field(out, TENSOR_DATA_TYPE, as_dtype_to_onnx(literal->dtype));
        as_put_bytes_field(out, TENSOR_RAW_DATA, literal->data,
                           (size_t)literal->count * as_dtype_bytes(literal->dtype));
    }
    as_close_message(out, tensor);
}

static void put_strings(as_text *out, int number, const char *const *texts, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        as_put_string_field(out, number, texts[i]);
    }
}

static void put_attribute(as_text *out, int number, const as_model_attribute *attribute) {
    size_t message = as_open_message(out, number);
    as_put_string_field(out, ATTRIBUTE_NAME, attribute->name);
    if (attribute->reference) {
        as_put_string_field(out, ATTRIBUTE_REFERENCE, attribute->reference);
    }
    if (attribute->text) {
        as_put_string_field(out, ATTRIBUTE_STRING, attribute->text);
    } else if (attribute->texts) {
        put_strings(out, ATTRIBUTE_STRINGS, attribute->texts, attribute->text_count);
    } else if (attribute->graph) {
        put_graph(out, ATTRIBUTE_GRAPH, attribute->graph);
    } else {
        put_tensor(out, ATTRIBUTE_TENSOR, NULL, &attribute->numbers);
    }
    as_close_message(out, message);
}

static void put_nodes(as_text *out, int number, const as_model_graph *graph) {
    for (int32_t i = 0; i < graph->node_count; i++) {
        const as_model_node *node = &graph->nodes[i];
        size_t message = as_open_message(out, number);
        put_strings(out, NODE_INPUT, node->inputs, node->input_count);
        put_strings(out, NODE_OUTPUT, node->outputs, node->output_count);
        as_put_string_field(out, NODE_NAME, node->name);
        as_put_string_field(out, NODE_OP, node->op);
        for (int32_t j = 0; j < node->attribute_count; j++) {
            put_attribute(out, NODE_ATTRIBUTE, &node->attributes[j]);
        }
        as_close_message(out, message);
    }
}

static void put_type(as_text *out, const as_model_input *input) {
    size_t type = as_open_message(out, VALUE_TYPE);
    size_t tensor = as_open_message(out, TYPE_TENSOR);
    as_put_integer_field(out, TYPE_ELEMENT, as_dtype_to_onnx(input->dtype));
    size_t shape = as_open_message(out, TYPE_SHAPE);
    for (int32_t d = 0; d < input->rank; d++) {
        size_t dimension = as_open_message(out, SHAPE_DIMENSION);
        if (input->axes[d]) {
            as_put_string_field(out, DIMENSION_NAME, input->axes[d]);
        } else {
            as_put_integer_field(out, DIMENSION_VALUE, input->lengths[d]);
        }
        as_close_message(out, dimension);
    }
    as_close_message(out, shape);
    as_close_message(out, tensor);
    as_close_message(out, type);
}

static void put_graph(as_text *out, int number, const as_model_graph *graph) {
    size_t message = as_open_message(out, number);
    put_nodes(out, GRAPH_NODE, graph);
    for (int32_t i = 0; i < graph->constant_count; i++) {
        put_tensor(out, GRAPH_INITIALIZER, graph->constants[i].name, &graph->constants[i].literal);
    }
    for (int32_t i = 0; i < graph->input_count; i++) {
        size_t input = as_open_message(out, GRAPH_INPUT);
        as_put_string_field(out, VALUE_NAME, graph->inputs[i].name);
        if (!graph->inputs[i].refusal) {
            put_type(out, &graph->inputs[i]);
        }
        as_close_message(out, input);
    }
    for (int32_t i = 0; i < graph->output_count; i++) {
        size_t output = as_open_message(out, GRAPH_OUTPUT);
        as_put_string_field(out, VALUE_NAME, graph->outputs[i]);
        as_close_message(out, output);
    }
    as_close_message(out, message);
}

static void put_opset(as_text *out, int number, int32_t version) {
    size_t message = as_open_message(out, number);
    as_put_integer_field(out, OPSET_VERSION, version);
    as_close_message(out, message);
}

static void put_function(as_text *out, const as_model_function *function) {
    const as_model_graph *body = &function->body;
    size_t message = as_open_message(out, MODEL_FUNCTION);
    as_put_string_field(out, FUNCTION_NAME, function->op);
    for (int32_t i = 0; i < body->input_count; i++) {
        as_put_string_field(out, FUNCTION_INPUT, body->inputs[i].name);
    }
    put_strings(out, FUNCTION_OUTPUT, body->outputs, body->output_count);
    put_nodes(out, FUNCTION_NODE, body);
    put_opset(out, FUNCTION_OPSET, function->opset);
    for (int32_t i = 0; i < function->defaults.attribute_count; i++) {
        put_attribute(out, FUNCTION_DEFAULT, &function->defaults.attributes[i]);
    }
    as_close_message(out, message);
}

void as_write_model(const as_model *model, as_text *out) {
    put_graph(out, MODEL_GRAPH, &model->graph);
    put_opset(out, MODEL_OPSET, model->opset);
    if (model->keeps_float_types) {
        as_put_integer_field(out, MODEL_KEEPS_FLOAT_TYPES, 1);
    }
    for (int32_t i = 0; i < model->function_count; i++) {
        put_function(out, &model->functions[i]);
    }
}
