"""From converted graphs to one network."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from ..._builder import Builder
from ..._handles import Network, Precision
from .graph import DTYPES, SMALL_CONSTANT, Graph, Node


class Input(NamedTuple):
    """An input of the network. A string in its shape names an axis. An integer is an i64 of no dimensions."""

    name: str
    dtype: torch.dtype
    shape: tuple[int | str, ...]


def _name_by_contents(data: Tensor) -> str:
    digest = hashlib.sha256(repr((data.dtype, data.shape)).encode())
    flat = data.as_strided([data.numel()], [1])  # one element is contiguous with any stride
    digest.update(flat.view(torch.uint8).numpy())
    return f"%{digest.hexdigest()[:32]}"


def _add_constants(builder: Builder, variants: Sequence[Graph]) -> list[dict[str, str]]:
    """Equal constants become one, if they are small or there are several variants. Gives their new names."""
    added = set()
    names: list[dict[str, str]] = [{} for _ in variants]
    for graph, own in zip(variants, names, strict=True):
        for name, given in graph.constants.items():
            data = given.resolve_neg().contiguous()
            own[name] = (
                _name_by_contents(data) if len(variants) > 1 or data.numel() <= SMALL_CONSTANT else name
            )
            if own[name] not in added:
                added.add(own[name])
                builder.add_constant(own[name], DTYPES[data.dtype][0], data.shape, data.data_ptr())
    return names


def _with_flat_concats(graph: Graph) -> Iterator[Node]:
    """A Concat takes the parts of one that nothing else reads, so that its copies can be one layer."""
    reads = Counter(name for node in graph.nodes for name in node.inputs)
    reads.update(output.name for output in graph.outputs)
    parts: dict[tuple[str, int], tuple[str, ...]] = {}
    for node in graph.nodes:
        if node.op == "Concat":
            axis = node.attributes["axis"]
            node = node._replace(inputs=sum((parts.get((name, axis), (name,)) for name in node.inputs), ()))
            if reads[node.outputs[0]] == 1:
                parts[node.outputs[0], axis] = node.inputs
        yield node


def _add_nodes(builder: Builder, graph: Graph, names: Mapping[str, str], outputs: Sequence[str]) -> None:
    for node in _with_flat_concats(graph):
        inputs = [names.get(name, name) for name in node.inputs]
        builder.add_node(node.op, node.name, inputs, node.outputs, node.attributes)
    for value, output in zip(graph.outputs, outputs, strict=True):
        builder.add_node("Identity", output, [names.get(value.name, value.name)], [output], {})


def _add_variants(
    builder: Builder, variants: Sequence[tuple[Graph, Mapping[str, str]]], outputs: Sequence[str]
) -> None:
    """An If on the variant's number has the last of them in one branch, and the others in the other."""
    if len(variants) == 1:
        _add_nodes(builder, *variants[0], outputs)
    else:
        number = len(variants) - 1
        branches = {"then_branch": Builder("variant"), "else_branch": Builder("variants")}
        inner = [f"%{number}.{place}" for place in range(len(outputs))]
        _add_variants(branches["then_branch"], variants[-1:], inner)
        _add_variants(branches["else_branch"], variants[:-1], inner)
        builder.add_node("Constant", "variants", [], [f"%number{number}"], {"value_int": number})
        builder.add_node("Equal", "variants", ["%variant", f"%number{number}"], [f"%is{number}"], {})
        builder.add_node("If", "variants", [f"%is{number}"], outputs, branches)
    for output in outputs:
        builder.add_output(output)


def _output_names(count: int, inputs: Sequence[Input]) -> list[str]:
    names = ["y"] if count == 1 else [f"y{place}" for place in range(count)]
    while any(port.name in names for port in inputs):
        names = [f"{name}_" for name in names]
    return names


def build(
    name: str,
    inputs: Sequence[Input],
    variants: Sequence[Graph],
    precision: Precision,
    drops_model: bool = False,
) -> Network:
    """A call takes the first variant whose rules hold."""
    builder = Builder(name)
    for port in inputs:
        builder.add_input(port.name, DTYPES[port.dtype][0], port.shape)
    with _disable_current_modes():
        names = _add_constants(builder, variants)
    builder.add_node("anyshape.Variant", "variants", [], ["%variant"], {"count": len(variants)})
    outputs = _output_names(len(variants[0].outputs), inputs)
    _add_variants(builder, [*zip(variants, names, strict=True)], outputs)
    return builder.network(precision, drops_model)
