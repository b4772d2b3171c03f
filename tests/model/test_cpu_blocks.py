"""The CPU's kernels at each vector width, on sizes around their vectors, batches and tiles."""

import numpy as np
import pytest
from model_runs import assert_close
from single_nodes import Free, Model, floats, normal, single


@pytest.fixture(autouse=True, params=["128", "256", "512"])
def vector_bits(request, monkeypatch):
    monkeypatch.setenv("ANYSHAPE_CPU_BITS", request.param)


def channels_last(model, channels, height, width):
    """A convolution's result, which has its channels innermost."""
    return model.add("Conv", Free(normal(2, 2, height, width), "n.hw"), normal(channels, 2, 1, 1))


@pytest.mark.parametrize(
    "op", ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL2"]
)
def test_reductions(tmp_path, op):
    for shape in (2, 531, 1), (2, 107, 5), (1, 37, 131), (3, 3, 17):
        x = -1 + normal(*shape) / 16 if op != "ReduceMin" else 1 + normal(*shape) / 16
        single(tmp_path, op, Free(x, "abc"), np.array([1])).assert_as_onnx_runtime()


@pytest.mark.parametrize("length", [1, 7, 33, 2049, 4096, 4099, 9001])
def test_softmax_and_layer_norm(tmp_path, length):
    x = normal(5, length)
    single(tmp_path, "Softmax", Free(9 * x - 200, "a.")).assert_as_onnx_runtime()
    far = x + np.float32(1000)
    got = single(tmp_path, "LayerNormalization", Free(far, "a."), x[0], x[1]).run()[0]
    wide = far.astype(np.float64)
    standard = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 1e-5)
    assert_close(got, (standard * x[0] + x[1]).astype(np.float32))


@pytest.mark.parametrize(("channels", "groups"), [(6, 3), (40, 40), (300, 2), (300, 1)])
def test_group_norm(tmp_path, channels, groups):
    model = Model(tmp_path)
    x = channels_last(model, channels, 9, 13)
    model.add("GroupNormalization", x, normal(channels), normal(channels), num_groups=groups)
    model.assert_as_onnx_runtime()


@pytest.mark.parametrize(("m", "k", "n"), [(1, 1, 1), (193, 129, 17), (7, 385, 193), (97, 5, 65), (3, 0, 4)])
def test_products(tmp_path, m, k, n):
    model = Model(tmp_path)
    b = model.add("Transpose", Free(normal(2, n, k), ".nk"), perm=[0, 2, 1])
    model.add("Relu", model.add("MatMul", Free(normal(2, m, k), ".mk"), b))
    assert_close(model.run()[0], np.maximum(normal(2, m, k) @ normal(2, n, k).transpose(0, 2, 1), 0))


@pytest.mark.parametrize(("queries", "keys", "head", "causal"), [(97, 389, 15, 0), (200, 200, 130, 1)])
def test_attention(tmp_path, queries, keys, head, causal):
    q, k, v = normal(1, 2, queries, head), 2 * normal(1, 2, keys, head), normal(1, 2, keys, head + 3)
    operands = Free(q, "..q."), Free(k, "..k."), Free(v, "..k.")
    single(tmp_path, "Attention", *operands, opset=23, is_causal=causal).assert_as_onnx_runtime()


WINDOWS = [
    ("MaxPool", [], {"kernel_shape": [3, 4], "strides": [2, 3], "pads": [1, 2, 0, 3], "ceil_mode": 1}),
    ("MaxPool", [], {"kernel_shape": [2, 3], "dilations": [2, 5], "pads": [1, 2, 1, 2]}),
    ("AveragePool", [], {"kernel_shape": [3, 5], "strides": [1, 2], "pads": [1, 4, 2, 3]}),
    ("AveragePool", [], {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1], "count_include_pad": 1}),
    ("Resize", [None, floats(1, 1, 1.5, 2.5)], {"mode": "linear"}),
    ("Resize", [None, floats(1, 1, 2, 3)], {"mode": "nearest"}),
    ("Pad", [np.array([0, 0, 1, 3, 0, 0, 2, 4])], {"mode": "reflect"}),
    ("Pad", [np.array([0, 0, 1, 40, 0, 0, 0, -4]), np.float32(3)], {}),
]


