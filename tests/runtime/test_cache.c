/* The disk cache of compiled kernels. Each device that a test opens stands for a new process. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "native/runtime/trial/preload.h"
#include "native/system/file.h"
#include "tests/runtime/fixture.h"

/* An empty name is for no cache. */
static as_device *open_with_cache(const char *folder) {
    test_device(); /* skips the test, or chooses the emulator */
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.cache_folder = folder;
    as_device *device;
    CHECK_OK(as_device_open("cuda", &options, &device, &test_error));
    return device;
}

static int64_t compilations_with(const char *folder, const char *config) {
    as_device *device = open_with_cache(folder);
    as_kernel *kernel;
    as_module_request request = {.source_name = AS_TABLE_WRITER, .config = config};
    CHECK_OK(as_device_find_kernel(device, request, "write_table", &kernel, &test_error));
    CHECK_OK(as_device_find_kernel(device, request, "write_table", &kernel, &test_error));
    int64_t count = device->compilations;
    as_device_close(device);
    return count;
}

static const char config[] = "constexpr int WORDS = 2;\n";

TEST(a_kernel_is_compiled_once_for_each_source) {
    const char *folder = test_scratch_path("made/on/demand");
    CHECK_INT(compilations_with(folder, config), 1);
    CHECK_INT(compilations_with(folder, config), 0);
    CHECK_INT(compilations_with(folder, "constexpr int WORDS = 3;\n"), 1);
}

TEST(a_load_in_the_background_is_followed_in_order) {
    as_device *device = open_with_cache("");
    as_network *networks[4];
    as_preload preload = {0};
    for (size_t i = 0; i < AS_COUNT(networks); i++) {
        char spec[64];
        snprintf(spec, sizeof spec, "c=%zu k=3 filter=1", i + 1);
        networks[i] = conv_case_network(&(conv_case){spec});
        as_choice choice = as_reference_choice(networks[i]->layers, &device->target);
        as_preload_add(&preload, networks[i]->layers, &choice.variant);
    }
    as_preload_start(&preload, device);
    as_preload_wait(&preload, 2);
    CHECK(preload.requests[0].module && preload.requests[1].module);
    as_preload_stop(&preload);
    for (size_t i = 0; i < AS_COUNT(networks); i++) {
        as_network_destroy(networks[i]);
    }
    as_device_close(device);
}

TEST(a_request_that_is_settled_already_is_not_compiled) {
    as_device *device = open_with_cache("");
    int64_t settled[] = {1, 0};
    as_module_request requests[] = {
        {.source_name = AS_TABLE_WRITER, .config = "constexpr int WORDS = 3;\n", .settled = &settled[0]},
        {.source_name = AS_TABLE_WRITER, .config = config, .settled = &settled[1]}};
    device->ops->load(device, requests, AS_COUNT(requests));
    CHECK(!requests[0].module && requests[1].module && settled[1] == 1);
    CHECK_INT(device->compilations, 1);
    as_device_close(device);
}

TEST(a_damaged_file_costs_only_time) {
    const char *folder = test_scratch_path("damaged");
    CHECK_INT(compilations_with(folder, config), 1);
    glob_t files;
    CHECK_INT(glob(test_scratch_path("damaged/*"), 0, NULL, &files), 0);
    CHECK_INT(files.gl_pathc, 1);
    as_text file = {0};
    CHECK_OK(as_file_read(files.gl_pathv[0], SIZE_MAX, &file, &test_error));
    file.data[file.bytes / 2] ^= 1;
    const size_t lengths[] = {file.bytes, file.bytes / 3, 0};
    for (size_t i = 0; i < AS_COUNT(lengths); i++) {
        CHECK_OK(as_file_replace(files.gl_pathv[0], file.data, lengths[i], false, &test_error));
        CHECK_INT(compilations_with(folder, config), 1);
    }
    CHECK_INT(compilations_with(folder, config), 0);

    CHECK_INT(unlink(files.gl_pathv[0]), 0);
    CHECK_INT(mkfifo(files.gl_pathv[0], 0600), 0); /* opening it would never return */
    CHECK_INT(compilations_with(folder, config), 1);
    as_text_release(&file);
    globfree(&files);
}

TEST(so_does_a_folder_that_cannot_be_written) {
    CHECK_OK(as_file_replace(test_scratch_path("file"), "", 0, false, &test_error));
    CHECK_INT(compilations_with(test_scratch_path("file/folder"), config), 1);
    CHECK_INT(compilations_with("", config), 1);
}

TEST(a_source_that_does_not_compile_says_why) {
    as_kernel *kernel;
    as_module_request request = {.source_name = AS_TABLE_WRITER, .config = ""};
    CHECK_STATUS(as_device_find_kernel(test_device(), request, "write_table", &kernel, &test_error),
                 AS_COMPILE_ERROR);
    CHECK_CONTAINS(test_error.message, "WORDS");
}

/* Gives the folder that the default cache then has. */
static const char *move_default_cache(const char *home) {
    static char folder[PATH_MAX];
    test_device();
    unsetenv("ANYSHAPE_CACHE");
    setenv("XDG_CACHE_HOME", test_scratch_path(home), 1);
    snprintf(folder, sizeof folder, "%s/anyshape", test_scratch_path(home));
    return folder;
}

static const char *only_file_in(const char *folder) {
    static char path[PATH_MAX + 8];
    glob_t files;
    snprintf(path, sizeof path, "%s/*", folder);
    CHECK_INT(glob(path, 0, NULL, &files), 0);
    CHECK_INT(files.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", files.gl_pathv[0]);
    globfree(&files);
    return path;
}

static mode_t permissions_of(const char *path) {
    struct stat facts;
    CHECK_INT(stat(path, &facts), 0);
    return facts.st_mode & ACCESSPERMS;
}

TEST(the_cache_is_private_whatever_the_umask) {
    const char *folder = move_default_cache("lax");
    mode_t earlier = umask(0);
    CHECK_INT(compilations_with(NULL, config), 1);
    const char *file = only_file_in(folder);
    CHECK_INT(permissions_of(folder), 0700);
    CHECK_INT(permissions_of(file), 0644);
    CHECK_INT(compilations_with(NULL, config), 0);

    CHECK_INT(chmod(folder, 0775) | chmod(file, 0664), 0);
    CHECK_INT(compilations_with(NULL, config), 1);
    CHECK_INT(permissions_of(folder), 0700);
    CHECK_INT(compilations_with(NULL, config), 0);
    umask(earlier);
}

TEST(what_another_user_owns_is_loaded_only_from_a_chosen_folder) {
    const char *folder = move_default_cache("foreign");
    CHECK_INT(compilations_with(NULL, config), 1);
    const char *file = only_file_in(folder);
    const uid_t other = geteuid() + 1;
    if (chown(file, other, (gid_t)-1) != 0) {
        printf("left out, as only root can give a file away\n");
        return;
    }
    CHECK_INT(compilations_with(folder, config), 0);
    CHECK_INT(compilations_with(NULL, config), 1);
    CHECK_INT(compilations_with(NULL, config), 0);
    CHECK_INT(chown(folder, other, (gid_t)-1), 0);
    CHECK_INT(compilations_with(NULL, config), 1);
    CHECK_INT(compilations_with(folder, config), 0);
}
