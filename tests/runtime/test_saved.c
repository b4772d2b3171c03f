/* Saving a session, and loading it: here, without a compiler, and from a damaged file. */
#include <stdlib.h>
#include <string.h>

#include "anyshape/saved.h"
#include "anyshape/streaming.h"
#include "core/base/checksum.h"
#include "core/import/saved.h"
#include "native/system/file.h"
#include "tests/runtime/fixture.h"

static const char *path(void) {
    return test_scratch_path("saved");
}

static fixture open_branched(bool has_plan) {
    static const as_range ranges[] = {{"height", 1, 6}, {"width", 1, 6}};
    fixture setup = {branched_network()};
    if (has_plan) {
        CHECK_OK(as_plan_create(setup.network, ranges, 2, NULL, 0, &setup.plan, &test_error));
        fixture_estimate(&setup);
    }
    CHECK_OK(as_session_create(setup.network, test_device(), setup.plan, NULL, &setup.session, &test_error));
    return setup;
}

static void close_all(fixture *setup) {
    as_session_destroy(setup->session);
    as_plan_destroy(setup->plan);
    as_network_destroy(setup->network);
}

/* The next test_device() is a new one, which has loaded no kernel. */
static void save_and_close(fixture *setup) {
    CHECK_OK(as_session_save(setup->session, path(), &test_error));
    close_all(setup);
    test_device_close();
}

static fixture load(void) {
    fixture setup = {0};
    CHECK_OK(as_session_load(path(), test_device(), NULL, &setup.network, &setup.session, &test_error));
    return setup;
}

static void check_call(as_session *session, int64_t height, int64_t width) {
    branched_call call = branched_prepare(height, width, 1, NULL);
    branched_run(session, &call, NULL);
    branched_check(&call, NULL);
}

static void check_batch(as_session *session) {
    branched_call calls[] = {branched_prepare(2, 5, 1, NULL), branched_prepare(6, 3, 2, NULL)};
    CHECK_OK(branched_try_many(session, calls, 2));
    branched_check(&calls[0], NULL);
    branched_check(&calls[1], NULL);
}

/* Makes it the test_device(), which has no cache either. */
static void open_without_compiler(void) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.cache_folder = "";
    options.compiler_is_optional = true;
    const char *chosen = getenv("ANYSHAPE_NVRTC");
    char *usual = chosen ? strdup(chosen) : NULL;
    setenv("ANYSHAPE_NVRTC", "/no/such/nvrtc", 1);
    as_device *device = test_device_open(&options);
    CHECK(device->lacks_compiler == as_device_is_gpu(device));
    CHECK_INT(usual ? setenv("ANYSHAPE_NVRTC", usual, 1) : unsetenv("ANYSHAPE_NVRTC"), 0);
    free(usual);
}

TEST(a_loaded_session_compiles_nothing_and_keeps_its_plan) {
    fixture setup = open_branched(true);
    uint64_t tuned_pairs = stats_of(setup.session).tuned_pairs;
    save_and_close(&setup);
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.cache_folder = "";
    test_device_open(&options);
    setup = load();
    check_call(setup.session, 1, 2);
    check_call(setup.session, 6, 6);
    as_session_stats stats = stats_of(setup.session);
    CHECK(tuned_pairs > 0 && stats.tuned_pairs == tuned_pairs);
    CHECK_INT(stats.unplanned_calls + stats.modules_loaded, 0);
    CHECK_INT(test_device()->compilations, 0);
    CHECK_TEXT(stats.load_note, "");
    close_all(&setup);
    test_device_close();
}

TEST(without_a_compiler_it_runs_any_size_and_batches_and_saves_again) {
    fixture setup = open_branched(true);
    save_and_close(&setup);
    for (int round = 0; round < 2; round++) {
        open_without_compiler();
        setup = load();
        check_call(setup.session, 5, 3);
        check_call(setup.session, 40, 67);
        check_batch(setup.session);
        check_batch(setup.session);
        save_and_close(&setup);
    }
}

