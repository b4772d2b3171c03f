"""The networks' inputs, and the sizes at which both sides run them."""

import csv
import math
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Size = tuple[int, ...]
Figures = dict[str, float]

CHECKED_SIZES = 2


@dataclass(frozen=True)
class Workload:
    name: str
    channels: int
    axes: tuple[str, ...]
    trace: str
    target: float  # our time over that of PyTorch's static replay

    def shape(self, size: Size) -> Size:
        return (1, self.channels, *size)

    def data(self, size: Size, seed: int = 0) -> NDArray[np.float16]:
        return np.random.default_rng(seed).standard_normal(self.shape(size), np.float32).astype(np.float16)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("resnet50", 3, ("height", "width"), "coco_sizes.csv", 1.0),
        Workload("mobilenetv3", 3, ("height", "width"), "coco_sizes.csv", 1.0),
        Workload("hifigan", 80, ("frames",), "speech_frames.csv", 0.6),
    )
}


@dataclass(frozen=True)
class Job:
    workload: Workload
    folder: Path
    trace: list[Size]
    size_count: int
    device: str
    library: Path
    cache: Path | None  # of kernels; None for the user's own

    @property
    def sizes(self) -> list[Size]:
        """Distinct sizes, drawn from the trace as often as they occur in it."""
        rows = random.Random(0).sample(self.trace, len(self.trace))
        return list(dict.fromkeys(rows))[: self.size_count]

    @property
    def ranges(self) -> list[tuple[int, int]]:
        return [(min(values), max(values)) for values in zip(*self.trace, strict=True)]

    @property
    def largest(self) -> Size:
        return max(self.trace, key=math.prod)


def read_trace(workload: Workload, folder: Path) -> list[Size]:
    with (folder / workload.trace).open(newline="") as file:
        return [tuple(int(row[axis]) for axis in workload.axes) for row in csv.DictReader(file)]
