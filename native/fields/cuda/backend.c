/* Launching the library's own kernels, which the device compiles on first use and keeps on disk. */
#include <limits.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/base/text.h"
#include "native/fields/cuda/vendor.h"
#include "native/system/embedded.h"

#define WIDE_NUMBER_BYTES 16
#define MAX_REDUCE_BLOCKS 1024

extern const as_embedded as_fields_sources[];

/* A kernel's slot in the context. */
typedef enum kernel_id {
    LIGHT_MAP,
    HEAVY_MAP,
    WIDE_LIGHT_MAP,
    WIDE_HEAVY_MAP,
    REDUCE,
    SUM_BATCH,
    TRANSPOSE,
    SPECTRUM,
    WIDEN,
    FILTER_COLUMNS, /* and one more for each doubling of the length */
    LAST_KERNEL = FILTER_COLUMNS + 4
} kernel_id;
_Static_assert(LAST_KERNEL < AS_KERNEL_SLOTS, "each kernel needs a slot");
_Static_assert(AS_COLUMN_MIN_LENGTH << (LAST_KERNEL - FILTER_COLUMNS) == AS_COLUMN_MAX_LENGTH,
               "each length needs a kernel");

static const struct {
    const char *file, *entry;
    bool is_wide;
} kernels[] = {
    [LIGHT_MAP] = {"elements.cu", "light_map", false},
    [HEAVY_MAP] = {"elements.cu", "heavy_map", false},
    [WIDE_LIGHT_MAP] = {"elements.cu", "light_map", true},
    [WIDE_HEAVY_MAP] = {"elements.cu", "heavy_map", true},
    [REDUCE] = {"elements.cu", "reduce", true},
    [SUM_BATCH] = {"elements.cu", "sum_batch", true},
    [TRANSPOSE] = {"elements.cu", "transpose", true},
    [SPECTRUM] = {"elements.cu", "spectrum", true},
    [WIDEN] = {"elements.cu", "widen", true},
    [FILTER_COLUMNS] = {"columns.cu", "filter_columns", false},
};

static const char *source_text(const char *name) {
    const as_embedded *file = as_fields_sources;
    while (strcmp(file->name, name) != 0) {
        file++;
    }
    return file->text;
}

static as_status load_once(const as_call *call, kernel_id id, as_kernel **out) {
    int64_t row = as_min(id, FILTER_COLUMNS);
    as_text config = {0};
    as_text_print(&config,
                  "#define AS_WIDE %d\n"
                  "#define AS_INLINE DEVICE\n"
                  "#define AS_INFINITY __uint_as_float(0x7F800000u)\n"
                  "typedef %s as_real;\n"
                  "constexpr int LENGTH = %d;\n%s%s",
                  kernels[row].is_wide, kernels[row].is_wide ? "double" : "float",
                  AS_COLUMN_MIN_LENGTH << (id - row), source_text("arguments.h"), source_text("number.h"));
    if (config.failed) {
        as_text_release(&config);
        return as_fail_memory(call->error);
    }
    as_module_request request = {.source_name = kernels[row].file,
                                 .source_text = source_text(kernels[row].file),
                                 .config = config.data};
    call->device->ops->load(call->device, &request, 1);
    as_text_release(&config);
    if (!request.module) {
        return as_fail(call->error, request.error.status, request.error.path, "%s", request.error.message);
    }
    return call->device->ops->kernel(call->device, request.module, kernels[row].entry, out, call->error);
}

static as_status load(const as_call *call, kernel_id id, as_kernel **out) {
    AS_RETURN_RETRYING(call, load_once(call, id, out));
}

/* Fills in the kernel and the grid, and the threads unless they are given. */
static as_status launch(const as_call *call, kernel_id id, int64_t blocks, as_launch job) {
    if (blocks > INT_MAX) {
        return as_fail(call->error, AS_LIMIT_EXCEEDED, "", "the array is too large for one launch");
    }
    job.kernel = call->context->kernels[id];
    if (!job.kernel) {
        AS_TRY(load(call, id, &job.kernel));
        call->context->kernels[id] = job.kernel;
    }
    job.grid = (uint32_t)blocks;
    job.threads = job.threads ? job.threads : AS_KERNEL_THREADS;
    return call->device->ops->launch(call->device, &job, call->stream, call->error);
}

#define WITH(arguments) .argument = (arguments), .argument_bytes = sizeof *(arguments)

static int64_t blocks_for(int64_t count, int items_per_thread) {
    return as_ceil_div(count, AS_KERNEL_THREADS * items_per_thread);
}

