"""What Python adds to a call: the host's time for one through the package, less that of the bare C call.

    PYTHONPATH=native/python ANYSHAPE_LIBRARY=build/lib/libanyshape.so python tests/bench/python/overhead.py

Every call has another size than the one before it, and none is waited for while the clock runs.
"""

import argparse
import ctypes
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import onnx.parser
import torch

import anyshape
from anyshape._arrays import library_of
from anyshape._library import c
from anyshape._runner import Runner
from anyshape._torch import passes

ROUNDS = 40
WIDTHS = range(33, 64)  # one class of sizes, and small enough that a GPU keeps up with the host
MODEL = """<ir_version: 8, opset_import: ["" : 17]>
    ramp (float[1, 1, frames] x) => (float[1, 1, n] y) <float[1, 1, 3] w = {1, 2, 3}> { y = Conv(x, w) }"""

Calls = Sequence[tuple[Any, ...]]


def host_us(function: Callable[..., object], calls: Calls, finish: Callable[[], None]) -> float:
    times = []
    for _ in range(ROUNDS):
        finish()
        start = time.perf_counter()
        for arguments in calls:
            function(*arguments)
        times.append(1e6 * (time.perf_counter() - start) / len(calls))
    return statistics.median(times)


def bare_call(runner: Runner, axes: Sequence[int], inputs: Sequence[Any], output: Any) -> tuple[Any, ...]:
    library = library_of(type(output))
    assert library
    pointers = [
        (ctypes.c_void_p * len(arrays))(*map(library.pointer, arrays)) for arrays in (inputs, [output])
    ]
    call = runner._handle, (ctypes.c_int64 * len(axes))(*axes), *pointers, None, None
    assert c.as_session_run(*call) == 0
    return call


def report(name: str, whole_us: float, bare_us: float) -> None:
    print(f"{name:<34} {whole_us:6.1f} {bare_us:8.1f} {whole_us - bare_us:7.1f}", flush=True)


def time_session(name: str, model: Path, inputs: Sequence[Any], finish: Callable[[], None]) -> None:
    session = anyshape.Session(model)
    outputs = [session(x) for x in inputs]
    assert all(set(y.tolist()[0][0]) == {6} for y in outputs)
    bare = [bare_call(session._runner(), x.shape[2:], [x], y) for x, y in zip(inputs, outputs, strict=True)]
    report(name, host_us(session, [(x,) for x in inputs], finish), host_us(c.as_session_run, bare, finish))


def time_conv2d(device: str, finish: Callable[[], None]) -> None:
    w = torch.ones(8, 8, 3, 3, device=device)
    inputs = [torch.ones(1, 8, 4, width, device=device) for width in WIDTHS]
    outputs = [anyshape.conv2d(x, w) for x in inputs]
    assert all((y == 72).all() for y in outputs)
    (runner,) = passes.runners.made.values()
    bare = [bare_call(runner, (1, *x.shape[2:]), [x, w], y) for x, y in zip(inputs, outputs, strict=True)]
    bare_us = host_us(c.as_session_run, bare, finish)
    report("conv2d", host_us(anyshape.conv2d, [(x, w) for x in inputs], finish), bare_us)
    w.requires_grad_()
    report(
        "conv2d, recorded for autograd", host_us(anyshape.conv2d, [(x, w) for x in inputs], finish), bare_us
    )


def main(device: str) -> None:
    finish = torch.cuda.synchronize if device == "cuda" else lambda: None
    inputs = [torch.ones(1, 1, width, device=device) for width in WIDTHS]
    print(f"{'Microseconds on ' + device:<34} Python   bare C   added")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "ramp.onnx")
        onnx.save(onnx.parser.parse_model(MODEL), model)
        time_session("Session, PyTorch", model, inputs, finish)
        time_conv2d(device, finish)
        if device == "cuda":
            import cupy

            time_session("Session, CuPy", model, [cupy.from_dlpack(x) for x in inputs], finish)
        else:
            time_session("Session, NumPy", model, [x.numpy() for x in inputs], finish)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    main(parser.parse_args().device)
