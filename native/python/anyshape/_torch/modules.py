"""PyTorch's convolution modules, computed by anyshape."""

from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils import parametrize

from .functional import conv1d, conv2d, conv_transpose1d, conv_transpose2d

Model = TypeVar("Model", bound=nn.Module)


def _is_exporting() -> bool:
    """An exported model is read by programs that know only PyTorch's operators."""
    if torch.compiler.is_dynamo_compiling():
        return False  # where is_exporting() also holds for torch.compile
    return torch.compiler.is_exporting() or bool(torch._C._get_tracing_state())


class _Forward:
    def _conv_forward(self: Any, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if _is_exporting():
            return super()._conv_forward(input, weight, bias)  # type: ignore[misc, no-any-return]
        padding = self.padding
        if self.padding_mode != "zeros":
            input = pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = 0
        conv = conv1d if len(self.kernel_size) == 1 else conv2d
        return conv(input, weight, bias, self.stride, padding, self.dilation, self.groups)


class _Transposed:
    def forward(self: Any, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        if _is_exporting():
            return super().forward(input, output_size)  # type: ignore[misc, no-any-return]
        rank = len(self.kernel_size)
        extra = self._output_padding(
            input, output_size, self.stride, self.padding, self.kernel_size, rank, self.dilation
        )
        conv = conv_transpose1d if rank == 1 else conv_transpose2d
        return conv(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )


class AnyshapeConv1d(_Forward, nn.Conv1d):
    pass


class AnyshapeConv2d(_Forward, nn.Conv2d):
    pass


class AnyshapeConvTranspose1d(_Transposed, nn.ConvTranspose1d):
    pass


class AnyshapeConvTranspose2d(_Transposed, nn.ConvTranspose2d):
    pass


_REPLACEMENTS: dict[type, type[nn.Module]] = {
    nn.Conv1d: AnyshapeConv1d,
    nn.Conv2d: AnyshapeConv2d,
    nn.ConvTranspose1d: AnyshapeConvTranspose1d,
    nn.ConvTranspose2d: AnyshapeConvTranspose2d,
}


def swap_convolutions(model: Model) -> Model:
    """Makes each Conv1d, Conv2d, ConvTranspose1d and ConvTranspose2d of the model use anyshape. Returns it.

    Only the modules' classes change, so parameters, hooks, optimizers and the state dict stay as they are.
    Subclasses, which may compute anything, are left alone.
    """
    for module in model.modules():
        replacement = _REPLACEMENTS.get(parametrize.type_before_parametrizations(module))
        if replacement and parametrize.is_parametrized(module):
            # PyTorch keeps a parametrization, such as weight norm, in a subclass made for the module.
            members = dict(vars(type(module)))
            module.__class__ = type(f"Parametrized{replacement.__name__}", (replacement,), members)
        elif replacement:
            module.__class__ = replacement
    return model
