/* What the builder takes besides plain nodes: opsets, domains, further kinds of attribute, and settings. */
#include <math.h>
#include <stdlib.h>

#include "anyshape/saved.h"
#include "anyshape/streaming.h"
#include "tests/model/sketch.h"
#include "tests/support/allocations.h"
#include "tests/support/check.h"

#define NAMES(...) (const char *[]){__VA_ARGS__}, (int32_t)AS_COUNT(((const char *[]){__VA_ARGS__}))

static const float data[] = {1, -2, 3, -4};

static as_builder *new_builder(void) {
    as_builder *builder;
    CHECK_OK(as_builder_create("built", &builder, &test_error));
    return builder;
}

/* The input x has the shape [1, 1, n], and y is the output. */
static as_builder *from_x_to_y(void) {
    as_builder *builder = new_builder();
    CHECK_OK(
        as_builder_add_input(builder, "x", (as_dimension[]){{NULL, 1}, {NULL, 1}, {"n", 0}}, 3, &test_error));
    CHECK_OK(as_builder_add_output(builder, "y", &test_error));
    return builder;
}

static void add(as_builder *builder, const char *output, const char *op, const char *const *inputs,
                int32_t input_count) {
    CHECK_OK(
        as_builder_add_node(builder, &(as_node){op, NULL, inputs, input_count, &output, 1}, &test_error));
}

static void add_float(as_builder *builder, const char *name, int32_t rank, float value) {
    CHECK_OK(as_builder_add_constant(builder, name, AS_F32, (int64_t[]){1, 1, 1}, rank, &value, &test_error));
}

static void check_gives(const as_builder *builder, int64_t n, const double *want) {
    as_network *network;
    CHECK_OK(as_network_from_builder(builder, NULL, &network, &test_error));
    result got = run_network(network, test_device(), &n, data);
    CHECK(got.port.bytes > 0 && relative_error(&got, want) < 1e-6);
    free(got.values);
    as_network_destroy(network);
}

TEST(the_opset_gives_an_operator_its_meaning) {
    as_builder *builder = from_x_to_y();
    const as_attribute axis = {.name = "axis", .integers = &(int64_t){1}, .count = 1};
    CHECK_OK(as_builder_add_node(builder, &(as_node){"Softmax", NULL, NAMES("x"), NAMES("y"), &axis, 1},
                                 &test_error));
    CHECK_STATUS(as_builder_set_opset(builder, 6, &test_error), AS_UNSUPPORTED);
    CHECK_STATUS(as_builder_set_opset(builder, 28, &test_error), AS_UNSUPPORTED);
    check_gives(builder, 2, (double[]){1, 1});
    CHECK_OK(as_builder_set_opset(builder, 11, &test_error));
    check_gives(builder, 2, (double[]){1 / (1 + exp(-3)), 1 / (1 + exp(3))});
    as_builder_destroy(builder);
}

TEST(an_operator_of_another_domain_has_it_before_its_name) {
    as_builder *builder = from_x_to_y();
    const as_attribute relu = {.name = "activation", .text = "Relu"};
    add_float(builder, "w", 3, 2);
    CHECK_OK(as_builder_add_node(
        builder, &(as_node){"com.microsoft.FusedConv", NULL, NAMES("x", "w"), NAMES("y"), &relu, 1},
        &test_error));
    check_gives(builder, 3, (double[]){2, 0, 6});
    as_builder_destroy(builder);
}

TEST(a_tensor_attribute_keeps_its_type_and_shape) {
    as_builder *builder = from_x_to_y();
    uint8_t column[] = {200, 3};
    add(builder, "c", "Constant", NULL, 0);
    CHECK_OK(
        as_builder_add_tensor_attribute(builder, "value", AS_U8, (int64_t[]){2, 1}, 2, column, &test_error));
    column[0] = 0;
    add(builder, "f", "CastLike", NAMES("c", "x"));
    add(builder, "y", "Add", NAMES("x", "f"));
    check_gives(builder, 2, (double[]){201, 198, 4, 1});
    as_builder_destroy(builder);
}

TEST(a_list_of_strings_chooses_activations) {
    as_builder *builder = new_builder();
    const as_attribute hidden = {.name = "hidden_size", .integers = &(int64_t){1}, .count = 1};
    CHECK_OK(
        as_builder_add_input(builder, "x", (as_dimension[]){{"n", 0}, {NULL, 1}, {NULL, 1}}, 3, &test_error));
    add_float(builder, "w", 3, 1);
    CHECK_OK(as_builder_add_node(
        builder, &(as_node){"RNN", NULL, NAMES("x", "w", "w"), NAMES("y"), &hidden, 1}, &test_error));
    CHECK_OK(as_builder_add_texts_attribute(builder, "activations", NAMES("Relu"), &test_error));
    CHECK_OK(as_builder_add_output(builder, "y", &test_error));
    check_gives(builder, 3, (double[]){1, 0, 3});
    as_builder_destroy(builder);
}

