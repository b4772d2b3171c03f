"""Edges and reflections that a 1-D convolution reads itself, in place of a Pad before it."""

import random

import numpy as np
import pytest
from model_runs import layers_of
from model_text import assert_as_onnx_runtime, normal, parse
from random_graph import seeds


def padded(conv, weights, mode, before, after):
    """The signal has at least 8 samples, which proves that a short pad is reflected only once."""
    text = f"""padded (float[n,w,16] x) => (float[n,?,?] y) {{
        turned = Transpose<perm=[0,2,1]>(x)
        long = Resize(turned, , scales)
        wide = Pad<mode="{mode}">(long, pads)
        y = {conv}(wide, weights)
    }}"""
    return parse(text, weights=weights, scales=np.float32([1, 1, 8]), pads=[0, 0, before, 0, 0, after])


@pytest.mark.parametrize(
    ("conv", "shape", "mode", "pads", "stays"),
    [
        ("Conv", (24, 16, 7), "reflect", (6, 0), False),
        ("Conv<group=16, strides=[2]>", (16, 1, 12), "edge", (5, 6), False),
        ("ConvTranspose<group=16, strides=[2], pads=[15,15]>", (16, 1, 12), "edge", (5, 5), False),
        ("Conv<pads=[0,1]>", (24, 16, 3), "edge", (1, 1), True),
        ("ConvTranspose<strides=[2], pads=[1,2]>", (16, 16, 4), "edge", (1, 1), True),
        ("Conv", (1, 16, 7), "reflect", (3, 3), True),
    ],
)
def test_the_pad_stays_only_where_zeros_follow_it_or_a_side_is_thin(tmp_path, conv, shape, mode, pads, stays):
    model = padded(conv, normal(*shape), mode, *pads)
    assert_as_onnx_runtime(model, tmp_path, normal(2, 1, 16), normal(1, 300, 16))
    assert any("= pad(" in layer for layer in layers_of(model, tmp_path)) == stays


@pytest.mark.parametrize("seed", seeds(40))
def test_random_windows(tmp_path, seed):
    pick = random.Random(seed)
    groups, taps, stride, dilation = (
        pick.choice(choices) for choices in ([1, 4, 16], [1, 2, 3, 4], [1, 2, 3], [1, 2])
    )
    reach = (taps - 1) * dilation + 1
    op = pick.choice(["Conv", "ConvTranspose"])
    ends = [0, 0, 0, 1] if op == "Conv" else [max(reach - stride + more, 0) for more in (-1, 0, 0, 1)]
    conv = f"{op}<group={groups}, strides=[{stride}], dilations=[{dilation}], pads={pick.choices(ends, k=2)}>"
    mode = pick.choice(["edge", "reflect"])
    model = padded(conv, normal(16, 16 // groups, taps), mode, pick.randrange(8), pick.randrange(1, 8))
    assert_as_onnx_runtime(model, tmp_path, normal(2, 1, 16), normal(1, 211, 16))
