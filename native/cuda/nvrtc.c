#include "native/cuda/nvrtc.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "native/device/device.h"
#include "native/system/library.h"

enum {
    OLDEST_MAJOR = 12,
    OLDEST_MINOR = 3,
    MAX_ARCHS = 256
};

#define SYMBOL(name) AS_SYMBOL(as_nvrtc, name)
static const as_symbol symbols[] = {AS_NVRTC_FUNCTIONS(SYMBOL)};
static const char title[] = "NVRTC, the CUDA toolkit's run-time compiler,";

typedef struct machine {
    int driver_major;
    int32_t arch;
} machine;

static void identify(as_nvrtc *nvrtc) {
    nvrtc->major = nvrtc->minor = 0;
    nvrtc->nvrtcVersion(&nvrtc->major, &nvrtc->minor);
    snprintf(nvrtc->version, sizeof nvrtc->version, "NVRTC %d.%d", nvrtc->major, nvrtc->minor);
    if (!as_library_path((const void *)nvrtc->nvrtcVersion, nvrtc->path)) {
        *nvrtc->path = '\0';
    }
}

static bool knows_arch(const as_nvrtc *nvrtc, int32_t arch) {
    int archs[MAX_ARCHS];
    int count = 0;
    if (nvrtc->nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MAX_ARCHS ||
        nvrtc->nvrtcGetSupportedArchs(archs) != NVRTC_SUCCESS) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        if (archs[i] == arch) {
            return true;
        }
    }
    return false;
}

/* A driver loads machine code from any NVRTC of its own major version or an earlier one. */
static as_status check_fit(void *table, const void *context, as_error *error) {
    as_nvrtc *nvrtc = table;
    const machine *wanted = context;
    identify(nvrtc);
    if (nvrtc->major > wanted->driver_major) {
        return as_fail(error, AS_UNAVAILABLE, "", "%s (%s) needs a driver for CUDA %d", nvrtc->version,
                       nvrtc->path, nvrtc->major);
    }
    if (nvrtc->major < OLDEST_MAJOR || (nvrtc->major == OLDEST_MAJOR && nvrtc->minor < OLDEST_MINOR)) {
        return as_fail(error, AS_UNAVAILABLE, "", "%s (%s) is older than %d.%d", nvrtc->version, nvrtc->path,
                       OLDEST_MAJOR, OLDEST_MINOR);
    }
    if (!knows_arch(nvrtc, wanted->arch)) {
        return as_fail(error, AS_UNAVAILABLE, "", "%s (%s) does not know sm_%d", nvrtc->version, nvrtc->path,
                       wanted->arch);
    }
    return AS_OK;
}

/* NVRTC opens its built-in headers by name alone, which fails in a folder that the loader does not search. */
static void load_builtins(const as_nvrtc *nvrtc) {
    char path[PATH_MAX + 64];
    const char *slash = strrchr(nvrtc->path, '/');
    if (slash) {
        snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc->path),
                 nvrtc->path, nvrtc->major, nvrtc->minor);
        dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
}

as_status as_nvrtc_choose(int driver_version, int32_t arch, const char *package_folders, as_nvrtc *out,
                          as_error *error) {
    const machine wanted = {driver_version / 1000, arch};
    as_library library = {.title = title,
                          .variable = "ANYSHAPE_NVRTC",
                          .symbols = symbols,
                          .symbol_count = AS_COUNT(symbols),
                          .is_nvidias = true,
                          .package_folders = package_folders,
                          .check = check_fit,
                          .context = &wanted};
    char files[AS_COUNT(library.files)][32];
    for (int i = 0; i < (int)AS_COUNT(files) && (i == 0 || wanted.driver_major - i >= OLDEST_MAJOR); i++) {
        snprintf(files[i], sizeof files[i], "libnvrtc.so.%d", wanted.driver_major - i);
        library.files[i] = files[i];
    }
    as_error reason;
    if (as_library_open(&library, out, &reason) != AS_OK) {
        char wheel[48] = "nvidia-cuda-nvrtc-cu12";
        if (wanted.driver_major > OLDEST_MAJOR) {
            snprintf(wheel, sizeof wheel, "'nvidia-cuda-nvrtc==%d.*'", wanted.driver_major);
        }
        return as_fail(
            error, AS_UNAVAILABLE, "NVRTC",
            "%s. For sm_%d on this driver, install the latest NVRTC %d, from the CUDA toolkit or by "
            "`pip install -U %s`",
            reason.message, arch, wanted.driver_major, wheel);
    }
    load_builtins(out);
    return AS_OK;
}

as_status as_nvrtc_open(const char *path, as_nvrtc *out, as_error *error) {
    const as_library library = {
        .title = title, .files = {path}, .symbols = symbols, .symbol_count = AS_COUNT(symbols)};
    AS_TRY(as_library_open(&library, out, error));
    identify(out);
    load_builtins(out);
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

/* Parts of NVRTC report a failed allocation as an error in the source, and only errno then tells. */
static as_status status_of(nvrtcResult result) {
    if (result == NVRTC_SUCCESS) {
        return AS_OK;
    }
    if (result == NVRTC_ERROR_OUT_OF_MEMORY || errno == ENOMEM) {
        return AS_OUT_OF_MEMORY;
    }
    return result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INTERNAL_ERROR ? AS_COMPILE_ERROR
                                                                                     : AS_UNAVAILABLE;
}

/* Warnings may come before it. */
static const char *first_error(const char *log) {
    const char *first = strstr(log, "error");
    while (first && first > log && first[-1] != '\n') {
        first--;
    }
    return first ? first : log;
}

static as_status explain_failure(const as_nvrtc *nvrtc, const char *name, nvrtcProgram program,
                                 nvrtcResult result, as_error *error) {
    as_status status = status_of(result);
    as_text log = {0};
    if (program) {
        fetch(program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, &log);
    }
    const char *reason = log.data && !log.failed ? first_error(log.data) : "";
    const char *code = nvrtc->nvrtcGetErrorString(result);
    if (status == AS_COMPILE_ERROR) {
        as_error_set(error, status, name, "%s does not compile (%s): %s", name, code, reason);
    } else {
        as_error_set(error, status, AS_COMPILER_FAULT, "%s %s while compiling %s (%s): %s", nvrtc->version,
                     status == AS_OUT_OF_MEMORY ? "ran out of host memory" : "failed", name, code, reason);
    }
    as_text_release(&log);
    return status;
}

as_status as_nvrtc_compile(const as_nvrtc *nvrtc, const as_nvrtc_input *input, as_text *cubin, as_text *log,
                           as_error *error) {
    nvrtcProgram program;
    errno = 0;
    nvrtcResult result = nvrtc->nvrtcCreateProgram(&program, input->text, input->name, input->header_count,
                                                   input->header_texts, input->header_names);
    if (result != NVRTC_SUCCESS) {
        return explain_failure(nvrtc, input->name, NULL, result, error);
    }
    result = nvrtc->nvrtcCompileProgram(program, input->option_count, input->options);
    as_status status =
        result == NVRTC_SUCCESS ? AS_OK : explain_failure(nvrtc, input->name, program, result, error);
    if (status == AS_OK) {
        fetch(program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, cubin);
        status =
            cubin->failed ? as_fail(error, AS_OUT_OF_MEMORY, AS_COMPILER_FAULT, "out of host memory") : AS_OK;
    }
    if (log) {
        fetch(program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, log);
    }
    nvrtc->nvrtcDestroyProgram(&program);
    return status;
}
