"""Sizes in a traced graph: numbers with a symbolic expression, and with the example's value as a hint."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols
from torch.utils._pytree import tree_leaves
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from ..aten.table import SIZE_READERS

NUMBERS = int, float, torch.SymInt, torch.SymFloat, torch.SymBool


def value_of(node: fx.Node) -> Any:
    return node.meta.get("val")


def tensors_of(node: fx.Node) -> list[Tensor]:
    return [x for x in tree_leaves(value_of(node)) if isinstance(x, Tensor)]


def expression(number: Any) -> Any:
    """None unless it is an integer that changes."""
    return number.node.expr if isinstance(number, torch.SymInt) and not number.node.expr.is_number else None


def free_lengths(node: fx.Node) -> Iterator[tuple[Any, int]]:
    """The expressions of a tensor's lengths that change, each with its dimension."""
    shape = value_of(node).shape if isinstance(value_of(node), Tensor) else ()
    return ((expression(n), dimension) for dimension, n in enumerate(shape) if expression(n) is not None)


def depends_on_data(node: fx.Node) -> bool:
    leaves = tree_leaves(value_of(node))
    return any(has_free_unbacked_symbols(x) for x in leaves if isinstance(x, (Tensor, *NUMBERS[2:])))


def _hints(numbers: Any) -> list[int]:
    return [number if isinstance(number, int) else number.node.hint for number in numbers]


def memory_order(x: Tensor) -> list[int] | None:
    """Its dimensions from the outermost to the innermost, or None if it has gaps or repeats."""
    shape, strides = _hints(x.shape), _hints(x.stride())
    order = sorted(range(x.ndim), key=lambda d: (-strides[d], shape[d] == 1))
    step = 1
    for dimension in reversed(order):
        if shape[dimension] > 1 and strides[dimension] != step:
            return None
        step *= max(shape[dimension], 1)
    return order


def compute_from_inputs(graph: fx.Graph) -> None:
    """Replaces each reading of a tensor's size by arithmetic on the sizes that the graph takes as inputs.

    A tensor inside a network would otherwise have to be stored, only for PyTorch to ask for its size.
    """
    tracer = fx.proxy.GraphAppendingTracer(graph)
    inputs = {
        expression(value_of(node)): fx.Proxy(node, tracer) for node in graph.find_nodes(op="placeholder")
    }
    for node in [node for node in graph.nodes if node.target in SIZE_READERS]:
        wanted = expression(value_of(node))
        if wanted is not None and wanted.free_symbols <= inputs.keys():
            last = node.prev
            with graph.inserting_before(node):
                result = sympy_interp(PythonReferenceAnalysis, inputs, wanted)
            while (last := last.next) is not node:
                last.meta["val"] = last.target(*fx.node.map_arg(last.args, value_of))
            node.replace_all_uses_with(result.node)
            graph.erase_node(node)
