/*
 * What changed between two plans. Times are compared only where they mean the same: for layers that are the
 * same or have the same name, in groups that were timed at the same sizes.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/plan/internal.h"
#include "core/report/query.h"

enum {
    BEFORE,
    AFTER
};

enum {
    MAX_CHANGES = 1 << 20
};

typedef struct change {
    int32_t variant;
    const as_plan_device *devices[2];
    int32_t layers[2]; /* AS_NONE for the whole network */
    int32_t groups[2];
    const as_timing *winners[2];
    double us[2];   /* negative where there is no time */
    double percent; /* infinite if a time was lost or gained */
    int32_t position;
    bool winner_changed;
} change;

typedef struct comparison {
    as_query *query;
    const as_plan *plans[2]; /* of the variant at hand */
    int32_t variant;
    int32_t *layer_partners, *group_partners; /* in the later plan, or AS_NONE */
    double limit_percent;
    change *changes;
    int32_t change_count;
    int32_t compared, changed_winners, lost, gained, regressions;
    double total_us[2];
} comparison;

static void put_note(comparison *c, const char *what, const char *before, const char *after) {
    as_text note = {0};
    as_text_print(&note, "%s: %s -> %s", what, *before ? before : "none", *after ? after : "none");
    c->query->out->text->failed |= note.failed;
    if (strcmp(before, after) != 0) {
        as_json_put_string(c->query->out, NULL, note.data);
    }
    as_text_release(&note);
}

static void put_kernels_note(comparison *c, const as_identity *before, const as_identity *after) {
    as_text note = {0};
    as_text_print(&note, "changed kernels: ");
    size_t start_bytes = note.bytes;
    as_list_changed_kernels(before, after, &note);
    c->query->out->text->failed |= note.failed;
    if (note.bytes > start_bytes) {
        as_json_put_string(c->query->out, NULL, note.data);
    }
    as_text_release(&note);
}

/* Layers may share a name, so each also counts those of its name before it. `seen` is by first layer. */
static uint64_t next_name_key(const as_map *by_name, int32_t *seen, const char *name) {
    int32_t first = as_map_get(by_name, as_hash_string(0, name));
    return as_hash_string(first == AS_NONE ? 0 : (uint64_t)seen[first]++, name);
}

static as_status pair_layers(comparison *c) {
    const as_network *before = c->plans[BEFORE]->network;
    const as_network *after = c->plans[AFTER]->network;
    bool same = before->fingerprint == after->fingerprint && before->layer_count == after->layer_count;
    as_arena *scratch = &c->query->scratch;
    as_map by_name = {0};
    c->layer_partners = AS_NEW(scratch, int32_t, (size_t)before->layer_count);
    int32_t *seen = AS_NEW(scratch, int32_t, (size_t)after->layer_count);
    if (!c->layer_partners || !seen || !as_map_reserve(scratch, &by_name, (uint32_t)after->layer_count)) {
        return as_fail_memory(c->query->error);
    }
    for (int32_t i = 0; i < after->layer_count; i++) {
        seen[i] = 1;
        uint64_t key = next_name_key(&by_name, seen, after->layers[i].name);
        if (as_map_get(&by_name, key) == AS_NONE) {
            as_map_put(&by_name, key, i);
        }
    }
    memset(seen, 0, (size_t)after->layer_count * sizeof *seen);
    for (int32_t i = 0; i < before->layer_count; i++) {
        c->layer_partners[i] =
            same ? i : as_map_get(&by_name, next_name_key(&by_name, seen, before->layers[i].name));
    }
    if (before->is_ragged != after->is_ragged && c->variant == 0) {
        as_json_put_string(c->query->out, NULL, "only one plan is for ragged batches, so no times compare");
    } else if (!same && c->variant == 0) {
        as_json_put_string(c->query->out, NULL, "the networks differ, so their layers are matched by name");
    }
    return AS_OK;
}

static as_status pair_groups(comparison *c) {
    const as_plan *before = c->plans[BEFORE];
    const as_plan *after = c->plans[AFTER];
    bool all_paired = true;
    c->group_partners = AS_NEW(&c->query->scratch, int32_t, (size_t)before->group_count);
    if (!c->group_partners) {
        return as_fail_memory(c->query->error);
    }
    for (int32_t group = 0; group < before->group_count; group++) {
        const as_group_samples *samples = &before->samples[group];
        int32_t partner = as_plan_group(after, samples->axes[0]);
        bool same = samples->count > 0 && as_samples_equal(samples, &after->samples[partner]);
        c->group_partners[group] = same ? partner : AS_NONE;
        all_paired = all_paired && (same || samples->count == 0);
    }
    if (!all_paired && c->variant == 0) {
        as_json_put_string(
            c->query->out, NULL,
            "the ranges or buckets differ: a group that is now timed at other sizes counts as lost");
    }
    return AS_OK;
}

