/* Rebuilds a network from a plan file, with all the checks that any other network gets. */
#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/network/stages.h"
#include "core/plan/internal.h"
#include "core/plan/stored_exprs.h"
#include "core/plan/streaming.h"

/* The enumerations that the file names, each as a function from a value to its name. */
typedef struct enumeration {
    const char *(*name_of)(int value); /* NULL for a value that is not a choice */
    int count;
    const char *what;
} enumeration;

#define ENUMERATION(name, type, function, count, what)                                                       \
    static const char *name##_name(int value) {                                                              \
        return function((type)value);                                                                        \
    }                                                                                                        \
    static const enumeration name = {name##_name, count, what};

ENUMERATION(expr_ops, as_expr_op, as_expr_op_name, AS_EXPR_OP_COUNT, "operation on sizes")
ENUMERATION(elementwise_ops, as_elementwise, as_elementwise_name, AS_EW_COUNT, "element-wise operation")
ENUMERATION(tensor_kinds, as_tensor_kind, as_tensor_kind_name, AS_TENSOR_INTERNAL + 1, "kind of tensor")
ENUMERATION(side_kinds, as_side_kind, as_side_kind_name, AS_SIDE_PIXEL + 1, "kind of side operand")
ENUMERATION(precisions, as_precision, as_precision_name, AS_PRECISION_BF16 + 1, "precision")

static as_status read_choice(const as_json *at, const char *key, const enumeration *choices, int *out,
                             as_error *error) {
    const as_json *name;
    AS_TRY(as_json_need(at, key, AS_JSON_STRING, &name, error));
    for (*out = 0; *out < choices->count; ++*out) {
        if (strcmp(choices->name_of(*out), name->string) == 0) {
            return AS_OK;
        }
    }
    return as_json_fail(error, AS_UNSUPPORTED_PLAN, name, "\"%s\" is no %s", name->string, choices->what);
}

/* Gives a builder's fault its place in the file. */
static as_status placed(as_status status, const as_json *at, as_error *error) {
    if (status == AS_OK || status == AS_OUT_OF_MEMORY) {
        return status;
    }
    status = status == AS_LIMIT_EXCEEDED ? status : AS_UNSUPPORTED_PLAN;
    return as_json_fail(error, status, at, "%s", error ? error->message : "");
}

static as_status read_expr_index(const as_network *network, const as_json *at, const char *key, as_expr *out,
                                 as_error *error) {
    return as_json_need_int32(at, key, 0, network->exprs.count - 1, out, error);
}

static as_status read_axis(const as_json *number, int32_t axis_count, int32_t *listed_axes, as_expr_node *out,
                           as_error *error) {
    AS_TRY(as_json_need_integer(number, NULL, 0, axis_count - 1, &out->value, error));
    if (out->value != (*listed_axes)++) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, number, "each axis must appear once, in order");
    }
    return AS_OK;
}

static as_status read_expr(const as_network *network, const as_json *json, int32_t *listed_axes,
                           as_expr_node *out, as_error *error) {
    int op = AS_EXPR_CONSTANT;
    AS_TRY(as_json_need(json, NULL, AS_JSON_ARRAY, &json, error));
    if (json->count > 0) {
        AS_TRY(read_choice(&json->items[0], NULL, &expr_ops, &op, error));
    }
    if (json->count != (op > AS_EXPR_AXIS ? 3 : 2)) {
        return as_json_fail(
            error, AS_WRONG_TYPE, json,
            "an expression is [\"constant\", value], [\"axis\", number] or [operation, a, b]");
    }
    *out = (as_expr_node){.op = (as_expr_op)op, .a = AS_NONE, .b = AS_NONE};
    if (op == AS_EXPR_AXIS) {
        return read_axis(&json->items[1], network->axis_count, listed_axes, out, error);
    }
    if (op == AS_EXPR_CONSTANT) {
        return as_json_need_integer(&json->items[1], NULL, INT64_MIN, INT64_MAX, &out->value, error);
    }
    AS_TRY(read_expr_index(network, &json->items[1], NULL, &out->a, error));
    return read_expr_index(network, &json->items[2], NULL, &out->b, error);
}

static as_status read_axes(as_network *network, const as_json *axes, as_error *error) {
    for (int32_t i = 0; i < axes->count; i++) {
        const char *name;
        as_expr unused;
        AS_TRY(as_json_need_string(&axes->items[i], NULL, &name, error));
        AS_TRY(placed(as_network_add_axis(network, name, &unused, error), &axes->items[i], error));
    }
    return AS_OK;
}

