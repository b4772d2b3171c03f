/* Every row of core/network/elementwise.def, as the epilogue of a map, against its definition. */
#include "core/ops/map.h"
#include "native/runtime/trial/preload.h"
#include "tests/support/conformance.h"
#include "tests/support/elementwise.h"

enum {
    COUNT = 4003
};

/* One flat map over COUNT floats, with one side. */
static as_network *map_of(as_elementwise op) {
    as_network *network;
    CHECK_OK(as_network_new("map", AS_PRECISION_F32, &network, &test_error));
    as_expr zero = as_expr_constant(&network->exprs, 0);
    as_expr one = as_expr_constant(&network->exprs, 1);
    as_expr length = as_expr_constant(&network->exprs, COUNT);
    as_layer layer = as_layer_blank(&as_map_layer, AS_PRECISION_F32);
    layer.name = as_elementwise_name(op);
    layer.epilogue = epilogue_of(op);
    layer.attributes[AS_MAP_VECTOR] = 1;
    for (int i = 0; i < AS_MAX_SIZES; i++) {
        layer.sizes[i] = i < AS_MAX_RANK ? one : zero;
    }
    layer.sizes[AS_MAX_RANK - 1] = length;
    static const as_operand operands[] = {
        [AS_MAP_A] = AS_OPERAND_A, [AS_MAP_OUT] = AS_OPERAND_OUT, [AS_MAP_SIDE] = AS_OPERAND_SIDE};
    for (int slot = 0; slot <= AS_MAP_SIDE; slot++) {
        as_tensor tensor = {.name = as_map_layer.operands[operands[slot]],
                            .kind = slot == AS_MAP_OUT ? AS_TENSOR_OUTPUT : AS_TENSOR_INPUT,
                            .dtype = AS_F32,
                            .rank = 1,
                            .dims = {length}};
        CHECK_OK(as_network_add_tensor(network, &tensor, &layer.operands[operands[slot]], &test_error));
        layer.sizes[as_map_offset_at(slot) + AS_MAX_RANK] = one;
    }
    CHECK_OK(as_network_add_layer(network, &layer, &test_error));
    CHECK_OK(as_network_finish(network, &test_error));
    return network;
}

static void run_map(const as_network *network, const float *a, const float *b, float *results) {
    const size_t bytes = COUNT * sizeof(float);
    as_lab *lab = test_lab();
    as_trial *trial;
    as_runner runner;
    as_choice choice = as_reference_choice(&network->layers[0], &lab->device->target);
    CHECK_OK(as_trial_create(lab, network, 0, NULL, &(as_trial_options){0}, &trial, &test_error));
    void **operands = trial->operands;
    CHECK_OK(as_device_upload(lab->device, operands[AS_OPERAND_A], a, bytes, lab->stream, &test_error));
    CHECK_OK(as_device_upload(lab->device, operands[AS_OPERAND_SIDE], b, bytes, lab->stream, &test_error));
    CHECK_OK(as_trial_enter(trial, &choice, &runner, &test_error));
    CHECK_OK(runner.run(runner.context, &test_error));
    CHECK_OK(
        as_device_download(lab->device, results, operands[AS_OPERAND_OUT], bytes, lab->stream, &test_error));
    as_trial_destroy(trial);
}

TEST(every_operation_matches_its_definition) {
    static float a[COUNT], b[COUNT], results[COUNT];
    fill_with_hard_operands(a, b, COUNT);
    const as_target *target = &test_device()->target;
    as_network *networks[AS_EW_COUNT];
    as_preload preload = {0};
    for (as_elementwise op = 0; op < AS_EW_COUNT; op++) {
        networks[op] = map_of(op);
        as_choice choice = as_reference_choice(&networks[op]->layers[0], target);
        as_preload_add(&preload, &networks[op]->layers[0], &choice.variant);
    }
    as_preload_run(&preload, test_device());
    for (as_elementwise op = 0; op < AS_EW_COUNT; op++) {
        run_map(networks[op], a, b, results);
        check_epilogue_results(&networks[op]->layers[0].epilogue, a, b, results, COUNT,
                               target->kind == AS_DEVICE_CPU ? CPU_TOLERANCE : CUDA_TOLERANCE);
        as_network_free(networks[op]);
    }
}
