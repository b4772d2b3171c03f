#include "tests/tools/edits.h"

#include <stdlib.h>
#include <string.h>

#include "core/families/family.h"
#include "core/json/writer.h"
#include "tests/support/check.h"

typedef struct editor {
    const as_json *root; /* which it changes in place, and changes back */
    const char *under;
    edit_visitor *visit;
    void *context;
    as_error place; /* its path is that of the value at hand */
} editor;

static void visit_tree(editor *e, const char *edit) {
    as_text text = {0};
    as_json_put_value(&(as_json_writer){.text = &text}, NULL, e->root);
    CHECK(!text.failed);
    check_context("%s becomes %s", e->place.path, edit);
    e->visit(e->context, e->place.path, &text);
    as_text_release(&text);
}

static void replace(editor *e, as_json *value, as_json other) {
    as_json original = *value;
    as_text edit = {0};
    as_json_put_value(&(as_json_writer){.text = &edit}, NULL, &other);
    other.key = original.key;
    *value = other;
    visit_tree(e, edit.data);
    *value = original;
    as_text_release(&edit);
}

static void edit_number(editor *e, as_json *value) {
    bool is_integer = value->type == AS_JSON_INTEGER;
    int64_t old = is_integer ? value->integer : 0;
    const int64_t numbers[] = {old - 1,     old + 1,   2 * old + 2,         0,        -1, AS_MAX_SPLIT,
                               AS_MAX_GRID, INT32_MAX, AS_MAX_TENSOR_BYTES, INT64_MAX};
    for (size_t i = 0; i < AS_COUNT(numbers); i++) {
        if (!is_integer || numbers[i] != old) {
            replace(e, value, (as_json){.type = AS_JSON_INTEGER, .integer = numbers[i]});
        }
    }
    replace(e, value, (as_json){.type = AS_JSON_REAL, .real = 1e308});
}

static void edit_string(editor *e, as_json *value) {
    const as_family *old = as_family_find(value->string);
    for (int32_t i = 0; old && i < as_family_count(); i++) {
        if (as_family_at(i) != old) {
            replace(e, value, (as_json){.type = AS_JSON_STRING, .string = as_family_at(i)->name});
        }
    }
    replace(e, value, (as_json){.type = AS_JSON_STRING, .string = ""});
}

static void rename_member(editor *e, as_json *member) {
    const char *key = member->key;
    member->key = EDIT_INJECTION;
    visit_tree(e, "a member with another key");
    member->key = key;
}

static void leave_out(editor *e, as_json *container, int32_t index) {
    as_json *item = &container->items[index];
    as_json original = *item;
    size_t later_bytes = (size_t)(--container->count - index) * sizeof *item;
    memmove(item, item + 1, later_bytes);
    visit_tree(e, "absent");
    memmove(item + 1, item, later_bytes);
    *item = original;
    container->count++;
}

static void edit_item(editor *e, as_json *container, int32_t index) {
    as_json *value = &container->items[index];
    as_json_error_set(&e->place, AS_OK, value, NULL, "%s", "");
    if (strncmp(e->place.path, e->under, strlen(e->under)) != 0) {
        return;
    }
    if (value->type == AS_JSON_INTEGER || value->type == AS_JSON_REAL) {
        edit_number(e, value);
    } else if (value->type == AS_JSON_STRING) {
        edit_string(e, value);
    } else if (value->type == AS_JSON_BOOLEAN) {
        replace(e, value, (as_json){.type = AS_JSON_BOOLEAN, .boolean = !value->boolean});
    }
    replace(e, value, (as_json){.type = AS_JSON_STRING, .string = EDIT_INJECTION});
    if (value->key) {
        rename_member(e, value);
    }
    leave_out(e, container, index);
}

static void edit_items(editor *e, as_json *container) {
    for (int32_t i = 0; i < container->count; i++) {
        edit_item(e, container, i);
        edit_items(e, &container->items[i]);
    }
}

void visit_edits(const as_text *text, const char *under, edit_visitor *visit, void *context) {
    as_arena arena = {0};
    editor e = {.under = under, .visit = visit, .context = context};
    CHECK_OK(as_json_parse(&arena, text->data, text->bytes, &e.root, &test_error));
    edit_items(&e, (as_json *)e.root);
    as_arena_release(&arena);
}
