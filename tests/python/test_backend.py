"""torch.compile(backend="anyshape") gives what the module gives, and says what it left to PyTorch."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from backend_models import Call, assert_same, compiled, convolutions_of_pytorch, fresh_compiler, image
from torch import nn
from torch.nn import functional

import anyshape

pytestmark = pytest.mark.usefixtures(fresh_compiler.__name__)
SIZES = [(21, 30), (40, 17), (33, 33)]
bessel = torch.special.bessel_j0


def left_operators():
    return [left.operator for report in anyshape.backend_reports() for left in report.left]


def test_new_sizes_run_whole_in_one_graph(device):
    layers = [nn.Conv2d(3, 8, 3, 2), nn.BatchNorm2d(8), nn.LeakyReLU(0.3, True), nn.Upsample(scale_factor=2)]
    module = nn.Sequential(*layers, nn.MaxPool2d(3, 3, 1), nn.AdaptiveAvgPool2d(1)).to(device).eval()
    fast = compiled(module)
    for size in (24, 24), *SIZES, (150, 200):  # PyTorch has another CPU convolution for the last
        assert_same(fast, module, image(*size, device=device)[:1].clone())
    assert torch.backends.mkldnn.enabled and torch.fx.experimental._config.use_duck_shape
    (report,) = anyshape.backend_reports()
    assert report.whole and (report.parts, report.taken) == (1, 6)
    assert convolutions_of_pytorch(fast, image(19, 25, device=device)[:1].clone()) == 0
    assert anyshape.backend_reports(clear=True) == [report] and not anyshape.backend_reports()


def test_an_operator_that_we_lack_runs_between_two_sessions(device):
    def rest(x):
        y = bessel(x.flatten(2).transpose(1, 2)).transpose(1, 2).reshape(x.shape)
        return (x + y).relu().flatten(1) / x.shape[2]

    module = Call(rest).to(device)
    fast = compiled(module)
    for size in SIZES:
        assert_same(fast, module, image(*size, device=device))
    (report,) = anyshape.backend_reports()
    assert report.parts == 2 and not report.whole and not report.declined_calls
    assert "PyTorch runs aten.special_bessel_j0.default at test_backend.py, line " in str(report)
    assert convolutions_of_pytorch(fast, image(19, 25, device=device)) == 0


def test_what_the_library_refuses_is_left_and_the_rest_is_not(monkeypatch):
    from anyshape._torch.aten import table

    monkeypatch.setitem(table.CONVERTERS, torch.ops.aten.tanh.default, lambda g, x: g.op("NoSuchOperator", x))
    module = Call(lambda x: x.tanh().relu())
    assert_same(compiled(module), module, image())
    (report,) = anyshape.backend_reports()
    assert left_operators() == ["aten.tanh.default"] and "NoSuchOperator" in report.left[0].reason
    assert report.parts == 2


def test_pytorch_takes_a_size_that_the_library_refuses(monkeypatch):
    from anyshape._torch.aten import table

    def wide_only(g, x):
        g.require(x.size(3), "at_least", 20, "too narrow")
        return x.apply("Tanh")

    monkeypatch.setitem(table.CONVERTERS, torch.ops.aten.tanh.default, wide_only)
    module = Call(lambda x: x.tanh().permute(0, 2, 3, 1).view(-1, 8)).to(memory_format=torch.channels_last)
    fast = compiled(module)
    for size in SIZES:
        assert_same(fast, module, image(*size).contiguous(memory_format=torch.channels_last))
    (report,) = anyshape.backend_reports()
    assert report.declined_calls == 1 and "too narrow" in report.last_declined and not report.whole


def test_pytorch_raises_its_own_error_for_a_bad_index():
    module = nn.Sequential(nn.Embedding(5, 4), nn.Tanh())
    fast = compiled(module)
    assert_same(fast, module, torch.tensor([1, 4, 0]))
    with pytest.raises(IndexError), torch.no_grad():
        fast(torch.tensor([1, 5, 0]))


def test_gradients_come_from_pytorch_to_any_order():
    module, x = Call(torch.tanh), image().requires_grad_()
    fast = compiled(module)
    results = []
    for each in fast, module:
        (first,) = torch.autograd.grad(each(x).sum(), x, create_graph=True)
        results.append((first, torch.autograd.grad(first.square().sum(), module.conv.weight)))
    torch.testing.assert_close(*results)
    assert "torch.no_grad()" in str(anyshape.backend_reports(clear=True)[0])
    module.requires_grad_(False)
    torch.testing.assert_close(fast(x.detach()), module(x.detach()))
    assert [report.whole for report in anyshape.backend_reports()] == [True]


def test_writes_and_aliases_are_pytorchs():
    def function(x, y):
        x[..., 1:].mul_(2)
        z = (x + y).relu_()
        return z, z[0].t(), z.clone(), x[:, 0], y

    results = []
    for each in compiled(function), function:
        x, y = (torch.randn(2, 3, 5, generator=torch.Generator().manual_seed(seed)) for seed in (0, 1))
        outputs = each(x, y)
        outputs[0].add_(1)
        outputs[3].add_(10)
        assert outputs[4] is y
        results.append((x, outputs, each(x, x)))
    torch.testing.assert_close(*results, check_stride=True)
    assert all(report.whole and report.parts for report in anyshape.backend_reports())


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_results_have_pytorchs_strides(layout, device):
    def rest(x):
        pooled = functional.adaptive_avg_pool2d(x, 1)
        return (
            x,
            x.transpose(1, 3) * 2,
            x.tanh()[:, 1:],
            pooled,
            pooled.expand_as(x),
            x.as_strided([4], [3]) + 1,
        )

    module = Call(rest).to(device, memory_format=layout)
    fast = compiled(module)
    for size in SIZES[:2]:
        assert_same(fast, module, image(*size, device=device).contiguous(memory_format=layout))
    assert left_operators() == ["aten.as_strided.default"]


def test_random_numbers_are_pytorchs_in_their_order(device):
    def rest(x):
        dropped = functional.dropout(bessel(x).tanh(), 0.5)
        return dropped + (x * torch.randn(x.shape, device=x.device)).relu(), torch.rand(
            3, device=x.device
        ) * 2

    module, x, results = Call(rest).to(device), image(device=device), []
    for each in compiled(module), module:
        torch.manual_seed(3)
        with torch.no_grad():
            results.append([each(x), each(x)])
    if device == "cpu":  # On a GPU, PyTorch's own dropouts differ between eager and traced code.
        torch.testing.assert_close(*results)
    assert not torch.equal(results[0][0][1], results[0][1][1])
    assert anyshape.backend_reports()[0].parts


def test_autocast(device):
    module = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Upsample(scale_factor=2), nn.Conv2d(8, 4, 1))
    module, x = module.to(device), image(device=device)
    fast = compiled(module)
    with torch.autocast(device, torch.bfloat16):
        assert_same(fast, module, x, tolerance=2e-2)
        assert convolutions_of_pytorch(fast, x) == 0
    assert_same(fast, module, x)


def wide_norm(x):
    wide = x.float() * 1e5
    return (wide * wide.square().mean(1, keepdim=True).rsqrt()).half()


MIXED = {
    "f32 inside f16": (torch.float16, wide_norm),
    "f32 out of f16": (torch.float16, lambda x: (x.float() * 1e6, x + 1)),
    "f32 product in f16": (torch.float16, lambda x: ((x.float() * 1e6) @ x.float().mT / 1e7).half()),
    "f32 pool in f16": (torch.float16, lambda x: (functional.avg_pool2d(x.float() * 1e6, 2) / 1e6).half()),
    "f32 resize in f16": (
        torch.float16,
        lambda x: (functional.interpolate(x.float() * 1e6, scale_factor=2, mode="bilinear") / 1e6).half(),
    ),
    "f16 inside f32": (torch.float32, lambda x: ((x * 1e-9).half().float() * 1e9).relu()),
    "f64 inside f32": (torch.float32, lambda x: (x.double() + 1e12 - 1e12).float().relu()),
    "f64": (torch.float64, torch.relu),
    "integers": (torch.float32, lambda x: ((x > 0).sum(1), (x > 0).to(torch.int16) * 3)),
    "complex": (torch.float32, lambda x: torch.fft.rfft(x).abs().relu()),
}


@pytest.mark.parametrize("name", MIXED)
def test_mixed_types(name, device):
    dtype, rest = MIXED[name]
    module = Call(rest).to(device, dtype)
    tolerance = {torch.float16: 2e-2, torch.float32: 1e-3, torch.float64: 1e-12}[dtype]
    assert_same(compiled(module, dynamic=False), module, image(device=device).to(dtype), tolerance)
    (report,) = anyshape.backend_reports()
    assert (report.parts > 0) == (dtype is not torch.float64)
    assert report.whole == (name == "f32 inside f16") or "pool" in name or "resize" in name


def test_mixed_devices(cuda):
    module = Call(lambda x: (x.cpu().tanh().cuda() * torch.tensor(2.0), x.relu().cpu())).cuda()
    fast = compiled(module)
    assert_same(fast, module, image(device=cuda))
    assert convolutions_of_pytorch(fast, image(device=cuda)) == 0


def test_a_size_from_data_is_left():
    module = Call(lambda x: x[x > 0].tanh().sum() + x)
    assert_same(compiled(module, fullgraph=True), module, image(), tolerance=1e-3)
    assert "depends on data" in str(anyshape.backend_reports()[0])


def test_numbers_as_arguments_compile_once_and_attributes_are_constants():
    class Scaled(Call):
        def forward(self, x, count, factor):
            return (self.conv(x) * self.scale).tanh()[..., :count] * factor + count

    module = Scaled(None)
    module.scale, fast = 0.3, compiled(module)
    for count, factor in (5, 0.5), (7, 1.5):
        assert_same(fast, module, (image(), count, factor))
    (report,) = anyshape.backend_reports()
    assert "aten.tanh.default" not in left_operators() and not report.declined_calls
    module.scale = 0.9
    assert_same(fast, module, (image(), 5, 0.5))


RESIZES = [
    {"scale_factor": 0.7, "mode": "bilinear"},
    {"size": (9, 50), "mode": "bicubic", "align_corners": True},
    {"scale_factor": (2, 3), "mode": "nearest-exact"},
    {"size": 8, "mode": "bilinear", "antialias": True},
    {"scale_factor": 1.5, "recompute_scale_factor": True},
]


def test_resizes():
    module = Call(lambda x: [functional.interpolate(x, **options) for options in RESIZES])
    fast = compiled(module)
    for size in SIZES[:2]:
        assert_same(fast, module, image(*size))
    assert [report.whole for report in anyshape.backend_reports()] == [True]


def test_swapped_convolutions_join_the_network():
    module = nn.Sequential(
        nn.Conv2d(3, 4, 2, padding="same"), nn.ReLU(), nn.ConvTranspose2d(4, 2, 3, 2, 1, 1)
    )
    fast = compiled(anyshape.swap_convolutions(copy.deepcopy(module)))
    for size in SIZES[:2]:
        assert_same(fast, module, image(*size))
    assert [(report.whole, report.parts) for report in anyshape.backend_reports()] == [(True, 1)]


def test_threads_share_a_compiled_module():
    module = Call(lambda x: bessel(x).relu())
    fast = compiled(module)
    assert_same(fast, module, image())
    module.conv.weight.data.mul_(2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda size: assert_same(fast, module, image(*size)), SIZES * 4))


def test_options_are_refused():
    with pytest.raises(Exception, match='"anyshape" takes no mode'):
        compiled(torch.nn.ReLU(), mode="max-autotune")(image())


@pytest.mark.long
@pytest.mark.parametrize("first", ["", "import torch; torch.compiler.list_backends()"])
def test_it_is_found_whatever_is_imported_first(first, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", anyshape.__path__[0] + "/..")
    program = f"""{first}
import sys
had_torch = "torch" in sys.modules
import anyshape
assert ("torch" in sys.modules) == had_torch
import torch
assert torch.compile(lambda x: x * 2, backend="anyshape")(torch.ones(3)).tolist() == [2, 2, 2]
assert anyshape.backend_reports()[0].parts == 1
"""
    subprocess.run([sys.executable, "-c", program], check=True)
