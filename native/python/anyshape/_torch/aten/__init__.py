"""Imports a graph of ATen's operators, with PyTorch's own meaning. docs/pytorch.md is the guide.

The graph's nodes have fake tensors or symbolic numbers as `meta["val"]`. It may come from `torch.export` or
from AOTAutograd, and is best left undecomposed: what has no converter is decomposed here. Converting may add
guards to the graph's ShapeEnv, and the network is right wherever all of them hold.

To add an operator, write a converter in one of the files in `converters/`: table.py says how.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from ..._handles import Network, Precision
from ..._library import Error
from . import converters as converters
from .graph import Graph, Unsupported, Value, refuse_unless
from .network import Input, build
from .walk import Refusal, as_constant, check_type_and_rank, convert_node, dtype_of, meta_of, walk

__all__ = ["Graph", "Input", "build", "convert", "place_of", "to_network", "why_unsupported"]

_DESCRIPTIONS = (Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)


def place_of(node: fx.Node) -> str:
    """The innermost line of the user's that led to the node, if the trace kept that."""
    frames = [line.split('"')[1:] for line in (node.stack_trace or "").splitlines() if 'File "' in line]
    own = [frame for frame in frames if "/torch/" not in frame[0] and "/_torch/" not in frame[0]]
    return f"{Path(own[-1][0]).name}{own[-1][1].partition(', in ')[0]}" if own else ""


def _operand(graph: Graph, given: Any, meta: Any) -> Any:
    if not isinstance(given, Input):
        return as_constant(graph, given, meta)
    value = Value(graph, given.name, given.dtype, meta)
    if not isinstance(meta, Tensor):
        graph.require(value, "at_least", 0, "an integer input must not be negative")  # so it is an axis
    return value


def convert(module: fx.GraphModule, arguments: Sequence[Any]) -> Graph:
    """`arguments` has an Input, a real tensor or a number for each placeholder. The last two are constants.

    A refusal is an Error with the code "unsupported", whose `path` is the node's name.
    """
    graph = Graph()
    placeholders = module.graph.find_nodes(op="placeholder")
    try:
        with _disable_current_modes():
            operands = [
                _operand(graph, a, meta_of(node)) for a, node in zip(arguments, placeholders, strict=True)
            ]
            for output in walk(graph, module, operands):
                refuse_unless(
                    isinstance(output, Value | int | float), "it must return only tensors and numbers"
                )
                dtype = torch.float64 if isinstance(output, float) else getattr(output, "dtype", torch.int64)
                graph.add_output(graph.operand(output, dtype))
    except Refusal as refusal:
        node = refusal.node
        where = f" ({place})" if (place := place_of(node)) else ""
        raise Error("unsupported", node.name, f'{node.target} at "{node.name}"{where}: {refusal}') from None
    except Unsupported as refusal:
        raise Error("unsupported", "module", str(refusal)) from None
    return graph


def to_network(
    module: fx.GraphModule, arguments: Sequence[Any], precision: Precision, name: str = "network"
) -> Network:
    """As `convert`. The network's inputs are the Inputs among the arguments, and it has the flat outputs.

    An Input for a SymInt steers the network: a call gives it as a plain integer, and it is an axis.
    The library may still refuse a node that `why_unsupported` admits. The Error's `path` then names it too.
    The network keeps no second copy of the weights, so it cannot be saved.
    """
    inputs = [argument for argument in arguments if isinstance(argument, Input)]
    return build(name, inputs, [convert(module, arguments)], precision, drops_model=True)


def why_unsupported(node: fx.Node) -> str | None:
    """None if the node can be converted, whatever its operands hold. It must write to no shared tensor."""
    if node.op != "call_function":
        return None if node.op in ("placeholder", "get_attr", "output") else "it is no ATen operator"
    graph = Graph()

    def stand_in(meta: Any) -> Value:
        check_type_and_rank(meta)
        return Value(graph, "operand", dtype_of(meta), meta)

    def operand(source: fx.Node) -> Any:
        if source.op == "get_attr" and meta_of(source) is None:
            return as_constant(graph, getattr(source.graph.owning_module, str(source.target)))
        return tree_map_only(_DESCRIPTIONS, stand_in, meta_of(source))

    try:
        with _disable_current_modes():
            args, kwargs = fx.node.map_arg((node.args, node.kwargs), operand)
            result = convert_node(graph, node, args, kwargs)
    except Unsupported as refusal:
        return str(refusal)
    places = [
        user.args[1] for user in node.users if user.users and isinstance(result, list) and user.op != "output"
    ]
    lacking = [place for place in places if isinstance(place, int) and result[place] is None]
    return f"its output {lacking[0]} is not supported" if lacking else None
