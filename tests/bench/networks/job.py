"""One model on one device: its files, its inputs, and how results are checked and timed."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves
from weights import for_inference
from workloads import Model, Size

import anyshape

Figures = dict[str, Any]

ROUNDS = 9
WARM_UP_S = 0.1
RANGE_SIZES = 200  # a plan covers so many of the trace's sizes
DTYPES = {"f32": torch.float32, "f16": torch.float16}


class WrongResult(Exception):
    pass


@dataclass(frozen=True)
class Job:
    name: str
    model: Model
    work: Path
    traces: Path
    device: str
    precision: anyshape.Precision
    batch: int
    budget_s: float | None

    @property
    def onnx_file(self) -> Path:
        return self.work / f"{self.name}.onnx"

    @property
    def weights_file(self) -> Path:
        return self.work / f"{self.name}.pt"

    @property
    def folder(self) -> Path:
        """For its plans, kernels and figures."""
        return self.work / f"{self.device}-{self.precision}" / self.name

    @cached_property
    def sizes(self) -> list[Size]:
        return self.model.input.sizes(self.traces)[:RANGE_SIZES]

    @property
    def ranges(self) -> dict[str, tuple[int, int]]:
        columns = zip(self.model.input.axes.values(), zip(*self.sizes, strict=True), strict=True)
        return {axis: (min(lengths), max(lengths)) for axis, lengths in columns}

    def mix(self, index: int) -> list[Size]:
        """The sizes of a ragged batch: the next `batch` of the trace."""
        return [self.sizes[(index * self.batch + item) % len(self.sizes)] for item in range(self.batch)]

    def module(self) -> nn.Module:
        """In f32. It is made on the device, as some models keep tensors that `to` does not move."""
        with torch.device(self.device):
            module = for_inference(self.model.make()).to(self.device)
        module.load_state_dict(torch.load(self.weights_file))
        return module

    def input(self, size: Size, batch: int = 1) -> Tensor:
        x = self.model.input.make(size, batch).to(self.device)
        return x.to(DTYPES[self.precision]) if x.is_floating_point() else x

    def expected(self, inputs: Sequence[Tensor]) -> list[Any]:
        """The module's results in f32, without cuDNN, which may round to TF32."""
        module = self.module()
        with torch.backends.cudnn.flags(enabled=False):
            return [module(x.float() if x.is_floating_point() else x) for x in inputs]

    def wait(self) -> None:
        if self.device != "cpu":
            torch.cuda.synchronize()

    def milliseconds(self, call: Callable[[], object]) -> float:
        self.wait()
        start = time.perf_counter()
        call()
        self.wait()
        return (time.perf_counter() - start) * 1e3

    def median_ms(self, *calls: Callable[[], object]) -> list[float]:
        """From call to result, for each of the calls, which take turns."""

        def one_round() -> list[float]:
            return [self.milliseconds(call) for call in calls]

        warm_ms = 0.0
        while warm_ms < WARM_UP_S * 1e3:
            warm_ms += sum(one_round())
        rounds = [one_round() for _ in range(ROUNDS)]
        return [statistics.median(times) for times in zip(*rounds, strict=True)]


def error(got: Any, want: Any) -> float:
    """The largest relative error of any output. It is infinite for a NaN or another shape."""
    results, wanted = tree_leaves(got), tree_leaves(want)
    if [result.shape for result in results] != [result.shape for result in wanted]:
        return math.inf
    errors = [
        float((a.double() - b.double()).norm() / b.double().norm().clamp(min=1e-300))
        for a, b in zip(results, wanted, strict=True)
    ]
    return max(errors) if all(map(math.isfinite, errors)) else math.inf


def checked_error(got: Any, want: Any, tolerance: float) -> float:
    found = error(got, want)
    if found > tolerance:
        raise WrongResult(f"the error is {found:.1e}, above {tolerance:.1e}")
    return found
