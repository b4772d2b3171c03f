/* Ragged batches: each item gets what it gets alone, whatever is beside it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/network/ragged_form.h"
#include "core/plan/plan.h"
#include "tests/model/batch.h"
#include "tests/model/sketch.h"

typedef struct ragged_case {
    const char *text; /* with the axes h and w, or w alone */
    as_precision precision;
    bool gpu_only; /* each compilation takes the emulator a second */
} ragged_case;

#define IMAGE "input x 1,8,h,w; "
#define ONE_LAYER "input x 1,w; y = Relu x; output y"
#define SEQUENCE "input x 1,w,16; "
#define BLOCK                                                                                                \
    IMAGE "a = Conv x ~16,8,3,3 pads=1,1,1,1; b = Conv a ~32,16,1,1 ~32; r = Relu b; "                       \
          "c = Conv r ~16,32,1,1; s = Add c a; y = MaxPool s kernel_shape=2,2 pads=0,0,1,1 strides=2,2; "    \
          "output y"
#define POSITIVES                                                                                            \
    "input x w,4; e = Tanh x; p = Greater x #0.0; n = NonZero p; t = Transpose n; g = GatherND e t; "        \
    "y = Softmax g; output y"
/* The second product reads only the start of its operand, so the items' rows are not end to end. */
#define CROPPED                                                                                              \
    SEQUENCE "a = MatMul x ~16,16; f = Slice a 0 -1 1; b = MatMul f ~16,16; c = MatMul b ~16,8; "            \
             "y = CumSum c #1; output y"

static const ragged_case cases[] = {
    {BLOCK, AS_PRECISION_F16, false},
    {IMAGE "m = GlobalAveragePool x; g = Conv m ~8,8,1,1; s = Sigmoid g; y = Mul x s; output y",
     AS_PRECISION_F32, false},
    {POSITIVES, AS_PRECISION_F32, false},
    {ONE_LAYER, AS_PRECISION_F32, false},
    {"input x 1,w; r = RandomNormalLike x; y = Add x r; output y", AS_PRECISION_F32, false},
    /* A width of 1 takes another variant. */
    {"input x w,1,3; s = Squeeze x; y = Softmax s axis=0; output y", AS_PRECISION_F32, false},
    /* A cluster takes several items, which may each be a batch. */
    {"input x w,h,8; y = LSTM x ~2,96,8 ~2,96,24 direction=bidirectional; output y", AS_PRECISION_F16, false},
    /* But not where each has recurrent weights of its own. */
    {"input x w,1,8; m = ReduceMax x; r = Mul ~1,96,24 m; y = LSTM x ~1,96,8 r; output y", AS_PRECISION_F16,
     false},
    {"input x w,1,8; m = ReduceMax x; s = Mul m #0.1; r = Mul ~1,640,160 s; y = LSTM x ~1,640,8 r; output y",
     AS_PRECISION_F16, true},
    /* Neighbouring items share a queue of tiles. */
    {"input x w,1,8; r = Mul ~1,480,160 #0.1; y = GRU x ~1,480,8 r; output y", AS_PRECISION_F16, false},
    {"input x w,1,8; r = Mul ~1,480,160 #0.1; y = GRU x ~1,480,8 r; output y", AS_PRECISION_F32, true},
    {"input x w,h,8; r = Mul ~2,2304,576 #0.02; y = LSTM x ~2,2304,8 r direction=bidirectional; output y",
     AS_PRECISION_F16, true},
    {BLOCK, AS_PRECISION_F32, true},
    {IMAGE "a = Conv x ~8,1,3,3 pads=1,1,1,1 group=8; n = InstanceNormalization a ~8 ~8; "
           "p = Pad n 0,0,1,0,0,0,0,2 mode=edge; u = Resize p _ 1.0,1.0,2.0,1.5 mode=linear; "
           "y = ConvTranspose u ~8,3,4,4 strides=2,2; output y",
     AS_PRECISION_F16, true},
    {IMAGE "a = Conv x ~100,8,3,3 pads=1,1,1,1; b = Conv a ~256,100,3,3 pads=1,1,1,1 strides=2,2; "
           "d = Mul b #0.001; c = Conv d ~256,256,3,3 pads=1,1,1,1; y = ReduceMean c 2; output y",
     AS_PRECISION_F16, true},
    {CROPPED, AS_PRECISION_F16, true},
    {SEQUENCE
     "q = MatMul x ~16,64; k = Transpose q perm=0,2,1; s = MatMul q k; p = Softmax s; o = MatMul p q; "
     "y = LayerNormalization o ~64; output y",
     AS_PRECISION_F16, true},
    {SEQUENCE "t = Transpose x perm=0,2,1; g = MatMul x t; y = ReduceMax g 1; output y", AS_PRECISION_F16,
     true},
    {"input x w,1,16; y = LSTM x ~2,1024,16 ~2,1024,256 direction=bidirectional; output y", AS_PRECISION_F16,
     true},
    {SEQUENCE "i = ArgMax x axis=2; m = ReduceMean x 2; s = ScatterElements x i m axis=2; output s",
     AS_PRECISION_F32, true},
    /* Slices in layers that take the items end to end, and two that they cannot: a mask, and some rows. */
    {SEQUENCE
     "a = MatMul x ~16,16; m = ReduceMax x 2; b = MatMul a ~16,24; e = Mul b m; c = Concat a e axis=2; "
     "d = MatMul c ~40,32; f = Slice d 0,16 -1,32 1,2; g = MatMul f ~16,16; y = Concat g g axis=2; output y",
     AS_PRECISION_F16, false},
};

