/* Replacing a file, as plans, traces, arrays and cached kernels are saved, when that goes wrong. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "native/system/file.h"
#include "tests/support/device.h"
#include "tests/support/refusal.h"

static const char earlier[] = "the earlier plan";
static const char later[] = "its successor, which takes several writes";

static struct {
    refusal refuse;
    bool kills;               /* instead of finding the disk full */
    bool lacks_unnamed_files; /* as NFS does */
} disk;

static bool fails(void) {
    if (!refuses(&disk.refuse)) {
        return false;
    }
    if (disk.kills) {
        raise(SIGKILL);
    }
    errno = ENOSPC;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names. */
WRAP(int, open, (const char *path, int flags, ...)) {
    if ((flags & O_TMPFILE) == O_TMPFILE && disk.lacks_unnamed_files) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return fails() ? -1 : __real_open(path, flags, 0666);
}

WRAP(ssize_t, write, (int file, const void *data, size_t bytes)) {
    return fails() ? -1 : __real_write(file, data, bytes < 16 ? bytes : 16);
}

WRAP(int, fsync, (int file)) {
    return fails() ? -1 : __real_fsync(file);
}

WRAP(int, linkat, (int from_folder, const char *from, int to_folder, const char *to, int flags)) {
    return fails() ? -1 : __real_linkat(from_folder, from, to_folder, to, flags);
}

WRAP(int, close, (int file)) {
    int result = __real_close(file);
    return fails() ? -1 : result;
}

WRAP(int, rename, (const char *from, const char *to)) {
    return fails() ? -1 : __real_rename(from, to);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static as_status save(const char *name, const char *text) {
    return as_file_replace(test_scratch_path(name), text, strlen(text), true, &test_error);
}

static bool holds(const char *path, const char *wanted) {
    as_text text = {0};
    CHECK_OK(as_file_read(path, 1000, &text, &test_error));
    bool same = strcmp(text.data, wanted) == 0;
    as_text_release(&text);
    return same;
}

/* Removes the files beside the plan. Gives the number of all, or of those that are not whole. */
static int64_t remove_strays(bool only_broken) {
    glob_t found = {0};
    int64_t count = 0;
    glob(test_scratch_path("plan?*"), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        count += !only_broken || !holds(found.gl_pathv[i], later);
        unlink(found.gl_pathv[i]);
    }
    globfree(&found);
    return count;
}

static bool has_unnamed_files(void) {
    int file = open(test_scratch_path("."), O_WRONLY | O_TMPFILE, 0600);
    return file >= 0 && close(file) == 0;
}

/* False if saving made too few calls to meet the fault. */
static bool fill_disk(int64_t attempt, int64_t times) {
    check_context("call %d fails", (int)attempt);
    CHECK_OK(save("plan", earlier));
    disk.refuse = (refusal){.after = attempt, .times = times};
    as_status status = save("plan", later);
    bool met = disk.refuse.refused > 0;
    disk.refuse = (refusal){0};
    if (status != AS_OK || (met && times > 1)) {
        CHECK_STATUS(status, AS_IO_ERROR);
        CHECK_CONTAINS(test_error.message, "plan: No space left on device");
    }
    CHECK(holds(test_scratch_path("plan"), status == AS_OK ? later : earlier));
    CHECK_INT(remove_strays(false), 0);
    return met;
}

TEST(a_full_disk_at_any_call_leaves_the_earlier_file_and_no_other) {
    for (int kind = 0; kind < 2; kind++) {
        disk.lacks_unnamed_files = kind;
        int64_t attempt = 0;
        while (fill_disk(attempt, 1)) {
            fill_disk(attempt++, FOR_EVER);
        }
        CHECK(attempt >= 7);
    }
}

static pid_t start_saving(const char *text, int count, int64_t killed_at_call) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child > 0) {
        return child;
    }
    disk.kills = true;
    disk.refuse = (refusal){.after = killed_at_call, .times = 1};
    for (int i = 0; i < count; i++) {
        CHECK_OK(save("plan", text));
    }
    _exit(0);
}

TEST(so_does_a_kill_but_for_a_whole_copy) {
    for (int kind = 0; kind < 2; kind++) {
        disk.lacks_unnamed_files = kind;
        int ending = -1;
        int64_t attempt = 0;
        for (; ending != 0; attempt++) {
            check_context("killed at call %d", (int)attempt);
            CHECK_OK(save("plan", earlier));
            CHECK(waitpid(start_saving(later, 1, attempt), &ending, 0) > 0);
            CHECK(ending == 0 || WTERMSIG(ending) == SIGKILL);
            CHECK(holds(test_scratch_path("plan"), ending == 0 ? later : earlier));
            CHECK(remove_strays(true) == 0 || !has_unnamed_files());
        }
        CHECK(attempt > 7);
    }
    disk.lacks_unnamed_files = false;
}

TEST(a_reader_among_two_writers_sees_only_whole_files) {
    CHECK_OK(save("plan", earlier));
    const pid_t writers[] = {start_saving(earlier, 25, FOR_EVER), start_saving(later, 25, FOR_EVER)};
    for (size_t i = 0; i < AS_COUNT(writers); i++) {
        int ending = -1;
        while (waitpid(writers[i], &ending, WNOHANG) == 0) {
            as_text text = {0};
            CHECK_OK(as_file_read(test_scratch_path("plan"), 1000, &text, &test_error));
            CHECK(strcmp(text.data, earlier) == 0 || strcmp(text.data, later) == 0);
            as_text_release(&text);
        }
        CHECK_INT(ending, 0);
    }
    CHECK_INT(remove_strays(false), 0);
}

TEST(permissions_and_links_stay) {
    struct stat facts;
    CHECK_OK(save("private", earlier));
    CHECK_INT(chmod(test_scratch_path("private"), 0640), 0);
    CHECK_INT(symlink("private", test_scratch_path("link")), 0);
    CHECK_OK(save("link", later));
    CHECK(holds(test_scratch_path("private"), later));
    CHECK_INT(stat(test_scratch_path("private"), &facts), 0);
    CHECK_INT(facts.st_mode & ACCESSPERMS, 0640);
}

TEST(a_pipe_is_written_in_place) {
    char got[sizeof later] = "";
    CHECK_INT(mkfifo(test_scratch_path("pipe"), 0600), 0);
    int reader = open(test_scratch_path("pipe"), O_RDONLY | O_NONBLOCK);
    CHECK(reader >= 0);
    CHECK_OK(save("pipe", later));
    CHECK_INT(read(reader, got, sizeof got - 1), sizeof got - 1);
    CHECK_TEXT(got, later);
    close(reader);
}
