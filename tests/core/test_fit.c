/* Plans for a network that was compiled anew, for wider ranges and for another model. */
#include "core/plan/fit.h"
#include "core/plan/inherit.h"
#include "tests/support/plans.h"

enum {
    LAYERS = 4
};

/* How a version compiles one model of LAYERS pointwise convolutions, each with a bias and a ReLU. */
typedef struct compiler {
    bool roundabout;  /* writes lengths and sums in another form, and numbers its tensors otherwise */
    int32_t unfused;  /* a bit for each layer that is left without its ReLU */
    int64_t multiple; /* a rule that the length must be a multiple of this; 0 for none */
    int64_t wider;    /* another model: channels added to the first layer's output */
} compiler;

static void add_epilogue(as_epilogue *epilogue, compiler how, bool has_relu) {
    epilogue->side_count = 1;
    epilogue->sides[0] = AS_SIDE_CHANNEL;
    int32_t bias = as_epilogue_append(epilogue, (as_operation){.op = AS_EW_SIDE});
    int32_t sum = as_epilogue_append(
        epilogue,
        (as_operation){.op = AS_EW_ADD, .a = how.roundabout ? bias : 0, .b = how.roundabout ? 0 : bias});
    if (has_relu) {
        as_epilogue_append(epilogue, (as_operation){.op = AS_EW_RELU, .a = sum});
    }
}

static as_network *compile(compiler how) {
    const int64_t channels[LAYERS + 1] = {3, 8 + how.wider, 16, 24, 5};
    as_network *network;
    as_expr batch;
    as_expr frames;
    CHECK_OK(as_network_new("model", AS_PRECISION_F32, &network, &test_error));
    as_exprs *exprs = &network->exprs;
    CHECK_OK(as_network_add_axis(network, "batch", &batch, &test_error));
    CHECK_OK(as_network_add_axis(network, "frames", &frames, &test_error));
    as_expr length = how.roundabout ? as_expr_with(exprs, AS_EXPR_MIN, frames, 1 << 20) : frames;
    as_expr one = as_expr_constant(exprs, 1);
    as_expr c = as_expr_constant(exprs, channels[0]);
    int32_t input = test_add_tensor(network, AS_TENSOR_INPUT, (as_expr[]){batch, c, one, frames});
    for (int32_t i = 0; i < LAYERS; i++) {
        as_geometry geometry = {AS_FORWARD, AS_NCHW, AS_NCHW, channels[i], channels[i + 1], 1, 1, 1, 1,
                                1,          1,       1};
        as_layer layer = as_conv_layer(&geometry, AS_PRECISION_F32);
        as_expr k = as_expr_constant(exprs, geometry.k);
        layer.name = i ? "later" : "first";
        memcpy(layer.sizes, (as_expr[]){batch, one, length, one, length}, 5 * sizeof(as_expr));
        if (how.roundabout) {
            test_add_tensor(network, AS_TENSOR_INTERNAL, (as_expr[]){one, one, one, one});
        }
        layer.operands[AS_OPERAND_A] = input;
        layer.operands[AS_OPERAND_B] =
            test_add_tensor(network, AS_TENSOR_CONSTANT, (as_expr[]){k, c, one, one});
        layer.operands[AS_OPERAND_SIDE] =
            test_add_tensor(network, AS_TENSOR_CONSTANT, (as_expr[]){k, one, one, one});
        input = layer.operands[AS_OPERAND_OUT] =
            test_add_tensor(network, i + 1 < LAYERS ? AS_TENSOR_INTERNAL : AS_TENSOR_OUTPUT,
                            (as_expr[]){batch, k, one, length});
        add_epilogue(&layer.epilogue, how, !(how.unfused >> i & 1));
        CHECK_OK(as_network_add_layer(network, &layer, &test_error));
        c = k;
    }
    if (how.multiple) {
        as_expr rest = as_expr_with(exprs, AS_EXPR_MOD, frames, how.multiple);
        as_rule rule = {"first", "a multiple", true, as_expr_constant(exprs, 0), rest};
        CHECK_OK(as_network_add_rule(network, &rule, &test_error));
    }
    CHECK_OK(as_network_finish(network, &test_error));
    return network;
}

