"""Integers are exact, sizes round as the file's types do, and f16 leaves in f32 what needs it."""

import numpy as np
import onnx
import pytest
from model_runs import assert_close, load, run
from model_text import assert_as_onnx_runtime, normal, parse

import anyshape

INTEGERS = ["int8", "uint8", "int32", "uint32", "int64"]
LOUD = (normal(2, 8, 300) * 3000).astype(np.float16).astype(np.float32)


def extremes(dtype):
    if dtype == "bool":
        return np.array([True, False, False])
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.min + 1, 0, 1, limits.max - 1, limits.max], dtype)


def of_one_node(node, dtype, folder, result=None, opset=21, precision="f32", **constants):
    text = f"g ({dtype}[n] x) => ({result or dtype}[m] y) {{ y = {node} }}"
    call = load(parse(text, opset, **constants), folder, precision)
    return lambda x: call(np.array(x, dtype.replace("float", "float32")))[0].tolist()


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_integers_through_the_command_numpy_and_pytorch(dtype, tmp_path):
    torch = pytest.importorskip("torch")
    node = "Not(x)" if dtype == "bool" else "Add(x, x)"
    path = tmp_path / "model.onnx"
    onnx.save(parse(f"g ({dtype}[n] x) => ({dtype}[n] y) {{ y = {node} }}"), path)
    x = extremes(dtype)
    want = ~x if dtype == "bool" else x + x
    assert_close(run(path, {"x": x}, ["y"], "--precision", "bf16")[0], want)
    session = anyshape.Session(path, precision="f16")
    assert_close(session(x), want)
    assert_close(session(torch.from_numpy(x)).numpy(), want)


@pytest.mark.parametrize(
    ("exponent", "x", "want"),
    [
        (np.float32(0.5), [2, 48, 49], [1, 6, 7]),
        (np.float32(1.5), [2, 3, 4, 9, 25, 49, 100], [2, 5, 8, 27, 125, 343, 1000]),
        (np.float32(3), [-7, 2_000_001], [-343, 2_000_001**3]),
        (np.int64(39), [3, -3], [3**39, -(3**39)]),
        (np.int64(-1), [1, -1, 2], [1, -1, 0]),
    ],
)
def test_an_integer_power_is_truncated(exponent, x, want, tmp_path):
    assert of_one_node("Pow(x, e)", "int64", tmp_path, e=exponent)(x) == want


def test_integer_quotients_and_means_truncate(tmp_path):
    assert of_one_node("Div(x, two)", "int32", tmp_path, two=np.int32(2))([7, -7]) == [3, -3]
    assert of_one_node("ReduceMean(x)", "int32", tmp_path)([2**31 - 1, 2**31 - 3]) == [2**31 - 2]
    mean = of_one_node("ReduceMean(x)", "int64", tmp_path)
    assert (mean([1, 2]), mean([-1, -2]), mean([2**60, 2**60 + 2])) == ([1], [-1], [2**60 + 1])


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_the_extremes_of_no_integers(dtype, tmp_path):
    assert of_one_node("ReduceMax(x)", dtype, tmp_path)([]) == [extremes(dtype).min()]
    assert of_one_node("ReduceMin(x)", dtype, tmp_path)([]) == [extremes(dtype).max()]


@pytest.mark.parametrize(
    ("op", "want"),
    [
        ("L1", 0),
        ("L2", 0),
        ("Sum", 0),
        ("SumSquare", 0),
        ("Prod", 1),
        ("Max", -np.inf),
        ("LogSumExp", -np.inf),
    ],
)
def test_a_reduction_of_no_floats(op, want, tmp_path):
    assert of_one_node(f"Reduce{op}(x)", "float", tmp_path)([]) == [want]


def test_the_norm_of_large_integers(tmp_path):
    norm = of_one_node("ReduceL2(x)", "int32", tmp_path)
    assert (norm([3, 5]), norm([300_000, 400_000])) == ([5], [500_000])


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_a_quotient_that_is_compared_or_rounded_is_true(precision, tmp_path):
    model = parse(
        """g (uint8[n] x) => (bool[n] above, int32[n] whole)
            <float top = {255}, float fifth = {0.2}, float k = {41}> {
            pixels = Cast<to = 1>(x)  share = Div(pixels, top)  above = Greater(share, fifth)
            parts = Div(pixels, k)  whole = Cast<to = 6>(parts) }"""
    )
    assert_as_onnx_runtime(model, tmp_path, np.arange(256, dtype=np.uint8), precision=precision)


def test_an_image_of_bytes(tmp_path):
    model = parse(
        """g (uint8[n, h, w, 3] x) => (float[n, 2, p, q] y) <float top = {255}> {
            planes = Transpose<perm = [0, 3, 1, 2]>(x)  pixels = Cast<to = 1>(planes)
            shares = Div(pixels, top)  y = Conv(shares, k) }""",
        k=normal(2, 3, 3, 3),
    )
    image = np.random.default_rng(0).integers(0, 256, (2, 9, 7, 3), np.uint8)
    assert_as_onnx_runtime(model, tmp_path, image, precision="f16", tolerance=3e-3)


def test_a_choice_of_constants_with_infinity(tmp_path):
    model = parse(
        """g (float[n, 3] x) => (float[n, 3] y) {
            bias = Where(mask, zero, low)  a = Add(x, bias)  y = Softmax(a) }""",
        mask=[True, False, True],
        zero=np.float32(0),
        low=np.float32(-np.inf),
    )
    assert_as_onnx_runtime(model, tmp_path, normal(2, 3))


