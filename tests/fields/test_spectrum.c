#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "anyshape/fields.h"
#include "tests/arrays/helpers.h"

static as_bundle *grid_of(as_dtype dtype, int64_t nx, int64_t ny, double pixel_arcmin) {
    as_bundle *grid = NULL;
    CHECK_OK(as_grid_create(test_device(), dtype, (as_grid_shape){nx, ny, pixel_arcmin}, NULL, &grid,
                            &test_error));
    return keep_bundle(grid);
}

TEST(the_worked_example) {
    const as_spectrum spectrum = {2, (double[]){2, 4000}, (double[]){10, 2}};
    const double solid_angle = 7.615435e-7;
    /* The columns have the multipoles 0, 1800 and 3600. */
    double complex *want = VALUES(0, 6.402201, 2.8004, 7.602801, 5.675176, 2.410739, 5.201601, 4.001001, 0,
                                  2.8004, 0, 0, 5.201601, 4.001001, 0, 7.602801, 5.675176, 2.410739);
    static const as_dtype types[] = {AS_F32, AS_F64, AS_C64, AS_C128};
    for (size_t t = 0; t < AS_COUNT(types); t++) {
        as_array *powers = blank_array(types[t], SHAPE(6, 3));
        CHECK_OK(as_spectrum_on_grid(powers, &spectrum, grid_of(AS_F32, 6, 4, 3), NULL, &test_error));
        CHECK_VALUES(powers, want, 1e-6);
    }
    for (int i = 0; i < 18; i++) {
        want[i] /= solid_angle;
    }
    for (size_t t = 0; t < 2; t++) {
        as_bundle *covariance = NULL;
        CHECK_OK(as_covariance_create(&spectrum, grid_of(types[t], 6, 4, 3), NULL, &covariance, &test_error));
        as_array *values = as_bundle_find(keep_bundle(covariance), "values").array;
        CHECK(as_array_dtype(values) == types[t] && as_array_device(values) == test_device());
        CHECK_VALUES(values, want, 1e-6);
    }
    release_all();
}

TEST(odd_sizes_and_gaps_in_the_table) {
    /* The multipoles along x are 0, 800, 1600, 2400, 3200, and then their negatives. */
    const as_spectrum spectrum = {6, (double[]){0, 100, 1000, 1500, 2000, 3000},
                                  (double[]){7, NAN, 1, 2, 7, 17}};
    as_array *powers = blank_array(AS_F64, SHAPE(9, 1));
    CHECK_OK(as_spectrum_on_grid(powers, &spectrum, grid_of(AS_F64, 9, 1, 3), NULL, &test_error));
    CHECK_VALUES(powers, VALUES(7, 0, 3, 11, 0, 0, 11, 3, 0), 1e-13);
    release_all();
}

