/* The map from keys to indices, under keys that are made to collide. */
#include "core/base/hash.h"
#include "core/base/map.h"
#include "core/plan/internal.h"
#include "tests/support/plans.h"

enum {
    KEY_COUNT = 200000
};

static uint64_t undo_shift(uint64_t value, int bits) {
    return value ^ value >> bits ^ value >> 2 * bits;
}

/* The key that as_mix turns into `mixed`. The factors are the inverses of its own, modulo 2^64. */
static uint64_t unmix(uint64_t mixed) {
    uint64_t value = undo_shift(mixed, 31) * 0x319642B2D24D8EC3u;
    return undo_shift(undo_shift(value, 27) * 0x96DE1B173F119089u, 30);
}

/* All of these would fall in one slot of a hash table. */
static uint64_t colliding_key(int32_t number) {
    return unmix((uint64_t)number << 40);
}

TEST(keys_that_are_made_to_collide_are_all_found) {
    as_arena arena = {0};
    as_map map = {0};
    CHECK(as_mix(colliding_key(7)) == (uint64_t)7 << 40);
    for (int32_t i = 0; i < KEY_COUNT; i++) {
        CHECK_INT(as_map_get(&map, colliding_key(i)), -1);
        CHECK(as_map_reserve(&arena, &map, 1));
        as_map_put(&map, colliding_key(i), i);
    }
    for (int32_t i = 0; i < KEY_COUNT; i++) {
        CHECK_INT(as_map_get(&map, colliding_key(i)), i);
    }
    as_map_clear(&map);
    as_map_put(&map, colliding_key(1), 5);
    CHECK_INT(as_map_get(&map, colliding_key(1)), 5);
    CHECK_INT(as_map_get(&map, colliding_key(2)), -1);
    as_arena_release(&arena);
}

TEST(two_variants_with_one_hash_are_not_taken_for_each_other) {
    uint64_t family = as_hash_string(0, "f");
    int64_t value = (int64_t)unmix(as_hash_string(family, "A") + as_mix(1) - as_hash_string(family, "B"));
    as_plan_variant first = {"f", 0, 0, &(as_named_integer){"A", 1}, 1};
    as_plan_variant second = {"f", 0, 0, &(as_named_integer){"B", value}, 1};
    as_plan *plan = test_conv_plan((as_interval[]){{1, 1}, {8, 8}, {8, 8}}, NULL, 0);
    as_plan_device *device = test_plan_device(plan, "made-up GPU");
    int32_t id;
    CHECK_OK(as_plan_add_variant(plan, device, &first, &id, &test_error));
    CHECK_STATUS(as_plan_add_variant(plan, device, &second, &id, &test_error), AS_UNSUPPORTED_PLAN);
    as_plan_free(plan);
}
