/*
 * Reads a saved session, in the library and in the tools. No mutation would pass the checksum, so each input
 * is also tried with its length and checksum set right.
 */
#include <string.h>

#include "anyshape/saved.h"
#include "core/base/checksum.h"
#include "core/import/saved.h"
#include "tests/fuzz/questions.h"

static void load(const uint8_t *data, size_t bytes) {
    as_network *network;
    as_plan *plan;
    as_error error = {0};
    as_status status = as_network_load_bytes(data, bytes, &network, &plan, &error);
    REQUIRE(status == AS_OK ? network != NULL
                            : !network && !plan && error.status == status && *error.message &&
                                  status != AS_OUT_OF_MEMORY && status != AS_WRONG_RESULT);
    as_plan_destroy(plan);
    as_network_destroy(network);

    as_document *document = fuzz_open(data, bytes, AS_DOCUMENT_PLAN | AS_DOCUMENT_MODEL);
    if (document) {
        fuzz_ask("{\"query\": \"summary\"}", document, NULL);
    }
    as_document_close(document);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    load(data, bytes);
    as_saved_header header;
    uint64_t checksum;
    if (bytes < sizeof header + sizeof checksum) {
        return 0;
    }
    uint8_t *sealed = malloc(bytes);
    REQUIRE(sealed);
    memcpy(sealed, data, bytes);
    memcpy(&header, data, sizeof header);
    header.file_bytes = bytes;
    memcpy(sealed, &header, sizeof header);
    checksum = as_checksum(0, sealed, bytes - sizeof checksum);
    memcpy(sealed + bytes - sizeof checksum, &checksum, sizeof checksum);
    load(sealed, bytes);
    free(sealed);
    return 0;
}
