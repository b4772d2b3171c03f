"""Operators that write to an argument. Most can be read as their twins that return a new tensor."""

import functools
from typing import Any

import torch
from torch import Tensor, fx
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves

from .table import SIZE_READERS, aten

_READ_NO_ELEMENTS = {*SIZE_READERS, aten._assert_tensor_metadata.default}


def is_write(node: fx.Node) -> bool:
    return isinstance(node.target, OpOverload) and node.target._schema.is_mutable


def _signature(overload: Any) -> list[tuple[str, bool]]:
    return [(str(argument.type), argument.kwarg_only) for argument in overload._schema.arguments]


@functools.cache
def pure_twin(target: Any) -> Any:
    """`aten.add.Tensor` for `aten.add_.Tensor`, or None."""
    name = target._schema.name.partition("::")[2]
    pure = "__" + name[3:] if name.startswith("__i") else name.removesuffix("_")
    packet = getattr(getattr(torch.ops, target.namespace), pure, None)
    overloads = [getattr(packet, overload) for overload in packet.overloads()] if packet else []
    twins = (o for o in overloads if not o._schema.is_mutable and _signature(o) == _signature(target))
    return next(twins, None)


def _storages(node: Any) -> set[int]:
    tensors = (x for x in tree_leaves(node.meta.get("val")) if isinstance(x, Tensor))
    return {x.untyped_storage()._cdata for x in tensors if x.layout is torch.strided}


def _hides_a_write(node: fx.Node) -> bool:
    if node.op != "get_attr":
        return False
    body = getattr(node.graph.owning_module, str(node.target), None)
    return isinstance(body, fx.GraphModule) and first_shared_write(body.graph) is not None


def first_shared_write(graph: fx.Graph) -> fx.Node | None:
    """A write that no pure twin can replace, as something sees it other than through the node's result."""
    nodes: list[fx.Node] = [*graph.nodes]
    if hidden := next(filter(_hides_a_write, nodes), None):
        return hidden
    if not any(map(is_write, nodes)):
        return None
    places = {node: place for place, node in enumerate(nodes)}
    last_reads: dict[int, int] = {}  # of each storage, through the nodes so far
    for place, node in enumerate(nodes):
        if is_write(node) and (
            pure_twin(node.target) is None or any(last_reads[s] > place for s in _storages(node.args[0]))
        ):
            return node
        reads = [places[user] for user in node.users if user.target not in _READ_NO_ELEMENTS]
        last = max(reads, default=0) if node.op == "call_function" else len(nodes)
        for storage in _storages(node):
            last_reads[storage] = max(last_reads.get(storage, 0), last)
    return None
