/* A network with its further variants. A call takes the first whose rules hold. */
#ifndef AS_NETWORK_VARIANTS_H
#define AS_NETWORK_VARIANTS_H

#include "core/network/network.h"

/* The most expressions that a variant has, which is the room that `values` needs below. */
int32_t as_variants_expr_count(const as_network *first);

/* The variant that takes the call, with its expressions in `values`, or NULL. */
const as_network *as_variants_find(const as_network *first, const int64_t *axes, int64_t *values);

/*
 * The same with as_network_evaluate's error if there is none. It gives the rule of the first variant that the
 * sizes break, and the nearest sizes that any variant takes.
 */
as_status as_variants_evaluate(const as_network *first, const int64_t *axes, int64_t *values,
                               const as_network **out, as_error *error);

/* The same from just the axes that a caller gives: the first variant whose first stage can run. */
as_status as_variants_evaluate_given(const as_network *first, const int64_t *axes, int64_t *values,
                                     const as_network **out, as_error *error);

/* The variant's place in the list, from 0. For NULL, how many there are. */
int32_t as_variants_index(const as_network *first, const as_network *variant);

/* Whether the two lists are compiled alike, as far as their fingerprints tell. */
bool as_variants_are_alike(const as_network *a, const as_network *b);

/* Whether the input's elements are axes, so that no layer reads it. */
bool as_input_steers(const as_network *network, int32_t input);

#endif
