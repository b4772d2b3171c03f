/*
 * Questions about sizes. "True" is proved for every call that satisfies the rules so far. "False" only means
 * that no proof was found, so a caller must then do what is right either way. A question never adds a rule.
 */
#ifndef AS_SIZES_PROOFS_H
#define AS_SIZES_PROOFS_H

#include "core/sizes/table.h"

bool as_proves_equal(as_sizes *sizes, as_size a, as_size b);
bool as_proves_at_most(as_sizes *sizes, as_size a, as_size b);
bool as_proves_less(as_sizes *sizes, as_size a, as_size b);
/* The constant that the size is proved to be, or else the size. */
as_size as_settled(as_sizes *sizes, as_size size);
/* The largest power of two up to `most`, itself one, that always divides the size. */
int64_t as_proved_factor(const as_sizes *sizes, as_size size, int64_t most);

/* From now on, proofs may rely on a <= b, or on a == b. Only a rule can make that true: see rules.h. */
void as_assume_at_most(as_sizes *sizes, as_size a, as_size b);
void as_assume_equal(as_sizes *sizes, as_size a, as_size b);

#endif
