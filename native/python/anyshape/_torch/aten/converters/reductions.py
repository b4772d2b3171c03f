"""Reductions, running sums, softmax and sorting. A `dtype` is that of the result."""

import functools
import math
from typing import Any

import torch

from ..graph import Graph, Size, Value, fixed, refuse_unless
from ..table import aten, converts, prims

Dims = int | list[int] | None


def _axes(x: Value, dims: Dims) -> list[int]:
    """No dimensions stand for all."""
    named = [dims] if isinstance(dims, int) else dims or range(x.rank)
    return [dim % x.rank for dim in named] if x.rank else []


def _reduce(
    op: str, g: Graph, x: Value, dims: Dims = None, keep: bool = False, *, dtype: object = None
) -> Value:
    """Bools are reduced as integers."""
    wanted = torch.int32 if g.result.dtype == torch.bool else g.result.dtype
    return g.reduce(op, x.to(g.result.dtype).to(wanted), _axes(x, dims), keep)


_ROWS = {
    "ReduceSum": (aten.sum.default, aten.sum.dim_IntList, prims.sum),
    "ReduceMean": (aten.mean.default, aten.mean.dim),
    "ReduceProd": (aten.prod.default, aten.prod.dim_int),
    "ReduceMax": (aten.amax, aten.max.default),
    "ReduceMin": (aten.amin, aten.min.default),
    "ReduceLogSumExp": (aten.logsumexp.default,),
}
for _op, _targets in _ROWS.items():
    converts(*_targets)(functools.partial(_reduce, _op))


@converts(aten.any.default, aten.any.dim, aten.any.dims)
def any_true(g: Graph, x: Value, dims: Dims = None, keep: bool = False) -> Value:
    count = g.reduce(
        "ReduceSum", x.to(torch.bool).to(torch.int64), [] if dims == [] else _axes(x, dims), keep
    )
    return count.to(torch.bool)


@converts(aten.all.default, aten.all.dim, aten.all.dims)
def all_true(g: Graph, x: Value, dims: Dims = None, keep: bool = False) -> Value:
    is_false = x.to(torch.bool).apply("Not")
    return any_true(g, Value(g, is_false.name, torch.bool, x.meta), dims, keep).apply("Not")


def _place_of_extreme(op: str, g: Graph, x: Value, dim: int | None, keep: bool) -> Value:
    numbers = x.to(torch.int32) if x.dtype == torch.bool else x
    if dim is not None and x.rank:
        return g.op(op, numbers, dtype=torch.int64, axis=dim, keepdims=int(keep))
    place = g.op(op, g.reshape(numbers, [-1]), dtype=torch.int64, axis=0)
    return g.reshape(place, [1] * x.rank if keep else [])


def _extreme_and_place(kind: str, g: Graph, x: Value, dim: int, keep: bool) -> list[Value]:
    numbers = x.to(torch.int32) if x.dtype == torch.bool else x
    extreme = g.reduce(f"Reduce{kind}", numbers, _axes(x, dim), keep)
    return [extreme, _place_of_extreme(f"Arg{kind}", g, x, dim, keep)]


for _kind in "Max", "Min":
    converts(getattr(aten, f"arg{_kind.lower()}"))(functools.partial(_place_of_extreme, f"Arg{_kind}"))
    converts(getattr(aten, _kind.lower()).dim)(functools.partial(_extreme_and_place, _kind))


@converts(aten.var_mean.correction)
def variance_and_mean(g: Graph, x: Value, dims: Dims, *, correction: Any, keepdim: bool) -> list[Value]:
    axes = _axes(x, dims)
    mean = g.reduce("ReduceMean", x, axes, True)
    variance = g.reduce("ReduceMean", (x - mean) * (x - mean), axes, True)
    if correction != 0:
        count = g.operand(math.prod(x.size(axis) for axis in axes), torch.float64)
        variance *= count / (count - (1 if correction is None else correction)).apply("Max", 0)
    return [value if keepdim else g.squeeze(value, *axes) for value in (variance, mean)]


@converts(aten.var.correction)
def variance(g: Graph, x: Value, dims: Dims, *, correction: Any, keepdim: bool) -> Value:
    return variance_and_mean(g, x, dims, correction=correction, keepdim=keepdim)[0]


@converts(aten.linalg_vector_norm)
def norm(g: Graph, x: Value, order: float, dims: Dims, keep: bool, *, dtype: object) -> Value:
    axes, x = _axes(x, dims), x.to(g.result.dtype)
    if fixed(order, "order") == 2 and axes:
        return g.reduce("ReduceL2", x, axes, keep)
    if order == 0:
        return g.reduce("ReduceSum", x.to(torch.bool).to(torch.int64), axes, keep)
    if math.isinf(order):
        return g.reduce("ReduceMax" if order > 0 else "ReduceMin", x.apply("Abs"), axes, keep)
    return g.reduce("ReduceSum", x.apply("Abs").apply("Pow", order), axes, keep).apply("Pow", 1 / order)


@converts(aten.cumsum.default)
def running_sum(g: Graph, x: Value, dim: int, *, dtype: object) -> Value:
    return g.op("CumSum", x.to(g.result.dtype), g.literal(dim, torch.int64)) if x.rank else x


def _softmax(op: str, g: Graph, x: Value, dim: int, result_type: object) -> Value:
    refuse_unless(x.rank, "its input has no dimension")
    return g.op(op, x.to(g.result.dtype), axis=dim)


converts(aten.softmax.int, aten._softmax)(functools.partial(_softmax, "Softmax"))
converts(aten.log_softmax.int, aten._log_softmax)(functools.partial(_softmax, "LogSoftmax"))


@converts(aten.topk)
def top(g: Graph, x: Value, count: Size, dim: int, largest: bool, is_sorted: bool) -> list[Value]:
    """It always sorts."""
    refuse_unless(x.rank, "its input has no dimension")
    return g.ops("TopK", [x, g.sizes([count])], [x.dtype, torch.int64], axis=dim, largest=int(largest))


@converts(aten.sort.default, aten.sort.stable)
def sort(g: Graph, x: Value, *, dim: int, descending: bool, stable: object = None) -> list[Value]:
    """It is always stable."""
    return top(g, x, x.size(dim) if x.rank else 1, dim, descending, True)
