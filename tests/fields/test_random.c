#include <math.h>

#include "anyshape/fields.h"
#include "tests/arrays/helpers.h"
#include "tests/support/spy.h"

#define KINDS 4

static as_dtype type_of(int kind) {
    return kind % 2 ? AS_F64 : AS_F32;
}

static as_distribution distribution_of(int kind) {
    return kind / 2 ? AS_UNIFORM : AS_NORMAL;
}

static as_generator *seeded(as_device *device, uint64_t seed, uint64_t offset) {
    as_generator *generator = NULL;
    CHECK_OK(as_generator_default(device, &generator, &test_error));
    as_generator_seed(generator, seed, offset);
    return generator;
}

static as_array *drawn(int kind, as_generator *generator, int64_t count) {
    as_array *array = blank_array(type_of(kind), SHAPE(count));
    CHECK_OK(as_random_fill(array, distribution_of(kind), generator, NULL, &test_error));
    return array;
}

TEST(numbers_are_those_of_curand) {
    /* From cuRAND 10.4's host generator of CURAND_RNG_PSEUDO_PHILOX4_32_10, with the seed 42. */
    CHECK_VALUES(drawn(0, seeded(test_device(), 42, 0), 6),
                 VALUES(0.194019, -0.970190, 1.923927, -1.235621, 2.161374, 2.127691), 5e-6);
    release_all();
}

TEST(moments_and_independence) {
    const int64_t count = 200001;
    const double five_sigma = 5 / sqrt((double)count);
    const double complex *earlier = NULL;
    for (int kind = 0; kind < KINDS; kind++) {
        check_context("kind %d", kind);
        double complex *values = values_of(drawn(kind, seeded(test_device(), 7, 0), count));
        bool is_uniform = distribution_of(kind) == AS_UNIFORM;
        double means[5] = {0}; /* of x, x^2, x^4, x times its neighbour, and x times the kind before */
        for (int64_t i = 0; i < count; i++) {
            CHECK(!is_uniform || (creal(values[i]) > 0 && creal(values[i]) <= 1));
            values[i] = is_uniform ? (values[i] - 0.5) * sqrt(12) : values[i];
            double x = creal(values[i]);
            double terms[] = {x, x * x, pow(x, 4), i ? x * creal(values[i - 1]) : 0,
                              kind ? x * creal(earlier[i]) : 0};
            for (int m = 0; m < 5; m++) {
                means[m] += terms[m] / (double)count;
            }
        }
        CHECK_NEAR(means[0], 0, five_sigma);
        CHECK_NEAR(means[1], 1, five_sigma * sqrt(2));
        CHECK_NEAR(means[2], is_uniform ? 1.8 : 3, five_sigma * sqrt(96));
        CHECK_NEAR(means[3], 0, five_sigma);
        CHECK_NEAR(means[4], 0, five_sigma);
        earlier = values;
    }
    release_all();
}

TEST(any_split_or_offset_gives_the_same_numbers) {
    static const int64_t lengths[] = {4, 8, 1, 0, 2, 3, 7, 262139, 4, 1000, 5};
    for (int kind = 0; kind < KINDS; kind++) {
        const double complex *whole = values_of(drawn(kind, seeded(test_device(), 3, 0), 264000));
        as_generator *generator = seeded(test_device(), 3, 0);
        int64_t at = 0;
        for (size_t i = 0; i < AS_COUNT(lengths); at += lengths[i++]) {
            check_context("kind %d, %d numbers at %d", kind, (int)lengths[i], (int)at);
            CHECK_VALUES(drawn(kind, generator, lengths[i]), whole + at, 0);
        }
        uint64_t seed = 0;
        uint64_t offset = 0;
        as_generator_get_state(generator, &seed, &offset);
        CHECK(seed == 3 && offset == (uint64_t)at);
        CHECK_VALUES(drawn(kind, seeded(test_device(), 3, 263001), 10), whole + 263001, 0);
        release_all();
    }
}

TEST(a_seed_gives_one_sequence_on_both_devices) {
    static const uint64_t offsets[] = {0, 5, ((uint64_t)1 << 52) + 262140};
    const uint64_t seed = 0xFEDCBA9876543210u;
    const int64_t count = 270000; /* past one round of the lanes */
    for (int trial = 0; trial < KINDS * (int)AS_COUNT(offsets); trial++) {
        int kind = trial % KINDS;
        uint64_t offset = offsets[trial / KINDS];
        check_context("kind %d at offset %llu", kind, (unsigned long long)offset);
        as_array *on_host = NULL;
        CHECK_OK(as_array_create(host_device(), type_of(kind), SHAPE(count), NULL, &on_host, &test_error));
        CHECK_OK(as_random_fill(keep_array(on_host), distribution_of(kind),
                                seeded(host_device(), seed, offset), NULL, &test_error));
        const double complex *want = values_of(on_host);
        CHECK_VALUES(drawn(kind, seeded(host_device(), seed, offset), count), want, 0);
        CHECK_VALUES(drawn(kind, seeded(test_device(), seed, offset), count), want,
                     tolerance_of(type_of(kind)));
        release_all();
    }
}

TEST(single_draws_follow_the_arrays) {
    for (int kind = 1; kind < KINDS; kind += 2) {
        const double complex *want = values_of(drawn(kind, seeded(test_device(), 9, 0), 5));
        as_generator *generator = seeded(test_device(), 9, 0);
        for (int i = 0; i < 5; i++) {
            double number = 0;
            CHECK_OK(as_random_draw(&number, distribution_of(kind), generator, &test_error));
            CHECK_NEAR(number, creal(want[i]), 1e-13);
        }
    }
    release_all();
}

TEST(generators_start_at_random_and_the_default_is_one) {
    uint64_t seeds[2];
    uint64_t offset = 1;
    for (int i = 0; i < 2; i++) {
        as_generator *generator = NULL;
        CHECK_OK(as_generator_create(test_device(), &generator, &test_error));
        as_generator_get_state(generator, &seeds[i], &offset);
        as_generator_destroy(generator);
    }
    CHECK(seeds[0] != seeds[1] && offset == 0);
    const double complex *want = values_of(drawn(0, seeded(test_device(), 5, 0), 3));
    as_generator_destroy(seeded(test_device(), 5, 0));
    CHECK_VALUES(drawn(0, NULL, 3), want, 0);
    release_all();
}

TEST(seeding_retries_after_reclaiming) {
    as_array *first = drawn(0, seeded(test_device(), 5, 0), 8);
    as_array *second = blank_array(AS_F32, SHAPE(8));
    as_device_reclaim(test_device());
    uint64_t reclaims = memory_stats().reclaims;
    spy_start();
    spy.refuse_events.times = 1;
    CHECK_OK(as_random_fill(second, AS_NORMAL, seeded(test_device(), 5, 0), NULL, &test_error));
    spy_stop();
    CHECK_VALUES(second, values_of(first), 0);
    /* The CPU has no state to set up. */
    CHECK_INT(memory_stats().reclaims - reclaims, as_device_is_gpu(test_device()));
    release_all();
}

TEST(bad_draws_are_refused) {
    as_array *array = blank_array(AS_F32, SHAPE(4));
    CHECK_STATUS(as_random_fill(blank_array(AS_C64, SHAPE(4)), AS_NORMAL, NULL, NULL, &test_error),
                 AS_WRONG_TYPE);
    CHECK_STATUS(as_random_fill(array, (as_distribution)7, NULL, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_random_fill(array, AS_NORMAL, seeded(test_device(), 1, UINT64_MAX), NULL, &test_error),
                 AS_LIMIT_EXCEEDED);
    release_all();
}
