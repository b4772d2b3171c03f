"""A compiled module's call is right or refused, at every size, and is refused only for a reason."""

import copy
import itertools
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as fn

import anyshape

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

EXAMPLE = (2, 2, 24, 24)
RANGES = {0: (1, 2), 2: (16, 32), 3: (16, 32)}
SIZES = [*itertools.product((1, 3), (3, 16, 21, 24, 40), [*range(1, 45), 90, 170])]


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def compiled(function, cache, example=None, ranges=RANGES, check=False):
    example = torch.randn(EXAMPLE) if example is None else example
    module = function if isinstance(function, nn.Module) else Function(function)
    options = {"cache": cache, "budget_s": 0.01, "progress": False, "check": check}
    return anyshape.compile(module.eval(), example, ranges, **options)


def served_sizes(function, session):
    """Each answer is compared with the function's."""
    served = set()
    for n, height, width in SIZES:
        x = torch.randn(n, 2, height, width)
        try:
            y = session(x)
        except anyshape.Error as error:
            assert error.code == "invalid_size"
            continue
        torch.testing.assert_close(y, function(x), rtol=1e-4, atol=1e-4, msg=f"wrong at {x.shape}")
        served.add((n, height, width))
    return served


def pad_if_odd(x):
    return fn.pad(x, (0, 1)) if x.shape[3] % 2 else x + 1


def branch_after_a_pool(x):
    return fn.max_pool2d(x, 2) * (2 if x.shape[3] % 2 else 3)


def asserting(x):
    torch._check(x.shape[3] % 3 == 0)
    return x * (2 if x.shape[3] % 3 else 3)


# A function, and exactly the sizes (n, h, w) that must be served.
CASES = {
    "pad_if_odd": (pad_if_odd, lambda n, h, w: w % 2 == 0),
    "branch_after_a_pool": (branch_after_a_pool, lambda n, h, w: w % 2 == 0),
    "assertion": (asserting, lambda n, h, w: w % 3 == 0),
    "bound": (lambda x: x[..., :35] if x.shape[3] > 35 else x * 2, lambda n, h, w: w <= 35),
    "equality": (lambda x: x * (2 if x.shape[2] == x.shape[3] else 3), lambda n, h, w: h == w),
    "batch_of_one": (lambda x: x * (2 if x.shape[0] == 1 else 3), lambda n, h, w: n != 1),
    "squeeze": (lambda x: x.mean((2, 3), True).squeeze(), lambda n, h, w: n != 1),
    "int_of_a_size": (lambda x: x * int(x.shape[3] // 8), lambda n, h, w: w // 8 == 3),
    "area": (
        lambda x: fn.interpolate(x, scale_factor=0.5, mode="area"),
        lambda n, h, w: h % 2 == 0 and w % 2 == 0,
    ),
    "adaptive_pool": (lambda x: fn.adaptive_avg_pool2d(x, 4), lambda n, h, w: h == w == 24),
    "scale": (
        lambda x: fn.interpolate(x, scale_factor=0.7, mode="bilinear").mean(3),
        lambda n, h, w: w not in (1, 90, 170),
    ),
    "scale_near_one": (
        lambda x: fn.interpolate(x, scale_factor=(1, 1.1), mode="bilinear"),
        lambda n, h, w: w >= 10,
    ),
    "rounded_size": (
        lambda x: x[..., : math.floor(x.shape[3] * 0.7)].sum(3),
        lambda n, h, w: w not in (90, 170),
    ),
    "size_rounded_up": (
        lambda x: x[..., : math.ceil(x.shape[3] * 0.6)].sum(3),
        lambda n, h, w: math.ceil(w * 0.6) == math.ceil(np.float32(w) * np.float32(0.6)),
    ),
    "size_in_steps": (
        lambda x: x[..., : math.floor(x.shape[3] * 0.1 * 7)].sum(3),
        lambda n, h, w: int(w * 0.1 * 7) == int(np.float32(w) * np.float32(0.1) * np.float32(7)),
    ),
    "resize_to_one": (lambda x: fn.interpolate(x, (1, 5), mode="bilinear"), lambda n, h, w: True),
    "pools": (
        lambda x: fn.adaptive_avg_pool2d(fn.avg_pool2d(fn.max_pool2d(x, 3, 2, 1), 2, 2, 1, True), 1),
        lambda n, h, w: True,
    ),
    "slices": (
        lambda x: fn.max_pool2d(x[..., 1:, :20], 1)[..., -18:, ::2] + 1,
        lambda n, h, w: True,
    ),
    "broadcast": (lambda x: x + torch.ones(1, 2, 1, 40)[..., : x.shape[3]], lambda n, h, w: w <= 40),
}
# Each export takes a second or two.
QUICK = {"branch_after_a_pool", "area", "scale"}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.long) for n in CASES]
)
def test_a_call_is_right_or_refused(name, tmp_path):
    function, is_served = CASES[name]
    served = served_sizes(function, compiled(function, tmp_path))
    assert served == {size for size in SIZES if is_served(*size)}


def test_a_refusal_says_what_is_needed_and_where(tmp_path):
    with pytest.warns(UserWarning, match="some sizes in the ranges will be refused"):
        session = compiled(pad_if_odd, tmp_path, check=True)
    words = r"x_3 = 21: it needs .*x_3 % 2.* test_guards.py:\d+"
    for same in session, copy.deepcopy(session), anyshape.Session(session.network, session.plan):
        with pytest.raises(anyshape.Error, match=words):
            same(torch.randn(1, 2, 16, 21))
    with pytest.raises(anyshape.Error, match=words):
        session.output_shapes((1, 2, 16, 21))


def test_a_branch_on_two_inputs(tmp_path):
    def function(a, b):
        return a.sum(0) + b.sum(0) * (2 if a.shape[0] == 2 * b.shape[0] else 3)

    session = compiled(function, tmp_path, (torch.randn(6, 3), torch.randn(3, 3)), [{0: (2, 8)}] * 2)
    a, b = torch.randn(10, 3), torch.randn(5, 3)
    torch.testing.assert_close(session(a, b), function(a, b))
    with pytest.raises(anyshape.Error, match="does not hold"):
        session(a, b[:4])


def test_a_dimension_that_the_module_fixes_is_refused(tmp_path):
    with pytest.raises(anyshape.Error, match="cannot export"):
        compiled(lambda x: x * len(x), tmp_path)


def test_check_tries_sizes_that_are_odd_and_not_square(tmp_path):
    def function(x):
        is_awkward = not torch.compiler.is_exporting() and x.shape[2] != x.shape[3] and x.shape[3] % 2
        return x * (2 if is_awkward else 3)

    with pytest.raises(anyshape.Error, match="differ"):
        compiled(function, tmp_path, check=True)


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_ordinary_network_is_refused_nowhere(device, tmp_path):
    model = nn.Sequential(
        nn.Conv2d(2, 8, 3, 2, 1),
        nn.BatchNorm2d(8),
        nn.MaxPool2d(3, 2, 1),
        nn.Conv2d(8, 8, 3, 2, 1, groups=8),
        nn.ConvTranspose2d(8, 8, 4, 2, 1),
        nn.GroupNorm(2, 8),
        nn.Upsample(scale_factor=2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 3),
    ).to(device)
    session = compiled(model, tmp_path, torch.randn(EXAMPLE, device=device), check=True)
    for n, height, width in SIZES:
        assert session.output_shapes((n, 2, height, width)) == [(n, 3)]
