"""Converting an fx graph, node by node."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from ..._library import MAX_RANK
from .decompose import decompose
from .graph import SMALL_CONSTANT, Graph, Unsupported, Value, check_dtype, refuse_unless
from .table import CONVERTERS, aten, call_converter
from .writes import first_shared_write, is_write, pure_twin

_MAX_DEPTH = 16  # of decompositions within decompositions
_NUMBER_TYPES = {torch.SymInt: torch.int64, torch.SymFloat: torch.float64, torch.SymBool: torch.bool}
# Regions that only set a mode, with the place of their body among the arguments. Its operands follow.
_REGIONS = {"wrap_with_set_grad_enabled": 1, "wrap_with_autocast": 4}
# Their constant results may be far larger than their operands.
_REPEATS = {aten.expand.default, aten.expand_as.default, aten.broadcast_to.default}


def dtype_of(meta: Any) -> torch.dtype:
    return meta.dtype if isinstance(meta, Tensor) else _NUMBER_TYPES[type(meta)]


def check_type_and_rank(meta: Any) -> None:
    check_dtype(dtype_of(meta))
    refuse_unless(getattr(meta, "ndim", 0) <= MAX_RANK, f"it has more than {MAX_RANK} dimensions")


def meta_of(node: fx.Node) -> Any:
    return node.meta.get("val", node.meta.get("example_value"))


def as_constant(graph: Graph, given: Any, meta: Any = None) -> Any:
    """Real tensors become constants, and all else stays as it is."""
    if not isinstance(given, Tensor):
        return given
    refuse_unless(
        given.layout is torch.strided and not isinstance(given, FakeTensor), "a constant has no data"
    )
    with _disable_current_modes():
        value = graph.constant(given.detach().cpu())
    value.meta = value.meta if meta is None else meta
    return value


def _is_foldable(target: Any, args: Any, kwargs: Any, meta: Any) -> bool:
    if not isinstance(target, OpOverload) or torch.Tag.nondeterministic_seeded in target.tags:
        return False
    if target in _REPEATS and not statically_known_true(meta.numel() <= SMALL_CONSTANT):
        return False
    return all(leaf.data is not None for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Value))


def _fold(graph: Graph, target: Any, args: Any, kwargs: Any) -> Any:
    """PyTorch computes what follows from constants alone, such as a weight norm."""
    args, kwargs = tree_map_only(Value, lambda value: value.data, (args, kwargs))
    args, kwargs = tree_map_only(torch.device, lambda _: torch.device("cpu"), (args, kwargs))
    with _disable_current_modes(), torch.no_grad():
        return tree_map_only(Tensor, graph.constant, target(*args, **kwargs))


def _described(graph: Graph, result: Any, meta: Any) -> Any:
    """Gives a converter's result the type that PyTorch says it has, and PyTorch's description."""
    if isinstance(meta, list | tuple):
        results = result if isinstance(result, list | tuple) else [result]
        described = [_described(graph, *pair) for pair in zip(results, meta, strict=False)]
        return described + [None] * (len(meta) - len(described))
    if not isinstance(result, Value) or not isinstance(meta, (Tensor, *_NUMBER_TYPES)):
        return result
    if result.data is None:
        check_type_and_rank(meta)
    if result.data is not None and result.dtype != dtype_of(meta):
        result = graph.constant(result.data.to(dtype_of(meta)))
    result = result.to(dtype_of(meta))
    return Value(graph, result.name, result.dtype, meta, result.data)


def _expand(graph: Graph, target: Any, args: Any, kwargs: Any, depth: int) -> list[Any]:
    refuse_unless(depth < _MAX_DEPTH, "anyshape lacks this operator")
    body, operands = decompose(target, args, kwargs)
    refuse_unless(all(node.target != target for node in body.graph.nodes), "anyshape lacks this operator")
    return walk(graph, body, operands, depth + 1)


def convert_node(graph: Graph, node: fx.Node, args: Any, kwargs: Any, depth: int = 0) -> Any:
    """A Value, a number or a list of them. An output that the converter does not give is None."""
    target, meta = node.target, meta_of(node)
    if target is operator.getitem:
        refuse_unless(args[0][args[1]] is not None, f"output {args[1]} of {node.args[0]} is not supported")
        return _described(graph, args[0][args[1]], meta)
    if (place := _REGIONS.get(getattr(target, "__name__", ""))) is not None:
        return walk(graph, args[place], args[place + 1 :], depth + 1)
    if is_write(node):
        target = pure_twin(target)
        refuse_unless(target, "it writes to its argument")
    graph.result = meta
    if _is_foldable(target, args, kwargs, meta):
        result = _fold(graph, target, args, kwargs)
    elif target in CONVERTERS:
        result = call_converter(graph, target, args, kwargs)
    else:
        result = _expand(graph, target, args, kwargs, depth)
        result = result if isinstance(meta, list | tuple) else result[0]
    return _described(graph, result, meta)


def _needed_nodes(graph: fx.Graph) -> list[fx.Node]:
    needed = set()
    for node in reversed(graph.nodes):
        if node.op == "output" or any(user in needed for user in node.users):
            needed.add(node)
    return [node for node in graph.nodes if node in needed]


class Refusal(Unsupported):
    """A refusal with its node, which is one of the outermost graph."""

    def __init__(self, node: fx.Node, reason: str) -> None:
        super().__init__(reason)
        self.node = node


def walk(graph: Graph, module: fx.GraphModule, operands: Sequence[Any], depth: int = 0) -> list[Any]:
    """Converts the nodes that the outputs need, given the placeholders' values. Gives the flat outputs."""
    if write := first_shared_write(module.graph):
        raise Refusal(write, "it writes to a tensor that others share")
    values = dict(zip(module.graph.find_nodes(op="placeholder"), operands, strict=True))
    for node in _needed_nodes(module.graph):
        graph.origin = graph.origin if depth else node.name
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
        try:
            if node.op == "get_attr":
                values[node] = as_constant(
                    graph, operator.attrgetter(str(node.target))(module), meta_of(node)
                )
            elif node.op not in ("placeholder", "output"):
                values[node] = convert_node(graph, node, args, kwargs, depth)
        except Unsupported as refusal:
            is_inner = depth > 0 and not isinstance(refusal, Refusal)
            raise Refusal(node, f"in {node.target}: {refusal}" if is_inner else str(refusal)) from refusal
    outputs: list[Any] = tree_leaves(args)
    return outputs
