"""The forms that ONNX files take as people ship them, and the refusals of those that cannot run."""

import numpy as np
import pytest
from model_runs import assert_close, load
from model_text import assert_as_onnx_runtime, normal, parse
from onnx import helper, numpy_helper

import anyshape

X = normal(2, 4, 5, 6)
IMAGE = "(float[n, 4, h, w] x) => (float[a, b, c, d] y)"
LOCAL = '<domain: "local", opset_import: ["" : 17, "local" : 1]>'


def refusal(model, folder):
    with pytest.raises(anyshape.Error) as caught:
        load(model, folder)
    return str(caught.value)


def test_nodes_in_any_order(tmp_path):
    model = parse(f"g {IMAGE} {{ y = Sub(b, a)  b = Exp(a)  a = Neg(x) }}")
    assert_close(load(model, tmp_path)(X)[0], np.exp(-X) + X)


@pytest.mark.parametrize("nodes", ["y = Add(x, y)", "a = Add(x, b)  b = Neg(a)  y = Abs(b)"])
def test_a_cycle_is_refused(nodes, tmp_path):
    assert "depends on itself" in refusal(parse(f"g {IMAGE} {{ {nodes} }}"), tmp_path)


def test_nested_functions_with_references_and_defaults(tmp_path):
    model = parse(f"""g {IMAGE} {{ a = local.Twice<slope = 0.5>(x)  b = local.Twice(x)  c = local.Leak(x)
                                   y = Concat<axis = 0>(a, b, c) }}
        {LOCAL} Twice <slope: float = 0.25> (x) => (y) {{
            a = local.Leak<by: float = @slope>(x)  y = local.Leak<by: float = @slope>(a) }}
        {LOCAL} Leak <by> (x) => (y) {{ y = LeakyRelu<alpha: float = @by>(x) }}""")
    want = np.concatenate([np.where(X < 0, X * slope, X) for slope in (0.25, 0.0625, 0.01)])
    assert_close(load(model, tmp_path)(X)[0], want, 1e-6)


def test_a_function_passes_on_an_absent_input(tmp_path):
    model = parse(
        f"""g {IMAGE} {{ y = local.Limit(x, low) }}
        {LOCAL} Limit (x, least, most) => (y) {{ y = Clip(x, least, most) }}""",
        low=np.float32(0.5),
    )
    assert_close(load(model, tmp_path)(X)[0], np.maximum(X, 0.5), 0)


def test_recursion_is_refused(tmp_path):
    model = parse(f"""g {IMAGE} {{ y = local.Ping(x) }}
        {LOCAL} Ping (x) => (y) {{ y = local.Pong(x) }}
        {LOCAL} Pong (x) => (y) {{ y = local.Ping(x) }}""")
    assert "nested at most" in refusal(model, tmp_path)


def with_sparse_addend(indices):
    model = parse("g (float[n, 3] x) => (float[n, 3] y) { y = Add(x, s) }")
    values = numpy_helper.from_array(np.float32([5, 7]), "s")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    return model


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_a_sparse_initializer(indices, tmp_path):
    call = load(with_sparse_addend(indices), tmp_path)
    assert call(np.ones((2, 3), np.float32))[0].tolist() == [[1, 6, 1], [1, 1, 8]]


def test_a_sparse_index_outside_is_refused(tmp_path):
    assert "an index within its shape" in refusal(with_sparse_addend([[0, 1], [0, 3]]), tmp_path)


def branches(then, otherwise):
    return f"""g (float[n] x) => (float[m] y) <float zero = {{0}}> {{
        total = ReduceSum<keepdims = 0>(x)
        positive = Greater(total, zero)
        y = If(positive) <then_branch = a () => (float[m] r) {{ {then} }},
                          else_branch = b () => (float[m] r) {{ {otherwise} }}> }}"""


