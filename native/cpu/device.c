/* The CPU device: opening it, and its memory and events. All its work is done before a call returns. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/integer.h"
#include "native/cpu/cpu_device.h"
#include "native/cpu/simd/simd.h"
#include "native/system/clock.h"

struct as_event {
    _Atomic double us;
};

as_pool *as_cpu_pool(as_device *device) {
    return ((as_cpu_device *)device)->threads;
}

static void close_device(as_device *device) {
    as_cpu_device *cpu = (as_cpu_device *)device;
    as_pool_destroy(cpu->threads);
    as_cpu_unload_all(cpu);
    device->ops->release(device, cpu->scratch);
    free(cpu);
}

static as_thread_state enter(as_device *device) {
    (void)device;
    return (as_thread_state){0};
}

static void leave(as_device *device, as_thread_state earlier) {
    (void)device, (void)earlier;
}

static as_status allocate(as_device *device, size_t bytes, void **out, as_error *error) {
    const size_t huge_page_bytes = 2 << 20;
    size_t alignment = bytes >= huge_page_bytes ? huge_page_bytes : 256;
    *out = NULL;
    if (bytes > (size_t)device->memory_bytes || posix_memalign(out, alignment, bytes) != 0) {
        return as_fail(error, AS_OUT_OF_MEMORY, "cpu", "the host has no room for %zu more bytes", bytes);
    }
    if (alignment == huge_page_bytes) {
        /* A tile touches many pages. The advice may be refused, which costs only time. */
        madvise(*out, bytes / alignment * alignment, MADV_HUGEPAGE);
    }
    return AS_OK;
}

static void release(as_device *device, void *memory) {
    (void)device;
    free(memory);
}

static as_status copy(as_device *device, void *to, const void *from, size_t bytes, as_copy_kind kind,
                      as_stream stream, as_error *error) {
    (void)device, (void)kind, (void)stream, (void)error;
    if (bytes) {
        memcpy(to, from, bytes);
    }
    return AS_OK;
}

static as_status fill(as_device *device, void *to, uint8_t byte, size_t bytes, as_stream stream,
                      as_error *error) {
    (void)device, (void)stream, (void)error;
    if (bytes) {
        memset(to, byte, bytes);
    }
    return AS_OK;
}

static as_status stream_create(as_device *device, as_stream *out, as_error *error) {
    (void)device, (void)error;
    *out = NULL;
    return AS_OK;
}

static void stream_destroy(as_device *device, as_stream stream) {
    (void)device, (void)stream;
}

static as_status stream_finish(as_device *device, as_stream stream, as_error *error) {
    (void)device, (void)stream, (void)error;
    return AS_OK;
}

static as_status stream_is_capturing(as_device *device, as_stream stream, bool *out, as_error *error) {
    (void)device, (void)stream, (void)error;
    *out = false;
    return AS_OK;
}

static as_status stream_wait(as_device *device, as_stream stream, as_event *event, as_error *error) {
    (void)device, (void)stream, (void)event, (void)error;
    return AS_OK;
}

static as_status event_create(as_device *device, bool timed, as_event **out, as_error *error) {
    (void)device, (void)timed;
    *out = calloc(1, sizeof **out);
    return *out ? AS_OK : as_fail_memory(error);
}

static void event_destroy(as_device *device, as_event *event) {
    (void)device;
    free(event);
}

static as_status event_record(as_device *device, as_event *event, as_stream stream, as_error *error) {
    (void)device, (void)stream, (void)error;
    event->us = as_clock_us();
    return AS_OK;
}

static as_status event_finish(as_device *device, as_event *event, as_error *error) {
    (void)device, (void)event, (void)error;
    return AS_OK;
}

static as_status event_elapsed(as_device *device, as_event *start, as_event *end, double *us,
                               as_error *error) {
    (void)device, (void)error;
    *us = end->us - start->us;
    return AS_OK;
}

static const as_device_ops ops = {
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .allocate_mapped = allocate,
    .release_mapped = release,
    .copy = copy,
    .fill = fill,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_is_capturing = stream_is_capturing,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_finish = event_finish,
    .event_elapsed = event_elapsed,
    .load = as_cpu_load_modules,
    .kernel = as_cpu_find_kernel,
    .launch = as_cpu_launch,
    .graph_create = as_cpu_graph_create,
    .graph_update = as_cpu_graph_update,
    .graph_replay = as_cpu_graph_replay,
    .graph_destroy = as_cpu_graph_destroy,
};

static void read_name(char name[128]) {
    snprintf(name, 128, "CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256];
    while (file && fgets(line, sizeof line, file) && sscanf(line, "model name : %127[^\n]", name) != 1) {
    }
    if (file) {
        fclose(file);
    }
}

static bool read_cache_fact(int index, const char *name, char *text, int bytes) {
    char path[96];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, name);
    FILE *file = fopen(path, "re");
    bool found = file && fgets(text, bytes, file);
    if (file) {
        fclose(file);
    }
    return found;
}

/*
 * The total size of the last-level caches that this many threads use. sysconf is only the fallback, since it
 * reports the whole socket's cache even in a small virtual machine.
 */
static int64_t cache_bytes(int threads) {
    char size[32];
    char sharers[2560];
    for (int index = 3; index >= 2; index--) {
        if (read_cache_fact(index, "size", size, sizeof size) &&
            read_cache_fact(index, "shared_cpu_map", sharers, sizeof sharers)) {
            int64_t cpus = 0;
            for (const char *digit = sharers; *digit; digit++) {
                cpus += __builtin_popcountl(strtoul((char[]){*digit, '\0'}, NULL, 16));
            }
            int64_t caches = as_ceil_div(as_min(threads, as_usable_cpus()), as_max(cpus, 1));
            return as_max(strtol(size, NULL, 10), 1) * 1024 * caches;
        }
    }
    long reported = sysconf(_SC_LEVEL3_CACHE_SIZE);
    return reported > 0 ? reported : 8 << 20;
}

static as_target describe_target(int threads) {
    as_target target = {.kind = AS_DEVICE_CPU, .arch = as_simd_best()->lanes * 32, .units = threads};
    target.cache_bytes = cache_bytes(threads);
    target.bytes_per_us = 10e3 * (threads < 8 ? threads : 8);
    for (size_t i = 0; i < AS_COUNT(target.flops_per_us); i++) {
        target.flops_per_us[i] = 2500.0 * target.arch / 8 * threads; /* two multiply-add units at 2.5 GHz */
    }
    return target;
}

as_status as_cpu_open(const as_device_options *options, as_device **out, as_error *error) {
    as_cpu_device *cpu = calloc(1, sizeof *cpu);
    if (!cpu) {
        return as_fail_memory(error);
    }
    pthread_mutex_init(&cpu->launch_lock, NULL);
    pthread_mutex_init(&cpu->modules_lock, NULL);
    as_status status = as_pool_create((int)options->threads, &cpu->threads, error);
    if (status != AS_OK) {
        free(cpu);
        return status;
    }
    read_name(cpu->name);
    cpu->base.ops = &ops;
    cpu->base.target = describe_target(as_pool_threads(cpu->threads));
    cpu->base.identity = (as_identity){cpu->name, "", "", "", as_cpu_kernels_identity};
    cpu->base.memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    *out = &cpu->base;
    return AS_OK;
}
