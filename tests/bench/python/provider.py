"""Times a model with one input over changing sizes: through ONNX Runtime's provider, directly, and on plain
ONNX Runtime.

    python tests/bench/python/provider.py recogniser.onnx 1,3,48,32:640:8 --device cuda --precision f16

A length of the shape is a number, or LOW:HIGH:STEP. Each call has a size drawn from those, and takes an array
on the host to results on the host. On a GPU, which needs PyTorch, one more row leaves out those copies.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnxruntime

import anyshape
from anyshape.onnxruntime import add_provider

TOLERANCES = {"f32": 1e-3, "tf32": 2e-2, "f16": 5e-2, "bf16": 2e-1}
REST_S = 0.3  # after which the threads of the way before have stopped spinning

Way = tuple[Callable[[Any], Any], Sequence[Any]]  # a call, and its inputs


def parse_shape(text: str) -> list[range]:
    def lengths(low: int, high: int | None = None, step: int = 1) -> range:
        return range(low, (high or low) + 1, step)

    return [lengths(*map(int, part.split(":"))) for part in text.split(",")]


def draw_inputs(shape: list[range], count: int) -> list[Any]:
    draw, numbers = random.Random(0), np.random.default_rng(0)
    return [numbers.random([*map(draw.choice, shape)], np.float32) for _ in range(count)]


def first(results: Any) -> Any:
    return results[0] if isinstance(results, tuple | list) else results


def through_onnxruntime(options: argparse.Namespace, **provider: Any) -> Callable[[Any], Any]:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    if provider:
        add_provider(settings, device=options.device, precision=options.precision, **provider)
    session = onnxruntime.InferenceSession(options.model, settings, enable_fallback=False)
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x})[0]


def direct_ways(session: anyshape.Session, options: argparse.Namespace, inputs: list[Any]) -> dict[str, Way]:
    if options.device == "cpu":
        dtype = np.float16 if options.precision == "f16" else np.float32
        return {"directly": (lambda x: first(session(x.astype(dtype, copy=False))), inputs)}

    import torch

    stored = {"f16": torch.float16, "bf16": torch.bfloat16}.get(options.precision, torch.float32)

    def upload(x: Any) -> Any:
        return torch.from_numpy(x).to(options.device).to(stored)

    def on_device(x: Any) -> Any:
        result = first(session(x))
        torch.cuda.synchronize(options.device)
        return result

    return {
        "directly": (lambda x: first(session(upload(x))).float().cpu().numpy(), inputs),
        "directly, without copies": (on_device, [*map(upload, inputs)]),
    }


def make_ways(options: argparse.Namespace, inputs: list[Any]) -> dict[str, Way]:
    network = anyshape.Network(options.model, options.precision)
    axes = zip(network.inputs[0].shape, options.shape, strict=True)
    ranges = {axis: (lengths[0], lengths[-1]) for axis, lengths in axes if isinstance(axis, str)}
    where = {"device": options.device, "threads": options.threads}
    tuning = {"ranges": ranges, "budget_s": options.budget_s} if options.budget_s else {}
    plan = anyshape.tune(network, **tuning, **where, progress=False) if tuning else None
    return {
        "through the provider": (through_onnxruntime(options, cache="", **tuning), inputs),
        **direct_ways(anyshape.Session(network, plan, **where), options, inputs),
        "plain ONNX Runtime": (through_onnxruntime(options), inputs),
    }


def check(ways: dict[str, Way], tolerance: float) -> None:
    """It also warms each way up at every size."""
    reference, inputs = ways["plain ONNX Runtime"]
    wanted = [*map(reference, inputs)]
    for name, (call, own_inputs) in ways.items():
        for got, want in zip(map(call, own_inputs), wanted, strict=True):
            got = got if isinstance(got, np.ndarray) else got.float().cpu().numpy()
            if not np.abs(got - want).max() <= tolerance * max(np.abs(want).max(), 1):
                raise SystemExit(f"{name}: a result of the shape {got.shape} differs from ONNX Runtime's")


def mean_ms(call: Callable[[Any], Any], inputs: Sequence[Any]) -> float:
    time.sleep(REST_S)
    call(inputs[-1])
    start = time.perf_counter()
    for x in inputs:
        call(x)
    return 1e3 * (time.perf_counter() - start) / len(inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("shape", type=parse_shape)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="f32", choices=TOLERANCES)
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--budget-s", type=float, help="tunes both of ours for so long; by default, neither")
    parser.add_argument("--sizes", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    ways = make_ways(options, draw_inputs(options.shape, options.sizes))
    check(ways, TOLERANCES[options.precision])
    rounds = [{name: mean_ms(*way) for name, way in ways.items()} for _ in range(options.rounds)]
    print(f"{'ms a call':<26} {'median':>8} {'least':>8}")
    for name in ways:
        times = [each[name] for each in rounds]
        print(f"{name:<26} {statistics.median(times):8.3f} {min(times):8.3f}")


if __name__ == "__main__":
    main()
