/* The order of layers and the arena's offsets, against plain versions that compare every pair. */
#include "core/dispatch/placement.h"
#include "core/ops/map.h"
#include "tests/support/check.h"

enum {
    LAYERS = 150, /* over two words of bits */
    CROWD = 3000
};

static as_network *new_network(int32_t tensor_count) {
    as_network *network;
    CHECK_OK(as_network_new("random", AS_PRECISION_F32, &network, &test_error));
    for (int32_t i = 0, index; i < tensor_count; i++) {
        CHECK_OK(
            as_network_add_tensor(network, &(as_tensor){.kind = AS_TENSOR_INTERNAL}, &index, &test_error));
    }
    return network;
}

static void add_layer(as_network *network, int32_t a, int32_t side, int32_t out) {
    as_layer layer = as_layer_blank(&as_map_layer, AS_PRECISION_F32);
    layer.operands[AS_OPERAND_A] = a;
    layer.operands[AS_OPERAND_SIDE] = side;
    layer.operands[AS_OPERAND_OUT] = out;
    CHECK_OK(as_network_add_layer(network, &layer, &test_error));
}

/* Most layers write a new tensor; the others write one again, as a Concat or a residual does. */
static as_network *random_network(uint64_t *random) {
    as_network *network = new_network(LAYERS);
    add_layer(network, AS_NONE, AS_NONE, 0);
    for (int32_t i = 1, last = 0; i < LAYERS; i++) {
        int32_t a = (int32_t)check_random(random, last > 2 ? last - 2 : 0, last);
        int32_t side = check_random(random, 0, 2) ? AS_NONE : (int32_t)check_random(random, 0, last);
        add_layer(network, a, side,
                  check_random(random, 0, 5) ? ++last : (int32_t)check_random(random, 0, last));
    }
    return network;
}

static bool uses(const as_layer *layer, int32_t tensor) {
    const int32_t *operands = layer->operands;
    return operands[AS_OPERAND_A] == tensor || operands[AS_OPERAND_SIDE] == tensor ||
           operands[AS_OPERAND_OUT] == tensor;
}

static void check_order(const as_network *network, const as_precedence *order) {
    for (int32_t later = 0; later < LAYERS; later++) {
        const as_layer *b = &network->layers[later];
        int32_t edge = order->first[later];
        bool waits[LAYERS] = {0};
        for (int32_t earlier = later - 1; earlier >= 0; earlier--) {
            const as_layer *a = &network->layers[earlier];
            if (!waits[earlier] &&
                (uses(a, b->operands[AS_OPERAND_OUT]) || uses(b, a->operands[AS_OPERAND_OUT]))) {
                CHECK_INT(order->predecessors[edge++], earlier);
                for (int32_t i = 0; i <= earlier; i++) {
                    waits[i] = waits[i] || i == earlier || as_precedes(order, i, earlier);
                }
            }
            CHECK_INT(as_precedes(order, earlier, later), waits[earlier]);
        }
        CHECK_INT(edge, order->first[later + 1]);
    }
}

static bool ends_before(const as_network *network, const as_precedence *order, int32_t a, int32_t b) {
    int32_t first = 0;
    while (!uses(&network->layers[first], b)) {
        first++;
    }
    for (int32_t layer = 0; layer < LAYERS; layer++) {
        if (uses(&network->layers[layer], a) && !as_precedes(order, layer, first)) {
            return false;
        }
    }
    return true;
}

/* The lowest offset that those larger or earlier, and alive at the same time, leave free. */
static int64_t first_fit(const as_network *network, const as_precedence *order, const as_placement *placement,
                         int32_t count, int32_t tensor) {
    const int64_t *bytes = placement->capacities;
    int64_t offset = 0;
    for (int32_t other = 0; other < count; other++) {
        bool goes_first = bytes[other] > bytes[tensor] || (bytes[other] == bytes[tensor] && other < tensor);
        int64_t end = placement->offsets[other] + bytes[other];
        if (goes_first && offset < end && placement->offsets[other] < offset + bytes[tensor] &&
            !ends_before(network, order, other, tensor) && !ends_before(network, order, tensor, other)) {
            offset = end;
            other = -1;
        }
    }
    return offset;
}

TEST(edges_are_fewest_and_each_tensor_lies_as_low_as_it_can) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        check_context("seed %d", (int)seed);
        uint64_t random = seed;
        as_network *network = random_network(&random);
        as_precedence order = {0};
        if (seed % 2) {
            CHECK_OK(as_precedence_find(&network->arena, network, &order, &test_error));
            CHECK(order.has_branches);
            check_order(network, &order);
        }
        as_placement placement;
        int32_t count = 0;
        CHECK_OK(as_placement_new(network, NULL, &placement, &test_error));
        for (int32_t i = 0; i < LAYERS; i++) {
            if (network->layers[i].operands[AS_OPERAND_OUT] == count) {
                placement.capacities[count++] = check_random(&random, 1, 9) * AS_SLOT_ALIGNMENT_BYTES;
            }
        }
        CHECK_OK(as_placement_arrange(&placement, network, &order, &test_error));
        for (int32_t tensor = 0; tensor < count; tensor++) {
            CHECK_INT(placement.offsets[tensor], first_fit(network, &order, &placement, count, tensor));
        }
        as_placement_release(&placement);
        as_network_free(network);
    }
}

/* So many are alive at once that the search runs out of its budget. */
TEST(a_crowd_of_live_tensors_stays_apart_or_is_refused) {
    as_network *network = new_network(CROWD);
    for (int32_t i = 0; i < 2 * CROWD; i++) {
        add_layer(network, AS_NONE, AS_NONE, i % CROWD);
    }
    as_placement placement;
    CHECK_OK(as_placement_new(network, NULL, &placement, &test_error));
    for (int32_t i = 0; i < CROWD; i++) {
        placement.capacities[i] = AS_SLOT_ALIGNMENT_BYTES;
    }
    CHECK_OK(as_placement_arrange(&placement, network, &(as_precedence){0}, &test_error));
    for (int32_t i = 0; i < CROWD; i++) {
        CHECK_INT(placement.offsets[i], i * AS_SLOT_ALIGNMENT_BYTES);
        placement.capacities[i] = (int64_t)1 << 56;
    }
    CHECK_STATUS(as_placement_arrange(&placement, network, &(as_precedence){0}, &test_error),
                 AS_LIMIT_EXCEEDED);
    as_placement_release(&placement);
    as_network_free(network);
}
