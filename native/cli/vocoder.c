/*
 * The network is described once, in terms of three operations on signals. Each either adds nodes to a
 * builder, or computes in float64; the two share only the description and the seeded weights.
 */
#include "native/cli/vocoder.h"

#include <math.h>
#include <stdio.h>

#include "anyshape/model.h"
#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/base/hash.h"

enum {
    FIRST_CHANNELS = 128,
    NAME_BYTES = 24
};

typedef struct wave {
    int64_t channels;
    char name[NAME_BYTES]; /* in the builder */
    int64_t length;        /* these two in float64 */
    double *samples;
} wave;

/* With a stride above 1 it is transposed, and makes the signal that much longer. Otherwise the length stays.
 */
typedef struct filter {
    int64_t outputs, taps, dilation, stride;
} filter;

typedef enum function {
    LEAKY_RELU, /* of slope `number` */
    SUM,
    SCALED, /* by `number` */
    TANH
} function;

typedef struct vocoder {
    as_builder *builder; /* NULL to compute */
    as_arena arena;
    uint64_t seed;
    int wave_count;
    as_status status; /* the first failure, after which nothing is done */
    as_error *error;
} vocoder;

static void *allocate(vocoder *state, int64_t count, size_t item_bytes) {
    void *memory =
        state->status == AS_OK ? as_arena_allocate(&state->arena, (size_t)count, item_bytes) : NULL;
    if (!memory && state->status == AS_OK) {
        state->status = as_fail_memory(state->error);
    }
    return memory;
}

static wave new_wave(vocoder *state, const char *kind, int64_t channels, int64_t length) {
    wave out = {.channels = channels, .length = length};
    snprintf(out.name, sizeof out.name, "%s%d", kind, state->wave_count++);
    out.samples = state->builder ? NULL : allocate(state, channels * length, sizeof(double));
    return out;
}

static float *seeded(vocoder *state, int64_t count, double deviation) {
    float *values = allocate(state, count, sizeof *values);
    for (int64_t i = 0; values && i < count; i++) {
        values[i] = (float)(((double)(as_mix(++state->seed) >> 40) * 0x1p-23 - 1) * sqrt(3) * deviation);
    }
    return values;
}

static void add_constant(vocoder *state, const char *name, const int64_t *dims, int32_t rank,
                         const float *data) {
    if (state->status == AS_OK) {
        state->status = as_builder_add_constant(state->builder, name, AS_F32, dims, rank, data, state->error);
    }
}

static void add_node(vocoder *state, as_node node, const char *output) {
    node.outputs = &output;
    node.output_count = 1;
    if (state->status == AS_OK) {
        state->status = as_builder_add_node(state->builder, &node, state->error);
    }
}

static int64_t padding(filter shape) {
    return (shape.dilation * (shape.taps - 1) + 1 - shape.stride) / 2;
}

static void build_conv(vocoder *state, const wave *x, const wave *y, filter shape, const float *weights,
                       const float *bias) {
    bool transposed = shape.stride > 1;
    char names[2][NAME_BYTES + 8];
    snprintf(names[0], sizeof names[0], "%s.weight", y->name);
    snprintf(names[1], sizeof names[1], "%s.bias", y->name);
    const int64_t dims[] = {transposed ? x->channels : y->channels, transposed ? y->channels : x->channels,
                            shape.taps};
    add_constant(state, names[0], dims, 3, weights);
    add_constant(state, names[1], &y->channels, 1, bias);
    const as_attribute attributes[] = {
        {.name = "pads", .integers = (int64_t[]){padding(shape), padding(shape)}, .count = 2},
        {.name = "strides", .integers = &shape.stride, .count = 1},
        {.name = "dilations", .integers = &shape.dilation, .count = 1},
    };
    as_node node = {
        .op = transposed ? "ConvTranspose" : "Conv",
        .inputs = (const char *[]){x->name, names[0], names[1]},
        .input_count = 3,
        .attributes = attributes,
        .attribute_count = AS_COUNT(attributes),
    };
    add_node(state, node, y->name);
}

/* Adds one input channel's share to one output channel. */
static void add_taps(double *to, const double *from, int64_t length, filter shape, const float *taps) {
    for (int64_t tap = 0; tap < shape.taps; tap++) {
        for (int64_t i = 0; i < length; i++) {
            int64_t other = i * shape.stride + tap * shape.dilation - padding(shape);
            if (other >= 0 && other < length * shape.stride) {
                to[shape.stride > 1 ? other : i] += taps[tap] * from[shape.stride > 1 ? i : other];
            }
        }
    }
}

