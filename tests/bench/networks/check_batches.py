#!/usr/bin/env python3
"""Checks that each item of a ragged batch gets its own result, in every model of the zoo.

A batch has items of three sizes, the smallest item that the model takes, and an item of NaN, with guards
around all their arrays. Each result must be that of the item alone on the CPU, and must keep its bits when
the NaN give way to numbers. The exit status is 1 if a model fails.
"""

import argparse
import importlib
import itertools
import math
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from export import export
from job import DTYPES, Job, WrongResult, checked_error, error
from runs import LEAST_TOLERANCE
from torch.utils._pytree import tree_leaves, tree_map
from workloads import Input, Size

import anyshape
from anyshape._handles import untuned_plan

TESTS = Path(__file__).resolve().parents[2]
sys.path.append(str(TESTS / "support"))
from guarded_batch import Array, run_guarded  # noqa: E402

SIDES = (200, 290), (170, 130), (131, 230)
FRAMES = (43,), (31,), (58,)
POISONED = 2  # the place of the item of NaN, which is next to the smallest


def item_at(source: Input, size: Size) -> Array:
    return source.make(size).numpy()


def in_precision(x: Array, precision: str) -> Array:
    return x.astype(np.float16) if precision == "f16" and x.dtype.kind == "f" else x


def smallest_size(source: Input, alone: anyshape.Session) -> Size:
    def is_valid(size: Size) -> bool:
        try:
            alone(item_at(source, size))
        except anyshape.Error:
            return False
        return True

    size = source.example
    for axis in range(len(size)):
        smaller = ((*size[:axis], length, *size[axis + 1 :]) for length in range(1, size[axis]))
        size = next(filter(is_valid, smaller), size)
    return size


def results_alone(session: anyshape.Session, items: list[Array]) -> list[list[torch.Tensor]]:
    precision = session.network.precision
    return [tree_leaves(session(torch.from_numpy(in_precision(x, precision)))) for x in items]


def check(job: Job) -> str:
    source = job.model.input
    alone = anyshape.Session(anyshape.Network(job.onnx_file, "f32"), device="cpu")
    first, *others = (source.scaled(*size) for size in (SIDES if source.is_image else FRAMES))
    least = smallest_size(source, alone)
    sizes = [first, least, others[0], *others]
    items = [item_at(source, size) for size in sizes]
    wanted = results_alone(alone, items)

    network, own_error = alone.network, 0.0
    if job.precision != "f32":
        network = anyshape.Network(job.onnx_file, job.precision)
        own_error = error(results_alone(anyshape.Session(network, device="cpu"), items), wanted)
    tolerance = max(LEAST_TOLERANCE[job.precision], 2 * own_error if math.isfinite(own_error) else 0)

    # Without a plan for batches, the CPU would run the items one by one.
    ranges = {axis: (1, max(size[i] for size in sizes)) for i, axis in enumerate(source.axes.values())}
    ranges |= {"batch": (1, 1), "item_count": (1, len(items))}
    plan = untuned_plan(network, ranges, {"item_count": [len(items)], "total_size": [1 << 40]})
    session = anyshape.Session(network, plan, device=job.device)
    batch = [[in_precision(x, job.precision)] for x in items]
    clean = run_guarded(session, batch)
    found = checked_error(tree_map(torch.tensor, clean), wanted, tolerance)
    figures = f"error {found:.1e} of {tolerance:.1e}, smallest size {' x '.join(map(str, least))}"
    if source.vocabulary:
        return f"{figures}; integers have no NaN"

    batch[POISONED][0].fill(np.nan)
    poisoned = run_guarded(session, batch)
    del clean[POISONED], poisoned[POISONED]
    pairs = zip(itertools.chain(*clean), itertools.chain(*poisoned), strict=True)
    if any(a.tobytes() != b.tobytes() for a, b in pairs):
        raise WrongResult("an item of NaN changes its neighbours")
    return figures


def attempt(job: Job) -> bool:
    try:
        if not job.onnx_file.exists():
            export(job)
        torch.manual_seed(1)
        print(f"{job.name}: right; {check(job)}", flush=True)
    except Exception as failure:  # one model's failure must not end the others
        print(f"{job.name}: FAILED, {type(failure).__name__}: {failure}"[:600], flush=True)
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of models; all by default")
    parser.add_argument("--catalog", default="catalog", help="the module that holds MODELS")
    parser.add_argument(
        "--work", type=Path, default=TESTS.parent / "build/bench_networks", help="for exports"
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cpu")
    parser.add_argument("--precision", choices=DTYPES, default="f32")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    models = importlib.import_module(options.catalog).MODELS
    if unknown := [name for name in options.names if name not in models]:
        parser.error(f"there is no model {unknown[0]}; there are {', '.join(models)}")
    options.work.mkdir(parents=True, exist_ok=True)
    settings = options.work, options.work, options.device, options.precision, 1, None
    with torch.no_grad():
        verdicts = [attempt(Job(name, models[name], *settings)) for name in options.names or models]
    print(f"Of {len(verdicts)} models, {sum(verdicts)} are right.")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