def test_an_if_on_data_whose_branches_share_names(tmp_path):
    model = parse(branches("t = Sqrt(total)  r = Mul(x, t)", "t = Neg(total)  r = Add(x, t)"))
    assert_as_onnx_runtime(model, tmp_path, np.float32([1, 3]), np.float32([1, -2, -4]))


def test_an_if_on_data_needs_equal_shapes(tmp_path):
    model = parse(branches("r = Neg(x)", "r = Concat<axis = 0>(x, x)"))
    assert "different shapes" in refusal(model, tmp_path)


def test_one_refusal_lists_inputs_nodes_and_subgraphs(tmp_path):
    model = parse("""g (float[n] x, string[n] words, int16[n] codes) => (float[n] y) {
        test = local.Oracle(x)
        y = If(test) <then_branch = a () => (float[n] r) { r = local.Left(x) },
                      else_branch = b () => (float[n] r) { r = local.Right(x) }> }""")
    message = refusal(model, tmp_path)
    for part in '"words"', '"codes"', "local.Oracle", "local.Left", "local.Right":
        assert part in message


@pytest.mark.parametrize("node", ["ConvInteger(x, w)", "QLinearConv(x, s, z, w, s, z, s, z)"])
def test_an_integer_convolution_gets_advice(node, tmp_path):
    constants = {"w": np.ones((1, 1, 1), np.uint8), "s": np.float32(1), "z": np.uint8(0)}
    model = parse(f"g (uint8[1, 1, n] x) => (uint8[1, 1, n] y) {{ y = {node} }}", **constants)
    assert "use the float model" in refusal(model, tmp_path)


@pytest.mark.parametrize("name", ["None", "?", "", "-1"])
def test_placeholder_names_are_axes_of_their_own(name, tmp_path):
    model = parse(f"g {IMAGE} {{ y = Neg(x) }}")
    for index in 0, 2, 3:
        model.graph.input[0].type.tensor_type.shape.dim[index].dim_param = name
    assert_close(load(model, tmp_path)(X)[0], -X, 0)


@pytest.mark.parametrize(
    "activation",
    [
        '"Relu"',
        '"Tanh"',
        '"Sigmoid"',
        '"LeakyRelu", activation_params = [0.3]',
        '"Clip", activation_params = [-0.5, 2.0]',
        '"HardSigmoid", activation_params = [0.3, 0.4]',
    ],
)
@pytest.mark.parametrize("inputs", ["x, k", "x, k, bias, x"])
def test_fused_conv(inputs, activation, tmp_path):
    node = f"com.microsoft.FusedConv<pads = [1, 1, 1, 1], activation = {activation}>({inputs})"
    model = parse(f"g {IMAGE} {{ y = {node} }}", k=normal(4, 4, 3, 3) / 4, bias=normal(4))
    assert_as_onnx_runtime(model, tmp_path, X)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize(
    ("attributes", "shape"),
    [("axis = 1", ()), ("axis = 1", (4,)), ("axis = -1", (7,)), ("axis = 2, block_size = 3", (2, 4, 3))],
)
def test_quantization(attributes, shape, dtype, tmp_path):
    """Scales are small enough to saturate, and with these powers of two some quotients are ties."""
    numbers = np.random.default_rng(0)
    model = parse(
        f"""g (float[2, 4, 7] x) => ({dtype}[2, 4, 7] q, float[2, 4, 7] y) {{
            q = QuantizeLinear<{attributes}>(x, scale, zero)
            y = DequantizeLinear<{attributes}>(q, scale, zero) }}""",
        21,
        scale=numbers.choice(np.float32([1 / 128, 1 / 8, 0.03]), shape),
        zero=numbers.integers(0, 100, shape, dtype),
    )
    x = np.round(normal(2, 4, 7) * 16) / 16
    assert_as_onnx_runtime(model, tmp_path, x)
    assert_as_onnx_runtime(model, tmp_path, x, precision="f16", tolerance=1e-3)


