/*
 * Most changes to random bytes leave no valid JSON, and so never reach what reads it. This mutator, which
 * libFuzzer finds by its name, mostly changes whole numbers, strings and lines instead.
 */
#include <string.h>

#include "core/base/error.h"
#include "core/base/hash.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t max_bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t max_bytes, unsigned seed);

typedef struct piece {
    const char *at;
    size_t bytes;
} piece;

static size_t draw(uint64_t *state, size_t count) {
    *state = as_hash_word(*state, 1);
    return *state % count;
}

/* The first run from a random place on that starts with one of `firsts`, and goes on up to one of `enders`.
 */
static piece find_piece(piece text, const char *firsts, const char *enders, uint64_t *state) {
    size_t start = draw(state, text.bytes);
    while (start < text.bytes &&
           !(start > 0 && strchr(" [{", text.at[start - 1]) && strchr(firsts, text.at[start]))) {
        start++;
    }
    size_t end = start + (start < text.bytes);
    while (end < text.bytes && !strchr(enders, text.at[end])) {
        end++;
    }
    return (piece){text.at + start, end - start};
}

static piece edge_number(uint64_t *state) {
    static const char *const numbers[] = {"0",
                                          "1",
                                          "2",
                                          "3",
                                          "4",
                                          "7",
                                          "8",
                                          "16",
                                          "64",
                                          "-1",
                                          "4096",
                                          "32768",
                                          "65536",
                                          "16777216",
                                          "1073741824",
                                          "2147483647",
                                          "1e308",
                                          "1e-99",
                                          "-1048576",
                                          "4294967296",
                                          "4398046511104",
                                          "4611686018427387904",
                                          "9223372036854775807",
                                          "-9223372036854775808"};
    const char *number = numbers[draw(state, AS_COUNT(numbers))];
    return (piece){number, strlen(number)};
}

static size_t replace(char *data, size_t bytes, size_t max_bytes, piece old, piece fresh) {
    char copy[1024];
    if (fresh.bytes > sizeof copy || bytes - old.bytes + fresh.bytes > max_bytes) {
        return bytes;
    }
    char *at = data + (old.at - data);
    memcpy(copy, fresh.at, fresh.bytes);
    memmove(at + fresh.bytes, at + old.bytes, bytes - (size_t)(at - data) - old.bytes);
    memcpy(at, copy, fresh.bytes);
    return bytes - old.bytes + fresh.bytes;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t max_bytes, unsigned seed) {
    static const struct {
        const char *firsts, *enders;
    } kinds[] = {{"-0123456789", ",]}\n"}, {"-0123456789", ",]}\n"}, {"\"", "\""}, {"{[", "\n"}};
    uint64_t state = seed;
    size_t kind = draw(&state, AS_COUNT(kinds) + 1);
    if (bytes == 0 || kind == AS_COUNT(kinds)) {
        return LLVMFuzzerMutate(data, bytes, max_bytes);
    }
    piece text = {(const char *)data, bytes};
    piece old = find_piece(text, kinds[kind].firsts, kinds[kind].enders, &state);
    piece fresh =
        kind == 0 ? edge_number(&state) : find_piece(text, kinds[kind].firsts, kinds[kind].enders, &state);
    return replace((char *)data, bytes, max_bytes, old, fresh);
}
