/* An engine of cuDNN's with edited knobs is refused, or is right. */
#include <stdlib.h>

#include "tests/support/engines.h"
#include "tests/support/sizes.h"
#include "tests/tools/edited_sessions.h"

TEST(an_edited_engine_or_knob_does_no_harm) {
    as_device *device = test_device();
    as_cudnn *cudnn = test_open_cudnn();
    fixture setup = fixture_open("pass=fwd mode=f16 layout=nhwc c=64 k=64 filter=3 pad=1");
    layer_call call = test_layer_call(setup.network, 0, setup.plan->samples[0].axes[0]);
    as_variant engine = test_first_engine(cudnn, &setup.network->layers[0], call.sizes, false);
    as_identity identity = device->identity;
    identity.cudnn = as_cudnn_version(cudnn);
    as_plan_device *section;
    CHECK_OK(as_plan_device_for(setup.plan, &identity, &device->target, &section, &test_error));
    CHECK_OK(as_plan_record(setup.plan, section, 0, 0, &engine, &(as_policy){AS_MAX_GRID, 1},
                            &(as_timing){.us = 1}, &test_error));
    /* Under compute-sanitizer, only the first knob. */
    const char *under = getenv("ANYSHAPE_SANITIZER") ? "/devices/0/variants/0/constexpr_kwargs/KNOB_0"
                                                     : "/devices/0/variants/0/constexpr_kwargs/";
    CHECK(run_edited_plans(&setup, under).run > 0);
    /* Edits of the times change nothing, so they show that the engine does run. */
    CHECK(run_edited_plans(&setup, "/devices/0/tunings/0/candidates/0/3").on_cudnn > 0);
    fixture_close(&setup);
    as_cudnn_close(cudnn);
}
