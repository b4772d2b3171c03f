"""Operators that name strides, which a network's values do not have."""

from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..graph import Graph, Value, refuse_unless
from ..table import aten, converts


@converts(aten.as_strided.default)
def restride(g: Graph, x: Value, _shape: object, _strides: object, _offset: object) -> Value:
    """PyTorch marks a pooled tensor as channels-last by changing only the strides of lengths of 1."""
    before, after = x.meta, g.result
    refuse_unless(before.ndim == after.ndim, "it moves elements")
    pairs = [(before.storage_offset(), after.storage_offset()), *zip(before.shape, after.shape, strict=True)]
    for length, *strides in zip(before.shape, before.stride(), after.stride(), strict=True):
        if not statically_known_true(length == 1):
            pairs.append(tuple(strides))
    refuse_unless(all(statically_known_true(a == b) for a, b in pairs), "it moves elements")
    return x
