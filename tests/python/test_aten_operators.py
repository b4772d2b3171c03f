"""Each of PyTorch's operators gives what it gives in eager mode, at sizes other than the example's.

The functions of a topic are traced together, as a trace takes far longer than a call.
"""

import inspect
import json
import math

import pytest
import torch
from torch import nn
from torch.nn import functional as fn
from torch.utils._pytree import tree_leaves

import anyshape
from anyshape._handles import untuned_plan
from anyshape._torch.arguments import Arguments
from anyshape._torch.variants import Variants

EXAMPLE = (2, 4, 12, 16)
SIZES = [(2, 4, 12, 16), (3, 4, 7, 9), (2, 4, 13, 23), (5, 4, 10, 90)]
DYNAMIC = {0: (2, 2), 2: (12, 12), 3: (16, 16)}

torch.manual_seed(0)
FILTER, VECTOR, MATRIX = torch.randn(4, 4, 3, 3), torch.randn(4), torch.randn(6, 4)
POSITIVE = VECTOR.abs() + 0.5


def whole(x):
    return (x * 5).long()


def places(x, dim):
    return whole(x).abs() % x.shape[dim]


def last(x):
    """The channels go last."""
    return x.permute(0, 2, 3, 1)


def written(x, index, value):
    y = x.clone()
    y[index] = value
    return y


def through_a_view(x):
    y = x * 2
    y.transpose(1, 2)[:, 1::2].mul_(3)
    y[:, -1] += 1
    return y


def without_gradients(x):
    with torch.enable_grad(), torch.autocast("cpu", enabled=False):
        return x.sin(), x.cos()


UNARY = (
    "abs neg sign exp erf erfc sin cos atan sinh cosh tanh asinh sigmoid floor ceil round trunc frac square"
)
ACTIVATIONS = "relu relu6 elu selu celu gelu silu mish hardswish hardsigmoid hardtanh leaky_relu softplus"

