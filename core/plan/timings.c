/* What a plan holds for each device: variants, policies and their timings. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/families/dense/cudnn_family.h"
#include "core/plan/internal.h"

static bool copy_string(as_plan *plan, const char **text) {
    const char *source = *text ? *text : "";
    *text = as_arena_string(&plan->arena, source, strlen(source));
    return *text != NULL;
}

const as_plan_device *as_plan_find_device(const as_plan *plan, const char *name, const as_target *target) {
    for (int32_t i = 0; i < plan->device_count; i++) {
        const as_plan_device *device = &plan->devices[i];
        if (device->target.kind == target->kind && device->target.arch == target->arch &&
            strcmp(device->identity.name, name) == 0) {
            return device;
        }
    }
    return NULL;
}

as_status as_plan_device_reset(as_plan *plan, as_plan_device *device, const as_identity *identity,
                               const as_target *target, as_error *error) {
    as_identity copy = *identity;
    as_group_timing *group_timings = AS_NEW(&plan->arena, as_group_timing, (size_t)plan->group_count);
    if (!group_timings || !copy_string(plan, &copy.name) || !copy_string(plan, &copy.driver) ||
        !copy_string(plan, &copy.compiler) || !copy_string(plan, &copy.cudnn) ||
        !copy_string(plan, &copy.kernels)) {
        return as_fail_memory(error);
    }
    *device = (as_plan_device){.identity = copy, .target = *target, .group_timings = group_timings};
    return AS_OK;
}

as_status as_plan_device_for(as_plan *plan, const as_identity *identity, const as_target *target,
                             as_plan_device **out, as_error *error) {
    const as_plan_device *known = as_plan_find_device(plan, identity->name, target);
    if (known) {
        *out = &plan->devices[known - plan->devices];
        return AS_OK;
    }
    if (plan->device_count == AS_MAX_PLAN_DEVICES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "/devices", "a plan may hold at most %d devices",
                       AS_MAX_PLAN_DEVICES);
    }
    as_plan_device fresh;
    AS_TRY(as_plan_device_reset(plan, &fresh, identity, target, error));
    *out = AS_APPEND(&plan->arena, plan->devices, plan->device_count);
    if (!*out) {
        return as_fail_memory(error);
    }
    **out = fresh;
    return AS_OK;
}

static int compare_integers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

int as_plan_variant_compare(const as_plan_variant *a, const as_plan_variant *b) {
    int order = strcmp(a->family, b->family);
    order = order ? order : compare_integers(a->kwarg_count, b->kwarg_count);
    for (int32_t i = 0; !order && i < a->kwarg_count; i++) {
        order = strcmp(a->kwargs[i].name, b->kwargs[i].name);
        order = order ? order : compare_integers(a->kwargs[i].value, b->kwargs[i].value);
    }
    order = order ? order : compare_integers(a->num_warps, b->num_warps);
    return order ? order : compare_integers(a->num_stages, b->num_stages);
}

static uint64_t variant_key(const as_plan_variant *variant) {
    uint64_t key =
        as_hash_string((uint64_t)variant->num_warps << 32 | (uint32_t)variant->num_stages, variant->family);
    for (int32_t i = 0; i < variant->kwarg_count; i++) {
        key = as_hash_word(as_hash_string(key, variant->kwargs[i].name), (uint64_t)variant->kwargs[i].value);
    }
    return key;
}

as_status as_plan_add_variant(as_plan *plan, as_plan_device *device, const as_plan_variant *variant,
                              int32_t *out, as_error *error) {
    uint64_t key = variant_key(variant);
    *out = as_map_get(&device->variant_map, key);
    if (*out != AS_NONE && as_plan_variant_compare(&device->variants[*out], variant) != 0) {
        /*
         * A 64-bit collision does not happen by chance. It is refused, since a file full of colliding
         * variants would take quadratic time to read.
         */
        return as_fail(error, AS_UNSUPPORTED_PLAN, "/devices",
                       "a variant of %s has the 64-bit hash of variant %d", variant->family, *out);
    }
    if (*out != AS_NONE) {
        return AS_OK;
    }
    as_plan_variant copy = *variant;
    copy.kwargs = AS_NEW(&plan->arena, as_named_integer, (size_t)copy.kwarg_count);
    bool copied = copy.kwargs && copy_string(plan, &copy.family);
    for (int32_t i = 0; copied && i < copy.kwarg_count; i++) {
        copy.kwargs[i] = variant->kwargs[i];
        copied = copy_string(plan, &copy.kwargs[i].name);
    }
    if (!copied || !as_map_reserve(&plan->arena, &device->variant_map, 1) ||
        !as_arena_grow(&plan->arena, &device->variants, (size_t)device->variant_count,
                       sizeof *device->variants)) {
        return as_fail_memory(error);
    }
    *out = device->variant_count++;
    device->variants[*out] = copy;
    as_map_put(&device->variant_map, key, *out);
    return AS_OK;
}

