/* The caller's CUDA context, its threads' stream captures, and the oldest driver that it may have. */
#include <pthread.h>
#include <string.h>

#include "anyshape/fields.h"
#include "anyshape/memory.h"
#include "native/cuda/cuda_device.h"
#include "native/cudnn/cudnn_engines.h"
#include "native/system/library.h"
#include "tests/runtime/fixture.h"

static const as_driver *driver(void) {
    return as_cuda(test_device())->driver;
}

static void check_thread(CUcontext wanted, const char *after) {
    check_context("after %s", after);
    CUcontext context;
    CHECK_INT(driver()->cuCtxGetCurrent(&context), CUDA_SUCCESS);
    CHECK(context == wanted);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CHECK_INT(driver()->cuThreadExchangeStreamCaptureMode(&mode), CUDA_SUCCESS);
    CHECK_INT(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static void use_a_session(CUcontext own) {
    as_network *network = branched_network();
    as_session *session;
    CHECK_OK(as_session_create(network, test_device(), NULL, NULL, &session, &test_error));
    check_thread(own, "creating a session");
    branched_call call = branched_prepare(6, 7, 1, NULL);
    branched_run(session, &call, NULL);
    check_thread(own, "a call");
    branched_check(&call, NULL);
    as_session_destroy(session);
    as_network_destroy(network);
    check_thread(own, "destroying a session");
}

/* On the emulator these fail, or are missing, which must restore the thread just the same. */
static void use_vendor_libraries(CUcontext own) {
    as_array *noise;
    CHECK_OK(as_array_create(test_device(), AS_F32, 1, (int64_t[]){64}, NULL, &noise, &test_error));
    check_thread(own, "creating an array");
    as_status status = as_random_fill(noise, AS_UNIFORM, NULL, NULL, &test_error);
    CHECK(status == AS_OK || status == AS_UNAVAILABLE || test_device_is_emulated());
    check_thread(own, "cuRAND");
    as_array_release(noise, NULL);
    as_cudnn *cudnn;
    as_cudnn_open(test_device(), &cudnn, NULL);
    check_thread(own, "opening cuDNN");
    as_cudnn_close(cudnn);
    as_device_reclaim(test_device());
    check_thread(own, "reclaiming");
}

static void check_calls_keep(CUcontext own) {
    driver()->cuCtxSetCurrent(own);
    use_a_session(own);
    use_vendor_libraries(own);
    as_device *another;
    CHECK_OK(as_device_open("cuda", NULL, &another, &test_error));
    as_device_close(another);
    check_thread(own, "opening and closing a device");
}

TEST(a_thread_without_a_context_is_left_without) {
    check_calls_keep(NULL);
}

TEST(a_thread_keeps_its_context) {
    static char foreign; /* the emulator takes any address for a context */
    check_calls_keep(test_device_is_emulated() ? (CUcontext)&foreign : as_cuda(test_device())->context);
}

typedef struct garbage {
    as_device *device;
    as_network *network;
    as_session *session;
} garbage;

/* The session has run, and the memory goes back to the driver only when its device closes. */
static garbage make_garbage(void) {
    garbage made = {.network = branched_network()};
    CHECK_OK(as_device_open("cuda", NULL, &made.device, &test_error));
    CHECK_OK(as_session_create(made.network, made.device, NULL, NULL, &made.session, &test_error));
    branched_call call = branched_prepare(6, 7, 1, NULL);
    branched_run(made.session, &call, NULL);
    branched_check(&call, NULL);
    return made;
}

static void *collect(void *context) {
    const garbage *made = context;
    as_session_destroy(made->session);
    as_network_destroy(made->network);
    as_device_close(made->device);
    return NULL;
}

static void check_capture_survives(bool on_another_thread) {
    as_stream stream = test_lab()->stream;
    garbage made = make_garbage();
    as_cuda_enter_queue(as_cuda(test_device()));
    CHECK_INT(driver()->cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
    if (on_another_thread) {
        pthread_t collector;
        CHECK_INT(pthread_create(&collector, NULL, collect, &made), 0);
        pthread_join(collector, NULL);
    } else {
        collect(&made);
    }
    CUgraph graph;
    CHECK_INT(driver()->cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
    driver()->cuGraphDestroy(graph);
}

TEST(destruction_spares_the_capture_of_another_thread) {
    check_capture_survives(true);
}

TEST(and_that_of_its_own) {
    check_capture_survives(false);
}

/* A newer cuda.h may turn a name into a new versioned symbol, which earlier drivers lack. */
TEST(every_versioned_symbol_is_in_the_driver_for_cuda_12_3) {
    static const char known[] =
        " cuDeviceTotalMem_v2 cuDevicePrimaryCtxRelease_v2 cuMemAlloc_v2 cuMemFree_v2 cuMemcpyHtoDAsync_v2"
        " cuMemcpyDtoHAsync_v2 cuMemcpyDtoDAsync_v2 cuStreamDestroy_v2 cuStreamBeginCapture_v2 "
        "cuEventDestroy_v2"
        " cuGraphAddKernelNode_v2 cuGraphAddDependencies_v2 cuGraphExecKernelNodeSetParams_v2 ";
#define SYMBOL(name) AS_SYMBOL(as_driver, name)
    static const as_symbol symbols[] = {AS_DRIVER_FUNCTIONS(SYMBOL)};
    for (size_t i = 0; i < AS_COUNT(symbols); i++) {
        if (strstr(symbols[i].name, "_v")) {
            CHECK_CONTAINS(known, symbols[i].name);
        }
    }
}
