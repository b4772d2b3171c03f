"""What the sizes of a call must meet for an exported graph to compute what its module does."""

import itertools
import math
import operator
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import sympy
import torch
from torch import fx
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves
from torch.utils._sympy.functions import CeilToInt, FloatTrueDiv, FloorToInt, RoundToInt, TruncToInt
from torch.utils._sympy.printers import PythonPrinter

aten = torch.ops.aten

_SQUEEZES = (aten.squeeze, aten.squeeze_, aten.squeeze_copy)
_NEAREST = (aten.upsample_nearest1d.vec, aten.upsample_nearest2d.vec, aten.upsample_nearest3d.vec)
_RESIZES = (*_NEAREST, aten.upsample_bilinear2d.vec, aten.upsample_trilinear3d.vec)
_ARITHMETIC: dict[Any, Any] = {
    operator.add: operator.add,
    operator.sub: operator.sub,
    operator.mul: operator.mul,
    operator.truediv: FloatTrueDiv,
}
_ROUNDINGS: dict[Any, Any] = {
    math.ceil: CeilToInt,
    math.floor: FloorToInt,
    math.trunc: TruncToInt,
    torch.sym_int: TruncToInt,
    round: RoundToInt,
}


class Condition(NamedTuple):
    """A SymPy predicate over PyTorch's symbols for sizes, and where it comes from."""

    predicate: Any
    reason: str


class InSingle(sympy.Function):  # type: ignore[misc]
    """Its argument rounded to f32."""

    is_real = True


def single(value: float) -> float:
    """What a Printer writes for InSingle."""
    return float(numpy.float32(value))


class Printer(PythonPrinter):
    """Writes an expression as Python, with the given names for its symbols."""

    def __init__(self, names: Mapping[Any, str]) -> None:
        super().__init__()
        self._names = names

    def _print_Symbol(self, symbol: Any) -> str:
        return self._names[symbol]

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_ToFloat(self, call: Any) -> str:
        return f"float({self._print(call.args[0])})"

    def _print_Not(self, call: Any) -> str:
        return f"(not ({self._print(call.args[0])}))"

    def _print_InSingle(self, call: Any) -> str:
        return f"single({self._print(call.args[0])})"


def expression(size: Any) -> Any:
    return sympy.Integer(size) if isinstance(size, int) else size.node.expr


def shape_of(node: Any) -> list[Any]:
    return [expression(size) for size in node.meta["val"].shape]


def _recorded(shape_env: Any) -> Iterator[Condition]:
    """The guards and assertions of both exports, and the equalities and bounds solved from them."""
    for guard in shape_env.guards:
        frame = guard.sloc.framework_loc
        place = f"{Path(frame.filename).name}:{frame.lineno}" if hasattr(frame, "filename") else "PyTorch"
        yield Condition(guard.expr, f"the branch that the example takes in {place}")
    for assertion in itertools.chain(*shape_env.deferred_runtime_asserts.values()):
        yield Condition(assertion.expr, "an assertion of the export")
    for symbol, value in shape_env.replacements.items():
        yield Condition(sympy.Eq(symbol, value, evaluate=False), "an equality that the export relies on")
    for symbol, bounds in shape_env.var_to_range.items():
        for compare, bound in (sympy.Ge, bounds.lower), (sympy.Le, bounds.upper):
            if isinstance(bound, sympy.Integer) and bound != 0:
                yield Condition(compare(symbol, bound, evaluate=False), "a bound that the export relies on")


def _of_squeeze(node: fx.Node) -> Iterator[Condition]:
    """An export keeps a dimension that may change, and records no guard."""
    shape = shape_of(node.args[0])
    given = tree_leaves([node.args[1:], node.kwargs])
    for dimension in given if given and shape else range(len(shape)):
        if shape[dimension].free_symbols:
            yield Condition(sympy.Ne(shape[dimension], 1), "squeeze would remove the dimension")


def _of_resize(node: fx.Node) -> Iterator[Condition]:
    """PyTorch disregards a scale that happens to keep a length, or in nearest mode to double it."""
    scales: Any = node.args[-1] or ()
    for before, after, scale in zip(shape_of(node.args[0])[2:], shape_of(node)[2:], scales, strict=False):
        for factor in (1, 2) if node.target in _NEAREST else (1,):
            if scale != factor:
                yield Condition(sympy.Ne(after, factor * before), f"PyTorch would not scale by {scale}")


def _as_exported(operand: Any) -> Any:
    """A float among sizes as the ONNX file computes it: node by node, each rounded to f32."""
    if not isinstance(operand, fx.Node):
        return InSingle(sympy.sympify(operand))
    value = operand.meta["val"]
    if isinstance(value, torch.SymFloat) and operand.target in _ARITHMETIC:
        return InSingle(_ARITHMETIC[operand.target](*map(_as_exported, operand.args)))
    return InSingle(value.node.expr if hasattr(value, "node") else sympy.sympify(value))


def _rounds_alike(size: Any, exported: Any) -> Condition:
    """90 * 0.7 is 63 in f32, but just below that in PyTorch's doubles."""
    equal = sympy.Eq(expression(size), exported, evaluate=False)
    return Condition(equal, "PyTorch's floating point rounds this size the other way")


def _of_rounding(node: fx.Node) -> Iterator[Condition]:
    value = node.meta.get("val")
    if isinstance(value, torch.SymInt) and node.target in _ROUNDINGS:
        yield _rounds_alike(value, _ROUNDINGS[node.target](_as_exported(node.args[0])))


def _of_scaled_lengths(node: fx.Node) -> Iterator[Condition]:
    scales: Any = node.args[-1] or ()
    for before, after, scale in zip(
        shape_of(node.args[0])[2:], node.meta["val"].shape[2:], scales, strict=False
    ):
        if not float(scale).is_integer():
            yield _rounds_alike(after, FloorToInt(InSingle(InSingle(before) * _as_exported(scale))))


def _of_nodes(program: ExportedProgram) -> Iterator[Condition]:
    for node in program.graph.nodes:
        if getattr(node.target, "overloadpacket", None) in _SQUEEZES:
            yield from _of_squeeze(node)
        if node.target in _RESIZES:
            yield from _of_resize(node)
        if re.fullmatch(r"aten\._?upsample_\w+\.vec", str(node.target)):
            yield from _of_scaled_lengths(node)
        yield from _of_rounding(node)


def find_conditions(shape_env: Any, *programs: ExportedProgram) -> list[Condition]:
    """Each one once. The programs are the stages of one export, which share `shape_env`."""
    reasons: dict[Any, str] = {}
    for predicate, reason in itertools.chain(_recorded(shape_env), *map(_of_nodes, programs)):
        if predicate is not sympy.true:
            reasons.setdefault(predicate, reason)
    return [*itertools.starmap(Condition, reasons.items())]
