/* Every CUDA family compiles with NVRTC, which needs no GPU, for Hopper and for the oldest GPUs that it
 * serves. */
#include <stdio.h>

#include "tests/support/conformance.h"

#ifdef AS_HAVE_CUDA
#include "anyshape/model.h"
#include "core/families/dense/cudnn_family.h"
#include "core/ops/conv.h"
#include "native/cli/conv_spec.h"
#include "native/cpu/pool.h"
#include "native/cuda/compiler.h"
#include "native/cuda/driver.h"
#include "tests/support/layers.h"
#include "tests/support/targets.h"

enum {
    MOST_JOBS = 256
};

typedef struct job {
    as_source source;
    as_error error;
} job;

static job jobs[MOST_JOBS];
static int job_count;

/* Between them, the families take these layers. A new family that takes none needs one more. */
static const char *const shapes[] = {
    "c=3 k=32 filter=3",
    "c=32 k=3 filter=3",
    "c=1 k=1 filter=1x5 stride=1x2",
    "c=64 k=64 groups=64 filter=3",
    "c=64 k=64 groups=16 filter=3",
    "c=64 k=64 groups=64 filter=1x31 h=1",
    "c=128 k=128 filter=3 pad=1",
    "c=128 k=64",
    "c=128 k=64 h=1 w=1",
};

static as_nvrtc nvrtc;

static void add_job(const as_family *family, const as_network *network, const as_target *target,
                    bool *found) {
    for (int32_t i = 0; i < network->layer_count && !*found; i++) {
        as_variants variants;
        as_family_variants(family, &network->layers[i], target, &variants);
        *found = variants.count > 0;
        if (*found) {
            CHECK(job_count < MOST_JOBS);
            as_module_request request = {.layer = &network->layers[i], .variant = &variants.items[0]};
            CHECK_OK(as_source_for(&nvrtc, &request, target, &jobs[job_count++].source, &test_error));
        }
    }
}