@pytest.mark.parametrize(("precision", "frames"), [("f16", 2049), ("f16", 70001), ("bf16", 301)])
def test_a_mask_counts_every_frame(precision, frames, tmp_path):
    model = parse("""g (float[n] x, int64[1] length) => (float[n] y) <int64 zero = {0}, int64 one = {1}> {
        count = Size(x)  places = Range(zero, count, one)  kept = Less(places, length)
        mask = Cast<to = 1>(kept)  y = Mul(x, mask) }""")
    (y,) = load(model, tmp_path, precision)(np.ones(frames + 3, np.float32), np.int64([frames]))
    assert y.tolist() == [1] * frames + [0] * 3


@pytest.mark.parametrize("rounding", ["Floor", "Ceil", "Round"])
@pytest.mark.parametrize(("dtype", "code"), [(np.float32, 1), (np.float64, 11)])
def test_sizes_round_in_the_type_of_the_file(dtype, code, rounding, tmp_path):
    factors = dtype([0.6, 0.7, 0.5])
    model = parse(
        f"""g (int8[n] x) => (float[3] y, float[a, b, c] z) {{
            size = Shape(x)  real = Cast<to = {code}>(size)  scaled = Mul(real, factors)
            whole = {rounding}(scaled)  y = Cast<to = 1>(whole)
            lengths = Cast<to = 7>(whole)  z = ConstantOfShape(lengths) }}""",
        factors=factors,
    )
    call = load(model, tmp_path)
    for n in 5, 7, 25, 45, 90:
        y, z = call(np.zeros(n, np.int8))
        assert y.tolist() == list(z.shape) == getattr(np, rounding.lower())(dtype(n) * factors).tolist()


@pytest.mark.parametrize("op", ["ReduceSum", "ReduceProd"])
def test_a_length_from_a_reduction_of_float_sizes(op, tmp_path):
    model = parse(f"""g (float[h, w] x) => (float[n] y) {{
        size = Shape(x)  real = Cast<to = 1>(size)  total = {op}(real)
        length = Cast<to = 7>(total)  y = ConstantOfShape(length) }}""")
    assert_as_onnx_runtime(model, tmp_path, normal(3, 5), normal(7, 1))


def test_an_old_clip_has_finite_bounds(tmp_path):
    clip = of_one_node("Clip<min = 0.0>(x)", "float", tmp_path, opset=9)
    assert clip([-1, np.inf]) == [0, np.finfo(np.float32).max]


@pytest.mark.parametrize("scale", [0.6, 0.7, 1 / 3, 1.1, 2.3])
def test_the_lengths_of_a_resize(scale, tmp_path):
    model = parse(
        'g (float[1, 1, 1, w] x) => (float[1, 1, 1, q] y) { y = Resize<mode = "linear">(x, , scales) }',
        scales=np.float32([1, 1, 1, scale]),
    )
    calls = [normal(1, 1, 1, width) for width in (10, 25, 30, 33, 50, 90, 170)]
    assert_as_onnx_runtime(model, tmp_path, *calls, tolerance=1e-4)


def rms(squares):
    return f"{squares}  mean = ReduceMean<axes = [1]>(s)  root = Sqrt(mean)  y = Div(x, root)"


OVERFLOWING = {
    "layer norm": "m = ReduceMean<axes = [1]>(x)  d = Sub(x, m)  " + rms("s = Pow(d, two)"),
    "after a convolution": rms("c = Conv(x, k)  s = Mul(c, c)"),
    "a large gain": rms("c = Conv(x, k)  r = Relu(c)  e = Add(r, two)  s = Mul(e, gain)"),
    "joined squares": rms("p = Mul(x, x)  s = Concat<axis = 1>(p, p)"),
    "deviation": "s = Mul(x, x)  mean = ReduceMean<axes = [2]>(s)  y = Sqrt(mean)",
    "pooled squares": "s = Mul(x, x)  p = AveragePool<kernel_shape = [3]>(s)  y = Sqrt(p)",
    "shares of a power": """c = Conv(x, k)  a = Mul(x, x)  b = Mul(c, c)  s = Add(a, b)
        total = ReduceMean<axes = [2]>(s)  y = Div(s, total)""",
}


@pytest.mark.parametrize("name", OVERFLOWING)
def test_what_leads_to_a_reduction_does_not_overflow(name, tmp_path):
    constants = {
        "two": np.float32(2),
        "gain": np.float32(1000),
        "k": np.eye(8, dtype=np.float32)[::-1, :, None],
    }
    model = parse(f"g (float[n, 8, t] x) => (float[a, b, c] y) {{ {OVERFLOWING[name]} }}", **constants)
    assert_as_onnx_runtime(model, tmp_path, LOUD, precision="f16", tolerance=3e-3)


def test_what_the_file_casts_up_stays_in_f32(tmp_path):
    model = parse(
        """g (float16[n, 8, t] x) => (float16[n, t, 8] y) {
        y = Cast<to = 10>(root)  root = Sqrt(turned)  turned = Transpose<perm = [0, 2, 1]>(padded)
        padded = Pad(squares, pads)  squares = Mul(wide, wide)  wide = Cast<to = 1>(x) }""",
        pads=[0, 0, 1, 0, 0, 1],
    )
    assert_as_onnx_runtime(model, tmp_path, LOUD.astype(np.float16), precision="f16", tolerance=1e-3)
