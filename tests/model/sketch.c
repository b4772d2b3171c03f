#include "tests/model/sketch.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"

enum {
    MAX_WORDS = 16,
    MAX_PORTS = 4
};

typedef struct numbers {
    int32_t count;
    int64_t integers[MAX_WORDS];
    float reals[MAX_WORDS];
} numbers;

typedef struct sketcher {
    as_builder *builder;
    as_arena arena;
    uint64_t random;
    int constant_count;
} sketcher;

static int32_t split(char *text, const char *separators, char **words) {
    int32_t count = 0;
    char *rest;
    for (char *word = strtok_r(text, separators, &rest); word; word = strtok_r(NULL, separators, &rest)) {
        CHECK(count < 4 * MAX_WORDS);
        words[count++] = word;
    }
    return count;
}

static numbers *parse_numbers(sketcher *state, const char *text) {
    numbers *list = AS_NEW(&state->arena, numbers, 1);
    for (char *end; *text; text = end + (*end == ',')) {
        list->integers[list->count] = strtoll(text, NULL, 10);
        list->reals[list->count++] = strtof(text, &end);
    }
    return list;
}

static float random_real(uint64_t *state) {
    return (float)check_random(state, -1024, 1024) / 1024;
}

static const char *operand(sketcher *state, const char *word) {
    if (isalpha((unsigned char)*word) || *word == '_') {
        return *word == '_' ? "" : word;
    }
    char *name = AS_NEW(&state->arena, char, 16);
    snprintf(name, 16, "c%d", state->constant_count++);
    const numbers *list = parse_numbers(state, word + (*word == '~' || *word == '#'));
    if (*word != '~') {
        bool real = strchr(word, '.');
        CHECK_OK(as_builder_add_constant(state->builder, name, real ? AS_F32 : AS_I64,
                                         &(int64_t){list->count}, *word != '#',
                                         real ? (const void *)list->reals : list->integers, &test_error));
        return name;
    }
    int64_t count = 1;
    for (int32_t d = 0; d < list->count; d++) {
        count *= list->integers[d];
    }
    float *values = AS_NEW(&state->arena, float, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        values[i] = 0.25f + 0.5f * random_real(&state->random);
    }
    CHECK_OK(as_builder_add_constant(state->builder, name, AS_F32, list->integers, list->count, values,
                                     &test_error));
    return name;
}

static as_attribute attribute(sketcher *state, char *word) {
    char *value = strchr(word, '=');
    *value++ = '\0';
    if (isalpha((unsigned char)*value)) {
        return (as_attribute){.name = word, .text = value};
    }
    const numbers *list = parse_numbers(state, value);
    bool real = strchr(value, '.');
    return (as_attribute){word, real ? NULL : list->integers, real ? list->reals : NULL, list->count, NULL};
}

static void add_node(sketcher *state, char **words, int32_t count) {
    char *outputs[4 * MAX_WORDS];
    const char *inputs[MAX_WORDS];
    as_attribute attributes[MAX_WORDS];
    as_node node = {
        .op = words[2], .inputs = inputs, .outputs = (const char **)outputs, .attributes = attributes};
    node.output_count = split(words[0], ",", outputs);
    for (int32_t i = 3; i < count; i++) {
        if (strchr(words[i], '=')) {
            attributes[node.attribute_count++] = attribute(state, words[i]);
        } else {
            inputs[node.input_count++] = operand(state, words[i]);
        }
    }
    CHECK_OK(as_builder_add_node(state->builder, &node, &test_error));
}

static void add_input(sketcher *state, const char *name, char *shape) {
    char *words[4 * MAX_WORDS];
    as_dimension dims[AS_MAX_RANK];
    int32_t rank = split(shape, ",", words);
    for (int32_t d = 0; d < rank; d++) {
        dims[d] =
            (as_dimension){isalpha((unsigned char)*words[d]) ? words[d] : NULL, strtoll(words[d], NULL, 10)};
    }
    CHECK_OK(as_builder_add_input(state->builder, name, dims, rank, &test_error));
}

