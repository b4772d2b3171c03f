/* The tiling keeps within the scratch that its recipe asks for, at extremes that are too slow to run. */
#include "core/base/integer.h"
#include "core/families/cpu/tiling.h"
#include "tests/support/check.h"

/* Mostly small, and now and then anything up to 2^bits. */
static int64_t draw(uint64_t *seed, int bits) {
    int64_t most = check_random(seed, 0, 2) ? 4 : (int64_t)1 << check_random(seed, 0, bits);
    return check_random(seed, 1, most);
}

static as_layer draw_layer(uint64_t *seed) {
    as_geometry g = {.pass = (as_pass)check_random(seed, 0, 2),
                     .layout = (as_layout)check_random(seed, 0, 1)};
    g.groups = draw(seed, 10);
    g.c = g.groups * draw(seed, 13);
    g.k = g.groups * draw(seed, 13);
    int64_t *window[] = {&g.r,          &g.s,          &g.stride_h, &g.stride_w,
                         &g.dilation_h, &g.dilation_w, &g.pad_top,  &g.pad_left};
    for (size_t i = 0; i < AS_COUNT(window); i++) {
        *window[i] = draw(seed, 15);
    }
    return as_conv_layer(&g, AS_PRECISION_F32);
}

static void check_fit(const as_problem *problem, const as_variant *variant) {
    static const int64_t no_sizes[AS_CONV_SIZE_COUNT] = {0};
    as_cpu_tiling t = as_cpu_tiling_of(problem->layer, variant, problem->sizes);
    as_cpu_tiling empty = as_cpu_tiling_of(problem->layer, variant, no_sizes);
    int64_t pixels = variant->values[AS_CPU_PIXELS];
    CHECK(t.input_tile_floats <= AS_CPU_INPUT_TILE_FLOATS);
    CHECK(t.y.extent * t.x.extent <= pixels);
    CHECK(!t.along_pixels || t.geometry.pass == AS_BACKWARD_FILTER || t.y.extent * t.x.length <= 2 * pixels);
    CHECK(t.y.extent * t.y.regions >= t.y.positions && t.x.extent * t.x.regions >= t.x.positions);
    CHECK(t.group_block == 1 || (t.input_blocks == 1 && t.output_blocks == 1));
    CHECK(t.output_blocks == 1 || t.output_block % t.panel == 0);
    CHECK_INT(as_cpu_scratch_of(&t, variant).end, as_cpu_scratch_of(&empty, variant).end);
    CHECK(as_cpu_scratch_of(&t, variant).end * 4 <= 16 << 20);
    CHECK(variant->family->estimate_us(problem, variant, &(as_policy){1, 1}) > 0);
}

TEST(every_layer_within_the_limits_has_a_variant_that_fits) {
    uint64_t seed = 1;
    for (int i = 0; i < 30000; i++) {
        check_context("case %d", i);
        as_target target = {AS_DEVICE_CPU, 128 << i % 3, 0, 2, 1 << 20, 1e4, {1e5, 1e5, 1e5, 1e5}};
        as_layer layer = draw_layer(&seed);
        int64_t sizes[AS_CONV_SIZE_COUNT];
        for (int size = 0; size < AS_CONV_SIZE_COUNT; size++) {
            sizes[size] = draw(&seed, size == AS_CONV_N ? 4 : 12);
        }
        int32_t offered = 0;
        for (int32_t f = 0; f < as_family_count(); f++) {
            as_variants variants;
            as_family_variants(as_family_at(f), &layer, &target, &variants);
            for (int32_t v = 0; v < variants.count && as_family_at(f)->role == AS_FAMILY_TUNED; v++) {
                check_fit(&(as_problem){&layer, &target, sizes}, &variants.items[v]);
                offered++;
            }
        }
        as_geometry g = as_layer_geometry(&layer);
        bool few_phases = g.pass != AS_BACKWARD_DATA || g.stride_h * g.stride_w <= AS_CPU_MAX_PHASES;
        CHECK(offered > 0 || g.r * g.s > AS_CPU_MAX_TAPS || !few_phases);
    }
}
