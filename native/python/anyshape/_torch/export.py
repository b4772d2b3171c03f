"""torch.export, steered to a graph that the importer takes and to guards that it depends on."""

import contextlib
import itertools
import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch._functorch import config as functorch_config
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from .._library import Error
from .aten.table import SIZE_READERS, aten
from .aten.writes import first_shared_write

_ASSERTIONS = {aten._assert_scalar.default, aten._assert_async.msg, aten._assert_tensor_metadata.default}
# A ShapeEnv's numbers that were read from tensors.
_READ_VALUES = "real_tensor_prop_unbacked_vals" if torch.__version__ >= "2.11" else "unbacked_var_to_val"
_LOGGERS = (
    "torch._subclasses.fake_tensor",
    "torch.fx.experimental.symbolic_shapes",
    "torch.fx.experimental.recording",
)


class ExportFailure(Error):
    """Most often the module itself does not take the sizes."""


class NeedsValues(Exception):
    """The module has branched on a tensor's value. At PyTorch's own error, an export prints its graph."""


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """An export that fails is reported once, by its exception."""
    with warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.filterwarnings("ignore", "The tensor attributes? .* assigned during export")
        warnings.filterwarnings("ignore", category=FutureWarning, module="copyreg")
        for logger in map(logging.getLogger, _LOGGERS):
            stack.callback(setattr, logger, "disabled", logger.disabled)
            logger.disabled = True
        yield


def _without_shared_writes(program: ExportedProgram) -> ExportedProgram:
    """The second trace that this takes cannot follow all assertions. The ShapeEnv still has them."""
    if not first_shared_write(program.graph):
        return program
    for node in [node for node in program.graph.nodes if node.target in _ASSERTIONS]:
        program.graph.erase_node(node)
    program.graph.eliminate_dead_code()
    program.graph_module.recompile()
    program._guards_code = []  # tracing this copy of the guards would guard its own `min` and `or`
    functional: ExportedProgram = program.run_decompositions({})
    return functional


def _export(module: nn.Module, inputs: Sequence[Any], free: Sequence[Any]) -> ExportedProgram:
    with _quietly(), torch.no_grad():
        program = torch.export.export(module, (*inputs,), dynamic_shapes=((*free,),), strict=False)
        return _without_shared_writes(program)


def _sizes_in_tensors(program: ExportedProgram) -> dict[Any, fx.Node]:
    """The numbers that are read from tensors which follow from sizes and constants, by their symbols."""
    placeholders = zip(
        program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True
    )
    data = {
        node
        for node, spec in placeholders
        if spec.kind == InputKind.USER_INPUT and isinstance(node.meta["val"], Tensor)
    }
    found: dict[Any, fx.Node] = {}
    for node in program.graph.nodes:
        value = node.meta.get("val")
        symbols = free_unbacked_symbols(value.node._expr) if hasattr(value, "node") else set()
        if node.target in SIZE_READERS:
            is_data = not symbols <= found.keys()
        else:
            is_data = torch.Tag.nondeterministic_seeded in getattr(
                node.target, "tags", ()
            ) or not data.isdisjoint(node.all_input_nodes)
        if is_data:
            data.add(node)
        elif node.target in (aten.item.default, aten._local_scalar_dense.default):
            found.update(dict.fromkeys(symbols - found.keys(), node))
    return found


def shape_env_of(program: ExportedProgram) -> Any:
    values = (node.meta.get("val") for node in program.graph.nodes)
    return next(value.fake_mode.shape_env for value in values if hasattr(value, "fake_mode"))


@contextlib.contextmanager
def _with_weights_apart(module: nn.Module) -> Iterator[None]:
    """A trace with values fails on weights that share a storage, as those of an LSTM do for cuDNN."""
    with contextlib.ExitStack() as stack:
        for weight in itertools.chain(module.parameters(), module.buffers()):
            if weight.layout is torch.strided and weight.untyped_storage().nbytes() > weight.nbytes:
                stack.callback(setattr, weight, "data", weight.data)
                weight.data = weight.data.clone()
        yield


def _export_with_values(
    module: nn.Module, inputs: Sequence[Any], free: Sequence[Any]
) -> tuple[ExportedProgram, dict[Any, fx.Node]] | None:
    """Some modules compute their padding in tensors, and branch on it. None if one also branches on data."""
    with functorch_config.patch(fake_tensor_propagate_real_tensors=True), _with_weights_apart(module):
        program = _export(module, inputs, free)
    numbers = _sizes_in_tensors(program)
    shape_env = shape_env_of(program)
    assertions = itertools.chain(*shape_env.deferred_runtime_asserts.values())
    branches = [a.expr for a in assertions if a.msg.startswith("propagate_real_tensors")]
    has_lost_branches = not all(key.is_Symbol for key in getattr(shape_env, _READ_VALUES))  # on bools
    if has_lost_branches or any(not free_unbacked_symbols(branch) <= numbers.keys() for branch in branches):
        return None
    return program, numbers


def export(
    module: nn.Module, inputs: Sequence[Any], free: Sequence[Any]
) -> tuple[ExportedProgram, dict[Any, fx.Node]]:
    """`free` has the dynamic shape of each input. Also gives the nodes of any numbers that the trace has
    read from tensors and may have branched on, by their symbols.
    """
    try:
        try:
            return _export(module, inputs, free), {}
        except NeedsValues as error:
            if exported := _export_with_values(module, inputs, free):
                return exported
            message = f"the module branches on the values in a tensor: {error}"
            raise Error("unsupported", "module", message) from error
    except (Error, ImportError):
        raise
    except Exception as error:
        raise ExportFailure("unsupported", "module", f"PyTorch cannot export the module: {error}") from error
