/* The element types of maps, reductions and the other layers, in every variant of a device. */
#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/ops/map.h"
#include "core/ops/matmul.h"
#include "core/ops/normalize.h"
#include "core/ops/pad.h"
#include "core/ops/pool.h"
#include "core/ops/reduce.h"
#include "core/ops/resize.h"
#include "tests/support/elementwise.h"
#include "tests/support/layers.h"
#include "tests/support/targets.h"

enum {
    CAPACITY = 4096, /* elements of an operand */
    ROWS = 37,
    COLUMNS = 72,
    COUNT = ROWS * COLUMNS
};

static void *operands[AS_OPERAND_COUNT];

static void clear_operands(void) {
    static int64_t room[AS_OPERAND_COUNT][CAPACITY];
    memset(room, 0, sizeof room);
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        operands[i] = room[i];
    }
}

static void compile_for_cuda(const as_layer *layer) {
    as_target target = test_cuda_target(90);
    for (int32_t f = 0; f < as_family_count(); f++) {
        as_variants variants;
        as_family_variants(as_family_at(f), layer, &target, &variants);
        check_variants_compile(layer, &variants, &target);
    }
}

/* Calls `check` on the results of each choice, then frees the network. */
static void check_choices(as_network *network, void (*check)(const as_layer *)) {
    const as_layer *layer = &network->layers[0];
    static as_choices choices;
    list_choices(layer, &choices);
    for (int32_t i = 0; i < choices.count; i++) {
        char name[256];
        as_choice_describe(&choices.items[i], name, sizeof name);
        check_context("%s with attribute %d, from %s to %s: %s", layer->name, (int)layer->attributes[0],
                      as_dtype_name(layer->dtypes[AS_OPERAND_A]),
                      as_dtype_name(layer->dtypes[AS_OPERAND_OUT]), name);
        run_choice(network, &choices.items[i], operands);
        check(layer);
    }
    if (!as_device_is_gpu(test_device())) {
        compile_for_cuda(layer);
    }
    as_network_free(network);
}

/* Floats of all magnitudes, or integers with any bits. A bool may be any byte. */
static void fill_operand(int operand, as_dtype dtype) {
    static float values[CAPACITY];
    uint64_t seed = (uint64_t)operand + 1;
    fill_with_hard_values(values, CAPACITY, seed);
    for (size_t i = 0; i < CAPACITY && as_dtype_is_float(dtype); i++) {
        as_element_store(operands[operand], dtype, (int64_t)i, values[i]);
    }
    for (size_t i = 0; i < CAPACITY * as_dtype_bytes(dtype) && as_dtype_is_integer(dtype); i++) {
        ((uint8_t *)operands[operand])[i] =
            (uint8_t)(check_random(&seed, 0, 2) ? check_random(&seed, 0, 255) : 0);
    }
}

static int64_t integer_at(const as_layer *layer, int operand, int64_t index) {
    return as_integer_load(operands[operand], layer->dtypes[operand], index);
}

static double float_at(const as_layer *layer, int operand, int64_t index) {
    return as_element_load(operands[operand], layer->dtypes[operand], index);
}

static void check_integer_result(const as_layer *layer, int operand, int64_t index, int64_t want) {
    int64_t narrowed;
    size_t bytes = as_dtype_bytes(layer->dtypes[operand]);
    as_integer_store(&narrowed, layer->dtypes[operand], 0, want);
    CHECK_INT(integer_at(layer, operand, index), as_integer_load(&narrowed, layer->dtypes[operand], 0));
    CHECK(memcmp((char *)operands[operand] + (size_t)index * bytes, &narrowed, bytes) == 0);
}

static void check_float_result(const as_layer *layer, int operand, int64_t index, double want,
                               double tolerance) {
    double rounded;
    as_element_store(&rounded, layer->dtypes[operand], 0, want);
    want = as_element_load(&rounded, layer->dtypes[operand], 0);
    double got = float_at(layer, operand, index);
    if (isnan(want) ? !isnan(got) : got != want) {
        CHECK(isfinite(want));
        CHECK_NEAR(got, want, tolerance);
    }
}

