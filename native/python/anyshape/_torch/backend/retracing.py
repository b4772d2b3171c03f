"""Has Dynamo trace a graph with free sizes once more, so that it holds for more sizes.

Dynamo's first trace is guarded on things that are nothing to anyshape: that two lengths which were equal stay
so, whether a pool's stride divides its input, and which of its CPU convolutions PyTorch would choose. Each
would compile again at some new size. The settings that avoid them are the process's, so they last only until
this compilation ends. Dynamo also makes every float an input, where a module's are better as constants.
"""

from contextlib import ExitStack
from typing import Any
from unittest import mock

import torch
from torch import _meta_registrations, fx
from torch._dynamo.callback import callback_handler
from torch._dynamo.exc import TensorifyScalarRestartAnalysis
from torch._dynamo.source import LocalSource
from torch._dynamo.symbolic_convert import TensorifyState
from torch._guards import CompileContext
from torch.fx.experimental import _config
from torch.fx.experimental.symbolic_shapes import guard_float, has_free_unbacked_symbols

from ..shape_rules import _pooled_length

_C: Any = torch._C
_undoings: list[ExitStack] = []  # It has one while the settings hold. Dynamo compiles under a lock.


def _fix_float_attributes(graph: fx.Graph) -> None:
    """The next trace has the number in its place, with a guard. A function's own arguments stay free."""
    for node in graph.find_nodes(op="call_method", target="item"):
        number, given = node.meta.get("example_value"), node.args[0].meta.get("grapharg")
        is_input = isinstance(number, torch.SymFloat) and given and not has_free_unbacked_symbols(number)
        if is_input and not isinstance(given.source, LocalSource):
            TensorifyState.specialize(str(number.node._expr))
            guard_float(number)


def _restore(_arguments: object) -> None:
    while _undoings:
        _undoings.pop().close()


def _has_volumes(graph: fx.Graph) -> bool:
    """Only for these do PyTorch's CPU convolutions differ in the strides of their results."""
    return any(node.target in (torch.conv3d, torch.conv_transpose3d) for node in graph.nodes)


def _relax(graph: fx.Graph) -> None:
    if _restore not in callback_handler.end_callbacks:
        callback_handler.register_end_callback(_restore)
    _undoings.append(undoing := ExitStack())
    undoing.callback(setattr, _config, "use_duck_shape", _config.use_duck_shape)
    _config.use_duck_shape = False
    undoing.enter_context(
        mock.patch.object(_meta_registrations, "pooling_output_shape_pad_lr", _pooled_length)
    )
    if not _has_volumes(graph):
        undoing.callback(_C._set_mkldnn_enabled, _C._get_mkldnn_enabled())
        undoing.callback(_C._set_nnpack_enabled, _C._get_nnpack_enabled())
        _C._set_mkldnn_enabled(False)
        _C._set_nnpack_enabled(False)


def retrace_if_free(graph: fx.Graph) -> None:
    """Raises the exception by which a backend asks Dynamo to start again, unless it has done so already."""
    _fix_float_attributes(graph)
    inputs = (node.meta.get("example_value") for node in graph.find_nodes(op="placeholder"))
    if any(isinstance(x, torch.SymInt) for x in inputs) and CompileContext.try_get() and not _undoings:
        _relax(graph)
        raise TensorifyScalarRestartAnalysis
