#include "tests/support/layers.h"

#include "core/ops/map.h"

#ifdef AS_HAVE_CUDA
#include "native/cuda/compiler.h"
#include "native/cuda/driver.h"
#endif

as_network *new_network(void) {
    as_network *network;
    CHECK_OK(as_network_new("test", AS_PRECISION_F32, &network, &test_error));
    return network;
}

int32_t add_flat_tensor(as_network *network, const char *name, as_tensor_kind kind, as_dtype dtype,
                        as_expr length) {
    as_tensor tensor = {.name = name, .kind = kind, .dtype = dtype, .rank = 1, .dims = {length}};
    int32_t index;
    CHECK_OK(as_network_add_tensor(network, &tensor, &index, &test_error));
    return index;
}

as_layer layer_with_sizes(as_network *network, const as_layer_kind *kind, const int64_t *sizes, int count) {
    as_layer layer = as_layer_blank(kind, AS_PRECISION_F32);
    layer.name = kind->name;
    for (int i = 0; i < AS_MAX_SIZES; i++) {
        layer.sizes[i] = as_expr_constant(&network->exprs, i < count ? sizes[i] : 0);
    }
    return layer;
}

as_layer flat_map(as_network *network, const as_layer_kind *kind, as_expr length, int vector) {
    as_layer layer = layer_with_sizes(network, kind, (int64_t[]){1, 1, 1, 1, 1}, AS_MAX_RANK - 1);
    layer.sizes[AS_MAX_RANK - 1] = length;
    for (int slot = 0; slot < AS_MAP_SLOT_COUNT; slot++) {
        layer.sizes[as_map_offset_at(slot) + AS_MAX_RANK] = as_expr_constant(&network->exprs, 1);
    }
    layer.attributes[AS_MAP_VECTOR] = vector;
    layer.attributes[AS_MAP_PACKED] = (1 << AS_MAP_SLOT_COUNT) - 1;
    return layer;
}

void add_port(as_network *network, as_layer *layer, int operand, as_dtype dtype, int64_t elements) {
    as_tensor_kind kind = as_layer_writes(layer, operand) ? AS_TENSOR_OUTPUT : AS_TENSOR_INPUT;
    layer->operands[operand] = add_flat_tensor(network, layer->op->operands[operand], kind, dtype,
                                               as_expr_constant(&network->exprs, elements));
}

as_network *finish_with(as_network *network, const as_layer *layer) {
    CHECK_OK(as_network_add_layer(network, layer, &test_error));
    CHECK_OK(as_network_finish(network, &test_error));
    return network;
}

void list_choices(const as_layer *layer, as_choices *out) {
    out->count = 0;
    for (int32_t f = 0; f < as_family_count(); f++) {
        as_variants variants;
        as_family_variants(as_family_at(f), layer, &test_device()->target, &variants);
        for (int32_t v = 0; v < variants.count; v++) {
            out->items[out->count++] = (as_choice){variants.items[v], {AS_MAX_GRID, 1}, 0};
            out->items[out->count++] = (as_choice){variants.items[v], {2, 3}, 0};
        }
    }
    CHECK(out->count > 0);
}

void check_variants_compile(const as_layer *layer, const as_variants *variants, const as_target *target) {
#ifdef AS_HAVE_CUDA
    as_nvrtc nvrtc;
    if (variants->count == 0 || as_nvrtc_choose(CUDA_VERSION, target->arch, NULL, &nvrtc, NULL) != AS_OK) {
        return;
    }
    for (int32_t v = 0; v < variants->count; v++) {
        as_source source;
        as_text cubin = {0};
        as_text report = {0};
        as_module_request request = {.layer = layer, .variant = &variants->items[v]};
        CHECK_OK(as_source_for(&nvrtc, &request, target, &source, &test_error));
        CHECK_OK(as_compile(&source, &cubin, &report, &test_error));
        CHECK_CONTAINS(report.data, " 0 bytes stack frame, 0 bytes spill stores");
        as_text_release(&source.config);
        as_text_release(&cubin);
        as_text_release(&report);
    }
#else
    (void)layer, (void)variants, (void)target;
#endif
}

void run_choice(const as_network *network, const as_choice *choice, void *const *operands) {
    as_lab *lab = test_lab();
    as_trial *trial;
    as_runner runner;
    CHECK_OK(as_trial_create(lab, network, 0, NULL, &(as_trial_options){.seed = 1}, &trial, &test_error));
    CHECK_OK(as_trial_enter(trial, choice, &runner, &test_error));
    CHECK_OK(as_trial_check(trial, &runner, NULL, &test_error));
    CHECK_OK(as_trial_reset_outputs(trial, &test_error));
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        const as_buffer *buffer = &trial->buffers[i];
        if (buffer->bytes > 0 && !as_layer_writes(trial->layer, i)) {
            CHECK_OK(as_device_upload(lab->device, buffer->data, operands[i], buffer->bytes, lab->stream,
                                      &test_error));
        }
    }
    CHECK_OK(runner.run(runner.context, &test_error));
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        const as_buffer *buffer = &trial->buffers[i];
        if (buffer->bytes > 0 && as_layer_writes(trial->layer, i)) {
            CHECK_OK(as_device_download(lab->device, operands[i], buffer->data, buffer->bytes, lab->stream,
                                        &test_error));
        }
    }
    as_trial_destroy(trial);
}
