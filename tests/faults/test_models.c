/* Loading each form of ONNX file that tests/fuzz/onnx_seeds.py writes, with each allocation refused in turn.
 */
#include <glob.h>

#include "anyshape.h"
#include "anyshape/model.h"
#include "tests/support/allocations.h"
#include "tests/support/check.h"

static void sweep_loading(const char *path) {
    int64_t held_blocks = allocations_held().blocks;
    bool failed = true;
    for (int64_t attempt = 0; failed; attempt++) {
        as_network *network;
        allocation_refusal = (refusal){.after = attempt, .times = 1};
        as_status status = as_network_from_onnx(path, NULL, &network, &test_error);
        failed = allocations_allow() > 0;
        check_context("%s, allocation %d", path, (int)attempt);
        CHECK_STATUS(status, failed ? AS_OUT_OF_MEMORY : AS_OK);
        as_network_destroy(network);
        CHECK_INT(allocations_held().blocks, held_blocks);
    }
}

TEST(loading_each_form) {
    glob_t found;
    CHECK_INT(glob(CORPUS "form_*.onnx", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        sweep_loading(found.gl_pathv[i]);
    }
    globfree(&found);
}
