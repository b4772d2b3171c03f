/* What every row of core/ops/layers.def must have, and that the families cover it. */
#include "core/families/family.h"
#include "tests/support/check.h"

#define AS_OPERATOR(name) AS_LAYER_KIND(as_##name##_layer)
#define AS_LAYER_KIND(kind) extern const as_layer_kind kind;
#include "core/ops/layers.def"
#undef AS_LAYER_KIND

static const as_layer_kind *const kinds[] = {
#define AS_LAYER_KIND(kind) &(kind),
#include "core/ops/layers.def"
#undef AS_LAYER_KIND
};

TEST(a_kind_has_its_own_name_an_extent_and_named_results) {
    for (size_t i = 0; i < AS_COUNT(kinds); i++) {
        const as_layer_kind *kind = kinds[i];
        check_context("%s", kind->name);
        CHECK(as_layer_kind_find(kind->name) == kind);
        CHECK(kind->extent && kind->sizes[0] && kind->operands[AS_OPERAND_OUT]);
        for (int slot = 0; slot < AS_OPERAND_COUNT; slot++) {
            CHECK(!(kind->extra_results >> slot & 1) || (slot >= AS_OPERAND_EXTRA && kind->operands[slot]));
        }
    }
}

TEST(a_kind_has_one_fallback_family_on_each_device) {
    for (size_t i = 0; i < AS_COUNT(kinds); i++) {
        as_layer layer = as_layer_blank(kinds[i], AS_PRECISION_F32);
        int fallbacks[2] = {0};
        for (int32_t f = 0; f < as_family_count(); f++) {
            const as_family *family = as_family_at(f);
            fallbacks[family->device] +=
                family->role == AS_FAMILY_FALLBACK && as_family_kind_index(family, &layer) != AS_NONE;
        }
        check_context("%s", kinds[i]->name);
        CHECK_INT(fallbacks[AS_DEVICE_CPU], 1);
        CHECK_INT(fallbacks[AS_DEVICE_CUDA], 1);
    }
}
