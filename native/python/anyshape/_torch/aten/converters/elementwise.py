"""Operators that work element by element. Operands take the type that PyTorch promotes them to."""

import functools
import math
from typing import Any

import torch

from ..graph import Graph, Value, fixed, refuse_unless
from ..table import aten, converts, prims


def _typed(g: Graph, operand: Any) -> Value:
    return g.operand(operand, g.result.dtype)


def _joint_type(a: Any, b: Any) -> torch.dtype:
    def described(x: Any) -> Any:
        if not isinstance(x, Value):
            return x
        if isinstance(x.meta, torch.Tensor):
            return torch.empty([1] * min(x.rank, 1), dtype=x.dtype, device="meta")
        return 0.0 if x.dtype.is_floating_point else False if x.dtype == torch.bool else 0

    return torch.result_type(described(a), described(b))


def _unary(op: str, g: Graph, x: Value) -> Value:
    return _typed(g, x).apply(op)


def _binary(op: str, g: Graph, a: Any, b: Any) -> Value:
    return _typed(g, a).apply(op, b)


def _rounding(op: str, g: Graph, x: Value) -> Value:
    return x.apply(op) if x.dtype.is_floating_point else x


def _comparison(op: str, g: Graph, a: Any, b: Any) -> Value:
    return g.operand(a, _joint_type(a, b)).compare(op, b)


def _bitwise(op: str, g: Graph, a: Any, b: Any) -> Value:
    return _binary(op if g.result.dtype == torch.bool else f"Bitwise{op}", g, a, b)


# For each kind of converter, PyTorch's names and ONNX's.
_ROWS: dict[Any, str] = {
    _unary: "abs:Abs neg:Neg sign:Sign sgn:Sign reciprocal:Reciprocal sqrt:Sqrt exp:Exp log:Log erf:Erf "
    "sin:Sin cos:Cos tan:Tan asin:Asin acos:Acos atan:Atan sinh:Sinh cosh:Cosh tanh:Tanh asinh:Asinh "
    "acosh:Acosh atanh:Atanh relu:Relu sigmoid:Sigmoid hardswish:HardSwish mish:Mish selu:Selu silu:Swish "
    "logical_not:Not",
    _binary: "mul:Mul true_divide:Div pow:Pow minimum:Min maximum:Max remainder:Mod "
    "logical_and:And logical_or:Or logical_xor:Xor",
    _rounding: "floor:Floor ceil:Ceil round:Round",
    _comparison: "eq:Equal lt:Less le:LessOrEqual gt:Greater ge:GreaterOrEqual",
    _bitwise: "bitwise_and:And bitwise_or:Or bitwise_xor:Xor __and__:And __or__:Or __xor__:Xor",
}
for _function, _pairs in _ROWS.items():
    for _name, _op in (pair.split(":") for pair in _pairs.split()):
        converts(getattr(aten, _name))(functools.partial(_function, _op))


def _scaled(g: Graph, x: Any, factor: Any) -> Value:
    return _typed(g, x) if factor == 1 else _typed(g, x) * factor


@converts(aten.add.Tensor, aten.add.Scalar)
def add(g: Graph, a: Any, b: Any, *, alpha: Any) -> Value:
    return _typed(g, a).apply("Or" if g.result.dtype == torch.bool else "Add", _scaled(g, b, alpha))


@converts(aten.sub.Tensor, aten.sub.Scalar)
def subtract(g: Graph, a: Any, b: Any, *, alpha: Any) -> Value:
    return _typed(g, a) - _scaled(g, b, alpha)


@converts(aten.rsub.Tensor, aten.rsub.Scalar)
def subtract_from(g: Graph, a: Any, b: Any, *, alpha: Any) -> Value:
    return subtract(g, b, a, alpha=alpha)


