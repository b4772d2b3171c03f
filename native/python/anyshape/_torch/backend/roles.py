"""Who runs each node of a graph."""

import operator
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, fx
from torch._ops import OpOverload

from ..._handles import Precision
from ..aten import why_unsupported
from ..aten.graph import PRECISIONS
from .sizes import NUMBERS, depends_on_data, free_lengths, memory_order, tensors_of, value_of

aten: Any = torch.ops.aten

_MATRIX_PRODUCTS = {aten.mm.default, aten.bmm.default, aten.addmm.default, aten.baddbmm.default}


def _is_attention(node: fx.Node) -> bool:
    return "scaled_dot_product" in str(node.target)


def _is_product(node: fx.Node) -> bool:
    return node.target is aten.convolution.default or node.target in _MATRIX_PRODUCTS or _is_attention(node)


def is_random(node: fx.Node) -> bool:
    if not isinstance(node.target, OpOverload) or torch.Tag.nondeterministic_seeded not in node.target.tags:
        return False
    given = dict(zip((a.name for a in node.target._schema.arguments), node.args, strict=False)) | node.kwargs
    return not _is_attention(node) or bool(given.get("dropout_p"))


def _is_view(node: fx.Node) -> bool:
    return node.target is aten._unsafe_view.default or getattr(node.target, "is_view", False)


def _commonest(nodes: list[fx.Node], attribute: str, allowed: Any) -> Any:
    """Among the results of convolutions and products, or if there are none, among all."""
    for chosen in filter(_is_product, nodes), nodes:
        found = (getattr(x, attribute) for node in chosen for x in tensors_of(node)[:1])
        if counts := Counter(filter(allowed, found)):
            return counts.most_common(1)[0][0]
    return None


def unsupported_nodes(graph: fx.Graph) -> dict[str, str]:
    """Reasons by node name. Asking may add guards on the sizes, so it must be done while PyTorch compiles."""

    def reason(node: fx.Node) -> str | None:
        if is_random(node):
            return "it draws from PyTorch's random numbers"
        if any(map(depends_on_data, [node, *node.all_input_nodes])):
            return "a size or a number depends on data"
        is_plain = isinstance(node.target, OpOverload) or node.target is operator.getitem
        if not is_plain and not isinstance(value_of(node), NUMBERS):
            return "it is no ATen operator"
        if value_of(node) is None and node.target is not operator.getitem:
            return "it gives no result"
        if any(x.layout is not torch.strided for n in [node, *node.all_input_nodes] for x in tensors_of(n)):
            return "it has a sparse tensor"
        return why_unsupported(node)

    return {node.name: why for node in graph.nodes if node.op == "call_function" and (why := reason(node))}


