"""Resizing, and sampling at a grid.

With a scale, PyTorch's new length is the product in doubles, rounded down, and its samples are 1 / scale
apart. Without, they are as far apart as the two lengths say.
"""

import functools
from fractions import Fraction
from typing import Any

import numpy
import torch

from ..graph import Graph, Size, Value, fixed, refuse_unless
from ..table import aten, converts

_FILTERS: dict[str, dict[str, Any]] = {
    "linear": {"mode": "linear"},
    "cubic": {"mode": "cubic"},
    "linear_aa": {"mode": "linear", "antialias": 1, "exclude_outside": 1},
    "cubic_aa": {"mode": "cubic", "antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5},
    "nearest": {"mode": "nearest", "nearest_mode": "floor"},
}


def _new_lengths(g: Graph, x: Value, size: list[Size] | None, scales: list[Any]) -> list[Size]:
    def scaled(length: Size, scale: float) -> Size:
        if isinstance(length, int):
            return int(length * scale)
        return length * int(scale) if scale % 1 == 0 else (length.to(torch.float64) * scale).to(torch.int64)

    return size or [scaled(*pair) for pair in zip(x.shape[2:], scales, strict=True)]


def _places_by_scale(g: Graph, kind: str, x: Value, axis: int, scale: float | None) -> bool:
    """False where the lengths place the samples.

    PyTorch's kernels disregard a scale that happens to keep a length, or in nearest mode to double it, but
    not all of them do: that depends on the device and the layout. So such sizes are refused.
    """
    if scale is None or scale % 1 == 0:
        return False
    before, after = x.meta.shape[axis], g.result.shape[axis]
    for factor in (1, 2) if kind == "nearest" else (1,):
        reason = f"PyTorch's kernels differ on a scale of {scale} that multiplies a length by {factor}"
        refuse_unless(after != factor * before, reason)  # on free lengths, this leaves a guard
    return True


def _is_simple(scale: float) -> bool:
    """Whether the library, which takes a scale as a fraction, steps by the f32 that PyTorch does."""
    fraction = Fraction(scale).limit_denominator(1000)
    return fraction > 0 and numpy.float32(1 / scale) == numpy.float32(1 / fraction)


def _gather_nearest(
    g: Graph, y: Value, axis: int, length: Size, count: Size, scale: Any, offset: float
) -> Value:
    step = 1 / scale if scale else g.operand(length, torch.float32) / count
    places = (g.range(0, count).to(torch.float32) + offset) * step
    return g.op("Gather", y, places.to(torch.int64).apply("Min", length - 1), axis=axis)


def _resize(
    kind: str, g: Graph, x: Value, size: list[Size] | None, aligns: bool, scales: list[Any] | None
) -> Value:
    axes = range(2, x.rank)
    scales = fixed(scales or [None] * len(axes), "scale")
    counts = dict(zip(axes, _new_lengths(g, x, size, scales), strict=True))
    by_scale = {
        a: s for a, s in zip(axes, scales, strict=True) if not aligns and _places_by_scale(g, kind, x, a, s)
    }
    is_plain = x.dtype.is_floating_point and all(map(_is_simple, by_scale.values()))
    if kind == "nearest_exact" or (kind == "nearest" and not is_plain):
        y, offset = x, 0.5 if kind == "nearest_exact" else 0
        for axis in axes:
            y = _gather_nearest(g, y, axis, x.size(axis), counts[axis], by_scale.get(axis), offset)
        return y
    refuse_unless(x.dtype.is_floating_point, "it works on floats only")
    refuse_unless(not (aligns and kind.endswith("_aa")), "it both antialiases and aligns the corners")
    coordinates = "asymmetric" if kind == "nearest" else "align_corners" if aligns else "half_pixel"
    options = {"coordinate_transformation_mode": coordinates, **_FILTERS[kind]}
    if not by_scale:
        return g.op("Resize", x, None, None, g.sizes([*counts.values()]), axes=[*axes], **options)
    refuse_unless(None not in scales, "it has a scale for only some dimensions")
    for axis, count in zip(axes, _new_lengths(g, x, None, scales), strict=True):
        g.require(counts[axis], "equal", count, "the size and the scale must agree")
    return g.op("Resize", x, None, g.literal([*scales], torch.float64), axes=[*axes], **options)


def _nearest(
    kind: str, g: Graph, x: Value, size: Any, first: Any, second: Any = None, third: Any = None
) -> Value:
    """The scales come as a list, or one by one."""
    return _filtered(kind, g, x, size, False, first, second, third)


def _filtered(
    kind: str, g: Graph, x: Value, size: Any, aligns: bool, first: Any, second: Any = None, third: Any = None
) -> Value:
    scales = first if isinstance(first, list) else [first, second, third][: x.rank - 2]
    return _resize(kind, g, x, size, aligns, scales)


for _count in 1, 2, 3:
    converts(getattr(aten, f"upsample_nearest{_count}d"))(functools.partial(_nearest, "nearest"))
    converts(getattr(aten, f"_upsample_nearest_exact{_count}d"))(functools.partial(_nearest, "nearest_exact"))
converts(aten.upsample_linear1d, aten.upsample_bilinear2d, aten.upsample_trilinear3d)(
    functools.partial(_filtered, "linear")
)
converts(aten.upsample_bicubic2d)(functools.partial(_filtered, "cubic"))
converts(aten._upsample_bilinear2d_aa)(functools.partial(_filtered, "linear_aa"))
converts(aten._upsample_bicubic2d_aa)(functools.partial(_filtered, "cubic_aa"))


@converts(aten.grid_sampler, aten.grid_sampler_2d, aten.grid_sampler_3d)
def grid_sample(g: Graph, x: Value, grid: Value, mode: int, padding: int, aligns: bool) -> Value:
    options: dict[str, Any] = {
        "mode": ("linear", "nearest", "cubic")[mode],
        "padding_mode": ("zeros", "border", "reflection")[padding],
    }
    return g.op("GridSample", x, grid, align_corners=int(aligns), **options)


@converts(aten.cudnn_grid_sampler)
def grid_sample_as_cudnn(g: Graph, x: Value, grid: Value) -> Value:
    return grid_sample(g, x, grid, 0, 0, True)


@converts(aten.affine_grid_generator)
def affine_grid(g: Graph, matrices: Value, size: list[Size], aligns: bool) -> Value:
    return g.op("AffineGrid", matrices, g.sizes(size), align_corners=int(aligns))
