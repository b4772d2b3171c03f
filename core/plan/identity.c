#include "core/plan/identity.h"

#include <string.h>

#include "core/families/dense/cudnn_family.h"

enum {
    MAX_LISTED_FAMILIES = 256
};

/* The family's word, or the whole text if it has none. */
static const char *find_version(const char *kernels, const char *family, size_t *bytes) {
    size_t name_bytes = strlen(family);
    for (const char *word = kernels; *word; word += *bytes + (word[*bytes] == ' ')) {
        *bytes = strcspn(word, " ");
        if (strncmp(word, family, name_bytes) == 0 && word[name_bytes] == '=') {
            return word;
        }
    }
    *bytes = strlen(kernels);
    return kernels;
}

bool as_family_is_unchanged(const char *family, const as_identity *then, const as_identity *now) {
    if (strcmp(family, as_family_cudnn.name) == 0) {
        return strcmp(then->cudnn, now->cudnn) == 0;
    }
    size_t old_bytes;
    size_t new_bytes;
    const char *old_version = find_version(then->kernels, family, &old_bytes);
    const char *new_version = find_version(now->kernels, family, &new_bytes);
    return old_bytes == new_bytes && memcmp(old_version, new_version, old_bytes) == 0;
}

/* Whether a word of the list starts with these bytes, and if `whole`, ends with them too. */
static bool has_word(const char *list, const char *word, size_t bytes, bool whole) {
    for (const char *at = list; *at; at += strcspn(at, " "), at += *at == ' ') {
        if (strncmp(at, word, bytes) == 0 && (!whole || at[bytes] == ' ' || !at[bytes])) {
            return true;
        }
    }
    return false;
}

void as_list_changed_kernels(const as_identity *a, const as_identity *b, as_text *out) {
    if (!strchr(a->kernels, '=') || !strchr(b->kernels, '=')) {
        as_text_print(out, "%s", strcmp(a->kernels, b->kernels) != 0 ? "all" : "");
        return;
    }
    const char *separator = "";
    for (int side = 0; side < 2; side++) {
        const char *other = side ? a->kernels : b->kernels;
        const char *at = side ? b->kernels : a->kernels;
        for (int words = 0; *at && words < MAX_LISTED_FAMILIES; words++) {
            size_t bytes = strcspn(at, " ");
            size_t name_bytes = strcspn(at, "= ");
            /* A family that both have is named once, from the first side. */
            bool by_name = side && name_bytes < bytes;
            if (!has_word(other, at, by_name ? name_bytes + 1 : bytes, !by_name)) {
                as_text_print(out, "%s%.*s", separator, (int)name_bytes, at);
                separator = ", ";
            }
            at += bytes + (at[bytes] == ' ');
        }
    }
}
