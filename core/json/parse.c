/* Builds the tree. A container's items wait on a stack, and move to the arena together when it closes. */
#include <stdlib.h>
#include <string.h>

#include "core/json/scanner.h"
#include "core/json/utf8.h"

enum {
    FIRST_STACK_COUNT = 32,
    FEW_MEMBERS = 16
};

typedef struct parser {
    as_scanner scanner;
    as_json *stack;
    int32_t stack_count, stack_capacity;
    int32_t depth;
    as_json first_stack[FIRST_STACK_COUNT];
} parser;

static as_status parse_value(parser *p, as_json *out);

/* Passes white space and gives the next byte. */
static inline unsigned char next_token(as_scanner *scanner) {
    for (; scanner->at < scanner->end; scanner->at++) {
        unsigned char byte = *scanner->at;
        if (byte == '\n') {
            scanner->line++;
            scanner->line_start = scanner->at + 1;
        } else if (byte > ' ' || (byte != ' ' && byte != '\t' && byte != '\r')) {
            return byte;
        }
    }
    return 0;
}

static bool grow_stack(parser *p) {
    bool first = p->stack == p->first_stack;
    as_json *stack = realloc(first ? NULL : p->stack, 2 * (size_t)p->stack_capacity * sizeof *stack);
    if (!stack) {
        return false;
    }
    if (first) {
        memcpy(stack, p->first_stack, sizeof p->first_stack);
    }
    p->stack = stack;
    p->stack_capacity *= 2;
    return true;
}

static bool may_repeat_keys(const as_json *members, int32_t count) {
    if (count > FEW_MEMBERS) {
        return true;
    }
    for (int32_t i = 1; i < count; i++) {
        for (int32_t j = 0; j < i; j++) {
            if (members[i].key[0] == members[j].key[0] && strcmp(members[i].key, members[j].key) == 0) {
                return true;
            }
        }
    }
    return false;
}

typedef struct placed_key {
    const char *key;
    int32_t index;
} placed_key;

static int compare_keys(const void *left, const void *right) {
    const placed_key *a = left;
    const placed_key *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : a->index - b->index;
}

/* Leaves one member for each key, and gives their number; -1 if memory runs out. */
static int32_t join_repeated_keys(as_json *members, int32_t count) {
    placed_key *order = malloc((size_t)count * sizeof *order);
    if (!order) {
        return -1;
    }
    for (int32_t i = 0; i < count; i++) {
        order[i] = (placed_key){members[i].key, i};
    }
    qsort(order, (size_t)count, sizeof *order, compare_keys);
    for (int32_t i = count - 1; i > 0; i--) {
        if (strcmp(order[i].key, order[i - 1].key) == 0) {
            members[order[i - 1].index] = members[order[i].index];
            members[order[i - 1].index].is_repeated = true;
            members[order[i].index].key = NULL;
        }
    }
    free(order);
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        if (members[i].key) {
            members[kept++] = members[i];
        }
    }
    return kept;
}

/* Once a value has its final address, its items can point to it. */
static inline void adopt_items(as_json *value) {
    for (int32_t i = 0; i < value->count; i++) {
        value->items[i].parent = value;
    }
}

static as_status close_container(parser *p, int32_t first, as_json *out) {
    int32_t count = p->stack_count - first;
    const as_json *waiting = p->stack + first;
    p->stack_count = first;
    if (out->type == AS_JSON_OBJECT && may_repeat_keys(waiting, count)) {
        count = join_repeated_keys(p->stack + first, count);
    }
    as_json *items = count < 0 ? NULL : AS_NEW(p->scanner.arena, as_json, (size_t)count);
    if (!items) {
        return as_fail_memory(p->scanner.error);
    }
    for (int32_t i = 0; i < count; i++) {
        items[i] = waiting[i];
        adopt_items(&items[i]);
    }
    out->items = items;
    out->count = count;
    return AS_OK;
}

static as_status parse_key(as_scanner *scanner, const char **out) {
    if (next_token(scanner) != '"') {
        return as_scanner_expected(scanner, "a key in double quotes");
    }
    AS_TRY(as_scan_string(scanner, out));
    if (next_token(scanner) != ':') {
        return as_scanner_expected(scanner, "':' after the key");
    }
    scanner->at++;
    return AS_OK;
}

