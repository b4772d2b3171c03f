/*
 * What the library and its helper program say to each other, on a stream socket that is the helper's standard
 * input. The command line is: anyshape-compiler VERSION NVRTC_PATH PARENT_ID CPU_SECONDS.
 *
 * A request is followed by terminated strings: the source's name and text, each header's name and text, and
 * the options. A reply is followed by the machine code, or by the message of a failure.
 */
#ifndef AS_CUDA_HELPER_PROTOCOL_H
#define AS_CUDA_HELPER_PROTOCOL_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

typedef struct as_helper_request {
    uint32_t header_count, option_count, bytes;
} as_helper_request;

typedef struct as_helper_reply {
    int32_t status;
    int32_t signal; /* that ends the helper, which then sends no message: SIGPROF if its time ran out; or 0 */
    uint32_t bytes;
} as_helper_reply;

/* Both are safe in a signal handler, raise no SIGPIPE, and are false if the other end has gone. */

static inline bool as_socket_send(int socket, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t sent = send(socket, (const char *)data + done, bytes - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            return false;
        }
        done += sent < 0 ? 0 : (size_t)sent;
    }
    return true;
}

static inline bool as_socket_receive(int socket, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t received = recv(socket, (char *)data + done, bytes - done, 0);
        if (received == 0 || (received < 0 && errno != EINTR)) {
            return false;
        }
        done += received < 0 ? 0 : (size_t)received;
    }
    return true;
}

#endif
