"""What a catalog says of a model: how to make it, and the inputs and sizes at which it is served."""

import csv
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

Size = tuple[int, ...]

FRAMES_PER_SECOND = 86  # of the speech trace
LEAST_SIDE = 200  # smaller images of the trace are left out


@dataclass(frozen=True)
class Input:
    """A batch of items of the shape `fixed` followed by a size, or the size first if `size_first`."""

    fixed: Size
    is_image: bool
    scale: float  # the model's sizes over the trace's
    step: int = 1  # every size is a multiple of this
    vocabulary: int = 0  # above 0, the items are integers below it
    size_first: bool = False

    @property
    def axes(self) -> dict[int, str]:
        names = ("height", "width") if self.is_image else ("length",)
        return dict(enumerate(names, 1 if self.size_first else 1 + len(self.fixed)))

    def rounded(self, *lengths: float) -> Size:
        return tuple(self.step * max(1, round(length / self.step)) for length in lengths)

    def scaled(self, *lengths: int) -> Size:
        """The model's size for an image of these sides, or an utterance of so many frames."""
        return self.rounded(*(length * self.scale for length in lengths))

    @property
    def example(self) -> Size:
        """A small size, for calibration and export."""
        return self.scaled(200, 300) if self.is_image else self.scaled(64)

    def sizes(self, traces: Path) -> list[Size]:
        """The distinct sizes of its trace, in the order of their first call."""
        name = "coco_sizes.csv" if self.is_image else "speech_frames.csv"
        columns = ("height", "width") if self.is_image else ("frames",)
        with (traces / name).open(newline="") as file:
            rows = [[int(row[column]) for column in columns] for row in csv.DictReader(file)]
        kept = (row for row in rows if not self.is_image or min(row) >= LEAST_SIDE)
        return list(dict.fromkeys(self.scaled(*row) for row in kept))

    def make(self, size: Size, batch: int = 1) -> Tensor:
        shape = (batch, *size, *self.fixed) if self.size_first else (batch, *self.fixed, *size)
        return torch.randint(self.vocabulary, shape) if self.vocabulary else torch.randn(shape)


def images(channels: int = 3, step: int = 1, scale: float = 1) -> Input:
    return Input((channels,), True, scale, step)


def speech(*fixed: int, per_second: float = FRAMES_PER_SECOND, **options: Any) -> Input:
    return Input(fixed, False, per_second / FRAMES_PER_SECOND, **options)


def lines(channels: int, height: int) -> Input:
    """Lines of text. Their widths are stand-ins: the lengths of utterances."""
    return speech(channels, height, per_second=height)


class Model(NamedTuple):
    make: Callable[[], nn.Module]
    input: Input
    needs_dynamo: bool = False  # as the TorchScript exporter would write the example's sizes into it


def pixels(sizes: list[Size]) -> int:
    return sum(map(math.prod, sizes))
