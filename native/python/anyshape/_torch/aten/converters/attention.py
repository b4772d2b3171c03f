"""Scaled dot-product attention, in the forms that PyTorch's dispatcher gives it."""

import math
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..graph import Graph, Value, refuse_unless
from ..table import aten, converts


def _with_four_dimensions(g: Graph, x: Value, rank: int, batch: list[Any]) -> Value:
    """The dimensions before the heads become one."""
    if rank <= 4:
        return g.unsqueeze(x, *range(4 - x.rank))
    last = ([1] * 3 + x.shape)[-3:]
    return g.reshape(g.expand(x, [*batch, *last]), [math.prod(batch), *last])


def _guard_repeats(x: Value | None, kept: int) -> None:
    """A free length of 1 broadcasts, but PyTorch's rule for attention's shapes leaves no guard to say so."""
    for length in () if x is None else x.meta.shape[: x.rank - kept]:
        if isinstance(length, torch.SymInt) and length.node.hint == 1:
            bool(length == 1)


@converts(aten.scaled_dot_product_attention)
def attention(
    g: Graph,
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None,
    dropout: float,
    is_causal: bool,
    *,
    scale: Any,
    enable_gqa: bool = False,
) -> Value:
    refuse_unless(dropout == 0, "it has dropout")
    rank = max(q.rank, k.rank, v.rank)
    refuse_unless(q.rank == rank, "its keys have more dimensions than its queries")
    batch = q.shape[:-3]
    for operand, kept in (k, 2), (v, 2), (mask, 0):
        _guard_repeats(operand, kept)
    queries, keys, values = (_with_four_dimensions(g, x, rank, batch) for x in (q, k, v))
    if rank == 4:
        keys, values = (g.expand(x, [*batch, 1, 1, 1]) for x in (keys, values))
    if mask is not None:
        length = mask.size(-1) if mask.rank else 1
        is_repeated = mask.rank == 0 or statically_known_true(mask.meta.shape[-1] == 1)
        mask = _with_four_dimensions(g, mask, rank, batch) if rank > 4 else mask
        if is_repeated:
            mask = g.expand(mask, [k.size(-2)])
        else:  # ONNX would pad a short one
            g.require(length, "equal", k.size(-2), "the mask must be as long as the keys")
    if scale is None:
        width = q.size(-1)
        scale = (
            width**-0.5
            if isinstance(width, int)
            else width.to(torch.float64).apply("Sqrt").apply("Reciprocal")
        )
    if isinstance(scale, Value):
        queries, scale = queries * scale, 1
    y = g.op("Attention", queries, keys, values, mask, is_causal=int(is_causal), scale=float(scale))
    return y if rank == 4 else g.reshape(y, [*q.shape[:-1], v.size(-1)])


@converts(aten._scaled_dot_product_flash_attention_for_cpu, aten._scaled_dot_product_flash_attention.default)
def flash_attention(
    g: Graph,
    q: Value,
    k: Value,
    v: Value,
    dropout: float,
    is_causal: bool,
    *,
    scale: Any,
    attn_mask: Any = None,
) -> Value:
    return attention(g, q, k, v, attn_mask, dropout, is_causal, scale=scale)


@converts(aten._scaled_dot_product_efficient_attention, aten._scaled_dot_product_cudnn_attention)
def efficient_attention(
    g: Graph, q: Value, k: Value, v: Value, bias: Any, _: bool, dropout: float, is_causal: bool, *, scale: Any
) -> Value:
    return attention(g, q, k, v, bias, dropout, is_causal, scale=scale)


@converts(aten._safe_softmax)
def safe_softmax(g: Graph, x: Value, dim: int, dtype: object) -> Value:
    """A row that is hidden whole gives zeros."""
    scores = x.to(g.result.dtype)
    is_hidden = g.reduce("ReduceMax", scores, [dim], True).compare("Equal", -math.inf)
    return g.where(is_hidden, 0, g.op("Softmax", scores, axis=dim), scores.dtype)
