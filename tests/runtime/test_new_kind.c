/*
 * A kind of layer that the library lacks, with operands in the extra slots, through trials, plans and
 * sessions. The linker adds its rows to the tables of kinds and families, and gives it the CPU's entry
 * "matmul".
 */
#include <string.h>

#include "core/base/integer.h"
#include "core/dispatch/arguments.h"
#include "core/ops/map.h"
#include "native/cpu/kernel.h"
#include "native/runtime/session/session.h"
#include "tests/runtime/fixture.h"
#include "tests/support/layers.h"

/* out = a + row_shifts, and doubled = 2 * row_shifts, in i64. */
enum {
    SHIFTS = AS_OPERAND_EXTRA,
    DOUBLED = AS_OPERAND_COUNT - 1,
    THREADS = 32,
    MOST = 100
};

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, 0, 1);
}

static void test_inputs(const as_layer *layer, const int64_t *sizes, int operand, as_test_values *values) {
    (void)layer;
    if (operand == SHIFTS) {
        values->low = values->high = sizes[0];
    }
}

static const as_layer_kind shift = {
    .name = "shift",
    .operands = {"a", NULL, "out", [SHIFTS] = "row_shifts", [DOUBLED] = "doubled"},
    .sizes = {"length"},
    .extra_results = 1 << DOUBLED,
    .extent = extent,
    .test_inputs = test_inputs,
};

static const char cuda_source[] =
    "#include \"layer.cuh\"\n"
    "KERNEL(32) matmul(const Launch launch) {\n"
    "    const Arguments arguments(launch);\n"
    "    const TypeRowShifts *shifts = arguments.operand<OPERAND_ROW_SHIFTS, const TypeRowShifts>();\n"
    "    begin_layer();\n"
    "    for (i64 i = arguments.block * 32 + threadIdx.x; i < arguments.size(SIZE_LENGTH); i += "
    "arguments.blocks * 32) "
    "{\n"
    "        arguments.operand<OPERAND_OUT, TypeOut>()[i] = arguments.a()[i] + shifts[i];\n"
    "        arguments.operand<OPERAND_DOUBLED, TypeDoubled>()[i] = 2 * shifts[i];\n"
    "    }\n"
    "}\n";

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer, (void)target;
    as_variants_add(out, (as_variant){0});
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)variant, (void)policy;
    int32_t threads = problem->target->kind == AS_DEVICE_CUDA ? THREADS : 0;
    out->steps[out->step_count++] =
        (as_step){.entry = "matmul", .tiles = as_ceil_div(problem->sizes[0], THREADS), .threads = threads};
}

static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    (void)problem, (void)variant, (void)policy;
    return 1;
}

static as_family family = {.name = "shift",
                           .kinds = {&shift},
                           .role = AS_FAMILY_FALLBACK,
                           .variants = variants,
                           .recipe = recipe,
                           .estimate_us = estimate_us};

/* NOLINTBEGIN(bugprone-reserved-identifier): these names are the linker's */
const as_layer_kind *__real_as_layer_kind_find(const char *name),
    *__wrap_as_layer_kind_find(const char *name);
int32_t __real_as_family_count(void), __wrap_as_family_count(void);
const as_family *__real_as_family_at(int32_t index), *__wrap_as_family_at(int32_t index);
const as_family *__real_as_family_find(const char *name), *__wrap_as_family_find(const char *name);
as_cpu_kernel __wrap_as_cpu_matmul;

const as_layer_kind *__wrap_as_layer_kind_find(const char *name) {
    return strcmp(name, shift.name) == 0 ? &shift : __real_as_layer_kind_find(name);
}

int32_t __wrap_as_family_count(void) {
    return __real_as_family_count() + 1;
}

const as_family *__wrap_as_family_at(int32_t index) {
    return index == __real_as_family_count() ? &family : __real_as_family_at(index);
}

const as_family *__wrap_as_family_find(const char *name) {
    return strcmp(name, family.name) == 0 ? &family : __real_as_family_find(name);
}

void __wrap_as_cpu_matmul(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const int64_t *a = call->operands[AS_OPERAND_A];
    const int32_t *shifts = call->operands[SHIFTS];
    for (int64_t i = first * THREADS; i < as_min(end * THREADS, call->sizes[0]); i++) {
        ((int64_t *)call->operands[AS_OPERAND_OUT])[i] = a[i] + shifts[i];
        ((int64_t *)call->operands[DOUBLED])[i] = 2 * shifts[i];
    }
}
/* NOLINTEND(bugprone-reserved-identifier) */

static as_device_ops own_ops;
static const as_device_ops *real_ops;

static void load_with_source(as_device *device, as_module_request *requests, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (requests[i].variant && requests[i].variant->family == &family) {
            requests[i].source_text = cuda_source;
        }
    }
    real_ops->load(device, requests, count);
}

static void install_family(void) {
    as_device *device = test_device();
    if (!real_ops) {
        real_ops = device->ops;
        own_ops = *real_ops;
        own_ops.load = load_with_source;
        device->ops = &own_ops;
        family.device = device->target.kind;
    }
}

