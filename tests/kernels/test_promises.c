/* The host halves of the convolution families keep what family.h promises, up to the limits on geometry. */
#include <math.h>
#include <string.h>

#include "core/dispatch/choice.h"
#include "core/ops/conv.h"
#include "tests/support/check.h"
#include "tests/support/targets.h"

enum {
    CASES = 20000,
    MOST_EXPRS = 256
};

/* Mostly small, and one time in `rarity` anything up to 2^bits, with each length in bits as likely. */
static int64_t pick(uint64_t *seed, int64_t usual_most, int64_t rarity, int64_t bits) {
    if (check_random(seed, 1, rarity) > 1) {
        return check_random(seed, 1, usual_most);
    }
    int64_t most = (int64_t)1 << check_random(seed, 1, bits);
    return check_random(seed, 0, 1) ? most : check_random(seed, most / 2, most);
}

static as_conv random_conv(uint64_t *seed) {
    as_conv conv = AS_CONV_INIT;
    int64_t multiple = check_random(seed, 0, 1) ? 8 : 1;
    conv.pass = (as_pass)check_random(seed, AS_FORWARD, AS_BACKWARD_FILTER);
    conv.precision = (as_precision)check_random(seed, AS_PRECISION_F32, AS_PRECISION_BF16);
    conv.layout = conv.filter_layout = (as_layout)check_random(seed, AS_NCHW, AS_NHWC);
    conv.groups = pick(seed, 1, 2, 24);
    conv.channels = conv.groups * multiple * pick(seed, 4, 3, 21);
    conv.filters = conv.groups * multiple * pick(seed, 4, 3, 21);
    for (int i = 0; i < 2; i++) {
        conv.filter[i] = pick(seed, 5, 5, 15);
        conv.stride[i] = pick(seed, 2, 5, 15);
        conv.dilation[i] = pick(seed, 1, 5, 15);
        conv.pad_before[i] = conv.pad_after[i] =
            (pick(seed, 3, 5, 15) - 1) * (check_random(seed, 0, 7) ? 1 : -1);
    }
    return conv;
}

typedef struct sized {
    int64_t sizes[AS_MAX_SIZES];
    as_index_width index;
} sized;

static bool evaluate(const as_network *network, const int64_t *axes, sized *out) {
    int64_t values[MOST_EXPRS];
    CHECK(network->exprs.count <= MOST_EXPRS);
    if (as_network_evaluate(network, axes, values, NULL) != AS_OK) {
        return false;
    }
    as_layer_sizes(&network->layers[0], values, out->sizes);
    out->index = as_layer_index_width(network, &network->layers[0], values);
    return true;
}

static void check_recipes(const as_target *target, const as_recipe *small, const as_recipe *large) {
    CHECK_INT(small->step_count, large->step_count);
    for (int32_t i = 0; i < large->step_count; i++) {
        const as_step *step = &large->steps[i];
        CHECK(step->tiles >= 0 && step->threads >= 0 && step->threads <= 1024 && step->shared_bytes >= 0);
        CHECK(target->kind == AS_DEVICE_CPU || step->shared_bytes <= target->shared_bytes);
        CHECK_TEXT(small->steps[i].entry, step->entry);
        CHECK_INT(small->steps[i].threads, step->threads);
        CHECK_INT(small->steps[i].shared_bytes, step->shared_bytes);
    }
    CHECK(small->workspace_bytes >= 0 && small->workspace_bytes <= large->workspace_bytes);
    CHECK(large->counter_bytes >= 0 && large->prepared_bytes >= 0);
    CHECK_INT(small->counter_bytes, large->counter_bytes);
    CHECK_INT(small->prepared_bytes, large->prepared_bytes);
}

/* With the variant's own policies, and with the extremes that an edited plan may name. */
static void check_variant(const as_layer *layer, const as_target *target, const as_variant *variant,
                          const sized *small, const sized *large) {
    const as_problem problems[] = {{layer, target, small->sizes}, {layer, target, large->sizes}};
    as_policies policies;
    as_variant_policies(&problems[1], variant, &policies);
    as_policies_add(&policies, 1, AS_MAX_SPLIT);
    as_policies_add(&policies, AS_MAX_GRID, 1);
    for (int32_t i = 0; i < policies.count; i++) {
        const as_policy *policy = &policies.items[i];
        as_recipe recipes[] = {as_variant_recipe(&problems[0], variant, policy),
                               as_variant_recipe(&problems[1], variant, policy)};
        if (as_needs_are_met(recipes[1].needs, (as_needs){AS_VECTOR_BYTES, large->index})) {
            check_recipes(target, &recipes[0], &recipes[1]);
            double us = variant->family->estimate_us(&problems[1], variant, policy);
            CHECK(us > 0 && isfinite(us));
        }
    }
}

static int check_families(int number, const as_layer *layer, const sized *small, const sized *large) {
    const as_target targets[] = {test_cuda_target(90),
                                 test_cuda_target(80),
                                 test_cuda_target(86),
                                 {AS_DEVICE_CPU, 256, 0, 8, 32 << 20, 2e4, {4e5, 4e5, 4e5, 4e5}}};
    const as_target *target = &targets[number % AS_COUNT(targets)];
    int tuned = 0;
    for (int32_t f = 0; f < as_family_count(); f++) {
        as_variants variants;
        as_family_variants(as_family_at(f), layer, target, &variants);
        for (int32_t v = 0; v < variants.count; v++) {
            check_context("case %d, variant %d of %s", number, (int)v, as_family_at(f)->name);
            check_variant(layer, target, &variants.items[v], small, large);
            tuned += as_family_at(f)->role == AS_FAMILY_TUNED;
        }
    }
    return tuned;
}

TEST(launches_fit_the_device_and_only_their_tiles_depend_on_sizes) {
    uint64_t seed = 1;
    int tuned = 0;
    for (int number = 0; number < CASES; number++) {
        as_conv conv = random_conv(&seed);
        int64_t small_axes[3];
        int64_t large_axes[3];
        for (int i = 0; i < 3; i++) {
            int64_t reach = i == 0 ? 0 : (conv.filter[i - 1] - 1) * conv.dilation[i - 1];
            small_axes[i] = reach + pick(&seed, 40, 4, 30);
            large_axes[i] = small_axes[i] + pick(&seed, 40, 6, 34) - 1;
        }
        as_network *network = NULL;
        sized small;
        sized large;
        if (as_conv_network(&conv, &network, NULL) == AS_OK && evaluate(network, small_axes, &small) &&
            evaluate(network, large_axes, &large)) {
            tuned += check_families(number, &network->layers[0], &small, &large);
        }
        as_network_free(network);
    }
    CHECK(tuned > CASES);
}
