"""Pools. An input may lack the batch's dimension."""

import functools
import math
from typing import Any

from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..graph import Graph, Size, Value, refuse_unless
from ..table import aten, converts
from .products import per_axis


def _pool(
    g: Graph, op: str, count: int, x: Value, window: Any, stride: Any, padding: Any, **attributes: Any
) -> Value:
    is_batched = x.rank == count + 2
    y = g.op(
        op,
        x if is_batched else g.unsqueeze(x, 0),
        kernel_shape=per_axis(window, count, "window"),
        strides=per_axis(stride or window, count, "stride"),
        pads=per_axis(padding, count, "padding") * 2,
        **attributes,
    )
    return y if is_batched else g.squeeze(y, 0)


def _max_pool(
    count: int, g: Graph, x: Value, window: Any, stride: Any, padding: Any, dilation: Any, rounds_up: bool
) -> Value:
    options = {"dilations": per_axis(dilation, count, "dilation"), "ceil_mode": int(rounds_up)}
    return _pool(g, "MaxPool", count, x, window, stride, padding, **options)


def _average_pool(
    count: int,
    g: Graph,
    x: Value,
    window: Any,
    stride: Any,
    padding: Any,
    rounds_up: bool,
    counts_padding: bool,
) -> Value:
    options = {"ceil_mode": int(rounds_up), "count_include_pad": int(counts_padding)}
    return _pool(g, "AveragePool", count, x, window, stride, padding, **options)


def _pool_by_gathering(g: Graph, op: str, x: Value, axis: int, length: Size, count: Size) -> Value:
    """Window i runs from floor(i * length / count) to ceil((i + 1) * length / count). `axis` is negative."""
    places = g.unsqueeze(g.range(0, count), 1)
    starts = places * length / count
    ends = ((places + 1) * length + (count - 1)) / count
    taps = starts + g.range(0, (length + 2 * count - 2) // count)
    windows = g.op("Gather", x, taps.apply("Min", ends - 1), axis=axis)
    if op == "ReduceMax":
        return g.reduce(op, windows, [axis], False)
    later = range(2, 1 - axis)
    is_inside = g.unsqueeze(taps.compare("Less", ends), *later)
    sums = g.reduce("ReduceSum", g.where(is_inside, windows, 0, x.dtype), [axis], True)
    return g.squeeze(sums / g.unsqueeze(ends - starts, *later), axis)


def _adaptive_pool(op: str, dimensions: int, g: Graph, x: Value, size: Any) -> Value:
    refuse_unless(x.dtype.is_floating_point, "it works on floats only")
    axes = range(-dimensions, 0)
    counts = dict(zip(axes, size if len(size) == dimensions else [*size] * dimensions, strict=True))
    lengths = {axis: x.size(axis) for axis in axes}
    for length in lengths.values():
        g.require(length, "at_least", 1, "the input must not be empty")
    y = g.reduce(op, x, [axis for axis in axes if counts[axis] == 1], True)
    window = dict.fromkeys(axes, 1)
    for axis in axes:
        length, count = lengths[axis], counts[axis]
        if count == 1 or _is_same(x.meta.shape[axis], count):
            continue
        if isinstance(length, int) and isinstance(count, int) and length % count == 0:
            window[axis] = length // count
        else:
            y = _pool_by_gathering(g, op, y, axis, length, count)
    if math.prod(window.values()) == 1:
        return y
    y.meta = x.meta  # for its rank
    return _pool(
        g, "MaxPool" if op == "ReduceMax" else "AveragePool", dimensions, y, [*window.values()], None, 0
    )


def _is_same(length: Any, count: Size) -> bool:
    return statically_known_true(length == (count.meta if isinstance(count, Value) else count))


for _count in 1, 2, 3:
    _rows = {
        f"max_pool{_count}d max_pool{_count}d_with_indices": functools.partial(_max_pool, _count),
        f"avg_pool{_count}d": functools.partial(_average_pool, _count),
        f"adaptive_max_pool{_count}d": functools.partial(_adaptive_pool, "ReduceMax", _count),
        f"adaptive_avg_pool{_count}d _adaptive_avg_pool{_count}d": functools.partial(
            _adaptive_pool, "ReduceMean", _count
        ),
    }
    for _names, _converter in _rows.items():
        converts(*(getattr(aten, name) for name in _names.split() if hasattr(aten, name)))(_converter)
