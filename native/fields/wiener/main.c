/* anyshape-wiener: the command around wiener.c. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "native/fields/wiener/picture.h"
#include "native/fields/wiener/wiener.h"
#include "native/system/file.h"

#define MAX_SIDE 32768
#define PICTURE_RANGE_IN_RMS 3

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: anyshape-wiener SPECTRUM [options]\n"
    "\n"
    "Simulates a field from a spectrum, adds noise, masks it, and recovers it with a Wiener filter.\n"
    "SPECTRUM is text with a multipole l and a power C(l) on each line, or a table from CAMB or CLASS.\n"
    "Writes signal, mask, data and filtered, each as .npy and .png.\n"
    "\n"
    "  --out FOLDER      where to write (wiener)\n"
    "  --size N|NXxNY    pixels (256)\n"
    "  --pixel ARCMIN    the side of a pixel (2)\n"
    "  --noise RMS       of each pixel, in the map's unit (half the signal's)\n"
    "  --seed N          (random)\n"
    "  --precision TYPE  f32 or f64 (f32)\n"
    "  --tolerance T     the relative residual to reach (1e-4)\n"
    "  --iterations N    the most to take (1000)\n"
    "  --device NAME     auto, cpu, cuda or cuda:N (auto)\n";

typedef struct command {
    const char *spectrum, *folder, *device;
    bool has_seed;
    uint64_t seed;
    wiener_options options;
} command;

/* Gives the text after the number, or NULL. */
static const char *read_whole(const char *text, uint64_t low, uint64_t high, uint64_t *out) {
    char *end = NULL;
    errno = 0;
    *out = strtoull(text, &end, 10);
    return isdigit((unsigned char)text[0]) && errno == 0 && *out >= low && *out <= high ? end : NULL;
}

static bool parse_whole(const char *text, uint64_t low, uint64_t high, uint64_t *out) {
    const char *end = read_whole(text, low, high, out);
    return end && *end == '\0';
}

static bool parse_positive(const char *text, double *out) {
    char *end = NULL;
    *out = strtod(text, &end);
    return *end == '\0' && *out > 0 && isfinite(*out);
}

static bool parse_size(const char *text, as_grid_shape *shape) {
    uint64_t nx = 0;
    const char *end = read_whole(text, 1, MAX_SIDE, &nx);
    uint64_t ny = nx;
    bool is_valid = end && (*end == '\0' || (*end == 'x' && parse_whole(end + 1, 1, MAX_SIDE, &ny)));
    shape->nx = (int64_t)nx;
    shape->ny = (int64_t)ny;
    return is_valid;
}

/* NULL, or what the option wants instead. */
static const char *take_option(command *c, int letter, const char *value) {
    static const char positive[] = "a number above 0";
    wiener_options *options = &c->options;
    switch (letter) {
    case 'o':
        c->folder = value;
        return *value ? NULL : "a folder";
    case 'd':
        c->device = value;
        return NULL;
    case 's':
        return parse_size(value, &options->shape) ? NULL : "1 to 32768 pixels a side, as 256 or 384x256";
    case 'p':
        return parse_positive(value, &options->shape.pixel_arcmin) ? NULL : positive;
    case 'n':
        return parse_positive(value, &options->noise_rms) ? NULL : positive;
    case 't':
        return parse_positive(value, &options->tolerance) ? NULL : positive;
    case 'i':
        return parse_whole(value, 1, INT64_MAX, &options->max_iterations) ? NULL : "a whole number above 0";
    case 'r':
        c->has_seed = true;
        return parse_whole(value, 0, UINT64_MAX, &c->seed) ? NULL : "a whole number from 0 to 2^64 - 1";
    default:
        return as_dtype_parse(value, &options->dtype) &&
                       (options->dtype == AS_F32 || options->dtype == AS_F64)
                   ? NULL
                   : "f32 or f64";
    }
}