/* If `doubled` is internal, a second layer copies it to the last output. The network is not finished. */
static as_network *shift_network(as_tensor_kind doubled) {
    install_family();
    as_network *network = new_network();
    as_layer layer = as_layer_blank(&shift, AS_PRECISION_F32);
    layer.name = "shift";
    CHECK_OK(as_network_add_axis(network, "length", &layer.sizes[0], &test_error));
    as_expr length = layer.sizes[0];
    layer.operands[AS_OPERAND_A] = add_flat_tensor(network, "x", AS_TENSOR_INPUT, AS_I64, length);
    layer.operands[SHIFTS] = add_flat_tensor(network, "shifts", AS_TENSOR_INPUT, AS_I32, length);
    layer.operands[AS_OPERAND_OUT] = add_flat_tensor(network, "y", AS_TENSOR_OUTPUT, AS_I64, length);
    layer.operands[DOUBLED] = add_flat_tensor(network, "doubled", doubled, AS_I64, length);
    CHECK_OK(as_network_add_layer(network, &layer, &test_error));
    if (doubled == AS_TENSOR_INTERNAL) {
        as_layer copy = flat_map(network, &as_integer_map_layer, length, 1);
        copy.operands[AS_OPERAND_A] = layer.operands[DOUBLED];
        copy.operands[AS_OPERAND_OUT] = add_flat_tensor(network, "copy", AS_TENSOR_OUTPUT, AS_I64, length);
        CHECK_OK(as_network_add_layer(network, &copy, &test_error));
    }
    return network;
}

static void check_call(as_session *session, int64_t length) {
    int64_t x[MOST], y[MOST] = {0}, doubled[MOST] = {0};
    int32_t shifts[2 * MOST]; /* as many bytes as the others */
    for (int i = 0; i < MOST; i++) {
        x[i] = 1000 * length + i;
        shifts[i] = shifts[MOST + i] = 7 - 3 * i;
    }
    void *host[] = {x, shifts, y, doubled};
    void *pointers[4];
    for (int i = 0; i < 4; i++) {
        CHECK_OK(as_device_allocate(test_device(), sizeof x, NULL, &pointers[i], &test_error));
        CHECK_OK(as_device_upload(test_device(), pointers[i], host[i], sizeof x, NULL, &test_error));
    }
    CHECK_OK(
        as_session_run(session, &length, (const void *const *)pointers, pointers + 2, NULL, &test_error));
    for (int i = 0; i < 4; i++) {
        CHECK_OK(as_device_download(test_device(), host[i], pointers[i], sizeof x, NULL, &test_error));
        as_device_free(test_device(), pointers[i], NULL);
    }
    for (int64_t i = 0; i < MOST; i++) {
        CHECK_INT(y[i], i < length ? x[i] + shifts[i] : 0);
        CHECK_INT(doubled[i], i < length ? 2 * shifts[i] : 0);
    }
}

static void tune_store_and_run(as_tensor_kind doubled) {
    fixture setup = {.network = shift_network(doubled)};
    CHECK_OK(as_network_finish(setup.network, &test_error));
    CHECK_OK(as_plan_create(setup.network, &(as_range){"length", 1, MOST}, 1,
                            &(as_buckets){"length", (int64_t[]){50}, 1}, 1, &setup.plan, &test_error));
    fixture_tune(&setup);
    const char *path = test_scratch_path("shift.json");
    CHECK_OK(as_plan_save(setup.plan, path, &test_error));
    as_plan_destroy(setup.plan);
    CHECK_OK(as_plan_load(path, &setup.plan, &test_error));
    CHECK_OK(as_session_open(setup.network, test_device(), setup.plan, NULL, AS_BRANCH_ALWAYS, &setup.session,
                             &test_error));
    CHECK(!setup.session->dispatch->order.has_branches); /* the copy waits for the extra result */
    check_call(setup.session, MOST);
    check_call(setup.session, 70);
    check_call(setup.session, 3);
    CHECK_INT(stats_of(setup.session).unplanned_calls, 0);
    fixture_close(&setup);
}

TEST(alone_its_extra_operands_are_updated_in_its_argument) {
    tune_store_and_run(AS_TENSOR_OUTPUT);
}

TEST(among_others_they_are_in_the_table_or_the_arena) {
    tune_store_and_run(AS_TENSOR_INTERNAL);
}

TEST(a_trial_takes_its_inputs_and_checks_its_extra_results) {
    as_network *network = shift_network(AS_TENSOR_OUTPUT);
    as_lab *lab = test_lab();
    as_trial *trial;
    CHECK_OK(as_network_finish(network, &test_error));
    CHECK_OK(
        as_trial_create(lab, network, 0, (int64_t[]){MOST + 1}, &(as_trial_options){0}, &trial, &test_error));
    CHECK_OK(as_trial_judge(trial, NULL, &test_error));
    int64_t *element = (int64_t *)trial->operands[DOUBLED] + 5;
    int64_t value;
    CHECK_OK(as_device_download(lab->device, &value, element, sizeof value, lab->stream, &test_error));
    CHECK_INT(value, 2 * (MOST + 1));
    CHECK_OK(as_device_upload(lab->device, element, &(int64_t){0}, sizeof value, lab->stream, &test_error));
    CHECK_STATUS(as_trial_judge(trial, NULL, &test_error), AS_WRONG_RESULT);
    CHECK_TEXT(test_error.path, "doubled");
    as_trial_destroy(trial);
    as_network_free(network);
}

TEST(an_extra_result_cannot_be_an_input) {
    as_network *network = shift_network(AS_TENSOR_INPUT);
    CHECK_STATUS(as_network_finish(network, &test_error), AS_INVALID_MODEL);
    CHECK_CONTAINS(test_error.message, "writes to the read-only \"doubled\"");
    as_network_free(network);
}

TEST(only_a_kind_with_extra_operands_has_words_for_them) {
    as_network *network = shift_network(AS_TENSOR_INTERNAL);
    CHECK_OK(as_network_finish(network, &test_error));
    CHECK_INT(as_argument_bytes(&network->layers[0]), 8 * (12 + 1 + 8));
    CHECK_INT(as_argument_bytes(&network->layers[1]), 8 * (12 + network->layers[1].size_count));
    as_network_free(network);
}
