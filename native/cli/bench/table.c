/* The rows' results, for people and as JSON. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/dtype.h"
#include "native/cli/bench/bench.h"
#include "native/cli/conv_spec.h"

/* The rows of one class, pass and mode that both sides ran. */
typedef struct summary {
    int32_t count;
    double mean, least; /* of the peer's time over ours; the mean is geometric */
} summary;

static bool are_alike(const bench_row *a, const bench_row *b) {
    return strcmp(a->class_name, b->class_name) == 0 && a->conv.pass == b->conv.pass &&
           a->conv.precision == b->conv.precision;
}

/* Empty unless the row is the first of its kind. */
static summary summarise(const bench_rows *rows, int32_t first) {
    summary sum = {.least = INFINITY};
    for (int32_t i = 0; i < rows->count; i++) {
        const bench_row *row = &rows->items[i];
        if (are_alike(row, &rows->items[first]) && i < first) {
            return (summary){0};
        }
        if (are_alike(row, &rows->items[first]) && row->own_us > 0 && row->peer.us > 0) {
            sum.count++;
            sum.mean += log(row->peer.us / row->own_us);
            sum.least = fmin(sum.least, row->peer.us / row->own_us);
        }
    }
    sum.mean = sum.count ? exp(sum.mean / sum.count) : 0;
    return sum;
}

static double winner_us(const bench_row *row, double engine_us) {
    return engine_us > 0 && (row->own_us == 0 || engine_us < row->own_us) ? engine_us : row->own_us;
}

static double images_per_second(const bench_row *row, double us) {
    return us > 0 ? 1e6 * (double)row->conv.batch / us : 0;
}

void bench_print_heading(const bench *run) {
    printf("%s, beside %s %s. Device times in microseconds.\n", as_device_name(run->context->device),
           run->peer ? run->peer->name : "no peer", run->peer ? run->peer_version : "");
    printf("%-20s %-5s %-4s %9s %9s %8s %9s %10s %8s  %s\n", "layer", "pass", "mode", "ours", "peer",
           "speed-up", "floor", "images/s", "error", "kernel");
}

static void print_cell(int width, int decimals, double value) {
    value > 0 ? printf(" %*.*f", width, decimals, value) : printf(" %*s", width, "-");
}

void bench_print_row(const bench_row *row) {
    printf("%-20s %-5s %-4s", row->name, cli_pass_names[row->conv.pass],
           as_precision_name(row->conv.precision));
    print_cell(9, 1, row->own_us);
    print_cell(9, 1, row->peer.us);
    print_cell(8, 2, row->own_us > 0 ? row->peer.us / row->own_us : 0);
    print_cell(9, 1, row->floor_us);
    print_cell(10, 0, images_per_second(row, row->own_us));
    printf(" %8.1e  %s\n", row->error, row->kernel);
    if (row->host_us > 0) {
        printf("%-31s %9.1f %39.0f\n", "  on the host", row->host_us, images_per_second(row, row->host_us));
    }
    fflush(stdout);
}

void bench_print_summary(const bench *run, const bench_rows *rows) {
    if (run->peer) {
        printf("\n%-10s %-5s %-4s %5s %15s %7s\n", "class", "pass", "mode", "rows", "geometric mean",
               "least");
    }
    for (int32_t i = 0; i < rows->count; i++) {
        const bench_row *row = &rows->items[i];
        summary sum = summarise(rows, i);
        if (sum.count > 0) {
            printf("%-10s %-5s %-4s %5d %15.2f %7.2f\n", row->class_name, cli_pass_names[row->conv.pass],
                   as_precision_name(row->conv.precision), sum.count, sum.mean, sum.least);
        }
    }
    if (run->bytes_per_us > 0) {
        printf("\nThe floor: %.0f GB/s", run->bytes_per_us / 1e3);
        for (int mode = 0; mode <= AS_PRECISION_BF16; mode++) {
            if (run->flops_per_us[mode] > 0) {
                printf(", %.4g TFLOP/s in %s", run->flops_per_us[mode] / 1e6,
                       as_precision_name((as_precision)mode));
            }
        }
        printf(".\n");
    }
}

static void put_measured(as_json_writer *out, const char *key, double value, int decimals) {
    value > 0 ? as_json_put_rounded(out, key, value, decimals) : as_json_put_null(out, key);
}

static void put_kind(as_json_writer *out, const bench_row *row) {
    as_json_put_string(out, "class", row->class_name);
    as_json_put_string(out, "pass", cli_pass_names[row->conv.pass]);
    as_json_put_string(out, "mode", as_precision_name(row->conv.precision));
}

static void put_row(as_json_writer *out, const bench_row *row) {
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    as_json_put_string(out, "name", row->name);
    put_kind(out, row);
    put_measured(out, "us", winner_us(row, row->peer.plan_us), 2);
    put_measured(out, "varying_us", winner_us(row, row->peer.varying_plan_us), 2);
    put_measured(out, "own_us", row->own_us, 2);
    put_measured(out, "peer_us", row->peer.us, 2);
    put_measured(out, "floor_us", row->floor_us, 2);
    as_json_put_number(out, "error", row->own_us > 0 ? row->error : NAN);
    put_measured(out, "images_per_second", images_per_second(row, row->own_us), 1);
    put_measured(out, "host_us", row->host_us, 2);
    put_measured(out, "host_images_per_second", images_per_second(row, row->host_us), 1);
    as_json_put_string(out, "kernel", row->kernel);
    as_json_put_integer(out, "failed_candidates", row->failures);
    as_json_put_string(out, "peer_engine", row->peer.us > 0 ? row->peer.engine : NULL);
    as_json_put_integer(out, "peer_engines_tried", row->peer.tried);
    as_json_put_integer(out, "peer_engines_inaccurate", row->peer.inaccurate);
    as_json_close(out);
}

void bench_write_json(const bench *run, const bench_rows *rows) {
    as_json_writer *out = &run->context->writer;
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_string(out, "device", as_device_name(run->context->device));
    as_json_put_string(out, "peer", run->peer ? run->peer->name : NULL);
    as_json_put_string(out, "peer_version", run->peer ? run->peer_version : NULL);
    put_measured(out, "gigabytes_per_second", run->bytes_per_us / 1e3, 1);
    as_json_open_object(out, "teraflops", AS_JSON_INLINE);
    for (int mode = 0; mode <= AS_PRECISION_BF16; mode++) {
        put_measured(out, as_precision_name((as_precision)mode), run->flops_per_us[mode] / 1e6, 3);
    }
    as_json_close(out);
    as_json_open_array(out, "rows", AS_JSON_LINES);
    for (int32_t i = 0; i < rows->count; i++) {
        put_row(out, &rows->items[i]);
    }
    as_json_close(out);
    as_json_open_array(out, "speedups", AS_JSON_LINES);
    for (int32_t i = 0; i < rows->count; i++) {
        summary sum = summarise(rows, i);
        if (sum.count > 0) {
            as_json_open_object(out, NULL, AS_JSON_INLINE);
            put_kind(out, &rows->items[i]);
            as_json_put_rounded(out, "geometric_mean", sum.mean, 3);
            as_json_put_rounded(out, "least", sum.least, 3);
            as_json_close(out);
        }
    }
    as_json_close(out);
    as_json_close(out);
}
