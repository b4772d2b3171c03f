/*
 * Exporters spell one size in many ways, and a layout is only kept if its sizes are seen to be equal. So
 * expressions are compared by their values at sample sizes. Samples prove nothing, so sizes.c makes a rule of
 * each equality that is relied on: a size at which it fails is refused, never computed wrongly.
 */
#ifndef AS_MODEL_PROBES_H
#define AS_MODEL_PROBES_H

#include "core/model/program.h"

/* Whether they are equal at those of the valid samples whose bits are set, and over a long run of sizes. */
bool as_probes_agree(as_program *program, as_expr a, as_expr b, uint64_t samples);
/* A bit for each sample at which a <= b. */
uint64_t as_probes_in_order(as_program *program, as_expr a, as_expr b);

#endif
