/* A network with integer and bool tensors in every role, through tuning, a stored plan and a session. */
#include <stdlib.h>

#include "core/ops/map.h"
#include "core/ops/reduce.h"
#include "tests/runtime/fixture.h"
#include "tests/support/elementwise.h"
#include "tests/support/layers.h"

enum {
    MOST = 3001
};

static const int64_t threshold = ((int64_t)1 << 53) + 1;

static void add_map(as_network *network, const as_layer_kind *kind, as_elementwise op, as_expr length,
                    const int32_t tensors[3]) {
    as_layer layer = flat_map(network, kind, length, 1);
    layer.epilogue = epilogue_of(op);
    layer.operands[AS_OPERAND_A] = tensors[0];
    layer.operands[AS_OPERAND_SIDE] = tensors[1];
    layer.operands[AS_OPERAND_OUT] = tensors[2];
    if (network->tensors[tensors[1]].kind == AS_TENSOR_CONSTANT) {
        layer.sizes[as_map_offset_at(AS_MAP_SIDE) + AS_MAX_RANK] = as_expr_constant(&network->exprs, 0);
        layer.attributes[AS_MAP_PACKED] = 0;
    }
    CHECK_OK(as_network_add_layer(network, &layer, &test_error));
}

/* below = ids < threshold; kept = below ? levels : 0; count = sum(below). */
static as_network *typed_network(void) {
    as_network *network = new_network();
    as_expr length;
    CHECK_OK(as_network_add_axis(network, "length", &length, &test_error));
    as_expr one = as_expr_constant(&network->exprs, 1);
    int32_t ids = add_flat_tensor(network, "ids", AS_TENSOR_INPUT, AS_I64, length);
    int32_t levels = add_flat_tensor(network, "levels", AS_TENSOR_INPUT, AS_I8, length);
    int32_t limit = add_flat_tensor(network, "threshold", AS_TENSOR_CONSTANT, AS_I64, one);
    int32_t below = add_flat_tensor(network, "below", AS_TENSOR_INTERNAL, AS_BOOL, length);
    int32_t kept = add_flat_tensor(network, "kept", AS_TENSOR_OUTPUT, AS_F32, length);
    network->tensors[limit].data = &threshold;
    add_map(network, &as_integer_map_layer, AS_EW_LESS, length, (int32_t[]){ids, limit, below});
    add_map(network, &as_map_layer, AS_EW_MASK, length, (int32_t[]){below, levels, kept});
    as_layer sum = layer_with_sizes(network, &as_integer_reduce_layer, (int64_t[]){1, 0, 1}, 3);
    sum.sizes[AS_REDUCE_LENGTH] = length;
    sum.attributes[AS_ATTRIBUTE_MODE] = AS_REDUCE_SUM;
    sum.attributes[AS_REDUCE_GROUP] = 1;
    sum.operands[AS_OPERAND_A] = below;
    sum.operands[AS_OPERAND_OUT] = add_flat_tensor(network, "count", AS_TENSOR_OUTPUT, AS_I32, one);
    return finish_with(network, &sum);
}

static void check_call(const fixture *setup, int64_t length) {
    static int64_t ids[MOST];
    static int8_t levels[MOST];
    static float kept[MOST];
    int32_t count = -1;
    for (int64_t i = 0; i < length; i++) {
        ids[i] = threshold - 1 + i % 3;
        levels[i] = (int8_t)(i % 251 - 125);
    }
    as_port ports[4];
    void *host[] = {ids, levels, kept, &count};
    void *pointers[4];
    CHECK_OK(as_network_ports(setup->network, &length, ports, ports + 2, &test_error));
    CHECK(ports[0].dtype == AS_I64 && ports[1].bytes == (size_t)length && ports[3].dtype == AS_I32);
    for (int i = 0; i < 4; i++) {
        CHECK_OK(as_device_allocate(test_device(), ports[i].bytes, NULL, &pointers[i], &test_error));
        CHECK_OK(as_device_upload(test_device(), pointers[i], host[i], ports[i].bytes, NULL, &test_error));
    }
    CHECK_OK(as_session_run(setup->session, &length, (const void *const *)pointers, pointers + 2, NULL,
                            &test_error));
    for (int i = 0; i < 4; i++) {
        CHECK_OK(as_device_download(test_device(), host[i], pointers[i], ports[i].bytes, NULL, &test_error));
        as_device_free(test_device(), pointers[i], NULL);
    }
    for (int64_t i = 0; i < length; i++) {
        CHECK_NEAR(kept[i], i % 3 == 0 ? levels[i] : 0, 0);
    }
    CHECK_INT(count, (length + 2) / 3);
}

TEST(typed_tensors_pass_through_tuning_a_plan_and_a_session) {
    fixture setup = {.network = typed_network()};
    CHECK_OK(as_plan_create(setup.network, &(as_range){"length", 0, MOST}, 1,
                            &(as_buckets){"length", (int64_t[]){100}, 1}, 1, &setup.plan, &test_error));
    fixture_tune(&setup);
    const char *path = test_scratch_path("typed.json");
    CHECK_OK(as_plan_save(setup.plan, path, &test_error));
    as_plan_destroy(setup.plan);
    CHECK_OK(as_plan_load(path, &setup.plan, &test_error));
    fixture_start(&setup, NULL);
    static const int64_t lengths[] = {MOST, 0, 1, 257};
    for (size_t i = 0; i < AS_COUNT(lengths); i++) {
        check_call(&setup, lengths[i]);
    }
    CHECK_INT(stats_of(setup.session).unplanned_calls, 0);
    fixture_close(&setup);
}
