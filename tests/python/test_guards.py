"""A compiled module's call is right at every size, whichever way the module branches."""

import copy
import gc
import itertools
import weakref
from concurrent.futures import ThreadPoolExecutor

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


def assert_right_wherever_the_function_is(function, session):
    refusals = 0
    for n, height, width in SIZES:
        x = torch.randn(n, 2, height, width)
        try:
            want = function(x)
        except RuntimeError:
            if (refusals := refusals + 1) > 5:  # each costs a trace
                continue
            with pytest.raises(anyshape.Error) as caught:
                session(x)
            assert caught.value.code == "invalid_size"
            continue
        torch.testing.assert_close(session(x), want, rtol=1e-4, atol=1e-4, msg=f"wrong at {x.shape}")


def pad_if_odd(x):
    return fn.pad(x, (0, 1)) if x.shape[3] % 2 else x + 1


def branch_after_a_pool(x):
    return fn.max_pool2d(x, 2) * (2 if x.shape[3] % 2 else 3)


def asserting(x):
    torch._check(x.shape[3] % 3 == 0)
    return x * (2 if x.shape[3] % 3 else 3)


CASES = {
    "pad_if_odd": pad_if_odd,
    "branch_after_a_pool": branch_after_a_pool,
    "assertion": asserting,
    "bound": lambda x: x[..., :35] if x.shape[3] > 35 else x * 2,
    "equality": lambda x: x * (2 if x.shape[2] == x.shape[3] else 3),
    "batch_of_one": lambda x: x * (2 if x.shape[0] == 1 else 3),
    "squeeze": lambda x: x.mean((2, 3), True).squeeze(),
    "squeeze_of_a_derived_length": lambda x: x[..., ::30].squeeze(3),
    "int_of_a_size": lambda x: x * int(x.shape[3] // 20),
    "float_condition": lambda x: x * (2 if x.shape[3] / x.shape[2] > 1.3 else 3),
    "area": lambda x: fn.interpolate(x, scale_factor=0.5, mode="area") if x.shape[3] > 1 else x,
    "scale": lambda x: fn.interpolate(x, scale_factor=0.7, mode="bilinear").mean(3),
    "pools": lambda x: fn.adaptive_avg_pool2d(fn.avg_pool2d(fn.max_pool2d(x, 3, 2, 1), 2, 2, 1, True), 1),
    "slices": lambda x: fn.max_pool2d(x[..., 1:, :20], 1)[..., -18:, ::2] + 1,
    "broadcast": lambda x: x + torch.ones(1, 2, 1, 40)[..., : x.shape[3]],
    "broadcast_of_a_free_length": lambda x: x[:, :, 0] + x[:, :, :, 0],
}
QUICK = {"branch_after_a_pool", "squeeze"}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.long) for n in CASES]
)
def test_a_call_is_right_at_every_size(name, tmp_path):
    assert_right_wherever_the_function_is(CASES[name], compiled(CASES[name], tmp_path))


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.factor = nn.utils.parametrizations.weight_norm(nn.Conv2d(2, 4, 3)), 2

    def forward(self, x):
        y = self.conv(x)
        return y * self.factor if x.shape[3] > 35 else -y if x.shape[3] == 19 else y


def test_the_network_itself_holds_the_variants_within_the_ranges(device, tmp_path):
    module = Branching().to(device)
    session = compiled(module, tmp_path, torch.randn(EXAMPLE, device=device))
    plain = anyshape.Session(session.network, session.plan, device=device)
    for width in 18, 19:
        x = torch.randn(1, 2, 16, width, device=device)
        torch.testing.assert_close(plain(x), module(x))
    with pytest.raises(anyshape.Error, match=r"x_3=36.* x_3 <= 35, for a branch in test_guards.py:\d+"):
        plain.output_shapes((1, 2, 16, 36))


def test_a_captured_call_outlives_a_later_variant(cuda, tmp_path):
    module, x = Branching().to(cuda), torch.randn(EXAMPLE, device=cuda)
    session, graph = compiled(module, tmp_path, x), torch.cuda.CUDAGraph()
    session(x)
    with torch.cuda.graph(graph):
        y = session(x)
    lanes = weakref.ref(session._lanes)
    session(torch.randn(1, 2, 16, 40, device=cuda))
    gc.collect()
    assert lanes() not in (None, session._lanes)
    x.normal_()
    graph.replay()
    torch.testing.assert_close(y, module(x))


def test_a_later_variant_is_of_the_module_as_it_was(device, tmp_path):
    module, x = Branching().to(device), torch.randn(1, 2, 16, 40, device=device)
    session = compiled(module, tmp_path, torch.randn(EXAMPLE, device=device))
    twin, want = copy.copy(session), module(x)
    module.train().factor = 3
    module.conv.bias.data += 1
    with ThreadPoolExecutor(3) as pool:
        torch.testing.assert_close([*pool.map(session, [x] * 3)], [want] * 3)
    torch.testing.assert_close(twin.run_many([x[..., :20], x])[1], want)


