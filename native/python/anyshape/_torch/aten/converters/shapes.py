"""Operators that give the same elements another shape, take parts of a tensor, or join them."""

import math
from collections.abc import Sequence
from typing import Any

from ..graph import Graph, Size, Value, fixed, refuse_unless
from ..table import aten, converts, prims

NO_END = 2**63 - 1


@converts(aten.view.default, aten.reshape, aten._unsafe_view, aten.view_copy.default)
def reshape(g: Graph, x: Value, shape: list[Size]) -> Value:
    return g.reshape(x, shape)


@converts(aten.view_as, aten.reshape_as)
def reshape_as(g: Graph, x: Value, other: Value) -> Value:
    return g.reshape(x, other.shape)


@converts(aten.flatten.using_ints)
def flatten(g: Graph, x: Value, first: int, last: int) -> Value:
    shape = x.shape or [1]
    first, end = first % len(shape), last % len(shape) + 1
    return g.reshape(x, [*shape[:first], math.prod(shape[first:end]), *shape[end:]])


@converts(aten.unflatten.int)
def unflatten(g: Graph, x: Value, dim: int, lengths: list[Size]) -> Value:
    dim %= x.rank
    return g.reshape(x, [*x.shape[:dim], *lengths, *x.shape[dim + 1 :]])


@converts(aten.unsqueeze)
def unsqueeze(g: Graph, x: Value, dim: int) -> Value:
    return g.unsqueeze(x, dim)


@converts(aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims, prims.squeeze)
def squeeze(g: Graph, x: Value, dims: int | list[int] | None = None) -> Value:
    """Asking whether a free length is 1 makes the answer a guard."""
    named = range(x.rank) if dims is None or x.rank == 0 else [dims] if isinstance(dims, int) else dims
    removed = [dim for dim in named if x.meta.shape[dim] == 1]
    refuse_unless(x.rank - len(removed) == g.result.ndim, "PyTorch's trace keeps a free length that is 1")
    return g.squeeze(x, *removed)


@converts(aten.permute, prims.transpose)
def permute(g: Graph, x: Value, order: list[int]) -> Value:
    return g.transpose(x, [dim % x.rank for dim in order])


@converts(aten.transpose.int, aten.swapaxes, aten.swapdims)
def transpose(g: Graph, x: Value, first: int, second: int) -> Value:
    order = [*range(max(x.rank, 1))]
    order[first], order[second] = order[second], order[first]
    return g.transpose(x, order)


@converts(aten.t, aten.numpy_T)
def reverse_dimensions(g: Graph, x: Value) -> Value:
    return g.transpose(x, range(x.rank)[::-1])


@converts(aten.expand, aten.broadcast_to)
def expand(g: Graph, x: Value, shape: list[Size], *, implicit: bool = False) -> Value:
    return g.expand(x, [1 if length == -1 else length for length in shape])


@converts(aten.expand_as)
def expand_as(g: Graph, x: Value, other: Value) -> Value:
    return g.expand(x, other.shape)


@converts(prims.broadcast_in_dim)
def broadcast_in_dimensions(g: Graph, x: Value, shape: list[Size], kept: list[int]) -> Value:
    return g.expand(g.unsqueeze(x, *(dim for dim in range(len(shape)) if dim not in kept)), shape)


@converts(aten.copy.default)
def overwritten(g: Graph, x: Value, source: Any) -> Value:
    return g.expand(g.operand(source, x.dtype), x.shape)


@converts(aten.repeat)
def repeat(g: Graph, x: Value, counts: list[Size]) -> Value:
    return g.op("Tile", g.unsqueeze(x, *range(len(counts) - x.rank)), g.sizes(counts))


@converts(aten.repeat_interleave.self_int)
def repeat_each(g: Graph, x: Value, count: Size, dim: int | None, *, output_size: object) -> Value:
    shape = [math.prod(x.shape)] if dim is None else x.shape
    axis = (dim or 0) % len(shape)
    before, after = shape[:axis], shape[axis + 1 :]
    spread = g.reshape(x, [*before, shape[axis], 1, *after])
    return g.reshape(g.expand(spread, [count, *[1] * len(after)]), [*before, shape[axis] * count, *after])


@converts(aten.slice.Tensor, aten.slice_copy.Tensor)
def take_slice(g: Graph, x: Value, dim: int, start: Size | None, end: Size | None, step: Size) -> Value:
    return g.slice(x, dim, 0 if start is None else start, NO_END if end is None else end, fixed(step, "step"))


@converts(aten.narrow.default)
def narrow(g: Graph, x: Value, dim: int, start: Size, length: Size) -> Value:
    return g.slice(g.slice(x, dim, start, NO_END), dim, 0, length)