/* The maps below copy `a` to out, as it lies or transposed, and a side to out2. */
static void check_copies(const as_layer *layer) {
    bool transposes = layer->fixed[AS_MAX_RANK - 2] > 1;
    for (int64_t i = 0; i < 2 * COUNT; i++) {
        int from = i < COUNT ? AS_OPERAND_A : AS_OPERAND_SIDE;
        int to = i < COUNT ? AS_OPERAND_OUT : AS_OPERAND_OUT2;
        int64_t at = i % COUNT;
        int64_t source = transposes && from == AS_OPERAND_A ? at % COLUMNS * ROWS + at / COLUMNS : at;
        if (layer->op->computes_in_integers) {
            check_integer_result(layer, to, at, integer_at(layer, from, source));
        } else if (as_dtype_is_integer(layer->dtypes[from])) {
            check_float_result(layer, to, at, (float)integer_at(layer, from, source), 0);
        } else {
            check_float_result(layer, to, at, float_at(layer, from, source), 0);
        }
    }
}

static void set_size(as_network *network, as_layer *layer, int index, int64_t value) {
    layer->sizes[index] = as_expr_constant(&network->exprs, value);
}

static void transpose_a(as_network *network, as_layer *layer) {
    set_size(network, layer, AS_MAX_RANK - 2, ROWS);
    set_size(network, layer, AS_MAX_RANK - 1, COLUMNS);
    for (int slot = 0; slot < AS_MAP_SLOT_COUNT; slot++) {
        set_size(network, layer, as_map_offset_at(slot) + AS_MAX_RANK - 1, slot == AS_MAP_A ? 1 : COLUMNS);
    }
    set_size(network, layer, as_map_offset_at(AS_MAP_A) + AS_MAX_RANK, ROWS);
    layer->attributes[AS_MAP_PACKED] &= ~(1 << AS_MAP_A);
}

TEST(maps_convert_every_type) {
    static const struct {
        const as_layer_kind *kind;
        as_dtype a, out, side, out2;
        bool transposes;
    } cases[] = {
        {&as_map_layer, AS_I8, AS_I8, AS_U8, AS_U8},
        {&as_map_layer, AS_BOOL, AS_F16, AS_F32, AS_BOOL},
        {&as_map_layer, AS_I64, AS_F32, AS_U32, AS_BF16, true},
        {&as_map_layer, AS_F16, AS_BOOL, AS_I32, AS_F32},
        {&as_integer_map_layer, AS_F32, AS_I64, AS_F16, AS_I32},
        {&as_integer_map_layer, AS_BF16, AS_I64, AS_BOOL, AS_U8},
        {&as_integer_map_layer, AS_I64, AS_I64, AS_I64, AS_BOOL, true},
        {&as_integer_map_layer, AS_I8, AS_U32, AS_U32, AS_I64},
        {&as_integer_map_layer, AS_U8, AS_I32, AS_I32, AS_I8},
    };
    clear_operands();
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_network *network = new_network();
        as_layer layer = flat_map(network, cases[i].kind, as_expr_constant(&network->exprs, COUNT), 8);
        layer.epilogue = epilogue_of(AS_EW_VALUE);
        layer.epilogue.out2 = 1;
        if (cases[i].transposes) {
            transpose_a(network, &layer);
        }
        add_port(network, &layer, AS_OPERAND_A, cases[i].a, COUNT);
        add_port(network, &layer, AS_OPERAND_OUT, cases[i].out, COUNT);
        add_port(network, &layer, AS_OPERAND_SIDE, cases[i].side, COUNT);
        add_port(network, &layer, AS_OPERAND_OUT2, cases[i].out2, COUNT);
        fill_operand(AS_OPERAND_A, cases[i].a);
        fill_operand(AS_OPERAND_SIDE, cases[i].side);
        check_choices(finish_with(network, &layer), check_copies);
    }
}

#define FIRST_NUMBER (((int64_t)1 << 60) + 1)
#define NUMBER_STEP (-((int64_t)1 << 33) - 1)

static void check_numbers(const as_layer *layer) {
    for (int64_t i = 0; i < COUNT; i++) {
        check_integer_result(layer, AS_OPERAND_OUT, i, FIRST_NUMBER + i * NUMBER_STEP);
    }
}

TEST(an_integer_map_numbers_its_elements_in_64_bits) {
    clear_operands();
    as_network *network = new_network();
    as_layer layer = flat_map(network, &as_integer_map_layer, as_expr_constant(&network->exprs, COUNT), 4);
    set_size(network, &layer, as_map_offset_at(AS_MAP_A), FIRST_NUMBER);
    set_size(network, &layer, as_map_offset_at(AS_MAP_A) + AS_MAX_RANK, NUMBER_STEP);
    add_port(network, &layer, AS_OPERAND_OUT, AS_I64, COUNT);
    check_choices(finish_with(network, &layer), check_numbers);
}

