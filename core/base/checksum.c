#include "core/base/checksum.h"

#include <string.h>

enum {
    LANES = 4,
    STRIPE_BYTES = 8 * LANES
};

static const uint64_t prime1 = 0x9E3779B185EBCA87u, prime2 = 0xC2B2AE3D27D4EB4Fu,
                      prime3 = 0x165667B19E3779F9u, prime4 = 0x85EBCA77C2B2AE63u,
                      prime5 = 0x27D4EB2F165667C5u;

static uint64_t rotate(uint64_t value, int bits) {
    return value << bits | value >> (64 - bits);
}

static uint64_t load(const uint8_t *at, size_t bytes) {
    uint64_t word = 0;
    memcpy(&word, at, bytes);
    return word;
}

static uint64_t absorb(uint64_t lane, uint64_t word) {
    return rotate(lane + word * prime2, 31) * prime1;
}

static uint64_t hash_stripes(uint64_t seed, const uint8_t *at, size_t count) {
    uint64_t lanes[LANES] = {seed + prime1 + prime2, seed + prime2, seed, seed - prime1};
    for (; count > 0; count--, at += STRIPE_BYTES) {
        lanes[0] = absorb(lanes[0], load(at, 8));
        lanes[1] = absorb(lanes[1], load(at + 8, 8));
        lanes[2] = absorb(lanes[2], load(at + 16, 8));
        lanes[3] = absorb(lanes[3], load(at + 24, 8));
    }
    uint64_t hash = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
    for (int i = 0; i < LANES; i++) {
        hash = (hash ^ absorb(0, lanes[i])) * prime1 + prime4;
    }
    return hash;
}

uint64_t as_checksum(uint64_t seed, const void *data, size_t bytes) {
    const uint8_t *text = data;
    size_t stripes = bytes / STRIPE_BYTES;
    uint64_t hash = (stripes > 0 ? hash_stripes(seed, text, stripes) : seed + prime5) + bytes;
    size_t at = stripes * STRIPE_BYTES;
    for (; bytes - at >= 8; at += 8) {
        hash = rotate(hash ^ absorb(0, load(text + at, 8)), 27) * prime1 + prime4;
    }
    for (; bytes - at >= 4; at += 4) {
        hash = rotate(hash ^ load(text + at, 4) * prime1, 23) * prime2 + prime3;
    }
    for (; at < bytes; at++) {
        hash = rotate(hash ^ text[at] * prime5, 11) * prime1;
    }
    hash = (hash ^ hash >> 33) * prime2;
    hash = (hash ^ hash >> 29) * prime3;
    return hash ^ hash >> 32;
}
