"""From a PyTorch module to a network, by way of ONNX."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram

from .._handles import Network, Precision, Ranges
from .._library import Error
from .conditions import find_conditions, shape_of
from .guards import Guards
from .shape_rules import general_shape_rules


class Axis(NamedTuple):
    """One dynamic dimension of one input. Several may share a name, and then a range."""

    input: int
    dimension: int
    name: str
    low: int
    high: int


def ranges_of(axes: Sequence[Axis]) -> Ranges:
    return {axis.name: (axis.low, axis.high) for axis in axes}


def _trace(module: nn.Module, inputs: Sequence[Tensor], axes: Sequence[Axis]) -> ExportedProgram:
    # The exporter would take one tensor that is given twice for one input.
    copies = tuple(x.detach().clone(memory_format=torch.contiguous_format) for x in inputs)
    shapes = torch.export.ShapesCollection()  # type: ignore[no-untyped-call]
    for index, x in enumerate(copies):
        shapes[x] = {axis.dimension: torch.export.Dim.DYNAMIC for axis in axes if axis.input == index}
    traced = torch.export.export(module, copies, dynamic_shapes=shapes)  # type: ignore[arg-type]
    # The ONNX exporter would trace this copy of the guards, and guard the branches of its `min` and `or`.
    traced._guards_code = []
    return traced


def _nodes(program: ExportedProgram, names: Sequence[Any]) -> list[Any]:
    nodes = {node.name: node for node in program.graph.nodes}
    if any(name not in nodes for name in names):
        raise Error("unsupported", "module", "the module must return only tensors")
    return [nodes[name] for name in names]


def _load(program: Any, axes: Sequence[Axis], precision: Precision) -> Network:
    graph = program.model.graph
    # The exporter's own names for dimensions differ from run to run, and may be expressions.
    for axis in axes:
        renamed = graph.inputs[axis.input].shape.copy()
        renamed[axis.dimension] = axis.name
        graph.inputs[axis.input].shape = renamed
    # The two modes differ for a result of length 1, where PyTorch samples the middle as half_pixel does.
    for node in graph:
        mode = node.attributes.get("coordinate_transformation_mode")
        if mode is not None and mode.value == "pytorch_half_pixel":
            node.attributes[mode.name] = type(mode)(mode.name, mode.type, "half_pixel")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        program.save(path)
        return Network(path, precision)


def export(
    module: nn.Module, inputs: Sequence[Tensor], names: list[str], axes: Sequence[Axis], precision: Precision
) -> tuple[Network, Guards]:
    """The network is the module only at sizes that the guards admit."""
    try:
        with general_shape_rules():
            traced = _trace(module, inputs, axes)
            program: Any = torch.onnx.export(traced, input_names=names, dynamo=True, verbose=False)
    except ImportError:
        raise
    except Exception as error:
        raise Error("unsupported", "module", f"PyTorch cannot export the module: {error}") from error
    decomposed = program.exported_program
    if changed := [*decomposed.graph_signature.buffers_to_mutate.values()]:
        raise Error(
            "unsupported", "module", f"the module changes {changed} in a call; a session has no state"
        )
    network = _load(program, axes, precision)

    fakes = [node.meta["val"] for node in _nodes(traced, traced.graph_signature.user_inputs)]
    # `expr` would give what a symbol was later found to equal.
    symbols = {fakes[axis.input].shape[axis.dimension].node._expr: axis.name for axis in axes}
    conditions = find_conditions(fakes[0].fake_mode.shape_env, traced, decomposed)
    output_shapes = [*map(shape_of, _nodes(decomposed, decomposed.graph_signature.user_outputs))]
    return network, Guards(conditions, output_shapes, symbols, network.axes, ranges_of(axes))