static double network_us(const as_plan_device *device, int32_t group) {
    const as_group_timing *timing = &device->group_timings[group];
    double us = timing->parallel_us > 0 ? fmin(timing->serial_us, timing->parallel_us) : timing->serial_us;
    return us > 0 ? us : -1;
}

static void find_times(const comparison *c, change *entry) {
    bool whole = entry->layers[BEFORE] == AS_NONE;
    for (int side = BEFORE; side <= AFTER; side++) {
        entry->us[side] = -1;
        if (!entry->devices[side] || entry->groups[side] == AS_NONE) {
            continue;
        }
        if (whole) {
            entry->us[side] = network_us(entry->devices[side], entry->groups[side]);
        } else if (entry->layers[side] != AS_NONE) {
            entry->winners[side] = as_plan_winner(c->plans[side], entry->devices[side], entry->layers[side],
                                                  entry->groups[side]);
            entry->us[side] = entry->winners[side] ? entry->winners[side]->us : -1;
        }
    }
}

static bool winners_differ(const change *entry) {
    return entry->winners[BEFORE] && entry->winners[AFTER] &&
           strcmp(as_timing_label(entry->devices[BEFORE], entry->winners[BEFORE]).text,
                  as_timing_label(entry->devices[AFTER], entry->winners[AFTER]).text) != 0;
}

static as_status compare(comparison *c, change entry) {
    const double least_us = 1e-3;
    find_times(c, &entry);
    bool had = entry.us[BEFORE] >= 0;
    bool has = entry.us[AFTER] >= 0;
    entry.winner_changed = winners_differ(&entry);
    entry.percent = had ? INFINITY : -INFINITY;
    if (had && has) {
        entry.percent =
            round((entry.us[AFTER] - entry.us[BEFORE]) / fmax(entry.us[BEFORE], least_us) * 1e8) / 1e6;
        c->compared++;
        c->total_us[BEFORE] += entry.layers[BEFORE] == AS_NONE ? 0 : entry.us[BEFORE];
        c->total_us[AFTER] += entry.layers[BEFORE] == AS_NONE ? 0 : entry.us[AFTER];
    }
    if (entry.us[BEFORE] == entry.us[AFTER] && !entry.winner_changed) {
        return AS_OK;
    }
    c->changed_winners += entry.winner_changed;
    c->lost += had && !has;
    c->gained += has && !had;
    c->regressions += entry.percent > c->limit_percent;
    if (c->change_count == MAX_CHANGES) {
        return as_fail(c->query->error, AS_LIMIT_EXCEEDED, "", "a comparison may find at most 2^20 changes");
    }
    entry.position = c->change_count;
    entry.variant = c->variant;
    change *added = AS_APPEND(&c->query->scratch, c->changes, c->change_count);
    if (!added) {
        return as_fail_memory(c->query->error);
    }
    *added = entry;
    return AS_OK;
}

static void put_device_notes(comparison *c, const as_plan_device *before, const as_plan_device *after) {
    put_note(c, "device", before ? before->identity.name : "", after ? after->identity.name : "");
    if (before && after) {
        put_note(c, "driver", before->identity.driver, after->identity.driver);
        put_note(c, "compiler", before->identity.compiler, after->identity.compiler);
        put_note(c, "cuDNN", before->identity.cudnn, after->identity.cudnn);
        put_kernels_note(c, &before->identity, &after->identity);
    }
}

/* Either device may be NULL. */
static as_status compare_devices(comparison *c, const as_plan_device *before, const as_plan_device *after) {
    const as_plan *plan = c->plans[BEFORE];
    if (c->variant == 0) {
        put_device_notes(c, before, after);
    }
    for (int32_t layer = AS_NONE; layer < plan->network->layer_count; layer++) {
        if (layer != AS_NONE && plan->network->layers[layer].twin != layer) {
            continue;
        }
        int32_t partner = layer == AS_NONE ? AS_NONE : c->layer_partners[layer];
        for (int32_t group = 0; group < plan->group_count; group++) {
            if (plan->samples[group].count > 0) {
                AS_TRY(compare(c, (change){.devices = {before, after},
                                           .layers = {layer, partner},
                                           .groups = {group, c->group_partners[group]}}));
            }
        }
    }
    return AS_OK;
}

