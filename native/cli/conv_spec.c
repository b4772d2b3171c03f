#include "native/cli/conv_spec.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

const char *const cli_pass_names[3] = {"fwd", "dgrad", "wgrad"};

static const char *const modes[] = {"f32", "tf32", "f16", "bf16"};
static const char *const layouts[] = {"nchw", "nhwc"};
static const char *const switches[] = {"0", "1"};
static const char *const activations[] = {"none", "relu", "relu6", "leaky_relu", "sigmoid",
                                          "tanh", "silu", "gelu",  "hard_swish"};

/* Exactly one of the targets is set. */
typedef struct field {
    const char *key;
    int64_t *integer, *pair;
    float *real;
    int *choice;
    const char *const *names;
    size_t name_count;
    bool seen;
} field;

#define CHOICE(name, target, list)                                                                           \
    { .key = (name), .choice = &(target), .names = (list), .name_count = AS_COUNT(list) }

void cli_set_mode(as_conv *conv, as_precision precision) {
    conv->precision = precision;
    conv->layout = conv->filter_layout = precision >= AS_PRECISION_F16 ? AS_NHWC : AS_NCHW;
}

static as_status parse_choice(const field *target, const char *value, as_error *error) {
    char allowed[128] = "";
    for (size_t i = 0, used = 0; i < target->name_count; i++) {
        if (strcmp(value, target->names[i]) == 0) {
            *target->choice = (int)i;
            return AS_OK;
        }
        used +=
            (size_t)snprintf(allowed + used, sizeof allowed - used, "%s%s", i ? ", " : "", target->names[i]);
    }
    return as_fail(error, AS_INVALID_ARGUMENT, target->key, "%s is \"%s\"; it must be one of %s", target->key,
                   value, allowed);
}

static as_status parse_value(const field *target, const char *value, as_error *error) {
    if (target->choice) {
        return parse_choice(target, value, error);
    }
    char *end;
    errno = 0;
    if (target->real) {
        *target->real = strtof(value, &end);
    } else if (target->integer) {
        *target->integer = strtoll(value, &end, 10);
    } else {
        target->pair[0] = target->pair[1] = strtoll(value, &end, 10);
        if (end != value && *end == 'x' && end[1]) {
            target->pair[1] = strtoll(end + 1, &end, 10);
        }
    }
    if (end == value || *end || errno || (target->real && !isfinite(*target->real))) {
        return as_fail(error, AS_INVALID_ARGUMENT, target->key, "%s is \"%s\"; it must be %s", target->key,
                       value,
                       target->real      ? "a number"
                       : target->integer ? "an integer"
                                         : "an integer, or two as in 3x5");
    }
    return AS_OK;
}

static as_status parse_word(field *fields, size_t field_count, const char *word, as_error *error) {
    size_t key_bytes = strcspn(word, "=");
    for (size_t i = 0; i < field_count && word[key_bytes]; i++) {
        if (strlen(fields[i].key) == key_bytes && strncmp(fields[i].key, word, key_bytes) == 0) {
            if (fields[i].seen) {
                return as_fail(error, AS_INVALID_ARGUMENT, fields[i].key, "%s is given twice", fields[i].key);
            }
            fields[i].seen = true;
            return parse_value(&fields[i], word + key_bytes + 1, error);
        }
    }
    return as_fail(error, AS_INVALID_ARGUMENT, word,
                   "\"%s\" is not KEY=VALUE with a key of a convolution; see --help", word);
}

as_status cli_parse_conv(const char *text, as_conv *out, as_error *error) {
    static const char separators[] = ", \t\n";
    *out = (as_conv)AS_CONV_INIT;
    struct {
        int pass, mode, layout, filter_layout, activation, bias, residual, unrepeatable;
    } chosen = {.layout = -1, .filter_layout = -1};
    field fields[] = {
        {"pad_after", .pair = out->pad_after},
        {"c", .integer = &out->channels},
        {"k", .integer = &out->filters},
        {"groups", .integer = &out->groups},
        {"n", .integer = &out->batch},
        {"h", .integer = &out->height},
        {"w", .integer = &out->width},
        {"filter", .pair = out->filter},
        {"stride", .pair = out->stride},
        {"dilation", .pair = out->dilation},
        {"pad", .pair = out->pad_before},
        {"alpha", .real = &out->alpha},
        {"beta", .real = &out->beta},
        {"slope", .real = &out->leaky_slope},
        CHOICE("pass", chosen.pass, cli_pass_names),
        CHOICE("mode", chosen.mode, modes),
        CHOICE("layout", chosen.layout, layouts),
        CHOICE("filter_layout", chosen.filter_layout, layouts),
        CHOICE("act", chosen.activation, activations),
        CHOICE("bias", chosen.bias, switches),
        CHOICE("residual", chosen.residual, switches),
        CHOICE("unrepeatable", chosen.unrepeatable, switches),
    };
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        char word[96];
        size_t bytes = strcspn(text, separators);
        if (snprintf(word, sizeof word, "%.*s", (int)bytes, text) >= (int)sizeof word) {
            return as_fail(error, AS_INVALID_ARGUMENT, word, "\"%s...\" is too long for KEY=VALUE", word);
        }
        AS_TRY(parse_word(fields, AS_COUNT(fields), word, error));
        text += bytes;
    }
    if (!fields[0].seen) {
        memcpy(out->pad_after, out->pad_before, sizeof out->pad_after);
    }
    cli_set_mode(out, (as_precision)chosen.mode);
    out->layout = chosen.layout < 0 ? out->layout : (as_layout)chosen.layout;
    out->filter_layout = chosen.filter_layout < 0 ? out->layout : (as_layout)chosen.filter_layout;
    out->pass = (as_pass)chosen.pass;
    out->activation = (as_activation)chosen.activation;
    out->bias = chosen.bias;
    out->residual = chosen.residual;
    out->allow_unrepeatable = chosen.unrepeatable;
    return AS_OK;
}
