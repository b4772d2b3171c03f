"""Runs a ragged batch on the test's device, with guard bytes around every item's arrays.

It uses the device's own memory, so it needs no array library there, and runs on the emulator too.
"""

from collections.abc import Sequence
from ctypes import c_size_t, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import anyshape
from anyshape._arrays import DTYPE_NAMES
from anyshape._handles import open_device
from anyshape._library import c, call, create

Array = NDArray[Any]

GUARD_BYTES = 64
GUARD = 0xFF  # NaN in every float type, so that reading one shows too


class GuardedArray:
    """On the device. It starts `shift` elements past a multiple of 16 bytes."""

    def __init__(self, device: str, array: Array, shift: int) -> None:
        self.device, self.like = open_device(device).handle, array
        self.start = GUARD_BYTES + shift * array.itemsize
        self.image = np.full(self.start + array.nbytes + GUARD_BYTES, GUARD, np.uint8)
        self.image[self.start : -GUARD_BYTES] = np.frombuffer(array.tobytes(), np.uint8)
        self.size = c_size_t(self.image.size)
        self.memory = create(c.as_device_allocate, self.device, self.size, None)
        call(c.as_device_upload, self.device, self.memory, c_void_p(self.image.ctypes.data), self.size, None)
        self.pointer = (self.memory.value or 0) + self.start

    def take(self) -> Array:
        """Frees it, checks the guards, and gives its contents."""
        call(
            c.as_device_download, self.device, c_void_p(self.image.ctypes.data), self.memory, self.size, None
        )
        c.as_device_free(self.device, self.memory, None)
        assert (self.image[: self.start] == GUARD).all() and (self.image[-GUARD_BYTES:] == GUARD).all()
        return np.frombuffer(self.image[self.start : -GUARD_BYTES].tobytes(), self.like.dtype).reshape(
            self.like.shape
        )


def run_guarded(
    session: anyshape.Session, items: Sequence[Sequence[Array]], shift: int = 0
) -> list[list[Array]]:
    """Each item is a list of NumPy arrays, and so is its result."""
    ports, device = session.network.outputs, session._known_device()
    inputs = [GuardedArray(device, array, shift) for item in items for array in item]
    outputs: dict[int, GuardedArray] = {}

    def provide(first_item: int, shapes: list[tuple[int, ...]]) -> list[int]:
        places = range(first_item * len(ports), first_item * len(ports) + len(shapes))
        for place, shape in zip(places, shapes, strict=True):
            unwritten = np.empty(shape, DTYPE_NAMES[ports[place % len(ports)].dtype])
            unwritten.reshape(-1).view(np.uint8)[:] = GUARD
            outputs[place] = GuardedArray(device, unwritten, shift)
        return [outputs[place].pointer for place in places]

    shapes, pointers = [x.like.shape for x in inputs], [x.pointer for x in inputs]
    batch: Any = SimpleNamespace(count=len(items), shapes=shapes, pointers=pointers, elements=[])
    session._runner().run_many(batch, provide, 0, None)
    for x in inputs:
        assert x.take().tobytes() == x.like.tobytes()
    results = [outputs[place].take() for place in range(len(items) * len(ports))]
    return [results[start : start + len(ports)] for start in range(0, len(results), len(ports))]
