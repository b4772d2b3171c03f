/* The emulator on its own, linked in place of the driver and NVRTC. */
#include <nvrtc.h>
#include <stdlib.h>

#include "native/cuda/driver.h"
#include "tests/emulator/files.h"
#include "tests/support/check.h"

#define CHECK_CUDA(call) CHECK_TEXT(text_of(call), "no error")

enum {
    DATA_BYTES = 256,
    SHARED_BYTES = 128
};

typedef struct arguments {
    CUdeviceptr data;
    int value;
} arguments;

static CUmodule module;
static CUdeviceptr data;

static const char *text_of(CUresult result) {
    const char *text;
    cuGetErrorString(result, &text);
    return text;
}

static void compile_cases(void) {
    static const char *const names[] = {"integer.cuh", "element.cuh", "ptx.cuh", "ptx_mma.cuh"};
    char *headers[4];
    for (int i = 0; i < 4; i++) {
        headers[i] = read_file(SOURCE_ROOT "/native/cuda/kernels/common", names[i], NULL);
    }
    char *source = read_file(SOURCE_ROOT "/tests/emulator", "cases.cu", NULL);
    nvrtcProgram program;
    CHECK_INT(nvrtcCreateProgram(&program, source, "cases.cu", 4, (const char *const *)headers, names), 0);
    const nvrtcResult result = nvrtcCompileProgram(program, 1, (const char *[]){"--gpu-architecture=sm_90a"});
    size_t bytes;
    (result == NVRTC_SUCCESS ? nvrtcGetCUBINSize : nvrtcGetProgramLogSize)(program, &bytes);
    char *output = malloc(bytes);
    (result == NVRTC_SUCCESS ? nvrtcGetCUBIN : nvrtcGetProgramLog)(program, output);
    if (result != NVRTC_SUCCESS) {
        FAIL("%s", output);
    }
    CHECK_CUDA(cuModuleLoadData(&module, output));
    nvrtcDestroyProgram(&program);
    free(output);
    free(source);
    for (int i = 0; i < 4; i++) {
        free(headers[i]);
    }
}

static void set_up(void) {
    if (!module) {
        CUcontext context;
        CHECK_CUDA(cuDevicePrimaryCtxRetain(&context, 0));
        CHECK_CUDA(cuCtxSetCurrent(context));
        CHECK_CUDA(cuMemAlloc(&data, DATA_BYTES));
        compile_cases();
    }
    CHECK_CUDA(cuMemsetD8Async(data, 0, DATA_BYTES, NULL));
}

static CUfunction function_of(const char *name) {
    CUfunction function;
    CHECK_CUDA(cuModuleGetFunction(&function, module, name));
    return function;
}

static int first_word(CUdeviceptr address) {
    int word;
    CHECK_CUDA(cuMemcpyDtoHAsync(&word, address, sizeof word, NULL));
    return word;
}

static CUresult launch(const char *name, unsigned grid, unsigned threads, int value, bool overlaps,
                       CUstream stream) {
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = overlaps};
    const CUlaunchConfig config = {grid, 1, 1, threads, 1, 1, SHARED_BYTES, stream, &overlap, 1};
    return cuLaunchKernelEx(&config, function_of(name), (void *[]){&(arguments){data, value}}, NULL);
}

TEST(kernels_pass_or_show_their_fault) {
    static const struct {
        const char *kernel;
        unsigned grid, threads;
        int value;
        const char *outcome;
    } cases[] = {
        {"warp_functions", 2, 64, 0, "no error"},
        {"barriers", 3, 128, 0, "no error"},
        {"copies", 1, 1, 0, "no error"},
        {"matrices", 2, 32, 0, "no error"},
        {"warpgroups", 2, 256, 0, "no error"},
        {"missing_barrier", 1, 64, 0, "values[63 - threadIdx.x] == 1"},
        {"deadlock", 1, 64, 0, "deadlock, waiting from thread 0 on for __syncthreads"},
        {"endless_polling", 1, 2, 0, "deadlock, waiting from thread 0 on for a flag"},
        {"misaligned_load", 1, 1, 4, "no error"},
        {"misaligned_load", 1, 1, 2, "misaligned address"},
        {"global_overrun", 1, 1, 0, "kernel global_overrun, block (0, 0, 0), thread 0: illegal address"},
        {"static_overrun", 1, 33, 0, "index 32 is outside its array"},
        {"dynamic_overrun", 1, 32, 0, "no error"},
        {"dynamic_overrun", 1, 33, 0, "wrote outside its 128 bytes"},
        {"add", 1, 257, 0, "above the kernel's launch bounds"},
    };
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        set_up();
        check_context("%s, case %zu", cases[i / 2].kernel, i / 2);
        const CUresult result = launch(cases[i / 2].kernel, cases[i / 2].grid, cases[i / 2].threads,
                                       cases[i / 2].value, false, NULL);
        CHECK_CONTAINS(text_of(result), cases[i / 2].outcome);
    }
}