@pytest.mark.parametrize(("op", "operands", "attributes"), WINDOWS)
def test_windows(tmp_path, op, operands, attributes):
    single(
        tmp_path, op, Free(normal(1, 2, 6, 1030), "..hw"), *operands, **attributes
    ).assert_as_onnx_runtime()
    for channels, width in (3, 362), (21, 54), (259, 8):
        model = Model(tmp_path)
        windows = model.add(op, channels_last(model, channels, 6, width), *operands, **attributes)
        model.add("Mul", windows, normal(channels, 1, 1))
        model.assert_as_onnx_runtime()


@pytest.mark.parametrize("precision", ["f32", "f16"])
@pytest.mark.parametrize("width", [2, 3, 23])
def test_a_pool_of_wide_pixels_passes_nan_on(tmp_path, precision, width):
    x = normal(2, 5, width, 37).astype(np.float16).astype(np.float32)
    x[0, 0, 0, 36] = x[1, 3, 1, 4] = np.nan
    model = Model(tmp_path)
    planes = model.add("Transpose", Free(x, "nhw."), perm=[0, 3, 1, 2])
    pooled = model.add("MaxPool", planes, kernel_shape=[2, 4], pads=[0, 2, 0, 1])
    model.add("Transpose", pooled, perm=[0, 2, 3, 1])
    padded = np.pad(x, [(0, 0), (0, 0), (2, 1), (0, 0)], constant_values=-np.inf)
    want = np.lib.stride_tricks.sliding_window_view(padded, (2, 4), (1, 2)).max((4, 5))
    np.testing.assert_array_equal(model.run("--precision", precision)[0], want)


@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("width", [1, 5, 131, 1000])
def test_a_few_planes_become_pixels(tmp_path, channels, width):
    model = Model(tmp_path)
    shifted = model.add("Sub", Free(normal(2, channels, 3, width), "n.hw"), normal(channels, 1, 1))
    model.add("Transpose", shifted, perm=[0, 2, 3, 1])
    model.assert_as_onnx_runtime()


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("MaxPool", {"pads": [6, 4, 6, 4]}),
        ("MaxPool", {"strides": [5, 4], "dilations": [2, 3], "pads": [1, 0, 3, 2], "ceil_mode": 1}),
        ("AveragePool", {"strides": [3, 7], "pads": [5, 1, 2, 8]}),
        ("AveragePool", {"strides": [13, 9], "ceil_mode": 1}),
        ("AveragePool", {"strides": [2, 1], "pads": [5, 1, 2, 8], "count_include_pad": 1}),
    ],
)
def test_large_windows_which_are_pooled_by_axes(tmp_path, op, attributes):
    x = Free(normal(2, 3, 41, 50), "n.hw")
    single(tmp_path, op, x, kernel_shape=[13, 9], **attributes).assert_as_onnx_runtime()


@pytest.mark.parametrize(("channels", "groups"), [(21, 1), (32, 32), (21, 21)])
def test_epilogues_that_start_in_registers(tmp_path, channels, groups):
    """Each block ends otherwise. The last two write into slices, and one of them has a second result."""
    model = Model(tmp_path)

    def convolve(x):
        weights = normal(channels, channels // groups, 3, 3) / 4
        return model.add("Conv", x, weights, normal(channels), group=groups, pads=[1] * 4)

    x = channels_last(model, channels, 23, 70)
    x = model.add("Relu", model.add("Add", x, convolve(x)))
    x = model.add("HardSwish", model.add("Add", convolve(x), x))
    x = model.add("Add", model.add("Clip", convolve(x), np.float32(-1), np.float32(2)), x)
    biased = convolve(x)
    gated = model.add("Mul", model.add("Relu", biased), biased)
    joined = model.add("Concat", gated, model.add("Relu", convolve(biased)), axis=1)
    model.add("Conv", joined, normal(5, 2 * channels, 1, 1))
    model.assert_as_onnx_runtime()
