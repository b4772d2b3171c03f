#include "tests/support/conformance.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/ops/conv.h"
#include "native/cli/conv_spec.h"
#include "native/runtime/trial/preload.h"

static as_lab *lab;

static void close_lab(void) {
    as_lab_destroy(lab);
}

as_lab *test_lab(void) {
    if (!lab) {
        CHECK_OK(as_lab_create(test_device(), &lab, &test_error));
        atexit(close_lab);
    }
    return lab;
}

/* Gives a finished convolution what it would have as a layer among others. */
static void embed_in_network(as_network *network) {
    as_layer *layer = &network->layers[0];
    layer->sizes_from_table = layer->cache_is_warm = true;
    if (layer->op == &as_conv_backward_filter) {
        return;
    }
    layer->caller_operands &= ~(1u << AS_OPERAND_B);
    layer->constant_operands |= 1u << AS_OPERAND_B;
    as_tensor second = network->tensors[layer->operands[AS_OPERAND_OUT]];
    CHECK_OK(as_network_add_tensor(network, &second, &layer->operands[AS_OPERAND_OUT2], &test_error));
    layer->dtypes[AS_OPERAND_OUT2] = second.dtype;
    int32_t out = layer->epilogue.out;
    layer->epilogue.out2 =
        as_epilogue_append(&layer->epilogue, (as_operation){.op = AS_EW_LEAKY_RELU, .a = out, .x = 0.25f});
    layer->epilogue.out = out;
}

as_network *conv_case_network(const conv_case *test) {
    as_conv conv;
    as_network *network;
    check_context("%s", test->conv);
    CHECK_OK(cli_parse_conv(test->conv, &conv, &test_error));
    CHECK_OK(as_conv_network(&conv, &network, &test_error));
    if (test->in_network) {
        embed_in_network(network);
    }
    return network;
}

static bool epilogue_is_exact(const as_epilogue *epilogue) {
    for (int32_t i = 0; i < epilogue->operation_count; i++) {
        const as_operation *operation = &epilogue->operations[i];
        bool exact = as_elementwise_arity(operation->op) == 0 || operation->op == AS_EW_ADD ||
                     operation->op == AS_EW_MUL || operation->op == AS_EW_RELU ||
                     operation->op == AS_EW_CLIP || operation->op == AS_EW_LEAKY_RELU;
        if (!exact || operation->x * 8 != (float)(int)(operation->x * 8)) {
            return false;
        }
    }
    return true;
}

static uint64_t hash_output(const as_trial *trial) {
    const as_buffer *out = &trial->buffers[AS_OPERAND_OUT];
    char *copy = malloc(out->bytes + 1);
    CHECK(copy);
    CHECK_OK(as_device_download(lab->device, copy, out->data, out->bytes, lab->stream, &test_error));
    uint64_t hash = as_hash_bytes(0, copy, out->bytes);
    free(copy);
    return hash;
}

static uint64_t check_choice(const conv_case *test, as_trial *trial, const as_choice *choice) {
    char name[512];
    as_choice_describe(choice, name, sizeof name);
    check_context("%s at %" PRId64 "x%" PRId64 "x%" PRId64 "%s%s: %s", test->conv, trial->sizes[AS_CONV_N],
                  trial->sizes[AS_CONV_H], trial->sizes[AS_CONV_W],
                  trial->options.small_integers ? ", integers" : "",
                  trial->options.misaligned ? ", misaligned" : "", name);
    as_runner runner;
    as_verdict verdict;
    CHECK_OK(as_trial_enter(trial, choice, &runner, &test_error));
    CHECK_OK(as_trial_check(trial, &runner, &verdict, &test_error));
    if (trial->options.small_integers && !test->approximate && epilogue_is_exact(&trial->layer->epilogue)) {
        CHECK_INT(verdict.inexact, 0);
    }
    return hash_output(trial);
}