TOPICS = {
    "functions": [
        *(getattr(torch, name) for name in UNARY.split()),
        *(getattr(fn, name) for name in ACTIVATIONS.split()),
        *(fn.softsign, fn.logsigmoid, fn.tanhshrink, fn.softshrink, fn.hardshrink, torch.exp2, torch.sinc),
        lambda x: [f(x.abs() + 0.1) for f in (torch.log, torch.log2, torch.log10, torch.sqrt, torch.rsqrt)],
        lambda x: [f(x.tanh() * 0.9) for f in (torch.asin, torch.acos, torch.atanh, torch.tan, torch.log1p)],
        lambda x: (torch.log1p(x * 1e-9) * 1e9, torch.expm1(x * 1e-9) * 1e9, torch.expm1(x * 9) * 1e-9),
        lambda x: (fn.gelu(x, approximate="tanh"), fn.elu(x, 0.3), fn.celu(x, 2.0), fn.leaky_relu(x, 0.3)),
        lambda x: (fn.softplus(x, 2, 1), fn.threshold(x, 0.2, 7), fn.glu(x, 1), fn.prelu(x, VECTOR)),
        lambda x: (x.atan2(x.flip(3)), x.round().atan2(x.flip(2).round()), x.sigmoid().logit(1e-3)),
        lambda x: (fn.dropout(x, 0.5, False), fn.dropout2d(x, 0.5, False)),
    ],
    "arithmetic": [
        lambda x: (
            x + 1,
            1 - x,
            x * x,
            2 / (x.abs() + 1),
            x.add(x, alpha=3),
            x.sub(2, alpha=0.5),
            x**2,
            2**x,
        ),
        lambda x: (x % 0.7, x.fmod(0.7), x // 0.3, x.div(0.3, rounding_mode="trunc")),
        lambda x: (
            x.clamp(-0.5, 0.5),
            x.clamp(max=0),
            x.clamp(min=x.flip(3)),
            x.clamp(1, -1),
            x.clamp_min(0),
        ),
        lambda x: (x.max(x.flip(2)), x.minimum(x.flip(3)), x.lerp(x * x, 0.3), x.addcmul(x, x, value=2)),
        lambda x: (x.where(x > 0, 3), x.masked_fill(x < 0, -math.inf), (x / x.round()).nan_to_num(0, 1, 2)),
        lambda x: (x.log().isnan(), (1 / x.round()).isinf(), x.log().isfinite()),
        lambda x: (x * x.shape[3], x / x.shape[2] ** 0.5, x + x.shape[3] / 7, x * x.numel() ** -1),
    ],
    "integers": [
        lambda x: (
            whole(x) // 3,
            whole(x) % -3,
            whole(x).fmod(3),
            whole(x) / 3,
            whole(x) * 0.5,
            whole(x) ** 3,
        ),
        lambda x: (whole(x).div(-2, rounding_mode="trunc"), whole(x).abs(), whole(x).clamp(-2, 3), -whole(x)),
        lambda x: (whole(x) & 6, whole(x) | 1, whole(x) ^ whole(x.flip(3)), ~whole(x), whole(x) + 2**60),
        lambda x: (whole(x) > 0.5, whole(x) == 1, x <= 0, x >= x.flip(3), whole(x) != 0, whole(x) < 2),
        lambda x: ((x > 0) & (x < 1), (x > 1) | (x < 0), (x > 0) ^ (x > 1), ~(x > 0), (x > 0) + (x > -1)),
        lambda x: (x.relu().logical_and(x), x.relu().logical_not(), (x > 0) * x, (x > 0) * (x < 1)),
        lambda x: (
            x.int(),
            (x.abs() * 50).byte() + 200,
            x.relu().bool(),
            whole(x).char(),
            whole(x).type_as(x),
        ),
        lambda x: ((x > 0).sum(3), (x > 1).any(2), (x > -2).all(3, True), (x > 9).any(), (x > 0).amax(1)),
        lambda x: (whole(x).sum((1, 2)), whole(x).cumsum(3), (x > 0).cumsum(2), whole(x).int().amin(0)),
    ],
    "reductions": [
        lambda x: (x.sum(), x.sum(-1), x.mean((0, 2), True), x.mean(), x.amax((1, 3)), x.min(), x.prod(1)),
        lambda x: (
            x.max(3),
            x.min(1, True),
            x.argmax(2),
            x.argmin(),
            x.argmax(keepdim=True),
            x.aminmax(dim=2),
        ),
        lambda x: (x.var(3), x.std((2, 3), keepdim=True), x.var(1, False), torch.var_mean(x, 2), x.std()),
        lambda x: (x.norm(dim=1), x.norm(1, 3), x.norm(math.inf, 2), x.norm(3, 1), fn.normalize(x)),
        lambda x: (
            x.softmax(1),
            x.log_softmax(-1),
            x.logsumexp(2),
            x.cumsum(2),
            fn.cosine_similarity(x, x + 1),
        ),
        lambda x: (
            x.topk(3),
            x.topk(2, 1, False),
            x.sort(2),
            x.argsort(descending=True),
            x.topk(x.shape[3] // 2),
        ),
    ],
    "shapes": [
        lambda x: (x.flatten(), x.flatten(1, 2), x.view(x.shape[0], 2, -1), x.unflatten(1, (2, -1)), x[None]),
        lambda x: (
            x.mT,
            x.movedim(1, -1),
            x[0, 0].t(),
            x.mean(1, True).squeeze(1),
            x.mean(2, True).squeeze(),
        ),
        lambda x: (
            x[:, :1].expand_as(x),
            x[:, :1].expand(2, -1, 3, -1, -1),
            x.repeat(2, 1, 1, 1, 2),
            x.tile(2),
        ),
        lambda x: (x[..., 1:], x[:, :, -3:], x[..., :20], x[..., 1:-1:3], x[:, -1], x[..., x.shape[3] // 2]),
        lambda x: (
            x.narrow(3, -4, 2),
            x.flip(1, 3),
            x.roll((2, -3), (2, 3)),
            x.roll(5),
            x.repeat_interleave(2, 2),
        ),
        lambda x: (x[:, :0].roll(1, 1), x * torch.tensor(2.0).expand(1)),
        lambda x: (x.chunk(2, 1), x.split(3, 1), x.split([2, x.shape[3] - 2], 3), x.unbind(1), x.chunk(2, 3)),
        lambda x: (torch.cat([x, whole(x), torch.empty(0)], 2), torch.stack([x, -x], -1), x.diff(dim=2)),
        lambda x: [
            fn.pad(x, (1, 2, 3, 0), mode) for mode in ("constant", "reflect", "replicate", "circular")
        ],
        lambda x: (fn.pad(x, (-1, x.shape[3] % 4), value=2.5), fn.pad(whole(x), (0, 0, 0, 0, 1, 1), value=3)),
        lambda x: (
            fn.pixel_shuffle(x, 2),
            fn.pixel_unshuffle(x.repeat(1, 1, 2, 2), 2),
            fn.channel_shuffle(x, 2),
        ),
        lambda x: (x.unfold(2, 3, 2), fn.unfold(x, 3, padding=1, stride=2), x.tril(), x.triu(2)),
    ],
    "creation": [
        lambda x: (
            torch.zeros(x.shape),
            torch.ones_like(x, dtype=torch.long),
            x.new_full((x.shape[3],), 2.5),
        ),
        lambda x: (torch.full((3,), x.shape[2]), x.new_zeros(x.shape[0], 2), torch.full_like(x, math.inf)),
        lambda x: (
            torch.arange(x.shape[3]),
            torch.arange(x.shape[2], 0, -2),
            torch.arange(0, x.shape[3], 0.7),
        ),
        lambda x: (torch.linspace(-1, 1, x.shape[3]), torch.eye(x.shape[2]), torch.tensor(x.shape[2:]) + 1),
        lambda x: torch.meshgrid(torch.arange(x.shape[2]), torch.arange(x.shape[3]), indexing="xy"),
        lambda x: [x[..., : f(x.shape[3] * 0.7)] for f in (math.floor, math.ceil, torch.sym_int)],
        lambda x: x[..., : math.floor(x.shape[3] * 0.1 * 7)],
        lambda x: (
            x[..., :1] * x,
            x[:, :, -1:].expand_as(x),
            x[..., :1].squeeze(3),
            x[:1] @ x.mT,
            x[:1].where(x > 0, x),
        ),
    ],
    "indexing": [
        lambda x: (
            x[:, [3, 0, -1]],
            x[:, places(x, 1)[0, 0], -1],
            x[..., places(x, 2)[0, 0], places(x, 3)[0, 0, 0]],
        ),
        lambda x: (x[places(x, 0)[0, 0, 0], :, places(x, 2)[0, 0]], x[:, [1, 2], [0, -1]]),
        lambda x: (x.gather(3, places(x, 3)[:, :2, 1:]), x.index_select(2, places(x, 2)[0, 0, 0])),
        lambda x: (fn.embedding(places(x, 1), MATRIX, 0), fn.one_hot(places(x, 1), 4)),
        lambda x: (x.scatter(3, x.argsort()[..., :3], -x), x.scatter(1, places(x, 1)[:, :1], 2.0)),
        lambda x: (x.scatter_add(2, places(x, 2), x), x.scatter_reduce(3, places(x, 3), x, "amax")),
        lambda x: (
            written(x, x > 0, 1),
            written(x, (slice(None), [2, 0]), x[:, :2]),
            written(x, (..., -1), 7),
        ),
        lambda x: (
            written(x, (..., slice(1, -1)), x[..., 2:]),
            written(x, ([0, 1], slice(None), [3, 2]), x[0, :, 0]),
        ),
        lambda x: x.index_put((places(x, 0)[0, 0, 0],), x[0], accumulate=True),
        through_a_view,
        without_gradients,
    ],
    "selections": [
        lambda x: (x[x > 0], x[:, x[0, :, 0, 0] > -9], (x > 1).nonzero(), x.masked_select(x[0] > 0)),
        lambda x: torch.arange((x > 0).sum().item()),
    ],
    "products": [
        lambda x: (fn.conv2d(x, FILTER, VECTOR, 2, (1, 0)), fn.conv2d(x[0], FILTER[:, :2], None, 1, 2, 2, 2)),
        lambda x: (
            fn.conv2d(x, FILTER[..., :2], padding="same"),
            fn.conv1d(x[:, :, 0], FILTER[:, :, 0], padding="valid"),
        ),
        lambda x: (
            fn.conv_transpose2d(x, FILTER, VECTOR, 2, 1, 1),
            fn.conv_transpose1d(x[0, :, 0], FILTER[:, :, 0], groups=2),
        ),
        lambda x: fn.conv3d(x[:, None], FILTER[:2, None], padding=1),
        lambda x: (fn.linear(last(x), MATRIX, MATRIX[:, 0]), x @ x.mT, last(x) @ VECTOR, x[0].bmm(x[1].mT)),
        lambda x: (
            x[0, 0].addmm(x[0, 1], x[0, 2].T @ x[0, 3], beta=2, alpha=0.1),
            x[0, 0, 0].outer(x[0, 0, 1]),
        ),
        lambda x: (torch.einsum("nchw, kc -> nkwh", x, MATRIX), torch.einsum("...w,...w", x, x)),
    ],
    "norms": [
        lambda x: (
            fn.batch_norm(x, VECTOR, POSITIVE, -VECTOR, VECTOR),
            fn.batch_norm(x, VECTOR, POSITIVE, eps=0.1),
        ),
        lambda x: (fn.batch_norm(x, None, None, VECTOR, training=True), fn.instance_norm(x, weight=VECTOR)),
        lambda x: (
            fn.group_norm(x, 2, VECTOR, POSITIVE),
            fn.group_norm(x[:, :, 0, 0], 1),
            fn.group_norm(x, 4),
        ),
        lambda x: (fn.layer_norm(last(x), [4], VECTOR, POSITIVE), fn.layer_norm(x, x.shape[2:], eps=0.1)),
        lambda x: (
            fn.rms_norm(last(x), [4], VECTOR),
            fn.rms_norm(last(x) * 1e-4, [4]),
            fn.local_response_norm(x, 3),
        ),
    ],
    "pools": [
        lambda x: (
            fn.max_pool2d(x, 3, 2, 1),
            fn.max_pool2d(x[0], 2, ceil_mode=True),
            fn.max_pool2d(x, 2, 1, 0, 2),
        ),
        lambda x: (
            fn.avg_pool2d(x, 3, 2, 1),
            fn.avg_pool2d(x, 3, 2, 1, True),
            fn.avg_pool2d(x, 2, 3, 1, True, False),
        ),
        lambda x: (
            fn.max_pool1d(x[0], 3),
            fn.avg_pool1d(x[0], 2, 1),
            fn.max_pool3d(x, 2),
            fn.avg_pool3d(x, 2),
        ),
        lambda x: [fn.adaptive_avg_pool2d(x, size) for size in (1, 5, (1, None), (3, 1), 20)],
        lambda x: [fn.adaptive_max_pool2d(x, size) for size in (1, (4, 7))],
        lambda x: (
            fn.adaptive_avg_pool1d(x[0], x.shape[2]),
            fn.adaptive_avg_pool3d(x, 2),
            fn.adaptive_max_pool1d(x[0], 3),
        ),
        lambda x: fn.adaptive_avg_pool2d(x.where(x < 2, math.inf), 3),
    ],
    "resampling": [
        lambda x, mode=mode, options=options: fn.interpolate(x, mode=mode, **options)
        for mode in ("nearest", "nearest-exact", "bilinear", "bicubic", "area")
        for options in ({"size": (1, 21)}, {"scale_factor": 2}, {"scale_factor": (1.37, 0.7)})
    ]
    + [
        lambda x: (fn.interpolate(x[0], scale_factor=1.5, mode="linear"), fn.interpolate(x, x.shape[:1:-1])),
        lambda x: (
            fn.interpolate(x[None], scale_factor=2, mode="trilinear"),
            fn.interpolate(x, scale_factor=2**0.5),
        ),
        lambda x: [
            fn.interpolate(x, scale_factor=0.7, mode=m, align_corners=True) for m in ("bilinear", "bicubic")
        ],
        lambda x: [fn.interpolate(x, (5, 31), mode=m, antialias=True) for m in ("bilinear", "bicubic")],
        lambda x: fn.interpolate(x, scale_factor=0.7, mode="bilinear", recompute_scale_factor=True),
        lambda x: fn.interpolate(x[0], scale_factor=0.3, mode="area"),
        lambda x: fn.interpolate((x.abs() * 50).byte(), scale_factor=3),
        lambda x: [
            fn.grid_sample(x, last(x[:, :2]), "bilinear", p, False) for p in ("zeros", "border", "reflection")
        ],
        lambda x: [fn.affine_grid(x[:, 0, :2, :3], x.shape, aligns) for aligns in (True, False)],
    ],
    "attention": [
        lambda x: (
            attend(last(x), last(x), last(x)),
            attend(last(x), last(x)[:, :, :5], last(x)[:, :, :5], is_causal=True),
        ),
        lambda x: (attend(x, x, -x), attend(x[0], x[1], x[1], scale=0.1), attend(x[None], x[None], x[None])),
        lambda x: (
            attend(x, x, x, (x @ x.mT)[:, :1] > 2),
            attend(x, x, x, x[0, 0, :, :1]),
            attend(x, x[:1], x[:1]),
        ),
        lambda x: attend(x, x[:, :2], x[:, 2:], enable_gqa=True),
    ],
}
attend = fn.scaled_dot_product_attention

MODULES = {
    "lstm": lambda: nn.LSTM(4, 6, 2, batch_first=True, bidirectional=True),
    "gru": lambda: nn.GRU(4, 5, 2),
    "rnn": lambda: nn.RNN(4, 5, bias=False, nonlinearity="relu", bidirectional=True),
    "lstm_cell": lambda: nn.Sequential(nn.Flatten(0, 1), nn.LSTMCell(4, 3)),
    "transformer": lambda: nn.TransformerEncoderLayer(4, 2, 8, batch_first=True),
    "weight_norm": lambda: nn.utils.parametrizations.weight_norm(nn.Linear(4, 3)),
    "spectral_norm": lambda: nn.utils.spectral_norm(nn.Linear(4, 3)),
}
QUICK = {"integers", "pools", "lstm"}


def cases(names):
    return [pytest.param(name, marks=() if name in QUICK else pytest.mark.long) for name in names]


class Functions(nn.Module):
    def __init__(self, functions):
        super().__init__()
        self.functions = functions

    def forward(self, x):
        return [function(x) for function in self.functions]


def untuned(module, example, dynamic):
    """A plain session, which gains no variant: a size that breaks a guard outside the ranges is refused."""
    variants = Variants(module.eval(), Arguments(module, [example], {}, dynamic))
    return anyshape.Session(variants.network("f32"))


def assert_close(got, want, where):
    torch.testing.assert_close(got, want, rtol=2e-4, atol=2e-4, equal_nan=True, msg=lambda m: f"{where}: {m}")


def line_of(function):
    return f"line {function.__code__.co_firstlineno}" if inspect.isfunction(function) else function.__name__


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("topic", cases(TOPICS))
def test_operators(topic, device):
    torch.manual_seed(1)
    session = untuned(Functions(TOPICS[topic]), torch.randn(EXAMPLE), DYNAMIC)
    for size in SIZES:
        x = torch.randn(size)
        outputs = iter(session(x.to(device)))
        for function in TOPICS[topic]:
            for place, want in enumerate(tree_leaves(function(x))):
                assert_close(next(outputs).cpu(), want, f"{line_of(function)}, result {place}, at {size}")


@pytest.mark.parametrize("name", cases(MODULES))
def test_modules_at_a_free_length(name, device):
    module = MODULES[name]()
    session = untuned(module, torch.randn(2, 6, 4), {0: (1, 3), 1: (1, 6)})
    for size in (2, 6, 4), (1, 1, 4), (3, 37, 4):
        x = torch.randn(size)
        with torch.no_grad():
            outputs = [y.cpu() for y in tree_leaves(session(x.to(device)))]
            assert_close(outputs, tree_leaves(module(x)), size)


@pytest.mark.parametrize(
    ("function", "layers"),
    [
        (lambda x: attend(*[x[..., :4]] * 3, (x @ x.mT).flip(3) * 0.5), 2),
        (lambda x: torch.cat([x, torch.cat([x[:, :1], x[:, 2:]], 1)], -3), 1),
        (lambda x: x * VECTOR.exp().cumprod(0)[:, None, None].expand(4, 1, 1), 1),
    ],
    ids=["scaled bias", "nested concats", "constants"],
)
def test_a_form_costs_no_layer_of_its_own(function, layers):
    network = untuned(Functions([function]), torch.randn(EXAMPLE), DYNAMIC).network
    plan = untuned_plan(network, {f"x_{d}": span for d, span in DYNAMIC.items()}, {})
    assert len(json.loads(plan._contents())["network"]["layers"]) == layers


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (torch.special.bessel_j0, r"aten.special_bessel_j0.* lacks this operator"),
        (
            lambda x: fn.avg_pool2d(x, 2, divisor_override=3),
            r"test_aten_operators.py, line \d+.*divisor_override",
        ),
        (lambda x: fn.max_pool2d(x, 2, return_indices=True), "output 1"),
        (lambda x: fn.dropout(x, 0.5, True), "training mode"),
        (lambda x: x.short() + 1, "int16"),
        (lambda x: x[None, None, None] + 1, "more than 6 dimensions"),
        (lambda x: x.scatter_reduce(3, places(x, 3), x, "sum", include_self=False), "include_self"),
    ],
)
def test_what_is_not_handled_is_refused(function, words):
    with pytest.raises(anyshape.Error, match=words) as caught:
        untuned(Functions([function]), torch.randn(EXAMPLE), {})
    assert caught.value.code == "unsupported"
