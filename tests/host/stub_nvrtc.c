/*
 * An NVRTC 12.4 that misbehaves on request. The source, or else $STUB_NVRTC_DOES, says how. The "machine
 * code" that it gives is the id of its process and the number of files that it has open.
 */
#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *order;
static char code[64];
static int compilations;

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = 12;
    *minor = 4;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    *count = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *archs) {
    archs[0] = 90;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    (void)result;
    return "the stub's error";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *out, const char *source, const char *name, int header_count,
                               const char *const *headers, const char *const *header_names) {
    (void)name, (void)header_count, (void)headers, (void)header_names;
    const char *chosen = getenv("STUB_NVRTC_DOES");
    order = chosen ? chosen : source;
    *out = (nvrtcProgram)code;
    return NVRTC_SUCCESS;
}

static bool is_told(const char *what) {
    return strcmp(order, what) == 0;
}

static void misbehave(void) {
    if (is_told("crash") || (is_told("crash after another") && compilations > 0)) {
        raise(SIGSEGV);
    } else if (is_told("be killed")) {
        raise(SIGKILL);
    } else if (is_told("be pre-empted")) {
        raise(SIGTERM);
    } else if (is_told("abort for lack of memory")) {
        errno = ENOMEM;
        abort();
    } else if (is_told("kill the parent")) {
        kill(getppid(), SIGKILL);
        pause();
    }
    for (volatile bool spins = is_told("spin"); spins;) {
    }
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count, const char *const *options) {
    (void)program, (void)option_count, (void)options;
    misbehave();
    compilations++;
    int files = 0;
    for (int file = 0; file < 1024; file++) {
        files += fcntl(file, F_GETFD) >= 0;
    }
    snprintf(code, sizeof code, "%d %d", (int)getpid(), files);
    if (is_told("lack its built-ins")) {
        return NVRTC_ERROR_BUILTIN_OPERATION_FAILURE;
    }
    return is_told("refuse") ? NVRTC_ERROR_COMPILATION : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes) {
    (void)program;
    *bytes = sizeof "error: no";
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    (void)program;
    memcpy(log, "error: no", sizeof "error: no");
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
    (void)program;
    *bytes = sizeof code;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *image) {
    (void)program;
    memcpy(image, code, sizeof code);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    *program = NULL;
    return NVRTC_SUCCESS;
}