/* For a batch of 1 and 40 to 200 frames, in three groups. */
static as_plan *plan_for(compiler how) {
    as_network *network = compile(how);
    as_plan *plan;
    CHECK_OK(as_plan_new(network, (as_interval[]){{1, 1}, {40, 200}}, NULL, 0, &plan, &test_error));
    as_network_free(network);
    return plan;
}

static as_plan *tuned_for(compiler how) {
    as_plan *plan = plan_for(how);
    test_fill_plan(plan, "made-up GPU", 2, 1);
    return plan;
}

static double winner_us(const as_plan *plan, int32_t layer, const int64_t *axes) {
    const as_tuning *tuning = as_plan_tuning(plan, plan->devices, layer, as_plan_group(plan, axes));
    return tuning ? tuning->timings[tuning->winner].us : 0;
}

/* The layers whose bits are set have, at each sample of `earlier`, the time that they had there. Others none.
 */
static void check_kept(const as_plan *plan, const as_plan *earlier, uint32_t layers) {
    for (int32_t group = 0; group < earlier->group_count; group++) {
        for (int32_t i = 0; i < earlier->network->layer_count && earlier->samples[group].count > 0; i++) {
            const int64_t *axes = earlier->samples[group].axes[0];
            CHECK_NEAR(winner_us(plan, i, axes), layers >> i & 1 ? winner_us(earlier, i, axes) : 0, 0);
        }
    }
}

static as_plan *read_back(as_plan *plan) {
    as_text text = test_plan_text(plan);
    as_plan_free(plan);
    CHECK_OK(as_plan_read(text.data, text.bytes, &plan, &test_error));
    as_text_release(&text);
    return plan;
}

TEST(timings_follow_their_problems_into_a_network_of_another_form) {
    as_plan *earlier = tuned_for((compiler){.unfused = 2, .multiple = 8});
    as_network *network = compile((compiler){.roundabout = true});
    as_plan *fitted;
    CHECK_OK(as_plan_fit(earlier, network, earlier->devices, &fitted, &test_error));
    check_kept(fitted, earlier, ~2u);
    CHECK_NEAR(fitted->devices->group_timings[0].parallel_us, 90.25, 0);

    as_plan *plan = tuned_for((compiler){.unfused = 2, .multiple = 8});
    CHECK_OK(as_plan_refit(plan, network, &test_error));
    plan = read_back(plan);
    CHECK(plan->network->fingerprint == network->fingerprint);
    CHECK_INT(plan->samples[1].axes[0][1], 96); /* as under the rule that is gone */
    check_kept(plan, earlier, ~2u);
    CHECK_NEAR(plan->devices->group_timings[0].parallel_us, 0, 0);
    as_plan_free(plan);
    as_plan_free(fitted);
    as_plan_free(earlier);
    as_network_free(network);
}

TEST(samples_that_a_new_rule_refuses_are_replaced_and_lose_their_timings) {
    as_plan *plan = tuned_for((compiler){0});
    as_network *network = compile((compiler){.multiple = 8});
    CHECK_OK(as_plan_refit(plan, network, &test_error));
    CHECK_INT(plan->samples[1].axes[0][1], 96);
    CHECK_INT(plan->devices->tuning_count, 0);
    as_plan_free(plan);
    as_network_free(network);
}

TEST(another_model_is_refused_but_can_reuse_the_layers_that_it_shares) {
    as_plan *earlier = tuned_for((compiler){0});
    as_plan *sibling = plan_for((compiler){.wider = 4});
    CHECK_STATUS(as_plan_refit(earlier, sibling->network, &test_error), AS_PLAN_MISMATCH);
    CHECK_CONTAINS(test_error.message, "they first differ at layer first");
    CHECK_OK(as_plan_inherit(sibling, earlier, earlier->devices, 1, &test_error));
    check_kept(sibling, earlier, ~3u);
    as_plan_free(sibling);
    as_plan_free(earlier);
}

