/* Finds a kind of layer by the name that plans give it. */
#include <string.h>

#include "core/base/error.h"
#include "core/network/network.h"

#define AS_LAYER_KIND(kind) extern const as_layer_kind kind;
#include "core/ops/layers.def"
#undef AS_LAYER_KIND

static const as_layer_kind *const kinds[] = {
#define AS_LAYER_KIND(kind) &(kind),
#include "core/ops/layers.def"
#undef AS_LAYER_KIND
};

const as_layer_kind *as_layer_kind_find(const char *name) {
    for (size_t i = 0; i < AS_COUNT(kinds); i++) {
        if (strcmp(kinds[i]->name, name) == 0) {
            return kinds[i];
        }
    }
    return NULL;
}
