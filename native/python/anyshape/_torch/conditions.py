"""What the sizes of a call must meet for a trace to compute what its module does: PyTorch's guards."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import sympy
import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._sympy import functions

from .._library import Error
from .aten.graph import Graph, Value
from .aten.table import CONVERTERS
from .shape_rules import checks_of

_OF_THE_TRACE = "which its trace relies on"


class Condition(NamedTuple):
    """A SymPy predicate over symbols that are named after the axes, and where it comes from."""

    predicate: Any
    reason: str
    is_check: bool = False  # of an operator's arguments, so that it would raise an error


def _whole(rounding: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: numpy.asarray(rounding(x)).astype(numpy.int64)


# For each of SymPy's operations, the function on sizes that it is, and NumPy's if that takes no arrays.
_ROWS: list[tuple[tuple[Any, ...], Any, Any]] = [
    ((sympy.Add,), operator.add, None),
    ((sympy.Mul,), operator.mul, None),
    ((sympy.Pow, functions.PowByNatural, functions.FloatPow), operator.pow, None),
    ((functions.FloorDiv, functions.CleanDiv), operator.floordiv, None),
    ((sympy.Mod, functions.Mod, functions.PythonMod), operator.mod, None),
    ((functions.IntTrueDiv, functions.FloatTrueDiv), operator.truediv, None),
    ((sympy.Abs,), operator.abs, None),
    ((functions.Identity,), operator.pos, None),
    ((sympy.Min, functions.Min), torch.sym_min, numpy.minimum),
    ((sympy.Max, functions.Max), torch.sym_max, numpy.maximum),
    ((functions.ToFloat,), torch.sym_float, numpy.float64),
    ((functions.OpaqueUnaryFn_sqrt,), math.sqrt, numpy.sqrt),
    ((sympy.floor, functions.FloorToInt), math.floor, _whole(numpy.floor)),
    ((sympy.ceiling, functions.CeilToInt), math.ceil, _whole(numpy.ceil)),
    ((functions.TruncToInt,), math.trunc, _whole(numpy.trunc)),
    ((functions.RoundToInt,), round, _whole(numpy.rint)),
    ((sympy.Eq,), operator.eq, None),
    ((sympy.Ne,), operator.ne, None),
    ((sympy.Lt,), operator.lt, None),
    ((sympy.Le,), operator.le, None),
    ((sympy.Gt,), operator.gt, None),
    ((sympy.Ge,), operator.ge, None),
    ((sympy.And,), operator.and_, None),
    ((sympy.Or,), operator.or_, None),
    ((sympy.Not,), torch.sym_not, numpy.logical_not),
]
_ON_SIZES = {kind: function for kinds, function, _ in _ROWS for kind in kinds}
_ON_ARRAYS = {kind: own or function for kinds, function, own in _ROWS for kind in kinds}


def _evaluator(axes: Mapping[str, Any], functions: Mapping[Any, Callable[..., Any]]) -> Callable[[Any], Any]:
    @functools.cache
    def evaluate(expression: Any) -> Any:
        if expression.is_Symbol:
            return axes[expression.name]
        if expression.is_Number:
            return int(expression) if expression.is_Integer else float(expression)
        if expression in (sympy.true, sympy.false):
            return bool(expression)
        if type(expression) not in functions:
            raise Error(
                "unsupported", "module", f"the module branches on {expression}, which anyshape cannot compute"
            )
        function, operands = functions[type(expression)], [*map(evaluate, expression.args)]
        return function(*operands) if len(operands) == 1 else functools.reduce(function, operands)

    return evaluate


def first_broken(conditions: list[Condition], sizes: Mapping[str, Any], count: int) -> Any:
    """For each of so many sizes, given as an array for each axis, the place of a condition, or -1."""
    evaluate = _evaluator(sizes, _ON_ARRAYS)
    places = numpy.full(count, -1)
    with numpy.errstate(all="ignore"):  # a condition may divide by what an earlier one keeps above 0
        for place, condition in enumerate(conditions):
            places[(places < 0) & numpy.logical_not(evaluate(condition.predicate))] = place
    return places


def are_invalid(conditions: list[Condition], sizes: Mapping[str, Any], count: int) -> Any:
    """Where the first condition to break is a check that two lengths match, and neither could broadcast."""
    evaluate, broken = _evaluator(sizes, _ON_ARRAYS), first_broken(conditions, sizes, count)
    invalid = numpy.zeros(count, bool)
    for place in numpy.unique(broken[broken >= 0]):
        predicate, _, is_check = conditions[place]
        if is_check and isinstance(predicate, sympy.Eq):
            with numpy.errstate(all="ignore"):
                invalid |= (broken == place) & (evaluate(predicate.lhs) != 1) & (evaluate(predicate.rhs) != 1)
    return invalid


def add_rules(graph: Graph, conditions: list[Condition], axes: Mapping[str, Value]) -> None:
    """A comparison of integers stays one, so that the library's proofs can build on it."""
    evaluate = _evaluator(
        axes, {kind: functools.partial(CONVERTERS[f], graph) for kind, f in _ON_SIZES.items()}
    )
    for predicate, reason, _ in conditions:
        message = f"it was compiled for sizes with {predicate}, {reason}"
        sides = predicate.args if predicate.is_Relational else ()
        if not sides or not all(side.is_integer for side in sides) or isinstance(predicate, sympy.Ne):
            graph.require(evaluate(predicate), "equal", 1, message)
        elif isinstance(predicate, sympy.Eq):
            graph.require(evaluate(predicate.lhs), "equal", evaluate(predicate.rhs), message)
        else:
            margin = int(isinstance(predicate, sympy.Lt | sympy.Gt))
            graph.require(evaluate(predicate.gts), "at_least", evaluate(predicate.lts + margin), message)


