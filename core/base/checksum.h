/* The checksum of large data: XXH64, which reads about as fast as memory does. It does not resist an
 * attacker. */
#ifndef AS_BASE_CHECKSUM_H
#define AS_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

uint64_t as_checksum(uint64_t seed, const void *data, size_t bytes);

#endif
