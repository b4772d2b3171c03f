/* Streams and events. Work runs when it is submitted, unless its stream is being captured. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/emulator/driver.h"

struct CUstream_st {
    CUstream next;
    CUgraph capture;
    bool began_capture, forbids_allocation;
};

struct CUevent_st {
    CUgraph capture;
    double time_ms; /* 0 until it is recorded */
    bool timed;
};

static CUstream streams;
static _Thread_local int strict_captures;

static bool is_default(CUstream stream) {
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

static CUgraph capture_of(CUstream stream) {
    return is_default(stream) ? NULL : stream->capture;
}

bool thread_is_capturing(void) {
    return strict_captures > 0;
}

CUresult run_work(const work *job) {
    char fault[FAULT_BYTES];
    if (job->from) {
        memmove(job->to, job->from, job->bytes);
    } else if (!job->kernel.entry) {
        memset(job->to, job->fill, job->bytes);
    } else if (!run_launch(&job->kernel, fault)) {
        fprintf(stderr, "emulator: %s\n", fault);
        return refuse(CUDA_ERROR_LAUNCH_FAILED, "%s", fault);
    }
    return CUDA_SUCCESS;
}

CUresult submit(CUstream stream, const work *job) {
    return capture_of(stream) ? append_node(stream->capture, job) : run_work(job);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER_DRIVER();
    (void)flags;
    *stream = calloc(1, sizeof **stream);
    if (!*stream) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    (*stream)->next = streams;
    streams = *stream;
    emulated_faults.held++;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    ENTER_DESTROYER();
    for (CUstream *link = &streams; *link; link = &(*link)->next) {
        if (*link == stream) {
            *link = stream->next;
            free(stream);
            emulated_faults.held--;
            return CUDA_SUCCESS;
        }
    }
    return refuse(CUDA_ERROR_INVALID_HANDLE, "there is no such stream");
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER_DRIVER();
    return capture_of(stream) ? refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a wait for a captured stream")
                              : CUDA_SUCCESS;
}

static bool is_being_captured(CUgraph graph) {
    CUstream stream = streams;
    while (stream && stream->capture != graph) {
        stream = stream->next;
    }
    return graph && stream;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    ENTER_DRIVER();
    if (is_being_captured(event->capture) && !is_default(stream)) {
        stream->capture = event->capture;
    } else if (event->capture) {
        return refuse(CUDA_ERROR_INVALID_VALUE, "a wait for an event that was last recorded in a capture");
    } else if (capture_of(stream) && event->time_ms > 0 && !(flags & CU_EVENT_WAIT_EXTERNAL)) {
        return refuse(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a captured stream waits for work outside it");
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    ENTER_DRIVER();
    *status = capture_of(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    CUgraph graph;
    if (is_default(stream) || stream->capture) {
        return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this stream cannot be captured");
    }
    const CUresult result = cuGraphCreate(&graph, 0);
    if (result != CUDA_SUCCESS) {
        return result;
    }
    ENTER_DRIVER();
    stream->capture = graph;
    stream->began_capture = true;
    stream->forbids_allocation = mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    strict_captures += stream->forbids_allocation;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    ENTER_DRIVER();
    if (!capture_of(stream) || !stream->began_capture) {
        return refuse(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "no capture began on this stream");
    }
    *graph = stream->capture;
    for (CUstream member = streams; member; member = member->next) {
        member->capture = member->capture == *graph ? NULL : member->capture;
    }
    stream->began_capture = false;
    strict_captures -= stream->forbids_allocation;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER_DRIVER();
    *event = calloc(1, sizeof **event);
    if (!*event) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    (*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    emulated_faults.held++;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    ENTER_DESTROYER();
    free(event);
    emulated_faults.held--;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER_DRIVER();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->time_ms = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    event->capture = capture_of(stream);
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER_DRIVER();
    return event->capture ? refuse(CUDA_ERROR_CAPTURED_EVENT, "a wait for a captured event") : CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) {
    ENTER_DRIVER();
    if (!start->timed || !end->timed || start->time_ms == 0 || end->time_ms == 0 || start->capture ||
        end->capture) {
        return refuse(CUDA_ERROR_INVALID_HANDLE, "both events must be timed, recorded and not captured");
    }
    *ms = (float)(end->time_ms - start->time_ms);
    return CUDA_SUCCESS;
}