class Roles:
    """Each call is `left` to PyTorch, `ours`, or `shared`: repeated by everyone who needs its result.

    Sizes, views and what follows from weights alone are shared. So what passes between PyTorch and a session
    is always a tensor with memory of its own, and PyTorch's views of it have the strides that were traced.
    """

    def __init__(
        self,
        graph: fx.Graph,
        weights: Collection[fx.Node],
        unsupported: Mapping[str, str],
        refused: Mapping[str, str],
    ) -> None:
        calls = [node for node in graph.nodes if node.op == "call_function"]
        self.device = _commonest(calls, "device", lambda device: device.type in ("cpu", "cuda"))
        self.dtype = _commonest(calls, "dtype", PRECISIONS.__contains__) or torch.float32
        self.constants = {*weights, *(node for node in graph.find_nodes(op="get_attr") if tensors_of(node))}
        self.left: dict[fx.Node, str] = {}
        self._from_sizes: set[fx.Node] = set()  # The library computes scalars among these in doubles.
        for node in calls:
            if all(n in self._from_sizes or not tensors_of(n) for n in node.all_input_nodes):
                self._from_sizes.add(node)
            if node.name not in refused and self._is_constant(node):
                self.constants.add(node)
            elif why := refused.get(node.name) or unsupported.get(node.name) or self._mismatch(node):
                self.left[node] = why
        while self._leave_exposed_floats(graph) | self._leave_outputs_of_left(calls):
            pass
        self.shared = {node for node in calls if node not in self.left and self._is_shared(node)}
        self.shared.update(node for node in graph.find_nodes(op="get_attr"))
        self.ours = [node for node in calls if node not in self.left and node not in self.shared]
        self.precision = self._precision()

    def _is_constant(self, node: fx.Node) -> bool:
        is_pure = isinstance(node.target, OpOverload) and node.target.namespace in ("aten", "prims")
        if not (is_pure or node.target is operator.getitem) or is_random(node) or depends_on_data(node):
            return False
        return bool(tensors_of(node)) and all(source in self.constants for source in node.all_input_nodes)

    def _is_shared(self, node: fx.Node) -> bool:
        if node in self.constants or _is_view(node) or not tensors_of(node):
            return True
        if node.target is operator.getitem:
            return _is_view(node.all_input_nodes[0])
        return isinstance(value_of(node), Tensor) and memory_order(value_of(node)) is None

    def _changing_tensors(self, node: fx.Node) -> list[Tensor]:
        """Its operands and its main result. Others, such as a norm's statistics, count at their readers."""
        sources = [source for source in node.all_input_nodes if source not in self.constants]
        operands = [value_of(source) for source in sources if isinstance(value_of(source), Tensor)]
        return operands + tensors_of(node)[:1]

    def _mismatch(self, node: fx.Node) -> str | None:
        for source in node.all_input_nodes:
            is_outside = source.op == "placeholder" or source in self.left
            if is_outside and not isinstance(value_of(source), Tensor | torch.SymInt | int | list | tuple):
                return "it takes a number that PyTorch computes"
        for x in self._changing_tensors(node) if tensors_of(node) else ():
            if x.device != self.device:
                return f"it has a tensor on {x.device}"
            is_widened = x.dtype is torch.float32 and not _is_product(node)
            is_size = x.dtype is torch.float64 and x.ndim == 0 and node in self._from_sizes
            if x.is_floating_point() and x.dtype is not self.dtype and not is_widened and not is_size:
                return f"it has {x.dtype} in a graph of {self.dtype}"
        return None

    def is_foreign_float(self, node: fx.Node) -> bool:
        """A network holds these inside, but its inputs and outputs have one type of float."""
        x = value_of(node)
        return isinstance(x, Tensor) and x.is_floating_point() and x.dtype is not self.dtype

    def _leave_exposed_floats(self, graph: fx.Graph) -> bool:
        """If PyTorch makes or reads a float of another type, it runs all nodes that touch it."""
        count = len(self.left)
        for node in [*graph.nodes, *reversed(graph.nodes)]:
            touching = [node, *node.users]
            if node not in self.constants and self.is_foreign_float(node):
                calls = [n for n in touching if n.op == "call_function" and n not in self.left]
                if len(calls) < len(touching):
                    why = f"it shares {value_of(node).dtype} with PyTorch, in a graph of {self.dtype}"
                    self.left.update(dict.fromkeys(calls, why))
        return len(self.left) > count

    def _leave_outputs_of_left(self, calls: list[fx.Node]) -> bool:
        """A node with several results goes together with the nodes that pick them."""
        count = len(self.left)
        for node in calls:
            if node.target is operator.getitem and node not in self.constants:
                pair = node, node.all_input_nodes[0]
                if why := self.left.get(pair[1]) or self.left.get(pair[0]):
                    self.left.update({each: why for each in pair if each not in self.left})
        return len(self.left) > count

    def _precision(self) -> Precision:
        """A network rounds all of its products to TF32 or none, so PyTorch must allow it for all."""
        products = [node for node in self.ours if _is_product(node)]
        if self.dtype is torch.float32 and products and self.device.type == "cuda":
            kinds = {"conv" if node.target is aten.convolution.default else "matmul" for node in products}
            if all(torch._C._get_fp32_precision_getter("cuda", kind) == "tf32" for kind in kinds):
                return "tf32"
        return PRECISIONS[self.dtype]


def can_be_weight(node: fx.Node) -> bool:
    x = value_of(node)
    return isinstance(x, Tensor) and x.layout is torch.strided and not x.is_meta and not [*free_lengths(node)]
