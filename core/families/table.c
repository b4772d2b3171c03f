/* The table of all families. */
#include <string.h>

#include "core/base/error.h"
#include "core/families/family.h"

#define AS_FAMILY(name) extern const as_family as_family_##name;
#include "core/families/families.def"
#undef AS_FAMILY

static const as_family *const families[] = {
#define AS_FAMILY(name) &as_family_##name,
#include "core/families/families.def"
#undef AS_FAMILY
};

int32_t as_family_count(void) {
    return (int32_t)AS_COUNT(families);
}

const as_family *as_family_at(int32_t index) {
    return families[index];
}

const as_family *as_family_find(const char *name) {
    for (size_t i = 0; i < AS_COUNT(families); i++) {
        if (strcmp(families[i]->name, name) == 0) {
            return families[i];
        }
    }
    return NULL;
}
