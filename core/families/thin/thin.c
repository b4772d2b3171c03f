#include "core/families/thin/thin.h"

#include <math.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/families/occupancy.h"
#include "core/ops/conv.h"

enum {

    MAX_RESIDENT_THREADS = 1024,
    MAX_FILTER_ELEMENTS = 1 << 24
};

static as_thin_axis axis(bool transposed, int64_t taps, int64_t stride, int64_t dilation, int64_t pad) {
    int64_t reach = (taps - 1) * dilation;
    if (!transposed) {
        return (as_thin_axis){taps,         .phases = 1, .step = stride, .gap = dilation, .max_taps = taps,
                              .span = reach};
    }
    int64_t common = as_gcd(stride, dilation);
    return (as_thin_axis){taps,
                          .phases = stride,
                          .step = 1,
                          .gap = dilation / common,
                          .max_taps = as_ceil_div(taps, stride / common),
                          .span = as_floor_div(reach - pad, stride) - as_floor_div(-pad, stride)};
}

static bool is_one(const as_layer *layer, int size) {
    return (layer->fixed_mask >> size & 1) && layer->fixed[size] == 1;
}

as_thin as_thin_of(const as_layer *layer) {
    as_geometry g = as_layer_geometry(layer);
    /* The filter gradient reads the thin tensor through the window, unless that is dy under a stride. */
    bool thin_dy = g.pass == AS_BACKWARD_FILTER && g.k < g.c && g.stride_h == 1 && g.stride_w == 1;
    bool transposed = g.pass == AS_BACKWARD_DATA || thin_dy;
    bool stacked = g.r == 1 && g.pad_top == 0 && is_one(layer, AS_CONV_H) && is_one(layer, AS_CONV_P);
    return (as_thin){
        .transposed = transposed,
        .stacked = stacked,
        .channels_last = g.layout == AS_NHWC,
        .element_bytes = (int64_t)as_dtype_bytes(as_precision_dtype(layer->precision)),
        .sources = transposed ? g.k : g.c,
        .targets = transposed ? g.c : g.k,
        .down = axis(transposed, g.r, stacked ? 1 : g.stride_h, g.dilation_h, g.pad_top),
        .across = axis(transposed, g.s, g.stride_w, g.dilation_w, g.pad_left),
    };
}

bool as_thin_describe(const as_layer *layer, as_thin *out) {
    as_geometry g = as_layer_geometry(layer);
    if (g.groups != 1 || as_min(g.c, g.k) > AS_THIN_CHANNELS || g.c * g.k * g.r * g.s > MAX_FILTER_ELEMENTS) {
        return false;
    }
    *out = as_thin_of(layer);
    /* Coordinates in a tile are 32-bit, and so is the product of the two counts of phases. */
    return as_max(out->down.span, out->across.span) < AS_MAX_WINDOW &&
           out->down.phases * out->across.phases < AS_MAX_WINDOW;
}

bool as_thin_suits_tensor_cores(const as_thin *thin) {
    return thin->element_bytes == 2 && thin->channels_last &&
           as_max(thin->sources, thin->targets) > AS_THIN_CHANNELS;
}

int64_t as_thin_slots(const as_thin *thin, int64_t rows) {
    const as_thin_axis *down = &thin->down;
    return as_min((rows - 1) * down->step + (down->max_taps - 1) * down->gap + 1, rows * down->max_taps);
}

int64_t as_thin_vector(const as_thin *thin, int64_t channels, int64_t most) {
    return thin->channels_last ? as_gcd(as_gcd(channels, most), 16 / thin->element_bytes) : 1;
}

/* Neighbouring lanes read neighbouring rows, so the pitch is padded to put those in different banks. */
int64_t as_thin_input_tile_pitch(const as_thin *thin, int64_t columns, int64_t element_bytes) {
    int64_t width = (columns - 1) * thin->across.step + thin->across.span + 1;
    if (element_bytes == 4) {
        return as_round_up(width - 4, 8) + 4;
    }
    return as_min(as_round_up(width - 24, 64) + 24, as_round_up(width - 40, 64) + 40);
}