static bool policy_is_valid(const as_policy *policy) {
    return policy->grid_target >= 1 && policy->grid_target <= AS_MAX_GRID && policy->split >= 1 &&
           policy->split <= AS_MAX_SPLIT;
}

as_status as_plan_add_policy(as_plan *plan, as_plan_device *device, as_plan_policy policy, int32_t *out,
                             as_error *error) {
    if (!policy_is_valid(&policy.policy)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "policy",
                       "the grid target %" PRId64 " must be from 1 to 2^27, and the split %" PRId64
                       " from 1 to %d",
                       policy.policy.grid_target, policy.policy.split, AS_MAX_SPLIT);
    }
    *out = as_map_get(&device->policy_map, as_policy_key(&policy));
    if (*out != AS_NONE) {
        return AS_OK;
    }
    if (!as_map_reserve(&plan->arena, &device->policy_map, 1) ||
        !as_arena_grow(&plan->arena, &device->policies, (size_t)device->policy_count,
                       sizeof *device->policies)) {
        return as_fail_memory(error);
    }
    *out = device->policy_count++;
    device->policies[*out] = policy;
    as_map_put(&device->policy_map, as_policy_key(&policy), *out);
    return AS_OK;
}

const as_tuning *as_plan_tuning(const as_plan *plan, const as_plan_device *device, int32_t layer,
                                int32_t group) {
    int32_t twin = plan->network->layers[layer].twin;
    int32_t index = device ? as_map_get(&device->tuning_map, as_tuning_key(twin, group)) : AS_NONE;
    return index == AS_NONE || device->tunings[index].timing_count == 0 ? NULL : &device->tunings[index];
}

as_status as_plan_add_tuning(as_plan *plan, as_plan_device *device, int32_t layer, int32_t group,
                             as_tuning **out, as_error *error) {
    int32_t index = as_map_get(&device->tuning_map, as_tuning_key(layer, group));
    if (index == AS_NONE) {
        if (!as_map_reserve(&plan->arena, &device->tuning_map, 1) ||
            !as_arena_grow(&plan->arena, &device->tunings, (size_t)device->tuning_count,
                           sizeof *device->tunings)) {
            return as_fail_memory(error);
        }
        index = device->tuning_count++;
        device->tunings[index] = (as_tuning){.layer = layer, .group = group, .winner = AS_NONE};
        as_map_put(&device->tuning_map, as_tuning_key(layer, group), index);
    }
    *out = &device->tunings[index];
    return AS_OK;
}

static as_timing *find_timing(const as_tuning *tuning, int32_t variant, int32_t policy) {
    for (int32_t i = 0; i < tuning->timing_count; i++) {
        if (tuning->timings[i].variant == variant && tuning->timings[i].policy == policy) {
            return &tuning->timings[i];
        }
    }
    return NULL;
}

