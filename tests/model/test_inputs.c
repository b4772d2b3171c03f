/* Typed and pinned inputs, through the builder. */
#include "tests/model/sketch.h"
#include "tests/support/allocations.h"
#include "tests/support/check.h"

static as_builder *sum_of(as_dtype dtype) {
    as_builder *builder;
    const as_dimension dims[] = {{"n", 0}};
    const as_node add = {"Add", NULL, (const char *[]){"a", "b"}, 2, (const char *[]){"y"}, 1};
    CHECK_OK(as_builder_create("sum", &builder, &test_error));
    CHECK_OK(as_builder_add_typed_input(builder, "a", dtype, dims, 1, &test_error));
    CHECK_OK(as_builder_add_typed_input(builder, "b", dtype, NULL, 0, &test_error));
    CHECK_OK(as_builder_add_node(builder, &add, &test_error));
    CHECK_OK(as_builder_add_output(builder, "y", &test_error));
    return builder;
}

TEST(integer_inputs_keep_their_type_and_float_ones_follow_the_precision) {
    const as_dtype types[][2] = {{AS_I64, AS_I64}, {AS_U8, AS_U8}, {AS_I32, AS_I32}, {AS_F64, AS_F16}};
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = AS_PRECISION_F16;
    for (size_t i = 0; i < AS_COUNT(types); i++) {
        as_builder *builder = sum_of(types[i][0]);
        as_network *network;
        as_port ports[3];
        CHECK_STATUS(as_builder_add_typed_input(builder, "c", AS_C64, NULL, 0, &test_error),
                     AS_INVALID_ARGUMENT);
        CHECK_OK(as_network_from_builder(builder, &options, &network, &test_error));
        CHECK_OK(as_network_ports(network, NULL, ports, ports + 2, &test_error));
        CHECK_INT(ports[0].dtype, types[i][1]);
        CHECK_INT(ports[2].dtype, types[i][1]);
        as_network_destroy(network);
        as_builder_destroy(builder);
    }
}

TEST(malformed_pins_are_refused) {
    const int32_t one = 1;
    const as_input_value pins[] = {{NULL, AS_I32, 0, {0}, &one},
                                   {"b", AS_I32, 0, {0}, NULL},
                                   {"b", AS_C64, 0, {0}, &one},
                                   {"a", AS_I32, 1, {-1}, &one},
                                   {"a", AS_I32, 7, {0}, &one}};
    as_builder *builder = sum_of(AS_I32);
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.pin_count = 1;
    for (size_t i = 0; i <= AS_COUNT(pins); i++) {
        as_network *network;
        options.pins = i < AS_COUNT(pins) ? &pins[i] : NULL;
        CHECK_STATUS(as_network_from_builder(builder, &options, &network, &test_error), AS_INVALID_ARGUMENT);
        CHECK_TEXT(test_error.path, "pins");
    }
    as_builder_destroy(builder);
}

TEST(pinning_survives_each_failed_allocation_and_leaves_the_builder_alone) {
    const int64_t seven = 7;
    as_builder *builder = sum_of(AS_I32);
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.pins = &(as_input_value){.name = "b", .dtype = AS_I64, .data = &seven};
    options.pin_count = 1;
    as_network *network = NULL;
    int64_t blocks = allocations_held().blocks;
    for (int64_t attempt = 0; !network; attempt++) {
        CHECK_INT(allocations_held().blocks, blocks);
        allocation_refusal = (refusal){.after = attempt, .times = 1};
        as_status status = as_network_from_builder(builder, &options, &network, &test_error);
        CHECK_INT(status, allocations_allow() > 0 ? AS_OUT_OF_MEMORY : AS_OK);
    }
    CHECK_INT(as_network_input_count(network), 1);
    as_network_destroy(network);
    CHECK_OK(as_network_from_builder(builder, NULL, &network, &test_error));
    CHECK_INT(as_network_input_count(network), 2);
    as_network_destroy(network);
    as_builder_destroy(builder);
}
