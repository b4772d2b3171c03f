/* Plans in memory and as files. */
#include <stdlib.h>
#include <string.h>

#include "core/plan/records.h"
#include "tests/support/plans.h"

static as_plan *read_text(const as_text *text) {
    as_plan *plan;
    CHECK_OK(as_plan_read(text->data, text->bytes, &plan, &test_error));
    return plan;
}

static as_status read_edited(const as_text *text, const char *old_part, const char *new_part) {
    as_text edited = test_replace(text->data, old_part, new_part);
    as_plan *plan;
    as_status status = as_plan_read(edited.data, edited.bytes, &plan, &test_error);
    CHECK((plan != NULL) == (status == AS_OK));
    as_plan_free(plan);
    as_text_release(&edited);
    return status;
}

TEST(default_groups_double_up_to_the_top_of_the_ranges) {
    as_plan *plan = test_conv_plan((as_interval[]){{8, 8}, {100, 640}, {100, 640}}, NULL, 0);
    const as_feature *feature = &plan->grouping->features[0];
    CHECK_INT(plan->grouping->feature_count, 1);
    CHECK_TEXT(feature->name, "height*width");
    CHECK_INT(feature->bound_count, 6);
    CHECK_INT(feature->bounds[0], 12800);
    CHECK_INT(feature->bounds[5], 640 * 640);
    CHECK_INT(plan->samples[5].axes[0][1], 640);
    CHECK_INT(plan->samples[5].axes[0][2], 640);
    CHECK_INT(plan->samples[6].count, 0);
    CHECK_INT(as_plan_group(plan, (int64_t[]){8, 128, 100}), 0);
    CHECK_INT(as_plan_group(plan, (int64_t[]){8, 12801, 1}), 1);
    CHECK_INT(as_plan_group(plan, (int64_t[]){8, INT64_MAX, 2}), 6);
    as_plan_free(plan);
}

TEST(fixed_ranges_give_one_group_with_one_sample) {
    as_plan *plan = test_conv_plan((as_interval[]){{2, 2}, {20, 20}, {30, 30}}, NULL, 0);
    CHECK_INT(plan->group_count, 1);
    CHECK_INT(plan->samples[0].count, 1);
    CHECK_INT(plan->samples[0].axes[0][2], 30);
    as_plan_free(plan);
}

TEST(a_group_is_timed_at_its_bound_and_at_an_odd_size) {
    as_buckets spec = {"height", (int64_t[]){2, 64, 128}, 3};
    as_plan *plan = test_conv_plan((as_interval[]){{1, 1}, {0, 200}, {32, 32}}, &spec, 1);
    CHECK_INT(plan->samples[0].count, 0); /* all below the filter */
    CHECK_INT(plan->samples[2].axes[0][1], 128);
    CHECK_INT(plan->samples[2].axes[1][1], 95);
    CHECK_INT(plan->samples[3].axes[0][1], 200);
    as_plan_free(plan);
}

static void check_samples(const as_plan *plan, int32_t group, int64_t *values) {
    for (int32_t i = 0; i < plan->samples[group].count; i++) {
        const int64_t *axes = plan->samples[group].axes[i];
        CHECK_INT(as_plan_group(plan, axes), group);
        CHECK(as_plan_in_ranges(plan, axes));
        CHECK_OK(as_network_evaluate(plan->network, axes, values, &test_error));
    }
}

static void check_size(const as_plan *plan, const int64_t *axes, int64_t *values) {
    int32_t group = as_plan_group(plan, axes);
    as_interval box[AS_MAX_AXES];
    CHECK(as_plan_group_box(plan, group, box));
    for (int i = 0; i < 3; i++) {
        CHECK(box[i].low <= axes[i] && axes[i] <= box[i].high);
    }
    CHECK(plan->samples[group].count > 0 || as_network_evaluate(plan->network, axes, values, NULL) != AS_OK);
}