static as_status read_exprs(as_network *network, const as_json *json, as_error *error) {
    const as_json *axes;
    const as_json *list;
    int32_t listed_axes = 0;
    AS_TRY(as_json_need_array(json, "axes", AS_MAX_AXES, &axes, error));
    AS_TRY(as_json_need_array(json, "expressions", AS_MAX_EXPRS - 1, &list, error));
    AS_TRY(read_axes(network, axes, error));
    network->exprs = (as_exprs){.arena = &network->arena}; /* the file says where the axes stand */
    for (int32_t i = 0; i < list->count; i++) {
        as_expr_node node;
        AS_TRY(read_expr(network, &list->items[i], &listed_axes, &node, error));
        AS_TRY(as_stored_exprs_append(&network->exprs, node, error));
    }
    if (listed_axes < axes->count) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, &axes->items[listed_axes],
                            "axis %d is not among the expressions", listed_axes);
    }
    return AS_OK;
}

static as_status read_dtype(const as_json *tensor, as_dtype *out, as_error *error) {
    const as_json *name;
    AS_TRY(as_json_need(tensor, "dtype", AS_JSON_STRING, &name, error));
    if (!as_dtype_parse(name->string, out) || !as_dtype_suits_networks(*out)) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, name, "\"%s\" is no type of a network's tensor",
                            name->string);
    }
    return AS_OK;
}

static as_status read_tensor(as_network *network, const as_json *json, as_error *error) {
    as_tensor tensor = {0};
    const as_json *dims;
    int kind;
    AS_TRY(as_json_need_string(json, "name", &tensor.name, error));
    AS_TRY(read_choice(json, "kind", &tensor_kinds, &kind, error));
    AS_TRY(read_dtype(json, &tensor.dtype, error));
    AS_TRY(as_json_need_array(json, "dims", AS_MAX_RANK, &dims, error));
    tensor.kind = (as_tensor_kind)kind;
    for (; tensor.rank < dims->count; tensor.rank++) {
        AS_TRY(read_expr_index(network, &dims->items[tensor.rank], NULL, &tensor.dims[tensor.rank], error));
    }
    int32_t index;
    return as_network_add_tensor(network, &tensor, &index, error);
}

static as_status read_parameter(const as_json *operation, const char *key, float *out, as_error *error) {
    static const struct {
        const char *name;
        float value;
    } words[] = {{"inf", INFINITY}, {"-inf", -INFINITY}, {"nan", NAN}};
    const double past_floats = 3.4028235e38;
    const as_json *json = as_json_get(operation, key);
    for (size_t i = 0; as_json_is(json, AS_JSON_STRING) && i < AS_COUNT(words); i++) {
        if (strcmp(json->string, words[i].name) == 0) {
            *out = words[i].value;
            return AS_OK;
        }
    }
    double value = 0;
    if (json) {
        AS_TRY(as_json_need_number(json, NULL, -past_floats, past_floats, &value, error));
    }
    *out = (float)value;
    return AS_OK;
}

static as_status read_operation(const as_json *json, int32_t index, as_epilogue *epilogue, as_error *error) {
    as_operation *operation = &epilogue->operations[index];
    int op;
    AS_TRY(read_choice(json, "op", &elementwise_ops, &op, error));
    operation->op = (as_elementwise)op;
    if (operation->op == AS_EW_SIDE) {
        AS_TRY(as_json_need_int32(json, "a", 0, epilogue->side_count - 1, &operation->a, error));
    }
    if (as_elementwise_arity(operation->op) > 0) {
        AS_TRY(as_json_need_int32(json, "a", 0, index - 1, &operation->a, error));
    }
    if (as_elementwise_arity(operation->op) > 1) {
        AS_TRY(as_json_need_int32(json, "b", 0, index - 1, &operation->b, error));
    }
    AS_TRY(read_parameter(json, "x", &operation->x, error));
    return read_parameter(json, "y", &operation->y, error);
}

