/* Validating and resolving update plans. */
#include "core/updates/updates.h"
#include "tests/support/plans.h"

static const char *keys[] = {"x", "width"};
static const as_record records[] = {{"pool.default", keys, 2}, {"conv", keys, 1}};

/* Single quotes stand for double ones. */
static const as_json *parse(as_arena *arena, const char *text) {
    char *copy = as_arena_string(arena, text, strlen(text));
    const as_json *root;
    CHECK(copy);
    for (char *at = strchr(copy, '\''); at; at = strchr(at, '\'')) {
        *at = '"';
    }
    CHECK_OK(as_json_parse(arena, copy, strlen(copy), &root, &test_error));
    return root;
}

#define GOOD "{'op': 'conv.out', 'updates': {'x': {'kind': 'none'}}}"
#define WITH_X(source) "[{'op': 'pool', 'updates': {'x': " source "}}, 7]"

TEST(the_first_fault_is_reported) {
    static const struct {
        const char *plan;
        as_status status;
        const char *path, *cause;
    } cases[] = {
        {"null", AS_MISSING_PLAN, "", "stale: the graph has records for pool.default, conv"},
        {"[]", AS_MISSING_PLAN, "", "stale"},
        {"{}", AS_WRONG_TYPE, "", "a list"},
        {"[7]", AS_LENGTH_MISMATCH, "", "2, not 1"},
        {"[7, " GOOD "]", AS_INVALID_ENTRY, "/0", "object"},
        {"[{'op': 1}, 7]", AS_INVALID_ENTRY, "/0/op", "string"},
        {"[{'op': 'pool.out.default', 'updates': 1}, 7]", AS_OP_MISMATCH, "/0/op", "pool.default"},
        {"[{'op': 'pool.out', 'updates': []}, 7]", AS_INVALID_ENTRY, "/0/updates", "object"},
        {"[{'op': 'pool'}, 7]", AS_NO_UPDATES, "/0", "no updates"},
        {"[{'op': 'pool', 'updates': {'x': 1, 'z': 1, 'a': 1}}, 7]", AS_UNKNOWN_KEYS, "/0/updates",
         "keys a, z;"},
        {"[{'op': 'pool', 'updates': {'x\\u0000': 1}}, 7]", AS_UNKNOWN_KEYS, "/0/updates", "keys x"},
        {WITH_X("'input'"), AS_INVALID_SOURCE, "/0/updates/x", "a string"},
        {WITH_X("{'kind': 'input', 'index': true}"), AS_INVALID_INDEX, "/0/updates/x/index", "boolean"},
        {WITH_X("{'kind': 'input', 'index': 1.0}"), AS_INVALID_INDEX, "/0/updates/x/index", "real"},
        {WITH_X("{'kind': 'input', 'index': -1}"), AS_INVALID_INDEX, "/0/updates/x/index", "negative"},
        {WITH_X("{'kind': 'constant', 'value': [1, [{}]]}"), AS_INVALID_CONSTANT, "/0/updates/x/value/1/0",
         "object"},
        {WITH_X("{'kind': 'list'}"), AS_INVALID_ITEMS, "/0/updates/x/items", "nothing"},
        {WITH_X("{'kind': 'list', 'items': [{'kind': 'list', 'items': [{'kind': 'tensor'}]}, 1]}"),
         AS_UNKNOWN_KIND, "/0/updates/x/items/0/items/0/kind", "\"tensor\""},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_arena arena = {0};
        check_context("%s", cases[i].plan);
        CHECK_STATUS(as_updates_validate(parse(&arena, cases[i].plan), records, 2, &test_error),
                     cases[i].status);
        CHECK_TEXT(test_error.path, cases[i].path);
        CHECK_CONTAINS(test_error.message, cases[i].cause);
        as_arena_release(&arena);
    }
    CHECK_OK(as_updates_validate(NULL, records, 0, &test_error));
}

TEST(sources_resolve_to_values) {
    as_arena arena = {0};
    as_text text = {0};
    as_json_writer writer = {.text = &text};
    const as_json *plan = parse(&arena, "[{'op': 'pool', 'updates': {'width': {'kind': 'list', 'items': ["
                                        "{'kind': 'input', 'index': 1}, {'kind': 'constant'}]}, "
                                        "'x': {'kind': 'constant', 'value': [2.0, 'a']}}}, " GOOD "]");
    CHECK_OK(as_updates_validate(plan, records, 2, &test_error));
    CHECK_STATUS(as_updates_resolve(plan, parse(&arena, "[0]"), &writer, NULL, &test_error),
                 AS_INDEX_OUT_OF_RANGE);
    CHECK_TEXT(test_error.path, "/0/updates/width/items/0/index");
    CHECK_INT(text.bytes, 0);
    CHECK_OK(
        as_updates_resolve(plan, parse(&arena, "[0, 18446744073709551615]"), &writer, NULL, &test_error));
    CHECK_TEXT(text.data,
               "[\n  {\"width\": [18446744073709551615, null], \"x\": [2.0, \"a\"]},\n  {\"x\": null}\n]\n");
    as_text_release(&text);
    as_arena_release(&arena);
}
