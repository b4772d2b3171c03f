#include "native/cli/peer.h"

extern const cli_peer cli_peer_cudnn, cli_peer_onednn;

const cli_peer *cli_peer_for(const as_device *device) {
    return as_device_is_gpu(device) ? &cli_peer_cudnn : &cli_peer_onednn;
}
