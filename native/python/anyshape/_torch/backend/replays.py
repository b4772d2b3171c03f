"""Notices weights that the replay of a CUDA graph has changed, such as that of a captured optimizer.

A replay writes through the pointers of its capture, so it leaves the marks of weights.py on. So after
any replay the weights are compared with a copy on the GPU.
"""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_latest = object()


def latest_replay() -> object:
    """It is another object after each replay."""
    return _latest


@functools.cache
def watch_replays() -> None:
    """For the rest of the process."""
    graph: Any = torch.cuda.CUDAGraph
    replay = graph.replay

    @functools.wraps(replay)
    def watched(self: Any) -> None:
        global _latest
        replay(self)
        _latest = object()

    graph.replay = watched


def _joined(weights: Sequence[Tensor]) -> list[Tensor]:
    """The bytes of those on a GPU, in few tensors."""
    kinds = defaultdict(list)
    for weight in weights:
        if weight.is_cuda:
            kinds[weight.dtype, weight.device].append(weight)
    flatten: Any = torch._C._nn.flatten_dense_tensors
    with torch.no_grad():
        return [flatten(alike).view(torch.uint8) for alike in kinds.values()]


class Snapshot:
    """Of the weights that some sessions were compiled from. It copies them only after a replay."""

    def __init__(self, replay: object) -> None:
        self._replay = replay  # the last that is known to have left them alone
        self._copies: list[Tensor] | None = None

    def holds(self, weights: Sequence[Tensor]) -> bool:
        """False if it cannot tell. A capture cannot wait for the GPU, so takes the weights as last seen."""
        replay = _latest
        if replay is self._replay or torch.cuda.is_current_stream_capturing():
            return True
        if self._copies is None or not all(map(torch.equal, _joined(weights), self._copies)):
            return False
        self._replay = replay
        return True

    def confirm(self, weights: Sequence[Tensor], replay: object) -> None:
        """The weights have been read after that replay, and are as they were."""
        if replay is not self._replay and self._copies is None:
            self._copies = [joined.clone() for joined in _joined(weights)]
        self._replay = replay