/* One node of each operator that is not a convolution. */
static as_network *other_operators(as_precision precision) {
    const as_attribute window = {"kernel_shape", (const int64_t[]){2, 16}, NULL, 2, NULL};
    const as_attribute channels = {"axis", (const int64_t[]){1}, NULL, 1, NULL};
    const as_attribute over_channels = {"axes", (const int64_t[]){1}, NULL, 1, NULL};
    const as_attribute reflect = {"mode", .text = "reflect"};
    const as_attribute linear = {"mode", .text = "linear"};
    const as_attribute cubic = {"mode", .text = "cubic"};
    const struct {
        const char *op, *inputs[3];
        int32_t input_count;
        const as_attribute *attribute;
    } nodes[] = {
        {"MaxPool", {"x"}, 1, &window},
        {"GlobalMaxPool", {"x"}, 1},
        {"ReduceSum", {"x", "one"}, 2},
        {"Softmax", {"x"}, 1},
        {"MatMul", {"x", "x"}, 2},
        {"Pad", {"x", "pads"}, 2, &reflect},
        {"Resize", {"x", "", "scales"}, 3, &linear},
        {"Resize", {"x", "", "scales"}, 3, &cubic},
        {"GridSample", {"x", "grid"}, 2, &cubic},
        {"InstanceNormalization", {"x", "ones", "ones"}, 3},
        {"MeanVarianceNormalization", {"x"}, 1, &over_channels},
        {"Transpose", {"x"}, 1},
        {"Concat", {"x", "x"}, 2, &channels},
        {"CumSum", {"x", "one"}, 2},
        {"TopK", {"x", "one"}, 2},
        {"ArgMax", {"x"}, 1},
        {"NonZero", {"x"}, 1},
        {"NonMaxSuppression", {"box", "score", "one"}, 3},
        {"GatherElements", {"x", "indices"}, 2},
        {"ScatterElements", {"x", "indices", "single"}, 3},
        {"RandomNormalLike", {"x"}, 1},
        {"RNN", {"steps", "weights", "weights"}, 3},
        {"Attention", {"heads", "heads", "heads"}, 3},
        {"Conv", {"x", "filter"}, 2},
    };
    static const float ones[32 * 32] = {1};
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = precision;
    as_builder *builder;
    as_network *network;
    CHECK_OK(as_builder_create("operators", &builder, &test_error));
    CHECK_OK(as_builder_add_input(
        builder, "x", (as_dimension[]){{NULL, 1}, {NULL, 32}, {"side", 0}, {"side", 0}}, 4, &test_error));
    CHECK_OK(as_builder_add_input(
        builder, "heads", (as_dimension[]){{NULL, 1}, {NULL, 2}, {"side", 0}, {NULL, 64}}, 4, &test_error));
    CHECK_OK(as_builder_add_input(builder, "steps", (as_dimension[]){{"side", 0}, {NULL, 1}, {NULL, 32}}, 3,
                                  &test_error));
    CHECK_OK(
        as_builder_add_constant(builder, "weights", AS_F32, (int64_t[]){1, 32, 32}, 3, ones, &test_error));
    CHECK_OK(as_builder_add_constant(builder, "pads", AS_I64, (int64_t[]){8}, 1,
                                     (int64_t[]){0, 0, 1, 1, 0, 0, 1, 1}, &test_error));
    CHECK_OK(as_builder_add_constant(builder, "scales", AS_F32, (int64_t[]){4}, 1, (float[]){1, 1, 2, 2},
                                     &test_error));
    CHECK_OK(as_builder_add_constant(builder, "one", AS_I64, (int64_t[]){1}, 1, (int64_t[]){1}, &test_error));
    CHECK_OK(as_builder_add_constant(builder, "indices", AS_I64, (int64_t[]){1, 1, 1, 1}, 4, (int64_t[]){0},
                                     &test_error));
    CHECK_OK(
        as_builder_add_constant(builder, "single", AS_F32, (int64_t[]){1, 1, 1, 1}, 4, ones, &test_error));
    CHECK_OK(as_builder_add_constant(builder, "box", AS_F32, (int64_t[]){1, 1, 4}, 3, ones, &test_error));
    CHECK_OK(as_builder_add_constant(builder, "score", AS_F32, (int64_t[]){1, 1, 1}, 3, ones, &test_error));
    CHECK_OK(as_builder_add_constant(builder, "grid", AS_F32, (int64_t[]){1, 4, 4, 2}, 4, ones, &test_error));
    CHECK_OK(as_builder_add_constant(builder, "ones", AS_F32, (int64_t[]){32}, 1, ones, &test_error));
    CHECK_OK(
        as_builder_add_constant(builder, "filter", AS_F32, (int64_t[]){32, 32, 1, 1}, 4, ones, &test_error));
    for (size_t i = 0; i < AS_COUNT(nodes); i++) {
        char name[16];
        snprintf(name, sizeof name, "y%zu", i);
        const char *output = name;
        as_node node = {nodes[i].op, NULL, nodes[i].inputs,    nodes[i].input_count,
                        &output,     1,    nodes[i].attribute, nodes[i].attribute != NULL};
        CHECK_OK(as_builder_add_node(builder, &node, &test_error));
        CHECK_OK(as_builder_add_output(builder, output, &test_error));
    }
    CHECK_OK(as_network_from_builder(builder, &options, &network, &test_error));
    as_builder_destroy(builder);
    return network;
}

/* A pool that streams, and so keeps columns. */
static as_network *streamed_pool(void) {
    const as_attribute window = {"kernel_shape", (const int64_t[]){3}, NULL, 1, NULL};
    const as_node node = {"MaxPool", NULL, (const char *[]){"x"}, 1, (const char *[]){"y"}, 1, &window, 1};
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.stream_axis = "w";
    as_builder *builder;
    as_network *network;
    CHECK_OK(as_builder_create("stream", &builder, &test_error));
    CHECK_OK(
        as_builder_add_input(builder, "x", (as_dimension[]){{NULL, 1}, {NULL, 8}, {"w", 0}}, 3, &test_error));
    CHECK_OK(as_builder_add_node(builder, &node, &test_error));
    CHECK_OK(as_builder_add_output(builder, "y", &test_error));
    CHECK_OK(as_network_from_builder(builder, &options, &network, &test_error));
    as_builder_destroy(builder);
    return network;
}

