"""Times one simulate-and-filter step in anyshape and in CuPy, in one process on one GPU.

    python3 tests/bench/fields/against_cupy.py [--size 4096] [--library build/lib/libanyshape_fields.so]

The step: signal = irfft(sqrt(S) rfft(noise)); data = mask (signal + sigma noise); irfft(W rfft(data)).
CuPy runs it twice: as one would write it, and tuned by hand with every pass that it can spare removed.
"""

import argparse
import ctypes
import statistics
import sys
from collections.abc import Callable
from ctypes import byref, c_double, c_int64, c_uint64, c_void_p
from typing import Any

import cupy as cp  # type: ignore[import-not-found]
from cupyx.scipy.fft import get_fft_plan  # type: ignore[import-not-found]

F32, NORMAL = 0, 0
PIXEL_ARCMIN = 1.0
NOISE_RMS = 30.0
TOLERANCE = 1e-5
ROUNDS, STEPS_PER_ROUND = 9, 20

Array = Any
Noise = Callable[[], Array]
Step = Callable[[], Array]


class Error(ctypes.Structure):
    _fields_ = (
        ("codes", ctypes.c_uint32 * 3),
        ("path", ctypes.c_char * 256),
        ("message", ctypes.c_char * 1024),
    )


class MemoryStats(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("sizes", c_uint64 * 4),
        ("allocations", c_uint64),
        ("system_allocations", c_uint64),
    )


class Problem:
    """The arrays that both sides read. They are made before any timing."""

    def __init__(self, size: int) -> None:
        side = PIXEL_ARCMIN * cp.pi / 10800
        multipoles = 2 * cp.pi * cp.hypot(cp.fft.fftfreq(size, side)[:, None], cp.fft.rfftfreq(size, side))
        self.shape = (size, size)
        self.covariance = (0.1 / (1 + (multipoles / 300) ** 2) / side**2).astype(cp.float32)
        self.weights = self.covariance / (self.covariance + cp.float32(NOISE_RMS**2))
        self.mask = (cp.random.RandomState(1).random_sample(self.shape) > 0.1).astype(cp.float32)