TEST(every_accepted_size_is_in_the_box_of_a_group_with_samples) {
    static const char *const products[] = {"height*width", "batch * width*height", "width", "batch*height"};
    uint64_t state = 1;
    for (int round = 0; round < 300; round++) {
        check_context("round %d", round);
        as_network *network = test_chain_network(2, round % 3 == 0 ? 4 : 1);
        as_interval ranges[3] = {{check_random(&state, 0, 2)}};
        ranges[0].high = ranges[0].low + check_random(&state, 0, 3);
        for (int i = 1; i < 3; i++) {
            ranges[i].low = check_random(&state, 0, 12);
            ranges[i].high = ranges[i].low + check_random(&state, 8, 20);
        }
        int64_t bounds[12] = {check_random(&state, 1, 20)};
        for (size_t i = 1; i < AS_COUNT(bounds); i++) {
            bounds[i] = bounds[i - 1] + check_random(&state, 1, round % 2 ? 3 : 90);
        }
        as_buckets spec = {products[round % 4], bounds, AS_COUNT(bounds)};
        as_plan *plan;
        int64_t values[256];
        CHECK_OK(as_plan_new(network, ranges, &spec, 1, &plan, &test_error));
        for (int32_t group = 0; group < plan->group_count; group++) {
            check_samples(plan, group, values);
        }
        for (int64_t n = ranges[0].low; n <= ranges[0].high; n++) {
            for (int64_t h = ranges[1].low; h <= ranges[1].high; h++) {
                for (int64_t w = ranges[2].low; w <= ranges[2].high; w++) {
                    check_size(plan, (int64_t[]){n, h, w}, values);
                }
            }
        }
        as_plan_free(plan);
        as_network_free(network);
    }
}