as_variant as_thin_variant(const as_thin *thin, int64_t warps, int64_t stages, int64_t rows,
                           int64_t columns) {
    return (as_variant){.num_warps = (int32_t)warps,
                        .num_stages = (int32_t)stages,
                        .values = {thin->transposed, thin->stacked, (int32_t)rows, (int32_t)columns}};
}

void as_thin_add(as_variants *out, as_variant variant, const as_target *target, int64_t registers,
                 int64_t shared_bytes) {
    int64_t threads = variant.num_warps * 32;
    int64_t by_registers = as_blocks_by_registers(threads, registers);
    int64_t by_shared = as_blocks_by_shared(target, shared_bytes);
    int64_t resident = as_min(as_min(by_registers, by_shared), MAX_RESIDENT_THREADS / threads);
    variant.values[AS_THIN_RESIDENT] = (int32_t)resident;
    if (resident > 0) {
        as_variants_add(out, variant);
    }
}

int64_t as_thin_length(const as_thin *thin, const as_problem *problem, const as_variant *variant,
                       int64_t halo) {
    const int64_t *sizes = problem->sizes;
    int64_t rows = sizes[thin->stacked ? AS_CONV_N : thin->transposed ? AS_CONV_H : AS_CONV_P];
    int64_t cells = as_ceil_div(sizes[thin->transposed ? AS_CONV_W : AS_CONV_Q], thin->across.phases);
    int64_t strips = as_ceil_div(rows, thin->down.phases * variant->values[AS_THIN_ROWS]);
    return cells == 0 ? 0 : (thin->stacked ? 1 : sizes[AS_CONV_N]) * strips * (cells + halo);
}

void as_thin_step(as_recipe *out, const as_variant *variant, int64_t tiles, int64_t shared_bytes,
                  int64_t vector) {
    out->steps[out->step_count++] = (as_step){.entry = variant->family->name,
                                              .tiles = tiles,
                                              .threads = variant->num_warps * 32,
                                              .shared_bytes = (int32_t)shared_bytes};
    out->needs = (as_needs){.alignment_bytes = vector > 1 ? 16 : 0, .index = AS_INDEX_32_IMAGE};
}

void as_thin_policies(const as_problem *problem, const as_variant *variant, as_policies *out) {
    as_policies_add(out, (int64_t)problem->target->units * variant->values[AS_THIN_RESIDENT], 1);
    as_policies_add(out, AS_MAX_GRID, 1);
}

double as_thin_estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                           as_thin_work work) {
    const double wait_us = 0.6;
    const double lone_instruction_us = 0.001; /* of a warp whose latencies no other warp hides */
    const int64_t *sizes = problem->sizes;
    as_geometry g = as_layer_geometry(problem->layer);
    int resident = variant->values[AS_THIN_RESIDENT];
    double image_elements = (double)g.c * (double)sizes[AS_CONV_H] * (double)sizes[AS_CONV_W] +
                            (double)g.k * (double)sizes[AS_CONV_P] * (double)sizes[AS_CONV_Q];
    double bytes =
        (double)sizes[AS_CONV_N] * image_elements * (double)as_thin_of(problem->layer).element_bytes;
    int64_t units = problem->target->units;
    int64_t iterations = as_max(as_ceil_div(work.tiles, policy->grid_target), 1);
    int64_t blocks = as_max(as_ceil_div(work.tiles, iterations), 1);
    double block_instructions = (double)iterations * work.instructions + work.fill_instructions;
    /*
     * Persistent blocks run in lockstep, so they all wait for memory at the same time, which costs bandwidth.
     */
    double traffic = work.traffic * (iterations > 1 ? 1.08 : 1);
    double flops = 2 * (double)blocks * block_instructions * variant->num_warps * 32;
    double busy_us =
        as_roofline_us(problem->target, AS_PRECISION_F32, bytes * traffic, flops, blocks, resident);
    double block_us = (double)iterations * work.waits * wait_us + block_instructions * lone_instruction_us;
    double latency_us = (double)as_ceil_div(blocks, units * resident) * block_us;
    return fmax(busy_us, latency_us) + 0.2 * fmin(busy_us, latency_us);
}
