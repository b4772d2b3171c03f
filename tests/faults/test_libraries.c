/* Arrays, the pool, atomics and fields under faults. A scene must give the bytes that it gives without any.
 */
#include <stdlib.h>
#include <string.h>

#include "anyshape/atomics.h"
#include "anyshape/fields.h"
#include "core/base/hash.h"
#include "native/system/file.h"
#include "tests/faults/sweep.h"

#define SHAPE(...) (int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})

enum {
    SLOTS = 8,
    MOST_ELEMENTS = 64
};

/* What a scene makes, which is released however it ends. */
static as_array *arrays[SLOTS];
static as_bundle *bundles[SLOTS];
static as_generator *generator;
static as_device *host;

static as_status (*scene)(as_error *error);
static uint64_t seen, seen_first; /* hashes of all that a scene has observed */

static void observe(const void *data, size_t bytes) {
    seen = as_hash_bytes(seen, data, bytes);
}

static size_t bytes_of(const as_array *array) {
    return (size_t)as_array_count(array) * as_dtype_bytes(as_array_dtype(array));
}

static as_status observe_array(const as_array *array, as_error *error) {
    double data[2 * MOST_ELEMENTS];
    AS_TRY(as_array_download(array, data, bytes_of(array), NULL, error));
    observe(data, bytes_of(array));
    return AS_OK;
}

static as_status observe_text(as_status status, char **text) {
    if (status == AS_OK) {
        observe(*text, strlen(*text));
        free(*text);
    }
    return status;
}

static as_status make_blank(int slot, as_dtype dtype, int32_t rank, const int64_t *dims, as_error *error) {
    return as_array_create(test_device(), dtype, rank, dims, NULL, &arrays[slot], error);
}

static as_status make_from(int slot, as_dtype dtype, int32_t rank, const int64_t *dims, const void *data,
                           as_error *error) {
    AS_TRY(make_blank(slot, dtype, rank, dims, error));
    return as_array_upload(arrays[slot], data, bytes_of(arrays[slot]), NULL, error);
}

/* Of f64 numbers between 1 and 2. */
static as_status make_filled(int slot, int32_t rank, const int64_t *dims, as_error *error) {
    double values[MOST_ELEMENTS];
    uint64_t state = (uint64_t)slot;
    for (size_t i = 0; i < AS_COUNT(values); i++) {
        values[i] = (double)check_random(&state, 1024, 2048) / 1024;
    }
    return make_from(slot, AS_F64, rank, dims, values, error);
}

static as_status play(void) {
    seen = 0;
    as_status status = scene(&test_error);
    for (int i = 0; i < SLOTS; i++) {
        as_bundle_release(bundles[i], NULL);
        as_array_release(arrays[i], NULL);
        bundles[i] = NULL;
        arrays[i] = NULL;
    }
    as_generator_destroy(generator);
    as_device_close(host);
    generator = NULL;
    host = NULL;
    return status;
}

static void compare_with_first(void) {
    seen_first = seen_first ? seen_first : seen;
    CHECK(seen != 0 && seen == seen_first);
}

static void sweep_scene(as_status (*chosen)(as_error *error)) {
    scene = chosen;
    seen_first = 0;
    sweep(&(step){NULL, play, NULL, compare_with_first});
}

static as_status reuse_memory(as_error *error) {
    as_device_set_memory_limit(test_device(), 1024);
    for (int64_t count = 20; count <= MOST_ELEMENTS; count += 11) {
        for (int slot = 0; slot < 2; slot++) {
            as_array_release(arrays[slot], NULL);
            AS_TRY(make_filled(slot, SHAPE(count), error));
        }
        AS_TRY(observe_array(arrays[0], error));
    }
    return AS_OK;
}

TEST(a_capped_pool) {
    sweep_scene(reuse_memory);
}

static as_status show_arrays(as_error *error) {
    char *text;
    AS_TRY(make_filled(0, SHAPE(3, 4), error));
    AS_TRY(as_array_wrap(test_device(), AS_F64, SHAPE(2, 2), as_array_data(arrays[0]), &arrays[1], error));
    AS_TRY(observe_text(as_array_format(arrays[1], NULL, &text, error), &text));
    AS_TRY(as_array_save(arrays[0], test_scratch_path("array.npy"), NULL, error));
    as_text file = {0};
    AS_TRY(as_file_read(test_scratch_path("array.npy"), 1000, &file, error));
    observe(file.data, file.bytes);
    as_text_release(&file);
    return AS_OK;
}