def test_quantized_weights_around_a_convolution(tmp_path):
    model = parse(
        f"""g {IMAGE} {{ q = QuantizeLinear(x, step, zero)  rounded = DequantizeLinear(q, step, zero)
            k = DequantizeLinear<axis = 0>(bytes, steps)  bias = DequantizeLinear<axis = 0>(words, steps)
            y = Conv(rounded, k, bias) }}""",
        step=np.float32(0.02),
        zero=np.uint8(128),
        bytes=(normal(2, 4, 3, 3) * 30).astype(np.int8),
        words=np.int32([1000, -300]),
        steps=np.float32([0.01, 0.03]),
    )
    assert_as_onnx_runtime(model, tmp_path, X)


@pytest.mark.parametrize(("mode", "opset"), [("linear", 7), ("nearest", 7), ("linear", 9), ("nearest", 9)])
def test_upsample(mode, opset, tmp_path):
    form = ", scales = [1.0, 1.0, 2.0, 1.5]>(x)" if opset < 9 else ">(x, s)"
    model = parse(f'g {IMAGE} {{ y = Upsample<mode = "{mode}"{form} }}', opset, s=np.float32([1, 1, 2, 1.5]))
    assert_as_onnx_runtime(model, tmp_path, X, normal(1, 4, 1, 9))


def test_a_transposed_convolution_to_a_given_shape(tmp_path):
    node = "ConvTranspose<strides = [2, 2], output_shape = [10, 12]>(x, k)"
    assert_as_onnx_runtime(
        parse(f"g {IMAGE} {{ y = {node} }}", k=normal(4, 2, 3, 3)), tmp_path, X, normal(1, 4, 6, 7)
    )


def test_a_squeeze_without_axes_drops_a_batch_of_one(tmp_path):
    model = parse("g (float[n, 3, 1, 4] x) => (float[a, b] y) { s = Squeeze(x)  y = Softmax<axis = 0>(s) }")
    assert_as_onnx_runtime(model, tmp_path, normal(2, 3, 1, 4), normal(1, 3, 1, 4))


def test_a_free_batch_of_one_is_broadcast(tmp_path):
    model = parse("g (float[n, 4] x, float[m, 4] z) => (float[a, 4] y) { y = Mul(x, z) }")
    calls = [(normal(n, 4), normal(m, 4) + 1) for n, m in [(3, 3), (3, 1), (1, 3), (1, 0)]]
    assert_as_onnx_runtime(model, tmp_path, *calls)


def test_a_window_above_its_input_is_refused(tmp_path):
    model = parse(f"g {IMAGE} {{ y = MaxPool<kernel_shape = [7, 7]>(x) }}")
    with pytest.raises((anyshape.Error, AssertionError), match="as the window"):
        load(model, tmp_path)(X)


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (9, "y, m, v, saved_mean, saved_variance = BatchNormalization"),
        (15, "y, m, v = BatchNormalization<training_mode = 1>"),
    ],
)
def test_batch_normalization_in_training(opset, node, tmp_path):
    scale, shift, mean, variance = np.abs(normal(4, 4))
    signature = "(float[n, 4, h, w] x) => (float[n, 4, h, w] y, float[4] m, float[4] v)"
    constants = {"scale": scale, "shift": shift, "mean": mean, "variance": variance}
    model = parse(f"g {signature} {{ {node}(x, scale, shift, mean, variance) }}", opset, **constants)
    y, running_mean, running_variance = load(model, tmp_path)(X)
    last = X.transpose(0, 2, 3, 1)
    own_mean, own_variance = last.mean((0, 1, 2)), last.var((0, 1, 2))
    assert_close(y.transpose(0, 2, 3, 1), (last - own_mean) / np.sqrt(own_variance + 1e-5) * scale + shift)
    assert_close(running_mean, 0.9 * mean + 0.1 * own_mean)
    assert_close(running_variance, 0.9 * variance + 0.1 * own_variance)
