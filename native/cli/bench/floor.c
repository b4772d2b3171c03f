/*
 * A row's floor: the larger of its bytes over the bandwidth and its direct-method FLOPs over the FLOP rate.
 * The bandwidth is that of a large copy. The rate is the better of ours and the peer's on a large 1x1
 * convolution, which is a matrix product.
 */
#include <math.h>

#include "native/cli/bench/bench.h"
#include "native/cli/conv_spec.h"

typedef struct large_copy {
    as_lab *lab;
    as_buffer from, to;
} large_copy;

static as_status run_copy(void *context, as_error *error) {
    const large_copy *copy = context;
    as_device *device = copy->lab->device;
    return device->ops->copy(device, copy->to.data, copy->from.data, copy->to.bytes, AS_COPY_ON_DEVICE,
                             copy->lab->stream, error);
}

static as_status time_copy(large_copy *copy, double *bytes_per_us, as_error *error) {
    as_lab *lab = copy->lab;
    size_t bytes =
        (size_t)lab->device->target.cache_bytes / 256 * 256 * (as_device_is_gpu(lab->device) ? 16 : 4);
    AS_TRY(as_buffer_create(lab, bytes, 0, false, &copy->from, error));
    AS_TRY(as_buffer_create(lab, bytes, 0, false, &copy->to, error));
    AS_TRY(
        as_lab_fill(lab, &(as_fill_random){copy->from.data, (int64_t)bytes / 4, 1, AS_F32, 1, 0, 0}, error));
    AS_TRY(run_copy(copy, error));
    as_measurement time;
    AS_TRY(as_lab_time(lab, &(as_runner){run_copy, copy, 1}, &(as_stopwatch){.repeats = 9, .budget_us = 1e5},
                       &time, error));
    *bytes_per_us = 2 * (double)bytes / time.us;
    return AS_OK;
}

static as_status measure_flop_rate(bench *run, as_precision precision, as_error *error) {
    bool gpu = as_device_is_gpu(run->context->device);
    bench_row product = {.name = "the matrix product", .conv = AS_CONV_INIT};
    cli_set_mode(&product.conv, precision);
    product.conv.layout = product.conv.filter_layout = AS_NHWC;
    product.conv.channels = product.conv.filters = gpu ? 4096 : 512;
    product.conv.batch = 1;
    product.conv.height = gpu ? 2 * run->context->device->target.units : 64;
    product.conv.width = 64;
    bench quiet = *run;
    quiet.shows_candidates = false;
    as_status status = bench_open_row(run->context, &product, error);
    if (status == AS_OK) {
        bench_compile(&quiet, &(bench_rows){&product, 1});
        status = bench_measure_row(&quiet, run->context->lab, &product, false, error);
    }
    if (status == AS_OK) {
        double us =
            product.peer.us > 0 && product.peer.us < product.own_us ? product.peer.us : product.own_us;
        run->flops_per_us[precision] = product.flops / us;
    }
    as_network_destroy(product.network);
    return status;
}

as_status bench_set_floor(bench *run, bench_row *row, as_error *error) {
    if (run->bytes_per_us == 0) {
        large_copy copy = {.lab = run->context->lab};
        as_status status = time_copy(&copy, &run->bytes_per_us, error);
        as_buffer_destroy(copy.lab, &copy.from);
        as_buffer_destroy(copy.lab, &copy.to);
        AS_TRY(status);
    }
    as_precision precision = row->conv.precision;
    if (run->flops_per_us[precision] == 0) {
        AS_TRY(measure_flop_rate(run, precision, error));
    }
    row->floor_us = fmax(row->bytes / run->bytes_per_us, row->flops / run->flops_per_us[precision]);
    return AS_OK;
}
