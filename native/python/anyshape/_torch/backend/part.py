"""One part of a graph, run as a session."""

import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from ..._library import Error
from ..._session import Session
from ..aten import Input, to_network
from ..aten.graph import inverse
from .report import GraphReport
from .roles import Roles
from .sizes import expression, free_lengths, memory_order, value_of

aten: Any = torch.ops.aten

# A GPU reports a bad index at a later call than the guilty one, so only these errors are hidden there.
_REFUSALS = {"invalid_size", "unsupported", "limit_exceeded", "out_of_memory", "unavailable"}


def _order(node: fx.Node) -> list[int] | None:
    """The permutation that makes a tensor contiguous, or None if it needs none or has none."""
    x = value_of(node)
    order = memory_order(x) if isinstance(x, Tensor) else None
    if order is None:
        return None
    moved = [d for d in order if expression(x.shape[d]) is not None or x.shape[d] != 1]
    return order if moved != sorted(moved) or order == [0, 2, 3, 1] else None


def _permuted(x: Any, order: Sequence[int]) -> Any:
    """A description alone, which no operator's tracing may add a guard to."""
    with x.fake_mode, x.fake_mode.shape_env.suppress_guards():
        return x.permute(order)


class Part:
    """`nodes` of a graph, which read `sources` and give `outputs`, as a graph of their own.

    A session reads and writes contiguous arrays. So a tensor of another layout, such as channels-last, passes
    as the permutation of it that is contiguous, and the part's graph has the permutation back.
    """

    def __init__(
        self,
        module: fx.GraphModule,
        nodes: Sequence[fx.Node],
        sources: Collection[fx.Node],
        outputs: Sequence[fx.Node],
        weights: Collection[fx.Node],
    ) -> None:
        self.outputs = outputs
        self.origins: dict[str, fx.Node] = {}  # of the copies, by their names
        self._graph = fx.Graph()
        self._copies: dict[fx.Node, fx.Node] = {}
        self._lengths: dict[Any, tuple[fx.Node, int]] = {}  # a tensor and a dimension for each expression

        arrays = [node for node in sources if isinstance(value_of(node), Tensor) and node not in weights]
        ordered = [*arrays, *(node for node in sources if node not in arrays)]
        orders = {node: None if node in weights else _order(node) for node in ordered}
        placeholders = {node: self._add_placeholder(node, orders[node]) for node in ordered}
        for node, placeholder in placeholders.items():
            order = orders[node]
            copy = self._length(node) or placeholder
            self._record(node, self._permute(placeholder, inverse(order), value_of(node)) if order else copy)
        for node in nodes:
            self._record(node, self._length(node) or self._graph.node_copy(node, self._copies.__getitem__))
        self._output_orders = [_order(node) for node in outputs]
        self._graph.output(tuple(map(self._output, outputs, self._output_orders)))
        self._graph.eliminate_dead_code(lambda node: node.op in ("placeholder", "output"))

        self.inputs = [node for node in ordered if node in arrays or placeholders[node].users]
        for node in placeholders.keys() - self.inputs:
            self._graph.erase_node(placeholders[node])
        self.has_arrays = bool(arrays)
        self._input_orders = [orders[node] for node in self.inputs]
        self._module = fx.GraphModule(module, self._graph)

    def _add_placeholder(self, node: fx.Node, order: list[int] | None) -> fx.Node:
        placeholder = self._graph.placeholder(node.name)
        placeholder.meta["val"] = _permuted(value_of(node), order) if order else value_of(node)
        return placeholder

    def _permute(self, node: fx.Node, order: list[int], value: Any) -> fx.Node:
        result = self._graph.call_function(aten.permute.default, (node, order))
        result.meta["val"] = value
        return result

    def _output(self, node: fx.Node, order: list[int] | None) -> fx.Node:
        copy = self._copies[node]
        return self._permute(copy, order, _permuted(value_of(node), order)) if order else copy

    def _length(self, node: fx.Node) -> fx.Node | None:
        """A size that is a tensor's length here is read from it, so that the library knows them as equal."""
        known = self._lengths.get(expression(value_of(node)))
        if known is None:
            return None
        result = self._graph.call_function(aten.sym_size.int, known)
        result.meta["val"] = value_of(node)
        return result

    def _record(self, node: fx.Node, copy: fx.Node) -> None:
        self._copies[node], self.origins[copy.name] = copy, node
        for length, dimension in free_lengths(copy):
            self._lengths.setdefault(length, (copy, dimension))

    def compile(self, roles: Roles, weights: Mapping[fx.Node, Tensor], report: GraphReport) -> "Call":
        axes: dict[Any, str] = {}

        def axis(length: Any) -> int | str:
            free = expression(length)
            return int(length) if free is None else axes.setdefault(free, f"axis{len(axes)}")

        def described(node: fx.Node) -> Input:
            x = value_of(node)
            if isinstance(x, Tensor):
                return Input(node.name, x.dtype, tuple(map(axis, x.shape)))
            return Input(node.name, torch.int64, ())

        pairs = zip(self.inputs, self._graph.find_nodes(op="placeholder"), strict=True)
        arguments = [weights[node] if node in weights else described(own) for node, own in pairs]
        network = to_network(self._module, arguments, roles.precision)
        session = Session(network, device=roles.device)
        places = [place for place, node in enumerate(self.inputs) if node not in weights]
        backs = [order and inverse(order) for order in self._output_orders]
        return Call(session, self._module, [(p, self._input_orders[p]) for p in places], backs, report)


class Call(torch.nn.Module):
    """Takes all inputs of a part, with its weights, so that PyTorch can stand in if the session refuses."""

    def __init__(
        self,
        session: Session,
        module: fx.GraphModule,
        inputs: list[tuple[int, list[int] | None]],
        output_orders: list[list[int] | None],
        report: GraphReport,
    ) -> None:
        super().__init__()
        self.session = session
        self._in_pytorch = module.forward
        self._inputs = inputs
        self._output_orders = output_orders
        self._report = report

    def forward(self, *arguments: Any) -> list[Tensor]:
        given = [arguments[p].permute(order) if order else arguments[p] for p, order in self._inputs]
        try:
            results = self.session(*given)
        except Error as error:
            if self.session.device != "cpu" and error.code not in _REFUSALS:
                raise
            self._report.decline(error.message)
            results = None
        if results is None:
            results = self._stand_in(list(arguments), given)
        pairs = zip(results if isinstance(results, tuple) else [results], self._output_orders, strict=True)
        return [y.permute(order) if order else y for y, order in pairs]

    def _stand_in(self, arguments: list[Any], given: list[Any]) -> tuple[Tensor, ...]:
        for (place, _), x in zip(self._inputs, given, strict=True):
            arguments[place] = x
        return tuple(map(operator.methodcaller("contiguous"), self._in_pytorch(*arguments)))
