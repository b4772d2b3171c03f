"""Idioms of real networks, as PyTorch's two exporters write them, against PyTorch in float64.

The dynamo exporter takes seconds for each, so it does only a few unless ANYSHAPE_ALL_EXPORTS is set.
"""

import math
import os

import pytest
import torch
from model_runs import assert_close, run
from torch import nn
from torch.nn import functional as F

pytestmark = pytest.mark.filterwarnings("ignore")

IMAGES = [(2, 4, 24, 32), (1, 4, 37, 21), (3, 4, 16, 45)]
ROUND_IMAGES = [(2, 4, 24, 32), (1, 4, 40, 16), (3, 4, 8, 48)]
SIGNALS = [(2, 4, 48), (1, 4, 77), (3, 4, 30)]
CASES = {}


class Net(nn.Module):
    def __init__(self, function, parts):
        super().__init__()
        self.function = function
        self.parts = nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def case(shapes, parts=list):
    def register(function):
        CASES[function.__name__] = (function, parts, shapes)

    return register


def conv(channels=4, filters=8, length=3, **options):
    return nn.Conv2d(channels, filters, length, **{"padding": length // 2, **options})


def conv1d(channels=4, filters=8, length=3, **options):
    return nn.Conv1d(channels, filters, length, **{"padding": length // 2, **options})


@case(
    IMAGES,
    lambda: [conv(), nn.GroupNorm(2, 8), conv(8), nn.InstanceNorm2d(8, affine=True), nn.GroupNorm(1, 8)],
)
def norms(x, a, group, b, instance, layer):
    return layer(instance(b(F.silu(group(a(x))))))


@case(IMAGES, lambda: [conv(), nn.BatchNorm2d(12), conv(12, 4), nn.BatchNorm2d(16), nn.Linear(16, 5)])
def dense_block(x, a, first, b, second, head):
    x = torch.cat([x, a(x)], 1)
    x = torch.cat([x, b(F.relu(first(x)))], 1)
    return head(F.adaptive_avg_pool2d(F.relu6(second(x)), 1).flatten(1)).softmax(-1)


@case(
    IMAGES,
    lambda: [
        conv(padding=0),
        nn.InstanceNorm2d(8),
        conv(8, padding_mode="replicate"),
        conv(8, padding_mode="circular"),
    ],
)
def style_transfer(x, a, norm, b, c):
    y = F.relu(norm(a(F.pad(x, (1, 1, 1, 1), "reflect"))))
    return torch.tanh(c(F.interpolate(b(y) + y, scale_factor=2)))


@case(IMAGES, lambda: [conv(stride=2), conv(8, 4, 1)])
def pyramid(x, a, b):
    y = a(x)
    context = F.interpolate(b(F.adaptive_avg_pool2d(y, 1)), x.shape[-2:], mode="bilinear")
    corners = F.interpolate(b(y), x.shape[-2:], mode="bilinear", align_corners=True)
    return torch.cat([context, corners + F.interpolate(b(y), x.shape[-2:]), x], 1)


@case(IMAGES, lambda: [conv()])
def odd_scales(x, a):
    y = F.interpolate(a(x), scale_factor=1.5, mode="bilinear")
    y = F.interpolate(y, scale_factor=0.5, mode="bilinear", recompute_scale_factor=True)
    return F.interpolate(y, size=(y.shape[2] * 2 // 3, 10), mode="bilinear")


@case(IMAGES, lambda: [conv(), conv(8, 24, 1), conv(8, 8, 1)])
def image_attention(x, a, qkv, out):
    x = a(x)
    n, c, h, w = x.shape
    q, k, v = (part.reshape(n, 2, c // 2, h * w) for part in qkv(x).chunk(3, 1))
    weights = (q.transpose(-1, -2) @ k / math.sqrt(c // 2)).softmax(-1)
    return x + out((v @ weights.transpose(-1, -2)).reshape(n, c, h, w))


@case(
    IMAGES, lambda: [conv(4, 8, 4, stride=4, padding=0), nn.LayerNorm(8), nn.Linear(8, 24), nn.Linear(8, 8)]
)
def patch_attention(x, patches, norm, qkv, out):
    x = patches(x)
    n, c, h, w = x.shape
    tokens = x.flatten(2).transpose(1, 2)
    q, k, v = qkv(norm(tokens)).reshape(n, -1, 3, 2, c // 2).permute(2, 0, 3, 1, 4).unbind(0)
    mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(n, -1, c)
    return (tokens + F.gelu(out(mixed))).transpose(1, 2).reshape(n, c, h, w)


@case(SIGNALS, lambda: [conv1d(), nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)])
def encoder_layer(x, a, layer):
    return layer(a(x).transpose(1, 2))


@case(ROUND_IMAGES, lambda: [conv(), nn.Linear(8, 8)])
def windows(x, a, mix):
    x = torch.roll(a(x).permute(0, 2, 3, 1), (-2, -2), (1, 2))
    n, h, w, c = x.shape
    tiles = x.view(n, h // 4, 4, w // 4, 4, c).permute(0, 1, 3, 2, 4, 5).reshape(-1, 16, c)
    tiles = (tiles @ tiles.transpose(1, 2)).softmax(-1) @ mix(tiles)
    return tiles.view(n, h // 4, w // 4, 4, 4, c).permute(0, 5, 1, 3, 2, 4).reshape(n, c, h, w)


@case(ROUND_IMAGES, lambda: [conv(16, 16), conv(32, 36)])
def shuffles(x, a, b):
    focus = torch.cat([x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]], 1)
    return F.pixel_shuffle(b(torch.cat([a(F.pixel_unshuffle(x, 2)), focus], 1)), 3)


@case(IMAGES, lambda: [conv(), conv(4, 4, groups=4), conv(8)])
def channel_shuffle(x, a, b, c):
    kept, changed = a(x).split([4, 4], 1)
    x = torch.cat([kept, F.hardswish(b(changed))], 1)
    n, channels, h, w = x.shape
    return c(x.view(n, 2, channels // 2, h, w).transpose(1, 2).reshape(n, -1, h, w))


@case(IMAGES, lambda: [conv(stride=2), nn.ConvTranspose2d(8, 4, 3, 2, 1, 1)])
def pad_and_crop(x, down, up):
    h, w = x.shape[-2:]
    padded = F.pad(x, (0, (8 - w % 8) % 8, 0, (8 - h % 8) % 8), "reflect")
    return up(down(padded))[..., :h, :w] + x


@case(IMAGES, lambda: [conv(stride=2, padding=0), conv(8, 8, 4, padding="same")])
def tensorflow_padding(x, a, b):
    rows, columns = (((length + 1) // 2 - 1) * 2 + 3 - length for length in x.shape[-2:])
    y = b(a(F.pad(x, (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2))))
    return F.avg_pool2d(F.max_pool2d(y, 3, 2, ceil_mode=True), 3, 1, 1)


@case(IMAGES, lambda: [conv(), nn.Linear(8, 8), conv(2, 1, 7), conv1d(1, 1)])
def gates(x, a, channel, spatial, efficient):
    x = a(x)
    n, c, _, _ = x.shape
    x = x * torch.sigmoid(channel(x.mean((2, 3))) + channel(x.amax((2, 3)))).view(n, c, 1, 1).expand_as(x)
    x = x * efficient(F.adaptive_avg_pool2d(x, 1).squeeze(-1).transpose(1, 2)).transpose(1, 2).unsqueeze(-1)
    return x * spatial(torch.cat([x.mean(1, keepdim=True), x.max(1, keepdim=True)[0]], 1)).sigmoid()


@case(IMAGES, lambda: [conv(), nn.LayerNorm([8, 1, 1])])
def written_out_norms(x, a, norm):
    x = a((x - 0.45) / 0.225)
    centered = x - x.mean(1, keepdim=True)
    x = norm.weight * centered / torch.sqrt(centered.pow(2).mean(1, keepdim=True) + 1e-6) + norm.bias
    energy = torch.norm(x, p=2, dim=(2, 3), keepdim=True)
    x = x * energy / (energy.mean(1, keepdim=True) + 1e-6)
    return (
        F.normalize(x, dim=1) * torch.rsqrt(x.var((2, 3), keepdim=True) + 1)
        + x.sum((2, 3), True) / x.shape[2]
    )


@case(IMAGES, lambda: [conv(6)])
def coordinates(x, a):
    n, _, h, w = x.shape
    rows = (torch.arange(h, dtype=x.dtype) / h).view(1, 1, h, 1).expand(n, 1, h, w)
    columns = torch.cos(torch.arange(w).to(x.dtype)).view(1, 1, 1, w).repeat(n, 1, h, 1)
    return a(torch.cat([x, rows, columns], 1)) + torch.ones_like(x[:, :1])


@case(
    SIGNALS,
    lambda: [
        nn.utils.parametrizations.weight_norm(conv1d()),
        nn.LayerNorm([8, 1]),
        nn.ConvTranspose1d(8, 1, 8, 4, 2),
    ],
)
def snake(x, a, alpha, up):
    x = a(F.pad(x, (3, 3), "reflect"))
    rate = alpha.weight.exp()
    return torch.tanh(up(x + (rate + 1e-9).reciprocal() * torch.sin(rate * x).pow(2))).squeeze(1)


@case(
    SIGNALS,
    lambda: [
        conv1d(padding=0, dilation=2),
        conv1d(4, 8, padding=4, dilation=2),
        nn.PReLU(),
        nn.GroupNorm(1, 4),
    ],
)
def causal_gates(x, a, b, activation, norm):
    first, second = a(F.pad(x, (4, 0))).chunk(2, 1)
    y = F.glu(b(torch.tanh(first) * torch.sigmoid(second))[:, :, :-4], 1)
    return F.elu(norm(activation(y)).flip(2).clamp(-1, 1))


@case(SIGNALS, lambda: [conv1d(), conv(8, 2), nn.BatchNorm1d(8)])
def periods(x, a, b, norm):
    x = F.interpolate(F.avg_pool1d(norm(a(x)), 4, 2, 2), scale_factor=3, mode="linear").repeat_interleave(
        2, 2
    )
    n, c, length = x.shape
    return b(x.view(n, c, length // 3, 3)).flatten(1)


@case(SIGNALS, lambda: [conv1d(), nn.Linear(16, 3)])
def statistics_pooling(x, a, head):
    x = F.max_pool1d(F.selu(a(x)), 2)
    weights = x.abs().softmax(2)
    mean = (weights * x).sum(2)
    return torch.stack([head(torch.cat([mean, x.std(2)], 1)), x[:, :3, -1]], 1)


@case(SIGNALS, lambda: [conv1d(), conv1d(4, 4), nn.Linear(4, 11)])
def recognizer(x, spectrum, a, head):
    real, imaginary = spectrum(x).chunk(2, 1)
    x = a(torch.log((real**2 + imaginary**2).clamp(min=1e-2)))
    return head((F.mish(x) + F.softplus(9 * x) - x.amin(2, keepdim=True)).transpose(1, 2)).log_softmax(2)


@case(SIGNALS, lambda: [nn.Linear(4, 24)])
def causal_attention(x, qkv):
    n, _, frames = x.shape
    q, k, v = qkv(x.transpose(1, 2)).view(n, frames, 3, 2, 4).permute(2, 0, 3, 1, 4).unbind(0)
    time = torch.arange(frames)
    scores = (q @ k.transpose(-1, -2)).masked_fill(time[None] > time[:, None], -math.inf)
    return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)


@case(SIGNALS, lambda: [conv1d(), nn.LayerNorm([199, 4])])
def relative_positions(x, a, table):
    n, _, frames = x.shape
    q = a(x).view(n, 2, 4, frames).transpose(2, 3)
    scores = F.pad(q @ table.weight[100 - frames : 99 + frames].T, (1, 0))
    shifted = scores.view(n, 2, 2 * frames, frames)[:, :, 1:].reshape(n, 2, frames, 2 * frames - 1)
    return shifted[..., :frames].softmax(-1) @ q


# What the exporters get wrong, or write with operators that anyshape lacks.
LEFT_OUT = {
    ("encoder_layer", "script"): "it fixes the length of the sequence",
    ("shuffles", "dynamo"): "its SpaceToDepth orders the channels unlike pixel_unshuffle",
    ("statistics_pooling", "dynamo"): "torch.export fails",
}


def exports():
    usual = ("norms", "patch_attention", "pad_and_crop")
    pairs = [(name, "script") for name in CASES]
    pairs += [(name, "dynamo") for name in (CASES if os.environ.get("ANYSHAPE_ALL_EXPORTS") else usual)]
    return [pair for pair in pairs if pair not in LEFT_OUT]


def export(model, x, path, exporter):
    names = {0: "batch", 2: "height", 3: "width"} if x.dim() == 4 else {0: "batch", 2: "frames"}
    if exporter == "script":
        options = {"dynamic_axes": {"x": names}, "opset_version": 17, "dynamo": False}
    else:
        options = {"dynamic_shapes": (dict.fromkeys(names, torch.export.Dim.DYNAMIC),), "verbose": False}
    torch.onnx.export(model, (x,), path, input_names=["x"], output_names=["y"], **options)


@pytest.mark.parametrize(("name", "exporter"), exports())
def test_export(name, exporter, tmp_path):
    function, parts, shapes = CASES[name]
    torch.manual_seed(0)
    model = Net(function, parts()).eval()
    for tensor in [*model.parameters(), *model.buffers()]:
        if tensor.is_floating_point():
            tensor.data += 0.1 * torch.randn_like(tensor)
    export(model, torch.randn(shapes[0]), tmp_path / "model.onnx", exporter)
    model.double()
    for shape in shapes:
        x = torch.randn(shape)
        (got,) = run(tmp_path / "model.onnx", {"x": x.numpy()}, ["y"])
        assert_close(got, model(x.double()).detach().numpy())
