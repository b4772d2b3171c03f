/* Traces as people save them, and the advice from them. */
#include "core/trace/advise.h"
#include "tests/support/plans.h"

static const char *const sizes[] = {"batch", "width", "height"};

static as_status read_bytes(const char *text, size_t bytes, int32_t name_count, as_trace **out) {
    char *copy = test_exact_copy(text, bytes);
    as_status status = as_trace_read(copy, bytes, sizes, name_count, out, &test_error);
    free(copy);
    return status;
}

static void check_clean(const char *text, size_t bytes) {
    for (int32_t name_count = 0; name_count <= 3; name_count += 3) {
        as_trace *trace;
        CHECK_OK(read_bytes(text, bytes, name_count, &trace));
        const as_trace_column *width = as_trace_find(trace, "width");
        const as_trace_column *height = as_trace_find(trace, "height");
        CHECK_INT(trace->row_count, 2);
        CHECK(width && width->values[0] == 640 && width->values[1] == 1000 && width->high == 1000);
        CHECK(height && height->values[0] == 480 && height->values[1] == 0 && height->low == 0);
        CHECK(!as_trace_find(trace, "batch") && !as_trace_find(trace, "file"));
        as_trace_free(trace);
    }
    for (size_t cut = 0; cut < bytes; cut++) {
        as_trace *trace;
        as_status status = read_bytes(text, cut, cut % 2 ? 3 : 0, &trace);
        CHECK(status == AS_OK || (status == AS_INVALID_TRACE && !trace));
        as_trace_free(trace);
    }
}

TEST(untidy_files_give_the_same_as_a_clean_one) {
    static const char *const files[] = {
        "width,height\n640,480\n1000,0\n",
        "\xEF\xBB\xBFwidth,height\r\n640,480\r\n1000,0",
        "width,height\r640,480\r1000,0\r",
        "Height;WIDTH\n480,0;640\n0;1000,00\n",
        " Width \t height\xC2\xA0\n 640 \t480\n1000\t0\n",
        "\"width\",\"height\"\n\"640\", \" 480 \"\n\"1000\",\"0\"\n",
        "width,height\n640.0,4.8e+02\n1000.000,-0.0\n",
        "\n\nwidth,height\n\n640,480\n,\n  \n1000,0\n\n\n",
        "Sizes of calls, May; all hosts\nwidth,height\n640,480\n1000,0\n",
        "Report,2024\n\nwidth,height\n640,480\n1000,0\n",
        "width\nwidth;height\n640;480\n1000;0\n",
        "\"COCO\" sizes,,\n,,\nwidth,height,\n640,480,\n1000,0,\n",
        "sep=;\nfile;width;height\na,b.png;640;480\nc.png;1000;0\n",
        ",file,width,height,note\n0,\"a,\"\"b\"\"\nc\",640,480,x\n1,5\" d,1000,0\n",
        "# width,height\n640,480\n# a comment, this\n1000,0\n",
        "width,height\n640,480\nwidth,height\n1000,0\n",
        "{\"width\": 640, \"height\": 480}\n{\"height\": 0, \"width\": 1000}\n",
        ("\xEF\xBB\xBFmy calls\r\n{\" Width\": 640.0, \"HEIGHT\": \"480\", \"file\": [1]}\r\n\r\n"
         "{\"width\": 1e3, \"height\": 0, \"more\": null}"),
        "{\"width\": 640, \"height\": 480}\r{\"height\": 0, \"width\": 1000}\r",
        "[\n {\"width\": 640, \"height\": 480},\n {\"width\": 1000, \"height\": 0}\n]\n",
    };
    for (size_t i = 0; i < AS_COUNT(files); i++) {
        check_context("%s", files[i]);
        check_clean(files[i], strlen(files[i]));
    }
}

TEST(utf16_opens_in_both_byte_orders) {
    const char *text = "width\theight\r\n640\t480\r\n1000\t0\r\n";
    for (size_t high = 0; high < 2; high++) {
        char wide[128] = {high ? '\xFF' : '\xFE', high ? '\xFE' : '\xFF'};
        for (size_t i = 0; text[i]; i++) {
            wide[2 * i + 3 - high] = text[i];
        }
        check_clean(wide, 2 * strlen(text) + 2);
    }
}

