"""One trace of a module, as a variant of its network."""

import contextlib
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sympy
import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram
from torch.export.graph_signature import InputKind
from torch.utils._pytree import TreeSpec, tree_flatten, tree_unflatten

from .._library import Error
from .arguments import Arguments, Sizes
from .aten import Graph, convert
from .aten.graph import Value
from .aten.writes import first_shared_write
from .conditions import Condition, add_rules, axis_symbol, find_conditions
from .rewrites import Rewriting
from .shape_rules import general_shape_rules


class ExportFailure(Error):
    """Most often the module itself does not take the sizes."""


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
    sizes: Sizes  # at which it was traced
    results: Results
    dtypes: list[torch.dtype]  # of the outputs


class _Flat(nn.Module):
    """The module as a function from the network's inputs to its outputs."""

    def __init__(self, module: nn.Module, arguments: Arguments, note: Callable[[Results], None]) -> None:
        super().__init__()
        self.module = module
        self._call = arguments.call
        self._note = note

    def forward(self, *inputs: Any) -> list[Tensor]:
        with Rewriting():
            leaves, structure = tree_flatten(self._call(self.module, inputs))
        others = {place: leaf for place, leaf in enumerate(leaves) if not isinstance(leaf, Tensor)}
        if len(others) == len(leaves) or not all(
            isinstance(x, int | float | str | None) for x in others.values()
        ):
            raise Error(
                "unsupported", "module", "the module must return tensors, and besides them only constants"
            )
        self._note(Results(structure, others))
        return [leaf for leaf in leaves if isinstance(leaf, Tensor)]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """A trace that fails is reported once, by its exception."""
    logger = logging.getLogger("torch._subclasses.fake_tensor")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The tensor attributes? .* assigned during export")
            warnings.filterwarnings("ignore", category=FutureWarning, module="copyreg")
            yield
    finally:
        logger.disabled = was_disabled


def _export(flat: _Flat, arguments: Arguments, sizes: Sizes) -> ExportedProgram:
    """A length of 0 or 1 is traced as a constant, since PyTorch's general rules presume a longer one."""
    inputs = tuple(arguments.resized(sizes))
    free: list[Any] = [{} if isinstance(x, Tensor) else None for x in inputs]
    for axis in (axis for axis in arguments.axes if sizes[axis.name] > 1):
        free[axis.input] = (
            Dim.AUTO if axis.dimension is None else {**free[axis.input], axis.dimension: Dim.AUTO}
        )
    try:
        program = torch.export.export(flat, inputs, dynamic_shapes=(tuple(free),), strict=False)
        if first_shared_write(program.graph):
            program._guards_code = []  # tracing this copy of the guards would guard its own `min` and `or`
            program = program.run_decompositions({})
    except (Error, ImportError):
        raise
    except Exception as error:
        raise ExportFailure("unsupported", "module", f"PyTorch cannot export the module: {error}") from error
    signature = program.graph_signature
    changed = [*signature.buffers_to_mutate.values(), *signature.parameters_to_mutate.values()]
    if changed := [name.removeprefix("module.") for name in changed]:
        raise Error(
            "unsupported", "module", f"the module changes {changed} in a call; a session has no state"
        )
    return program


def _placeholders(
    program: ExportedProgram, inputs: Sequence[Any], on_host: Callable[[Any], Any]
) -> list[Any]:
    state: dict[Any, Any] = {**program.state_dict, **program.constants}
    given = iter(inputs)
    specs = program.graph_signature.input_specs
    return [
        next(given) if spec.kind == InputKind.USER_INPUT else on_host(state[spec.target]) for spec in specs
    ]


def _conditions(metas: Sequence[Any], arguments: Arguments, sizes: Sizes) -> list[Condition]:
    symbols, fixed, shape_env = {}, {}, None
    for axis in arguments.axes:
        length = metas[axis.input] if axis.dimension is None else metas[axis.input].shape[axis.dimension]
        # `expr` would give what a symbol was later found to equal.
        if isinstance(length, torch.SymInt) and length.node._expr.is_Symbol:
            symbols[length.node._expr], shape_env = axis.name, length.node.shape_env
        else:
            fixed[axis.name] = Condition(
                sympy.Eq(axis_symbol(axis.name), sizes[axis.name]), "which PyTorch's trace fixes"
            )
    return [*fixed.values(), *(find_conditions(shape_env, symbols) if shape_env else ())]


def _rules(conditions: list[Condition], arguments: Arguments) -> Graph:
    graph, ports = Graph("%rule"), arguments.inputs
    graph.origin = "the module"
    axes: dict[str, Value] = {}
    for axis in arguments.axes:
        value = Value(graph, ports[axis.input].name, ports[axis.input].dtype)
        axes.setdefault(axis.name, value if axis.dimension is None else graph.length(value, axis.dimension))
    add_rules(graph, conditions, axes)
    return graph


def trace(module: nn.Module, arguments: Arguments, sizes: Sizes, copies: Mapping[int, Tensor]) -> Variant:
    """`copies` holds the module's tensors on the host, by their `id`, for the graph to keep."""
    noted: list[Results] = []
    with general_shape_rules(), _quietly():
        with torch.no_grad():
            program = _export(_Flat(module, arguments, noted.append), arguments, sizes)
        given = _placeholders(
            program, arguments.inputs, lambda x: copies[id(x)] if id(x) in copies else x.detach().clone()
        )
        graph = convert(program.graph_module, given)
    nodes = program.graph.find_nodes(op="placeholder")
    metas = [node.meta.get("val") for node, x in zip(nodes, given, strict=True) if not isinstance(x, Tensor)]
    conditions = _conditions(metas, arguments, sizes)
    graph.put_first(_rules(conditions, arguments))
    # The outputs start with the new contents of any inputs that the module writes to. A session does not.
    changed = len(program.graph_signature.user_inputs_to_mutate)
    del graph.outputs[:changed]
    dtypes = [node.meta["val"].dtype for node in program.graph.output_node().args[0][changed:]]
    return Variant(graph, conditions, sizes, noted[0], dtypes)
