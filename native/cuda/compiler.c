#include "native/cuda/compiler.h"

#include <stdio.h>
#include <string.h>

#include "core/base/checksum.h"
#include "core/base/hash.h"
#include "native/system/embedded.h"

extern const as_embedded as_kernel_sources[];

static const as_embedded *find_embedded(const char *name, size_t bytes) {
    for (const as_embedded *file = as_kernel_sources; file->name; file++) {
        if (strncmp(file->name, name, bytes) == 0 && file->name[bytes] == '\0') {
            return file;
        }
    }
    return NULL;
}

static void add_includes(as_nvrtc_input *input, const char *text) {
    static const char directive[] = "#include \"";
    for (const char *at = strstr(text, directive); at; at = strstr(at, directive)) {
        at += strlen(directive);
        const as_embedded *file = find_embedded(at, strcspn(at, "\""));
        bool listed = false;
        for (int i = 0; file && i < input->header_count; i++) {
            listed = listed || input->header_names[i] == file->name;
        }
        if (file && !listed && input->header_count < AS_MAX_HEADERS) {
            input->header_names[input->header_count] = file->name;
            input->header_texts[input->header_count++] = file->text;
        }
    }
}

/* Only the headers that a source reaches are part of its key, so an edit elsewhere leaves it cached. */
static as_nvrtc_input with_headers(const as_source *source) {
    as_nvrtc_input input = {.name = source->name,
                            .text = source->text,
                            .header_count = 1,
                            .header_names = {"config.cuh"},
                            .header_texts = {source->config.data}};
    add_includes(&input, source->text);
    for (int i = 0; i < input.header_count; i++) {
        add_includes(&input, input.header_texts[i]);
    }
    return input;
}

as_nvrtc_input as_source_input(const as_source *source) {
    as_nvrtc_input input = with_headers(source);
    const as_nvrtc *nvrtc = source->nvrtc;
    input.options[input.option_count++] = source->arch_option;
    input.options[input.option_count++] = "--std=c++17";
    input.options[input.option_count++] = "--device-as-default-execution-space";
    if (nvrtc->major > 12 || nvrtc->minor >= 9) {
        input.options[input.option_count++] = "--minimal";  /* skips built-in headers that no kernel uses */
        input.options[input.option_count++] = "--no-cache"; /* which would also start the driver */
    }
    return input;
}

void as_source_hash(as_source *source) {
    as_nvrtc_input input = with_headers(source);
    for (uint64_t half = 0; half < 2; half++) {
        uint64_t hash =
            as_checksum(as_hash_string(half, source->arch_option), source->text, strlen(source->text));
        for (int i = 0; i < input.header_count; i++) {
            hash = as_checksum(hash, input.header_texts[i], strlen(input.header_texts[i]));
        }
        source->key[half] = hash;
    }
}

void as_source_cache_key(const as_source *source, uint64_t key[2]) {
    as_nvrtc_input input = as_source_input(source);
    for (int half = 0; half < 2; half++) {
        key[half] = as_hash_string(source->key[half], source->nvrtc->version);
        for (int i = 0; i < input.option_count; i++) {
            key[half] = as_hash_string(key[half], input.options[i]);
        }
    }
}

bool as_source_equal(const as_source *a, const as_source *b) {
    return a->config.bytes == b->config.bytes &&
           memcmp(a->config.data, b->config.data, a->config.bytes) == 0 &&
           (a->text == b->text || strcmp(a->text, b->text) == 0) &&
           strcmp(a->arch_option, b->arch_option) == 0;
}

as_status as_source_for(const as_nvrtc *nvrtc, const as_module_request *request, const as_target *target,
                        as_source *out, as_error *error) {
    *out = (as_source){.text = request->source_text, .nvrtc = nvrtc};
    /* The suffix unlocks Hopper's own instructions. */
    snprintf(out->arch_option, sizeof out->arch_option, "--gpu-architecture=sm_%d%s", target->arch,
             target->arch == 90 ? "a" : "");
    if (request->variant) {
        snprintf(out->name, sizeof out->name, "%s.cu", request->variant->family->name);
        as_write_config(request->layer, request->variant, target, &out->config);
    } else {
        snprintf(out->name, sizeof out->name, "%s",
                 request->source_name ? request->source_name : "kernel.cu");
        as_text_print(&out->config, "#pragma once\n%s", request->config ? request->config : "");
    }
    if (out->config.failed) {
        return as_fail_memory(error);
    }
    if (!out->text) {
        const as_embedded *file = find_embedded(out->name, strlen(out->name));
        if (!file) {
            return as_fail(error, AS_COMPILE_ERROR, out->name, "no kernel source is named %s", out->name);
        }
        out->text = file->text;
    }
    return AS_OK;
}

as_status as_compile(const as_source *source, as_text *cubin, as_text *report, as_error *error) {
    as_nvrtc_input input = as_source_input(source);
    if (report) {
        input.options[input.option_count++] = "--ptxas-options=-v";
    }
    return as_nvrtc_compile(source->nvrtc, &input, cubin, report, error);
}