int32_t as_tuning_best(const as_tuning *tuning, int32_t except) {
    int32_t best = AS_NONE;
    for (int32_t i = 0; i < tuning->timing_count; i++) {
        const as_timing *timing = &tuning->timings[i];
        if (i != except && !timing->failure && (best == AS_NONE || timing->us < tuning->timings[best].us)) {
            best = i;
        }
    }
    return best;
}

static as_status make_room(as_plan *plan, as_tuning *tuning, as_error *error) {
    if (tuning->timing_count == AS_MAX_TIMINGS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, plan->network->layers[tuning->layer].name,
                       "a layer may have at most %d candidates in a group", AS_MAX_TIMINGS);
    }
    if (tuning->timing_count < tuning->timing_capacity) {
        return AS_OK;
    }
    int32_t capacity = 2 * tuning->timing_count + 4;
    as_timing *timings = AS_NEW(&plan->arena, as_timing, (size_t)capacity);
    if (!timings) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < tuning->timing_count; i++) {
        timings[i] = tuning->timings[i];
    }
    tuning->timings = timings;
    tuning->timing_capacity = capacity;
    return AS_OK;
}

as_status as_tuning_append(as_plan *plan, as_plan_device *device, as_tuning *tuning, const as_timing *timing,
                           as_error *error) {
    int32_t shared_count = device->shared_timing_count + plan->twin_counts[tuning->layer];
    if (shared_count > AS_MAX_DEVICE_TIMINGS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "/devices",
                       "a device may have at most 2^24 candidates over all groups and layers, "
                       "identical layers included");
    }
    as_timing copy = *timing;
    if (copy.failure && !copy_string(plan, &copy.failure)) {
        return as_fail_memory(error);
    }
    AS_TRY(make_room(plan, tuning, error));
    if (!copy.failure && (tuning->winner == AS_NONE || copy.us < tuning->timings[tuning->winner].us)) {
        tuning->winner = tuning->timing_count;
    }
    tuning->timings[tuning->timing_count++] = copy;
    device->shared_timing_count = shared_count;
    return AS_OK;
}

/* Adds or replaces the timing with these ids. */
static as_status put_timing(as_plan *plan, as_plan_device *device, as_tuning *tuning, as_timing timing,
                            as_error *error) {
    as_timing *known = find_timing(tuning, timing.variant, timing.policy);
    if (!known) {
        return as_tuning_append(plan, device, tuning, &timing, error);
    }
    if (timing.failure && !copy_string(plan, &timing.failure)) {
        return as_fail_memory(error);
    }
    *known = timing;
    tuning->winner = as_tuning_best(tuning, AS_NONE);
    return AS_OK;
}

/* The kwarg that is 0 in a variant with long indices. In others it is absent, or 1. */
static const char narrow_key[] = "NARROW";

/* `kwargs` is room for AS_MAX_KWARGS. */
static as_plan_variant name_variant(const as_variant *variant, as_named_integer *kwargs) {
    const as_family *family = variant->family;
    as_plan_variant named = {family->name, variant->num_warps, variant->num_stages, kwargs, 0};
    for (int32_t i = 0; i < AS_MAX_PARAMETERS && family->parameters[i]; i++) {
        as_plan_variant_insert(&named, family->parameters[i], variant->values[i]);
    }
    if (variant->has_long_indices) {
        as_plan_variant_insert(&named, narrow_key, 0);
    }
    return named;
}

void as_plan_variant_insert(as_plan_variant *variant, const char *name, int64_t value) {
    int32_t at = variant->kwarg_count++;
    for (; at > 0 && strcmp(variant->kwargs[at - 1].name, name) > 0; at--) {
        variant->kwargs[at] = variant->kwargs[at - 1];
    }
    variant->kwargs[at] = (as_named_integer){name, value};
}

