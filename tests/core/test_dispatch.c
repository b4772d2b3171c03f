/* The order of layers, the arena, and the choice of index width. */
#include "core/dispatch/dispatch.h"
#include "core/ops/conv.h"
#include "tests/support/check.h"
#include "tests/support/targets.h"

enum {
    LAYERS = 24
};

/* Layer i writes tensor i + 1, from one or two earlier ones. */
static as_network *random_network(uint64_t *random) {
    as_network *network;
    CHECK_OK(as_network_new("random", AS_PRECISION_F32, &network, &test_error));
    for (int32_t i = 0, index; i <= LAYERS; i++) {
        as_tensor tensor = {.name = "t", .kind = i == 0 ? AS_TENSOR_INPUT : AS_TENSOR_INTERNAL};
        CHECK_OK(as_network_add_tensor(network, &tensor, &index, &test_error));
    }
    as_geometry geometry = {.c = 1,
                            .k = 1,
                            .groups = 1,
                            .r = 1,
                            .s = 1,
                            .stride_h = 1,
                            .stride_w = 1,
                            .dilation_h = 1,
                            .dilation_w = 1};
    for (int32_t i = 0; i < LAYERS; i++) {
        as_layer layer = as_conv_layer(&geometry, AS_PRECISION_F32);
        layer.operands[AS_OPERAND_A] = (int32_t)check_random(random, i > 3 ? i - 3 : 0, i);
        layer.operands[AS_OPERAND_B] = (int32_t)check_random(random, 0, check_random(random, 0, 1) ? i : 0);
        layer.operands[AS_OPERAND_OUT] = i + 1;
        CHECK_OK(as_network_add_layer(network, &layer, &test_error));
    }
    CHECK_OK(as_network_finish(network, &test_error));
    return network;
}

static bool overlap(const as_placement *placement, int32_t a, int32_t b) {
    return placement->capacities[a] > 0 && placement->capacities[b] > 0 &&
           placement->offsets[a] < placement->offsets[b] + placement->capacities[b] &&
           placement->offsets[b] < placement->offsets[a] + placement->capacities[a];
}

static int32_t draw_ready_layer(const as_precedence *order, const bool *done, uint64_t *random) {
    for (;;) {
        int32_t layer = (int32_t)check_random(random, 0, LAYERS - 1);
        bool ready = !done[layer];
        for (int32_t earlier = 0; earlier < layer; earlier++) {
            ready = ready && (done[earlier] || !as_precedes(order, earlier, layer));
        }
        if (ready) {
            return layer;
        }
    }
}

/* Runs the layers in a random order that the precedence allows, and follows which tensors are intact. */
static void simulate(const as_network *network, const as_precedence *order, const as_placement *placement,
                     uint64_t *random) {
    bool done[LAYERS] = {0};
    bool intact[LAYERS + 1] = {true};
    for (int32_t step = 0; step < LAYERS; step++) {
        int32_t index = draw_ready_layer(order, done, random);
        const int32_t *operands = network->layers[index].operands;
        int32_t scratch = as_scratch_slot(network, index);
        for (int32_t tensor = 0; tensor <= LAYERS; tensor++) {
            intact[tensor] = intact[tensor] && !overlap(placement, tensor, index + 1) &&
                             !overlap(placement, tensor, scratch);
        }
        CHECK(intact[operands[AS_OPERAND_A]] && intact[operands[AS_OPERAND_B]] &&
              !overlap(placement, index + 1, scratch));
        intact[index + 1] = done[index] = true;
    }
}

TEST(no_allowed_order_of_layers_overwrites_a_live_tensor) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        check_context("seed %d", (int)seed);
        uint64_t random = seed;
        as_network *network = random_network(&random);
        as_precedence order = {0};
        if (seed % 4) {
            CHECK_OK(as_precedence_find(&network->arena, network, &order, &test_error));
            CHECK(order.has_branches);
        }
        as_placement placement;
        int64_t unshared_bytes = 0;
        CHECK_OK(as_placement_new(network, NULL, &placement, &test_error));
        for (int32_t slot = 1; slot < as_counter_slot(network, 0); slot++) {
            placement.capacities[slot] = check_random(&random, 0, 5) * 1024;
            unshared_bytes += placement.capacities[slot];
        }
        CHECK_OK(as_placement_arrange(&placement, network, &order, &test_error));
        CHECK(placement.total_bytes < unshared_bytes);
        for (int run = 0; run < 10; run++) {
            simulate(network, &order, &placement, &random);
        }
        as_placement_release(&placement);
        as_network_free(network);
    }
}

TEST(a_group_that_reaches_past_32_bits_has_wide_indices_throughout) {
    as_conv conv = AS_CONV_INIT;
    conv.channels = conv.filters = conv.groups = 32;
    conv.filter[0] = conv.filter[1] = 3;
    as_network *network;
    as_plan *plan;
    as_dispatch *dispatch;
    const as_interval ranges[] = {{1, 1}, {8, 8}, {8, 1 << 23}};
    CHECK_OK(as_conv_network(&conv, &network, &test_error));
    CHECK_OK(
        as_plan_new(network, ranges, &(as_buckets){"width", (int64_t[]){1000}, 1}, 1, &plan, &test_error));
    CHECK_OK(as_dispatch_new(network, &(as_dispatch_options){.plan = plan, .target = test_cuda_target(90)},
                             &dispatch, &test_error));
    const struct {
        int64_t axes[3];
        as_index_width narrowest;
    } calls[] = {{{1, 8, 1001}, AS_INDEX_32_PIXELS},
                 {{1 << 20, 8, 8}, AS_INDEX_32_IMAGE},
                 {{1 << 25, 8, 8}, AS_INDEX_64}};
    for (size_t i = 0; i < AS_COUNT(calls); i++) {
        as_route route;
        CHECK_OK(as_dispatch_route(dispatch, calls[i].axes, AS_FULL_ALIGNMENT_BYTES, &route, &test_error));
        CHECK(route.schedule->layers[0].recipe.needs.index <= calls[i].narrowest);
        CHECK(route.schedule->layers[0].choice.variant.family->role == AS_FAMILY_TUNED);
    }
    CHECK(dispatch->by_group[0]->layers[0].recipe.needs.index > AS_INDEX_64);
    as_dispatch_free(dispatch);
    as_plan_free(plan);
    as_network_free(network);
}
