#include "tests/limits/cost.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED true
#elif defined(__has_feature)
#define IS_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define IS_SANITIZED false
#endif

enum {
    SANITIZER_SLOWDOWN = 10
};

/* In memory that the child shares with its parent. */
typedef struct outcome {
    cost spent;
    as_error error;
} outcome;

static rlim_t address_space_bytes(void) {
    char pages[32];
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(pages, sizeof pages, file));
    fclose(file);
    return strtoull(pages, NULL, 10) * (rlim_t)getpagesize();
}

/* So far. clock() would not do: under a limit on processor time it moves only with the kernel's ticks. */
static cost spent_by_now(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return (cost){.cpu_ms = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
                            (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3,
                  .peak_mb = (double)usage.ru_maxrss * 1024 / 1e6};
}

static void apply(caps most) {
    rlim_t seconds = (rlim_t)most.cpu_seconds * (IS_SANITIZED ? SANITIZER_SLOWDOWN : 1);
    CHECK(setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds}) == 0);
    if (!IS_SANITIZED) {
        rlim_t bytes = address_space_bytes() + (rlim_t)most.megabytes * 1000000;
        CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
    }
}

_Noreturn static void run_child(consumer *consume, const as_text *input, caps most, outcome *out) {
    apply(most);
    cost before = spent_by_now();
    as_status status = consume(input, &out->error);
    cost after = spent_by_now();
    out->spent = (cost){status, after.cpu_ms - before.cpu_ms, after.peak_mb - before.peak_mb};
    _Exit(EXIT_SUCCESS);
}

cost cost_of(consumer *consume, const as_text *input, caps most) {
    outcome *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED && !input->failed);
    /* Or the child would reuse what was freed, and seem to need nothing. */
    malloc_trim(0);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        run_child(consume, input, most, shared);
    }
    int end;
    CHECK(child > 0 && waitpid(child, &end, 0) == child);
    if (WIFSIGNALED(end)) {
        FAIL("the reader crashed, or passed its %d s of processor time: %s", most.cpu_seconds,
             strsignal(WTERMSIG(end)));
    }
    CHECK_INT(WEXITSTATUS(end), EXIT_SUCCESS);
    cost spent = shared->spent;
    test_error = shared->error;
    munmap(shared, sizeof *shared);
    return spent;
}

void check_stops(consumer *consume, as_text input, caps most, as_status status, const char *limit) {
    check_context("%s", limit);
    cost spent = cost_of(consume, &input, most);
    CHECK_STATUS(spent.status, status);
    CHECK_CONTAINS(test_error.message, limit);
    printf("  %6.0f ms %6.1f MB  %.150s\n", spent.cpu_ms, spent.peak_mb, test_error.message);
    as_text_release(&input);
}