@converts(aten.div.Tensor, aten.div.Scalar, aten.div.Tensor_mode, aten.div.Scalar_mode)
def divide(g: Graph, a: Any, b: Any, *, rounding_mode: str | None = None) -> Value:
    x, y = _typed(g, a), _typed(g, b)
    if rounding_mode == "floor":
        return x // y
    return truncate(g, x / y) if rounding_mode else x / y


@converts(aten.floor_divide)
def floor_divide(g: Graph, a: Any, b: Any) -> Value:
    return divide(g, a, b, rounding_mode="floor")


@converts(aten.fmod)
def truncated_remainder(g: Graph, a: Any, b: Any) -> Value:
    return _typed(g, a).apply("Mod", b, fmod=1)


@converts(aten.trunc)
def truncate(g: Graph, x: Value) -> Value:
    return x.apply("Sign") * x.apply("Abs").apply("Floor") if x.dtype.is_floating_point else x


@converts(aten.rsqrt)
def inverse_root(g: Graph, x: Value) -> Value:
    return _typed(g, x).apply("Sqrt").apply("Reciprocal")


@converts(aten.square)
def square(g: Graph, x: Value) -> Value:
    return _typed(g, x) * x


def _logarithm(base: int, g: Graph, x: Value) -> Value:
    return _typed(g, x).apply("Log") / math.log(base)


converts(aten.log2)(functools.partial(_logarithm, 2))
converts(aten.log10)(functools.partial(_logarithm, 10))


@converts(aten.exp2)
def power_of_two(g: Graph, x: Value) -> Value:
    return _typed(g, 2).apply("Pow", x)


@converts(aten.log1p)
def log_of_one_plus(g: Graph, x: Value) -> Value:
    """Near 0, where 1 + x would lose the digits of x, it is 2 atanh(x / (2 + x))."""
    x = _typed(g, x)
    near = (x / (x + 2)).apply("Atanh") * 2
    return g.where(x.apply("Abs").compare("Less", 0.5), near, (x + 1).apply("Log"), x.dtype)


@converts(aten.expm1)
def exp_minus_one(g: Graph, x: Value) -> Value:
    """exp(x) - 1 would lose the digits of a small x."""
    x = _typed(g, x)
    return (x * 0.5).apply("Tanh") * (x.apply("Exp") + 1)


@converts(aten.erfc)
def complementary_erf(g: Graph, x: Value) -> Value:
    return 1 - _typed(g, x).apply("Erf")


@converts(aten.atan2)
def angle(g: Graph, y: Value, x: Value) -> Value:
    y, x = _typed(g, y), _typed(g, x)

    def is_negative(z: Value) -> Value:
        return (z + z.apply("Reciprocal")).compare("Less", 0)  # so is -0

    half_turn = g.where(is_negative(y), -math.pi, math.pi, y.dtype)
    is_origin = y.compare("Equal", 0).apply("And", x.compare("Equal", 0))
    slope = g.where(is_origin, 0, y / x, y.dtype)
    return slope.apply("Atan") + g.where(is_negative(x), half_turn, 0, y.dtype)


@converts(aten.ne)
def unequal(g: Graph, a: Any, b: Any) -> Value:
    return _comparison("Equal", g, a, b).apply("Not")


@converts(aten.bitwise_not)
def invert(g: Graph, x: Value) -> Value:
    return x.apply("Not" if x.dtype == torch.bool else "BitwiseNot")


@converts(aten.isnan)
def is_nan(g: Graph, x: Value) -> Value:
    return g.op("IsNaN", x if x.dtype.is_floating_point else x.to(torch.float32), dtype=torch.bool)


@converts(aten.isinf)
def is_infinite(g: Graph, x: Value) -> Value:
    return g.op("IsInf", x, dtype=torch.bool)


@converts(aten.where.self, aten.where.ScalarSelf, aten.where.ScalarOther, aten.where.Scalar)
def where(g: Graph, condition: Value, yes: Any, no: Any) -> Value:
    return g.where(condition.to(torch.bool), yes, no, g.result.dtype)


@converts(aten.masked_fill)
def masked_fill(g: Graph, x: Value, mask: Value, value: Any) -> Value:
    return where(g, mask, value, x)


