"""Gathers our nodes into parts, and writes the graph in which PyTorch calls them."""

import operator
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from torch import fx, nn
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import create_op_support

from .part import Part
from .roles import Roles, is_random
from .sizes import tensors_of


def _earlier_effects(roles: Roles, graph: fx.Graph) -> dict[fx.Node, fx.Node]:
    """Random numbers and other effects keep their order: each such node waits for the one before it."""
    effects = [node for node in graph.nodes if node in roles.left and (is_random(node) or node.is_impure())]
    return dict(zip(effects[1:], effects, strict=False))


def _groups(module: fx.GraphModule, roles: Roles) -> list[list[fx.Node]]:
    """Sets of our nodes such that no path leaves one and comes back to it."""
    if not any(tensors_of(node) for node in roles.left):
        return [roles.ours] if roles.ours else []
    effects = _earlier_effects(roles, module.graph)
    kwargs = {node: node.kwargs for node in effects}
    support = create_op_support(lambda _, node: node.op == "call_function" and node not in roles.left)
    try:
        for node, earlier in effects.items():
            node.update_kwarg("after", earlier)
        partitions = CapabilityBasedPartitioner(module, support, True).propose_partitions()
    finally:
        for node in effects:
            node.kwargs = kwargs[node]
    groups = ([node for node in roles.ours if node in partition.nodes] for partition in partitions)
    return [group for group in groups if group]


def _needs(nodes: Iterable[fx.Node], shared: Collection[fx.Node]) -> set[fx.Node]:
    """The nodes, their operands, and the operands of shared ones among those."""
    waiting = list(nodes)
    found = set(waiting)
    while waiting:
        new = [source for source in waiting.pop().all_input_nodes if source not in found]
        found.update(new)
        waiting += [source for source in new if source in shared]
    return found


def find_parts(
    module: fx.GraphModule, roles: Roles, weights: Collection[fx.Node]
) -> dict[Part, list[fx.Node]]:
    """Each part, with the nodes that only it runs."""
    groups = _groups(module, roles)
    needs = [_needs(group, roles.shared) for group in groups]
    exposed = _needs([*roles.left, module.graph.output_node()], roles.shared)
    exposed.update(*(needed.difference(group) for group, needed in zip(groups, needs, strict=True)))
    parts = {}
    for group, needed in zip(groups, needs, strict=True):
        inside = roles.shared.union(group)
        ordered = [node for node in module.graph.nodes if node in needed]
        nodes, sources = [n for n in ordered if n in inside], [n for n in ordered if n not in inside]
        if outputs := [node for node in group if node in exposed]:
            parts[Part(module, nodes, sources, outputs, weights)] = group
    return parts


def join(module: fx.GraphModule, roles: Roles, calls: Mapping[Part, nn.Module]) -> fx.GraphModule:
    """The graph with a call in place of each part. The rest keeps its order, as far as the parts allow."""
    graph = fx.Graph()
    copies: dict[fx.Node, fx.Node] = {}
    members: dict[str, Any] = {}
    givers = {output: part for part in calls for output in part.outputs}
    effects = _earlier_effects(roles, module.graph)

    def add(node: fx.Node) -> None:
        if part := givers.get(node):
            members[name := f"part{len(members)}"] = calls[part]
            call = graph.call_module(name, tuple(copies[source] for source in part.inputs))
            for place, output in enumerate(part.outputs):
                copies[output] = graph.call_function(operator.getitem, (call, place))
        else:
            copies[node] = graph.node_copy(node, copies.__getitem__)
            if node.op == "get_attr":
                members[str(node.target)] = operator.attrgetter(str(node.target))(module)

    waiting = [
        n for n in reversed(module.graph.nodes) if n in roles.left or n.op in ("placeholder", "output")
    ]
    while waiting:
        node = waiting[-1]
        sources = givers[node].inputs if node in givers else [effects.get(node), *node.all_input_nodes]
        if missing := [source for source in sources if source is not None and source not in copies]:
            waiting += reversed(missing)
        elif waiting.pop() not in copies:
            add(node)
    return fx.GraphModule(members, graph)
