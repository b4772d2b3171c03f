/*
 * What each operation does to one element, for both devices: C and CUDA C++ compile this.
 * Before it come arguments.h, the math functions, the type as_real, AS_INFINITY, and the qualifiers
 * AS_INLINE. A real number is a complex one whose imaginary part is 0.
 */
#ifndef AS_FIELDS_NUMBER_H
#define AS_FIELDS_NUMBER_H

typedef struct as_number {
    as_real re, im;
} as_number;

AS_INLINE as_number number_of(as_real re, as_real im) {
    as_number number = {re, im};
    return number;
}

AS_INLINE as_number number_add(as_number a, as_number b) {
    return number_of(a.re + b.re, a.im + b.im);
}

AS_INLINE as_number number_scale(as_number a, as_real factor) {
    return number_of(a.re * factor, a.im * factor);
}

AS_INLINE as_number number_conjugate(as_number a) {
    return number_of(a.re, -a.im);
}

AS_INLINE as_number number_multiply(as_number a, as_number b) {
    return number_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Smith's method, which never squares the divisor. */
AS_INLINE as_number number_divide(as_number a, as_number b) {
    if (b.im == 0) {
        return number_of(a.re / b.re, a.im / b.re);
    }
    if (fabs(b.re) >= fabs(b.im)) {
        as_real ratio = b.im / b.re;
        as_real divisor = b.re + b.im * ratio;
        return number_of((a.re + a.im * ratio) / divisor, (a.im - a.re * ratio) / divisor);
    }
    as_real ratio = b.re / b.im;
    as_real divisor = b.re * ratio + b.im;
    return number_of((a.re * ratio + a.im) / divisor, (a.im * ratio - a.re) / divisor);
}

/* On the negative axis, the sign of the zero chooses the side of the cut. */
AS_INLINE as_number number_sqrt(as_number a) {
    if (fabs(a.im) == AS_INFINITY) {
        return number_of(AS_INFINITY, a.im);
    }
    if (a.re == 0 && a.im == 0) {
        return number_of(0, a.im);
    }
    /* An exact scaling towards 1 keeps the sum below from overflowing, or from losing a subnormal's bits. */
    as_real root_scale = fabs(a.re) > 1 || fabs(a.im) > 1 ? (as_real)0.5 : (as_real)0x1p30;
    as_number scaled = number_scale(a, root_scale * root_scale);
    as_real larger = sqrt((fabs(scaled.re) + hypot(scaled.re, scaled.im)) / 2) / root_scale;
    as_real smaller = fabs(a.im) / (2 * larger);
    return a.re >= 0 ? number_of(larger, copysign(smaller, a.im))
                     : number_of(smaller, copysign(larger, a.im));
}

AS_INLINE as_number number_power(as_number a, as_number b) {
    if (b.re == 0 && b.im == 0) {
        return number_of(1, 0);
    }
    as_real radius = hypot(a.re, a.im);
    if (radius == 0 && b.re > 0) {
        return number_of(0, 0);
    }
    as_real angle = atan2(a.im, a.re);
    if (b.im != 0) {
        as_number exponent = number_multiply(b, number_of(log(radius), angle));
        return number_scale(number_of(cos(exponent.im), sin(exponent.im)), exp(exponent.re));
    }
    as_real length = pow(radius, b.re);
    as_real phase = b.re * angle;
    return phase == 0 ? number_of(length, phase) : number_scale(number_of(cos(phase), sin(phase)), length);
}

AS_INLINE int number_is_within(as_number a, as_real largest) {
    return fabs(a.re) <= largest && fabs(a.im) <= largest;
}

AS_INLINE as_number map_light(const as_map_arguments *map, as_number a, as_number b) {
    as_real alpha = (as_real)map->alpha;
    switch (map->op) {
    case AS_MAP_COMBINE:
        return number_add(number_scale(a, alpha), number_scale(b, (as_real)map->beta));
    case AS_MAP_MULTIPLY:
        /* A real factor scales each part by itself, so an infinite part does not spoil the other. */
        return number_scale(b.im == 0 ? number_scale(a, b.re) : number_multiply(a, b), alpha);
    case AS_MAP_SCALE:
        return number_scale(a, alpha);
    case AS_MAP_COLOUR:
        return number_scale(a, alpha * sqrt(b.re));
    case AS_MAP_CONJUGATE:
        return number_conjugate(a);
    case AS_MAP_REAL_PART:
        return number_of(a.re, 0);
    default:
        return number_of(a.im, 0);
    }
}

AS_INLINE as_number map_heavy(const as_map_arguments *map, as_number a, as_number b) {
    switch (map->op) {
    case AS_MAP_DIVIDE:
        return number_divide(a, b);
    case AS_MAP_POWER:
        return map->is_complex ? number_power(a, b) : number_of(pow(a.re, b.re), 0);
    case AS_MAP_SQRT:
        return map->is_complex ? number_sqrt(a) : number_of(sqrt(a.re), 0);
    case AS_MAP_MAGNITUDE:
        return number_of(hypot(a.re, a.im), 0);
    case AS_MAP_ANGLE:
        return number_of(atan2(a.im, a.re), 0);
    case AS_MAP_IS_FINITE:
        return number_of(fabs(a.re) < AS_INFINITY && fabs(a.im) < AS_INFINITY ? 1 : 0, 0);
    case AS_MAP_RECIPROCAL:
        return number_divide(number_of(1, 0), a);
    default:
        a = number_divide(number_of(1, 0), a);
        return number_is_within(a, (as_real)map->largest) ? a : number_of(0, 0);
    }
}

AS_INLINE as_number reduce_identity(as_reduce_op op) {
    return number_of(op == AS_REDUCE_SUM || op == AS_REDUCE_DOT ? 0 : AS_INFINITY, 0);
}

AS_INLINE as_number reduce_term(as_reduce_op op, as_number a, as_number b, long long index) {
    if (op == AS_REDUCE_SUM || op == AS_REDUCE_LEAST) {
        return a;
    }
    if (op == AS_REDUCE_DOT) {
        return number_multiply(number_conjugate(a), b);
    }
    int found = (a.re == b.re && a.im == b.im) == (op == AS_REDUCE_FIRST_EQUAL);
    return number_of(found ? (as_real)index : AS_INFINITY, 0);
}

AS_INLINE as_number reduce_merge(as_reduce_op op, as_number a, as_number b) {
    if (op == AS_REDUCE_SUM || op == AS_REDUCE_DOT) {
        return number_add(a, b);
    }
    return a.re <= b.re ? a : b;
}

/* The middle of one of 2^53 intervals between 0 and 1, rounded. */
AS_INLINE double uniform_of_words(unsigned low, unsigned high) {
    return (double)((unsigned long long)high << 21 | low >> 11) * 0x1p-53 + 0x1p-54;
}

/* Box and Muller's transform of two uniform numbers into two normal ones. */
AS_INLINE void make_normal(double pair[2]) {
    double radius = sqrt(-2 * log(pair[0]));
    double angle = 6.283185307179586 * pair[1];
    pair[0] = radius * sin(angle);
    pair[1] = radius * cos(angle);
}

AS_INLINE double spectrum_at(const as_spectrum_arguments *table, double multipole) {
    const double *multipoles = table->multipoles;
    long long low = 0;
    long long high = table->count - 1;
    if (multipole < multipoles[low] || multipole > multipoles[high]) {
        return 0;
    }
    while (high - low > 1) {
        long long middle = low + (high - low) / 2;
        if (multipoles[middle] <= multipole) {
            low = middle;
        } else {
            high = middle;
        }
    }
    /* A multipole exactly on a row takes that row's power, even if a neighbour is not finite. */
    double power = table->powers[multipole == multipoles[high] ? high : low];
    if (multipole != multipoles[low] && multipole != multipoles[high]) {
        double share = (multipole - multipoles[low]) / (multipoles[high] - multipoles[low]);
        power = (1 - share) * power + share * table->powers[high];
    }
    return fabs(power) < AS_INFINITY ? power : 0;
}

/* The scaled power of element `index` of the half plane. */
AS_INLINE as_number spectrum_of_mode(const as_spectrum_arguments *table, long long index) {
    long long width = table->ny / 2 + 1;
    long long x = index / width;
    double lx = (double)(x <= (table->nx - 1) / 2 ? x : x - table->nx) * table->step_x;
    double ly = (double)(index % width) * table->step_y;
    return number_of((as_real)(table->scale * spectrum_at(table, sqrt(lx * lx + ly * ly))), 0);
}

#endif