@converts(aten.clamp, aten.clip, aten.hardtanh)
def clamp(g: Graph, x: Value, low: Any, high: Any) -> Value:
    return g.op("Clip", _typed(g, x), *(None if bound is None else _typed(g, bound) for bound in (low, high)))


@converts(aten.clamp_min)
def clamp_min(g: Graph, x: Value, low: Any) -> Value:
    return clamp(g, x, low, None)


@converts(aten.clamp_max)
def clamp_max(g: Graph, x: Value, high: Any) -> Value:
    return clamp(g, x, None, high)


@converts(aten.relu6)
def relu6(g: Graph, x: Value) -> Value:
    return clamp(g, x, 0, 6)


@converts(aten.leaky_relu)
def leaky_relu(g: Graph, x: Value, slope: float) -> Value:
    return x.apply("LeakyRelu", alpha=float(fixed(slope, "slope")))


@converts(aten.prelu)
def prelu(g: Graph, x: Value, slopes: Value) -> Value:
    return x.apply("PRelu", g.reshape(slopes, [-1] + [1] * (x.rank - 2) if x.rank > 1 else []))


@converts(aten._prelu_kernel)
def prelu_of_shaped_slopes(g: Graph, x: Value, slopes: Value) -> Value:
    return x.apply("PRelu", slopes)


@converts(aten.elu)
def elu(g: Graph, x: Value, alpha: float, scale: float, input_scale: float) -> Value:
    refuse_unless(fixed(input_scale, "scale") > 0, "its input_scale is not above 0")
    unscaled = _scaled(g, x, input_scale).apply("Elu", alpha=float(fixed(alpha, "alpha") * input_scale))
    return _scaled(g, unscaled, scale / input_scale)


@converts(aten.celu)
def celu(g: Graph, x: Value, alpha: float) -> Value:
    return x.apply("Celu", alpha=float(fixed(alpha, "alpha")))


@converts(aten.gelu)
def gelu(g: Graph, x: Value, *, approximate: str) -> Value:
    return x.apply("Gelu", approximate=approximate)


@converts(aten.hardsigmoid)
def hard_sigmoid(g: Graph, x: Value) -> Value:
    return x.apply("HardSigmoid", alpha=1 / 6, beta=0.5)


@converts(aten.softplus)
def softplus(g: Graph, x: Value, beta: float, threshold: float) -> Value:
    scaled = _scaled(g, x, beta)
    smooth = _scaled(g, scaled.apply("Softplus"), 1 / fixed(beta, "beta"))
    if fixed(threshold, "threshold") >= 20:  # from there on the two are equal in f32
        return smooth
    return g.where(scaled.compare("Greater", threshold), x, smooth, x.dtype)


@converts(aten.log_sigmoid, aten.log_sigmoid_forward)
def log_sigmoid(g: Graph, x: Value) -> Value:
    return -(-x).apply("Softplus")


@converts(
    aten.dropout, aten.feature_dropout, aten.alpha_dropout, aten.feature_alpha_dropout, aten.native_dropout
)
def dropout(g: Graph, x: Value, share: float, is_training: bool | None) -> Value:
    refuse_unless(is_training is False or share == 0, "it is in training mode")
    return x


@converts(aten.clone, aten.contiguous, aten.detach, aten.alias, aten.lift_fresh_copy, aten.lift_fresh)
@converts(aten.resolve_conj, aten.resolve_neg, aten.positive)
def same(g: Graph, x: Value) -> Value:
    return x


@converts(aten.to.dtype, aten.to.device, aten.to.dtype_layout, aten._to_copy, prims.convert_element_type)
def cast(g: Graph, x: Value, *, dtype: object, copy: bool = False) -> Value:
    return _typed(g, x)


@converts(aten.to.other, aten.type_as)
def cast_like(g: Graph, x: Value, other: Value, *, copy: bool = False) -> Value:
    return _typed(g, x)