static as_status read_epilogue(const as_json *json, as_epilogue *epilogue, as_error *error) {
    const as_json *operations;
    const as_json *sides;
    AS_TRY(as_json_need_array(json, "links", AS_MAX_OPERATIONS, &operations, error));
    AS_TRY(as_json_need_array(json, "sides", AS_MAX_SIDES, &sides, error));
    for (; epilogue->side_count < sides->count; epilogue->side_count++) {
        int kind;
        AS_TRY(read_choice(&sides->items[epilogue->side_count], NULL, &side_kinds, &kind, error));
        epilogue->sides[epilogue->side_count] = (as_side_kind)kind;
    }
    for (; epilogue->operation_count < operations->count; epilogue->operation_count++) {
        AS_TRY(read_operation(&operations->items[epilogue->operation_count], epilogue->operation_count,
                              epilogue, error));
    }
    if (as_json_get(json, "pixel_length")) {
        AS_TRY(as_json_need_int32(json, "pixel_length", 1, AS_MAX_PITCH, &epilogue->pixel_length, error));
    }
    int32_t last = operations->count > 0 ? operations->count - 1 : 0;
    AS_TRY(as_json_need_int32(json, "out", 0, last, &epilogue->out, error));
    return as_json_need_int32(json, "out2", 0, last, &epilogue->out2, error);
}

static as_status read_arguments(const as_network *network, const as_json *json, as_layer *layer,
                                as_error *error) {
    const as_layer_kind *op = layer->op;
    const as_json *operands;
    const as_json *sizes;
    const as_json *attributes;
    AS_TRY(as_json_need(json, "operands", AS_JSON_OBJECT, &operands, error));
    AS_TRY(as_json_need(json, "sizes", AS_JSON_OBJECT, &sizes, error));
    AS_TRY(as_json_need(json, "attributes", AS_JSON_OBJECT, &attributes, error));
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (op->operands[i] && (i == AS_OPERAND_OUT || as_json_get(operands, op->operands[i]))) {
            AS_TRY(as_json_need_int32(operands, op->operands[i], 0, network->tensor_count - 1,
                                      &layer->operands[i], error));
        }
    }
    for (int i = 0; i < AS_MAX_SIZES && op->sizes[i]; i++) {
        AS_TRY(read_expr_index(network, sizes, op->sizes[i], &layer->sizes[i], error));
    }
    for (int i = 0; i < AS_MAX_ATTRIBUTES && op->attributes[i]; i++) {
        if (as_layer_states_attribute(layer, i) || as_json_get(attributes, op->attributes[i])) {
            AS_TRY(as_json_need_integer(attributes, op->attributes[i], INT64_MIN, INT64_MAX,
                                        &layer->attributes[i], error));
        }
    }
    return AS_OK;
}

static as_status read_slices(const as_json *json, as_layer *layer, as_error *error) {
    const as_json *slices;
    AS_TRY(as_json_need(json, "slices", AS_JSON_OBJECT, &slices, error));
    for (int i = 0; i < AS_OPERAND_EXTRA; i++) {
        const as_json *given =
            layer->operands[i] == AS_NONE ? NULL : as_json_get(slices, layer->op->operands[i]);
        as_slice *slice = &layer->slices[i];
        if (given) {
            AS_TRY(as_json_need_int32(given, "pitch", 1, AS_MAX_PITCH, &slice->pitch, error));
            AS_TRY(as_json_need_int32(given, "length", 1, slice->pitch, &slice->length, error));
            AS_TRY(as_json_need_int32(given, "start", 0, slice->pitch - slice->length, &slice->start, error));
        }
    }
    return AS_OK;
}

static as_status read_layer(as_network *network, const as_json *json, as_error *error) {
    const as_json *op_name;
    int precision;
    AS_TRY(as_json_need(json, "op", AS_JSON_STRING, &op_name, error));
    const as_layer_kind *op = as_layer_kind_find(op_name->string);
    if (!op) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, op_name, "this version has no operator \"%s\"",
                            op_name->string);
    }
    AS_TRY(read_choice(json, "precision", &precisions, &precision, error));
    as_layer layer = as_layer_blank(op, (as_precision)precision);
    AS_TRY(as_json_need_string(json, "name", &layer.name, error));
    AS_TRY(as_json_need_string(json, "fused", &layer.fused, error));
    AS_TRY(as_read_stream_context(json, &layer.context, error));
    if (as_json_get(json, "per_item")) {
        AS_TRY(as_json_need_boolean(json, "per_item", &layer.per_item, error));
    }
    if (as_json_get(json, "allow_unrepeatable")) {
        AS_TRY(as_json_need_boolean(json, "allow_unrepeatable", &layer.allow_unrepeatable, error));
    }
    AS_TRY(read_arguments(network, json, &layer, error));
    if (as_json_get(json, "slices")) {
        AS_TRY(read_slices(json, &layer, error));
    }
    if (as_json_get(json, "chain")) {
        AS_TRY(read_epilogue(as_json_get(json, "chain"), &layer.epilogue, error));
    }
    return as_network_add_layer(network, &layer, error);
}

