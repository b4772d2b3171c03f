"""What the tests of the torch.compile backend share."""

import pytest
import torch
from torch import nn

import anyshape


class Call(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.conv, self.function = nn.Conv2d(3, 8, 3, padding=1), function

    def forward(self, x):
        return self.function(self.conv(x))


@pytest.fixture
def fresh_compiler():
    torch.compiler.reset()
    anyshape.backend_reports(clear=True)


def compiled(module, dynamic=True, **options):
    return torch.compile(module, backend="anyshape", dynamic=dynamic, **options)


def image(height=21, width=30, device="cpu"):
    return torch.randn(2, 3, height, width, device=device)


@torch.no_grad()
def assert_same(fast, module, inputs, tolerance=1e-4):
    inputs = inputs if isinstance(inputs, tuple) else (inputs,)
    got, want = fast(*inputs), module(*inputs)
    for a, b in zip(*map(torch.utils._pytree.tree_leaves, (got, want)), strict=True):
        scale = max(1, float(b.abs().max()))
        torch.testing.assert_close(a, b, rtol=0, atol=tolerance * scale, check_stride=True)


@torch.no_grad()
def convolutions_of_pytorch(fast, x):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        fast(x)
    return sum(event.name == "aten::convolution" for event in profile.events())
