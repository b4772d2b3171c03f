/* What the files of `anyshape bench` share. */
#ifndef AS_CLI_BENCH_H
#define AS_CLI_BENCH_H

#include "native/cli/peer.h"
#include "native/cli/subject.h"

/* One layer in one pass and mode, and what was measured of it. Times that were not measured are 0. */
typedef struct bench_row {
    const char *name, *class_name;
    as_conv conv; /* with its sizes */

    as_network *network; /* in which those sizes are axes, as they are for users */
    int64_t axes[3];
    int64_t sizes[AS_MAX_SIZES]; /* of its layer, at those axes */
    as_index_width index;
    double bytes, flops;

    double own_us, error, floor_us, host_us;
    char kernel[256];
    int32_t failures; /* of our candidates */
    cli_peer_result peer;
} bench_row;

typedef struct bench_rows {
    bench_row *items;
    int32_t count;
} bench_rows;

typedef struct bench {
    cli *context;
    const cli_peer *peer; /* NULL if there is none */
    void *peer_state;
    const char *peer_version;
    int32_t max_variants;
    bool shows_candidates;
    as_choices *choices;

    double bytes_per_us, flops_per_us[4]; /* measured; 0 until then */
} bench;

/* layer_list.c: the rows that --layers, --conv and the filters ask for. */
as_status bench_list_rows(cli *context, bench_rows *out, as_error *error);
/* One row for each line of the file, with no pass or mode yet. */
as_status bench_read_layers(cli *context, const char *path, bench_rows *out, as_error *error);

/* measure_row.c */
as_status bench_open_row(const cli *context, bench_row *row, as_error *error);
void bench_compile(bench *run, const bench_rows *rows);
/* Our kernels, and the peer's if there is one. */
as_status bench_measure_row(bench *run, as_lab *lab, bench_row *row, bool thorough, as_error *error);
/* Times all candidates at the trial's size, and gives the best, timed afresh. Its time is 0 if none works. */
as_status bench_best_choice(bench *run, as_trial *trial, as_choice *best, as_result *result,
                            int32_t *failures, as_error *error);
as_timing_rules bench_rules(const as_trial *trial);

/* floor.c: measures the rates that the row needs, unless they are known, and sets its floor. */
as_status bench_set_floor(bench *run, bench_row *row, as_error *error);

/* table.c */
void bench_print_heading(const bench *run);
void bench_print_row(const bench_row *row);
void bench_print_summary(const bench *run, const bench_rows *rows);
void bench_write_json(const bench *run, const bench_rows *rows);

/* The three kinds of benchmark. */
as_status bench_layers(bench *run, as_error *error);
as_status bench_stream(cli *context, as_error *error);
as_status bench_bucketing(bench *run, as_error *error);

#endif
