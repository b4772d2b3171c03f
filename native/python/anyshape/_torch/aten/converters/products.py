"""Convolutions and matrix products."""

from collections.abc import Sequence
from typing import Any

from ..graph import Graph, Value, fixed, refuse_unless
from ..table import aten, converts


def per_axis(given: Any, count: int, what: str) -> list[int]:
    """A single number stands for all axes."""
    items = fixed([*given] if isinstance(given, Sequence) else [given], what)
    return [*items] * count if len(items) == 1 else [*items]


def _floats(g: Graph, *operands: Value | None) -> list[Any]:
    refuse_unless(g.result.dtype.is_floating_point, "it works on floats only")
    return [None if x is None else x.to(g.result.dtype) for x in operands]


def _convolve(
    g: Graph, op: str, x: Value, weight: Value, bias: Value | None, groups: int, **window: Any
) -> Value:
    count, is_batched = weight.rank - 2, x.rank == weight.rank
    attributes: dict[str, Any] = {name: per_axis(given, count, name) for name, given in window.items()}
    attributes["pads"] *= 2 * count // len(attributes["pads"])
    x, weight, bias = _floats(g, x, weight, bias)
    y = g.op(op, x if is_batched else g.unsqueeze(x, 0), weight, bias, group=groups, **attributes)
    return y if is_batched else g.squeeze(y, 0)


@converts(aten.conv1d, aten.conv2d, aten.conv3d)
def convolve(
    g: Graph,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
) -> Value:
    if isinstance(padding, str):
        lengths = zip(
            fixed(weight.shape[2:], "filter"), per_axis(dilation, weight.rank - 2, "dilation"), strict=True
        )
        totals = [step * (length - 1) if padding == "same" else 0 for length, step in lengths]
        padding = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    return _convolve(g, "Conv", x, weight, bias, groups, strides=stride, pads=padding, dilations=dilation)


@converts(aten.conv_transpose1d, aten.conv_transpose2d, aten.conv_transpose3d)
def convolve_transposed(
    g: Graph,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Any,
    padding: Any,
    added: Any,
    groups: int,
    dilation: Any,
) -> Value:
    window = {"strides": stride, "pads": padding, "output_padding": added, "dilations": dilation}
    return _convolve(g, "ConvTranspose", x, weight, bias, groups, **window)


@converts(aten.convolution.default)
def convolve_either_way(
    g: Graph,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    is_transposed: bool,
    added: Any,
    groups: int,
) -> Value:
    if is_transposed:
        return convolve_transposed(g, x, weight, bias, stride, padding, added, groups, dilation)
    return convolve(g, x, weight, bias, stride, padding, dilation, groups)


@converts(aten.matmul, aten.mm.default, aten.bmm.default, aten.mv, aten.dot)
def matmul(g: Graph, a: Value, b: Value) -> Value:
    return g.op("MatMul", *_floats(g, a, b))


@converts(aten.linear)
def linear(g: Graph, x: Value, weight: Value, bias: Value | None) -> Value:
    product = matmul(g, x, g.transpose(weight, range(weight.rank)[::-1]))
    return product if bias is None else product + bias


@converts(aten.addmm.default, aten.baddbmm.default, aten.addmv.default)
def add_product(g: Graph, x: Value, a: Value, b: Value, *, beta: Any, alpha: Any) -> Value:
    product = matmul(g, a, b) if alpha == 1 else matmul(g, a, b) * alpha
    return product if beta == 0 else product + (x if beta == 1 else x * beta)


@converts(aten.einsum)
def einsum(g: Graph, equation: str, operands: list[Value], *, path: object) -> Value:
    return g.op("Einsum", *(x.to(g.result.dtype) for x in operands), equation=equation.replace(" ", ""))