TEST(arrays) {
    sweep_scene(show_arrays);
}

static const as_grid_shape patch = {6, 4, 3};

static as_status make_sparse(int slot, as_error *error) {
    const as_compressed_columns matrix = {
        AS_F64, 3, 2, (int64_t[]){0, 2, 3}, (int64_t[]){0, 2, 1}, (double[]){1, 2, 3}};
    return as_sparse_create(test_device(), &matrix, NULL, &bundles[slot], error);
}

static as_status move_bundles(as_error *error) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = 1;
    AS_TRY(as_device_open("cpu", &options, &host, error));
    AS_TRY(make_filled(0, SHAPE(6, 4), error));
    AS_TRY(as_grid_create(test_device(), AS_F64, patch, NULL, &bundles[0], error));
    AS_TRY(as_field_create(bundles[0], arrays[0], &bundles[1], error));
    AS_TRY(as_diagonal_create(arrays[0], &bundles[2], error));
    AS_TRY(make_sparse(3, error));
    const as_member members[] = {{"map", arrays[0]},
                                 {"field", NULL, bundles[1]},
                                 {"noise", NULL, bundles[2]},
                                 {"mask", NULL, bundles[3]}};
    AS_TRY(as_record_create(members, AS_COUNT(members), &bundles[4], error));
    AS_TRY(as_bundle_move(bundles[4], host, AS_KEEP_PRECISION, NULL, &bundles[5], error));
    AS_TRY(as_bundle_move(bundles[5], test_device(), AS_NARROW_TO_32, NULL, &bundles[6], error));
    AS_TRY(as_array_move(arrays[0], host, AS_NARROW_TO_32, NULL, &arrays[1], error));
    char *text;
    AS_TRY(observe_text(as_bundle_describe(bundles[6], &text, error), &text));
    AS_TRY(observe_array(as_bundle_find(as_bundle_find(bundles[6], "mask").bundle, "values").array, error));
    AS_TRY(observe_array(as_bundle_find(bundles[6], "map").array, error));
    return observe_array(arrays[1], error);
}

TEST(bundles_and_moves) {
    sweep_scene(move_bundles);
}

static as_status update_cells(as_error *error) {
    as_device *device = test_device();
    AS_TRY(make_from(0, AS_I64, SHAPE(4), (int64_t[]){1, 2, 3, 4}, error));
    AS_TRY(make_from(1, AS_I64, SHAPE(3), (int64_t[]){3, 0, 1}, error));
    AS_TRY(make_from(2, AS_I64, SHAPE(1), (int64_t[]){0}, error));
    AS_TRY(make_blank(3, AS_I64, SHAPE(3), error));
    void *values = as_array_data(arrays[1]);
    void *old = as_array_data(arrays[3]);
    as_lanes lanes = AS_LANES_INIT;
    lanes.count = 3;
    lanes.base = as_array_data(arrays[0]);
    lanes.length = 4;
    lanes.indices = values;
    lanes.status = as_array_data(arrays[2]);
    AS_TRY(
        as_atomic_update(device, &lanes, AS_ATOMIC_ADD, AS_I64, AS_ORDER_ACQ_REL, values, old, NULL, error));
    AS_TRY(as_atomic_store(device, &lanes, 8, old, NULL, error));
    AS_TRY(as_atomic_compare_swap(device, &lanes, 8, AS_ORDER_ACQ_REL, old, values, NULL, NULL, error));
    AS_TRY(as_atomic_reduce(device, &lanes, AS_ATOMIC_ADD, AS_I64, old, NULL, error));
    AS_TRY(as_atomic_load(device, &lanes, 8, NULL, old, NULL, error));
    AS_TRY(as_atomic_check(device, lanes.status, NULL, error));
    return observe_array(arrays[3], error);
}

TEST(atomics) {
    sweep_scene(update_cells);
}

