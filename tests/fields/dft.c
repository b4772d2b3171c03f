#include "tests/fields/dft.h"

#include <math.h>
#include <string.h>

#include "tests/arrays/helpers.h"

void dft_line(double complex *line, int64_t length, int64_t stride, int sign) {
    double complex *roots = scratch((size_t)length, sizeof *roots);
    double complex *input = scratch((size_t)length, sizeof *input);
    for (int64_t j = 0; j < length; j++) {
        roots[j] = cexp(sign * 2 * M_PI * I * (double)j / (double)length);
        input[j] = line[j * stride];
    }
    for (int64_t k = 0; k < length; k++) {
        double complex sum = 0;
        int64_t power = 0;
        for (int64_t j = 0; j < length; j++) {
            sum += input[j] * roots[power];
            power += power + k < length ? k : k - length;
        }
        line[k * stride] = sum;
    }
}

static void dft_plane(double complex *plane, int64_t nx, int64_t ny, int sign) {
    for (int64_t x = 0; x < nx; x++) {
        dft_line(plane + x * ny, ny, 1, sign);
    }
    for (int64_t y = 0; y < ny; y++) {
        dft_line(plane + y, nx, ny, sign);
    }
}

static double complex *whole_plane(const double complex *map, int64_t nx, int64_t ny) {
    double complex *plane = scratch((size_t)(nx * ny), sizeof *plane);
    memcpy(plane, map, (size_t)(nx * ny) * sizeof *plane);
    dft_plane(plane, nx, ny, -1);
    return plane;
}

double complex *dft_half_planes(const double complex *maps, int64_t batch, int64_t nx, int64_t ny) {
    int64_t width = ny / 2 + 1;
    double complex *halves = scratch((size_t)(batch * nx * width), sizeof *halves);
    for (int64_t item = 0; item < batch; item++) {
        const double complex *plane = whole_plane(maps + item * nx * ny, nx, ny);
        for (int64_t x = 0; x < nx; x++) {
            memcpy(halves + (item * nx + x) * width, plane + x * ny, (size_t)width * sizeof *plane);
        }
    }
    return halves;
}

double complex *dft_filter(const double complex *map, const double complex *factors, int64_t nx, int64_t ny) {
    int64_t width = ny / 2 + 1;
    double complex *plane = whole_plane(map, nx, ny);
    for (int64_t x = 0; x < nx; x++) {
        for (int64_t y = 0; y < ny; y++) {
            double complex factor =
                y < width ? factors[x * width + y] : conj(factors[(nx - x) % nx * width + ny - y]);
            plane[x * ny + y] *= factor / (double)(nx * ny);
        }
    }
    dft_plane(plane, nx, ny, 1);
    return plane;
}
