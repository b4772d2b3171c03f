/* A 64-bit hash that is the same on every platform. It tells things apart; it does not resist an attacker. */
#ifndef AS_BASE_HASH_H
#define AS_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The SplitMix64 finaliser: each bit of the result depends on each bit of the argument. */
static inline uint64_t as_mix(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9u;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBu;
    return value ^ (value >> 31);
}

static inline uint64_t as_hash_word(uint64_t hash, uint64_t word) {
    return as_mix(hash + 0x9E3779B97F4A7C15u + as_mix(word));
}

static inline uint64_t as_hash_bytes(uint64_t hash, const void *data, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + at, bytes - at < 8 ? bytes - at : 8);
        hash = as_hash_word(hash, word);
    }
    return as_hash_word(hash, bytes);
}

static inline uint64_t as_hash_string(uint64_t hash, const char *text) {
    return as_hash_bytes(hash, text, strlen(text));
}

#endif
