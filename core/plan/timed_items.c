#include "core/plan/timed_items.h"

#include <string.h>

#include "core/base/integer.h"
#include "core/network/conditions.h"
#include "core/network/ragged.h"

enum {
    MAX_PERIOD = 64 /* how far to look for a size that the network accepts */
};

void as_evaluate_timed_item(const as_network *network, const int64_t *sample, int32_t item, int32_t count,
                            int64_t *values) {
    double part = 1 - 0.5 * item / count;
    int64_t axes[AS_MAX_AXES];
    int32_t longest = AS_NONE;
    memcpy(axes, sample, (size_t)network->axis_count * sizeof *axes);
    for (int32_t i = 0; i < as_item_count_axis(network); i++) {
        bool is_longest =
            as_item_size_axes(network) >> i & 1 && (longest == AS_NONE || axes[i] > axes[longest]);
        longest = is_longest ? i : longest;
    }
    for (int64_t step = 0; longest != AS_NONE && step < MAX_PERIOD; step++) {
        axes[longest] = as_min((int64_t)(part * (double)sample[longest]) + 1 + step, sample[longest]);
        if (as_network_accepts(network, axes, values)) {
            return;
        }
    }
    as_exprs_evaluate(&network->exprs, sample, values);
}