as_status sketch(const char *text, const as_model_options *options, as_network **out) {
    setenv("ANYSHAPE_VERIFY", "1", 1);
    check_context("%s", text);
    sketcher state = {.random = 1};
    CHECK_OK(as_builder_create("sketch", &state.builder, &test_error));
    char *statements[4 * MAX_WORDS];
    int32_t count = split(as_arena_string(&state.arena, text, strlen(text)), ";", statements);
    for (int32_t i = 0; i < count; i++) {
        char *words[4 * MAX_WORDS];
        int32_t word_count = split(statements[i], " ", words);
        CHECK(word_count >= 2);
        if (word_count == 2) {
            CHECK_OK(as_builder_add_output(state.builder, words[1], &test_error));
        } else if (strcmp(words[0], "input") == 0) {
            add_input(&state, words[1], words[2]);
        } else {
            add_node(&state, words, word_count);
        }
    }
    as_status status = as_network_from_builder(state.builder, options, out, &test_error);
    as_builder_destroy(state.builder);
    as_arena_release(&state.arena);
    return status;
}

as_network *sketch_at(const char *text, as_precision precision) {
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = precision;
    as_network *network;
    CHECK_OK(sketch(text, &options, &network));
    return network;
}

static int64_t count_of(const as_port *port) {
    return (int64_t)(port->bytes / as_dtype_bytes(port->dtype));
}

static void *upload(as_device *device, const as_port *port, const float *data, uint64_t seed) {
    void *host = malloc(port->bytes + 1);
    void *memory;
    CHECK(host);
    for (int64_t i = 0; i < count_of(port); i++) {
        as_element_store(host, port->dtype, i, data ? data[i] : random_real(&seed));
    }
    CHECK_OK(as_device_allocate(device, port->bytes, NULL, &memory, &test_error));
    CHECK_OK(as_device_upload(device, memory, host, port->bytes, NULL, &test_error));
    free(host);
    return memory;
}

static result download(as_device *device, const as_port *port, const void *memory) {
    result out = {*port, calloc((size_t)count_of(port) + 1, sizeof(double))};
    void *host = malloc(port->bytes + 1);
    CHECK(host && out.values);
    CHECK_OK(as_device_download(device, host, memory, port->bytes, NULL, &test_error));
    for (int64_t i = 0; i < count_of(port); i++) {
        out.values[i] = as_element_load(host, port->dtype, i);
    }
    free(host);
    return out;
}

typedef struct room {
    as_device *device;
    int32_t first, count; /* outputs, among the ports */
} room;

static bool make_room(void *context, const as_results *results) {
    const room *own = context;
    for (int32_t i = 0; i < own->count; i++) {
        results->pointers[i] = upload(own->device, &results->ports[i], NULL, (uint64_t)(own->first + i) + 1);
    }
    return true;
}

result run_network(as_network *network, as_device *device, const int64_t *axes, const float *data) {
    as_port ports[2 * MAX_PORTS];
    void *memory[2 * MAX_PORTS] = {0};
    int32_t inputs = network->input_count;
    int32_t count = inputs + network->output_count;
    CHECK(count > inputs && count <= 2 * MAX_PORTS);
    CHECK_OK(as_network_ports(network, axes, ports, NULL, &test_error));
    for (int32_t i = 0; i < inputs; i++) {
        memory[i] = upload(device, &ports[i], data, (uint64_t)i + 1);
    }
    as_session *session;
    CHECK_OK(as_session_create(network, device, NULL, NULL, &session, &test_error));
    const as_results results = {sizeof results, memory + inputs, NULL,
                                ports + inputs, make_room,       &(room){device, inputs, count - inputs}};
    CHECK_OK(as_session_run_sized(session, axes, (const void *const *)memory, &results, NULL, &test_error));
    result out = download(device, &ports[count - 1], memory[count - 1]);
    as_session_destroy(session);
    for (int32_t i = 0; i < count; i++) {
        as_device_free(device, memory[i], NULL);
    }
    return out;
}

double relative_error(const result *got, const double *want) {
    double difference = 0;
    double size = 0;
    for (int64_t i = 0; i < count_of(&got->port); i++) {
        difference += (got->values[i] - want[i]) * (got->values[i] - want[i]);
        size += want[i] * want[i];
    }
    return difference == 0 ? 0 : sqrt(difference / size);
}
