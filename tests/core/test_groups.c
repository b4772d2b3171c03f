/* The rules of groups, and the launch rule. */
#include "core/groups/groups.h"
#include "core/groups/launch.h"
#include "tests/support/plans.h"

#define FEATURE(source, axes, bounds)                                                                        \
    "{\"name\": \"f\", \"source\": \"" source "\", \"axis_names\": [" axes "], \"buckets\": [" bounds "]}"
#define X "\"x\""
#define Y "\"y\""
#define S "\"s\""

/* x and y are symbolic, s is 6, zero is 0 and big is 2^62. */
static as_status read_features(as_arena *arena, const char *features, as_grouping *out) {
    as_text text = {0};
    const as_json *root;
    as_text_print(
        &text,
        "{\"meta\": {\"enabled\": true, \"template\": \"pointwise\", \"primary_group_axis\": \"x\", "
        "\"static_split_axes\": [], \"secondary_runtime_symbolic_axes\": [], \"unknown\": 1, "
        "\"runtime_block_arg_names\": [], \"group_features\": [%s]}, \"axis_names\": [\"x\", \"y\", \"s\"], "
        "\"axis_static_values\": {\"s\": 6, \"zero\": 0, \"big\": 4611686018427387904}}",
        features);
    CHECK_OK(as_json_parse(arena, text.data, text.bytes, &root, &test_error));
    as_text_release(&text);
    return as_grouping_read(arena, root, out, &test_error);
}

TEST(representatives_follow_the_source) {
    static const struct {
        const char *feature;
        int64_t values[3], axes[3][3]; /* by bucket; a value of 0 where it is unreachable */
    } cases[] = {
        {FEATURE("anything", "", "8, 20"), {8, 20, 40}, {{1, 1, 6}, {1, 1, 6}, {1, 1, 6}}},
        {FEATURE("axis", S, "8, 20"), {8, 20, 40}, {{1, 1, 8}, {1, 1, 20}, {1, 1, 40}}},
        {FEATURE("outer_product", S, "5, 6"), {0, 6, 0}, {{0}, {1, 1, 6}, {0}}},
        {FEATURE("reduction_product", S "," Y, "19, 23"), {18, 0, 48}, {{1, 3, 6}, {0}, {1, 8, 6}}},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_arena arena = {0};
        as_grouping grouping;
        check_context("%s", cases[i].feature);
        CHECK_OK(read_features(&arena, cases[i].feature, &grouping));
        CHECK_INT(grouping.group_count, 3);
        for (int32_t group = 0; group < 3; group++) {
            int64_t value = 0;
            int64_t axes[3] = {0};
            if (as_grouping_is_reachable(&grouping, group)) {
                as_grouping_representative(&grouping, group, &value, axes);
            }
            CHECK_INT(value, cases[i].values[group]);
            CHECK(memcmp(axes, cases[i].axes[group], sizeof axes) == 0);
        }
        as_arena_release(&arena);
    }
}

TEST(the_first_feature_is_least_significant) {
    as_arena arena = {0};
    as_grouping grouping;
    int32_t buckets[2];
    CHECK_OK(
        read_features(&arena, FEATURE("axis", Y, "13, 25, 31") "," FEATURE("axis", X, "17, 27"), &grouping));
    CHECK_INT(as_grouping_primary(&grouping), 1);
    CHECK_INT(as_grouping_group(&grouping, (int64_t[]){30, 27}), 6);
    CHECK_INT(as_grouping_group(&grouping, (int64_t[]){0, 28}), 8);
    CHECK_OK(as_grouping_buckets(&grouping, 11, buckets, &test_error));
    CHECK(buckets[0] == 3 && buckets[1] == 2);
    CHECK_STATUS(as_grouping_buckets(&grouping, 12, buckets, &test_error), AS_UNSUPPORTED_PLAN);
    CHECK_STATUS(as_grouping_buckets(&grouping, -1, buckets, &test_error), AS_UNSUPPORTED_PLAN);
    CHECK_OK(read_features(&arena, "", &grouping));
    CHECK_INT(grouping.group_count, 1);
    as_arena_release(&arena);
}

TEST(a_value_is_in_the_first_bucket_that_it_does_not_exceed) {
    int64_t bounds[] = {2, 4, 6, 8, 10, 12, 14, 16, 18};
    for (int32_t count = 0; count <= 9; count++) {
        for (int64_t value = 1; value < 22; value++) {
            CHECK_INT(as_bucket_of(bounds, count, value), as_min((value - 1) / 2, count));
        }
    }
}