TEST(bad_tables_are_refused) {
    as_bundle *grid = grid_of(AS_F32, 4, 4, 1);
    as_bundle *out = NULL;
    as_spectrum spectrum = {2, (double[]){5, 5}, (double[]){1, 1e33}};
    CHECK_STATUS(as_covariance_create(&spectrum, grid, NULL, &out, &test_error), AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "strictly rising");
    spectrum.multipoles = (double[]){5, 6};
    CHECK_STATUS(as_covariance_create(&spectrum, grid, NULL, &out, &test_error), AS_LIMIT_EXCEEDED);
    CHECK_STATUS(as_spectrum_on_grid(blank_array(AS_F32, SHAPE(4, 4)), &spectrum, grid, NULL, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "must be f32[4, 3]");
    release_all();
}

static as_status load_text(const char *text, as_spectrum *out) {
    char path[] = "spectrum-XXXXXX";
    int file = mkstemp(path);
    CHECK(file >= 0);
    CHECK_INT(write(file, text, strlen(text)), strlen(text));
    close(file);
    as_status status = as_spectrum_load(path, out, &test_error);
    unlink(path);
    return status;
}

TEST(files_are_read_as_people_save_them) {
    static const char *const texts[] = {
        "2 10\n4000 2.5\n",
        "# l C\n\n  2\t1e1  # first\n4e3 +2.5",
        "\357\273\2772,10\r\n4000,2.5\r\n", /* after a byte order mark */
        "Spectrum of run 7\r\"ell\";\"C\"\r\"2\";\"10\"\r;\r4000;2.5;\r",
    };
    for (size_t i = 0; i < AS_COUNT(texts); i++) {
        check_context("text %zu", i);
        as_spectrum s;
        CHECK_OK(load_text(texts[i], &s));
        CHECK(s.count == 2 && s.multipoles[0] == 2 && s.multipoles[1] == 4000);
        CHECK(s.powers[0] == 10 && s.powers[1] == 2.5);
        as_spectrum_release(&s);
    }
}

TEST(a_header_says_which_column_holds_the_power_and_in_what_form) {
    static const struct {
        const char *text;
        bool is_scaled;
    } cases[] = {
        {"#    L    TT    EE    BB    TE\n 2 0.12E+02 1 0 -3\n 4 0.40E+02 2 0 -4\n", true},
        {"# total [l(l+1)/2pi] C_l's\n#\n# 1:l 2:TT 3:EE\n2 12 1\n4 40 2\n", true},
        {"L,EE,TT\r\n2,1,12\r\n4,2,40\r\n", true},
        {"# l Dl -dDl +dDl\n2 12 1 1\n4 40 2 2\n", true},
        {"ell;D_ell [uK^2]\n2;12\n4;40\n", true},
        {"# \u2113  \u2113(\u2113 + 1) C_\u2113 / 2\u03c0\n# l is the multipole\n2 12\n4 40\n", true},
        {"# l Cl_EE Cl_TT\n2 1 12\n4 2 40\n", false},
        {"# l C, from CAMB's TT\n2 12\n4 40\n", false},
        {"# C = 2 pi D / (l (l + 1))\n2 12\n4 40\n# l Dl\n", false},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        check_context("case %zu", i);
        as_spectrum s;
        CHECK_OK(load_text(cases[i].text, &s));
        CHECK(s.count == 2 && s.multipoles[0] == 2 && s.multipoles[1] == 4);
        CHECK_NEAR(s.powers[0], cases[i].is_scaled ? 4 * M_PI : 12, 1e-13);
        CHECK_NEAR(s.powers[1], cases[i].is_scaled ? 4 * M_PI : 40, 1e-13);
        as_spectrum_release(&s);
    }
}

TEST(the_monopole_of_a_scaled_table_has_no_power) {
    as_spectrum s;
    CHECK_OK(load_text("# L TT EE\n0 0 0\n1 1 0\n", &s));
    CHECK(s.powers[0] == 0 && s.powers[1] == M_PI);
    as_spectrum_release(&s);
}

TEST(bad_files_say_where_and_why) {
    static const struct {
        const char *text, *message;
        uint32_t line;
    } cases[] = {
        {"", "is empty", 0},
        {"l C\n2 10\n", "at least two lines", 0},
        {"2;10\r\n4000;2,5\r\n", "found 3 values", 2},
        {"2 10\n\n3\n", "found 1 value,", 3},
        {"l2 10\n3 1\n4 1\n", "\"l2\" is not a number", 1},
        {"2 10\n3 1.0D+02\n", "\"1.0D+02\" is not a number", 2},
        {"2 10\n2 11\n", "must be above the one before it", 2},
        {"2 10 1 0 3\n3 11 1 0 3\n", "as \"# L TT EE BB TE\" does", 1},
        {"# L TT\n2 10\n3 11\n", "does not say what the powers are", 2},
        {"# L TT EE BB TE\n2 10\n3 11\n", "does not say what the powers are", 2},
        {"# l l(l+1)Cl\n2 10\n3 11\n", "does not say what the powers are", 2},
        {"# L TT EE\n2 10 1\n3 11\n", "the first row has 3", 3},
        {"L;TT;EE\n2;10,5;1\n3;11;1\n", "found 4 values", 2},
        {"-2 10\n2 11\n", "at least 0", 1},
        {"2 10\n3 11\ntotal 21\n", "\"total\" is not a number", 3},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        check_context("case %zu", i);
        as_spectrum spectrum;
        CHECK_STATUS(load_text(cases[i].text, &spectrum), AS_INVALID_ARRAY);
        CHECK_CONTAINS(test_error.message, cases[i].message);
        CHECK_INT(test_error.line, cases[i].line);
        CHECK(!spectrum.powers);
    }
}