static const int64_t sizes[][2] = {{5, 9}, {1, 1}, {23, 40}, {2, 3}, {7, 1}, {17, 33}, {5, 9}};

static bool is_skipped(const ragged_case *test) {
    return test->gpu_only && test_device_is_emulated() && !getenv("ANYSHAPE_ALL_VARIANTS");
}

/* Of the last axes of an image's size. */
static test_batch make_batch(as_network *network, int32_t count) {
    test_batch batch = batch_new(network, count);
    for (int32_t i = 0; i < count; i++) {
        batch_set(&batch, i, sizes[(size_t)i % AS_COUNT(sizes)] + 2 - as_network_axis_count(network));
    }
    return batch;
}

static as_plan *plan_for_batches(const as_network *network, int64_t fewest, int64_t most, int64_t total) {
    const as_range ranges[] = {
        {"h", 1, 23}, {"w", 1, 40}, {AS_ITEM_COUNT, fewest, most}, {AS_TOTAL_SIZE, total / 2 + 1, total}};
    int32_t skipped = 2 - as_network_axis_count(network);
    as_plan *plan;
    CHECK_OK(as_plan_create(network, ranges + skipped, (total > 0 ? 4 : 3) - skipped, NULL, 0, &plan,
                            &test_error));
    return plan;
}

static as_session *open_session(as_network *network, const as_plan *plan) {
    as_session *session;
    CHECK_OK(as_session_create(network, test_device(), plan, NULL, &session, &test_error));
    return session;
}

/* Without a plan for batches, the CPU would run the items one by one. */
static as_session *open_ragged(as_network *network) {
    as_plan *plan = as_device_is_gpu(test_device()) ? NULL : plan_for_batches(network, 1, 8, 0);
    as_session *session = open_session(network, plan);
    as_plan_destroy(plan);
    return session;
}

static as_session_stats stats_of(const as_session *session) {
    as_session_stats stats = AS_SESSION_STATS_INIT;
    as_session_get_stats(session, &stats);
    return stats;
}

TEST(each_item_gets_what_it_gets_alone) {
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        if (is_skipped(&cases[i])) {
            continue;
        }
        as_network *network = sketch_at(cases[i].text, cases[i].precision);
        as_session *session = open_ragged(network);
        test_batch batch = make_batch(network, AS_COUNT(sizes) + 3);
        batch_poison(&batch, 3);
        CHECK_OK(batch_run(&batch, session));
        batch_check(&batch);
        batch_free(&batch);
        as_session_destroy(session);
        as_network_destroy(network);
    }
}

TEST(a_batch_may_have_from_no_items_to_the_limit) {
    as_network *network = sketch_at(ONE_LAYER, AS_PRECISION_F32);
    as_session *session = open_ragged(network);
    const int32_t counts[] = {0, 1, 33, AS_MAX_ITEMS};
    for (size_t i = 0; i < AS_COUNT(counts); i++) {
        test_batch batch = make_batch(network, counts[i]);
        if (counts[i] > 1) {
            batch_set(&batch, 1, (int64_t[]){0});
        }
        CHECK_OK(batch_run(&batch, session));
        batch_check(&batch);
        batch_free(&batch);
    }
    CHECK_INT(as_session_run_many(session, &(as_item){0}, AS_MAX_ITEMS + 1, NULL, &test_error),
              AS_LIMIT_EXCEEDED);
    CHECK_CONTAINS(test_error.message, "at most 1024 items");
    as_session_destroy(session);
    as_network_destroy(network);
}

