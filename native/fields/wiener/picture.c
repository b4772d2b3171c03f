/* A PNG with a palette and without compression, which is short enough to need no library. */
#include "native/fields/wiener/picture.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "native/system/file.h"

#define MIDDLE_SHADE 127 /* of 255, so that 0 has one of its own */
#define MAX_STORED_BYTES 65535
#define ADLER_MODULUS 65521

static void put_word(as_text *file, uint32_t word) {
    char bytes[] = {(char)(word >> 24), (char)(word >> 16), (char)(word >> 8), (char)word};
    as_text_append(file, bytes, sizeof bytes);
}

static uint32_t crc32_of(const char *data, size_t bytes) {
    uint32_t crc = 0xFFFFFFFF;
    for (size_t i = 0; i < bytes; i++) {
        crc ^= (uint8_t)data[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        }
    }
    return ~crc;
}

/* Appends `body`, which starts with the chunk's four letters, and empties it. */
static void put_chunk(as_text *file, as_text *body) {
    file->failed |= body->failed;
    put_word(file, (uint32_t)body->bytes - 4);
    as_text_append(file, body->data, body->bytes);
    put_word(file, crc32_of(body->data, body->bytes));
    as_text_release(body);
}

static void put_palette(as_text *body) {
    static const double stops[][3] = {
        {5, 48, 97}, {67, 147, 195}, {247, 247, 247}, {214, 96, 77}, {103, 0, 31}};
    for (int shade = 0; shade <= 2 * MIDDLE_SHADE; shade++) {
        double place = 2.0 * shade / MIDDLE_SHADE;
        int stop = (int)fmin(place, 3);
        for (int colour = 0; colour < 3; colour++) {
            double low = stops[stop][colour];
            char level = (char)lround(low + (place - stop) * (stops[stop + 1][colour] - low));
            as_text_append(body, &level, 1);
        }
    }
}

/* A zlib stream of stored blocks. */
static void put_stored(as_text *body, const uint8_t *data, int64_t bytes) {
    as_text_append(body, "\x78\x01", 2);
    for (int64_t at = 0; at < bytes; at += MAX_STORED_BYTES) {
        int64_t length = as_min(bytes - at, MAX_STORED_BYTES);
        char header[] = {(char)(at + length == bytes), (char)length, (char)(length >> 8), (char)~length,
                         (char)(~length >> 8)};
        as_text_append(body, header, sizeof header);
        as_text_append(body, (const char *)data + at, (size_t)length);
    }
    uint32_t sum = 1;
    uint32_t sum_of_sums = 0;
    for (int64_t i = 0; i < bytes; i++) {
        sum = (sum + data[i]) % ADLER_MODULUS;
        sum_of_sums = (sum_of_sums + sum) % ADLER_MODULUS;
    }
    put_word(body, sum_of_sums << 16 | sum);
}

/* Each line is a 0, for "not filtered", and then a shade for each pixel. */
static as_status write_png(const uint8_t *lines, int64_t height, int64_t width, const char *path,
                           as_error *error) {
    as_text file = {0};
    as_text body = {0};
    as_text_append(&file, "\x89PNG\r\n\x1A\n", 8);
    as_text_print(&body, "IHDR");
    put_word(&body, (uint32_t)width);
    put_word(&body, (uint32_t)height);
    as_text_append(&body, "\x08\x03\0\0\0", 5); /* 8 bits, of a palette */
    put_chunk(&file, &body);
    as_text_print(&body, "PLTE");
    put_palette(&body);
    put_chunk(&file, &body);
    as_text_print(&body, "IDAT");
    put_stored(&body, lines, height * (width + 1));
    put_chunk(&file, &body);
    as_text_print(&body, "IEND");
    put_chunk(&file, &body);
    as_status status =
        file.failed ? as_fail_memory(error) : as_file_replace(path, file.data, file.bytes, false, error);
    as_text_release(&file);
    return status;
}

as_status picture_save(const as_array *map, double range, const char *path, as_error *error) {
    int64_t height = as_array_dims(map)[0];
    int64_t width = as_array_dims(map)[1];
    size_t bytes = (size_t)as_array_count(map) * as_dtype_bytes(as_array_dtype(map));
    void *values = malloc(bytes);
    uint8_t *lines = calloc((size_t)height, (size_t)width + 1);
    as_status status =
        values && lines ? as_array_download(map, values, bytes, NULL, error) : as_fail_memory(error);
    if (status == AS_OK) {
        for (int64_t i = 0; i < height * width; i++) {
            double level = fmax(-1, fmin(1, as_element_load(values, as_array_dtype(map), i) / range));
            lines[i + i / width + 1] = (uint8_t)lround(MIDDLE_SHADE * (1 + level));
        }
        status = write_png(lines, height, width, path, error);
    }
    free(values);
    free(lines);
    return status;
}
