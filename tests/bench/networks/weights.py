"""Seeded weights under which every layer counts, and none overflows f16."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

PRODUCTS = nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.Linear
NORMS = nn.BatchNorm1d, nn.BatchNorm2d, nn.GroupNorm, nn.LayerNorm


def for_inference(model: nn.Module) -> nn.Module:
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")
    return model.eval().requires_grad_(False)


def draw_norm(module: Any) -> None:
    for name in "weight", "running_var":
        if (values := getattr(module, name, None)) is not None:
            values.uniform_(0.7, 1.3)
    for name in "bias", "running_mean":
        if (values := getattr(module, name, None)) is not None:
            values.normal_(0, 0.1)


def draw_product(module: Any, x: Tensor) -> None:
    """Its result on `x` then has a spread of about 0.7."""
    module.weight.normal_()
    if module.bias is not None:
        module.bias.normal_(0, 0.1)
    before = module.forward(x).square().mean().sqrt()
    module.weight.mul_(0.7 / before.clamp(min=1e-3))


@torch.no_grad()
def seeded(make: Callable[[], nn.Module], example: Callable[[], Tensor]) -> nn.Module:
    torch.manual_seed(0)
    model = for_inference(make())
    for name, values in [*model.named_parameters(), *model.named_buffers()]:
        if name.endswith(("embed_sum", "codebook.embed")):
            values.normal_()
        elif name.endswith(("gamma", "scale.scale")):
            values.fill_(0.3)
    for module in model.modules():
        if isinstance(module, NORMS):
            draw_norm(module)

    def at_first_call(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        hooks.pop(module).remove()
        draw_product(module, inputs[0])

    products: list[nn.Module] = [module for module in model.modules() if isinstance(module, PRODUCTS)]
    hooks = {module: module.register_forward_pre_hook(at_first_call) for module in products}
    model(example())
    for hook in hooks.values():
        hook.remove()
    return model