static void check_variant(const conv_case *test, as_trial *trial, const as_variant *variant) {
    as_policies policies;
    as_variant_policies(&trial->problem, variant, &policies);
    as_choice choice = {*variant, policies.items[0], 0};
    if (!as_needs_are_met(as_variant_recipe(&trial->problem, variant, &choice.policy).needs, trial->given)) {
        return;
    }
    uint64_t bits = check_choice(test, trial, &choice);
    if (trial->options.small_integers) {
        for (int32_t i = 1; i < policies.count && !test_device_is_emulated() && !trial->options.bare; i++) {
            check_choice(test, trial, &(as_choice){*variant, policies.items[i], 0});
        }
        check_choice(test, trial, &(as_choice){*variant, {3, choice.policy.split == 3 ? 7 : 3}, 0});
    } else if (!trial->options.misaligned && !trial->layer->allow_unrepeatable) {
        choice.policy.grid_target = 1;
        CHECK(check_choice(test, trial, &choice) == bits);
    }
}

static void check_size(const conv_case *test, const as_network *network, const int64_t size[3],
                       const as_variants *variants, bool thorough) {
    bool bare = getenv("ANYSHAPE_SANITIZER") != NULL;
    int64_t axes[3];
    int32_t axis_count = 0;
    for (int i = 0; i < 3; i++) {
        if (!(network->layers[0].fixed_mask >> i & 1)) {
            axes[axis_count++] = size[i];
        }
    }
    const as_trial_options kinds[] = {{.small_integers = true}, {.seed = 1}, {.seed = 2, .misaligned = true}};
    for (size_t k = 0; k < (thorough && !bare ? AS_COUNT(kinds) : 1); k++) {
        as_trial_options options = kinds[k];
        as_trial *trial;
        options.bare = bare;
        CHECK_OK(as_trial_create(test_lab(), network, 0, axes, &options, &trial, &test_error));
        for (int32_t v = 0; v < variants->count; v++) {
            check_variant(test, trial, &variants->items[v]);
        }
        as_trial_destroy(trial);
    }
}

static bool is_skipped(const conv_case *test) {
    return test->gpu_only && (test_device_is_emulated() || test_device_checks_races());
}

void add_with_long_indices(as_variants *variants, size_t which) {
    if (variants->count > 0 && variants->items[0].family->offers_long_indices) {
        as_variant variant = variants->items[which % (size_t)variants->count];
        variant.has_long_indices = true;
        as_variants_add(variants, variant);
    }
}

static void list_variants(const as_family *family, const as_layer *layer, size_t case_index,
                          as_variants *out) {
    as_family_variants(family, layer, &test_device()->target, out);
    CHECK(out->count > 0);
    if (test_device_is_emulated() && !getenv("ANYSHAPE_ALL_VARIANTS")) {
        out->items[0] = out->items[case_index % (size_t)out->count];
        out->items[0].has_long_indices = family->offers_long_indices && case_index % 4 == 2;
        out->count = 1;
    } else {
        add_with_long_indices(out, case_index);
    }
}

void check_family(const char *name, const conv_case *cases, size_t case_count) {
    const as_family *family = as_family_find(name);
    as_network **networks = calloc(case_count, sizeof(as_network *));
    CHECK(family && networks);
    as_variants variants;
    as_preload preload = {0};
    for (size_t i = 0; i < case_count; i++) {
        networks[i] = conv_case_network(&cases[i]);
        const as_layer *layer = &networks[i]->layers[0];
        list_variants(family, layer, i, &variants);
        as_variants_add(&variants, as_reference_choice(layer, &test_device()->target).variant);
        for (int32_t v = 0; v < variants.count && !is_skipped(&cases[i]); v++) {
            as_preload_add(&preload, layer, &variants.items[v]);
        }
    }
    as_preload_run(&preload, test_device());
    for (size_t i = 0; i < case_count; i++) {
        const conv_case *test = &cases[i];
        const as_layer *layer = &networks[i]->layers[0];
        list_variants(family, layer, i, &variants);
        for (size_t s = 0; s < AS_COUNT(test->sizes) && test->sizes[s][2] > 0 && !is_skipped(test); s++) {
            check_size(test, networks[i], test->sizes[s], &variants, s == 0 || !test_device_is_emulated());
        }
        if (!is_skipped(test) && !(layer->fixed_mask >> AS_CONV_N & 1)) {
            check_size(test, networks[i], (int64_t[]){0, test->sizes[0][1], test->sizes[0][2]}, &variants,
                       false);
        }
        as_network_free(networks[i]);
    }
    free((void *)networks);
}