static wave conv(vocoder *state, wave x, filter shape) {
    wave y = new_wave(state, "conv", shape.outputs, x.length * shape.stride);
    double fan_in = (double)(x.channels * shape.taps) / (double)shape.stride;
    const float *weights = seeded(state, x.channels * y.channels * shape.taps, 0.8 / sqrt(fan_in));
    const float *bias = seeded(state, y.channels, 0.05);
    if (state->builder) {
        build_conv(state, &x, &y, shape, weights, bias);
    }
    for (int64_t k = 0; y.samples && weights && bias && k < y.channels; k++) {
        double *row = y.samples + k * y.length;
        for (int64_t i = 0; i < y.length; i++) {
            row[i] = bias[k];
        }
        for (int64_t c = 0; c < x.channels; c++) {
            int64_t pair = shape.stride > 1 ? c * y.channels + k : k * x.channels + c;
            add_taps(row, x.samples + c * x.length, x.length, shape, weights + pair * shape.taps);
        }
    }
    return y;
}

/* `b` counts only in a sum. */
static wave apply(vocoder *state, function kind, wave a, wave b, float number) {
    static const char *const operators[] = {"LeakyRelu", "Add", "Mul", "Tanh"};
    wave y = new_wave(state, operators[kind], a.channels, a.length);
    if (state->builder && kind == SCALED) {
        b = new_wave(state, "scale", 1, 1);
        add_constant(state, b.name, NULL, 0, &number);
    }
    if (state->builder) {
        as_node node = {
            .op = operators[kind],
            .inputs = (const char *[]){a.name, b.name},
            .input_count = kind == SUM || kind == SCALED ? 2 : 1,
            .attributes = &(as_attribute){.name = "alpha", .reals = &number, .count = 1},
            .attribute_count = kind == LEAKY_RELU,
        };
        add_node(state, node, y.name);
    }
    for (int64_t i = 0; y.samples && a.samples && b.samples && i < y.channels * y.length; i++) {
        double value = a.samples[i];
        y.samples[i] = kind == SUM                   ? value + b.samples[i]
                       : kind == TANH                ? tanh(value)
                       : kind == SCALED || value < 0 ? value * number
                                                     : value;
    }
    return y;
}

static wave activated_conv(vocoder *state, wave x, filter shape) {
    return conv(state, apply(state, LEAKY_RELU, x, x, 0.1f), shape);
}

static wave residual_stack(vocoder *state, wave x, int64_t taps) {
    for (int64_t dilation = 1; dilation <= 3; dilation += 2) {
        wave inner = activated_conv(state, x, (filter){x.channels, taps, dilation, 1});
        x = apply(state, SUM, activated_conv(state, inner, (filter){x.channels, taps, 1, 1}), x, 0);
    }
    return x;
}

static wave generate(vocoder *state, wave mel) {
    static const int64_t rates[] = {8, 4, 2};
    wave x = conv(state, mel, (filter){FIRST_CHANNELS, 7, 1, 1});
    for (size_t i = 0; i < AS_COUNT(rates); i++) {
        x = activated_conv(state, x, (filter){x.channels / 2, 2 * rates[i], 1, rates[i]});
        wave fine = residual_stack(state, x, 3);
        wave sum = apply(state, SUM, fine, residual_stack(state, x, 7), 0);
        x = apply(state, SCALED, sum, sum, 0.5f);
    }
    x = activated_conv(state, x, (filter){1, 7, 1, 1});
    return apply(state, TANH, x, x, 0);
}

static as_status build(vocoder *state, as_precision precision, as_network **out) {
    const as_dimension dims[] = {{NULL, 1}, {NULL, CLI_VOCODER_BANDS}, {"frames", 0}};
    AS_TRY(as_builder_create("vocoder", &state->builder, state->error));
    AS_TRY(as_builder_add_input(state->builder, "mel", dims, AS_COUNT(dims), state->error));
    wave audio = generate(state, (wave){.channels = CLI_VOCODER_BANDS, .name = "mel"});
    add_node(state, (as_node){.op = "Identity", .inputs = (const char *[]){audio.name}, .input_count = 1},
             "audio");
    AS_TRY(state->status);
    AS_TRY(as_builder_add_output(state->builder, "audio", state->error));
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = precision;
    return as_network_from_builder(state->builder, &options, out, state->error);
}

as_status cli_vocoder(as_precision precision, as_network **out, as_error *error) {
    *out = NULL;
    vocoder state = {.error = error};
    as_status status = build(&state, precision, out);
    as_builder_destroy(state.builder);
    as_arena_release(&state.arena);
    return status;
}

as_status cli_vocoder_reference(const float *mel, int64_t frames, double *audio, as_error *error) {
    vocoder state = {.error = error};
    wave x = new_wave(&state, "mel", CLI_VOCODER_BANDS, frames);
    for (int64_t i = 0; x.samples && i < CLI_VOCODER_BANDS * frames; i++) {
        x.samples[i] = mel[i];
    }
    wave y = generate(&state, x);
    for (int64_t i = 0; y.samples && i < y.length; i++) {
        audio[i] = y.samples[i];
    }
    as_arena_release(&state.arena);
    return state.status;
}
