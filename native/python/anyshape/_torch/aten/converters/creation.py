"""Operators that make a tensor from sizes. Their `dtype` is that of the result."""

import functools
from typing import Any

import torch

from ..graph import Graph, Size, Value
from ..table import aten, converts, prims


@converts(aten.full.default)
def full(g: Graph, shape: list[Size], value: Any, *, dtype: object = None) -> Value:
    return g.expand(g.operand(value, g.result.dtype), shape)


@converts(aten.full_like.default, aten.fill.Scalar, aten.fill.Tensor)
def full_like(g: Graph, x: Value, value: Any, *, dtype: object = None) -> Value:
    return full(g, x.shape, value)


@converts(aten.new_full.default)
def new_full(g: Graph, x: Value, shape: list[Size], value: Any, *, dtype: object) -> Value:
    return full(g, shape, value)


def _filled(value: int, g: Graph, shape: list[Size], *, dtype: object) -> Value:
    return full(g, shape, value)


def _filled_like(value: int, g: Graph, x: Value, *, dtype: object = None) -> Value:
    return full(g, x.shape, value)


def _new_filled(value: int, g: Graph, x: Value, shape: list[Size], *, dtype: object) -> Value:
    return full(g, shape, value)


for _name, _value in ("empty", 0), ("zeros", 0), ("ones", 1):
    converts(getattr(aten, _name))(functools.partial(_filled, _value))
    converts(getattr(aten, f"{_name}_like"))(functools.partial(_filled_like, _value))
    converts(getattr(aten, f"new_{_name}"))(functools.partial(_new_filled, _value))
converts(aten.zero.default)(functools.partial(_filled_like, 0))


@converts(aten.scalar_tensor.default)
def scalar(g: Graph, value: Any, *, dtype: object) -> Value:
    return g.operand(value, g.result.dtype)


@converts(aten.arange.start, aten.arange.start_step)
def arange(g: Graph, start: Any, end: Any, step: Any = 1, *, dtype: object = None) -> Value:
    """PyTorch counts the elements in doubles."""
    bounds = start, end, step
    if all(isinstance(x, int) or getattr(x, "dtype", None) == torch.int64 for x in bounds):
        return g.range(*bounds)
    return g.op("Range", *(g.operand(x, torch.float64) for x in bounds))


@converts(aten.arange.default)
def arange_from_zero(g: Graph, end: Any, *, dtype: object) -> Value:
    return arange(g, 0, end)


@converts(prims.iota)
def iota(g: Graph, length: Size, *, start: Size, step: Size, dtype: object) -> Value:
    return g.range(start, start + length * step, step)


def _random(op: str, g: Graph, shape: list[Size], *, dtype: object = None) -> Value:
    return g.op(op, full(g, shape, 0))


def _random_like(op: str, g: Graph, x: Value, *, dtype: object) -> Value:
    return _random(op, g, x.shape)


for _name, _op in ("rand", "RandomUniformLike"), ("randn", "RandomNormalLike"):
    converts(getattr(aten, _name).default)(functools.partial(_random, _op))
    converts(getattr(aten, f"{_name}_like").default)(functools.partial(_random_like, _op))


@converts(aten.tril)
def lower_triangle(g: Graph, x: Value, diagonal: Size) -> Value:
    return g.op("Trilu", x, g.operand(diagonal, torch.int64), upper=0)


@converts(aten.triu)
def upper_triangle(g: Graph, x: Value, diagonal: Size) -> Value:
    return g.op("Trilu", x, g.operand(diagonal, torch.int64), upper=1)
