/* Fourier transforms straight from their definition, in f64, as the tests' independent answers. */
#ifndef AS_TESTS_FIELDS_DFT_H
#define AS_TESTS_FIELDS_DFT_H

#include <complex.h>
#include <stdint.h>

/* In place and unscaled, with exp(sign * 2 pi i jk / length), on elements `stride` apart. */
void dft_line(double complex *line, int64_t length, int64_t stride, int sign);

/* Both give scratch memory: the half planes of maps, and irfft(factors * rfft(map)) for a real map. */
double complex *dft_half_planes(const double complex *maps, int64_t batch, int64_t nx, int64_t ny);
double complex *dft_filter(const double complex *map, const double complex *factors, int64_t nx, int64_t ny);

#endif
