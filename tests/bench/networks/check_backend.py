#!/usr/bin/env python3
"""Checks torch.compile(backend="anyshape") against eager PyTorch, in f32 at three sizes.

`zoo` takes the benchmark's models. `timm` draws families of timm by a seed, and a small model of each.
A model runs whole if it has no graph break, and nothing is left to PyTorch. The exit status is 1 if a
result is wrong.
"""

import argparse
import gc
import math
import random
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import catalog
import timm
import torch
from job import error
from torch import Tensor, nn
from torch._dynamo.utils import counters
from torch.overrides import TorchFunctionMode
from weights import seeded
from workloads import Input

import anyshape

TOLERANCE = 3e-3  # RAFT's iterations raise ONNX Runtime's own error to 1e-3
SMALL_SIZES = [(96, 128), (160, 96), (128, 192)], [(96, 192), (192, 96), (288, 96)]
CANDIDATES = 12  # of a family, whose sizes are compared


class Case(NamedTuple):
    name: str
    module: nn.Module
    inputs: list[Tensor]


def zoo_case(name: str) -> Case:
    model = catalog.MODELS[name]
    source: Input = model.input
    lengths = [(200, 290), (230, 170), (170, 260)] if source.is_image else [(43,), (58,), (31,)]
    module = seeded(model.make, lambda: source.make(source.example))
    return Case(name, module, [source.make(source.scaled(*size)) for size in lengths])


class WithoutInitialising(TorchFunctionMode):
    """Leaves out writes in place, which take most of the time of making a model that has no memory."""

    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function.__name__.endswith("_") and not function.__name__.endswith("__"):
            return args[0] if args else kwargs["tensor"]
        return function(*args, **kwargs or {})


def parameter_count(name: str) -> int:
    with torch.device("meta"), WithoutInitialising():
        try:
            return sum(weight.numel() for weight in timm.create_model(name).parameters())
        except (RuntimeError, NotImplementedError):  # It computes with real tensors as it is made.
            return sys.maxsize - len(name)


def smallest_of(family: str) -> str:
    """Making a model takes a while, so a large family is sampled evenly."""
    names: list[str] = timm.list_models(module=family)
    return min(names[:: math.ceil(len(names) / CANDIDATES)], key=parameter_count)


def timm_names(seed: int, count: int) -> Iterator[str]:
    families = [family for family in timm.models.list_modules() if timm.list_models(module=family)]
    return map(smallest_of, random.Random(seed).sample(sorted(families), count))


def runs(module: nn.Module, x: Tensor) -> bool:
    try:
        module(x)
    except (AssertionError, RuntimeError, ValueError):
        return False
    return True


def timm_case(name: str) -> Case:
    """A model that takes only the size for which it was made gets that size, in three batches."""
    plain = timm.create_model(name).eval()
    channels, *usual = plain.pretrained_cfg["input_size"]
    choices = ([torch.randn(1, channels, *size) for size in sizes] for sizes in SMALL_SIZES)
    fitting = (inputs for inputs in choices if all(runs(plain, x) for x in inputs))
    inputs = next(fitting, None) or [torch.randn(batch, channels, *usual) for batch in (2, 4, 1)]
    return Case(name, seeded(lambda: plain, lambda: inputs[0]), inputs)


def check(case: Case, options: argparse.Namespace) -> tuple[bool, bool]:
    """Whether it is right, and whether it runs whole."""
    torch.compiler.reset()
    anyshape.backend_reports(clear=True)
    counters.clear()
    start = time.process_time()
    fast: Any = torch.compile(case.module, backend="anyshape", dynamic=not options.static)
    found = max(error(fast(x), case.module(x)) for x in case.inputs[: 1 if options.static else None])
    reports = anyshape.backend_reports()
    breaks = len(counters["graph_break"])
    is_whole = bool(reports) and not breaks and all(report.whole for report in reports)
    verdict = f"{'right' if found <= TOLERANCE else 'WRONG'}, {'whole' if is_whole else 'in parts'}"
    seconds = time.process_time() - start
    figures = f"error {found:.1e}, graphs {len(reports)}, breaks {breaks}, {seconds:.0f} s of CPU time"
    print(f"{case.name}: {verdict}; {figures}", flush=True)
    for text in dict.fromkeys(str(report) for report in reports if options.verbose or not report.whole):
        print(text, flush=True)
    return found <= TOLERANCE, is_whole


def attempt(make: Callable[[], Case], name: str, options: argparse.Namespace) -> tuple[bool, bool]:
    try:
        return check(make(), options)
    except Exception as failure:  # one model's failure must not end the others
        if options.verbose:
            raise
        print(f"{name}: FAILED, {type(failure).__name__}: {failure}"[:600], flush=True)
        return False, False
    finally:
        gc.collect()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=["zoo", "timm"])
    parser.add_argument("names", nargs="*", help="of models, in place of the whole zoo or a draw")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--static", action="store_true", help="at one fixed size, which traces far sooner")
    parser.add_argument("--verbose", action="store_true", help="print every report, and stop at a failure")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.backends.cudnn.allow_tf32 = False
    make = zoo_case if options.source == "zoo" else timm_case

    def on_device(name: str) -> Case:
        _, module, inputs = make(name)
        return Case(name, module.to(options.device), [x.to(options.device) for x in inputs])

    usual = catalog.MODELS if options.source == "zoo" else timm_names(options.seed, options.count)
    with torch.no_grad():
        verdicts = [attempt(partial(on_device, name), name, options) for name in options.names or usual]
    right, whole = (sum(column) for column in zip(*verdicts, strict=True))
    print(f"Of {len(verdicts)} models, {right} are right and {whole} run whole.")
    return int(right < len(verdicts))


if __name__ == "__main__":
    sys.exit(main())
