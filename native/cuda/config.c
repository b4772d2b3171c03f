/* Writes a variant's constants as CUDA source. Every name is one of the library's own; the rest is numbers.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "native/cuda/compiler.h"

static void write_constant(as_text *out, const char *prefix, const char *name, int64_t value) {
    as_text_print(out, "constexpr %s %s", value > INT32_MAX || value < -INT32_MAX ? "i64" : "int", prefix);
    for (; *name; name++) {
        char upper = (char)toupper((unsigned char)*name);
        as_text_append(out, &upper, 1);
    }
    as_text_print(out, " = %" PRId64 ";\n", value);
}

static const char *type_name(as_dtype dtype) {
    return dtype == AS_F32 ? "float" : dtype == AS_BOOL ? "boolean" : as_dtype_name(dtype);
}

/* An extra operand named "row_lengths" gets OPERAND_ROW_LENGTHS and TypeRowLengths. */
static void write_extra_operand(const as_layer *layer, int slot, as_text *out) {
    const char *name = layer->op->operands[slot];
    write_constant(out, "OPERAND_", name, slot);
    as_text_print(out, "using Type");
    for (const char *at = name; *at; at++) {
        if (*at != '_') {
            as_text_print(out, "%c", at == name || at[-1] == '_' ? toupper((unsigned char)*at) : *at);
        }
    }
    as_text_print(out, " = %s;\n", type_name(layer->dtypes[slot]));
}

static void write_operands(const as_layer *layer, as_text *out) {
    static const char *const names[AS_OPERAND_EXTRA] = {"A",     "B",     "Out",   "Out2",
                                                        "Side0", "Side1", "Side2", "Side3"};
    uint32_t present = 0;
    for (int i = 0; i < layer->operand_count; i++) {
        if (i < AS_OPERAND_EXTRA) {
            as_text_print(out, "using Type%s = %s;\n", names[i], type_name(layer->dtypes[i]));
        } else if (layer->op->operands[i]) {
            write_extra_operand(layer, i, out);
        }
        present |= (uint32_t)(layer->operands[i] != AS_NONE) << i;
    }
    write_constant(out, "", "extra_count", layer->operand_count - AS_OPERAND_EXTRA);
    as_text_print(out, "using TypeValue = %s;\n", layer->op->computes_in_integers ? "Integer" : "float");
    write_constant(out, "", "present_operands", present);
    write_constant(out, "", "constant_operands", layer->constant_operands);
    write_constant(out, "", "table_operands", layer->sizes_from_table ? layer->caller_operands : 0);
    if (layer->op->takes_seed) {
        write_constant(out, "", "seed_in_table", layer->sizes_from_table);
    }
}

static void write_slices(const as_layer *layer, as_text *out) {
    as_text_print(out, "DEVICE constexpr Slice slice_of([[maybe_unused]] int operand) {\n    return ");
    for (int i = 0; i < AS_OPERAND_EXTRA; i++) {
        as_slice slice = layer->slices[i];
        if (slice.length) {
            as_text_print(out, "operand == %d ? Slice{%d, %d, %d} : ", i, slice.length, slice.pitch,
                          slice.start);
        }
    }
    as_text_print(out, "Slice{};\n}\n");
}

static void write_sizes(const as_layer *layer, as_text *out) {
    uint64_t all = ((uint64_t)1 << layer->size_count) - 1;
    write_constant(out, "", "size_count", layer->size_count);
    for (int32_t i = 0; i < layer->size_count; i++) {
        write_constant(out, "SIZE_", layer->op->sizes[i], i);
    }
    as_text_print(out, "constexpr u64 FIXED_SIZES = %" PRIu64 "ull;\n", layer->fixed_mask);
    as_text_print(out, "constexpr u64 TABLE_SIZES = %" PRIu64 "ull;\n",
                  layer->sizes_from_table ? all & ~layer->fixed_mask : 0);
    as_text_print(out, "DEVICE constexpr i64 fixed_size([[maybe_unused]] int index) {\n    return ");
    for (int32_t i = 0; i < layer->size_count; i++) {
        if (layer->fixed[i] != 0) {
            as_text_print(out, "index == %d ? %" PRId64 "ll : ", i, layer->fixed[i]);
        }
    }
    as_text_print(out, "0;\n}\n");
}