TEST(bad_ranges_and_buckets_are_refused) {
    as_network *network = test_chain_network(1, 32);
    as_interval ranges[] = {{1, 1}, {1, 100}, {1, 100}};
    int64_t bounds[] = {64, 48};
    as_plan *plan;
    CHECK_STATUS(as_plan_new(network, ranges, &(as_buckets){"depth", bounds, 1}, 1, &plan, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "batch, height, width");
    CHECK_STATUS(as_plan_new(network, ranges, &(as_buckets){"height", bounds, 2}, 1, &plan, &test_error),
                 AS_UNSUPPORTED_PLAN);
    as_buckets twice[] = {{"height", bounds, 1}, {"height*width", bounds, 1}};
    CHECK_STATUS(as_plan_new(network, ranges, twice, 2, &plan, &test_error), AS_INVALID_ARGUMENT);
    ranges[1] = (as_interval){33, 63};
    CHECK_STATUS(as_plan_new(network, ranges, NULL, 0, &plan, &test_error), AS_INVALID_SIZE);
    CHECK_CONTAINS(test_error.message, "a multiple");
    ranges[1] = (as_interval){64, 32};
    CHECK_STATUS(as_plan_new(network, ranges, NULL, 0, &plan, &test_error), AS_INVALID_ARGUMENT);
    CHECK(!plan);
    as_network_free(network);
}

TEST(the_lowest_time_wins_and_the_earliest_wins_a_tie) {
    as_plan *plan = test_conv_plan((as_interval[]){{1, 1}, {8, 64}, {8, 64}}, NULL, 0);
    as_plan_device *device = test_plan_device(plan, "A");
    as_variant variant = {.family = as_family_find("conv_general"), .num_warps = 8};
    as_timing timings[] = {{.failure = "wrong result"}, {.us = 7}, {.us = 5.0004}, {.us = 5}};
    int32_t winners[] = {AS_NONE, 1, 2, 2};
    for (int i = 0; i < 4; i++) {
        CHECK_OK(
            as_plan_record(plan, device, 0, 1, &variant, &(as_policy){9 - i, 1}, &timings[i], &test_error));
        CHECK_INT(as_plan_tuning(plan, device, 0, 1)->winner, winners[i]);
    }
    CHECK_OK(as_plan_record(plan, device, 0, 1, &variant, &(as_policy){7, 1}, &timings[1], &test_error));
    CHECK_INT(as_plan_tuning(plan, device, 0, 1)->winner, 3);
    CHECK_INT(as_plan_tuning(plan, device, 0, 1)->timing_count, 4);
    CHECK_TEXT(as_plan_timing(plan, device, 0, 1, &variant, &(as_policy){9, 1})->failure, "wrong result");
    CHECK(!as_plan_timing(plan, device, 0, 1, &variant, &(as_policy){9, 2}));
    CHECK(!as_plan_tuning(plan, device, 0, 0));
    as_variant bound;
    CHECK(as_plan_variant_bind(&device->variants[0], &bound) && as_variant_equal(&bound, &variant));
    as_plan_free(plan);
}

TEST(a_variant_keeps_the_width_of_its_indices_in_a_file) {
    as_plan *plan = test_conv_plan((as_interval[]){{1, 1}, {8, 64}, {8, 64}}, NULL, 0);
    as_plan_device *device = test_plan_device(plan, "A");
    for (int32_t i = 0; i < 2 * as_family_count(); i++) {
        const as_family *family = as_family_at(i / 2);
        const as_variant variant = {family, .has_long_indices = i % 2 && family->offers_long_indices};
        CHECK_OK(as_plan_record(plan, device, 0, 1, &variant, &(as_policy){1, 1},
                                &(as_timing){.us = 1 + i % 2}, &test_error));
    }
    as_text text = test_plan_text(plan);
    as_plan *loaded = read_text(&text);
    for (int32_t f = 0; f < as_family_count(); f++) {
        as_variant variant = {.family = as_family_at(f)};
        if (variant.family->offers_long_indices) {
            CHECK(as_plan_timing(loaded, loaded->devices, 0, 1, &variant, &(as_policy){1, 1})->us == 1);
            variant.has_long_indices = true;
            CHECK(as_plan_timing(loaded, loaded->devices, 0, 1, &variant, &(as_policy){1, 1})->us == 2);
        }
    }
    as_text_release(&text);
    as_plan_free(loaded);
    as_plan_free(plan);
}

TEST(narrow_is_0_for_long_indices_and_else_1_or_absent) {
    as_named_integer kwargs[] = {{"COUNT", 8}, {"ITEMS", 1}, {"NARROW", 0}};
    as_plan_variant stored = {"map", 8, 0, kwargs, 3};
    as_variant bound;
    CHECK(as_plan_variant_bind(&stored, &bound) && bound.has_long_indices && bound.values[0] == 8);
    kwargs[2].value = 1;
    CHECK(as_plan_variant_bind(&stored, &bound) && !bound.has_long_indices);
    kwargs[2].value = 2;
    CHECK(!as_plan_variant_bind(&stored, &bound));
    stored.kwarg_count = 2;
    CHECK(as_plan_variant_bind(&stored, &bound) && !bound.has_long_indices);
    CHECK(!as_plan_variant_bind(&(as_plan_variant){"conv_general", 8, 0, &(as_named_integer){"NARROW", 0}, 1},
                                &bound));
}

TEST(a_file_reads_back_to_the_same_bytes_and_network) {
    as_plan *plan = test_tuned_plan(6, 3, 1);
    as_text text = test_plan_text(plan);
    as_plan *loaded = read_text(&text);
    as_text again = test_plan_text(loaded);
    CHECK_TEXT(again.data, text.data);
    as_network *rebuilt = test_chain_network(6, 1);
    CHECK(loaded->network->fingerprint == rebuilt->fingerprint);
    CHECK_OK(as_update_plan_validate(rebuilt, loaded->update_plan, &test_error));
    CHECK(as_layer_kernel_hash(&loaded->network->layers[1]) == as_layer_kernel_hash(&rebuilt->layers[1]));
    as_network_free(rebuilt);
    as_text_release(&again);
    as_text_release(&text);
    as_plan_free(loaded);
    as_plan_free(plan);
}

TEST(the_bytes_do_not_depend_on_the_order_of_filling) {
    as_text texts[2];
    for (int reversed = 0; reversed < 2; reversed++) {
        as_plan *plan = test_conv_plan((as_interval[]){{1, 1}, {8, 64}, {8, 64}}, NULL, 0);
        for (int step = 0; step < 6; step++) {
            int i = reversed ? 5 - step : step;
            as_variant variant = {.family = as_family_find("conv_general"), .num_warps = 1 + i};
            CHECK_OK(as_plan_record(plan, test_plan_device(plan, i % 2 ? "A" : "B"), 0, i / 2, &variant,
                                    &(as_policy){100 - i, 1}, &(as_timing){.us = 1 + i}, &test_error));
        }
        texts[reversed] = test_plan_text(plan);
        as_plan_free(plan);
    }
    CHECK_TEXT(texts[0].data, texts[1].data);
    as_text_release(&texts[0]);
    as_text_release(&texts[1]);
}

TEST(edits_are_refused_at_their_place) {
    static const struct {
        const char *old_part, *new_part, *path;
        as_status status;
    } cases[] = {
        {"\"version\": 1", "\"version\": 2", "/version", AS_UNSUPPORTED_PLAN},
        {"anyshape.plan", "other", "/format", AS_UNSUPPORTED_PLAN},
        {"\"max\": 4", "\"max\": 0", "/ranges/batch/max", AS_UNSUPPORTED_PLAN},
        {"\"buckets\": [", "\"buckets\": [true, ", "/grouping/meta/group_features/0/buckets/0",
         AS_WRONG_TYPE},
        {"\"group_id\": 1, \"sizes", "\"group_id\": 0, \"sizes", "/samples/1/group_id", AS_UNSUPPORTED_PLAN},
        {"\"op\": \"conv_forward\"", "\"op\": \"fft\"", "/network/layers/0/op", AS_UNSUPPORTED_PLAN},
        {"\"stride_h\": 1", "\"stride_h\": 0", "/network/layers/0", AS_UNSUPPORTED_PLAN},
        {"[\"axis\", 1]", "[\"add\", 0, 5]", "/network/expressions/1/2", AS_UNSUPPORTED_PLAN},
        {"\"index\": 0", "\"index\": 1", "/update_plan/0/updates/x", AS_UNSAFE_UPDATE},
        {"\"x\": {\"kind\": \"input\", \"index\": 0}, ", "", "/update_plan/0/updates", AS_UNSAFE_UPDATE},
        {"\"updates\": {", "\"updates\": {\"filter\": {\"kind\": \"none\"}, ",
         "/update_plan/0/updates/filter", AS_UNSAFE_UPDATE},
        {"\"updates\": {", "\"updates\": {\"z\": {}, ", "/update_plan/0/updates", AS_UNKNOWN_KEYS},
        {"\"update_plan\"", "\"stale\"", "/update_plan", AS_MISSING_PLAN},
        {"\"SPLIT\": 1", "\"SPLIT\": 0", "/devices/0/policies/0/static_blocks/SPLIT", AS_UNSUPPORTED_PLAN},
        {"\"grid_target\": ", "\"grid_target\": -", "/devices/0/policies/0/grid_target", AS_UNSUPPORTED_PLAN},
        {"{\"family\"", "{\"flags\": \"-O0\", \"family\"", "/devices/0/variants/0/extra_compile_kwargs/flags",
         AS_UNSUPPORTED_PLAN},
        {"\"units\": 132", "\"units\": 0", "/devices/0/target/units", AS_UNSUPPORTED_PLAN},
        {"\"winner\": {\"variant_id\": ", "\"winner\": {\"variant_id\": 9", "/devices/0/tunings/0/winner",
         AS_UNSUPPORTED_PLAN},
        {"\"candidates\": [[", "\"candidates\": [[9999, 0, \"\"], [", "/devices/0/tunings/0/candidates/0/0",
         AS_UNSUPPORTED_PLAN},
    };
    as_plan *plan = test_tuned_plan(2, 3, 1);
    as_text text = test_plan_text(plan);
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        check_context("%s", cases[i].new_part);
        CHECK_STATUS(read_edited(&text, cases[i].old_part, cases[i].new_part), cases[i].status);
        CHECK_TEXT(test_error.path, cases[i].path);
        CHECK(test_error.line > 0 && test_error.column > 0);
    }
    CHECK_STATUS(read_edited(&text, "\"version\": 1,\n  \"ranges\"", "\"version\": 2, \"other\""),
                 AS_UNSUPPORTED_PLAN);
    CHECK_CONTAINS(test_error.message, "has version 2, and this anyshape reads up to version 1");
    CHECK_OK(read_edited(&text, "\"updates\": {", "\"updates\": {\"side3\": {\"kind\": \"none\"}, "));
    CHECK_OK(read_edited(&text, "{", "\xEF\xBB\xBF{\r\n\"note\": [],"));
    as_text_release(&text);
    as_plan_free(plan);
}

