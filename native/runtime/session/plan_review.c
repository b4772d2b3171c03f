/* What a session says of its plan, which may be from another version, or not fully tuned. */
#include <inttypes.h>
#include <stdio.h>

#include "core/network/variants.h"
#include "native/runtime/session/session.h"

static void count_pairs(const as_session *session, const as_schedule *schedule, as_session_stats *stats) {
    const as_plan_device *section = session->dispatch->options.section;
    const as_stage *stage = &session->network->stages[schedule->stage];
    for (int32_t i = stage->first; i < stage->end; i++) {
        const as_scheduled_layer *layer = &schedule->layers[i];
        if (session->network->layers[i].twin != i) {
            continue;
        }
        if (!layer->from_plan) {
            stats->untuned_pairs++;
            continue;
        }
        stats->tuned_pairs++;
        stats->dated_pairs += !as_family_is_unchanged(layer->choice.variant.family->name, &section->identity,
                                                      &session->device->identity);
    }
}

static void write_note(const as_session_stats *stats, bool is_recompiled, as_text *note) {
    uint64_t pairs = stats->tuned_pairs + stats->untuned_pairs;
    if (is_recompiled) {
        as_text_print(note, "the model is compiled otherwise than in the plan; ");
    }
    if (stats->untuned_pairs > 0) {
        as_text_print(note,
                      "the cost model chooses for %" PRIu64 " of %" PRIu64 " pairs of layer and group; ",
                      stats->untuned_pairs, pairs);
    }
    if (stats->dated_pairs > 0) {
        as_text_print(note, "the kernels of %" PRIu64 " winners have changed since they were timed; ",
                      stats->dated_pairs);
    }
    if (note->bytes > 0) {
        as_text_print(note, "tuning again times only what is new");
    }
}

as_status as_session_review_plan(as_session *session, const as_plan *given, as_error *error) {
    as_session_stats *stats = &session->stats;
    for (int32_t i = 0; i < AS_SESSION_SLOTS; i++) {
        const as_session *variant = session->variants[i];
        bool is_planned = variant && variant->dispatch->options.plan;
        for (int32_t j = 0; is_planned && j < variant->network->stage_count * session->plan->group_count;
             j++) {
            if (variant->dispatch->by_group[j]) {
                count_pairs(variant, variant->dispatch->by_group[j], stats);
            }
        }
    }
    as_text note = {0};
    write_note(stats, !as_variants_are_alike(given->network, session->plan->network), &note);
    snprintf(stats->plan_note, sizeof stats->plan_note, "%s", note.data ? note.data : "");
    as_status status = note.failed ? as_fail_memory(error) : AS_OK;
    as_text_release(&note);
    return status;
}