TEST(without_a_plan_the_file_has_the_kernels_of_the_calls_so_far) {
    fixture setup = open_branched(false);
    check_call(setup.session, 30, 30);
    save_and_close(&setup);
    open_without_compiler();
    setup = load();
    check_call(setup.session, 1, 1);
    check_call(setup.session, 30, 30);
    close_all(&setup);
    test_device_close();
}

TEST(a_plan_for_batches_is_saved_with_its_kernels) {
    fixture setup = {branched_network()};
    CHECK_OK(branched_plan_batches(setup.network, 4, &setup.plan));
    CHECK_OK(as_session_create(setup.network, test_device(), setup.plan, NULL, &setup.session, &test_error));
    save_and_close(&setup);
    open_without_compiler();
    setup = load();
    check_batch(setup.session);
    check_call(setup.session, 3, 4);
    CHECK_INT(stats_of(setup.session).modules_loaded, 0);
    close_all(&setup);
    test_device_close();
}

/* With a plan, so that creating the session loads all its kernels. */
static as_status open_streaming_form(const as_network *network, fixture *form) {
    static const as_range ranges[] = {{"height", 2, 2}, {"width", 3, 3}};
    *form = (fixture){0};
    CHECK_OK(as_network_streaming_form(network, "width", &form->network, &test_error));
    CHECK_OK(as_plan_create(form->network, ranges, 2, NULL, 0, &form->plan, &test_error));
    return as_session_create(form->network, test_device(), form->plan, NULL, &form->session, &test_error);
}

TEST(the_kernels_of_streams_are_saved_if_their_session_is_named) {
    for (int32_t count = 1; count <= 2; count++) {
        fixture setup = open_branched(true);
        fixture form;
        CHECK_OK(open_streaming_form(setup.network, &form));
        const as_session *sessions[] = {setup.session, form.session};
        const as_save_options options = {sizeof options, setup.plan, sessions, count};
        CHECK_OK(as_network_save(setup.network, &options, path(), &test_error));
        close_all(&setup);
        close_all(&form);
        test_device_close();

        open_without_compiler();
        setup = load();
        CHECK_STATUS(open_streaming_form(setup.network, &form),
                     count == 1 && as_device_is_gpu(test_device()) ? AS_UNAVAILABLE : AS_OK);
        close_all(&form);
        close_all(&setup);
        test_device_close();
    }
}

TEST(a_gpu_without_a_compiler_refuses_a_file_without_kernels) {
    bool is_gpu = as_device_is_gpu(test_device());
    fixture setup = {branched_network()};
    CHECK_OK(as_network_save(setup.network, NULL, path(), &test_error));
    close_all(&setup);
    test_device_close();
    open_without_compiler();
    as_status status =
        as_session_load(path(), test_device(), NULL, &setup.network, &setup.session, &test_error);
    CHECK_STATUS(status, is_gpu ? AS_UNAVAILABLE : AS_OK);
    CHECK(!is_gpu || (strstr(test_error.message, "NVRTC") && !setup.network && !setup.session));
    close_all(&setup);
    test_device_close();
}

static as_text saved_bytes(const as_network *network, const as_save_options *options) {
    as_text file = {0};
    CHECK_OK(as_network_save(network, options, path(), &test_error));
    CHECK_OK(as_file_read(path(), SIZE_MAX, &file, &test_error));
    return file;
}

static as_status try_bytes(const char *data, size_t bytes) {
    as_network *network;
    as_plan *plan;
    as_status status = as_network_load_bytes(data, bytes, &network, &plan, &test_error);
    CHECK((status == AS_OK) == (network != NULL) && (status == AS_OK || !plan));
    as_plan_destroy(plan);
    as_network_destroy(network);
    return status;
}