/* Exits for --help and for wrong usage. */
static command parse_command(int argc, char **argv) {
    static const struct option known[] = {{"out", required_argument, NULL, 'o'},
                                          {"device", required_argument, NULL, 'd'},
                                          {"size", required_argument, NULL, 's'},
                                          {"pixel", required_argument, NULL, 'p'},
                                          {"noise", required_argument, NULL, 'n'},
                                          {"tolerance", required_argument, NULL, 't'},
                                          {"seed", required_argument, NULL, 'r'},
                                          {"iterations", required_argument, NULL, 'i'},
                                          {"precision", required_argument, NULL, 'f'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    command c = {.folder = "wiener", .device = "auto"};
    c.options =
        (wiener_options){.shape = {256, 256, 2}, .dtype = AS_F32, .tolerance = 1e-4, .max_iterations = 1000};
    int index = 0;
    int letter = 0;
    while ((letter = getopt_long(argc, argv, "h", known, &index)) != -1) {
        if (letter == 'h' || letter == '?') {
            fputs(usage, letter == 'h' ? stdout : stderr);
            exit(letter == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
        }
        const char *wanted = take_option(&c, letter, optarg);
        if (wanted) {
            fprintf(stderr, "anyshape-wiener: --%s takes %s, not \"%s\"\n", known[index].name, wanted,
                    optarg);
            exit(EXIT_USAGE);
        }
    }
    if (optind != argc - 1) {
        fprintf(stderr, "anyshape-wiener: name one spectrum file\n\n%s", usage);
        exit(EXIT_USAGE);
    }
    c.spectrum = argv[optind];
    return c;
}

static as_status save_map(const as_array *map, const char *folder, const char *name, double range,
                          as_error *error) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.npy", folder, name);
    AS_TRY(as_array_save(map, path, NULL, error));
    snprintf(path, sizeof path, "%s/%s.png", folder, name);
    return picture_save(map, range, path, error);
}

static as_status save_maps(const wiener *w, const char *folder, as_error *error) {
    double range = PICTURE_RANGE_IN_RMS * w->signal_rms;
    AS_TRY(as_folder_create(folder, error));
    AS_TRY(save_map(w->signal, folder, "signal", range, error));
    AS_TRY(save_map(w->mask, folder, "mask", 1, error));
    AS_TRY(save_map(w->data, folder, "data", range, error));
    return save_map(w->filtered, folder, "filtered", range, error);
}

static as_status run(command *c, as_spectrum *spectrum, as_device **device, wiener *w, as_error *error) {
    AS_TRY(as_spectrum_load(c->spectrum, spectrum, error));
    AS_TRY(as_device_open(c->device, NULL, device, error));
    as_generator *generator = NULL;
    uint64_t offset = 0;
    AS_TRY(as_generator_default(*device, &generator, error));
    if (c->has_seed) {
        as_generator_seed(generator, c->seed, 0);
    }
    as_generator_get_state(generator, &c->seed, &offset);
    AS_TRY(wiener_run(w, *device, spectrum, &c->options, error));

    as_grid_shape shape = c->options.shape;
    printf("%" PRId64 " by %" PRId64 " pixels of %g arcminutes on %s, seed %" PRIu64 "\n", shape.nx, shape.ny,
           shape.pixel_arcmin, as_device_name(*device), c->seed);
    printf("rms of the signal %.4g, of the noise %.4g\n", w->signal_rms, w->noise_rms);
    printf("%" PRIu64 " iterations, to a residual of %.2g\n", w->iterations, w->relative_residual);
    printf("rms error of the data %.4g, of the filtered map %.4g\n", w->data_error_rms,
           w->filtered_error_rms);
    AS_TRY(save_maps(w, c->folder, error));
    printf("wrote signal, mask, data and filtered to %s, as .npy and .png\n", c->folder);
    if (!(w->relative_residual <= c->options.tolerance)) {
        return as_fail(error, AS_WRONG_RESULT, "",
                       "the filter did not converge to %g: try more --iterations, or --precision f64",
                       c->options.tolerance);
    }
    return AS_OK;
}

int main(int argc, char **argv) {
    command c = parse_command(argc, argv);
    as_spectrum spectrum = {0};
    as_device *device = NULL;
    wiener w = {0};
    as_error error;
    as_status status = run(&c, &spectrum, &device, &w, &error);
    if (status != AS_OK) {
        fflush(stdout);
        fprintf(stderr, "anyshape-wiener: %s%s%s\n", error.path, error.path[0] ? ": " : "", error.message);
    }
    wiener_release(&w);
    as_device_close(device);
    as_spectrum_release(&spectrum);
    return status == AS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
