/*
 * Changing a byte of a protobuf file nearly always breaks the lengths around it. This changes one field at
 * any depth and writes the lengths again, so that most inputs reach the lowering.
 */
#include <string.h>

#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/import/wire.h"
#include "core/network/elementwise.h"
#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t capacity, unsigned seed);

enum {
    MAX_FIELDS = 4096,
    MAX_DEPTH = 8,
    OP_PATH = 0x070104 /* the model's graph, a node, its operator */
};

/* The fields at every depth, each before those inside it. */
typedef struct fields {
    struct entry {
        as_field field;
        uint64_t path; /* the numbers that lead to it, a byte each */
        int32_t end;   /* the first entry that is not inside it */
    } items[MAX_FIELDS];
    int32_t count;
} fields;

/* Lists nothing unless all of the bytes read as a message. */
static void list_fields(as_bytes message, uint64_t path, int depth, fields *out) {
    as_reader reader = {.file = message.at};
    int32_t first = out->count;
    for (as_field field; out->count < MAX_FIELDS && as_wire_next(&reader, &message, &field);) {
        struct entry *entry = &out->items[out->count++];
        *entry = (struct entry){field, path << 8 | (field.number & 0xFF), 0};
        if (field.type == AS_WIRE_BYTES && depth < MAX_DEPTH && entry->path != OP_PATH) {
            list_fields(field.bytes, entry->path, depth + 1, out);
        }
        entry->end = out->count;
    }
    out->count = reader.status == AS_OK ? out->count : first;
}

static uint64_t draw(uint64_t *random, uint64_t count) {
    *random = as_hash_word(*random, 1);
    return *random % count;
}

static void put_varint(as_text *out, uint64_t value) {
    do {
        as_text_append(out, &(char){(char)((value & 0x7F) | (value > 0x7F ? 0x80 : 0))}, 1);
        value >>= 7;
    } while (value);
}

static void put_field(as_text *out, const as_field *field, const void *value, size_t bytes) {
    put_varint(out, field->number << 3 | field->type);
    if (field->type == AS_WIRE_BYTES) {
        put_varint(out, bytes);
    }
    as_text_append(out, value, bytes);
}

static void copy_field(as_text *out, const as_field *field) {
    put_field(out, field, field->bytes.at, (size_t)(field->bytes.end - field->bytes.at));
}

static uint64_t draw_integer(uint64_t *random) {
    uint64_t size = draw(random, 4) ? draw(random, 6) : ((uint64_t)1 << draw(random, 64)) - draw(random, 2);
    return draw(random, 4) ? size : 0 - size;
}

static const char *draw_operator(uint64_t *random) {
    static const char *const ops[] = {
#define AS_NODE(op, ...) op,
#include "core/import/nodes.def"
    };
    const char *elementwise = as_elementwise_info((as_elementwise)draw(random, AS_EW_COUNT))->onnx_op;
    return elementwise && draw(random, 3) == 0 ? elementwise : ops[draw(random, AS_COUNT(ops))];
}

static void put_new_value(as_text *out, const struct entry *entry, uint64_t *random) {
    const as_field *field = &entry->field;
    size_t bytes = (size_t)(field->bytes.end - field->bytes.at);
    as_text value = {0};
    if (field->type == AS_WIRE_VARINT) {
        put_varint(&value, draw_integer(random));
    } else if (entry->path == OP_PATH) {
        as_text_print(&value, "%s", draw_operator(random));
    } else {
        as_text_append(&value, (const char *)field->bytes.at, bytes);
        REQUIRE(!value.failed);
        if (bytes > 0 && bytes % 8 == 0 && draw(random, 2)) {
            memcpy(value.data + 8 * draw(random, bytes / 8), &(uint64_t){draw_integer(random)}, 8);
        } else if (bytes > 0) {
            size_t kept = LLVMFuzzerMutate((uint8_t *)value.data, bytes, bytes);
            value.bytes = field->type == AS_WIRE_BYTES ? kept : bytes;
        }
    }
    put_field(out, field, value.data, value.bytes);
    as_text_release(&value);
}

/* Changes its value, replaces it by a field in a like place, adds such a field, or drops it. */
static void put_changed(as_text *out, const fields *all, const struct entry *entry, uint64_t *random) {
    int32_t other = (int32_t)draw(random, (uint64_t)all->count);
    while (all->items[other].path >> 8 != entry->path >> 8) {
        other = (other + 1) % all->count;
    }
    as_field like = all->items[other].field;
    uint64_t change = draw(random, 8);
    if (change < 4) {
        put_new_value(out, entry, random);
    } else if (change < 6) {
        like.number = like.type == entry->field.type ? entry->field.number : like.number;
        copy_field(out, &like);
    } else if (change == 6) {
        copy_field(out, &entry->field);
        copy_field(out, &like);
    }
}

static void put_fields(as_text *out, const fields *all, int32_t first, int32_t end, int32_t chosen,
                       uint64_t *random) {
    for (int32_t i = first; i < end; i = all->items[i].end) {
        const struct entry *entry = &all->items[i];
        if (i == chosen) {
            put_changed(out, all, entry, random);
        } else if (i < chosen && chosen < entry->end) {
            as_text inner = {0};
            put_fields(&inner, all, i + 1, entry->end, chosen, random);
            put_field(out, &entry->field, inner.data, inner.bytes);
            as_text_release(&inner);
        } else {
            copy_field(out, &entry->field);
        }
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t capacity, unsigned seed) {
    static fields all;
    uint64_t random = seed;
    all.count = 0;
    list_fields((as_bytes){data, data + bytes}, 0, 0, &all);
    if (all.count == 0 || draw(&random, 16) == 0) {
        return LLVMFuzzerMutate(data, bytes, capacity);
    }
    as_text out = {0};
    put_fields(&out, &all, 0, all.count, (int32_t)draw(&random, (uint64_t)all.count), &random);
    if (out.bytes > 0 && out.bytes <= capacity) {
        memcpy(data, out.data, out.bytes);
        bytes = out.bytes;
    }
    as_text_release(&out);
    return bytes;
}