TEST(every_truncation_and_every_flipped_bit_is_refused) {
    as_network *network = branched_network();
    as_text file = saved_bytes(network, NULL);
    CHECK_OK(try_bytes(file.data, file.bytes));
    CHECK_STATUS(try_bytes(file.data, file.bytes + 1), AS_INVALID_MODEL);
    for (size_t at = 0; at < file.bytes; at++) {
        check_context("byte %zu", at);
        CHECK_STATUS(try_bytes(file.data, at), AS_INVALID_MODEL);
        for (int bit = 0; bit < 8; bit++) {
            file.data[at] = (char)(file.data[at] ^ 1 << bit);
            CHECK_STATUS(try_bytes(file.data, file.bytes), AS_INVALID_MODEL);
            CHECK_CONTAINS(test_error.message, "damaged");
            file.data[at] = (char)(file.data[at] ^ 1 << bit);
        }
    }
    as_text_release(&file);
    as_network_destroy(network);
}

/* Adds fields to the file's message, and gives it a format and a checksum that is right. */
static void rewrite(as_text *file, const char *fields, uint32_t format) {
    as_saved_header header;
    memcpy(&header, file->data, sizeof header);
    file->bytes -= sizeof(uint64_t);
    as_text_append(file, fields, strlen(fields));
    header.format = format;
    header.file_bytes = file->bytes + sizeof(uint64_t);
    memcpy(file->data, &header, sizeof header);
    uint64_t checksum = as_checksum(0, file->data, file->bytes);
    as_text_append(file, (const char *)&checksum, sizeof checksum);
}

TEST(an_unknown_field_is_skipped_and_a_later_format_is_named) {
    as_network *network = branched_network();
    as_text file = saved_bytes(network, NULL);
    rewrite(&file, "\x7A\x03new", AS_SAVED_FORMAT);
    CHECK_OK(try_bytes(file.data, file.bytes));
    rewrite(&file, "", 2);
    CHECK_STATUS(try_bytes(file.data, file.bytes), AS_UNSUPPORTED);
    CHECK_CONTAINS(test_error.message, "format 2, and needs a later anyshape");
    as_text_release(&file);
    as_network_destroy(network);
}

TEST(kernels_that_the_driver_refuses_are_compiled_again) {
    fixture setup = open_branched(true);
    const as_session *session = setup.session;
    as_text file =
        saved_bytes(setup.network, &(as_save_options){sizeof(as_save_options), setup.plan, &session, 1});
    close_all(&setup);
    as_model names = {0};
    as_saved saved;
    CHECK_OK(as_saved_read(file.data, file.bytes, &names, &saved, &test_error));
    CHECK((saved.kernel_count > 0) == as_device_is_gpu(test_device()));
    for (int32_t i = 0; i < saved.kernel_count; i++) {
        const as_bytes code = saved.kernels[i].code;
        memset((void *)code.at, 0, (size_t)(code.end - code.at));
    }
    as_arena_release(&names.arena);
    rewrite(&file, "", AS_SAVED_FORMAT);
    CHECK_OK(as_file_replace(path(), file.data, file.bytes, false, &test_error));
    as_text_release(&file);
    test_device_close();
    setup = load();
    check_call(setup.session, 4, 4);
    close_all(&setup);
}

TEST(parts_that_do_not_belong_together_are_refused_and_the_file_stays) {
    fixture own = open_branched(false);
    fixture other = open_branched(false);
    fixture conv = fixture_open(THIN_LAYER);
    CHECK_OK(as_file_replace(path(), "earlier", 7, false, &test_error));
    const as_session *session = other.session;
    as_save_options options = {sizeof options, NULL, &session, 1};
    CHECK_STATUS(as_network_save(own.network, &options, path(), &test_error), AS_INVALID_ARGUMENT);
    options = (as_save_options){sizeof options, conv.plan};
    CHECK_STATUS(as_network_save(own.network, &options, path(), &test_error), AS_PLAN_MISMATCH);
    CHECK_STATUS(as_network_save(conv.network, NULL, path(), &test_error), AS_UNSUPPORTED);
    CHECK_STATUS(as_session_save(own.session, "/no/such/folder/file", &test_error), AS_IO_ERROR);
    as_text file = {0};
    CHECK_OK(as_file_read(path(), 100, &file, &test_error));
    CHECK_TEXT(file.data, "earlier");
    as_text_release(&file);
    fixture_close(&conv);
    close_all(&other);
    close_all(&own);
}
