"""Python's arithmetic on sizes: integers in 64 bits, and floats in doubles."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from ..graph import Graph, Size, Value, refuse_unless
from ..table import aten, converts


def _is_float(number: Any) -> bool:
    return number.dtype.is_floating_point if isinstance(number, Value) else isinstance(number, float)


def _promoted(g: Graph, *numbers: Any) -> list[Value]:
    for number in numbers:
        is_tensor = isinstance(getattr(number, "meta", None), torch.Tensor)
        refuse_unless(not is_tensor, "it is no ATen operator")
    dtype = torch.float64 if any(map(_is_float, numbers)) else torch.int64
    return [g.operand(number, dtype) for number in numbers]


def _arithmetic(op: str, g: Graph, *numbers: Any) -> Value:
    return g.op(op, *_promoted(g, *numbers))


def _comparison(op: str, g: Graph, a: Any, b: Any) -> Value:
    return g.op(op, *_promoted(g, a, b), dtype=torch.bool)


def _rounding(op: str | None, g: Graph, number: Any) -> Value:
    (value,) = _promoted(g, number)
    return (value.apply(op) if op and _is_float(value) else value).to(torch.int64)


def _bitwise(op: str, g: Graph, a: Any, b: Any) -> Value:
    is_truth = all(isinstance(x, bool) or getattr(x, "dtype", None) == torch.bool for x in (a, b))
    return g.operand(a, torch.bool).apply(op, b) if is_truth else _arithmetic(f"Bitwise{op}", g, a, b)


_ROWS: list[tuple[Callable[..., Value], str | None, tuple[object, ...]]] = [
    (_arithmetic, "Add", (operator.add,)),
    (_arithmetic, "Sub", (operator.sub,)),
    (_arithmetic, "Mul", (operator.mul,)),
    (_arithmetic, "Mod", (operator.mod,)),
    (_arithmetic, "Neg", (operator.neg,)),
    (_arithmetic, "Identity", (operator.pos,)),
    (_arithmetic, "Abs", (operator.abs, abs)),
    (_arithmetic, "Min", (torch.sym_min, min)),
    (_arithmetic, "Max", (torch.sym_max, max)),
    (_comparison, "Equal", (operator.eq,)),
    (_comparison, "Less", (operator.lt,)),
    (_comparison, "LessOrEqual", (operator.le,)),
    (_comparison, "Greater", (operator.gt,)),
    (_comparison, "GreaterOrEqual", (operator.ge,)),
    (_rounding, "Floor", (math.floor,)),
    (_rounding, "Ceil", (math.ceil,)),
    (_rounding, "Round", (round,)),
    (_rounding, None, (math.trunc, torch.sym_int)),
    (_bitwise, "And", (operator.and_,)),
    (_bitwise, "Or", (operator.or_,)),
]
for _function, _op, _targets in _ROWS:
    converts(*_targets)(functools.partial(_function, _op))


@converts(operator.floordiv)
def floor_quotient(g: Graph, a: Any, b: Any) -> Value:
    x, y = _promoted(g, a, b)
    return x // y


@converts(operator.truediv)
def quotient(g: Graph, a: Any, b: Any) -> Value:
    return to_float(g, a).apply("Div", b)


@converts(operator.pow)
def power(g: Graph, a: Any, b: Any) -> Value:
    return _arithmetic("Pow", g, to_float(g, a) if isinstance(b, int) and b < 0 else a, b)


@converts(torch.sym_float)
def to_float(g: Graph, number: Any) -> Value:
    return _promoted(g, number, 0.0)[0]


@converts(torch._sym_sqrt, math.sqrt)  # type: ignore[attr-defined]
def root(g: Graph, number: Any) -> Value:
    return to_float(g, number).apply("Sqrt")


@converts(operator.ne)
def unequal(g: Graph, a: Any, b: Any) -> Value:
    return _comparison("Equal", g, a, b).apply("Not")


@converts(torch.sym_not, operator.not_)
def negation(g: Graph, truth: Any) -> Value:
    return g.operand(truth, torch.bool).apply("Not")


@converts(torch.sym_ite)
def choice(g: Graph, truth: Any, yes: Any, no: Any) -> Value:
    yes, no = _promoted(g, yes, no)
    return g.where(g.operand(truth, torch.bool), yes, no, yes.dtype)


@converts(torch.sym_sum)
def total(g: Graph, terms: list[Any]) -> Value:
    return _arithmetic("Sum", g, *terms)


@converts(aten.sym_size.int)
def size(g: Graph, x: Value, dim: int) -> Size:
    return x.size(dim)


@converts(aten.sym_numel.default)
def element_count(g: Graph, x: Value) -> Value:
    return g.op("Size", x, dtype=torch.int64)


@converts(aten._local_scalar_dense.default, aten.item.default)
def item(g: Graph, x: Value) -> Value:
    return g.reshape(x, [])