TEST(an_overlapping_launch_must_wait_for_its_inputs) {
    set_up();
    CHECK_CUDA(launch("multiply", 2, 1, 1, true, NULL));
    CHECK_CONTAINS(text_of(launch("add", 2, 1, 1, true, NULL)), "never called wait_for_inputs()");
}

TEST(memory_is_poisoned_and_its_bounds_are_checked) {
    set_up();
    CUdeviceptr fresh;
    CHECK_INT(cuMemAlloc(&fresh, (size_t)1 << 40), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_CUDA(cuMemAlloc(&fresh, 100));
    CHECK_INT(fresh % 256, 0);
    CHECK_INT(first_word(fresh), -1);
    CHECK_INT(cuMemcpyDtoDAsync(fresh, data, 101, NULL), CUDA_ERROR_INVALID_VALUE);
    CHECK_CUDA(cuMemFree(fresh));
}

static int replay(CUgraphExec instance) {
    set_up();
    CHECK_CUDA(cuGraphLaunch(instance, NULL));
    return first_word(data);
}

TEST(graphs_follow_their_edges_and_updates) {
    set_up();
    CUgraph graph;
    CUgraphNode nodes[2];
    CUgraphExec unordered;
    CUgraphExec ordered;
    arguments given = {data, 3};
    CUDA_KERNEL_NODE_PARAMS node = {function_of("add"), 1, 1, 1, 1, 1, 1, .kernelParams = (void *[]){&given}};
    CHECK_CUDA(cuGraphCreate(&graph, 0));
    CHECK_CUDA(cuGraphAddKernelNode(&nodes[0], graph, NULL, 0, &node));
    node.func = function_of("multiply");
    CHECK_CUDA(cuGraphAddKernelNode(&nodes[1], graph, NULL, 0, &node));
    CHECK_CUDA(cuGraphInstantiateWithFlags(&unordered, graph, 0));
    CHECK_CUDA(cuGraphAddDependencies_v2(graph, &nodes[0], &nodes[1], NULL, 1));
    CHECK_CUDA(cuGraphInstantiateWithFlags(&ordered, graph, 0));
    given.value = 5;
    CHECK_INT(replay(unordered), 3);
    CHECK_INT(replay(ordered), 9);
    CHECK_CUDA(cuGraphExecKernelNodeSetParams(ordered, nodes[1], &node));
    CHECK_INT(replay(ordered), 15);
    CHECK_CUDA(cuGraphExecDestroy(unordered));
    CHECK_CUDA(cuGraphExecDestroy(ordered));
    CHECK_CUDA(cuGraphDestroy(graph));
}

TEST(a_capture_records_work_and_forbids_waiting) {
    set_up();
    CUstream stream;
    CUgraph graph;
    CUgraphExec instance;
    CUdeviceptr fresh;
    CHECK_CUDA(cuStreamCreate(&stream, 0));
    CHECK_CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK_CUDA(launch("add", 2, 1, 3, false, stream));
    CHECK_CUDA(launch("multiply", 1, 1, 7, true, stream));
    CHECK_INT(cuStreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CHECK_CUDA(cuStreamEndCapture(stream, &graph));
    CHECK_INT(first_word(data), 0);
    CHECK_CUDA(cuGraphInstantiateWithFlags(&instance, graph, 0));
    CHECK_INT(replay(instance), 42);
    CHECK_CUDA(cuGraphExecDestroy(instance));
    CHECK_CUDA(cuGraphDestroy(graph));

    CHECK_CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK_INT(cuMemAlloc(&fresh, 4), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CHECK_INT(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CHECK_CUDA(cuGraphDestroy(graph));
    CHECK_CUDA(cuStreamDestroy(stream));
}

TEST(inline_ptx_needs_a_twin) {
    nvrtcProgram program;
    char log[4096];
    CHECK_INT(nvrtcCreateProgram(&program, "#include \"ptx_new.cuh\"", "new.cu", 1, (const char *[]){""},
                                 (const char *[]){"ptx_new.cuh"}),
              NVRTC_SUCCESS);
    CHECK_INT(nvrtcCompileProgram(program, 0, NULL), NVRTC_ERROR_COMPILATION);
    nvrtcGetProgramLog(program, log);
    CHECK_CONTAINS(log, "has no twin");
    nvrtcDestroyProgram(&program);
}