enum {
    OUTER = 2,
    INNER = 36
};

static as_network *reduction(const as_layer_kind *kind, as_reduce_mode mode, int64_t length, as_dtype a,
                             as_dtype out) {
    as_network *network = new_network();
    as_layer layer = layer_with_sizes(network, kind, (int64_t[]){OUTER, length, INNER}, 3);
    layer.attributes[AS_ATTRIBUTE_MODE] = mode;
    layer.attributes[AS_REDUCE_GROUP] = 1;
    add_port(network, &layer, AS_OPERAND_A, a, OUTER * length * INNER);
    add_port(network, &layer, AS_OPERAND_OUT, out, OUTER * INNER);
    return finish_with(network, &layer);
}

/* Where the element `row` of the result `index` is. */
static int64_t term_at(const as_layer *layer, int64_t index, int64_t row) {
    return (index / INNER * layer->fixed[AS_REDUCE_LENGTH] + row) * INNER + index % INNER;
}

static void check_integer_reduction(const as_layer *layer) {
    int64_t length = layer->fixed[AS_REDUCE_LENGTH];
    for (int64_t i = 0; i < OUTER * INNER; i++) {
        uint64_t sum = 0, product = 1;
        int64_t most = as_dtype_lowest(layer->dtypes[AS_OPERAND_A]);
        int64_t least = as_dtype_highest(layer->dtypes[AS_OPERAND_A]);
        for (int64_t row = 0; row < length; row++) {
            int64_t term = integer_at(layer, AS_OPERAND_A, term_at(layer, i, row));
            sum += (uint64_t)term;
            product *= (uint64_t)term;
            most = term > most ? term : most;
            least = term < least ? term : least;
        }
        const int64_t by_mode[] = {[AS_REDUCE_SUM] = (int64_t)sum,
                                   [AS_REDUCE_MEAN] = length ? (int64_t)sum / length : 0,
                                   [AS_REDUCE_MAX] = most,
                                   [AS_REDUCE_MIN] = least,
                                   [AS_REDUCE_PRODUCT] = (int64_t)product};
        check_integer_result(layer, AS_OPERAND_OUT, i, by_mode[layer->attributes[AS_ATTRIBUTE_MODE]]);
    }
}

TEST(integer_reductions_are_exact) {
    static const struct {
        as_reduce_mode mode;
        int64_t length;
        as_dtype a, out;
    } cases[] = {
        {AS_REDUCE_SUM, 53, AS_BOOL, AS_I64},   {AS_REDUCE_MEAN, 53, AS_I64, AS_I64},
        {AS_REDUCE_MAX, 3, AS_BOOL, AS_BOOL},   {AS_REDUCE_MIN, 53, AS_I8, AS_I8},
        {AS_REDUCE_PRODUCT, 5, AS_I32, AS_I64}, {AS_REDUCE_MAX, 5, AS_U32, AS_U32},
        {AS_REDUCE_MAX, 0, AS_I32, AS_I64},     {AS_REDUCE_MIN, 0, AS_U8, AS_I64},
        {AS_REDUCE_MEAN, 0, AS_I64, AS_I32},
    };
    clear_operands();
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        fill_operand(AS_OPERAND_A, cases[i].a);
        check_choices(
            reduction(&as_integer_reduce_layer, cases[i].mode, cases[i].length, cases[i].a, cases[i].out),
            check_integer_reduction);
    }
}

static double tolerance_of(as_dtype result) {
    return result == AS_F32 ? 1e-5 : result == AS_F16 ? 1e-3 : 8e-3;
}

static void check_float_reduction(const as_layer *layer) {
    int64_t length = layer->fixed[AS_REDUCE_LENGTH];
    for (int64_t i = 0; i < OUTER * INNER; i++) {
        double sum = 0, squares = 0, product = 1, most = -INFINITY, least = INFINITY;
        for (int64_t row = 0; row < length; row++) {
            double term = float_at(layer, AS_OPERAND_A, term_at(layer, i, row));
            sum += term;
            squares += term * term;
            product *= term;
            most = isnan(most) || most > term ? most : term;
            least = isnan(least) || least < term ? least : term;
        }
        const double by_mode[] = {[AS_REDUCE_SUM] = sum,
                                  [AS_REDUCE_MEAN] = length ? sum / (double)length : NAN,
                                  [AS_REDUCE_MAX] = most,
                                  [AS_REDUCE_MIN] = least,
                                  [AS_REDUCE_SUM_SQUARES] = squares,
                                  [AS_REDUCE_PRODUCT] = product};
        double want = by_mode[layer->attributes[AS_ATTRIBUTE_MODE]];
        check_float_result(layer, AS_OPERAND_OUT, i, want,
                           tolerance_of(layer->dtypes[AS_OPERAND_OUT]) * fabs(want));
    }
}

