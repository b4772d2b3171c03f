#include "core/network/variants.h"

#include "core/base/integer.h"
#include "core/network/conditions.h"

int32_t as_variants_expr_count(const as_network *first) {
    int32_t most = 0;
    for (const as_network *variant = first; variant; variant = variant->next_variant) {
        most = (int32_t)as_max(most, variant->exprs.count);
    }
    return most;
}

const as_network *as_variants_find(const as_network *first, const int64_t *axes, int64_t *values) {
    const as_network *variant = first;
    while (variant && !as_network_accepts(variant, axes, values)) {
        variant = variant->next_variant;
    }
    return variant;
}

int32_t as_variants_index(const as_network *first, const as_network *variant) {
    int32_t index = 0;
    for (; first != variant; first = first->next_variant) {
        index++;
    }
    return index;
}

bool as_variants_are_alike(const as_network *a, const as_network *b) {
    for (; a && b && a->fingerprint == b->fingerprint; a = a->next_variant) {
        b = b->next_variant;
    }
    return !a && !b;
}

bool as_input_steers(const as_network *network, int32_t input) {
    for (int32_t i = 0; i < network->axis_count; i++) {
        if (network->axis_sources[i].is_element && network->axis_sources[i].input == input) {
            return true;
        }
    }
    return false;
}
