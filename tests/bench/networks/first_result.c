/*
 * The time from an open device to a saved session's first result, which only a new process shows. It prints a
 * table in Markdown, with milliseconds on the clock and of all threads' CPU time.
 *
 *   bench_networks_first_result SAVED DEVICE THREADS SIZE...
 *
 * There is a size for each axis, and none may depend on data. The inputs are zeros. 0 threads are all CPUs.
 */
#include <stdio.h>
#include <stdlib.h>

#include "anyshape/saved.h"
#include "core/network/network.h"
#include "native/system/clock.h"

enum {
    MAX_PORTS = 64
};

typedef struct moment {
    double clock_ms, cpu_ms;
} moment;

static as_error error;

static void require(as_status status) {
    if (status != AS_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static moment now(void) {
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    return (moment){as_clock_us() / 1e3, (double)cpu.tv_sec * 1e3 + (double)cpu.tv_nsec / 1e6};
}

static moment print_since(const char *step, moment start) {
    moment end = now();
    printf("| %s | %.0f | %.0f |\n", step, end.clock_ms - start.clock_ms, end.cpu_ms - start.cpu_ms);
    return end;
}

/* From the host's inputs to the host's outputs. */
static void call(as_session *session, const as_network *network, as_device *device, const int64_t *axes) {
    as_port ports[MAX_PORTS];
    void *pointers[MAX_PORTS];
    void *host[MAX_PORTS];
    int32_t inputs = network->input_count;
    int32_t count = inputs + network->output_count;
    require(as_network_ports(network, axes, ports, ports + inputs, &error));
    for (int32_t i = 0; i < count; i++) {
        host[i] = calloc(ports[i].bytes + 1, 1);
        require(host[i] ? as_device_allocate(device, ports[i].bytes, NULL, &pointers[i], &error)
                        : AS_OUT_OF_MEMORY);
        require(
            as_device_upload(device, pointers[i], host[i], i < inputs ? ports[i].bytes : 0, NULL, &error));
    }
    require(as_session_run(session, axes, (const void *const *)pointers, pointers + inputs, NULL, &error));
    for (int32_t i = 0; i < count; i++) {
        require(
            as_device_download(device, host[i], pointers[i], i < inputs ? 0 : ports[i].bytes, NULL, &error));
        as_device_free(device, pointers[i], NULL);
        free(host[i]);
    }
}

int main(int argc, char **argv) {
    if (argc < 4 || argc > 4 + AS_MAX_AXES) {
        fprintf(stderr, "usage: %s SAVED DEVICE THREADS SIZE...\n", argv[0]);
        return EXIT_FAILURE;
    }
    int64_t axes[AS_MAX_AXES] = {0};
    for (int i = 4; i < argc; i++) {
        axes[i - 4] = strtoll(argv[i], NULL, 10);
    }
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = (uint32_t)strtoul(argv[3], NULL, 10);
    options.compiler_is_optional = true;
    as_device *device;
    require(as_device_open(argv[2], &options, &device, &error));
    printf("| Step on %s | ms | CPU ms |\n| --- | --- | --- |\n", as_device_name(device));

    const moment start = now();
    as_network *network;
    as_plan *plan;
    require(as_network_load(argv[1], &network, &plan, &error));
    if (network->input_count + network->output_count > MAX_PORTS) {
        fprintf(stderr, "the model has more than %d inputs and outputs\n", MAX_PORTS);
        return EXIT_FAILURE;
    }
    moment last = print_since("Read, verify and compile the model", start);
    as_session *session;
    require(as_session_create(network, device, plan, NULL, &session, &error));
    last = print_since("Create the session", last);
    call(session, network, device, axes);
    print_since("First call", last);
    last = print_since("**First result**", start);
    call(session, network, device, axes);
    print_since("Second call", last);

    as_session_destroy(session);
    as_plan_destroy(plan);
    as_network_destroy(network);
    as_device_close(device);
    return EXIT_SUCCESS;
}