def _reason(frame: Any) -> str:
    path = Path(getattr(frame, "filename", torch.__file__))
    is_internal = any(path.is_relative_to(Path(file).parent) for file in (torch.__file__, __file__))
    return _OF_THE_TRACE if is_internal else f"for a branch in {path.name}:{frame.lineno}"


def _recorded(shape_env: Any) -> Iterator[Condition]:
    """The guards and assertions, and the equalities and bounds that PyTorch has solved from them."""
    for guard in shape_env.guards:
        yield Condition(guard.expr, _reason(guard.sloc.framework_loc), guard.expr in checks_of(shape_env))
    for assertion in itertools.chain(*shape_env.deferred_runtime_asserts.values()):
        yield Condition(assertion.expr, "for an assertion")
    for symbol, value in shape_env.replacements.items():
        yield Condition(sympy.Eq(symbol, value, evaluate=False), _OF_THE_TRACE)
    for symbol, bounds in shape_env.var_to_range.items():
        for compare, bound in (sympy.Ge, bounds.lower), (sympy.Le, bounds.upper):
            if isinstance(bound, sympy.Integer) and bound != 0:
                yield Condition(compare(symbol, bound, evaluate=False), _OF_THE_TRACE)


def fixing(axis: str, length: int) -> Condition:
    return Condition(sympy.Eq(sympy.Symbol(axis, integer=True), length), _OF_THE_TRACE)


def find_conditions(shape_env: Any, axes: Mapping[Any, str]) -> list[Condition]:
    """Each one once. `axes` names PyTorch's symbols. Assertions on data are left out."""
    names = {symbol: sympy.Symbol(name, integer=symbol.is_integer) for symbol, name in axes.items()}
    # SymPy decides from a symbol's sign with no guard.
    signs = (sympy.Ge(name, 1) for symbol, name in names.items() if symbol.is_positive)
    found = {predicate: Condition(predicate, _OF_THE_TRACE) for predicate in signs}
    for condition in _recorded(shape_env):
        if condition.predicate.free_symbols <= names.keys():
            predicate = condition.predicate.xreplace(names)
            found.setdefault(predicate, condition._replace(predicate=predicate))
        elif not free_unbacked_symbols(condition.predicate):
            message = f"the module branches on {condition.predicate}, which has a size of no input"
            raise Error("unsupported", "module", message)
    return [condition for predicate, condition in found.items() if predicate is not sympy.true]