static as_status read_rule(as_network *network, const as_json *json, as_error *error) {
    as_rule rule;
    AS_TRY(as_json_need_string(json, "layer", &rule.layer, error));
    AS_TRY(read_expr_index(network, json, "left", &rule.left, error));
    AS_TRY(as_json_need_boolean(json, "equal", &rule.equal, error));
    AS_TRY(read_expr_index(network, json, "right", &rule.right, error));
    AS_TRY(as_json_need_string(json, "text", &rule.text, error));
    return as_network_add_rule(network, &rule, error);
}

static as_status read_stages(as_network *network, const as_json *json, as_error *error) {
    const as_json *ends;
    AS_TRY(as_json_need_int32(json, "data_axis_count", 1, network->axis_count, &network->data_axis_count,
                              error));
    AS_TRY(as_json_need_array(json, "stage_ends", AS_MAX_STAGES - 1, &ends, error));
    for (int32_t i = 0; i < ends->count; i++) {
        int32_t end;
        int32_t sizes;
        AS_TRY(as_json_need_int32(&ends->items[i], "before_layer", 1, network->layer_count - 1, &end, error));
        AS_TRY(as_json_need_int32(&ends->items[i], "sizes", 0, network->tensor_count - 1, &sizes, error));
        AS_TRY(as_network_end_stage(network, end, sizes, error));
    }
    return AS_OK;
}

/* The layer that a fault of as_network_finish names, or else the whole network. */
static const as_json *place_of_fault(const as_json *json, const as_error *error) {
    const as_json *layers = as_json_get(json, "layers");
    for (int32_t i = 0; error && i < layers->count; i++) {
        if (strcmp(as_json_get(&layers->items[i], "name")->string, error->path) == 0) {
            return &layers->items[i];
        }
    }
    return json;
}

static as_status read_ragged(as_network *network, const as_json *json, as_error *error) {
    const as_json *list;
    AS_TRY(as_json_need_boolean(json, "ragged", &network->is_ragged, error));
    if (!network->is_ragged) {
        return AS_OK;
    }
    AS_TRY(as_json_need_array(json, "size_axes", AS_MAX_AXES, &list, error));
    for (int32_t i = 0; i < list->count; i++) {
        int32_t axis;
        AS_TRY(as_json_need_int32(&list->items[i], NULL, 0, network->axis_count - 1, &axis, error));
        network->size_axes |= (uint16_t)(1u << axis);
    }
    return AS_OK;
}

static as_status read_parts(as_network *network, const as_json *json, as_error *error) {
    static const struct {
        const char *key;
        int32_t max_count;
        as_status (*read)(as_network *network, const as_json *json, as_error *error);
    } parts[] = {{"tensors", AS_MAX_TENSORS, read_tensor},
                 {"layers", AS_MAX_LAYERS, read_layer},
                 {"rules", AS_MAX_EXPRS, read_rule}};
    AS_TRY(read_exprs(network, json, error));
    for (size_t p = 0; p < AS_COUNT(parts); p++) {
        const as_json *list;
        AS_TRY(as_json_need_array(json, parts[p].key, parts[p].max_count, &list, error));
        for (int32_t i = 0; i < list->count; i++) {
            AS_TRY(parts[p].read(network, &list->items[i], error));
        }
    }
    if (as_json_get(json, "data_axis_count") || as_json_get(json, "stage_ends")) {
        AS_TRY(read_stages(network, json, error));
    }
    if (as_json_get(json, "ragged")) {
        AS_TRY(read_ragged(network, json, error));
    }
    AS_TRY(as_stored_exprs_count_elements(network, error));
    as_status status = as_network_finish_counted(network, error);
    return status == AS_OK ? as_read_stream(json, network, error)
                           : placed(status, place_of_fault(json, error), error);
}

as_status as_network_read(const as_json *json, as_network **out, as_error *error) {
    const char *name;
    int precision;
    *out = NULL;
    AS_TRY(as_json_need_string(json, "name", &name, error));
    AS_TRY(read_choice(json, "precision", &precisions, &precision, error));
    AS_TRY(as_network_new(name, (as_precision)precision, out, error));
    as_status status = read_parts(*out, json, error);
    if (status != AS_OK) {
        as_network_free(*out);
        *out = NULL;
    }
    return status;
}