/* Devices pair up by name. Two plans of one device each are compared whatever those are. */
static as_status compare_plans(comparison *c) {
    const as_plan *before = c->plans[BEFORE];
    const as_plan *after = c->plans[AFTER];
    AS_TRY(pair_layers(c));
    AS_TRY(pair_groups(c));
    if (before->device_count == 1 && after->device_count == 1) {
        return compare_devices(c, before->devices, after->devices);
    }
    for (int32_t i = 0; i < before->device_count; i++) {
        const as_plan_device *device = &before->devices[i];
        AS_TRY(
            compare_devices(c, device, as_plan_find_device(after, device->identity.name, &device->target)));
    }
    for (int32_t i = 0; i < after->device_count; i++) {
        const as_plan_device *device = &after->devices[i];
        if (!as_plan_find_device(before, device->identity.name, &device->target)) {
            AS_TRY(compare_devices(c, NULL, device));
        }
    }
    return AS_OK;
}

/* Variants pair up by their places. One that the later plan lacks has lost all its times. */
static as_status compare_variants(comparison *c) {
    const as_plan *after = c->plans[AFTER];
    for (const as_plan *before = c->plans[BEFORE]; before; before = before->next_variant, c->variant++) {
        as_plan untimed = *before;
        untimed.device_count = 0;
        c->plans[BEFORE] = before;
        c->plans[AFTER] = after ? after : &untimed;
        as_status status = compare_plans(c);
        c->plans[AFTER] = NULL;
        AS_TRY(status);
        after = after ? after->next_variant : NULL;
    }
    return AS_OK;
}

static int worst_first(const void *left, const void *right) {
    const change *a = left;
    const change *b = right;
    return a->percent != b->percent ? (a->percent > b->percent ? -1 : 1) : a->position - b->position;
}

static void put_change(const comparison *c, const change *entry) {
    static const char *const keys[2][2] = {{"before", "before_us"}, {"after", "after_us"}};
    const as_plan *plan = as_plan_of_variant(c->query->plan, entry->variant);
    as_json_writer *out = c->query->out;
    int32_t layer = entry->layers[BEFORE];
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    as_json_put_string(out, "device", entry->devices[entry->devices[BEFORE] ? BEFORE : AFTER]->identity.name);
    as_json_put_integer(out, "variant", entry->variant);
    as_json_put_number(out, "layer", layer == AS_NONE ? NAN : (double)layer);
    as_json_put_string(out, "name", layer == AS_NONE ? NULL : plan->network->layers[layer].name);
    as_json_put_integer(out, "group_id", entry->groups[BEFORE]);
    as_json_put_string(out, "group_label", as_group_label(plan, entry->groups[BEFORE]).text);
    for (int side = BEFORE; side <= AFTER; side++) {
        const as_timing *winner = entry->winners[side];
        as_json_put_string(out, keys[side][0],
                           winner ? as_timing_label(entry->devices[side], winner).text : NULL);
        as_json_put_number(out, keys[side][1], entry->us[side] < 0 ? NAN : entry->us[side]);
    }
    as_json_put_rounded(out, "percent", entry->percent, 3);
    as_json_put_boolean(out, "winner_changed", entry->winner_changed);
    as_json_put_boolean(out, "fails", entry->percent > c->limit_percent);
    as_json_close(out);
}

as_status as_query_diff(as_query *query) {
    as_json_writer *out = query->out;
    comparison c = {query, {query->plan, query->documents[1]->plan}, .limit_percent = INFINITY};
    const as_json *limit = as_json_get(query->request, "fail_over_percent");
    if (!as_json_is_absent(limit)) {
        AS_TRY(as_request_fault(as_json_need_number(limit, NULL, 0, 1e9, &c.limit_percent, query->error),
                                query->error));
    }
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_open_array(out, "notes", AS_JSON_LINES);
    AS_TRY(compare_variants(&c));
    as_json_close(out);
    if (c.change_count > 0) {
        qsort(c.changes, (size_t)c.change_count, sizeof *c.changes, worst_first);
    }
    as_json_put_integer(out, "compared", c.compared);
    as_json_put_integer(out, "changed_winners", c.changed_winners);
    as_json_put_integer(out, "lost", c.lost);
    as_json_put_integer(out, "gained", c.gained);
    as_json_put_rounded(out, "total_percent", (c.total_us[AFTER] / c.total_us[BEFORE] - 1) * 100, 3);
    as_json_put_integer(out, "regressions", c.regressions);
    as_json_put_boolean(out, "failed", c.regressions > 0);
    as_json_open_array(out, "changes", AS_JSON_LINES);
    for (int32_t i = 0; i < c.change_count && !as_json_is_full(out); i++) {
        put_change(&c, &c.changes[i]);
    }
    as_json_close(out);
    as_json_close(out);
    return AS_OK;
}
