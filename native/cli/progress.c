/* Tuning with progress on standard error. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "native/cli/subject.h"
#include "native/system/clock.h"

typedef struct display {
    bool is_terminal;
    double start_us, shown_us;
    int64_t timed;
} display;

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number) {
    (void)number;
    interrupted = 1;
}

/* A terminal has one line that changes. A log gets a line every two seconds. */
static bool show(void *context, const as_tune_progress *progress) {
    display *screen = context;
    double now_us = as_clock_us();
    screen->timed = progress->timed;
    if (screen->is_terminal || now_us - screen->shown_us > 2e6) {
        fprintf(stderr,
                screen->is_terminal ? "\r\033[Ktuning %" PRId64 "/%" PRId64 " (%.0f s): %.52s"
                                    : "tuning %" PRId64 "/%" PRId64 " (%.0f s): %s\n",
                progress->done, progress->total, (now_us - screen->start_us) / 1e6, progress->text);
        screen->shown_us = now_us;
    }
    return !interrupted;
}

as_status cli_tune_plan(cli *context, as_tune_options options, int64_t *timed, as_error *error) {
    display screen = {.is_terminal = isatty(STDERR_FILENO), .start_us = as_clock_us()};
    options.progress = show;
    options.context = &screen;
    /* A second signal kills. */
    struct sigaction once = {.sa_handler = note_interrupt, .sa_flags = (int)SA_RESETHAND};
    struct sigaction earlier[2];
    sigaction(SIGINT, &once, &earlier[0]);
    sigaction(SIGTERM, &once, &earlier[1]);
    as_status status = as_tune(context->plan, context->network, context->device, &options, error);
    sigaction(SIGINT, &earlier[0], NULL);
    sigaction(SIGTERM, &earlier[1], NULL);
    if (screen.is_terminal) {
        fprintf(stderr, "\r\033[K");
    }
    *timed = screen.timed;
    return status;
}
