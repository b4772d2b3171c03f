#include "native/cuda/compiler.h"

#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "native/system/embedded.h"
#include "native/system/library.h"

enum {
    MAX_HEADERS = 64
};

extern const as_embedded as_kernel_sources[];

#define NVRTC_FUNCTIONS(X)                                                                                   \
    X(nvrtcVersion)                                                                                          \
    X(nvrtcGetErrorString)                                                                                   \
    X(nvrtcCreateProgram)                                                                                    \
    X(nvrtcDestroyProgram)                                                                                   \
    X(nvrtcCompileProgram)                                                                                   \
    X(nvrtcGetProgramLogSize)                                                                                \
    X(nvrtcGetProgramLog)                                                                                    \
    X(nvrtcGetCUBINSize)                                                                                     \
    X(nvrtcGetCUBIN)

typedef struct nvrtc_functions {
#define MEMBER(name) __typeof__(name) *(name);
    NVRTC_FUNCTIONS(MEMBER)
} nvrtc_functions;

static nvrtc_functions nvrtc;
static int major_version, minor_version;
static char version_text[48];
static as_error open_error;

static void open_once(void) {
#define SYMBOL(name) AS_SYMBOL(nvrtc_functions, name)
    static const as_symbol symbols[] = {NVRTC_FUNCTIONS(SYMBOL)};
    const as_library library = {"NVRTC, the CUDA toolkit's run-time compiler,",
                                "ANYSHAPE_NVRTC",
                                {"libnvrtc.so.13", "libnvrtc.so.12", AS_TOOLKIT_NVRTC},
                                symbols,
                                AS_COUNT(symbols)};
    if (as_library_open(&library, &nvrtc, &open_error) == AS_OK) {
        nvrtc.nvrtcVersion(&major_version, &minor_version);
        snprintf(version_text, sizeof version_text, "NVRTC %d.%d", major_version, minor_version);
    }
}

as_status as_compiler_open(const char **version, as_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
    *version = version_text;
    if (open_error.status != AS_OK && error) {
        *error = open_error;
    }
    return open_error.status;
}

static const as_embedded *find_embedded(const char *name, size_t bytes) {
    for (const as_embedded *file = as_kernel_sources; file->name; file++) {
        if (strncmp(file->name, name, bytes) == 0 && file->name[bytes] == '\0') {
            return file;
        }
    }
    return NULL;
}

typedef struct header_list {
    int count;
    const char *names[MAX_HEADERS], *texts[MAX_HEADERS];
} header_list;

static void add_includes(header_list *headers, const char *text) {
    static const char directive[] = "#include \"";
    for (const char *at = strstr(text, directive); at; at = strstr(at, directive)) {
        at += strlen(directive);
        const as_embedded *file = find_embedded(at, strcspn(at, "\""));
        bool listed = false;
        for (int i = 0; file && i < headers->count; i++) {
            listed = listed || headers->names[i] == file->name;
        }
        if (file && !listed && headers->count < MAX_HEADERS) {
            headers->names[headers->count] = file->name;
            headers->texts[headers->count++] = file->text;
        }
    }
}

/* Only the headers that a source reaches are part of its key, so an edit elsewhere leaves it cached. */
static header_list headers_of(const as_source *source) {
    header_list headers = {1, {"config.cuh"}, {source->config.data}};
    add_includes(&headers, source->text);
    for (int i = 0; i < headers.count; i++) {
        add_includes(&headers, headers.texts[i]);
    }
    return headers;
}

void as_kernels_identity(as_text *out) {
    for (int32_t i = 0; i < as_family_count(); i++) {
        char name[80];
        snprintf(name, sizeof name, "%s.cu", as_family_at(i)->name);
        const as_embedded *file = find_embedded(name, strlen(name));
        if (!file) {
            continue;
        }
        header_list headers = headers_of(&(as_source){.text = file->text, .config.data = ""});
        uint64_t hash = as_hash_string(0, file->text);
        for (int h = 0; h < headers.count; h++) {
            hash = as_hash_string(hash, headers.texts[h]);
        }
        as_text_print(out, "%s%s=%08x", out->bytes ? " " : "", as_family_at(i)->name, (unsigned)hash);
    }
}

