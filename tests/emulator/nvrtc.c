/* Stands in for NVRTC: the host's compiler makes a shared object, which plays the part of the cubin. */
#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <cuda.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/emulator/entries.h"
#include "tests/emulator/files.h"

enum {
    MAX_OPTIONS = 64,
    MAX_WORDS = MAX_OPTIONS + 48
};

struct _nvrtcProgram { /* NOLINT(bugprone-reserved-identifier): nvrtc.h names it. */
    char folder[PATH_BYTES];
    char *log, *image;
    size_t image_bytes;
};

static const char *const common_flags[] = {EMULATOR_COMPILER, "-std=c++17", "-w", "-mf16c", "-mfma", NULL};

/* The sanitizers' handlers are in the prelude, and zero-initialised data is static shared memory. */
static const char *const build_flags[] = {"-O1",
                                          "-fsanitize=alignment,bounds",
                                          "-fno-sanitize-recover=all",
                                          "-fno-zero-initialized-in-bss",
                                          "-fno-strict-aliasing",
                                          "-fno-exceptions",
                                          "-fno-rtti",
                                          "-fno-threadsafe-statics",
                                          "-fno-stack-protector",
                                          "-fno-math-errno",
                                          "-fwrapv",
                                          "-fvisibility=hidden",
                                          "-fPIC",
                                          "-pipe",
                                          "-shared",
                                          "-nostdlib",
                                          "-o",
                                          "module.so",
                                          "module.ii",
                                          "-lm",
                                          NULL};

typedef struct command {
    const char *words[MAX_WORDS];
    int count;
} command;

static void add_words(command *line, const char *const *words) {
    while (*words) {
        line->words[line->count++] = *words++;
    }
}

/* Runs it in the program's folder, with its messages going to the file "log". */
static bool run_command(nvrtcProgram program, const command *line) {
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0) {
        return false;
    }
    pid_t child;
    const bool started =
        posix_spawn_file_actions_addchdir_np(&actions, program->folder) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "log", O_WRONLY | O_CREAT, 0600) == 0 &&
        posix_spawn(&child, line->words[0], &actions, NULL, (char *const *)line->words, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    int status = -1;
    while (started && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0;
}

static bool preprocess(nvrtcProgram program, int option_count, const char *const *options) {
    command line = {0};
    char arch[32] = "-D__CUDA_ARCH__=900";
    add_words(&line, common_flags);
    for (int i = 0; i < option_count; i++) {
        const char *target = strstr(options[i], "sm_");
        if (strncmp(options[i], "-D", 2) == 0) {
            line.words[line.count++] = options[i];
        } else if (target) {
            snprintf(arch, sizeof arch, "-D__CUDA_ARCH__=%d0", (int)strtol(target + 3, NULL, 10));
            if (strcmp(target, "sm_90a") == 0) {
                line.words[line.count++] = "-D__CUDA_ARCH_FEAT_SM90_ALL";
            }
        }
    }
    add_words(&line, (const char *[]){arch, "-E", "-nostdinc", "-I.", "-I", EMULATOR_INCLUDE, "-include",
                                      "emulated_prelude.cuh", "-xc++", "source", "-o", "source.ii", NULL});
    return run_command(program, &line);
}

static bool add_entries(nvrtcProgram program) {
    char path[PATH_BYTES];
    char *entries = NULL;
    size_t entries_bytes;
    char *source = read_file(program->folder, "source.ii", NULL);
    FILE *found = source ? open_memstream(&entries, &entries_bytes) : NULL;
    bool written = false;
    if (found) {
        describe_entries(source, found);
        const bool listed = fclose(found) == 0 && join_path(path, program->folder, "module.ii");
        FILE *file = listed ? fopen(path, "we") : NULL;
        written = file && fputs(source, file) >= 0 && fputs(entries, file) >= 0;
        written = file && fclose(file) == 0 && written;
    }
    free(entries);
    free(source);
    return written;
}

static bool build(nvrtcProgram program) {
    command line = {0};
    add_words(&line, common_flags);
    add_words(&line, build_flags);
    if (getenv("ANYSHAPE_EMULATED_DEBUG")) {
        add_words(&line, (const char *[]){"-g", "-O0", NULL});
    }
    return run_command(program, &line);
}

static uint64_t mix(uint64_t hash, const char *text) {
    for (; *text; text++) {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    }
    return hash;
}

/* Callers cache images by this version, so its minor part is a hash of all else that goes into one. */
nvrtcResult nvrtcVersion(int *major, int *minor) {
    uint64_t hash = mix(getenv("ANYSHAPE_EMULATED_DEBUG") != NULL, EMULATOR_COMPILER);
    for (const char *const *flag = build_flags; *flag; flag++) {
        hash = mix(hash, *flag);
    }
    DIR *folder = opendir(EMULATOR_INCLUDE);
    if (!folder) {
        return NVRTC_ERROR_INTERNAL_ERROR;
    }
    for (const struct dirent *file = readdir(folder); file; file = readdir(folder)) {
        char *text = read_file(EMULATOR_INCLUDE, file->d_name, NULL);
        hash += text ? mix(mix(1, file->d_name), text) : 0; /* a sum, since the files come in any order */
        free(text);
    }
    closedir(folder);
    *major = CUDA_VERSION / 1000;
    *minor = (int)((hash ^ hash >> 32) % 1000000000);
    return NVRTC_SUCCESS;
}

static const int archs[] = {75, 80, 90};

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    *count = sizeof archs / sizeof *archs;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *out) {
    memcpy(out, archs, sizeof archs);
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    if (result == NVRTC_SUCCESS) {
        return "NVRTC_SUCCESS";
    }
    return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "the emulated NVRTC failed";
}