TEST(every_prefix_of_a_file_is_refused) {
    as_plan *plan = test_tuned_plan(1, 1, 1);
    as_text text = test_plan_text(plan);
    for (size_t bytes = 0; bytes + 1 < text.bytes; bytes++) {
        char *prefix = test_exact_copy(text.data, bytes);
        as_plan *loaded;
        CHECK_STATUS(as_plan_read(prefix, bytes, &loaded, &test_error), AS_INVALID_JSON);
        free(prefix);
    }
    as_text_release(&text);
    as_plan_free(plan);
}

TEST(updates_name_the_pointers_and_then_the_sizes) {
    as_network *network = test_chain_network(3, 1);
    as_arena arena = {0};
    as_updates updates;
    CHECK_OK(as_updates_list(&arena, network, &updates, &test_error));
    CHECK_INT(updates.count, 3 * 5 + 2);
    CHECK_INT(updates.first[1], 6);
    const as_update *output = &updates.items[updates.first[2]];
    CHECK(!output->is_size && output->slot == AS_OPERAND_OUT && output->input == 1);
    CHECK_TEXT(as_update_key(network, output + 2), "h");
    CHECK_INT(output[2].input, 2 + network->layers[2].sizes[AS_CONV_H]);
    as_arena_release(&arena);
    as_network_free(network);
}
