/*
 * tools_make_plan LAYERS BOUNDS CANDIDATES SEED [DEVICE]
 * Prints a plan with made-up times. LAYERS 0 is one random convolution; height and width each get BOUNDS
 * bounds.
 */
#include "tests/tools/seeded_plan.h"

enum {
    MAX_BOUNDS = 64,
    TOP = 512
};

int main(int argc, char **argv) {
    if (argc < 5) {
        fputs("usage: tools_make_plan LAYERS BOUNDS CANDIDATES SEED [DEVICE]\n", stderr);
        return 2;
    }
    int32_t layer_count = (int32_t)strtol(argv[1], NULL, 10);
    int32_t bound_count = (int32_t)as_clamp(strtol(argv[2], NULL, 10), 1, MAX_BOUNDS);
    int32_t candidate_count = (int32_t)strtol(argv[3], NULL, 10);
    uint64_t seed = strtoull(argv[4], NULL, 10);
    int64_t bounds[MAX_BOUNDS];
    for (int32_t i = 0; i < bound_count; i++) {
        bounds[i] = TOP * (i + 1) / bound_count;
    }
    as_network *network = layer_count > 0 ? test_chain_network(layer_count, 1) : test_random_conv(&seed);
    as_buckets specs[] = {{"height", bounds, bound_count}, {"width", bounds, bound_count}};
    as_plan *plan;
    CHECK_OK(as_plan_new(network, (as_interval[]){{2, 2}, {4, TOP}, {4, TOP}}, specs, 2, &plan, &test_error));
    if (candidate_count > 0) {
        test_seed_plan(plan, test_plan_device(plan, argc > 5 ? argv[5] : "made-up GPU"), candidate_count,
                       AS_NONE, seed);
    }
    as_text text = test_plan_text(plan);
    bool written = fwrite(text.data, 1, text.bytes, stdout) == text.bytes;
    as_text_release(&text);
    as_plan_free(plan);
    as_network_free(network);
    return !written;
}