/* A file of inline PTX is left out, so that its twin is found instead. */
static bool write_header(nvrtcProgram program, const char *name, const char *text) {
    char twin[PATH_BYTES];
    if (strncmp(name, "ptx", 3) == 0) {
        if (join_path(twin, EMULATOR_INCLUDE, name) && access(twin, R_OK) == 0) {
            return true;
        }
        text = "#error \"this file has no twin in tests/emulator/include\"\n";
    }
    return write_file(program->folder, name, text, strlen(text));
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *out, const char *source, const char *name, int header_count,
                               const char *const *headers, const char *const *header_names) {
    *out = calloc(1, sizeof **out);
    char *text = NULL;
    if (!*out || asprintf(&text, "#line 1 \"%s\"\n%s", name ? name : "default_program", source) < 0) {
        free(*out);
        *out = NULL;
        return NVRTC_ERROR_OUT_OF_MEMORY;
    }
    bool written = make_folder((*out)->folder) && write_file((*out)->folder, "source", text, strlen(text));
    free(text);
    for (int i = 0; i < header_count && written; i++) {
        written = write_header(*out, header_names[i], headers[i]);
    }
    if (!written) {
        nvrtcDestroyProgram(out);
    }
    return written ? NVRTC_SUCCESS : NVRTC_ERROR_PROGRAM_CREATION_FAILURE;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count, const char *const *options) {
    if (option_count > MAX_OPTIONS || program->log) {
        return NVRTC_ERROR_INVALID_INPUT;
    }
    if (preprocess(program, option_count, options) && add_entries(program) && build(program)) {
        program->image = read_file(program->folder, "module.so", &program->image_bytes);
    }
    program->log = read_file(program->folder, "log", NULL);
    return program->image ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes) {
    *bytes = program->log ? strlen(program->log) + 1 : 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    const char *text = program->log ? program->log : "";
    memcpy(log, text, strlen(text) + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
    *bytes = program->image_bytes;
    return program->image ? NVRTC_SUCCESS : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *image) {
    if (!program->image) {
        return NVRTC_ERROR_INVALID_PROGRAM;
    }
    memcpy(image, program->image, program->image_bytes);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    if (!*program) {
        return NVRTC_ERROR_INVALID_PROGRAM;
    }
    remove_folder((*program)->folder);
    free((*program)->log);
    free((*program)->image);
    free(*program);
    *program = NULL;
    return NVRTC_SUCCESS;
}
