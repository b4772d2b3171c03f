/* Streams and events. Work runs when it is submitted, unless its stream is being captured. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/emulator/driver.h"

struct CUstream_st {
    CUstream next;
    CUgraph capture;
    bool began_capture, is_spoilt;
    CUstreamCaptureMode mode; /* of the capture that it began */
    pthread_t capturer;
};

struct CUevent_st {
    CUgraph capture;
    double time_ms; /* 0 until it is recorded */
    bool timed;
};

static CUstream streams;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static bool is_default(CUstream stream) {
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

static CUgraph capture_of(CUstream stream) {
    return is_default(stream) ? NULL : stream->capture;
}

static bool forbids_this_thread(CUstream stream) {
    if (!stream->began_capture || stream->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
        thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) {
        return false;
    }
    return pthread_equal(stream->capturer, pthread_self()) ||
           (stream->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult check_unsafe_call(const char *what) {
    CUresult result = CUDA_SUCCESS;
    for (CUstream stream = streams; stream; stream = stream->next) {
        if (forbids_this_thread(stream)) {
            stream->is_spoilt = true;
            result = refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "%s while a stream is captured", what);
        }
    }
    return result;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    const CUstreamCaptureMode earlier = thread_mode;
    thread_mode = *mode;
    *mode = earlier;
    return CUDA_SUCCESS;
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
                              : check_unsafe_call("a wait");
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
    stream->is_spoilt = false;
    stream->mode = mode;
    stream->capturer = pthread_self();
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
    return stream->is_spoilt ? refuse(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "a call has spoilt the capture")
                             : CUDA_SUCCESS;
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
    return event->capture ? refuse(CUDA_ERROR_CAPTURED_EVENT, "a wait for a captured event")
                          : check_unsafe_call("a wait");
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
