/* cuDNN for the tests that need it. They are skipped where it is missing. */
#ifndef AS_TESTS_ENGINES_H
#define AS_TESTS_ENGINES_H

#include <stdlib.h>

#include "native/cudnn/cudnn_engines.h"
#include "tests/support/device.h"

static inline as_cudnn *test_open_cudnn(void) {
    as_cudnn *cudnn;
    as_status status = as_cudnn_open(test_device(), &cudnn, &test_error);
    if (status == AS_UNAVAILABLE) {
        check_skip(test_error.message);
    }
    CHECK_OK(status);
    return cudnn;
}

/* The repeatable engine that cuDNN ranks first, of those that compile or of those that do not. */
static inline as_variant test_first_engine(as_cudnn *cudnn, const as_layer *layer, const int64_t *sizes,
                                           bool compiles) {
    as_cudnn_choices engines;
    as_cudnn_plan *plan = NULL;
    as_cudnn_config config = {0};
    CHECK_OK(as_cudnn_list(cudnn, layer, sizes, &engines, &test_error));
    for (int32_t i = 0; i < engines.count && !plan; i++) {
        uint32_t flags = engines.items[i].flags & (AS_CUDNN_COMPILES | AS_CUDNN_NONDETERMINISTIC);
        config = engines.items[i].config;
        if (flags == (compiles ? AS_CUDNN_COMPILES : 0)) {
            (void)as_cudnn_plan_create(cudnn, layer, sizes, &config, &plan, NULL);
        }
    }
    free(engines.items);
    if (!plan) {
        check_skip("this cuDNN has no such engine for the layer");
    }
    as_cudnn_plan_destroy(plan);
    return as_cudnn_config_variant(&config);
}

#endif