/* Multiples of 1/64 from 0.5 to 1.5, which every float type holds. */
static void fill_near_one(int operand, as_dtype dtype) {
    uint64_t seed = (uint64_t)operand + 1;
    for (int64_t i = 0; i < CAPACITY; i++) {
        as_element_store(operands[operand], dtype, i, (double)check_random(&seed, 32, 96) / 64);
    }
}

TEST(float_reductions_pass_nan_on_and_take_a_length_of_zero) {
    static const struct {
        as_reduce_mode mode;
        int64_t length;
        as_dtype a, out;
    } cases[] = {
        {AS_REDUCE_SUM_SQUARES, 53, AS_F16, AS_F32},
        {AS_REDUCE_PRODUCT, 53, AS_F32, AS_BF16},
        {AS_REDUCE_MIN, 5, AS_BF16, AS_F16},
        {AS_REDUCE_SUM_SQUARES, 0},
        {AS_REDUCE_PRODUCT, 0},
        {AS_REDUCE_MAX, 0},
        {AS_REDUCE_MEAN, 0},
    };
    clear_operands();
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        fill_near_one(AS_OPERAND_A, cases[i].a);
        as_element_store(operands[AS_OPERAND_A], cases[i].a, INNER + 3, NAN);
        check_choices(reduction(&as_reduce_layer, cases[i].mode, cases[i].length, cases[i].a, cases[i].out),
                      check_float_reduction);
    }
}

typedef struct mixed_case {
    const as_layer_kind *kind;
    int64_t results;
    bool has_b;
    int64_t attributes[7];
    int64_t sizes[AS_MATMUL_B + AS_STRIDED_SIZES];
} mixed_case;

/* It stores its result to out2, and that plus a side to out. */
static as_network *mixed_layer(const mixed_case *test, const as_dtype *types) {
    as_network *network = new_network();
    as_layer layer = layer_with_sizes(network, test->kind, test->sizes, AS_COUNT(test->sizes));
    memcpy(layer.attributes, test->attributes, sizeof test->attributes);
    layer.epilogue = epilogue_of(AS_EW_ADD);
    for (int i = 0; i <= AS_OPERAND_SIDE; i++) {
        if (i != AS_OPERAND_B || test->has_b) {
            add_port(network, &layer, i, types[i], i <= AS_OPERAND_B ? CAPACITY : test->results);
            fill_near_one(i, types[i]);
        }
    }
    return finish_with(network, &layer);
}

static float results_in_f32[2][CAPACITY];
static int64_t result_count;

static void keep_results(const as_layer *layer) {
    (void)layer;
    memcpy(results_in_f32[0], operands[AS_OPERAND_OUT], sizeof results_in_f32[0]);
    memcpy(results_in_f32[1], operands[AS_OPERAND_OUT2], sizeof results_in_f32[1]);
}

static void check_against_f32(const as_layer *layer) {
    for (int result = 0; result < 2; result++) {
        double tolerance = tolerance_of(layer->dtypes[AS_OPERAND_OUT + result]);
        for (int64_t i = 0; i < result_count; i++) {
            double want = results_in_f32[result][i];
            check_float_result(layer, AS_OPERAND_OUT + result, i, want, tolerance * (1 + fabs(want)));
        }
    }
}

