#include "native/runtime/ragged_form.h"

#include <pthread.h>

#include "core/network/ragged_form.h"
#include "native/system/lock.h"

/* Guards every network's `ragged`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

as_status as_ragged_form(const as_network *network, as_network **out, as_error *error) {
    as_network **ragged = &((as_network *)network)->ragged;
    as_lock(&lock);
    as_status status = *ragged ? AS_OK : as_network_make_ragged(network, ragged, error);
    *out = *ragged;
    as_unlock(&lock);
    return status;
}

as_status as_form_for_plan(const as_network *network, const as_plan *plan, const as_network **out,
                           as_error *error) {
    as_network *ragged = NULL;
    if (plan->network->is_ragged && !network->is_ragged) {
        AS_TRY(as_ragged_form(network, &ragged, error));
    }
    *out = ragged ? ragged : network;
    return AS_OK;
}
