/* Every row of core/network/elementwise.def, as the epilogue of a map, against its definitions. */
#include <inttypes.h>
#include <math.h>

#include "core/base/dtype.h"
#include "core/ops/map.h"
#include "native/runtime/trial/preload.h"
#include "tests/support/elementwise.h"
#include "tests/support/layers.h"
#include "tests/support/targets.h"

enum {
    COUNT = 4003
};

/* One flat map with one side. */
static as_network *map_over(const as_layer_kind *kind, as_epilogue epilogue, as_dtype dtype, int64_t count) {
    as_network *network = new_network();
    as_layer layer = flat_map(network, kind, as_expr_constant(&network->exprs, count), 1);
    layer.epilogue = epilogue;
    add_port(network, &layer, AS_OPERAND_A, dtype, count);
    add_port(network, &layer, AS_OPERAND_SIDE, dtype, count);
    add_port(network, &layer, AS_OPERAND_OUT, dtype, count);
    return finish_with(network, &layer);
}

static as_network *map_of(const as_layer_kind *kind, as_epilogue epilogue) {
    return map_over(kind, epilogue, kind->computes_in_integers ? AS_I64 : AS_F32, COUNT);
}

static as_choice fallback_of(const as_network *network) {
    return as_reference_choice(&network->layers[0], &test_device()->target);
}

/* Compiles the kernels side by side, which is faster than one at a time. */
static void preload_maps(as_network *const *networks, int count) {
    as_preload preload = {0};
    for (int i = 0; i < count; i++) {
        as_choice choice = fallback_of(networks[i]);
        as_preload_add(&preload, &networks[i]->layers[0], &choice.variant);
    }
    as_preload_run(&preload, test_device());
}

static void run_map(const as_network *network, void *a, void *b, void *results) {
    as_choice choice = fallback_of(network);
    void *operands[AS_OPERAND_COUNT] = {
        [AS_OPERAND_A] = a, [AS_OPERAND_SIDE] = b, [AS_OPERAND_OUT] = results};
    run_choice(network, &choice, operands);
}

static const as_operation *last_operation(const as_network *network) {
    const as_epilogue *epilogue = &network->layers[0].epilogue;
    return &epilogue->operations[epilogue->out];
}

TEST(every_operation_matches_its_definition) {
    static float a[COUNT], b[COUNT], results[COUNT];
    fill_with_hard_operands(a, b, COUNT);
    as_network *networks[AS_EW_COUNT];
    int count = 0;
    for (as_elementwise op = 0; op < AS_EW_COUNT; op++) {
        if (as_elementwise_takes_floats(op)) {
            networks[count++] = map_of(&as_map_layer, epilogue_of(op));
        }
    }
    preload_maps(networks, count);
    for (int i = 0; i < count; i++) {
        run_map(networks[i], a, b, results);
        check_epilogue_results(&networks[i]->layers[0].epilogue, a, b, results, COUNT,
                               as_device_is_gpu(test_device()) ? CUDA_TOLERANCE : CPU_TOLERANCE);
        as_network_free(networks[i]);
    }
}

/* On every number of the type, times a power of two. */
static void check_16_bit_results(as_elementwise op, as_dtype dtype, float factor) {
    static uint16_t a[1 << 16], results[1 << 16];
    for (size_t i = 0; i < AS_COUNT(a); i++) {
        a[i] = (uint16_t)i;
    }
    as_epilogue epilogue = {.side_count = 1};
    int32_t scale = as_epilogue_append(&epilogue, (as_operation){.op = AS_EW_CONSTANT, .x = factor});
    int32_t scaled = as_epilogue_append(&epilogue, (as_operation){.op = AS_EW_MUL, .b = scale});
    as_epilogue_append(&epilogue, (as_operation){.op = op, .a = scaled, .x = 1});
    as_network *network = map_over(&as_map_layer, epilogue, dtype, AS_COUNT(a));
    run_map(network, a, a, results);
    const double rounding = dtype == AS_F16 ? 0x1p-11 : 0x1p-8;
    const double least = as_elementwise_info(op)->cancels ? 1e-6 : dtype == AS_F16 ? 0x1p-25 : 0x1p-126;
    for (int64_t i = 0; i < (int64_t)AS_COUNT(a); i++) {
        double operand = as_element_load(a, dtype, i) * factor;
        double want = as_elementwise_apply(op, operand, 0, 1, 0);
        double got = as_element_load(results, dtype, i);
        uint16_t nearest;
        as_element_store(&nearest, dtype, 0, want);
        check_context("%s of %.9g in %s", as_elementwise_name(op), operand, as_dtype_name(dtype));
        if (isnan(want)) {
            CHECK(isnan(got));
        } else if (got != as_element_load(&nearest, dtype, 0)) {
            CHECK_NEAR(got, want, (rounding + 0x1p-14) * fabs(want) + least);
        }
    }
    as_network_free(network);
}

