/* Reads and lowers a model. If it is small, runs it on the CPU: layer by layer, and then in a session. */
#include <string.h>

#include "anyshape.h"
#include "core/base/dtype.h"
#include "core/base/hash.h"
#include "core/dispatch/choice.h"
#include "core/import/onnx.h"
#include "core/network/variants.h"
#include "core/ops/conv.h"
#include "core/passes/compile.h"
#include "native/cpu/kernel.h"
#include "native/saved/write_model.h"
#include "tests/fuzz/fuzz.h"

#define AS_CPU_KERNEL(entry) as_cpu_kernel as_cpu_##entry;
#include "native/cpu/operators/kernels.def"
#include "native/cpu/recurrence/kernels.def"
#undef AS_CPU_KERNEL

static const struct {
    const char *entry;
    as_cpu_kernel *run;
} kernels[] = {
#define AS_CPU_KERNEL(entry) {#entry, as_cpu_##entry},
#include "native/cpu/operators/kernels.def"
#include "native/cpu/recurrence/kernels.def"
#undef AS_CPU_KERNEL
};

enum {
    MAX_TENSORS = 256,
    MAX_BYTES = 1 << 16, /* of all tensors */
    MAX_FLOPS = 1 << 20,
    INPUT_BYTE = 0x3D /* repeated, a small positive number in each float type */
};

/* Every location is one small file of zeros. */
static as_status read_external(void *context, const as_external_part *part, const void **data,
                               as_error *error) {
    static const char zeros[4096];
    (void)context;
    REQUIRE(part->offset >= 0 && part->bytes >= 0);
    *data = zeros;
    return part->bytes <= (int64_t)sizeof zeros ? AS_OK : as_fail(error, AS_IO_ERROR, "", "too long");
}

static size_t bytes_of(const as_tensor *tensor, const int64_t *values) {
    return (size_t)values[tensor->elements] * as_dtype_bytes(tensor->dtype);
}

/* Each buffer is an allocation of its own, so that the sanitizer sees a stride that leaves it. */
static void *new_buffer(size_t bytes, int byte) {
    void *memory = NULL;
    REQUIRE(posix_memalign(&memory, 256, bytes) == 0 && memory);
    return memset(memory, byte, bytes);
}

/* Integer inputs are 0 and 1, which are valid as bools and as most indices and lengths. */
static void *new_tensor(const as_tensor *tensor, const int64_t *values, int unwritten_byte) {
    size_t bytes = bytes_of(tensor, values);
    void *memory = new_buffer(bytes, tensor->kind == AS_TENSOR_INPUT ? INPUT_BYTE : unwritten_byte);
    if (tensor->kind == AS_TENSOR_CONSTANT) {
        memcpy(memory, tensor->data, bytes);
    } else if (tensor->kind == AS_TENSOR_INPUT && !as_dtype_is_float(tensor->dtype)) {
        for (int64_t i = 0; i < values[tensor->elements]; i++) {
            as_integer_store(memory, tensor->dtype, i, i % 3 != 1);
        }
    }
    return memory;
}

/* The session runs convolutions. Here their operands need only be large enough. */
static void imitate_conv(const as_network *network, const as_cpu_call *call, const int64_t *values) {
    const as_layer *layer = call->layer;
    as_geometry g = as_layer_geometry(layer);
    const int64_t *sizes = call->sizes;
    double x = (double)sizes[AS_CONV_N] * (double)sizes[AS_CONV_H] * (double)sizes[AS_CONV_W] * (double)g.c;
    double y = (double)sizes[AS_CONV_N] * (double)sizes[AS_CONV_P] * (double)sizes[AS_CONV_Q] * (double)g.k;
    bool forward = g.pass == AS_FORWARD;
    int64_t window = g.c / g.groups * g.r * g.s;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (layer->operands[i] == AS_NONE) {
            continue;
        }
        const as_tensor *tensor = &network->tensors[layer->operands[i]];
        bool by_channel =
            i >= AS_OPERAND_SIDE && layer->epilogue.sides[i - AS_OPERAND_SIDE] == AS_SIDE_CHANNEL;
        double needed = i == AS_OPERAND_B                ? (double)g.k * (double)window
                        : by_channel                     ? (double)(forward ? g.k : g.c)
                        : (i == AS_OPERAND_A) == forward ? x
                                                         : y;
        REQUIRE((double)values[tensor->elements] >= needed);
        if (i == AS_OPERAND_OUT || i == AS_OPERAND_OUT2) {
            memset(call->operands[i], INPUT_BYTE, (size_t)needed * as_dtype_bytes(tensor->dtype));
        }
    }
}