TEST(refusals_name_the_place) {
    static const char *const cases[][3] = {
        {FEATURE("odd", X, "") "," FEATURE("axis", X, "1"), "1/axis_names/0", "named twice"},
        {FEATURE("axis", X, ""), "0/buckets", "no bounds"},
        {FEATURE("odd", X, "1"), "0/source", "none of"},
        {FEATURE("axis", X "," Y, "1"), "0/axis_names", "exactly one"},
        {FEATURE("outer_product", X ", \"zero\"", "1"), "0/axis_names/1", "at least 1"},
        {FEATURE("outer_product", X "," Y, "1"), "0/axis_names/1", "both symbolic"},
        {FEATURE("axis", X, "0, 1"), "0/buckets/0", "at least 1"},
        {FEATURE("axis", X, "8, 64, 64"), "0/buckets/2", "above the one before it (64)"},
        {FEATURE("axis", X, "4611686018427387904"), "0/buckets/0", "64 bits"},
        {FEATURE("axis", X, "9223372036854775808"), "0/buckets/0", "64 bits"},
        {FEATURE("outer_product", X ", \"big\"", "4611686018427387903"), "0/buckets/0", "64 bits"},
        {FEATURE("outer_product", S ", \"big\"", "1"), "0/axis_names/1", "64 bits"},
    };
    as_arena arena = {0};
    as_grouping grouping;
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        check_context("%s", cases[i][0]);
        CHECK_STATUS(read_features(&arena, cases[i][0], &grouping), AS_UNSUPPORTED_PLAN);
        CHECK_TEXT(test_error.path + strlen("/meta/group_features/"), cases[i][1]);
        CHECK_CONTAINS(test_error.message, cases[i][2]);
    }
    CHECK_STATUS(read_features(&arena, FEATURE("axis", X, "true"), &grouping), AS_WRONG_TYPE);
    CHECK_STATUS(read_features(&arena, FEATURE("axis", X, "8.0"), &grouping), AS_WRONG_TYPE);
    as_arena_release(&arena);
}

TEST(there_may_be_65536_groups_and_no_more) {
    as_arena arena = {0};
    as_grouping grouping;
    as_text features = {0};
    for (int i = 0; i < 16; i++) {
        as_text_print(&features, "%s" FEATURE("axis", "", "1"), i ? "," : "");
    }
    CHECK_OK(read_features(&arena, features.data, &grouping));
    CHECK_INT(grouping.group_count, 65536);
    as_text_print(&features, "," FEATURE("axis", "", "1"));
    CHECK_STATUS(read_features(&arena, features.data, &grouping), AS_UNSUPPORTED_PLAN);
    CHECK_CONTAINS(test_error.message, "65536");
    as_text_release(&features);
    as_arena_release(&arena);
}

TEST(writing_gives_exactly_the_seven_keys) {
    as_arena arena = {0};
    as_grouping grouping;
    as_text text = {0};
    const as_json *root;
    CHECK_OK(read_features(&arena, FEATURE("axis", X, "8"), &grouping));
    as_grouping_write(&grouping, &(as_json_writer){.text = &text}, NULL);
    CHECK_OK(as_json_parse(&arena, text.data, text.bytes, &root, &test_error));
    CHECK_INT(as_json_get(root, "meta")->count, 7);
    CHECK_OK(as_grouping_read(&arena, root, &grouping, &test_error));
    CHECK(grouping.static_count == 3 && grouping.features[0].bounds[0] == 8);
    CHECK_TEXT(grouping.primary_axis, "x");
    as_text_release(&text);
    as_arena_release(&arena);
}

TEST(the_ceildiv_rule) {
    static const int64_t cases[][4] = {
        {33, 8, 4, 7},   {100, 8, 4, 15}, {257, 48, 64, 52},           {1000000, 56, 4096, 20409},
        {100, 8, 0, 13}, {0, 8, 4, 1},    {INT64_MAX, 1, 2, INT64_MAX}};
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        CHECK_INT(as_ceildiv_rule(cases[i][0], cases[i][1], cases[i][2]).block, cases[i][3]);
    }
    for (int64_t length = 0; length < 200; length++) {
        for (int64_t setting = 0; setting < 200; setting++) {
            int64_t grid_target = 1 + setting / 10;
            as_spread spread = as_ceildiv_rule(length, grid_target, setting % 10);
            CHECK(spread.grid <= grid_target && spread.grid == as_ceil_div(length, spread.block));
        }
    }
}
