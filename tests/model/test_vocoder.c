#include <math.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "native/cli/vocoder.h"
#include "tests/model/sketch.h"

enum {
    FRAMES = 9
};

TEST(the_vocoder_matches_float64_in_each_precision) {
    float mel[CLI_VOCODER_BANDS * FRAMES];
    double want[CLI_VOCODER_HOP * FRAMES];
    double silence[CLI_VOCODER_HOP * FRAMES];
    CHECK_OK(cli_vocoder_reference((float[AS_COUNT(mel)]){0}, FRAMES, silence, &test_error));
    for (size_t i = 0; i < AS_COUNT(mel); i++) {
        mel[i] = sinf((float)(i * i));
    }
    CHECK_OK(cli_vocoder_reference(mel, FRAMES, want, &test_error));
    for (as_precision precision = AS_PRECISION_F32; precision <= AS_PRECISION_BF16; precision++) {
        as_network *network;
        CHECK_OK(cli_vocoder(precision, &network, &test_error));
        CHECK_INT(network->layer_count, 1 + 1 + 3 * 9 + 1); /* a change of layout, then only convolutions */
        result got = run_network(network, test_device(), (int64_t[]){FRAMES}, mel);
        CHECK_INT(got.port.dims[2], AS_COUNT(want));
        CHECK_NEAR(relative_error(&got, want), 0, 3 * as_precision_tolerance(precision));
        CHECK(relative_error(&got, silence) > 0.5);
        free(got.values);
        as_network_destroy(network);
    }
}