static void run_step(const as_cpu_call *call, const as_step *step, int unwritten_byte) {
    size_t row = 0;
    while (strcmp(kernels[row].entry, step->entry) != 0) {
        REQUIRE(++row < AS_COUNT(kernels));
    }
    void *scratch = new_buffer((size_t)step->shared_bytes, unwritten_byte);
    kernels[row].run(call, 0, step->tiles, scratch);
    free(scratch);
}

static void run_fallback(as_cpu_call call, int unwritten_byte) {
    as_target target = {.kind = AS_DEVICE_CPU, .units = 1};
    as_choice choice;
    REQUIRE(as_choose_by_role(call.layer, &target, AS_FAMILY_FALLBACK, &choice));
    as_recipe recipe =
        as_variant_recipe(&(as_problem){call.layer, &target, call.sizes}, &choice.variant, &choice.policy);
    call.variant = &choice.variant;
    call.workspace = new_buffer((size_t)recipe.workspace_bytes, unwritten_byte);
    call.prepared = new_buffer((size_t)recipe.prepared_bytes, unwritten_byte);
    for (int32_t i = 0; i < recipe.step_count; i++) {
        run_step(&call, &recipe.steps[i], unwritten_byte);
    }
    free(call.workspace);
    free(call.prepared);
}

static void run_layer(const as_network *network, const as_layer *layer, const int64_t *values, void **memory,
                      int unwritten_byte) {
    as_cpu_call call = {.layer = layer, .split = 1};
    as_layer_sizes(layer, values, call.sizes);
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        call.operands[i] = layer->operands[i] == AS_NONE ? NULL : memory[layer->operands[i]];
    }
    if (as_layer_is_conv(layer)) {
        imitate_conv(network, &call, values);
    } else {
        run_fallback(call, unwritten_byte);
    }
}

static void run_session(as_network *network, const int64_t *axes, const int64_t *values, void **memory) {
    const void *inputs[MAX_TENSORS];
    void *outputs[MAX_TENSORS];
    size_t capacities[MAX_TENSORS];
    as_port ports[MAX_TENSORS];
    for (int32_t i = 0; i < network->input_count; i++) {
        inputs[i] = memory[network->inputs[i]];
    }
    for (int32_t i = 0; i < network->output_count; i++) {
        outputs[i] = memory[network->outputs[i]];
        capacities[i] = bytes_of(&network->tensors[network->outputs[i]], values);
    }
    as_device *device;
    as_session *session;
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = 1;
    options.cache_folder = "";
    REQUIRE(as_device_open("cpu", &options, &device, NULL) == AS_OK);
    /* Sizes from data come out as they will, and may break a rule or a limit. */
    bool is_staged = network->data_axis_count > 0;
    as_session_options limits = AS_SESSION_OPTIONS_INIT;
    limits.max_arena_bytes = is_staged ? 16 * MAX_BYTES : 0;
    REQUIRE(as_session_create(network, device, NULL, &limits, &session, NULL) == AS_OK);
    as_error error;
    const as_results results = {sizeof results, outputs, capacities, .ports = ports};
    as_status status = as_session_run_sized(session, axes, inputs, &results, NULL, &error);
    REQUIRE(status == AS_OK || (is_staged && (status == AS_INVALID_SIZE || status == AS_LIMIT_EXCEEDED)) ||
            (status == AS_INVALID_ARGUMENT && strstr(error.message, "is out of range")));
    as_session_destroy(session);
    as_device_close(device);
}