@pytest.mark.long
def test_variants_are_bounded(tmp_path):
    with pytest.warns(UserWarning, match="some sizes in the ranges will be refused.*more than 8 variants"):
        session = compiled(lambda x: x * int(x.shape[0] % 10), tmp_path, torch.ones(20), {0: (10, 99)})
    refused = []
    for length in range(10, 20):
        try:
            assert session(torch.ones(length))[0] == length % 10
        except anyshape.Error as error:
            refused.append(str(error))
    assert len(refused) == 2 and all("already has 8" in message for message in refused)


def test_a_branch_that_cannot_be_compiled_is_refused(tmp_path):
    with pytest.warns(UserWarning, match="will be refused.*bessel"):
        session = compiled(lambda x: torch.special.bessel_j0(x) if x.shape[3] % 2 else -x, tmp_path)
    with pytest.raises(anyshape.Error, match=r"no variant can be added.*bessel"):
        session(torch.ones(1, 2, 16, 17))
    assert session(torch.ones(1, 2, 16, 18)).max() == -1


class PaddedByTensors(nn.Module):
    """It computes its padding as EnCodec's convolutions do."""

    def __init__(self):
        super().__init__()
        self.register_buffer("stride", torch.tensor(4))

    def forward(self, x):
        extra = (torch.ceil(x.shape[1] / self.stride).long() + 1) * self.stride - x.shape[1]
        y = fn.pad(x, (0, extra), "constant" if x.shape[1] <= extra else "reflect")
        return -y if extra == 7 else y


def test_a_branch_on_sizes_that_are_computed_in_tensors(tmp_path, capfd):
    module = PaddedByTensors()
    session = compiled(module, tmp_path, torch.randn(2, 20), {1: (16, 32)})
    for length in 20, 17, 31, 3, 5, 9, 20:
        x = torch.randn(2, length)
        assert torch.equal(session(x), module(x))
    assert capfd.readouterr().err == ""


def test_such_a_branch_beside_weights_that_share_a_storage(tmp_path):
    linear, block = nn.Linear(2, 2), torch.randn(6)
    linear.weight.data, linear.bias.data = block[:4].view(2, 2), block[4:]
    module, x = nn.Sequential(PaddedByTensors(), nn.Unflatten(1, (-1, 2)), linear), torch.randn(2, 20)
    session = compiled(module, tmp_path, x, {1: (16, 32)})
    torch.testing.assert_close(session(x), module(x))
    assert linear.bias.data_ptr() == block[4:].data_ptr()


@pytest.mark.parametrize(
    "condition",
    [
        lambda x: x.sum() > 0,
        lambda x: x.sum() < 0,
        lambda x: x.sum().item() > 0,
        lambda x: (x > 0).any().item(),
        lambda x: int(x.argmax()) % 2,
        lambda x: x[x > 0].shape[0] > 9,
        lambda x: (x > 0).flatten()[:2].tolist()[0],
        lambda x: torch.equal(x, x.flip(3)),
        lambda x: torch.rand(()) > 0.5,
    ],
)
def test_a_branch_on_data_is_refused(condition, tmp_path):
    with pytest.raises(anyshape.Error, match=r"branches on the values in a tensor|cannot export"):
        compiled(lambda x: x if condition(x) else -x, tmp_path)


def test_sizes_at_which_lengths_cannot_match_are_not_traced(tmp_path):
    def skip_connection(x):
        traces.append(x.shape)
        return torch.cat([x, fn.interpolate(fn.avg_pool2d(x, 2), scale_factor=2)], 1)

    traces = []
    compiled(skip_connection, tmp_path)
    assert len(traces) == 1


def test_a_saved_session_keeps_its_variants_and_rules(tmp_path):
    module = Branching()
    compiled(module, tmp_path).save(tmp_path / "saved")
    session = anyshape.load(tmp_path / "saved")
    for width in 18, 19:
        x = torch.randn(1, 2, 16, width)
        torch.testing.assert_close(session(x), module(x))
    with pytest.raises(anyshape.Error, match="x_3 <= 35"):
        session(torch.randn(1, 2, 16, 36))


def test_a_branch_on_two_inputs(tmp_path):
    def function(a, b):
        return a.sum(0) + b.sum(0) * (2 if a.shape[0] == 2 * b.shape[0] else 3)

    session = compiled(function, tmp_path, (torch.randn(6, 3), torch.randn(3, 3)), [{0: (2, 8)}] * 2)
    a, b = torch.randn(10, 3), torch.randn(5, 3)
    torch.testing.assert_close(session(a, b), function(a, b))
    torch.testing.assert_close(session(a, b[:4]), function(a, b[:4]))


def test_a_dimension_that_the_module_fixes_is_refused(tmp_path):
    with pytest.raises(anyshape.Error, match=r"far more than 8 variants.* Eq\(x_0, 5\), for a branch"):
        compiled(lambda x: x * len(x), tmp_path, torch.ones(5), {0: (2, 50)})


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