TEST(a_convolution_of_the_same_shapes_but_other_settings_is_refused) {
    as_plan *plan = test_conv_plan((as_interval[]){{1, 1}, {8, 64}, {8, 64}}, NULL, 0);
    as_conv conv = AS_CONV_INIT;
    conv.pass = AS_BACKWARD_DATA;
    conv.channels = 3;
    conv.filters = 32;
    conv.filter[0] = conv.filter[1] = 3;
    conv.filter_layout = AS_NHWC;
    as_network *network;
    CHECK_OK(as_conv_network(&conv, &network, &test_error));
    CHECK_STATUS(as_plan_refit(plan, network, &test_error), AS_PLAN_MISMATCH);
    as_network_free(network);
    as_plan_free(plan);
}

TEST(widening_keeps_every_timing_and_reaches_every_new_size) {
    as_network *network = test_chain_network(3, 1);
    uint64_t state = 1;
    for (int round = 0; round < 100; round++) {
        check_context("round %d", round);
        as_interval ranges[3];
        as_interval wider[3];
        for (int i = 0; i < 3; i++) {
            ranges[i].low = check_random(&state, 1, i ? 200 : 2);
            ranges[i].high = ranges[i].low + (i ? check_random(&state, 0, 300) : round % 2);
            wider[i] = (as_interval){check_random(&state, 1, 2 * ranges[i].low), 0};
            wider[i].high = wider[i].low + check_random(&state, 0, 4 * ranges[i].high);
        }
        as_plan *plans[2];
        for (int i = 0; i < 2; i++) {
            CHECK_OK(as_plan_new(network, ranges, NULL, 0, &plans[i], &test_error));
            test_fill_plan(plans[i], "made-up GPU", 1, 1);
        }
        CHECK_OK(as_plan_refit_wider(plans[1], network, wider, NULL, 0, &test_error));
        plans[1] = read_back(plans[1]);
        check_kept(plans[1], plans[0], ~0u);
        const int64_t top[] = {wider[0].high, wider[1].high, wider[2].high};
        CHECK(as_plan_in_ranges(plans[1], top) && plans[1]->samples[as_plan_group(plans[1], top)].count > 0);
        as_plan_free(plans[0]);
        as_plan_free(plans[1]);
    }
    as_network_free(network);
}

TEST(buckets_given_for_wider_ranges_must_agree_within_the_earlier_ones) {
    as_plan *earlier = tuned_for((compiler){0});
    as_plan *plan = tuned_for((compiler){0});
    const as_interval ranges[] = {{1, 1}, {40, 900}};
    as_buckets other = {"frames", (int64_t[]){50, 120, 200, 900}, 4};
    as_buckets more = {"frames", (int64_t[]){50, 100, 200, 900}, 4};
    CHECK_STATUS(as_plan_refit_wider(plan, earlier->network, ranges, &other, 1, &test_error),
                 AS_PLAN_MISMATCH);
    CHECK_INT(plan->ranges[1].high, 200);
    CHECK_OK(as_plan_refit_wider(plan, earlier->network, ranges, &more, 1, &test_error));
    check_kept(plan, earlier, ~0u);
    CHECK_INT(plan->samples[3].axes[0][1], 900);
    as_plan_free(plan);
    as_plan_free(earlier);
}

TEST(expressions_are_read_and_saved_in_whatever_form_they_have) {
    as_plan *plan = tuned_for((compiler){0});
    as_text text = test_plan_text(plan);
    as_text edited = test_replace(text.data, "\n    ],\n    \"tensors\"",
                                  ",\n      [\"sub\", 1, 1],\n      [\"add\", 2, 2],\n      [\"add\", 2, 2]"
                                  "\n    ],\n    \"tensors\"");
    as_plan_free(plan);
    CHECK_OK(as_plan_read(edited.data, edited.bytes, &plan, &test_error));
    as_text again = test_plan_text(plan);
    CHECK_TEXT(again.data, edited.data);
    as_text_release(&again);
    as_text_release(&edited);
    as_text_release(&text);
    as_plan_free(plan);
}
