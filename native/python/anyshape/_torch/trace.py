"""One trace of a module, as a variant of its network."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, fx, nn
from torch.export import Dim, ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.utils._pytree import TreeSpec, tree_flatten, tree_unflatten

from .._library import Error
from .arguments import Arguments, Sizes
from .aten import Graph, convert
from .aten.graph import Value
from .conditions import Condition, add_rules, find_conditions, fixing
from .export import NeedsValues, export, shape_env_of
from .rewrites import Rewriting
from .shape_rules import general_shape_rules


class Results(NamedTuple):
    """How a module's result is made of the network's outputs. `others` are its leaves that are no tensors."""

    structure: TreeSpec
    others: dict[int, Any]

    def nest(self, outputs: Sequence[Any]) -> Any:
        given = iter(outputs)
        places = range(self.structure.num_leaves)
        return tree_unflatten(
            [self.others[i] if i in self.others else next(given) for i in places], self.structure
        )


class Variant(NamedTuple):
    graph: Graph
    conditions: list[Condition]  # which the graph holds as rules
    has_other_rules: bool  # on sizes that the module computes in tensors, which only the network can test
    sizes: Sizes  # at which it was traced
    results: Results


class _Flat(nn.Module):
    """The module as a function from the network's inputs to its outputs."""

    def __init__(self, module: nn.Module, arguments: Arguments, note: Callable[[Results], None]) -> None:
        super().__init__()
        self.module = module
        self._call = arguments.call
        self._note = note

    def forward(self, *inputs: Any) -> list[Tensor]:
        try:
            with Rewriting():
                leaves, structure = tree_flatten(self._call(self.module, inputs))
        except GuardOnDataDependentSymNode as error:
            raise NeedsValues(str(error).partition("\n")[0]) from error
        others = {place: leaf for place, leaf in enumerate(leaves) if not isinstance(leaf, Tensor)}
        if len(others) == len(leaves) or not all(
            isinstance(x, int | float | str | None) for x in others.values()
        ):
            raise Error(
                "unsupported", "module", "the module must return tensors, and besides them only constants"
            )
        self._note(Results(structure, others))
        return [leaf for leaf in leaves if isinstance(leaf, Tensor)]


def _free_dimensions(arguments: Arguments, sizes: Sizes) -> list[Any]:
    """A length of 0 or 1 is traced as a constant, since PyTorch's general rules presume a longer one."""
    free: list[Any] = [{} if isinstance(x, Tensor) else None for x in arguments.examples]
    for axis in (axis for axis in arguments.axes if sizes[axis.name] > 1):
        free[axis.input] = (
            Dim.AUTO if axis.dimension is None else {**free[axis.input], axis.dimension: Dim.AUTO}
        )
    return free


def _refuse_state(program: ExportedProgram) -> None:
    signature = program.graph_signature
    changed = [*signature.buffers_to_mutate.values(), *signature.parameters_to_mutate.values()]
    if names := [name.removeprefix("module.") for name in changed]:
        raise Error("unsupported", "module", f"the module changes {names} in a call; a session has no state")


def _placeholders(program: ExportedProgram, arguments: Arguments, copies: Mapping[int, Tensor]) -> list[Any]:
    state: dict[Any, Any] = {**program.state_dict, **program.constants}
    inputs = iter(arguments.inputs)

    def given(spec: Any) -> Any:
        if spec.kind == InputKind.USER_INPUT:
            return next(inputs)
        tensor = state[spec.target]
        return copies[id(tensor)] if id(tensor) in copies else tensor.detach().to("cpu", copy=True)

    return [*map(given, program.graph_signature.input_specs)]


def _conditions(
    program: ExportedProgram, arguments: Arguments, sizes: Sizes, numbers: Iterable[Any]
) -> list[Condition]:
    nodes = program.graph.find_nodes(op="placeholder")
    specs = zip(nodes, program.graph_signature.input_specs, strict=True)
    metas = [node.meta.get("val") for node, spec in specs if spec.kind == InputKind.USER_INPUT]
    symbols, fixed = {symbol: f"<{symbol}>" for symbol in numbers}, {}
    for axis in arguments.axes:
        length = metas[axis.input] if axis.dimension is None else metas[axis.input].shape[axis.dimension]
        # `expr` would give what a symbol was later found to equal.
        if isinstance(length, torch.SymInt) and length.node._expr.is_Symbol:
            symbols[length.node._expr] = axis.name
        else:
            fixed[axis.name] = fixing(axis.name, sizes[axis.name])
    return [*fixed.values(), *find_conditions(shape_env_of(program), symbols)]


def _rules(
    prefix: str, conditions: list[Condition], arguments: Arguments, numbers: Mapping[str, Value]
) -> Graph:
    graph, ports = Graph(prefix), arguments.inputs
    graph.origin = "the module"
    axes = {name: Value(graph, value.name, value.dtype) for name, value in numbers.items()}
    for axis in arguments.axes:
        value = Value(graph, ports[axis.input].name, ports[axis.input].dtype)
        axes.setdefault(axis.name, value if axis.dimension is None else graph.length(value, axis.dimension))
    add_rules(graph, conditions, axes)
    return graph


def _convert(
    program: ExportedProgram, given: Sequence[Any], numbers: Mapping[Any, fx.Node]
) -> tuple[Graph, dict[str, Value]]:
    """Also gives the values of the numbers."""
    output: Any = program.graph.output_node()
    # A session writes to no input, so it drops the outputs that hold their new contents.
    results = output.args[0][len(program.graph_signature.user_inputs_to_mutate) :]
    output.args = ((*results, *numbers.values()),)
    graph = convert(program.graph_module, given)
    values = dict(zip((f"<{symbol}>" for symbol in numbers), graph.outputs[len(results) :], strict=True))
    del graph.outputs[len(results) :]
    return graph, values


def trace(module: nn.Module, arguments: Arguments, sizes: Sizes, copies: Mapping[int, Tensor]) -> Variant:
    """`copies` holds the module's tensors on the host, by their `id`, for the graph to keep."""
    noted: list[Results] = []
    with general_shape_rules():
        flat = _Flat(module, arguments, noted.append)
        program, numbers = export(flat, arguments.resized(sizes), _free_dimensions(arguments, sizes))
        _refuse_state(program)
        graph, values = _convert(program, _placeholders(program, arguments, copies), numbers)
    conditions = _conditions(program, arguments, sizes, numbers)
    hidden = [c for c in conditions if any(symbol.name in values for symbol in c.predicate.free_symbols)]
    conditions = [c for c in conditions if c not in hidden]
    graph.join(_rules("%before", conditions, arguments, {}), _rules("%after", hidden, arguments, values))
    return Variant(graph, conditions, bool(hidden), sizes, noted[-1])
