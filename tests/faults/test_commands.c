/* Whole commands, from an ONNX file to an .npy file, when the host's memory runs out. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "native/cli/cli.h"
#include "native/system/file.h"
#include "tests/faults/sweep.h"
#include "tests/support/allocations.h"

static char model[] = FILES "model.onnx", input[] = FILES "x.npy", trace[] = FILES "trace.csv";

static char *words[24];
static const char *result_name; /* of the file that must come out the same in every attempt */
static uint64_t first_result;

/* Runs the command with both its outputs going to the file "log", and gives its exit code. */
static int run_logged(void) {
    int count = 0;
    while (words[count]) {
        count++;
    }
    fflush(stdout);
    const int saved[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    unlink("log");
    int log = open("log", O_WRONLY | O_CREAT, 0600);
    CHECK(log >= 0 && saved[0] >= 0 && saved[1] >= 0);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    close(log);
    int code = cli_main(count, words);
    fflush(stdout);
    for (int i = 0; i < 2; i++) {
        dup2(saved[i], i ? STDERR_FILENO : STDOUT_FILENO);
        close(saved[i]);
    }
    return code;
}

/* Any failure must be a refusal that blames the memory. */
static as_status run_command(void) {
    int code = run_logged();
    if (code == 0) {
        return AS_OK;
    }
    allocation_refusal.times = 0;
    as_text log = {0};
    CHECK_OK(as_file_read("log", 1 << 16, &log, &test_error));
    CHECK_CONTAINS(log.data, strstr(log.data, "no room") ? "no room" : "out of host memory");
    CHECK(!strstr(log.data, "--fresh")); /* which would cost the user a good plan */
    CHECK_INT(code, 1);
    as_text_release(&log);
    return as_fail_memory(&test_error);
}

static void compare_result(void) {
    as_text file = {0};
    CHECK_OK(as_file_read(result_name, 1 << 20, &file, &test_error));
    uint64_t hash = as_hash_bytes(0, file.data, file.bytes);
    first_result = first_result ? first_result : hash;
    CHECK(hash == first_result);
    as_text_release(&file);
}

static void set_command(char *const *line, size_t count) {
    CHECK_INT(chdir(test_scratch_path("")), 0);
    memset((void *)words, 0, sizeof words);
    memcpy((void *)words, (const void *)line, count * sizeof *line);
    first_result = 0;
}

static void remove_result(void) {
    unlink(result_name);
}

TEST(running_a_model) {
    char *line[] = {"anyshape", "run",      model, "--input",   input, "--output",
                    "y.npy",    "--device", "cpu", "--threads", "1",   "--json"};
    set_command(line, AS_COUNT(line));
    result_name = "y.npy";
    sweep(&(step){remove_result, run_command, NULL, compare_result});
}

TEST(checking_a_precision) {
    char *line[] = {"anyshape", "check",    model, "--input",   input, "--precision",
                    "f16",      "--device", "cpu", "--threads", "1"};
    set_command(line, AS_COUNT(line));
    result_name = "log";
    sweep(&(step){NULL, run_command, NULL, compare_result});
}

TEST(describing_a_model) {
    char *line[] = {"anyshape", "info", model};
    set_command(line, AS_COUNT(line));
    result_name = "log";
    sweep(&(step){NULL, run_command, NULL, compare_result});
}

TEST(describing_a_saved_session_and_saving_it_again) {
    static char saved[] = FILES "../../v2/files/model.anyshape";
    char *describing[] = {"anyshape", "info", saved};
    set_command(describing, AS_COUNT(describing));
    result_name = "log";
    sweep(&(step){NULL, run_command, NULL, compare_result});
    char *saving[] = {"anyshape", "save", saved, "--output", "saved", "--device", "cpu", "--threads", "1"};
    set_command(saving, AS_COUNT(saving));
    result_name = "saved";
    sweep(&(step){remove_result, run_command, NULL, compare_result});
}

/* The shard is empty: timing has a sweep of its own, and would make each plan differ. */
TEST(carrying_on_a_plan_for_a_trace) {
    char *line[] = {"anyshape", "tune",     model, "--trace",   trace, "--bucket-count", "2", "--shard",
                    "0/100",    "--device", "cpu", "--threads", "1"};
    set_command(line, AS_COUNT(line));
    result_name = "plan.json";
    sweep(&(step){NULL, run_command, NULL, compare_result});
}
