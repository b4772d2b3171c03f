/* Random operators: their numbers on each device, and what a new seed costs. */
#include <math.h>
#include <string.h>

#include "tests/model/sketch.h"

enum {
    LENGTH = 1027 /* more than a tile, and no whole number of blocks */
};

typedef struct rig {
    as_device *device;
    as_network *network;
    as_session *session;
    float *x, *y;
    float got[LENGTH];
} rig;

static rig open_rig(const char *text, as_device *device) {
    rig own = {device, sketch_at(text, AS_PRECISION_F32)};
    CHECK_OK(as_session_create(own.network, device, NULL, NULL, &own.session, &test_error));
    CHECK_OK(as_device_allocate(device, sizeof own.got, NULL, (void **)&own.x, &test_error));
    CHECK_OK(as_device_allocate(device, sizeof own.got, NULL, (void **)&own.y, &test_error));
    CHECK_OK(as_device_upload(device, own.x, own.got, sizeof own.got, NULL, &test_error));
    return own;
}

static void close_rig(const rig *own) {
    as_session_destroy(own->session);
    as_device_free(own->device, own->x, NULL);
    as_device_free(own->device, own->y, NULL);
    as_network_destroy(own->network);
}

/* The output starts `skipped` elements into its memory. */
static void draw(rig *own, int64_t skipped) {
    void *y = own->y + skipped;
    int64_t length = LENGTH - skipped;
    CHECK_OK(as_session_run(own->session, &length, (const void *[]){own->x}, &y, NULL, &test_error));
    CHECK_OK(as_device_download(own->device, own->got, y, sizeof(float) * (size_t)length, NULL, &test_error));
}

static int count_equal(const float *a, const float *b) {
    int count = 0;
    for (int i = 0; i < LENGTH; i++) {
        count += a[i] == b[i];
    }
    return count;
}

/* Philox4x32-10's published answer for a key and a counter of zeros. */
TEST(the_generator_is_philox) {
    static const uint32_t words[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    rig own = open_rig("input x n; y = RandomUniformLike x; output y", test_device());
    for (int64_t skipped = 0; skipped < 2; skipped++) {
        as_session_seed_next_call(own.session, 0);
        draw(&own, skipped);
        for (size_t i = 0; i < AS_COUNT(words); i++) {
            CHECK_NEAR(own.got[i], ldexp(words[i] >> 8, -24), 0);
        }
    }
    close_rig(&own);
}

static void check_seeds(const char *text, double tolerance) {
    static const uint64_t seed = 0xFEDCBA9876543210;
    as_device *cpu;
    CHECK_OK(as_device_open("cpu", NULL, &cpu, &test_error));
    rig want = open_rig(text, cpu);
    rig own = open_rig(text, test_device());
    as_session_seed_next_call(want.session, seed);
    draw(&want, 0);

    draw(&own, 0);
    as_session_stats before = AS_SESSION_STATS_INIT;
    as_session_get_stats(own.session, &before);
    as_session_seed_next_call(own.session, seed);
    draw(&own, 0);
    for (int i = 0; i < LENGTH; i++) {
        CHECK_NEAR(own.got[i], want.got[i], tolerance);
    }
    for (int fresh = 0; fresh < 2; fresh++) {
        memcpy(want.got, own.got, sizeof own.got);
        draw(&own, 0);
        CHECK_INT(count_equal(own.got, want.got) / 10, 0);
    }

    as_session_stats after = AS_SESSION_STATS_INIT;
    as_session_get_stats(own.session, &after);
    CHECK_INT(after.instantiations, before.instantiations);
    CHECK_INT(after.modules_loaded, before.modules_loaded);
    CHECK_INT(after.patched_nodes - before.patched_nodes, 3);
    close_rig(&own);
    close_rig(&want);
    as_device_close(cpu);
}

TEST(a_seed_holds_for_one_call_on_any_device_and_updates_one_node) {
    check_seeds("input x n; y = RandomUniformLike x; output y", 0);
    check_seeds("input x n; a = RandomNormalLike x; b = RandomNormalLike x; y = Sub a b; output y", 1e-5);
}
