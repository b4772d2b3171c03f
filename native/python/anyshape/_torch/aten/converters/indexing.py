"""Operators that read or write elements by their indices."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch

from ..graph import Graph, Size, Value, fixed, inverse, refuse_unless
from ..table import aten, converts
from .shapes import NO_END


@converts(aten.select.int, aten.select_copy.int)
def select(g: Graph, x: Value, dim: int, index: Size) -> Value:
    return g.op("Gather", x, g.operand(index, torch.int64), axis=dim)


@converts(aten.index_select.default)
def index_select(g: Graph, x: Value, dim: int, indices: Value) -> Value:
    refuse_unless(x.rank, "its input has no dimension")
    return g.op("Gather", x, indices if indices.rank else g.unsqueeze(indices, 0), axis=dim)


@converts(aten.embedding)
def embedding(
    g: Graph, table: Value, indices: Value, *, padding_idx: object, scale_grad_by_freq: object, sparse: object
) -> Value:
    """The options concern only gradients."""
    return g.op("Gather", table, indices, axis=0)


@converts(aten.gather.default)
def gather(g: Graph, x: Value, dim: int, indices: Value, *, sparse_grad: object) -> Value:
    return g.op("GatherElements", x, indices, axis=dim)


@converts(aten.nonzero)
def nonzero(g: Graph, x: Value) -> Value:
    return g.transpose(g.op("NonZero", x, dtype=torch.int64), [1, 0])


@converts(aten.masked_select)
def masked_select(g: Graph, x: Value, mask: Value) -> Value:
    x, mask = g.expand(x, mask.shape), g.expand(mask, x.shape)
    return g.op("Compress", g.reshape(x, [-1]), g.reshape(mask, [-1]), axis=0)


def _is_mask(index: Value | None) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


class _Indices:
    """NumPy's advanced indices, with each mask turned into a list of integers for each of its dimensions."""

    def __init__(self, g: Graph, x: Value, given: Sequence[Value | None]) -> None:
        self.g = g
        self.by_dimension: dict[int, Value] = {}
        self.rank = max(1 if _is_mask(index) else index.rank for index in given if index is not None)
        dimensions = itertools.count()
        for index in given:
            if index is not None and _is_mask(index):
                refuse_unless(index.rank, "its mask has no dimension")
                found = g.op("NonZero", index, dtype=torch.int64)
                for row in range(index.rank):
                    self.by_dimension[next(dimensions)] = select(g, found, 0, row)
            elif index is not None:
                self.by_dimension[next(dimensions)] = index.to(torch.int64)
            else:
                next(dimensions)
        indexed = [*self.by_dimension]
        self.order = indexed + [dim for dim in range(x.rank) if dim not in indexed]
        # The indices' dimensions stand where the indexed ones did, if those are neighbours, else first.
        start = indexed[0] if indexed[-1] - indexed[0] == len(indexed) - 1 else 0
        others = [*range(self.rank, self.rank + x.rank - len(indexed))]
        self.result_order = [*others[:start], *range(self.rank), *others[start:]]

    def tuples(self) -> Value:
        g, lists = self.g, [*self.by_dimension.values()]
        shape = g.op("Shape", g.op("Sum", *lists))
        return g.concat([g.unsqueeze(g.op("Expand", indices, shape), -1) for indices in lists], -1)


@converts(aten.index.Tensor, aten._unsafe_index.Tensor)
def index(g: Graph, x: Value, given: list[Value | None]) -> Value:
    indices = _Indices(g, x, given)
    if len(indices.by_dimension) == 1:
        ((dim, only),) = indices.by_dimension.items()
        return g.op("Gather", x, only, axis=dim)
    return g.transpose(
        g.op("GatherND", g.transpose(x, indices.order), indices.tuples()), indices.result_order
    )