TEST(functions_are_right_to_14_bits_before_they_are_rounded_to_16) {
    static const as_elementwise quick[] = {AS_EW_EXP,  AS_EW_SIGMOID,   AS_EW_TANH, AS_EW_ERF,
                                           AS_EW_GELU, AS_EW_GELU_TANH, AS_EW_ELU,  AS_EW_SOFTPLUS,
                                           AS_EW_SIN,  AS_EW_COS};
    for (size_t i = 0; i < AS_COUNT(quick); i++) {
        check_16_bit_results(quick[i], AS_F16, 1);
        check_16_bit_results(quick[i], AS_BF16, 1);
    }
    check_16_bit_results(AS_EW_SIN, AS_F16, 256);
}

/* A cast to an integer or a branch may follow these, so a result that is off in its last bit is wrong. */
TEST(division_rounding_and_comparison_are_exact) {
    static const as_elementwise exact[] = {AS_EW_DIV,   AS_EW_RECIPROCAL, AS_EW_FLOOR, AS_EW_CEIL,
                                           AS_EW_ROUND, AS_EW_TRUNC,      AS_EW_LESS,  AS_EW_EQUAL};
    static float a[COUNT], b[COUNT], results[COUNT];
    fill_with_hard_operands(a, b, COUNT);
    for (size_t e = 0; e < AS_COUNT(exact); e++) {
        as_network *network = map_of(&as_map_layer, epilogue_of(exact[e]));
        run_map(network, a, b, results);
        for (int i = 0; i < COUNT; i++) {
            float want = (float)as_elementwise_apply(exact[e], a[i], b[i], 0, 0);
            check_context("%s of %.9g and %.9g", as_elementwise_name(exact[e]), a[i], b[i]);
            CHECK(isnan(want) ? isnan(results[i]) : results[i] == want);
        }
        as_network_free(network);
    }
}

/* A compiler that is allowed to would multiply by the rounded reciprocal, and 51 / 255 would exceed 0.2. */
TEST(division_by_a_constant_is_exact) {
    static float a[COUNT], results[COUNT];
    for (int i = 0; i < COUNT; i++) {
        a[i] = (float)i;
    }
    as_epilogue epilogue = {.side_count = 1};
    int32_t divisor = as_epilogue_append(&epilogue, (as_operation){.op = AS_EW_CONSTANT, .x = 255});
    as_epilogue_append(&epilogue, (as_operation){.op = AS_EW_DIV, .b = divisor});
    as_network *network = map_of(&as_map_layer, epilogue);
    run_map(network, a, a, results);
    for (int i = 0; i < COUNT; i++) {
        CHECK_NEAR(results[i], (float)(i / 255.0), 0);
    }
    as_network_free(network);
}

/* Every pair of the special values, then values of every magnitude. */
static void fill_with_hard_integers(int64_t *a, int64_t *b) {
    static const int64_t special[] = {0,
                                      1,
                                      -1,
                                      2,
                                      -2,
                                      3,
                                      -7,
                                      63,
                                      64,
                                      127,
                                      128,
                                      -129,
                                      INT32_MAX,
                                      INT32_MIN,
                                      UINT32_MAX,
                                      INT64_MAX,
                                      INT64_MAX - 1,
                                      INT64_MIN,
                                      INT64_MIN + 1};
    const size_t side = AS_COUNT(special);
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) {
        int64_t most = INT64_MAX >> check_random(&seed, 2, 62);
        a[i] = i < side * side ? special[i / side] : check_random(&seed, -most, most);
        most = INT64_MAX >> check_random(&seed, 2, 62);
        b[i] = i < side * side ? special[i % side] : check_random(&seed, -most, most);
    }
}

static as_network *integer_map_of(as_elementwise op, float x, float y) {
    as_epilogue epilogue = epilogue_of(op);
    epilogue.operations[epilogue.out].x = x;
    epilogue.operations[epilogue.out].y = y;
    return map_of(&as_integer_map_layer, epilogue);
}

static void compile_for_cuda(const as_layer *layer) {
    as_target target = test_cuda_target(80);
    check_variants_compile(layer, &(as_variants){1, {as_reference_choice(layer, &target).variant}}, &target);
}

TEST(every_integer_operation_matches_its_definition) {
    static int64_t a[COUNT], b[COUNT], results[COUNT];
    fill_with_hard_integers(a, b);
    as_network *networks[AS_EW_COUNT + 2] = {integer_map_of(AS_EW_WRAP, 32, 0),
                                             integer_map_of(AS_EW_CONSTANT, -INFINITY, 0)};
    int count = 2;
    for (as_elementwise op = 0; op < AS_EW_COUNT; op++) {
        if (as_elementwise_takes_integers(op)) {
            networks[count++] = integer_map_of(op, 8, 1);
        }
    }
    preload_maps(networks, count);
    for (int n = 0; n < count; n++) {
        const as_operation *operation = last_operation(networks[n]);
        run_map(networks[n], a, b, results);
        for (int i = 0; i < COUNT; i++) {
            check_context("%s of %" PRId64 " and %" PRId64, as_elementwise_name(operation->op), a[i], b[i]);
            CHECK_INT(results[i],
                      as_elementwise_integer(operation, operation->op == AS_EW_SIDE ? b[i] : a[i], b[i]));
        }
        if (!as_device_is_gpu(test_device())) {
            compile_for_cuda(&networks[n]->layers[0]);
        }
        as_network_free(networks[n]);
    }
}