static as_status map(const as_call *call, const as_map_arguments *job) {
    bool is_wide = as_dtype_is_wide(job->out.type) || as_dtype_is_wide(job->a.type) ||
                   as_dtype_is_wide(job->b.type) || as_dtype_is_wide(job->weights.type);
    if (job->op >= AS_MAP_FIRST_HEAVY) {
        return launch(call, is_wide ? WIDE_HEAVY_MAP : HEAVY_MAP, blocks_for(job->out.count, 1),
                      (as_launch){WITH(job)});
    }
    return launch(call, is_wide ? WIDE_LIGHT_MAP : LIGHT_MAP, blocks_for(job->out.count, AS_MAP_ITEMS),
                  (as_launch){WITH(job)});
}

static as_status reduce_shares(const as_call *call, const as_reduce_arguments *job) {
    return launch(call, REDUCE, job->out.count,
                  (as_launch){WITH(job), .shared_bytes = AS_KERNEL_THREADS * WIDE_NUMBER_BYTES});
}

/* Blocks reduce a share each, and then one block reduces their results: no atomics, so the order is fixed. */
static as_status reduce(const as_call *call, const as_reduce_arguments *job) {
    int64_t blocks = as_min(blocks_for(job->a.count, AS_MAP_ITEMS), MAX_REDUCE_BLOCKS);
    if (blocks == 1) {
        return reduce_shares(call, job);
    }
    as_array *shares = NULL;
    AS_TRY(as_array_create(call->device, AS_C128, 1, &blocks, call->stream, &shares, call->error));
    as_reduce_arguments first = *job;
    first.out = as_elements_of(shares);
    bool adds = job->op == AS_REDUCE_SUM || job->op == AS_REDUCE_DOT;
    as_reduce_arguments second = {
        .out = job->out, .a = first.out, .op = adds ? AS_REDUCE_SUM : AS_REDUCE_LEAST};
    as_status status = reduce_shares(call, &first);
    if (status == AS_OK) {
        status = reduce_shares(call, &second);
    }
    as_array_release(shares, call->stream);
    return status;
}

static as_status sum_batch(const as_call *call, const as_sum_batch_arguments *job) {
    return launch(call, SUM_BATCH, blocks_for(job->out.count, 1), (as_launch){WITH(job)});
}

static as_status transpose(const as_call *call, const as_transpose_arguments *job) {
    int64_t tiles = as_ceil_div(job->rows, AS_TRANSPOSE_TILE) * as_ceil_div(job->columns, AS_TRANSPOSE_TILE);
    uint32_t shared_bytes = AS_TRANSPOSE_TILE * (AS_TRANSPOSE_TILE + 1) * WIDE_NUMBER_BYTES;
    return launch(call, TRANSPOSE, tiles, (as_launch){WITH(job), .shared_bytes = shared_bytes});
}

static as_status spectrum(const as_call *call, const as_spectrum_arguments *job) {
    return launch(call, SPECTRUM, blocks_for(job->out.count, 1), (as_launch){WITH(job)});
}

as_status as_cuda_widen(const as_call *call, const as_widen_arguments *job) {
    return launch(call, WIDEN, blocks_for(job->pair_count, 1), (as_launch){WITH(job)});
}

static bool can_filter_columns(const as_call *call, int64_t length) {
    return length >= AS_COLUMN_MIN_LENGTH && length <= AS_COLUMN_MAX_LENGTH && (length & (length - 1)) == 0 &&
           AS_COLUMN_SHARED_BYTES(length) <= call->device->target.shared_bytes;
}

static as_status filter_columns(const as_call *call, int64_t batch, int64_t length,
                                const as_columns_arguments *job) {
    kernel_id id = FILTER_COLUMNS + __builtin_ctzll((uint64_t)length / AS_COLUMN_MIN_LENGTH);
    int64_t columns = AS_BLOCK_COLUMNS(length);
    return launch(call, id, batch * as_ceil_div(job->width, columns),
                  (as_launch){WITH(job), .threads = (uint32_t)(length / AS_COLUMN_ITEMS * columns),
                              .shared_bytes = (uint32_t)AS_COLUMN_SHARED_BYTES(length)});
}

const as_backend as_cuda_backend = {
    .map = map,
    .reduce = reduce,
    .sum_batch = sum_batch,
    .transpose = transpose,
    .spectrum = spectrum,
    .draw = as_curand_draw,
    .transform = as_cufft_transform,
    .sparse = as_cusparse_product,
    .dense = as_cusolver_dense,
    .can_filter_columns = can_filter_columns,
    .filter_columns = filter_columns,
};