static as_status parse_items(parser *p, bool keyed) {
    as_scanner *scanner = &p->scanner;
    for (;; scanner->at++) {
        as_json item = {0};
        if (keyed) {
            AS_TRY(parse_key(scanner, &item.key));
        }
        AS_TRY(parse_value(p, &item));
        if (p->stack_count == p->stack_capacity && !grow_stack(p)) {
            return as_fail_memory(scanner->error);
        }
        p->stack[p->stack_count++] = item;
        unsigned char token = next_token(scanner);
        if (token == (keyed ? '}' : ']')) {
            return AS_OK;
        }
        if (token != ',') {
            return as_scanner_expected(scanner, keyed ? "',' or '}'" : "',' or ']'");
        }
    }
}

static as_status parse_container(parser *p, bool keyed, as_json *out) {
    as_scanner *scanner = &p->scanner;
    if (++p->depth > AS_JSON_MAX_DEPTH) {
        return as_scanner_fail(scanner, AS_LIMIT_EXCEEDED, "JSON may be nested at most 256 deep");
    }
    int32_t first = p->stack_count;
    scanner->at++;
    if (next_token(scanner) != (keyed ? '}' : ']')) {
        AS_TRY(parse_items(p, keyed));
    }
    scanner->at++;
    p->depth--;
    out->type = keyed ? AS_JSON_OBJECT : AS_JSON_ARRAY;
    return close_container(p, first, out);
}

static inline as_status parse_value(parser *p, as_json *out) {
    as_scanner *scanner = &p->scanner;
    unsigned char token = next_token(scanner);
    out->line = scanner->line;
    out->column = as_scanner_column(scanner);
    if ((unsigned)(token - '0') < 10 || token == '-') {
        return as_scan_number(scanner, out);
    }
    if (token == '"') {
        out->type = AS_JSON_STRING;
        return as_scan_string(scanner, &out->string);
    }
    if (token == '{' || token == '[') {
        return parse_container(p, token == '{', out);
    }
    return as_scan_word(scanner, out);
}

static as_status parse_text(parser *p, as_json *root) {
    as_scanner *scanner = &p->scanner;
    if (scanner->end - scanner->at >= 2 && scanner->at[0] >= 0xFE && scanner->at[1] >= 0xFE) {
        return as_scanner_fail(scanner, AS_INVALID_JSON, "the text is UTF-16; save it as UTF-8");
    }
    AS_TRY(parse_value(p, root));
    next_token(scanner);
    if (scanner->at != scanner->end) {
        return as_scanner_expected(scanner, "nothing more after the value");
    }
    adopt_items(root);
    return AS_OK;
}

/* From its opening quote to just after its closing one, or to the end. */
static size_t pass_string(const char *text, size_t bytes, size_t at) {
    for (at++; at < bytes && text[at] != '"'; at++) {
        at += text[at] == '\\';
    }
    return at + 1;
}

/* Exact for valid JSON. It comes before the tree, so that refusing a text takes no memory. */
static size_t count_values(const char *text, size_t bytes) {
    size_t count = 1;
    bool has_just_opened = false;
    for (size_t at = 0; at < bytes; at = text[at] == '"' ? pass_string(text, bytes, at) : at + 1) {
        char byte = text[at];
        if ((unsigned char)byte > ' ') {
            count += byte == ',' || (has_just_opened && byte != ']' && byte != '}');
            has_just_opened = byte == '[' || byte == '{';
        }
    }
    return count;
}

as_status as_json_check_size(const char *text, size_t bytes, as_error *error) {
    if (bytes > AS_JSON_MAX_BYTES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "", "a JSON text may have at most %d MiB",
                       AS_JSON_MAX_BYTES >> 20);
    }
    /* A value and its comma take two bytes at least. */
    if (bytes / 2 >= AS_JSON_MAX_VALUES && count_values(text, bytes) > AS_JSON_MAX_VALUES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "", "a JSON text may hold at most 2^25 values");
    }
    return AS_OK;
}

as_status as_json_parse(as_arena *arena, const char *text, size_t bytes, const as_json **out,
                        as_error *error) {
    *out = NULL;
    AS_TRY(as_json_check_size(text, bytes, error));
    as_json *root = AS_NEW(arena, as_json, 1);
    if (!root) {
        return as_fail_memory(error);
    }
    const unsigned char *first = (const unsigned char *)(bytes ? text : "");
    const unsigned char *start = first + as_utf8_mark_bytes(text, bytes);
    parser p;
    p.scanner = (as_scanner){
        .at = start, .end = first + bytes, .line_start = start, .line = 1, .arena = arena, .error = error};
    p.stack = p.first_stack;
    p.stack_capacity = FIRST_STACK_COUNT;
    p.stack_count = p.depth = 0;
    as_status status = parse_text(&p, root);
    if (p.stack != p.first_stack) {
        free(p.stack);
    }
    *out = status == AS_OK ? root : NULL;
    return status;
}
