#include <string.h>

#include "core/families/dense/cudnn_family.h"
#include "tests/support/check.h"

TEST(a_config_survives_as_a_variant) {
    as_cudnn_config config = {.engine = 58};
    CHECK(as_cudnn_config_add(&config, 17, 4));
    CHECK(as_cudnn_config_add(&config, 0, 0));
    CHECK(as_cudnn_config_add(&config, 12, -2));
    as_variant variant = as_cudnn_config_variant(&config);
    CHECK_TEXT(variant.family->name, "cudnn");
    /* Plan files hold these numbers. */
    const int32_t stored[AS_MAX_PARAMETERS] = {58, 1, -187, 418};
    CHECK(memcmp(variant.values, stored, sizeof stored) == 0);
    as_cudnn_config back = as_cudnn_variant_config(&variant);
    CHECK(memcmp(&back, &config, sizeof config) == 0);
}

TEST(knobs_that_a_variant_cannot_hold_are_refused) {
    as_cudnn_config config = {0};
    CHECK(!as_cudnn_config_add(&config, 99, 0));
    CHECK(!as_cudnn_config_add(&config, -1, 0));
    CHECK(!as_cudnn_config_add(&config, 1, INT32_MAX));
    for (int type = 0; type < AS_CUDNN_MAX_KNOBS; type++) {
        CHECK(as_cudnn_config_add(&config, type, 1));
    }
    CHECK(!as_cudnn_config_add(&config, 40, 1));
    as_variant hostile = {.values = {0, INT32_MIN, INT32_MAX, 100}};
    CHECK_INT(as_cudnn_variant_config(&hostile).knob_count, 0);
}