@converts(aten.index_put.default, aten._unsafe_index_put.default)
def index_put(g: Graph, x: Value, given: list[Value | None], values: Value, accumulate: bool) -> Value:
    *skipped, mask = given
    if mask is not None and _is_mask(mask) and not any(i is not None for i in skipped) and values.rank == 0:
        spread = g.unsqueeze(mask.to(torch.bool), *range(mask.rank, x.rank - len(skipped)))
        return g.where(spread, x + values if accumulate else values, x, x.dtype)
    indices = _Indices(g, x, given)
    tuples, moved = indices.tuples(), g.transpose(x, indices.order)
    rank = len(indices.result_order)
    updates = g.squeeze(values.to(x.dtype), *range(values.rank - rank))
    updates = g.transpose(g.unsqueeze(updates, *range(rank - values.rank)), inverse(indices.result_order))
    rest = g.sizes([x.size(dim) for dim in indices.order[len(indices.by_dimension) :]])
    updates = g.op("Expand", updates, g.concat([g.op("Shape", tuples, end=-1), rest], 0))
    written = g.op("ScatterND", moved, tuples, updates, reduction="add" if accumulate else "none")
    return g.transpose(written, inverse(indices.order))


def _scatter(reduction: str, g: Graph, x: Value, dim: int, indices: Value, source: Any) -> Value:
    """The source may be larger than the indices."""
    updates = g.operand(source, x.dtype)
    if isinstance(source, Value) and source.rank:
        updates = g.op("Slice", updates, g.sizes([0] * x.rank), g.sizes(indices.shape))
    updates = g.expand(updates, indices.shape)
    return g.op("ScatterElements", x, indices, updates, axis=dim, reduction=reduction)


converts(aten.scatter.src, aten.scatter.value)(functools.partial(_scatter, "none"))
converts(aten.scatter_add.default)(functools.partial(_scatter, "add"))


@converts(aten.scatter_reduce.two)
def scatter_reduce(g: Graph, x: Value, dim: int, indices: Value, source: Value, reduction: str) -> Value:
    reductions = {"sum": "add", "prod": "mul", "amax": "max", "amin": "min"}
    refuse_unless(reduction in reductions, f"its reduction is {reduction}")
    return _scatter(reductions[reduction], g, x, dim, indices, source)


@converts(aten.slice_scatter)
def slice_scatter(
    g: Graph, x: Value, part: Value, dim: int, start: Size | None, end: Size | None, step: Size
) -> Value:
    dim %= x.rank
    start, end, part = 0 if start is None else start, NO_END if end is None else end, part.to(x.dtype)
    if fixed(step, "step") == 1:
        if start == 0 and end == NO_END:
            return part
        before = g.slice(x, dim, 0, start)
        after = g.slice(g.slice(x, dim, start, NO_END), dim, g.length(part, dim), NO_END)
        return g.concat([*[before] * (start != 0), part, *[after] * (end != NO_END)], dim)
    places = g.unsqueeze(g.slice(g.range(0, x.size(dim)), 0, start, end, step), 1)
    order = [dim, *range(dim), *range(dim + 1, x.rank)]
    return g.transpose(
        g.op("ScatterND", g.transpose(x, order), places, g.transpose(part, order)), inverse(order)
    )


@converts(aten.select_scatter)
def select_scatter(g: Graph, x: Value, part: Value, dim: int, index: Size) -> Value:
    return slice_scatter(g, x, g.unsqueeze(part, dim), dim, index, NO_END if index == -1 else index + 1, 1)


@converts(aten.unfold)
def unfold(g: Graph, x: Value, dim: int, window: Size, step: Size) -> Value:
    refuse_unless(x.rank, "its input has no dimension")
    dim %= x.rank
    starts = g.range(0, x.size(dim) - window + 1, step)
    windows = g.op("Gather", x, g.unsqueeze(starts, 1) + g.range(0, window), axis=dim)
    return g.transpose(windows, [*range(dim + 1), *range(dim + 2, x.rank + 1), dim + 1])


@converts(aten.one_hot)
def one_hot(g: Graph, x: Value, classes: Size) -> Value:
    refuse_unless(classes != -1, "its number of classes depends on data")
    return g.unsqueeze(x, -1).compare("Equal", g.range(0, classes))
