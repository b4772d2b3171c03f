#include "core/model/refusals.h"

#include <stdio.h>
#include <string.h>

#include "core/base/text.h"

void as_refusals_add(as_refusals *refusals, const as_graph_node *node, const char *reason) {
    struct as_refusal added = {.op = node->op};
    size_t bytes = strlen(reason);
    while (bytes >= sizeof added.reason || (reason[bytes] & 0xC0) == 0x80) {
        bytes--;
    }
    memcpy(added.reason, reason, bytes);
    int32_t i = 0;
    while (i < refusals->kind_count && (strcmp(refusals->kinds[i].op, added.op) != 0 ||
                                        strcmp(refusals->kinds[i].reason, added.reason) != 0)) {
        i++;
    }
    refusals->node_count++;
    if (i == AS_MAX_REFUSAL_KINDS) {
        return;
    }
    if (i == refusals->kind_count) {
        refusals->kinds[refusals->kind_count++] = added;
    }
    struct as_refusal *kind = &refusals->kinds[i];
    if (kind->count < AS_NAMED_NODES) {
        kind->nodes[kind->count] = node->name;
    }
    kind->count++;
}

static void describe(const as_refusals *refusals, int32_t most_names, as_text *text) {
    as_text_print(text, "the model has %d unsupported node%s", refusals->node_count,
                  refusals->node_count == 1 ? "" : "s");
    for (int32_t i = 0; i < refusals->kind_count; i++) {
        const struct as_refusal *kind = &refusals->kinds[i];
        as_text_print(text, "%s %s", i ? ";" : ":", kind->op);
        int32_t named = kind->count < most_names ? kind->count : most_names;
        for (int32_t j = 0; j < named; j++) {
            as_text_print(text, "%s \"%s\"", j ? "," : " at", kind->nodes[j]);
        }
        if (named > 0 && named < kind->count) {
            as_text_print(text, " and %d more", kind->count - named);
        }
        if (named > 0 && *kind->reason) {
            as_text_print(text, " (%s)", kind->reason);
        }
    }
}

as_status as_refusals_report(const as_refusals *refusals, as_error *error) {
    as_text text = {0};
    for (int32_t most_names = AS_NAMED_NODES; most_names >= 0; most_names--) {
        as_text_release(&text);
        describe(refusals, most_names, &text);
        if (text.bytes < sizeof error->message) {
            break;
        }
    }
    as_status status = text.failed
                           ? as_fail_memory(error)
                           : as_fail(error, AS_UNSUPPORTED, refusals->kinds[0].nodes[0], "%s", text.data);
    as_text_release(&text);
    return status;
}
