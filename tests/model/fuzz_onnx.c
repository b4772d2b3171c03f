/*
 * A libFuzzer target: reads and lowers a model, and runs it on the CPU if it is small.
 *
 *   clang -g -O1 -fsanitize=fuzzer,address,undefined -D_GNU_SOURCE -I. -Icore/include -Inative/include \
 *       tests/model/fuzz_onnx.c $(find core native/cpu/operators native/cpu/simd -name '*.c') \
 *       native/cpu/chain.c -lm
 */
#include <stdlib.h>
#include <string.h>

#include "core/dispatch/choice.h"
#include "core/onnx/onnx.h"
#include "core/operators/conv.h"
#include "native/cpu/kernel.h"

#define AS_CPU_KERNEL(entry) as_cpu_kernel as_cpu_##entry;
#include "native/cpu/operators/kernels.def"
#undef AS_CPU_KERNEL

enum {
    MAX_ELEMENTS = 1 << 14
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* Each operand is an allocation of its own, so that the sanitizer sees a stride that leaves it. */
static void run_layer(const as_network *network, const as_layer *layer, const int64_t *values) {
    as_cpu_call call = {.layer = layer, .split = 1};
    as_layer_sizes(layer, values, call.sizes);
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (layer->operands[i] != AS_NONE) {
            const as_tensor *tensor = &network->tensors[layer->operands[i]];
            call.operands[i] = calloc((size_t)values[tensor->elements], as_dtype_bytes(tensor->dtype));
        }
    }
    as_target target = {.kind = AS_DEVICE_CPU, .units = 1};
    as_choice choice;
    as_choose_by_role(layer, &target, AS_FAMILY_FALLBACK, &choice);
    as_step step =
        as_variant_recipe(&(as_problem){layer, &target, call.sizes}, &choice.variant, &choice.policy)
            .steps[0];
#define AS_CPU_KERNEL(name)                                                                                  \
    if (strcmp(step.entry, #name) == 0) {                                                                    \
        as_cpu_##name(&call, 0, step.tiles, NULL);                                                           \
    }
#include "native/cpu/operators/kernels.def"
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        free(call.operands[i]);
    }
}

static bool is_small(const as_network *network, const int64_t *values) {
    for (int32_t i = 0; i < network->tensor_count; i++) {
        const as_tensor *tensor = &network->tensors[i];
        for (int32_t d = 0; d < tensor->rank; d++) {
            if (values[tensor->dims[d]] > MAX_ELEMENTS || values[tensor->elements] > MAX_ELEMENTS) {
                return false;
            }
        }
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    as_network *network;
    if (as_onnx_network(data, bytes, "fuzz", NULL, (as_precision)(bytes % 4), &network, NULL) != AS_OK) {
        return 0;
    }
    int64_t axes[AS_MAX_AXES];
    for (size_t i = 0; i < AS_MAX_AXES; i++) {
        axes[i] = (int64_t)((bytes / 4 + 5 * i) % (i == 0 ? 3 : 17));
    }
    int64_t *values = calloc((size_t)network->exprs.count + 1, sizeof *values);
    if (values && as_network_evaluate(network, axes, values, NULL) == AS_OK && is_small(network, values)) {
        for (int32_t i = 0; i < network->layer_count; i++) {
            if (!as_layer_is_conv(&network->layers[i])) {
                run_layer(network, &network->layers[i], values);
            }
        }
    }
    free(values);
    as_network_free(network);
    return 0;
}
