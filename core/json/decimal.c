#include "core/json/decimal.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double scales[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
static const double exact_limit = 1e15;

/* `digits` divided by ten to `decimals`, which is at most 30. */
static as_decimal place_point(bool negative, uint64_t digits, int decimals) {
    for (; decimals > 0 && digits % 10 == 0; decimals--) {
        digits /= 10;
    }
    char reversed[sizeof(as_decimal)];
    int length = 0;
    for (int place = 0; digits > 0 || place <= decimals; place++) {
        if (place == decimals && place > 0) {
            reversed[length++] = '.';
        }
        reversed[length++] = (char)('0' + digits % 10);
        digits /= 10;
    }
    as_decimal result = {"-"};
    for (int i = 0; i < length; i++) {
        result.text[negative + i] = reversed[length - 1 - i];
    }
    return result;
}

as_decimal as_decimal_integer(int64_t value) {
    return place_point(value < 0, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 0);
}

/* The magnitude to `precision` digits, as an integer and a power of ten. Gives what those read back as. */
static double split(double magnitude, int precision, uint64_t *digits, int *exponent) {
    char text[64];
    snprintf(text, sizeof text, "%.*e", precision - 1, magnitude);
    const char *at = text;
    for (*digits = 0; *at != 'e'; at++) {
        if (*at >= '0' && *at <= '9') {
            *digits = *digits * 10 + (uint64_t)(*at - '0');
        }
    }
    *exponent = (int)strtol(at + 1, NULL, 10) - (precision - 1);
    for (; *digits > 0 && *digits % 10 == 0; *digits /= 10) {
        ++*exponent;
    }
    snprintf(text, sizeof text, "%se%d", place_point(false, *digits, 0).text, *exponent);
    return strtod(text, NULL);
}

static as_decimal shortest(double value, bool single) {
    double magnitude = fabs(value);
    uint64_t digits = 0;
    int exponent = 0;
    for (int precision = single ? 6 : 15; precision <= 17; precision++) {
        double read_back = split(magnitude, precision, &digits, &exponent);
        if (single ? (float)read_back == (float)magnitude : read_back == magnitude) {
            break;
        }
    }
    /* Past 2^53, plain digits would be taken for an exact integer. */
    if (exponent <= 0 && exponent >= -20 && magnitude < exact_limit) {
        return place_point(signbit(value), digits, -exponent);
    }
    int decimals = (int)strlen(place_point(false, digits, 0).text) - 1;
    as_decimal result = place_point(signbit(value), digits, decimals);
    size_t length = strlen(result.text);
    snprintf(result.text + length, sizeof result.text - length, "e%d", exponent + decimals);
    return result;
}

as_decimal as_decimal_exact(double value) {
    if (isinf(value)) {
        return value < 0 ? (as_decimal){"-1e999"} : (as_decimal){"1e999"};
    }
    /* Counts and times have at most three decimals, and need no search. */
    double thousandths = round(fabs(value) * 1e3);
    if (thousandths < exact_limit && thousandths / 1e3 == fabs(value)) {
        return place_point(signbit(value), (uint64_t)thousandths, 3);
    }
    return shortest(value, false);
}

as_decimal as_decimal_float(float value) {
    return value == truncf(value) && fabsf(value) < 1e7f ? as_decimal_exact(value) : shortest(value, true);
}

as_decimal as_decimal_rounded(double value, int decimals) {
    double scaled = round(fabs(value) * scales[decimals]);
    if (scaled >= exact_limit) {
        return as_decimal_exact(round(value));
    }
    return place_point(value < 0 && scaled > 0, (uint64_t)scaled, decimals);
}