/* As bits, which keeps infinities exact and does not depend on the locale. */
static void write_parameter(as_text *out, float value, bool as_integer) {
    if (as_integer) {
        as_text_print(out, ", static_cast<i64>(0x%" PRIX64 "ull)", (uint64_t)as_integer_from_double(value));
        return;
    }
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    as_text_print(out, ", __uint_as_float(0x%" PRIX32 "u)", bits);
}

static bool is_16_bit_float(as_dtype dtype) {
    return dtype == AS_F16 || dtype == AS_BF16;
}

/* See quick_math.cuh. Only angles that come from f16 are sure to be small enough for it. */
static bool may_be_quick(const as_layer *layer, as_elementwise op) {
    bool takes_angle = op == AS_EW_SIN || op == AS_EW_COS;
    return is_16_bit_float(layer->dtypes[AS_OPERAND_OUT]) &&
           (layer->operands[AS_OPERAND_OUT2] == AS_NONE || is_16_bit_float(layer->dtypes[AS_OPERAND_OUT2])) &&
           (!takes_angle || layer->dtypes[AS_OPERAND_A] == AS_F16);
}

static void write_epilogue(const as_layer *layer, as_text *out) {
    const as_epilogue *epilogue = &layer->epilogue;
    int64_t channel_sides = 0;
    int64_t pixel_sides = 0;
    for (int32_t i = 0; i < epilogue->side_count; i++) {
        channel_sides |= (int64_t)(epilogue->sides[i] == AS_SIDE_CHANNEL) << i;
        pixel_sides |= (int64_t)(epilogue->sides[i] == AS_SIDE_PIXEL) << i;
    }
    write_constant(out, "", "side_count", epilogue->side_count);
    write_constant(out, "", "channel_sides", channel_sides);
    write_constant(out, "", "pixel_sides", pixel_sides);
    write_constant(out, "", "pixel_length", as_max(epilogue->pixel_length, 1));
    as_text_print(out,
                  "template <typename Real>\n"
                  "DEVICE void apply_epilogue(Real v0, [[maybe_unused]] const Real (&sides)[4], Real &out, "
                  "Real &out2) {\n");
    for (int32_t i = 1; i < epilogue->operation_count; i++) {
        const as_operation *operation = &epilogue->operations[i];
        as_text_print(out, "    [[maybe_unused]] const Real v%d = ", i);
        if (operation->op == AS_EW_SIDE) {
            as_text_print(out, "sides[%d];\n", operation->a);
            continue;
        }
        as_text_print(out, "elementwise_%s<Real, %s>(v%d, v%d", as_elementwise_name(operation->op),
                      may_be_quick(layer, operation->op) ? "true" : "false", operation->a, operation->b);
        write_parameter(out, operation->x, layer->op->computes_in_integers);
        write_parameter(out, operation->y, layer->op->computes_in_integers);
        as_text_print(out, ");\n");
    }
    as_text_print(out, "    out = v%d;\n    out2 = v%d;\n}\n", epilogue->out, epilogue->out2);
}

static int64_t shared_bytes(const as_layer *layer, const as_variant *variant, const as_target *target) {
    int64_t sizes[AS_MAX_SIZES];
    for (int32_t i = 0; i < layer->size_count; i++) {
        sizes[i] = layer->fixed_mask >> i & 1 ? layer->fixed[i] : 1;
    }
    as_recipe recipe = as_variant_recipe(&(as_problem){layer, target, sizes}, variant, &(as_policy){1, 1});
    int64_t most = 0;
    for (int32_t i = 0; i < recipe.step_count; i++) {
        most = as_max(most, recipe.steps[i].shared_bytes);
    }
    return most;
}

void as_write_config(const as_layer *layer, const as_variant *variant, const as_target *target,
                     as_text *out) {
    as_text_print(out, "#pragma once\n");
    for (int32_t i = 0; i < layer->attribute_count; i++) {
        write_constant(out, "", layer->op->attributes[i], layer->attributes[i]);
    }
    for (int i = 0; i < AS_MAX_PARAMETERS && variant->family->parameters[i]; i++) {
        write_constant(out, "", variant->family->parameters[i], variant->values[i]);
    }
    write_constant(out, "", "num_warps", variant->num_warps);
    write_constant(out, "", "num_stages", variant->num_stages);
    write_constant(out, "", "long_indices", variant->has_long_indices);
    write_constant(out, "", "per_item", layer->per_item);
    write_constant(out, "", "precision", layer->precision);
    write_constant(out, "", "shared_bytes", shared_bytes(layer, variant, target));
    write_operands(layer, out);
    write_slices(layer, out);
    write_sizes(layer, out);
    write_epilogue(layer, out);
}
