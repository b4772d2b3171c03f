/* The sessions of a network's further variants. The first session owns them and hands calls on to them. */
#include "core/network/variants.h"

#include <string.h>

#include "native/runtime/session/session.h"

as_session **as_session_slot(as_session *first, const as_network *variant) {
    return variant->is_ragged
               ? &first->variants[AS_MAX_NETWORK_VARIANTS + as_variants_index(first->ragged, variant)]
               : &first->variants[as_variants_index(first->network, variant)];
}

static as_status refuse_capture(as_session *session, as_stream stream, as_error *error) {
    bool capturing;
    AS_TRY(session->device->ops->stream_is_capturing(session->device, stream, &capturing, error));
    if (capturing) {
        return as_fail(error, AS_UNSUPPORTED, "stream",
                       "these sizes take a variant of the network that the session has not set up, and it "
                       "cannot do so while the stream is being captured; run them once before the capture");
    }
    return AS_OK;
}

static as_status find_network(as_session *session, const int64_t *axes, as_network **out, as_error *error) {
    const as_network *found = as_variants_find(session->network->next_variant, axes, session->scratch);
    if (!found) {
        AS_TRY(as_variants_evaluate(session->network, axes, session->scratch, &found, error));
    }
    *out = (as_network *)found; /* a session changes only its list of resident weights */
    return AS_OK;
}

as_status as_session_of_variant(as_session *session, as_network *network, const as_stream *stream,
                                as_session **out, as_error *error) {
    as_session **variant = as_session_slot(session, network);
    if (!*variant) {
        AS_TRY(stream ? refuse_capture(session, *stream, error) : AS_OK);
        AS_TRY(as_session_open_variant(session, network, variant, error));
    }
    *out = *variant;
    memcpy((*out)->dispatch->values, session->scratch, (size_t)network->exprs.count * sizeof(int64_t));
    return AS_OK;
}

as_status as_session_find_variant(as_session *session, const int64_t *axes, const as_stream *stream,
                                  as_session **out, as_error *error) {
    as_network *network;
    AS_TRY(find_network(session, axes, &network, error));
    return as_session_of_variant(session, network, stream, out, error);
}

uint64_t as_session_other_arenas(const as_session *session) {
    uint64_t bytes = 0;
    for (int32_t i = 0; i < AS_SESSION_SLOTS; i++) {
        const as_session *other = session->first->variants[i];
        bytes += other && other != session ? other->stats.arena_bytes : 0;
    }
    return bytes;
}
