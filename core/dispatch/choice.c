#include "core/dispatch/choice.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/json/decimal.h"

/* How far behind the best estimate a variant may be and still be worth compiling. */
static const double worth_trying = 6;

as_index_width as_layer_index_width(const as_network *network, const as_layer *layer, const int64_t *values) {
    bool is_narrow = true;
    for (int i = 0; i < layer->operand_count; i++) {
        int32_t tensor = layer->operands[i];
        is_narrow &= tensor == AS_NONE || values[network->tensors[tensor].elements] < AS_NARROW_ELEMENTS;
    }
    if (!layer->op->index_width) {
        return is_narrow ? AS_INDEX_32_TENSOR : AS_INDEX_64;
    }
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(layer, values, sizes);
    return layer->op->index_width(layer, sizes, is_narrow);
}

/* Inserts after those that are no slower, and lets the slowest fall off the end. */
static void insert_sorted(as_choice *items, int32_t *count, int32_t capacity, const as_choice *choice) {
    int32_t at = *count;
    while (at > 0 && items[at - 1].us > choice->us) {
        at--;
    }
    if (at < capacity) {
        *count += *count < capacity;
        memmove(&items[at + 1], &items[at], (size_t)(*count - 1 - at) * sizeof *items);
        items[at] = *choice;
    }
}

as_target as_target_for(const as_target *device, const as_layer *layer, int64_t items) {
    as_target part = *device;
    if (layer->per_item && device->kind == AS_DEVICE_CUDA) {
        part.units = (int32_t)as_max(device->units / items, 1);
        double share = (double)part.units / device->units;
        part.cache_bytes = (int64_t)((double)part.cache_bytes * share);
        part.bytes_per_us *= share;
        for (size_t i = 0; i < AS_COUNT(part.flops_per_us); i++) {
            part.flops_per_us[i] *= share;
        }
    }
    return part;
}

/*
 * Items get whole blocks, so with just enough blocks to fill the GPU, some are done long before others. More
 * blocks even that out, but each has a start-up. A block for each tile also looks its item up for each.
 */
static void insert_item_grids(const as_problem *problem, as_choice choice, as_choice *items, int32_t *count,
                              int32_t capacity) {
    static const int64_t waves[] = {2, 1, 4};
    static const int64_t looping_blocks[] = {16, 4, 2}; /* for each multiprocessor */
    int64_t filling = choice.policy.grid_target;
    if (filling == AS_MAX_GRID) {
        insert_sorted(items, count, capacity, &choice);
        for (size_t i = 0; i < AS_COUNT(looping_blocks); i++) {
            choice.policy.grid_target = looping_blocks[i] * problem->target->units;
            insert_sorted(items, count, capacity, &choice);
        }
        return;
    }
    for (size_t i = 0; i < (choice.policy.split == 1 ? AS_COUNT(waves) : 1); i++) {
        choice.policy.grid_target = as_min(filling * waves[i], AS_MAX_GRID);
        insert_sorted(items, count, capacity, &choice);
    }
}

static void insert_policies(const as_problem *problem, const as_variant *variant, as_needs given,
                            as_choice *items, int32_t *count, int32_t capacity) {
    as_policies policies;
    as_variant_policies(problem, variant, &policies);
    for (int32_t i = 0; i < policies.count; i++) {
        as_choice choice = {*variant, policies.items[i], 0};
        if (as_needs_are_met(as_variant_recipe(problem, variant, &choice.policy).needs, given)) {
            choice.us = variant->family->estimate_us(problem, variant, &choice.policy);
            choice.us = isnan(choice.us) ? INFINITY : choice.us;
            if (problem->layer->per_item && problem->target->kind == AS_DEVICE_CUDA) {
                insert_item_grids(problem, choice, items, count, capacity);
            } else {
                insert_sorted(items, count, capacity, &choice);
            }
        }
    }
}

void as_list_variants(const as_family *family, const as_problem *problem, as_index_width width,
                      as_variants *out) {
    as_family_variants(family, problem->layer, problem->target, out);
    if (!family->offers_long_indices || width == AS_INDEX_32_TENSOR) {
        return;
    }
    int32_t count = out->count;
    out->count = 0;
    for (int32_t v = 0; v < count; v++) {
        as_variant variant = out->items[v];
        variant.has_long_indices |=
            as_variant_recipe(problem, &variant, &(as_policy){1, 1}).needs.index > width;
        as_variants_add(out, variant);
    }
}