typedef struct option_list {
    int count;
    const char *items[8];
    char arch[48];
} option_list;

static void list_options(const as_source *source, option_list *options) {
    /* The suffix unlocks Hopper's own instructions. */
    snprintf(options->arch, sizeof options->arch, "--gpu-architecture=sm_%d%s", source->arch,
             source->arch == 90 ? "a" : "");
    options->count = 0;
    options->items[options->count++] = options->arch;
    options->items[options->count++] = "--std=c++17";
    options->items[options->count++] = "--device-as-default-execution-space";
    if (major_version > 12 || minor_version >= 9) {
        options->items[options->count++] = "--minimal";  /* skips built-in headers that no kernel uses */
        options->items[options->count++] = "--no-cache"; /* which would also start the driver */
    }
}

static void hash_source(as_source *source) {
    header_list headers = headers_of(source);
    option_list options;
    list_options(source, &options);
    for (uint64_t half = 0; half < 2; half++) {
        uint64_t hash = as_hash_string(as_hash_string(half, version_text), source->text);
        for (int i = 0; i < headers.count; i++) {
            hash = as_hash_string(hash, headers.texts[i]);
        }
        for (int i = 0; i < options.count; i++) {
            hash = as_hash_string(hash, options.items[i]);
        }
        source->key[half] = hash;
    }
}

as_status as_source_for(const as_module_request *request, const as_target *target, as_source *out,
                        as_error *error) {
    *out = (as_source){.text = request->source_text, .arch = target->arch};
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
    hash_source(out);
    return AS_OK;
}

typedef nvrtcResult size_getter(nvrtcProgram program, size_t *bytes);
typedef nvrtcResult data_getter(nvrtcProgram program, char *data);

static void fetch(nvrtcProgram program, size_getter *get_size, data_getter *get_data, as_text *out) {
    size_t bytes = 0;
    get_size(program, &bytes);
    char *data = calloc(bytes + 1, 1);
    if (data && get_data(program, data) == NVRTC_SUCCESS) {
        as_text_append(out, data, bytes);
    } else {
        out->failed = true;
    }
    free(data);
}

/* A compile error is held against the kernel for good, and a lack of memory is not. */
static as_status status_of(nvrtcResult result) {
    return result == NVRTC_ERROR_OUT_OF_MEMORY ? AS_OUT_OF_MEMORY : AS_COMPILE_ERROR;
}

static as_status explain_failure(const as_source *source, nvrtcProgram program, nvrtcResult result,
                                 as_error *error) {
    as_text log = {0};
    fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, &log);
    const char *text = log.failed ? "" : log.data;
    const char *first = strstr(text, "error"); /* warnings may come before it */
    while (first && first > text && first[-1] != '\n') {
        first--;
    }
    as_error_set(error, status_of(result), source->name, "%s does not compile (%s): %s", source->name,
                 nvrtc.nvrtcGetErrorString(result), first ? first : text);
    as_text_release(&log);
    return status_of(result);
}

as_status as_compile(const as_source *source, as_text *cubin, as_text *report, as_error *error) {
    header_list headers = headers_of(source);
    nvrtcProgram program;
    nvrtcResult result = nvrtc.nvrtcCreateProgram(&program, source->text, source->name, headers.count,
                                                  headers.texts, headers.names);
    if (result != NVRTC_SUCCESS) {
        return as_fail(error, status_of(result), source->name, "NVRTC refused %s: %s", source->name,
                       nvrtc.nvrtcGetErrorString(result));
    }
    option_list options;
    list_options(source, &options);
    if (report) {
        options.items[options.count++] = "--ptxas-options=-v";
    }
    result = nvrtc.nvrtcCompileProgram(program, options.count, options.items);
    as_status status = result == NVRTC_SUCCESS ? AS_OK : explain_failure(source, program, result, error);
    if (status == AS_OK) {
        fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, cubin);
        status = cubin->failed ? as_fail_memory(error) : AS_OK;
    }
    if (report) {
        fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, report);
    }
    nvrtc.nvrtcDestroyProgram(&program);
    return status;
}