/* A branch that multiplies the x around it. */
static as_builder *times(float factor) {
    as_builder *branch = new_builder();
    add_float(branch, "factor", 0, factor);
    add(branch, "product", "Mul", NAMES("x", "factor"));
    CHECK_OK(as_builder_add_output(branch, "product", &test_error));
    return branch;
}

/* Takes the first branch if n is above the bound, and destroys both. */
static void add_if(as_builder *builder, const char *output, int64_t bound, as_builder *then,
                   as_builder *otherwise) {
    CHECK_OK(as_builder_add_constant(builder, "bound", AS_I64, NULL, 0, &bound, &test_error));
    add(builder, "size", "Size", NAMES("x"));
    add(builder, "above", "Greater", NAMES("size", "bound"));
    add(builder, output, "If", NAMES("above"));
    CHECK_OK(as_builder_add_graph_attribute(builder, "then_branch", then, &test_error));
    CHECK_OK(as_builder_add_graph_attribute(builder, "else_branch", otherwise, &test_error));
    as_builder_destroy(then);
    as_builder_destroy(otherwise);
}

static as_builder *branch_on(int64_t bound, as_builder *then, as_builder *otherwise) {
    as_builder *branch = new_builder();
    add_if(branch, "chosen", bound, then, otherwise);
    CHECK_OK(as_builder_add_output(branch, "chosen", &test_error));
    return branch;
}

TEST(nested_branches_read_the_names_around_them) {
    as_builder *builder = from_x_to_y();
    add_if(builder, "y", 1, branch_on(2, times(100), times(10)), times(-1));
    check_gives(builder, 1, (double[]){-1});
    check_gives(builder, 2, (double[]){10, -20});
    check_gives(builder, 3, (double[]){100, -200, 300});
    as_builder_destroy(builder);
}

TEST(subgraphs_nest_as_deep_as_in_a_file) {
    as_builder *deep = times(2);
    for (int depth = 0; depth < 8; depth++) {
        deep = branch_on(0, deep, times(3));
    }
    as_builder *builder = from_x_to_y();
    add(builder, "y", "Identity", NAMES("x"));
    CHECK_STATUS(as_builder_add_graph_attribute(builder, "body", deep, &test_error), AS_LIMIT_EXCEEDED);
    check_gives(builder, 2, (double[]){1, -2});
    as_builder_destroy(builder);
    as_builder_destroy(deep);
}

TEST(a_malformed_attribute_is_refused_and_adds_nothing) {
    as_builder *builder = from_x_to_y();
    CHECK_STATUS(as_builder_add_texts_attribute(builder, "a", NAMES("early"), &test_error),
                 AS_INVALID_ARGUMENT);
    add(builder, "y", "Identity", NAMES("x"));
    const as_status statuses[] = {
        as_builder_add_texts_attribute(NULL, "a", NAMES("b"), NULL),
        as_builder_add_texts_attribute(builder, "", NAMES("b"), NULL),
        as_builder_add_texts_attribute(builder, "a", NAMES("b", NULL), NULL),
        as_builder_add_texts_attribute(builder, "a", NULL, 1, NULL),
        as_builder_add_tensor_attribute(builder, "a", AS_C64, NULL, 0, data, NULL),
        as_builder_add_tensor_attribute(builder, "a", AS_F32, &(int64_t){-1}, 1, data, NULL),
        as_builder_add_tensor_attribute(builder, "a", AS_F32, NULL, 0, NULL, NULL),
        as_builder_add_graph_attribute(builder, "a", NULL, NULL),
        as_builder_add_graph_attribute(builder, "a", builder, NULL),
    };
    for (size_t i = 0; i < AS_COUNT(statuses); i++) {
        CHECK_INT(statuses[i], AS_INVALID_ARGUMENT);
    }
    check_gives(builder, 2, (double[]){1, -2});
    as_builder_destroy(builder);
}

TEST(copying_a_subgraph_survives_each_failed_allocation) {
    as_builder *branch = branch_on(2, times(100), times(10));
    as_builder *builder = from_x_to_y();
    CHECK_OK(as_builder_add_constant(builder, "yes", AS_BOOL, NULL, 0, &(bool){true}, &test_error));
    add(builder, "y", "If", NAMES("yes"));
    CHECK_OK(as_builder_add_graph_attribute(builder, "else_branch", branch, &test_error));
    as_status status = AS_OUT_OF_MEMORY;
    for (int64_t attempt = 0; status != AS_OK; attempt++) {
        allocation_refusal = (refusal){.after = attempt, .times = 1};
        status = as_builder_add_graph_attribute(builder, "then_branch", branch, &test_error);
        CHECK_INT(status, allocations_allow() > 0 ? AS_OUT_OF_MEMORY : AS_OK);
    }
    as_builder_destroy(branch);
    check_gives(builder, 2, (double[]){10, -20});
    as_builder_destroy(builder);
}