static as_status compute_elements(as_error *error) {
    AS_TRY(make_filled(0, SHAPE(2, 3, 4), error));
    AS_TRY(make_filled(1, SHAPE(3, 4), error));
    AS_TRY(make_blank(2, AS_F64, SHAPE(2, 3, 4), error));
    as_array *out = arrays[2];
    AS_TRY(as_fill(out, (as_scalar){2, 0}, NULL, error));
    AS_TRY(as_binary(out, out, AS_MULTIPLY, arrays[0], NULL, error));
    AS_TRY(as_unary(out, AS_SQRT, out, NULL, error));
    AS_TRY(as_combine(out, 2, out, 3, arrays[1], NULL, error));
    AS_TRY(as_sum(arrays[1], out, AS_BATCH_AXIS, NULL, error));
    AS_TRY(as_diagonal_create(arrays[1], &bundles[0], error));
    AS_TRY(as_diagonal_inverse(bundles[0], NULL, &bundles[1], error));
    AS_TRY(as_diagonal_pseudo_inverse(bundles[1], NULL, &bundles[2], error));
    AS_TRY(as_diagonal_apply(out, bundles[2], out, NULL, error));
    as_scalar product;
    bool equal;
    AS_TRY(as_dot(&product, out, arrays[0], NULL, error));
    AS_TRY(as_equal(&equal, out, out, NULL, error));
    observe(&product, sizeof product);
    observe(&equal, sizeof equal);
    return observe_array(out, error);
}

TEST(elements_and_reductions) {
    sweep_scene(compute_elements);
}

static as_status make_covariance(as_error *error) {
    static const char table[] = "2 10\n4000 2\n";
    as_spectrum spectrum;
    AS_TRY(as_file_replace(test_scratch_path("spectrum.txt"), table, strlen(table), false, error));
    AS_TRY(as_grid_create(test_device(), AS_F64, patch, NULL, &bundles[0], error));
    AS_TRY(as_spectrum_load(test_scratch_path("spectrum.txt"), &spectrum, error));
    as_status status = as_covariance_create(&spectrum, bundles[0], NULL, &bundles[1], error);
    as_spectrum_release(&spectrum);
    AS_TRY(status);
    return observe_array(as_bundle_find(bundles[1], "values").array, error);
}

TEST(spectra) {
    sweep_scene(make_covariance);
}

/* The rest need NVIDIA's libraries on a GPU, which the emulator lacks. */
static void sweep_on_cpu(as_status (*chosen)(as_error *error)) {
    if (!test_device_is_emulated()) {
        sweep_scene(chosen);
    }
}

static as_status draw_and_multiply(as_error *error) {
    AS_TRY(as_generator_create(test_device(), &generator, error));
    as_generator_seed(generator, 7, 0);
    AS_TRY(make_blank(0, AS_F64, SHAPE(2), error));
    AS_TRY(make_blank(1, AS_F64, SHAPE(3), error));
    AS_TRY(as_random_fill(arrays[1], AS_UNIFORM, NULL, NULL, error));
    AS_TRY(as_random_fill(arrays[0], AS_NORMAL, generator, NULL, error));
    AS_TRY(make_sparse(0, error));
    AS_TRY(as_sparse_apply(arrays[1], bundles[0], arrays[0], NULL, error));
    return observe_array(arrays[1], error);
}

TEST(random_numbers_and_sparse_matrices) {
    sweep_on_cpu(draw_and_multiply);
}

#ifdef AS_HAVE_FFTW
static as_status transform(as_error *error) {
    AS_TRY(make_covariance(error));
    AS_TRY(as_generator_create(test_device(), &generator, error));
    as_generator_seed(generator, 7, 0);
    AS_TRY(make_blank(0, AS_F64, SHAPE(6, 4), error));
    AS_TRY(make_blank(1, AS_C128, SHAPE(6, 3), error));
    AS_TRY(as_simulate(arrays[0], bundles[1], generator, NULL, error));
    AS_TRY(as_filter(arrays[0], bundles[1], arrays[0], NULL, error));
    AS_TRY(as_rfft(arrays[1], arrays[0], NULL, error));
    AS_TRY(as_irfft(arrays[0], arrays[1], NULL, error));
    return observe_array(arrays[0], error);
}

TEST(fourier_transforms) {
    sweep_on_cpu(transform);
}
#endif

#ifdef AS_HAVE_LAPACKE
static as_status solve(as_error *error) {
    AS_TRY(make_filled(0, SHAPE(5, 3), error));
    AS_TRY(make_filled(1, SHAPE(5), error));
    AS_TRY(make_blank(2, AS_F64, SHAPE(5, 3), error));
    AS_TRY(make_blank(3, AS_F64, SHAPE(3, 3), error));
    AS_TRY(make_blank(4, AS_F64, SHAPE(3), error));
    AS_TRY(as_qr(arrays[2], arrays[3], arrays[0], NULL, error));
    AS_TRY(as_least_squares(arrays[4], arrays[2], arrays[1], NULL, error));
    return observe_array(arrays[4], error);
}

TEST(dense_solves) {
    sweep_on_cpu(solve);
}
#endif