/* Each variant with its best policy. `filter` may be NULL. */
static void rank_variants(const as_problem *problem, as_needs given, const as_kernel_filter *filter,
                          as_choice *items, int32_t *count, int32_t capacity) {
    *count = 0;
    for (int32_t f = 0; f < as_family_count(); f++) {
        const as_family *family = as_family_at(f);
        as_variants variants;
        as_list_variants(family, problem, given.index, &variants);
        for (int32_t v = 0; v < variants.count && family->role != AS_FAMILY_REFERENCE; v++) {
            as_choice best;
            int32_t found = 0;
            insert_policies(problem, &variants.items[v], given, &best, &found, 1);
            bool may_enter = found && (*count < capacity || best.us < items[capacity - 1].us);
            if (may_enter && (!filter || filter->accepts(filter->context, problem->layer, &best.variant))) {
                insert_sorted(items, count, capacity, &best);
            }
        }
    }
}

static bool leads_family(const as_choice *ranked, int32_t index) {
    for (int32_t i = 0; i < index; i++) {
        if (ranked[i].variant.family == ranked[index].variant.family) {
            return false;
        }
    }
    return true;
}

void as_list_candidates(const as_problem *problem, as_needs given, int32_t max_variants, as_choices *out) {
    as_choice ranked[2 * AS_MAX_LISTED_VARIANTS];
    int32_t count;
    rank_variants(problem, given, NULL, ranked, &count, AS_COUNT(ranked));
    int64_t places = as_clamp(max_variants, 1, AS_MAX_LISTED_VARIANTS);
    out->count = 0;
    for (int leaders = 1; leaders >= 0; leaders--) {
        for (int32_t i = 0; i < count && places > 0 && ranked[i].us <= worth_trying * ranked[0].us; i++) {
            /*
             * A family whose best variant is far behind gets no reserved place, and competes only in the
             * second round.
             */
            bool leads = leads_family(ranked, i) && ranked[i].us <= worth_trying / 3 * ranked[0].us;
            if (leads == leaders) {
                insert_policies(problem, &ranked[i].variant, given, out->items, &out->count,
                                AS_MAX_CANDIDATES);
                places--;
            }
        }
    }
}

as_choice as_choose_among(const as_problem *problem, as_needs given, const as_kernel_filter *filter) {
    as_choice best = {0};
    int32_t count;
    rank_variants(problem, given, filter, &best, &count, 1);
    return best;
}

static bool is_not_barred(const void *barred, const as_layer *layer, const as_variant *variant) {
    (void)layer;
    return !barred || !as_variants_have(barred, variant);
}

as_choice as_choose_by_model(const as_problem *problem, as_needs given, const as_variants *barred) {
    return as_choose_among(problem, given, &(as_kernel_filter){is_not_barred, barred});
}

bool as_choose_by_role(const as_layer *layer, const as_target *target, as_family_role role, as_choice *out) {
    for (int32_t f = 0; f < as_family_count(); f++) {
        as_variants variants;
        variants.count = 0;
        if (as_family_at(f)->role == role) {
            as_family_variants(as_family_at(f), layer, target, &variants);
        }
        if (variants.count > 0) {
            *out = (as_choice){variants.items[0], {AS_MAX_GRID, 1}, 0};
            return true;
        }
    }
    return false;
}

/* Cuts what does not fit. It avoids snprintf, as the inspector describes every layer at each step of a drag.
 */
static size_t add_field(char *text, size_t capacity, size_t used, const char *name, int64_t value) {
    as_decimal digits = as_decimal_integer(value);
    const char *const parts[] = {" ", name, "=", digits.text};
    for (size_t i = 0; i < AS_COUNT(parts); i++) {
        for (const char *at = parts[i]; *at && used + 1 < capacity; at++) {
            text[used++] = *at;
            text[used] = '\0';
        }
    }
    return used;
}

void as_choice_describe(const as_choice *choice, char *text, size_t capacity) {
    const as_variant *variant = &choice->variant;
    size_t used = (size_t)snprintf(text, capacity, "%s", variant->family->name);
    for (int i = 0; i < AS_MAX_PARAMETERS && variant->family->parameters[i]; i++) {
        if (variant->values[i] != 0) {
            used = add_field(text, capacity, used, variant->family->parameters[i], variant->values[i]);
        }
    }
    const struct {
        const char *name;
        int64_t value, usual;
    } fields[] = {{"warps", variant->num_warps, 0},
                  {"stages", variant->num_stages, 0},
                  {"index_bits", variant->has_long_indices ? 64 : 32, 32},
                  {"grid", choice->policy.grid_target, AS_MAX_GRID},
                  {"split", choice->policy.split, 1}};
    for (size_t i = 0; i < AS_COUNT(fields); i++) {
        if (fields[i].value != fields[i].usual) {
            used = add_field(text, capacity, used, fields[i].name, fields[i].value);
        }
    }
}
