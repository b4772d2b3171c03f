#include "native/cli/peer.h"

extern const cli_peer cli_peer_cudnn;

const cli_peer *cli_peer_for(const as_device *device) {
    return as_device_is_gpu(device) ? &cli_peer_cudnn : NULL;
}
