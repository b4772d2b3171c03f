/* The JSON reader and writer. tests/js/json.test.js compares them with JSON.parse. */
#include "core/json/decimal.h"
#include "tests/support/plans.h"

static as_status parse(as_arena *arena, const char *text, const as_json **out) {
    char *copy = test_exact_copy(text, strlen(text));
    as_status status = as_json_parse(arena, copy, strlen(text), out, &test_error);
    free(copy);
    return status;
}

TEST(values_come_back_as_they_were_read) {
    static const char *const cases[][2] = {
        {"[9223372036854775807, -9223372036854775808, 9007199254740993]", NULL},
        {"[9223372036854775808, -9223372036854775809, 123456789012345678901234567890]", NULL},
        {"[1.0, -0.0, 0.1, 1e999, 5e-300, 1234.5678]", NULL},
        {"[1E2, 1e-7, 0.30000000000000004, 2e22, -0]", "[100.0, 0.0000001, 0.30000000000000004, 2e22, 0]"},
        {"[9007199254740993.0, 9007199254740993.00000000000000000001]",
         "[9.007199254740992e15, 9.007199254740994e15]"},
        {"[\"a\\u0000b\", \"\\ud800\", \"\\\"\\\\\\n\\u001f\", \"h\xC3\xB6he\"]", NULL},
        {"[\"\\ud83d\\ude00\\/\\u00e9\"]", "[\"\xF0\x9F\x98\x80/\xC3\xA9\"]"},
        {"\xEF\xBB\xBF {\r\n\"a\" :\t[ ] ,\"\":{}}\r\n", "{\"a\": [], \"\": {}}"},
        {"{\"a\": 1, \"b\": [null], \"a\": true, \"a\": false}", "{\"a\": false, \"b\": [null]}"},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_arena arena = {0};
        as_text text = {0};
        const as_json *root;
        check_context("%s", cases[i][0]);
        CHECK_OK(parse(&arena, cases[i][0], &root));
        as_json_put_value(&(as_json_writer){.text = &text}, NULL, as_json_copy(&arena, root));
        text.data[text.bytes - 1] = '\0';
        CHECK_TEXT(text.data, cases[i][1] ? cases[i][1] : cases[i][0]);
        as_text_release(&text);
        as_arena_release(&arena);
    }
}

TEST(faults_have_their_line_and_column) {
    static const struct {
        const char *text, *cause;
        uint32_t line, column;
    } cases[] = {
        {"", "ends where a value", 1, 1},        {"{\r\n  \"h\xC3\xB6he\": tru}", "expected a value", 2, 11},
        {"\xEF\xBB\xBF[1,]", "found ']'", 1, 4}, {"[1 2]", "',' or ']'", 1, 4},
        {"{a: 1}", "double quotes", 1, 2},       {"[01]", "leading zero", 1, 2},
        {"[1.]", "after the point", 1, 4},       {"[NaN]", "expected a value", 1, 2},
        {"\"a\nb\"", "closing quote", 1, 3},     {"\"\\x\"", "backslash", 1, 2},
        {"\"\xED\xA0\x80\"", "not UTF-8", 1, 2}, {"\"\xC0\x80\"", "not UTF-8", 1, 2},
        {"{}\n{}", "nothing more", 2, 1},        {"\xFF\xFE{", "UTF-16", 1, 1},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_arena arena = {0};
        const as_json *root;
        check_context("%s", cases[i].text);
        CHECK_STATUS(parse(&arena, cases[i].text, &root), AS_INVALID_JSON);
        CHECK_CONTAINS(test_error.message, cases[i].cause);
        CHECK_INT(test_error.line, cases[i].line);
        CHECK_INT(test_error.column, cases[i].column);
        as_arena_release(&arena);
    }
}

TEST(typed_access_names_the_place) {
    as_arena arena = {0};
    const as_json *root;
    int64_t value;
    CHECK_OK(parse(&arena, "{\"a/b~\": [0,\n  {\"n\": true, \"m\": 7}]}", &root));
    const as_json *inner = &root->items[0].items[1];
    CHECK_STATUS(as_json_need_integer(inner, "n", 0, 1, &value, &test_error), AS_WRONG_TYPE);
    CHECK_TEXT(test_error.path, "/a~1b~0/1/n");
    CHECK(test_error.line == 2 && test_error.column == 9);
    CHECK_STATUS(as_json_need_integer(inner, "k", 0, 1, &value, &test_error), AS_WRONG_TYPE);
    CHECK_TEXT(test_error.message, "\"k\" is missing; it must be an integer");
    CHECK_STATUS(as_json_need_integer(inner, "m", 0, 1, &value, &test_error), AS_UNSUPPORTED_PLAN);
    CHECK_TEXT(test_error.message, "\"m\" is 7; it must be from 0 to 1");
    as_arena_release(&arena);
}

TEST(limits_are_named) {
    char text[2 * AS_JSON_MAX_DEPTH + 2];
    as_arena arena = {0};
    const as_json *root;
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    CHECK_OK(as_json_parse(&arena, text + 1, sizeof text - 2, &root, &test_error));
    CHECK_STATUS(as_json_parse(&arena, text, sizeof text, &root, &test_error), AS_LIMIT_EXCEEDED);
    CHECK_CONTAINS(test_error.message, "256 deep");
    CHECK_STATUS(as_json_parse(&arena, text, AS_JSON_MAX_BYTES + 1, &root, &test_error), AS_LIMIT_EXCEEDED);
    CHECK_CONTAINS(test_error.message, "256 MiB");
    as_arena_release(&arena);
}

TEST(numbers_read_back_exactly) {
    uint64_t state = 3;
    for (int round = 0; round < 20000; round++) {
        int exponent = (int)(round % 2 ? check_random(&state, -1100, 960) : check_random(&state, -70, 20));
        double value = ldexp((double)check_random(&state, -((int64_t)1 << 53), (int64_t)1 << 53), exponent);
        as_arena arena = {0};
        const as_json *root;
        double read;
        check_context("%a", value);
        CHECK_OK(parse(&arena, as_decimal_exact(value).text, &root));
        CHECK_OK(as_json_need_number(root, NULL, -INFINITY, INFINITY, &read, &test_error));
        CHECK(read == value);
        if (fabs(value) < 1e38) {
            CHECK((float)strtod(as_decimal_float((float)value).text, NULL) == (float)value);
        }
        as_arena_release(&arena);
    }
    CHECK_TEXT(as_decimal_rounded(-12.3456, 3).text, "-12.346");
    CHECK_TEXT(as_decimal_rounded(-0.0001, 3).text, "0");
    CHECK_TEXT(as_decimal_float(0.1f).text, "0.1");
}

TEST(the_writer_lays_out_lines_and_mends_broken_text) {
    as_text text = {0};
    as_json_writer writer = {.text = &text};
    as_json_open_object(&writer, NULL, AS_JSON_LINES);
    as_json_put_string(&writer, "a", "x\xFF\xC3");
    as_json_open_array(&writer, "b", AS_JSON_INLINE);
    as_json_open_array(&writer, NULL, AS_JSON_LINES);
    as_json_put_number(&writer, NULL, NAN);
    as_json_put_integer(&writer, NULL, INT64_MIN);
    for (int i = 0; i < 3; i++) {
        as_json_close(&writer);
    }
    CHECK_TEXT(text.data,
               "{\n  \"a\": \"x\xEF\xBF\xBD\xEF\xBF\xBD\",\n  \"b\": [[null, -9223372036854775808]]\n}\n");
    as_text_release(&text);
}
