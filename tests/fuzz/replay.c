/*
 * Stands in for libFuzzer, with any compiler: gives a target each file that is named, or is in a folder that
 * is named. Of a file whose name starts with "sample", it also gives every prefix.
 */
#include <ftw.h>
#include <stdbool.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

static size_t file_count, input_count;

/* From a copy with nothing after its last byte, so that a sanitizer sees any read past it. */
static void replay(const uint8_t *data, size_t bytes) {
    uint8_t *copy = malloc(bytes ? bytes : 1);
    REQUIRE(copy);
    LLVMFuzzerTestOneInput(memcpy(copy, data, bytes), bytes);
    free(copy);
    input_count++;
}

static int replay_file(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    if (kind != FTW_F) {
        return 0;
    }
    fprintf(stderr, "%s\n", path);
    size_t bytes = (size_t)facts->st_size;
    uint8_t *data = malloc(bytes + 1);
    FILE *file = fopen(path, "rb");
    REQUIRE(data && file && fread(data, 1, bytes, file) == bytes);
    fclose(file);
    bool is_sample = strncmp(path + place->base, "sample", strlen("sample")) == 0;
    for (size_t prefix_bytes = is_sample ? 0 : bytes; prefix_bytes <= bytes; prefix_bytes++) {
        replay(data, prefix_bytes);
    }
    free(data);
    file_count++;
    return 0;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        REQUIRE(nftw(argv[i], replay_file, 8, 0) == 0);
    }
    printf("%zu inputs from %zu files\n", input_count, file_count);
    return file_count > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
