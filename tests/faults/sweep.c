#include "tests/faults/sweep.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "anyshape/memory.h"
#include "tests/support/allocations.h"

typedef struct source {
    const char *name;
    refusal *rule;
} source;

/* Stands in for the C library's, as thousands of attempts would each wait for the disk. */
int fsync(int file) {
    (void)file;
    return 0;
}

driver_faults *test_driver_faults(void) {
    static driver_faults unheeded;
    if (!test_device_is_emulated()) {
        return &unheeded;
    }
    driver_faults *faults = dlsym(dlopen(getenv("ANYSHAPE_CUDA_DRIVER"), RTLD_LAZY), DRIVER_FAULTS_SYMBOL);
    CHECK(faults);
    return faults;
}

static void open_device(void) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = 1;
    /* The tuner reads this much before each timing. */
    test_device_open(&options)->target.cache_bytes = 1 << 12;
    spy_start();
}

static void close_device(void) {
    as_memory_stats stats = AS_MEMORY_STATS_INIT;
    as_device_reclaim(test_device());
    as_device_get_memory_stats(test_device(), &stats);
    CHECK_INT(stats.used_bytes + stats.cached_bytes, 0); /* closing would hide this */
    test_device_close();
    CHECK_INT(spy.held, 0);
}

static void check_failure(const source *faults, as_status status) {
    bool is_the_devices = status == AS_DEVICE_ERROR || status == AS_DEVICE_LOST;
    if (!is_the_devices || faults->rule == &allocation_refusal) {
        CHECK_STATUS(status, AS_OUT_OF_MEMORY);
    }
    CHECK_INT(test_error.status, status);
    CHECK(*test_error.message);
}

/* False if the step made too few calls to meet the fault. */
static bool make_attempt(const step *subject, const source *faults, int64_t attempt, int64_t times) {
    host_memory host = allocations_held();
    int64_t driver_objects = test_driver_faults()->held;
    open_device();
    if (subject->prepare) {
        subject->prepare();
    }
    test_error = (as_error){0};
    *faults->rule = (refusal){.after = attempt, .times = times};
    as_status status = subject->act();
    bool met = faults->rule->refused > 0;
    *faults->rule = (refusal){0};

    check_context("%s %" PRId64 " fails%s", faults->name, attempt, times > 1 ? ", and all later ones" : "");
    if (met && status != AS_OK) {
        check_failure(faults, status);
        if (subject->recover) {
            subject->recover(status);
        }
        status = subject->act();
    }
    CHECK_OK(status);
    subject->finish();
    close_device();
    CHECK_INT(allocations_held().blocks - host.blocks, 0);
    CHECK_INT(test_driver_faults()->held - driver_objects, 0);
    return met;
}

void sweep(const step *subject) {
    test_device(); /* which chooses the emulator */
    test_device_close();
    const source sources[] = {{"host allocation", &allocation_refusal},
                              {"device call", &spy.refuse_any},
                              {"driver call", &test_driver_faults()->refuse}};
    make_attempt(subject, &sources[0], 0, 0); /* fills the cache of kernels */
    int64_t all_attempts = 0;
    for (size_t i = 0; i < AS_COUNT(sources); i++) {
        int64_t attempt = 0;
        while (make_attempt(subject, &sources[i], attempt, 1)) {
            make_attempt(subject, &sources[i], attempt++, FOR_EVER);
        }
        printf("%6" PRId64 " %ss", attempt, sources[i].name);
        all_attempts += attempt;
    }
    printf("\n");
    CHECK(all_attempts > 0);
}
