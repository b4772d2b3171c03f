"""Times as_atomic_reduce, adding floats through 64-bit indices, beside numpy.add.at or PyTorch's index_add_.

    python tests/bench/atomics/scatter_add.py cpu|cuda [--lanes-log2 26] [--library build/lib/libanyshape.so]

Both sides work on the same arrays, and must agree exactly before they are timed. Times are medians.
"""

import argparse
import ctypes
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

AS_F32, AS_I64, AS_ATOMIC_FADD = 0, 8, 4
REPEATS = 5

# The last case sends half of the lanes to one cell.
CASES = [
    (16, False),
    (4096, False),
    (1 << 20, False),
    (1 << 24, False),
    (1 << 24, True),
]


class Lanes(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("index_dtype", ctypes.c_int),
        ("count", ctypes.c_uint64),
        ("addresses", ctypes.c_void_p),
        ("base", ctypes.c_void_p),
        ("length", ctypes.c_uint64),
        ("indices", ctypes.c_void_p),
        ("mask", ctypes.c_void_p),
        ("status", ctypes.c_void_p),
    )


class Error(ctypes.Structure):
    _fields_ = (
        ("status_line_column", ctypes.c_uint32 * 3),
        ("path", ctypes.c_char * 256),
        ("message", ctypes.c_char * 1024),
    )


class Device:
    def __init__(self, library: str, name: str, address_of: Callable[[Any], int]) -> None:
        self.library = ctypes.CDLL(library)
        self.handle = ctypes.c_void_p()
        self.address_of = address_of
        self.call("as_device_open", name.encode(), None, ctypes.byref(self.handle))
        self.library.as_device_name.restype = ctypes.c_char_p
        print(self.library.as_device_name(self.handle).decode())

    def call(self, function: str, *arguments: object) -> None:
        error = Error()
        if getattr(self.library, function)(*arguments, ctypes.byref(error)) != 0:
            sys.exit(f"{function}: {error.message.decode()}")

    def scatter_add(self, cells: Any, indices: Any, values: Any) -> None:
        lanes = Lanes(ctypes.sizeof(Lanes), AS_I64, len(indices), length=len(cells))
        lanes.base, lanes.indices = self.address_of(cells), self.address_of(indices)
        first_value = ctypes.c_void_p(self.address_of(values))
        self.call(
            "as_atomic_reduce",
            self.handle,
            ctypes.byref(lanes),
            AS_ATOMIC_FADD,
            AS_F32,
            first_value,
            None,
        )


def compare(
    library: Any,
    device: Device,
    peer: Callable[[Any, Any, Any], object],
    time_us: Callable[[Callable[[], object]], float],
    values: Any,
    indices_into: Callable[[int], Any],
) -> None:
    """`library` is numpy or torch."""
    print("           cells   ours, us   peer, us peer/ours reading, us ours/reading")
    for count, crowded in CASES:
        indices = indices_into(count)
        if crowded:
            indices[values > 0] = 7
        ours, theirs = (library.zeros_like(values[:1]).repeat(count) for _ in range(2))
        # Few enough ones that every partial sum is exact, in any order.
        sparse = library.ones_like(values) * (values > 0.8)
        device.scatter_add(ours, indices, sparse)
        peer(theirs, indices, sparse)
        if not bool((ours == theirs).all()) or not bool(ours.any()):
            sys.exit(f"the results for {count} cells differ")
        own_us, peer_us, index_us, value_us = (
            statistics.median(time_us(work) for _ in range(REPEATS))
            for work in (
                partial(device.scatter_add, ours, indices, values),
                partial(peer, theirs, indices, values),
                indices.sum,
                values.sum,
            )
        )
        name = f"{count}{', crowded' if crowded else ''}"
        read_us = index_us + value_us
        beside_peer = f"{own_us:10.0f} {peer_us:10.0f} {peer_us / own_us:9.2f}"
        print(f"{name:>16} {beside_peer} {read_us:11.0f} {own_us / read_us:12.2f}")


def on_cpu(library: str, lanes: int) -> None:
    import numpy

    def time_us(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1e6

    print(f"The peer is numpy.add.at of NumPy {numpy.__version__}; {lanes} lanes")
    random = numpy.random.default_rng(1)
    device = Device(library, "cpu", lambda array: array.ctypes.data)
    values = random.random(lanes, dtype=numpy.float32) * 2 - 1
    compare(
        numpy,
        device,
        numpy.add.at,
        time_us,
        values,
        lambda count: random.integers(count, size=lanes),
    )


def on_cuda(library: str, lanes: int) -> None:
    import torch

    def time_us(work: Callable[[], object]) -> float:
        start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
        # The first call keeps the GPU busy while the host queues the timed one.
        work()
        start.record()
        work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3

    def index_add(cells: torch.Tensor, indices: torch.Tensor, values: torch.Tensor) -> None:
        cells.index_add_(0, indices, values)

    print(f"The peer is index_add_ of PyTorch {torch.__version__}; {lanes} lanes")
    torch.manual_seed(1)
    device = Device(library, "cuda", lambda tensor: tensor.data_ptr())
    values = torch.rand(lanes, device="cuda") * 2 - 1
    compare(
        torch,
        device,
        index_add,
        time_us,
        values,
        lambda count: torch.randint(count, (lanes,), device="cuda"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--lanes-log2", type=int, default=26, choices=range(16, 28), metavar="16..27")
    parser.add_argument("--library", default="build/lib/libanyshape.so")
    arguments = parser.parse_args()
    (on_cpu if arguments.device == "cpu" else on_cuda)(arguments.library, 1 << arguments.lanes_log2)


if __name__ == "__main__":
    main()