TEST(faults_give_their_line_and_cause) {
    static const struct {
        const char *text, *cause;
        uint32_t line;
    } cases[] = {
        {"640,480\n320,200\n", "no header", 1},
        {"title\nw,h\n640,480\n", "the columns are: w, h", 2},
        {"width,Width\n1,2\n", "two columns", 1},
        {"width,height\n", "no rows", 1},
        {"width,height\n1,2\n\n1,024,768\n", "more cells", 4},
        {"width,height\n\"1,024\",768\n", "ambiguous", 2},
        {"width;height\n1.000;768\n", "ambiguous", 2},
        {"width,height\r\n1,2\r\n640.5,2\r\n", "not a whole number", 3},
        {"file,width\na,1\nb,2\nGrand Total,3\n", "is a total", 4},
        {"width,height\n1,-2\n", "negative", 2},
        {"width,height\n1,\n", "height is empty", 2},
        {"width,height\n1\n", "height is missing", 2},
        {"width,height\n1,2\n#N/A,2\n", "not a number", 3},
        {"width,height\n1,9223372036854775808\n", "64 bits", 2},
        {"width,height\n1,1e999999999999\n", "64 bits", 2},
        {"width,note\n1,\"a\nb\"\n2,\"c\n3,d\n", "never closed", 4},
        {"{\"width\": 1}\n{\"width\": 1,}\n", "expected a key", 2},
        {"{\"width\": 1}\n\n{\"w\": 1}\n", "width is missing", 3},
        {"{\"width\": 1}\n{\"width\": true}\n", "not a number", 2},
        {"{\"width\": 1}\n{\"width\": 1, \"batch\": 2}\n", "not in the first row", 2},
        {"{\"width\": 1}\n[1]\n", "must be an object", 2},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_trace *trace;
        check_context("%s", cases[i].text);
        CHECK_STATUS(read_bytes(cases[i].text, strlen(cases[i].text), 3, &trace), AS_INVALID_TRACE);
        CHECK_CONTAINS(test_error.message, cases[i].cause);
        CHECK_INT(test_error.line, cases[i].line);
    }
}

static int64_t total_distance(const as_histogram *histogram, const int64_t *bounds, int32_t count) {
    return llround(as_histogram_score(histogram, bounds, count, 0, NULL).mean_distance *
                   histogram->total_calls);
}

/* Tries every set of bounds that ends at the largest size, whether they are sizes of the trace or not. */
static int64_t least_distance(const as_histogram *histogram, int32_t bucket_count) {
    int64_t top = as_max(histogram->values[histogram->count - 1], 1);
    int64_t least = INT64_MAX;
    for (uint32_t set = 1u << (top - 1); set < 1u << top; set++) {
        int64_t bounds[16];
        int32_t count = 0;
        for (uint32_t rest = set; rest; rest &= rest - 1) {
            bounds[count++] = __builtin_ctz(rest) + 1;
        }
        least = count <= bucket_count ? as_min(least, total_distance(histogram, bounds, count)) : least;
    }
    return least;
}

TEST(advice_is_the_best_of_all_bounds) {
    uint64_t state = 7;
    for (int round = 0; round < 1500; round++) {
        check_context("round %d", round);
        as_text text = {0};
        as_text_print(&text, "width\n");
        int64_t top = check_random(&state, 0, 12);
        for (int64_t runs = check_random(&state, 1, 14); runs > 0; runs--) {
            int64_t value = check_random(&state, 0, top);
            for (int64_t calls = 1 << check_random(&state, 0, 5); calls > 0; calls--) {
                as_text_print(&text, "%d\n", (int)value);
            }
        }
        as_trace *trace;
        as_histogram histogram;
        as_buckets advice;
        int32_t bucket_count = (int32_t)check_random(&state, 1, 6);
        CHECK_OK(read_bytes(text.data, text.bytes, 3, &trace));
        CHECK_OK(as_trace_histogram(&trace->arena, trace, "width", &histogram, &test_error));
        CHECK_OK(as_trace_advise(&trace->arena, trace, "width", bucket_count, &advice, &test_error));
        CHECK(advice.bound_count <= bucket_count);
        for (int32_t i = 0; i < advice.bound_count; i++) {
            CHECK(advice.bounds[i] > (i ? advice.bounds[i - 1] : 0));
        }
        CHECK_INT(total_distance(&histogram, advice.bounds, advice.bound_count),
                  least_distance(&histogram, bucket_count));
        as_trace_free(trace);
        as_text_release(&text);
    }
}

TEST(products_are_counted_and_scored) {
    const char *text = "width,height\n3000,3000\n10,20\n20,10\n30,30\n";
    as_trace *trace;
    as_histogram histogram;
    int32_t calls[3];
    int64_t powers[63];
    CHECK_OK(read_bytes(text, strlen(text), 3, &trace));
    CHECK_STATUS(as_trace_histogram(&trace->arena, trace, "batch*width", &histogram, &test_error),
                 AS_INVALID_TRACE);
    CHECK_OK(as_trace_add_constant(trace, "batch", 2, &test_error));
    CHECK_OK(as_trace_histogram(&trace->arena, trace, "batch * width*height", &histogram, &test_error));
    CHECK(histogram.count == 3 && histogram.values[0] == 400 && histogram.calls[0] == 2);
    as_score score = as_histogram_score(&histogram, (int64_t[]){500, 2000}, 2, 0, calls);
    CHECK(calls[0] == 2 && calls[1] == 1 && calls[2] == 1 && score.open_calls == 1);
    CHECK_NEAR(score.mean_distance, (100 + 100 + 200 + 17996000) / 4.0, 0);
    CHECK_INT(as_histogram_powers_of_two(&histogram, 63, powers), 17);
    CHECK(powers[0] == 512 && powers[16] == 1 << 25);
    CHECK_INT(as_histogram_powers_of_two(&histogram, 2, powers), 2);
    CHECK_INT(powers[0], 1 << 24);
    as_trace_free(trace);
}