TEST(float_layers_take_any_mix_of_float_types) {
    static const mixed_case cases[] = {
        {&as_pad_layer, 2 * 8 * 9 * 8, false, {AS_PAD_REFLECT}, {2, 5, 7, 8, 8, 9, 2, 1}},
        {&as_pool_layer,
         2 * 3 * 4 * 8,
         false,
         {AS_POOL_MEAN, 3, 3, 2, 2, 1, 1},
         {2, 5, 7, 8, 3, 4, 1, 1, 1, 1}},
        {&as_resize_layer,
         2 * 10 * 14 * 8,
         false,
         {AS_RESIZE_LINEAR},
         {2, 5, 7, 8, 10, 14, 2, -1, 4, 2, -1, 4}},
        {&as_reduce_layer, 2 * 40, true, {AS_REDUCE_VARIANCE, 2}, {2, 50, 40}},
        {&as_normalize_layer, 9 * 40, false, {AS_NORMALIZE_STANDARD}, {9, 40}},
        {&as_matmul_layer, 9 * 70, true, {0}, {1, 1,  1, 1, 9, 70, 20, 0, 0,  0, 0,
                                               0, 20, 1, 0, 0, 0,  0,  0, 70, 1}},
    };
    /* The types of a, b, out, out2 and the side. */
    static const as_dtype all_f32[AS_OPERAND_SIDE + 1] = {AS_F32};
    static const as_dtype mixes[][AS_OPERAND_SIDE + 1] = {{AS_F16, AS_F32, AS_F32, AS_BF16, AS_F32},
                                                          {AS_F32, AS_BF16, AS_F16, AS_F32, AS_BF16}};
    clear_operands();
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        result_count = cases[i].results;
        check_choices(mixed_layer(&cases[i], all_f32), keep_results);
        for (size_t mix = 0; mix < AS_COUNT(mixes); mix++) {
            check_choices(mixed_layer(&cases[i], mixes[mix]), check_against_f32);
        }
    }
}

TEST(a_trial_finds_one_wrong_bit_of_an_integer) {
    as_network *network = reduction(&as_integer_reduce_layer, AS_REDUCE_SUM, 53, AS_BOOL, AS_I64);
    as_lab *lab = test_lab();
    as_trial *trial;
    CHECK_OK(as_trial_create(lab, network, 0, NULL, &(as_trial_options){0}, &trial, &test_error));
    CHECK_OK(as_trial_judge(trial, NULL, &test_error));
    int64_t *element = (int64_t *)trial->operands[AS_OPERAND_OUT] + 41;
    int64_t sum;
    CHECK_OK(as_device_download(lab->device, &sum, element, sizeof sum, lab->stream, &test_error));
    CHECK(sum > 0 && sum < 53);
    sum |= (int64_t)1 << 40;
    CHECK_OK(as_device_upload(lab->device, element, &sum, sizeof sum, lab->stream, &test_error));
    CHECK_STATUS(as_trial_judge(trial, NULL, &test_error), AS_WRONG_RESULT);
    CHECK_TEXT(test_error.message, "1 elements of out are wrong, such as 41");
    as_trial_destroy(trial);
    as_network_free(network);
}

TEST(a_layer_is_refused_types_and_operations_that_it_cannot_compute) {
    static const struct {
        const as_layer_kind *kind;
        as_dtype a, out;
        as_elementwise op;
        const char *fault;
    } cases[] = {
        {&as_map_layer, AS_F32, AS_I32, AS_EW_NEG, "\"out\" of map is i32"},
        {&as_map_layer, AS_U64, AS_F32, AS_EW_NEG, "tensor \"a\" must be"},
        {&as_map_layer, AS_F32, AS_F32, AS_EW_BIT_NOT, "in floats, for which \"bit_not\" is not defined"},
        {&as_integer_map_layer, AS_I32, AS_F32, AS_EW_NEG, "\"out\" of integer_map is f32"},
        {&as_integer_map_layer, AS_I32, AS_I32, AS_EW_SIN, "in integers, for which \"sin\" is not defined"},
        {&as_integer_reduce_layer, AS_I32, AS_I32, AS_EW_NEG, "no epilogue"},
        {&as_reduce_layer, AS_I32, AS_F32, AS_EW_NEG, "\"a\" of reduce is i32"},
        {&as_pad_layer, AS_F32, AS_BOOL, AS_EW_NEG, "\"out\" of pad is bool"},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_network *network = new_network();
        as_layer layer = layer_with_sizes(network, cases[i].kind, NULL, 0);
        layer.attributes[0] = layer.attributes[1] = 1;
        as_epilogue_append(&layer.epilogue, (as_operation){.op = cases[i].op});
        add_port(network, &layer, AS_OPERAND_A, cases[i].a, 1);
        add_port(network, &layer, AS_OPERAND_OUT, cases[i].out, 1);
        CHECK_OK(as_network_add_layer(network, &layer, &test_error));
        CHECK_STATUS(as_network_finish(network, &test_error), AS_INVALID_MODEL);
        CHECK_CONTAINS(test_error.message, cases[i].fault);
        as_network_free(network);
    }
}