const as_timing *as_plan_timing(const as_plan *plan, const as_plan_device *device, int32_t layer,
                                int32_t group, const as_variant *variant, const as_policy *policy) {
    const as_tuning *tuning = as_plan_tuning(plan, device, layer, group);
    if (!tuning || !policy_is_valid(policy)) {
        return NULL;
    }
    as_named_integer kwargs[AS_MAX_KWARGS];
    as_plan_variant named = name_variant(variant, kwargs);
    return find_timing(tuning, as_map_get(&device->variant_map, variant_key(&named)),
                       as_map_get(&device->policy_map, as_policy_key(&(as_plan_policy){group, *policy})));
}

/* False if it is no time. */
static bool keep_time(double us, double *out) {
    *out = fabs(round(us * 1e3) / 1e3);
    return us >= 0 && us <= AS_MAX_TIME_US;
}

as_status as_plan_record(as_plan *plan, as_plan_device *device, int32_t layer, int32_t group,
                         const as_variant *variant, const as_policy *policy, const as_timing *timing,
                         as_error *error) {
    as_timing kept = {.failure = timing->failure};
    bool valid =
        timing->failure || (keep_time(timing->us, &kept.us) && keep_time(timing->spread_us, &kept.spread_us));
    for (int i = 0; !timing->failure && i < AS_MAX_SAMPLES; i++) {
        valid &= keep_time(timing->sample_us[i], &kept.sample_us[i]);
    }
    if (!valid || layer < 0 || layer >= plan->network->layer_count || group < 0 ||
        group >= plan->group_count) {
        return as_fail(error, AS_INVALID_ARGUMENT, "timing",
                       "layer %d and group %d must be in the plan, and times must be from 0 to 1e12", layer,
                       group);
    }
    as_named_integer kwargs[AS_MAX_KWARGS];
    as_plan_variant named = name_variant(variant, kwargs);
    as_tuning *tuning;
    AS_TRY(as_plan_add_variant(plan, device, &named, &kept.variant, error));
    AS_TRY(as_plan_add_policy(plan, device, (as_plan_policy){group, *policy}, &kept.policy, error));
    AS_TRY(as_plan_add_tuning(plan, device, plan->network->layers[layer].twin, group, &tuning, error));
    return put_timing(plan, device, tuning, kept, error);
}

static const as_named_integer *find_kwarg(const as_plan_variant *stored, const char *name) {
    for (int32_t i = 0; i < stored->kwarg_count; i++) {
        if (strcmp(stored->kwargs[i].name, name) == 0) {
            return &stored->kwargs[i];
        }
    }
    return NULL;
}

bool as_plan_variant_bind(const as_plan_variant *stored, as_variant *out) {
    const as_family *family = as_family_find(stored->family);
    *out = (as_variant){.family = family, .num_warps = stored->num_warps, .num_stages = stored->num_stages};
    if (!family) {
        return false;
    }
    int32_t count = 0;
    for (; count < AS_MAX_PARAMETERS && family->parameters[count]; count++) {
        const as_named_integer *kwarg = find_kwarg(stored, family->parameters[count]);
        if (!kwarg || kwarg->value != (int32_t)kwarg->value) {
            return false;
        }
        out->values[count] = (int32_t)kwarg->value;
    }
    const as_named_integer *narrow = family->offers_long_indices ? find_kwarg(stored, narrow_key) : NULL;
    if (narrow && (narrow->value == 0 || narrow->value == 1)) {
        out->has_long_indices = narrow->value == 0;
        count++;
    }
    return count == stored->kwarg_count;
}

bool as_timing_is_offered(const as_plan_device *device, const as_layer *layer, const as_timing *timing) {
    as_variant variant;
    return as_plan_variant_bind(&device->variants[timing->variant], &variant) &&
           (variant.family == &as_family_cudnn || (variant.family->role != AS_FAMILY_REFERENCE &&
                                                   as_variant_is_offered(&variant, layer, &device->target)));
}