@converts(aten.flip, prims.rev)
def flip(g: Graph, x: Value, dims: list[int]) -> Value:
    for dim in dims if x.rank else ():
        x = g.slice(x, dim, -1, -NO_END, -1)
    return x


@converts(aten.roll)
def roll(g: Graph, x: Value, shifts: list[Size], dims: list[int]) -> Value:
    rolled = x if dims else g.reshape(x, [-1])
    for shift, dim in zip(shifts, dims or [0], strict=True):
        length: Any = x.size(dim) if dims else math.prod(x.shape)
        cut = (length - shift) % (max(length, 1) if isinstance(length, int) else length.apply("Max", 1))
        rolled = g.concat([g.slice(rolled, dim, cut, NO_END), g.slice(rolled, dim, 0, cut)], dim)
    return rolled if dims else g.reshape(rolled, x.shape)


@converts(aten.split_with_sizes, aten.unsafe_split_with_sizes, aten.split.sizes)
def split_by_lengths(g: Graph, x: Value, lengths: Sequence[Size], dim: int) -> list[Value]:
    return g.ops("Split", [x, g.sizes(lengths)], [x.dtype] * len(lengths), axis=dim)


@converts(aten.split.Tensor, aten.unsafe_split.Tensor)
def split(g: Graph, x: Value, length: Size, dim: int) -> list[Value]:
    """The trace has a guard on the number of parts."""
    whole = len(g.result) - 1
    return split_by_lengths(g, x, [*[length] * whole, x.size(dim) - length * whole], dim)


@converts(aten.chunk, aten.unsafe_chunk)
def chunk(g: Graph, x: Value, count: int, dim: int) -> list[Value]:
    return split(g, x, (x.size(dim) + (count - 1)) // count, dim)


@converts(aten.unbind.int)
def unbind(g: Graph, x: Value, dim: int) -> list[Value]:
    return [g.squeeze(part, dim) for part in split_by_lengths(g, x, [1] * len(g.result), dim)]


@converts(aten.cat.default, aten.concat.default, aten.concatenate.default, prims.cat)
def concatenate(g: Graph, parts: list[Value], dim: int) -> Value:
    """PyTorch passes over an empty vector among tensors of any rank."""
    rank = g.result.ndim
    return g.concat([part.to(g.result.dtype) for part in parts if part.rank == rank], dim % rank)


@converts(aten.stack)
def stack(g: Graph, parts: list[Value], dim: int) -> Value:
    return g.concat([g.unsqueeze(part.to(g.result.dtype), dim) for part in parts], dim)


@converts(aten.pad)
def pad(g: Graph, x: Value, amounts: list[Size], mode: str, value: Any = None) -> Value:
    """The amounts are pairs, from the last dimension backwards."""
    modes = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
    zeros = [0] * (x.rank - len(amounts) // 2)
    pads = g.sizes([*zeros, *amounts[::2][::-1], *zeros, *amounts[1::2][::-1]])
    return g.op("Pad", x, pads, None if value in (None, 0) else g.operand(value, x.dtype), mode=modes[mode])


@converts(aten.constant_pad_nd)
def pad_with_a_constant(g: Graph, x: Value, amounts: list[Size], value: Any) -> Value:
    return pad(g, x, amounts, "constant", value)


@converts(aten.reflection_pad1d, aten.reflection_pad2d, aten.reflection_pad3d)
def pad_by_reflection(g: Graph, x: Value, amounts: list[Size]) -> Value:
    return pad(g, x, amounts, "reflect")


@converts(aten.replication_pad1d, aten.replication_pad2d, aten.replication_pad3d)
def pad_with_the_edge(g: Graph, x: Value, amounts: list[Size]) -> Value:
    return pad(g, x, amounts, "replicate")


def _as_images(g: Graph, x: Value) -> Value:
    return x if x.rank == 4 else g.reshape(x, [-1, *x.shape[-3:]])


@converts(aten.pixel_shuffle)
def pixel_shuffle(g: Graph, x: Value, factor: int) -> Value:
    *batch, channels, height, width = x.shape
    y = g.op("DepthToSpace", _as_images(g, x), blocksize=factor, mode="CRD")
    return g.reshape(y, [*batch, channels // factor**2, height * factor, width * factor])


@converts(aten.pixel_unshuffle)
def pixel_unshuffle(g: Graph, x: Value, factor: int) -> Value:
    *batch, channels, height, width = x.shape
    count = math.prod(batch)
    blocks = g.reshape(x, [count, channels, height // factor, factor, width // factor, factor])
    shape = [*batch, channels * factor**2, height // factor, width // factor]
    return g.reshape(g.transpose(blocks, [0, 1, 3, 5, 2, 4]), shape)
