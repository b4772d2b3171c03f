/* Listing a layer's candidates, and choosing among them by a plan or by the cost model. */
#ifndef AS_DISPATCH_CHOICE_H
#define AS_DISPATCH_CHOICE_H

#include "core/plan/plan.h"

enum {
    AS_MAX_LISTED_VARIANTS = 32,
    AS_MAX_CANDIDATES = AS_MAX_LISTED_VARIANTS * AS_MAX_POLICIES,
    AS_VECTOR_BYTES = 16, /* the most that a variant may need its operands aligned to */
    AS_FULL_ALIGNMENT_BYTES = 256
};

typedef struct as_choice {
    as_variant variant;
    as_policy policy;
    double us; /* measured if it is from a plan, else estimated */
} as_choice;

typedef struct as_choices {
    int32_t count;
    as_choice items[AS_MAX_CANDIDATES];
} as_choices;

/* The narrowest indices that suffice for the layer when no expression exceeds its entry in `values`. */
as_index_width as_layer_index_width(const as_network *network, const as_layer *layer, const int64_t *values);

/* `given` holds the alignment that the operands are known to have, and the layer's index width. */
static inline bool as_needs_are_met(as_needs needs, as_needs given) {
    return needs.alignment_bytes <= given.alignment_bytes && needs.index <= given.index;
}

/*
 * What families choose for. A layer that runs for each of so many items gets that part of a GPU, and its
 * policies' grids are those of one item.
 */
as_target as_target_for(const as_target *device, const as_layer *layer, int64_t items);

/*
 * Every policy of the `max_variants` most promising variants whose needs are met, the best estimate first.
 * Cost models are rough across families, so each family whose estimate comes near the best gets one variant
 * in before any family gets two. There is always at least the fallback.
 */
void as_list_candidates(const as_problem *problem, as_needs given, int32_t max_variants, as_choices *out);

/* `barred` may be NULL. The choice has no family if the target has no kernel for the layer. */
as_choice as_choose_by_model(const as_problem *problem, as_needs given, const as_variants *barred);

/* Says which variants have machine code, on a device that cannot compile more. */
typedef struct as_kernel_filter {
    bool (*accepts)(const void *context, const as_layer *layer, const as_variant *variant);
    const void *context;
} as_kernel_filter;

/* as_choose_by_model among the variants that the filter accepts. */
as_choice as_choose_among(const as_problem *problem, as_needs given, const as_kernel_filter *filter);

/* A family's variants, with long indices in those that need them and can have them. */
void as_list_variants(const as_family *family, const as_problem *problem, as_index_width width,
                      as_variants *out);

/* The first variant of the family with this role; false if the layer's operator has none on the target. */
bool as_choose_by_role(const as_layer *layer, const as_target *target, as_family_role role, as_choice *out);

/*
 * The fastest of the tuning's candidates that a family of ours offers today, and whose needs are met.
 * A plan is not trusted: any other is passed over. False if none is left.
 */
bool as_choose_by_plan(const as_plan_device *section, const as_tuning *tuning, const as_problem *problem,
                       as_needs given, as_choice *out);

/* For people: "thin_gather ROWS=4 warps=8 grid=528 split=2". */
void as_choice_describe(const as_choice *choice, char *text, size_t capacity);

#endif
