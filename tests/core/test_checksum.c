#include "core/base/checksum.h"
#include "tests/support/check.h"

/* The answers are those of libxxhash 0.8.1. The lengths take each of the four loops, alone and together. */
TEST(it_is_xxh64) {
    static const struct {
        size_t bytes;
        uint64_t seed, want;
    } cases[] = {
        {0, 0, 0xEF46DB3751D8E999u},   {3, 0, 0x5DCEF3C6109CA4CFu},   {4, 0, 0x001A92DE7E9E8246u},
        {8, 0, 0x7F9C7313D53D1D9Au},   {31, 7, 0x303CA2789016245Cu},  {32, 0, 0x668702B9C5FBF5ECu},
        {111, 0, 0xD476B669061DDBF3u}, {200, 7, 0x2D852E51FCF40FFEu},
    };
    unsigned char data[200];
    for (size_t i = 0; i < sizeof data; i++) {
        data[i] = (unsigned char)(37 * i + 200);
    }
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        check_context("%zu bytes", cases[i].bytes);
        CHECK(as_checksum(cases[i].seed, data, cases[i].bytes) == cases[i].want);
    }
}
