/* Arithmetic on sizes. Results are in canonical form, and as simple as the proofs allow. */
#ifndef AS_SIZES_SIZES_H
#define AS_SIZES_SIZES_H

#include "core/sizes/proofs.h"

as_size as_add(as_sizes *sizes, as_size a, as_size b);
as_size as_sub(as_sizes *sizes, as_size a, as_size b);
as_size as_mul(as_sizes *sizes, as_size a, as_size b);
/* All three give 0 if b is 0. */
as_size as_div_down(as_sizes *sizes, as_size a, as_size b);
as_size as_div_up(as_sizes *sizes, as_size a, as_size b);
as_size as_div_toward_zero(as_sizes *sizes, as_size a, as_size b);
/* a - b * floor(a / b), which has the sign of b. */
as_size as_mod(as_sizes *sizes, as_size a, as_size b);
as_size as_lesser(as_sizes *sizes, as_size a, as_size b);
as_size as_greater(as_sizes *sizes, as_size a, as_size b);

/* Conditions are sizes that are 1 or 0. */
as_size as_is_equal(as_sizes *sizes, as_size a, as_size b);
as_size as_is_less(as_sizes *sizes, as_size a, as_size b);
as_size as_not(as_sizes *sizes, as_size condition);
as_size as_select(as_sizes *sizes, as_size condition, as_size yes, as_size no);

/* An operation from AS_EXPR_REAL on. b is 0 for those of one operand. */
as_size as_real_op(as_sizes *sizes, as_expr_op op, as_size a, as_size b);

/* Finds q with a == q * b at all sizes, if their forms show one. */
bool as_try_divide(as_sizes *sizes, as_size a, as_size b, as_size *quotient);

#endif
