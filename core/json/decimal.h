/* Numbers as text, the same on every platform and in every locale. */
#ifndef AS_JSON_DECIMAL_H
#define AS_JSON_DECIMAL_H

#include <stdint.h>

typedef struct as_decimal {
    char text[40];
} as_decimal;

as_decimal as_decimal_integer(int64_t value);
/* Text that reads back as `value`, which is not NaN. An infinity is 1e999. */
as_decimal as_decimal_exact(double value);
/* Text that reads back as the finite `value` once it is rounded to a float. */
as_decimal as_decimal_float(float value);
/* Rounded to `decimals`, from 0 to 9, without trailing zeros. */
as_decimal as_decimal_rounded(double value, int decimals);

#endif