static bool add_family(const as_family *family, as_network *const *networks, size_t count, int arch) {
    as_target target = test_cuda_target(arch);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        add_job(family, networks[i], &target, &found);
    }
    for (size_t i = 0; i < AS_COUNT(shapes) * 3 * 4 * 2 && !found; i++) {
        as_conv conv;
        as_network *network;
        CHECK_OK(cli_parse_conv(shapes[i / 24], &conv, &test_error));
        cli_set_mode(&conv, (as_precision)(arch == 90 ? i % 4 : 3 - i % 4));
        conv.layout = i / 4 % 2 ? (as_layout)!conv.layout : conv.layout;
        conv.pass = (as_pass)(i / 8 % 3);
        conv.allow_unrepeatable = true;
        CHECK_OK(as_conv_network(&conv, &network, &test_error));
        add_job(family, network, &target, &found);
        as_network_free(network);
    }
    return found;
}

static void compile(void *context, int64_t first, int64_t end, int worker) {
    (void)context, (void)worker;
    for (int64_t i = first; i < end; i++) {
        as_text cubin = {0};
        as_compile(&jobs[i].source, &cubin, NULL, &jobs[i].error);
        as_text_release(&cubin);
        as_text_release(&jobs[i].source.config);
    }
}

static void skip_without_nvrtc(void) {
    if (as_nvrtc_choose(CUDA_VERSION, 90, NULL, &nvrtc, &test_error) != AS_OK) {
        check_skip(test_error.message);
    }
}

static void compile_jobs(void) {
    as_pool *pool;
    CHECK_OK(as_pool_create(0, &pool, &test_error));
    as_pool_run(pool, job_count, 1, compile, NULL);
    as_pool_destroy(pool);
    for (int i = 0; i < job_count; i++) {
        check_context("%s", jobs[i].source.arch_option);
        CHECK_TEXT(jobs[i].error.message, "");
    }
    job_count = 0;
}

TEST(every_family_compiles) {
    skip_without_nvrtc();
    as_network *networks[] = {streamed_pool(), other_operators(AS_PRECISION_F16),
                              other_operators(AS_PRECISION_F32)};
    for (int32_t i = 0; i < as_family_count(); i++) {
        const as_family *family = as_family_at(i);
        if (family->device == AS_DEVICE_CUDA && family != &as_family_cudnn) {
            check_context("%s", family->name);
            CHECK(add_family(family, networks, AS_COUNT(networks), 90));
            add_family(family, networks, AS_COUNT(networks), 80);
        }
    }
    for (size_t i = 0; i < AS_COUNT(networks); i++) {
        as_network_destroy(networks[i]);
    }
    compile_jobs();
}

/* Its arrays are near the size at which the compiler leaves them in memory, and then serialises wgmma. */
TEST(attention_on_hopper_keeps_its_sums_in_registers) {
    skip_without_nvrtc();
    as_target target = test_cuda_target(90);
    as_network *operators = other_operators(AS_PRECISION_F16);
    int32_t checked = 0;
    for (int32_t i = 0; i < operators->layer_count; i++) {
        as_variants variants;
        as_family_variants(as_family_find("attention_hopper"), &operators->layers[i], &target, &variants);
        check_variants_compile(&operators->layers[i], &variants, &target);
        checked += variants.count;
    }
    CHECK(checked > 0);
    as_network_destroy(operators);
}

/* The fallback family computes in float, and the reference in double. */
TEST(every_elementwise_operation_compiles_in_float_and_double) {
    skip_without_nvrtc();
    as_target target = test_cuda_target(80);
    as_network *network = conv_case_network(&(conv_case){"c=1 k=1"});
    as_epilogue *epilogue = &network->layers[0].epilogue;
    for (as_elementwise op = 0; op < AS_EW_COUNT; op++) {
        if (op != AS_EW_VALUE && op != AS_EW_SIDE && as_elementwise_takes_floats(op)) {
            as_epilogue_append(epilogue, (as_operation){.op = op, .a = epilogue->out, .x = 1, .y = 2});
        }
        if (epilogue->operation_count == AS_MAX_OPERATIONS || op == AS_EW_COUNT - 1) {
            bool found[2] = {false, false};
            add_job(as_family_find("conv_general"), network, &target, &found[0]);
            add_job(as_family_find("conv_reference"), network, &target, &found[1]);
            CHECK(found[0] && found[1]);
            *epilogue = (as_epilogue){0};
        }
    }
    as_network_free(network);
    compile_jobs();
}
#else
TEST(needs_cuda) {
    check_skip("this build has no CUDA device");
}
#endif
