/* The benchmark of a list of layers. */
#include <stdio.h>

#include "native/cli/bench/bench.h"

static as_status open_peer(bench *run, as_error *error) {
    const cli_peer *peer = cli_flag(run->context, "--no-peer") ? NULL : cli_peer_for(run->context->device);
    as_status status =
        peer ? peer->open(run->context->device, &run->peer_state, &run->peer_version, error) : AS_OK;
    if (status == AS_UNAVAILABLE) {
        fprintf(stderr, "note: no peer: %s\n", error->message);
        return AS_OK;
    }
    run->peer = status == AS_OK ? peer : NULL;
    return status;
}

static as_status measure_on_host(const bench *run, bench_row *row, as_error *error) {
    as_device *cpu;
    as_lab *lab;
    AS_TRY(as_device_open("cpu", NULL, &cpu, error));
    as_status status = as_lab_create(cpu, &lab, error);
    if (status == AS_OK) {
        bench alone = *run;
        bench_row copy = *row;
        alone.peer = NULL;
        status = bench_measure_row(&alone, lab, &copy, false, error);
        row->host_us = copy.own_us;
    }
    as_lab_destroy(lab);
    as_device_close(cpu);
    return status;
}

static as_status measure_rows(bench *run, const bench_rows *rows, as_error *error) {
    cli *context = run->context;
    int32_t failures = 0;
    if (!context->json) {
        bench_print_heading(run);
    }
    for (int32_t i = 0; i < rows->count; i++) {
        bench_row *row = &rows->items[i];
        cli_lock_device();
        AS_TRY(bench_measure_row(run, context->lab, row, true, error));
        if (!cli_flag(context, "--no-floor")) {
            AS_TRY(bench_set_floor(run, row, error));
        }
        if (cli_flag(context, "--host")) {
            AS_TRY(measure_on_host(run, row, error));
        }
        AS_TRY(as_device_finish(context->device, context->lab->stream, error));
        cli_unlock_device();
        failures += row->failures;
        if (context->json) {
            fprintf(stderr, "bench %d/%d: %s: %.1f us, peer %.1f us\n", i + 1, rows->count, row->name,
                    row->own_us, row->peer.us);
        } else {
            bench_print_row(row);
        }
    }
    if (context->json) {
        bench_write_json(run, rows);
        AS_TRY(cli_answer(context, error));
    } else {
        bench_print_summary(run, rows);
    }
    return failures ? as_fail(error, AS_WRONG_RESULT, "", "%d of our candidates failed, as reported above",
                              failures)
                    : AS_OK;
}

static as_status run_rows(bench *run, bench_rows *rows, as_error *error) {
    cli *context = run->context;
    AS_TRY(cli_open_device(context, error));
    AS_TRY(bench_list_rows(context, rows, error));
    for (int32_t i = 0; i < rows->count; i++) {
        AS_TRY(bench_open_row(context, &rows->items[i], error));
    }
    AS_TRY(as_lab_create(context->device, &context->lab, error));
    bench_compile(run, rows);
    if (cli_flag(context, "--compile-only")) {
        return AS_OK;
    }
    if (cli_flag(context, "--lock")) {
        AS_TRY(cli_open_device_lock(cli_value(context, "--lock", 0), error));
    }
    AS_TRY(open_peer(run, error));
    return measure_rows(run, rows, error);
}

as_status bench_layers(bench *run, as_error *error) {
    bench_rows rows = {0};
    as_status status = run_rows(run, &rows, error);
    if (run->peer) {
        run->peer->close(run->peer_state);
    }
    for (int32_t i = 0; i < rows.count; i++) {
        as_network_destroy(rows.items[i].network);
    }
    return status;
}
