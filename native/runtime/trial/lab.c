#include "native/runtime/trial/lab.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/integer.h"
#include "native/memory/memory.h"

static uint32_t utility_blocks(const as_lab *lab, int64_t elements) {
    int64_t most = as_min(AS_UTILITY_BLOCKS, 8 * lab->device->target.units);
    return (uint32_t)as_clamp(as_ceil_div(elements, 16 * AS_UTILITY_THREADS), 1, most);
}

static as_status launch_utility(as_lab *lab, as_kernel *kernel, int64_t elements, const void *argument,
                                size_t bytes, as_error *error) {
    as_launch launch = {
        kernel, utility_blocks(lab, elements), AS_UTILITY_THREADS, 0, argument, (uint32_t)bytes, false};
    return lab->device->ops->launch(lab->device, &launch, lab->stream, error);
}

static as_status equip(as_lab *lab, as_error *error) {
    as_device *device = lab->device;
    as_module_request utilities = {.source_name = AS_UTILITIES};
    AS_TRY(device->ops->stream_create(device, &lab->stream, error));
    AS_TRY(as_device_find_kernel(device, utilities, "fill_random", &lab->fill_random, error));
    AS_TRY(as_device_find_kernel(device, utilities, "compare", &lab->compare, error));
    AS_TRY(as_device_find_kernel(device, utilities, "read_all", &lab->read_all, error));
    for (size_t i = 0; i < AS_COUNT(lab->events); i++) {
        AS_TRY(device->ops->event_create(device, true, &lab->events[i], error));
    }
    return as_memory_allocate(device, AS_UTILITY_BLOCKS * sizeof(as_difference), lab->stream,
                              (void **)&lab->differences, error);
}

as_status as_lab_create(as_device *device, as_lab **out, as_error *error) {
    as_lab *lab = *out = calloc(1, sizeof *lab);
    if (!lab) {
        return as_fail_memory(error);
    }
    lab->device = device;
    as_status status = equip(lab, error);
    if (status != AS_OK) {
        as_lab_destroy(lab);
        *out = NULL;
    }
    return status;
}

void as_lab_destroy(as_lab *lab) {
    if (!lab) {
        return;
    }
    as_device *device = lab->device;
    as_memory_release(device, lab->differences, lab->stream);
    as_memory_release(device, lab->eviction.data, lab->stream);
    device->ops->stream_finish(device, lab->stream, NULL);
    for (size_t i = 0; i < AS_COUNT(lab->events); i++) {
        device->ops->event_destroy(device, lab->events[i]);
    }
    device->ops->stream_destroy(device, lab->stream);
    free(lab);
}

as_status as_lab_fill(as_lab *lab, const as_fill_random *fill, as_error *error) {
    return launch_utility(lab, lab->fill_random, fill->count, fill, sizeof *fill, error);
}

as_status as_lab_compare(as_lab *lab, const as_compare *compare, as_difference *out, as_error *error) {
    as_compare argument = *compare;
    as_difference parts[AS_UTILITY_BLOCKS];
    uint32_t blocks = utility_blocks(lab, compare->count);
    argument.results = lab->differences;
    AS_TRY(launch_utility(lab, lab->compare, compare->count, &argument, sizeof argument, error));
    AS_TRY(
        as_device_download(lab->device, parts, lab->differences, blocks * sizeof *parts, lab->stream, error));
    *out = (as_difference){0};
    for (uint32_t i = 0; i < blocks; i++) {
        out->squares += parts[i].squares;
        out->reference_squares += parts[i].reference_squares;
        out->largest_at = parts[i].largest > out->largest ? parts[i].largest_at : out->largest_at;
        out->largest = fmax(out->largest, parts[i].largest);
        out->largest_reference = fmax(out->largest_reference, parts[i].largest_reference);
        out->inexact += parts[i].inexact;
        out->unwritten += parts[i].unwritten;
    }
    return AS_OK;
}

/* On a GPU this also keeps the device busy while the host queues what is to be timed. */
static as_status evict(as_lab *lab, as_error *error) {
    as_device *device = lab->device;
    as_read_all *buffer = &lab->eviction;
    if (!buffer->data) {
        buffer->bytes = as_round_up(3 * device->target.cache_bytes, 64);
        AS_TRY(as_memory_allocate(device, (size_t)buffer->bytes, lab->stream, (void **)&buffer->data, error));
        AS_TRY(device->ops->fill(device, buffer->data, 0, (size_t)buffer->bytes, lab->stream, error));
    }
    return launch_utility(lab, lab->read_all, buffer->bytes, buffer, sizeof *buffer, error);
}

static as_status time_repeats(as_lab *lab, const as_runner *runner, const as_stopwatch *stopwatch,
                              int64_t count, double *us, as_error *error) {
    as_device *device = lab->device;
    for (int64_t i = 0; i < count; i++) {
        AS_TRY(stopwatch->cold ? evict(lab, error) : AS_OK);
        AS_TRY(stopwatch->unqueued ? as_device_finish(device, lab->stream, error) : AS_OK);
        AS_TRY(device->ops->event_record(device, lab->events[2 * i], lab->stream, error));
        AS_TRY(runner->run(runner->context, error));
        AS_TRY(device->ops->event_record(device, lab->events[2 * i + 1], lab->stream, error));
    }
    for (int64_t i = 0; i < count; i++) {
        AS_TRY(device->ops->event_elapsed(device, lab->events[2 * i], lab->events[2 * i + 1], &us[i], error));
        us[i] /= runner->copies;
    }
    return AS_OK;
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

as_measurement as_summarise(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (as_measurement){values[count / 2], values[count - 1 - count / 4] - values[count / 4]};
}

/*
 * After some 50 ms at its power limit an H100 lowers its clock, by up to a sixth. The clock recovers within
 * this pause.
 */
static as_status rest(as_lab *lab, as_error *error) {
    const struct timespec pause = {.tv_nsec = 250000000};
    AS_TRY(as_device_finish(lab->device, lab->stream, error));
    nanosleep(&pause, NULL);
    return AS_OK;
}

as_status as_lab_time(as_lab *lab, const as_runner *runner, const as_stopwatch *stopwatch,
                      as_measurement *out, as_error *error) {
    /*
     * The first run starts on an idle device and may include the host's delays, so a short one gets a retry.
     */
    const double long_run_us = 2000;
    double us[AS_MAX_REPEATS];
    if (stopwatch->rested) {
        AS_TRY(rest(lab, error));
    }
    AS_TRY(time_repeats(lab, runner, stopwatch, 1, us, error));
    if (stopwatch->give_up_us > 0 && us[0] > stopwatch->give_up_us && us[0] < long_run_us) {
        AS_TRY(time_repeats(lab, runner, stopwatch, 2, us, error));
        us[0] = us[1];
    }
    int64_t count = 1;
    if (stopwatch->give_up_us <= 0 || us[0] <= stopwatch->give_up_us) {
        double affordable =
            fmin(stopwatch->budget_us / (fmax(us[0], 1) * runner->copies), stopwatch->repeats);
        count = as_clamp((int64_t)affordable, 3, AS_MAX_REPEATS);
        AS_TRY(time_repeats(lab, runner, stopwatch, count, us, error));
    }
    *out = as_summarise(us, (size_t)count);
    return AS_OK;
}
