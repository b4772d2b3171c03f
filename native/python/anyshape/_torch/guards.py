"""Holding each call of an exported network to the conditions of its export."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from .._handles import Ranges, Shape
from .._library import Error
from .conditions import Condition, InSingle, Printer, single


def _always_holds(predicate: Any, bounds: dict[Any, Any]) -> bool:
    """By interval arithmetic, so False may only mean that it cannot tell."""
    if predicate.has(InSingle):
        return False
    try:
        return bound_sympy(predicate, bounds).lower is sympy.true
    except (AssertionError, KeyError, NotImplementedError, TypeError):
        return False


class Guards:
    """`axes` are the network's, in its order, and `symbols` gives the axis of each of PyTorch's symbols.

    `output_shapes` are PyTorch's, in those symbols.
    """

    def __init__(
        self,
        conditions: Sequence[Condition],
        output_shapes: Sequence[Sequence[Any]],
        symbols: Mapping[Any, str],
        axes: Sequence[str],
        ranges: Ranges,
    ) -> None:
        used = [condition.predicate for condition in conditions] + [n for s in output_shapes for n in s]
        if any(not expression.free_symbols <= symbols.keys() for expression in used):
            raise Error("unsupported", "module", "the module has sizes that depend on the values of tensors")
        self._axes = axes
        self._conditions = conditions
        self._words = Printer(symbols)
        code = Printer({symbol: f"a{axes.index(name)}" for symbol, name in symbols.items()}).doprint
        tests = [f"({code(condition.predicate)})" for condition in conditions]
        self._tests = [*map(self._function, tests)]
        self._output_shapes = self._function(
            "[" + "".join(f"({''.join(f'{code(n)}, ' for n in shape)}), " for shape in output_shapes) + "]"
        )

        # A deep network has hundreds of conditions, and nearly all of them hold throughout the ranges.
        bounds = {symbol: ValueRanges(*ranges[name]) for symbol, name in symbols.items()}
        within = [f"{ranges[name][0]} <= a{index} <= {ranges[name][1]}" for index, name in enumerate(axes)]
        undecided = [
            t for t, c in zip(tests, conditions, strict=True) if not _always_holds(c.predicate, bounds)
        ]
        self._quick_test = self._function(" and ".join([*within, *undecided]) or "True")
        self.broken = functools.lru_cache(maxsize=4096)(self._broken)

    def _function(self, body: str) -> Callable[..., Any]:
        """The body is made of numbers, operators and a0, a1 and so on: no name of the user's is in it."""
        arguments = ", ".join(f"a{index}" for index in range(len(self._axes)))
        function: Callable[..., Any] = eval(f"lambda {arguments}: {body}", {**SYMPY_INTERP, "single": single})
        return function

    def _broken(self, sizes: Shape) -> Condition | None:
        """The first condition that the sizes break. Later ones may divide by what it keeps above zero."""
        if self._quick_test(*sizes):
            return None
        return next(
            (c for c, test in zip(self._conditions, self._tests, strict=True) if not test(*sizes)), None
        )

    def explain(self, sizes: Shape) -> str:
        """For sizes that break a condition."""
        condition = self.broken(sizes)
        assert condition
        return (
            f"the module's export does not hold at {self._describe(sizes)}: it needs "
            f"{self._words.doprint(condition.predicate)} ({condition.reason})"
        )

    def _describe(self, sizes: Shape) -> str:
        return (
            ", ".join(f"{name} = {size}" for name, size in zip(self._axes, sizes, strict=True)) or "its size"
        )

    def check(self, sizes: Shape, output_shapes: list[Shape]) -> None:
        """Refuses a call for which the network, which gives these shapes, is not the module."""
        if self.broken(sizes):
            raise Error("invalid_size", "", self.explain(sizes))
        if output_shapes != (wanted := self._output_shapes(*sizes)):
            message = (
                f"at {self._describe(sizes)} the module gives the shapes {wanted}, its export {output_shapes}"
            )
            raise Error("invalid_size", "", message)
