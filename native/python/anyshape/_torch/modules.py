"""PyTorch's convolution modules, computed by anyshape.

PyTorch's tools for fusing, quantising and tracing know a convolution by its exact class. So a swapped module
keeps its class, and gets methods of its own that hide the class's.
"""

from collections.abc import Callable
from types import MethodType
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch._jit_internal import is_scripting
from torch.nn import functional
from torch.nn.utils.parametrize import type_before_parametrizations

from .functional import conv1d, conv2d, conv_transpose1d, conv_transpose2d

Model = TypeVar("Model", bound=nn.Module)


def _is_recorded(input: Tensor) -> bool:
    """A recorded graph is read by programs that know only PyTorch's operators."""
    if torch.compiler.is_dynamo_compiling():
        return False  # where is_exporting() also holds for torch.compile
    if isinstance(input, torch.fx.Proxy):
        return True
    return torch.compiler.is_exporting() or bool(torch._C._get_tracing_state())


def _conv_forward(self: Any, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """TorchScript does not see this, as it takes all methods but `forward` from the class."""
    if _is_recorded(input):
        recorded: Tensor = type(self)._conv_forward(self, input, weight, bias)
        return recorded
    padding = self.padding
    if self.padding_mode != "zeros":
        input = functional.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
        padding = 0
    conv = conv1d if len(self.kernel_size) == 1 else conv2d
    return conv(input, weight, bias, self.stride, padding, self.dilation, self.groups)


def forward(self: Any, input: Tensor, output_size: list[int] | None = None) -> Tensor:
    """Of a transposed convolution. TorchScript compiles this, except the branch that calls anyshape."""
    rank = len(self.kernel_size)
    extra = self._output_padding(
        input, output_size, self.stride, self.padding, self.kernel_size, rank, self.dilation
    )
    arguments = input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
    if not is_scripting():  # noqa: SIM102
        if not _is_recorded(input):
            return conv_transpose1d(*arguments) if rank == 1 else conv_transpose2d(*arguments)
    return functional.conv_transpose1d(*arguments) if rank == 1 else functional.conv_transpose2d(*arguments)


def _replicate_for_data_parallel(self: Any) -> nn.Module:
    replica: nn.Module = type(self)._replicate_for_data_parallel(self)
    replica.__dict__ = _without_methods(vars(replica))
    return _swap(replica)


def __reduce_ex__(self: Any, protocol: int) -> tuple[Any, ...]:
    """Copies and pickles get methods that are bound to them, and not to the original."""
    state = _without_methods(self.__getstate__())
    return _BLANKS[type_before_parametrizations(self)], (), state


_METHODS = _conv_forward, forward, _replicate_for_data_parallel, __reduce_ex__


def _without_methods(state: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in state.items() if getattr(value, "__func__", None) not in _METHODS}


def _swap(module: Model) -> Model:
    """A method that someone else gave the module stays, as it may compute anything."""
    compute: Callable[..., Tensor] = _conv_forward if isinstance(module, nn.Conv1d | nn.Conv2d) else forward
    for method in compute, _replicate_for_data_parallel, __reduce_ex__:
        vars(module).setdefault(method.__name__, MethodType(method, module))
    return module


class _Blank:
    """Makes a swapped module with no state, for a copy or a pickle to fill. Pickles name the subclasses."""

    makes: type[nn.Module]

    def __new__(cls) -> Any:
        return _swap(object.__new__(cls.makes))


class AnyshapeConv1d(_Blank):
    makes = nn.Conv1d


class AnyshapeConv2d(_Blank):
    makes = nn.Conv2d


class AnyshapeConvTranspose1d(_Blank):
    makes = nn.ConvTranspose1d


class AnyshapeConvTranspose2d(_Blank):
    makes = nn.ConvTranspose2d


_BLANKS: dict[type, type[_Blank]] = {blank.makes: blank for blank in _Blank.__subclasses__()}


def swap_convolutions(model: Model) -> Model:
    """Makes each Conv1d, Conv2d, ConvTranspose1d and ConvTranspose2d of the model use anyshape. Returns it.

    The modules keep their classes, parameters and hooks, so optimizers and the state dict stay as they are.
    Subclasses, which may compute anything, are left alone.
    """
    for module in model.modules():
        if type_before_parametrizations(module) in _BLANKS:
            _swap(module)
    return model