class Anyshape:
    """The step through the C API, on views of CuPy's arrays and on the default stream."""

    def __init__(self, path: str, problem: Problem) -> None:
        self.library = ctypes.CDLL(path)
        self.device = self.create("as_device_open", b"cuda", None)
        self.generator = self.create("as_generator_default", self.device)
        self.maps = [cp.empty(problem.shape, cp.float32) for _ in range(3)]
        self.signal, self.data, self.filtered = map(self.view, self.maps)
        self.mask = self.view(problem.mask)
        self.covariance = self.create("as_diagonal_create", self.view(problem.covariance))
        self.weights = self.create("as_diagonal_create", self.view(problem.weights))

    def call(self, name: str, *arguments: object) -> None:
        error = Error()
        if getattr(self.library, name)(*arguments, byref(error)) != 0:
            sys.exit(f"{name}: {error.message.decode()}")

    def create(self, name: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        return handle

    def view(self, array: Array) -> c_void_p:
        dims = (c_int64 * 2)(*array.shape)
        return self.create("as_array_wrap", self.device, F32, 2, dims, c_void_p(array.data.ptr))

    def seed(self) -> None:
        self.library.as_generator_seed(self.generator, c_uint64(1), c_uint64(0))

    def noise(self) -> Array:
        self.call("as_random_fill", self.data, NORMAL, None, None)
        return self.maps[1].copy()

    def step(self) -> Array:
        self.call("as_simulate", self.signal, self.covariance, None, None)
        self.call("as_random_fill", self.data, NORMAL, None, None)
        terms = (c_double(1), self.signal, c_double(NOISE_RMS), self.data)
        self.call("as_combine_weighted", self.data, self.mask, *terms, None)
        self.call("as_filter", self.filtered, self.weights, self.data, None)
        return self.maps[2]

    def system_allocations(self) -> int:
        stats = MemoryStats(ctypes.sizeof(MemoryStats))
        self.library.as_device_get_memory_stats(self.device, byref(stats))
        return int(stats.system_allocations)


def plain_cupy(problem: Problem, noise: Noise) -> Step:
    root = cp.sqrt(problem.covariance)

    def step() -> Array:
        signal = cp.fft.irfft2(root * cp.fft.rfft2(noise()), problem.shape)
        data = problem.mask * (signal + NOISE_RMS * noise())
        return cp.fft.irfft2(problem.weights * cp.fft.rfft2(data), problem.shape)

    return step


def tuned_cupy(problem: Problem, noise: Noise) -> Step:
    """Runs cuFFT's plans directly, with no copy and no scaling pass, and observes in one fused kernel."""
    scale = cp.float32(1 / (problem.shape[0] * problem.shape[1]))
    root, weights = cp.sqrt(problem.covariance) * scale, problem.weights * scale
    signal, filtered = cp.empty(problem.shape, cp.float32), cp.empty(problem.shape, cp.float32)
    plane = cp.empty(root.shape, cp.complex64)
    forward = get_fft_plan(signal, axes=(0, 1), value_type="R2C")
    inverse = get_fft_plan(plane, problem.shape, axes=(0, 1), value_type="C2R")
    multiply = cp.ElementwiseKernel("float32 f", "complex64 z", "z *= f", "multiply")
    observe = cp.ElementwiseKernel("T m, T s, T rms", "T d", "d = m * (s + rms * d)", "observe")

    def apply(out: Array, factors: Array, source: Array) -> None:
        forward.fft(source, plane, cp.cuda.cufft.CUFFT_FORWARD)
        multiply(factors, plane)
        inverse.fft(plane, out, cp.cuda.cufft.CUFFT_INVERSE)

    def step() -> Array:
        apply(signal, root, noise())
        apply(filtered, weights, observe(problem.mask, signal, cp.float32(NOISE_RMS), noise()))
        return filtered

    return step


def fastest_cupy_noise(problem: Problem) -> Noise:
    from cupy_backends.cuda.libs import curand  # type: ignore[import-not-found]

    def source(method: int) -> Noise:
        state = cp.random.RandomState(1, method)
        return lambda: state.standard_normal(problem.shape, cp.float32)

    sources = [source(curand.CURAND_RNG_PSEUDO_DEFAULT), source(curand.CURAND_RNG_PSEUDO_PHILOX4_32_10)]
    return min(sources, key=lambda noise: min(time_us(noise) for _ in range(3)))


def time_us(step: Step) -> float:
    start, end = cp.cuda.Event(), cp.cuda.Event()
    step()
    start.record()
    for _ in range(STEPS_PER_ROUND):
        step()
    end.record()
    end.synchronize()
    return float(1e3 * cp.cuda.get_elapsed_time(start, end) / STEPS_PER_ROUND)


def check_results(problem: Problem, ours: Anyshape) -> None:
    """Gives both CuPy versions the noise that anyshape drew."""
    ours.seed()
    result = ours.step()
    for peer in (plain_cupy, tuned_cupy):
        ours.seed()
        expected = peer(problem, ours.noise)()
        difference = float(cp.linalg.norm(result - expected) / cp.linalg.norm(expected))
        print(f"relative difference from {peer.__name__}: {difference:.1e}")
        if not difference <= TOLERANCE:
            sys.exit("the results differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--library", default="build/lib/libanyshape_fields.so")
    arguments = parser.parse_args()
    problem = Problem(arguments.size)
    ours = Anyshape(arguments.library, problem)
    ours.step()
    first_allocations = ours.system_allocations()
    check_results(problem, ours)

    noise = fastest_cupy_noise(problem)
    steps = {
        "anyshape": ours.step,
        "CuPy": plain_cupy(problem, noise),
        "CuPy, tuned": tuned_cupy(problem, noise),
    }
    rounds = [{name: time_us(step) for name, step in steps.items()} for _ in range(ROUNDS)]
    own_us = statistics.median(times["anyshape"] for times in rounds)
    gpu = cp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(
        f"{arguments.size} by {arguments.size} f32 on {gpu}, CuPy {cp.__version__}, median of {ROUNDS} rounds"
    )
    for name in steps:
        all_us = [times[name] for times in rounds]
        us = statistics.median(all_us)
        print(f"{name:12} {us:7.1f} us a step ({min(all_us):.1f} to {max(all_us):.1f})  {us / own_us:.2f}x")
    print(f"device allocations after the first step: {ours.system_allocations() - first_allocations}")


if __name__ == "__main__":
    main()
