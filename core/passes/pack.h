#ifndef AS_PASSES_PACK_H
#define AS_PASSES_PACK_H

#include "core/ir/host.h"

/*
 * Writes a walk's elements as `dtype`, times the scale of `conv` unless that is NULL. False if one is too
 * large for f16.
 */
bool as_pack_constant(const as_literal *literal, as_walk walk, const as_ir_step *conv, as_dtype dtype,
                      void *data);

#endif
