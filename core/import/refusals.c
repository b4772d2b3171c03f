#include "core/import/refusals.h"

#include <string.h>

#include "core/base/hash.h"
#include "core/base/text.h"

enum {
    MAX_TEXT_BYTES = 255,
    MAX_KINDS = 64,
    NAMED_NODES = 4
};

static bool copy_text(as_arena *arena, const char **text) {
    size_t bytes = 0;
    while (bytes < MAX_TEXT_BYTES && (*text)[bytes]) {
        bytes++;
    }
    while (bytes > 0 && ((*text)[bytes] & 0xC0) == 0x80) {
        bytes--;
    }
    *text = as_arena_string(arena, *text, bytes);
    return *text != NULL;
}

static uint64_t hash_of(as_refusal refusal) {
    return as_hash_string(as_hash_string(as_hash_string(0, refusal.op), refusal.name), refusal.reason);
}

bool as_refusals_add(as_refusals *refusals, as_refusal refusal) {
    as_arena *arena = &refusals->arena;
    if (!copy_text(arena, &refusal.op) || !copy_text(arena, &refusal.name) ||
        !copy_text(arena, &refusal.reason) || !as_map_reserve(arena, &refusals->places, 1)) {
        return false;
    }
    as_refusal *added = AS_APPEND(arena, refusals->items, refusals->count);
    if (added) {
        *added = refusal;
    }
    if (added && as_map_get(&refusals->places, hash_of(refusal)) < 0) {
        as_map_put(&refusals->places, hash_of(refusal), refusals->count - 1);
    }
    return added != NULL;
}

bool as_refusals_merge(as_refusals *refusals, const as_refusals *more) {
    bool fits = true;
    for (int32_t i = 0; fits && i < more->count; i++) {
        fits = as_map_get(&refusals->places, hash_of(more->items[i])) >= 0 ||
               as_refusals_add(refusals, more->items[i]);
    }
    return fits;
}

/* The refusals of one operator for one reason. */
typedef struct kind {
    const as_refusal *first[NAMED_NODES];
    int32_t count;
} kind;

static int32_t gather_kinds(const as_refusals *refusals, kind *kinds) {
    int32_t count = 0;
    for (const as_refusal *item = refusals->items; item < refusals->items + refusals->count; item++) {
        int32_t i = 0;
        while (i < count && (strcmp(kinds[i].first[0]->op, item->op) != 0 ||
                             strcmp(kinds[i].first[0]->reason, item->reason) != 0)) {
            i++;
        }
        if (i == MAX_KINDS) {
            continue;
        }
        count += i == count;
        if (kinds[i].count < NAMED_NODES) {
            kinds[i].first[kinds[i].count] = item;
        }
        kinds[i].count++;
    }
    return count;
}

static void describe(const kind *own, int32_t most_names, as_text *text) {
    int32_t named = own->count < most_names ? own->count : most_names;
    as_text_print(text, "%s", own->first[0]->op);
    for (int32_t j = 0; j < named; j++) {
        as_text_print(text, "%s \"%s\"", j ? "," : " at", own->first[j]->name);
    }
    if (named > 0 && named < own->count) {
        as_text_print(text, " and %d more", own->count - named);
    }
    if (named > 0 && *own->first[0]->reason) {
        as_text_print(text, " (%s)", own->first[0]->reason);
    }
}

as_status as_refusals_report(const as_refusals *refusals, as_error *error) {
    kind kinds[MAX_KINDS] = {0};
    int32_t kind_count = gather_kinds(refusals, kinds);
    as_text text = {0};
    for (int32_t most_names = NAMED_NODES; most_names >= 0; most_names--) {
        as_text_release(&text);
        as_text_print(&text, "the model has %d unsupported node%s", refusals->count,
                      refusals->count == 1 ? "" : "s");
        for (int32_t i = 0; i < kind_count; i++) {
            as_text_print(&text, "%s", i ? "; " : ": ");
            describe(&kinds[i], most_names, &text);
        }
        if (text.failed || text.bytes < sizeof error->message) {
            break;
        }
    }
    as_status status = text.failed ? as_fail_memory(error)
                                   : as_fail(error, AS_UNSUPPORTED, refusals->items[0].name, "%s", text.data);
    as_text_release(&text);
    return status;
}