/* Gives a hash of the outputs after the layers have run one by one. */
static uint64_t run(as_network *network, const int64_t *axes, const int64_t *values, int unwritten_byte) {
    void *memory[MAX_TENSORS] = {0};
    for (int32_t i = 0; i < network->tensor_count; i++) {
        memory[i] = new_tensor(&network->tensors[i], values, unwritten_byte);
    }
    for (int32_t i = 0; i < network->layer_count; i++) {
        run_layer(network, &network->layers[i], values, memory, unwritten_byte);
    }
    uint64_t hash = 0;
    for (int32_t i = 0; i < network->output_count; i++) {
        int32_t output = network->outputs[i];
        hash = as_hash_bytes(hash, memory[output], bytes_of(&network->tensors[output], values));
    }
    if (unwritten_byte == 0) {
        run_session(network, axes, values, memory);
    }
    for (int32_t i = 0; i < MAX_TENSORS; i++) {
        free(memory[i]);
    }
    return hash;
}

static bool is_small(const as_network *network, const int64_t *values) {
    double bytes = 0;
    double flops = 0;
    for (int32_t i = 0; i < network->tensor_count; i++) {
        bytes += (double)bytes_of(&network->tensors[i], values);
    }
    for (int32_t i = 0; i < network->layer_count; i++) {
        const as_layer *layer = &network->layers[i];
        int64_t sizes[AS_MAX_SIZES];
        as_layer_sizes(layer, values, sizes);
        flops += layer->op->flops ? layer->op->flops(layer, sizes) : 0;
    }
    return network->tensor_count <= MAX_TENSORS && bytes <= MAX_BYTES && flops <= MAX_FLOPS;
}

/* The file's length chooses the precision and the sizes, so that a mutation can change them. */
static void try_sizes(as_network *network, size_t seed) {
    int64_t axes[AS_MAX_AXES];
    for (size_t i = 0; i < AS_MAX_AXES; i++) {
        axes[i] = (int64_t)((seed + 5 * i) % (i == 0 ? 3 : 17));
    }
    int64_t *values = calloc((size_t)network->exprs.count + 1, sizeof *values);
    REQUIRE(values);
    if (as_network_evaluate(network, axes, values, NULL) == AS_OK && is_small(network, values)) {
        /* No output may depend on memory that nothing wrote. */
        REQUIRE(run(network, axes, values, 0) == run(network, axes, values, 0x42));
    }
    free(values);
}

static void require_same_constants(const as_network *a, const as_network *b) {
    REQUIRE(a->tensor_count == b->tensor_count && a->rule_count == b->rule_count);
    for (int32_t i = 0; i < a->tensor_count; i++) {
        const as_tensor *tensor = &a->tensors[i];
        int64_t elements = 0;
        REQUIRE(strcmp(tensor->name, b->tensors[i].name) == 0);
        if (tensor->data && as_expr_is_constant(&a->exprs, tensor->elements, &elements)) {
            REQUIRE(memcmp(tensor->data, b->tensors[i].data,
                           (size_t)elements * as_dtype_bytes(tensor->dtype)) == 0);
        }
    }
}

/* The model as a saved session holds it must give the same network. */
static void require_faithful_copy(const uint8_t *data, size_t bytes, const as_network *network) {
    as_model model = {0};
    as_text copy = {0};
    REQUIRE(as_onnx_read(data, bytes, &(as_external_files){read_external, NULL}, &model, NULL) == AS_OK);
    as_write_model(&model, &copy);
    as_arena_release(&model.arena);
    as_network *again;
    as_status status = as_compile_onnx(copy.data, copy.bytes, "fuzz", NULL,
                                       &(as_compile_options){.precision = network->precision}, &again, NULL);
    REQUIRE(status == AS_OK ? as_variants_are_alike(network, again) : status == AS_LIMIT_EXCEEDED);
    for (const as_network *other = again; other;
         other = other->next_variant, network = network->next_variant) {
        require_same_constants(network, other);
    }
    as_network_free(again);
    as_text_release(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    as_network *network;
    as_error error = {0};
    const as_external_files files = {read_external, NULL};
    as_status status = as_compile_onnx(
        data, bytes, "fuzz", &files,
        &(as_compile_options){(as_precision)(bytes % 4), .passes.verifies = true}, &network, &error);
    if (status != AS_OK) {
        REQUIRE(!network && error.status == status && *error.message && status != AS_OUT_OF_MEMORY &&
                status != AS_WRONG_RESULT);
        return 0;
    }
    require_faithful_copy(data, bytes, network);
    for (as_network *variant = network; variant; variant = variant->next_variant) {
        try_sizes(variant, bytes / 4);
    }
    as_network_free(network);
    return 0;
}