TEST(an_invalid_item_is_named_and_nothing_runs) {
    as_network *network = sketch_at(IMAGE "y = Conv x ~8,8,1,2; output y", AS_PRECISION_F32);
    as_session *session = open_session(network, NULL);
    test_batch batch = batch_new(network, 3);
    for (int32_t i = 0; i < 3; i++) {
        batch_set(&batch, i, sizes[0]);
    }
    batch.items[2].axes[1] = 1;
    CHECK_INT(batch_run(&batch, session), AS_INVALID_SIZE);
    CHECK_TEXT(test_error.path, "/items/2");
    CHECK_CONTAINS(test_error.message, "item 2: ");
    CHECK_INT(stats_of(session).calls, 0);
    batch_free(&batch);
    as_session_destroy(session);
    as_network_destroy(network);
}

TEST(only_layers_that_treat_all_pixels_alike_are_joined) {
    const struct {
        const char *text;
        int32_t joined;
    } expected[] = {{BLOCK, 2}, {CROPPED, 1}};
    for (size_t i = 0; i < AS_COUNT(expected); i++) {
        as_network *network = sketch_at(expected[i].text, AS_PRECISION_F16);
        as_network *ragged;
        CHECK_OK(as_network_make_ragged(network, &ragged, &test_error));
        int32_t joined = 0;
        for (int32_t j = 0; j < ragged->layer_count; j++) {
            joined += !ragged->layers[j].per_item;
        }
        CHECK_INT(joined, expected[i].joined);
        as_network_free(ragged);
        as_network_destroy(network);
    }
}

static as_plan *reloaded(as_plan *plan) {
    as_text text = {0};
    CHECK_OK(as_plan_write(plan, &text, &test_error));
    as_plan_destroy(plan);
    CHECK_OK(as_plan_read(text.data, text.bytes, &plan, &test_error));
    as_text_release(&text);
    return plan;
}

TEST(a_tuned_session_sets_nothing_up_for_a_batch) {
    as_network *network = sketch_at(BLOCK, AS_PRECISION_F16);
    as_plan *plan = plan_for_batches(network, 5, 8, 1800);
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.max_variants = test_device_is_emulated() ? 1 : 0;
    CHECK_OK(as_tune(plan, network, test_device(), &options, &test_error));
    plan = reloaded(plan);
    for (int32_t i = 0; i < plan->devices->tuning_count; i++) {
        const as_tuning *tuning = &plan->devices->tunings[i];
        for (int32_t j = 0; j < tuning->timing_count; j++) {
            CHECK_TEXT(tuning->timings[j].failure ? tuning->timings[j].failure : "", "");
        }
    }
    as_session *session = open_session(network, plan);
    const int32_t counts[] = {7, 5, 1, 8};
    for (size_t i = 0; i < AS_COUNT(counts); i++) {
        test_batch batch = make_batch(network, counts[i]);
        CHECK_OK(batch_run(&batch, session));
        batch_check(&batch);
        batch_free(&batch);
    }
    as_session_stats stats = stats_of(session);
    CHECK_TEXT(stats.last_event, "");
    CHECK_TEXT(stats.plan_note, "");
    CHECK_INT(stats.modules_loaded + stats.allocations + stats.instantiations + stats.patched_nodes, 0);
    as_session_destroy(session);
    as_plan_destroy(plan);
    as_network_destroy(network);
}

TEST(the_arena_follows_the_total_size) {
    as_network *network = sketch_at(BLOCK, AS_PRECISION_F16);
    as_device *cpu;
    CHECK_OK(as_device_open("cpu", NULL, &cpu, &test_error));
    const int64_t totals[] = {8 * 23 * 40, 256 * 23 * 40};
    uint64_t bytes[2];
    for (int i = 0; i < 2; i++) {
        as_plan *plan = plan_for_batches(network, 1, 256, totals[i]);
        as_session *session;
        CHECK_OK(as_session_create(network, cpu, plan, NULL, &session, &test_error));
        bytes[i] = stats_of(session).arena_bytes;
        as_session_destroy(session);
        as_plan_destroy(plan);
    }
    CHECK(bytes[0] < bytes[1] / 12);
    as_device_close(cpu);
    as_network_destroy(network);
}