TEST(it_knows_the_operators_of_every_table) {
    const char *const known[] = {"Conv", "Relu", "CumSum", "If", "com.microsoft.FusedConv"};
    for (size_t i = 0; i < AS_COUNT(known); i++) {
        CHECK(as_builder_knows_operator(known[i]));
    }
    CHECK(!as_builder_knows_operator("Loop") && !as_builder_knows_operator("") &&
          !as_builder_knows_operator(NULL));
}

TEST(an_unsupported_branch_refuses_its_sizes_or_on_request_the_model) {
    as_builder *lacking = new_builder();
    add(lacking, "determinant", "Det", NAMES("x"));
    CHECK_OK(as_builder_add_output(lacking, "determinant", &test_error));
    as_builder *builder = from_x_to_y();
    add_if(builder, "y", 1, times(10), lacking);
    check_gives(builder, 2, (double[]){10, -20});
    as_network *network;
    CHECK_OK(as_builder_require_all_variants(builder, &test_error));
    CHECK_STATUS(as_network_from_builder(builder, NULL, &network, &test_error), AS_UNSUPPORTED);
    CHECK_TEXT(test_error.path, "determinant");
    as_builder_destroy(builder);
}

TEST(an_input_is_reshaped_and_its_axes_are_named_as_in_a_file) {
    as_builder *builder = from_x_to_y();
    add(builder, "y", "Neg", NAMES("x"));
    CHECK_OK(as_builder_reshape_input(builder, 0, (as_dimension[]){{"", 0}, {"2*n", 0}}, 2, &test_error));
    CHECK_STATUS(as_builder_reshape_input(builder, 1, NULL, 0, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_builder_reshape_input(builder, 0, &(as_dimension){NULL, -1}, 1, &test_error),
                 AS_INVALID_ARGUMENT);
    as_network *network;
    CHECK_OK(as_network_from_builder(builder, NULL, &network, &test_error));
    CHECK_INT(as_network_axis_count(network), 2);
    CHECK_TEXT(as_network_axis_name(network, 0), "x_0");
    CHECK_TEXT(as_network_axis_name(network, 1), "x_1");
    as_network_destroy(network);
    as_builder_destroy(builder);
}

static void check_keeps(as_dtype dtype, as_precision precision) {
    as_builder *builder = new_builder();
    CHECK_OK(as_builder_keep_float_types(builder, &test_error));
    CHECK_OK(as_builder_add_typed_input(builder, "x", dtype, (as_dimension[]){{NULL, 1}, {NULL, 1}, {"n", 0}},
                                        3, &test_error));
    add_float(builder, "wide", 3, 2);
    add(builder, "w", "CastLike", NAMES("wide", "x"));
    add(builder, "doubled", "Conv", NAMES("x", "w"));
    add(builder, "y", "Add", NAMES("doubled", "x"));
    CHECK_OK(as_builder_add_output(builder, "y", &test_error));
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = precision;
    as_network *network;
    as_port input;
    CHECK_OK(as_network_from_builder(builder, &options, &network, &test_error));
    as_network *chunked;
    CHECK_STATUS(as_network_streaming_form(network, "n", &chunked, &test_error), AS_UNSUPPORTED);
    const char *path = test_scratch_path("kept.anyshape");
    CHECK_OK(as_network_save(network, NULL, path, &test_error));
    as_network_destroy(network);
    CHECK_OK(as_network_load(path, &network, NULL, &test_error));
    CHECK_OK(as_network_ports(network, NULL, &input, NULL, &test_error));
    result got = run_network(network, test_device(), &(int64_t){4}, data);
    CHECK(input.dtype == dtype && got.port.dtype == dtype);
    CHECK(relative_error(&got, (double[]){3, -6, 9, -12}) == 0);
    free(got.values);
    as_network_destroy(network);
    as_builder_destroy(builder);
}

TEST(ports_keep_each_float_type_in_each_precision_also_once_saved) {
    setenv("ANYSHAPE_VERIFY", "1", 1);
    for (as_dtype dtype = AS_F32; dtype <= AS_BF16; dtype++) {
        for (as_precision precision = AS_PRECISION_F32; precision <= AS_PRECISION_BF16; precision++) {
            check_keeps(dtype, precision);
        }
    }
}
