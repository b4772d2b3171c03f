"""Sizes that depend on data, against ONNX Runtime."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from model_runs import PROGRAM, load
from model_text import assert_as_onnx_runtime, normal, parse


def stages_of(folder):
    """What the host reads at the end of each stage of the first variant."""
    info = json.loads(subprocess.check_output([PROGRAM, "info", folder / "model.onnx", "--json"]))
    return [stage["reads"] for stage in info["stages"][:-1]]


def sparse(*shape):
    return np.where(normal(*shape) > 0.5, normal(*shape), 0).astype(np.float32)


def with_k(body, **constants):
    """`k` is a list of one integer that only the device knows: the first element of `hint`, truncated."""
    text = f"""g (float[n, 6] x, float[m] hint) => (y) {{
        top = ReduceMax(hint)  k = Cast<to = 7>(top)  {body} }}"""
    lists = {name: np.array(value) for name, value in constants.items()}
    return parse(text, zero=[0], one=[1], **lists)


def calls_with(*ks):
    return [(normal(4 + i, 6), np.array([k, k - 3], np.float32)) for i, k in enumerate(ks)]


@pytest.mark.parametrize(
    ("body", "constants", "ks"),
    [
        ("s = Squeeze(k)  r = Range(a, s, d)  y = Mul(r, r)", {"a": -2, "d": 3}, [40, -2, -9, 1000]),
        ("s = Squeeze(k)  y = Range(s, a, d)", {"a": 5, "d": -2}, [12, -4]),
        ("s = Squeeze(top)  h = Div(s, d)  y = Range(h, s, h)", {"d": np.float32(8)}, [3, -5]),
        ("y = Slice(x, zero, k, zero)", {}, [2, 0, -1, 99, -99]),
        ("e = Add(k, two)  y = Slice(x, k, e, one)", {"two": [2]}, [0, 3, 5, -4]),
        ("s = Concat<axis = 0>(rest, k)  y = Reshape(x, s)", {"rest": [-1]}, [2, 3, 6]),
        ("s = Concat<axis = 0>(k, one, one)  y = Expand(x, s)", {}, [3, 1, 0]),
        ("s = Concat<axis = 0>(k, k)  y = ConstantOfShape(s)", {}, [3, 0]),
        ("p = Concat<axis = 0>(k, zero, zero, k)  y = Pad(x, p)", {}, [2, 0, -1]),
        ("r = Concat<axis = 0>(k, one)  y = Tile(x, r)", {}, [3, 1]),
        ("y, i = TopK(x, k)", {}, [1, 6, 3]),
        ("s = Concat<axis = 0>(k, six)  y = Resize<mode = \"linear\">(x, , , s)", {"six": [6]}, [9, 2]),
        ("f = Cast<to = 1>(k)  h = Mul(f, d)  c = Ceil(h)  e = Cast<to = 7>(c)  t = Tile(hint, k)"
         "  y = Slice(t, zero, e)", {"d": np.float32(0.6)}, [25, 3]),
    ],
)  # fmt: skip
def test_one_integer_from_data_is_one_axis(tmp_path, body, constants, ks):
    assert_as_onnx_runtime(with_k(body, **constants), tmp_path, *calls_with(*ks))
    assert stages_of(tmp_path) == [["size_1"]]


def test_sizes_that_are_ready_together_are_read_together(tmp_path):
    body = "low = ReduceMin(hint)  j = Cast<to = 7>(low)  y = Slice(x, j, k, one)"
    assert_as_onnx_runtime(with_k(body), tmp_path, *calls_with(4, 1, 9))
    assert stages_of(tmp_path) == [["size_1", "size_2"]]


def test_a_mask_is_counted_once_and_along_with_its_opposite(tmp_path):
    text = """g (float[n, w] x) => (y) {
        inside = Greater(x, zero)  outside = Not(inside)
        a = NonZero(inside)  at = Transpose(a)  taken = GatherND(x, at)  roots = Sqrt(taken)
        b = NonZero(outside)  bt = Transpose(b)  others = GatherND(x, bt)  squares = Mul(others, others)
        c = NonZero(inside)  ct = Transpose(c)  half = ScatterND(x, ct, roots)
        y = ScatterND(half, bt, squares) }"""
    calls = normal(5, 7), np.ones((2, 3), np.float32), -np.ones((1, 9), np.float32), normal(0, 4)
    assert_as_onnx_runtime(parse(text, zero=np.float32(0)), tmp_path, *calls)
    assert stages_of(tmp_path) == [["size_1", "size_2"]]


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_an_output_of_an_early_stage_and_a_size_from_a_later_one(tmp_path, precision):
    text = """g (float[1, 2, n] x) => (early, y) {
        z = Conv(x, w)  early = Relu(z)  places = NonZero(early)  last = Gather(places, two)
        sum = ReduceSum<keepdims = 0>(last)  r = Range(zero, sum, one)  f = Cast<to = 1>(r)
        top = ReduceMax<keepdims = 0>(z)  y = Mul(f, top) }"""
    weights = np.array([[[1, 2], [0, -1]], [[2, -1], [1, 1]]], np.float32)
    model = parse(text, w=weights, zero=0, one=1, two=2)
    calls = [np.round(2 * normal(1, 2, n)) for n in (3, 20, 5)]
    assert_as_onnx_runtime(model, tmp_path, *calls, precision=precision, tolerance=1e-3)
    assert stages_of(tmp_path) == [["size_1"], ["size_2"]]


def test_data_choose_among_variants(tmp_path):
    text = """g (float[n] x, float[m] other) => (y, z) {
        a = NonZero(x)  y = Squeeze(a)  f = Cast<to = 1>(a)  z = Add(f, other) }"""
    three, one = np.array([1, 0, 2, 3], np.float32), np.array([0, 5], np.float32)
    calls = (three, normal(3)), (one, normal(1)), (three, normal(1)), (one, normal(4)), (three, normal(3))
    assert_as_onnx_runtime(parse(text), tmp_path, *calls)


def test_variants_may_read_different_sizes(tmp_path):
    text = """g (float[n] x) => (y) {
        s = Size(x)  long = Greater(s, four)
        y = If(long) <then_branch = a () => (p) { p = Cast<to = 7>(x) },
                      else_branch = b () => (q) { r = NonZero(x)  q = Squeeze(r, zero) }> }"""
    assert_as_onnx_runtime(parse(text, four=4, zero=[0]), tmp_path, 9 * sparse(8), sparse(4), sparse(3))


@pytest.mark.parametrize(
    ("k", "message"),
    [
        (-1, "a length must not be negative"),
        (2.0**21, "at most 2\\^42 bytes"),
        (2.0**43, "at most 2\\^42 either"),
    ],
)
def test_a_size_from_data_is_held_to_the_limits(tmp_path, k, message):
    call = load(with_k("s = Concat<axis = 0>(k, k)  y = ConstantOfShape(s)"), tmp_path)
    with pytest.raises(Exception, match=f"the data give size_1={int(k)}, which is refused: .*{message}"):
        call(*calls_with(k)[0])
    assert call(*calls_with(2)[0])[0].shape == (2, 2)


def test_too_many_stages_are_refused(tmp_path):
    nodes = " ".join(f"x{i + 1} = NonZero(x{i})" for i in range(12))
    onnx.save(parse(f"g (float[n] x0) => (x12) {{ {nodes} }}"), tmp_path / "model.onnx")
    done = subprocess.run(
        [PROGRAM, "info", tmp_path / "model.onnx"], capture_output=True, text=True, check=False
    )
    assert "into at most 12 stages" in done.stdout


@pytest.mark.parametrize("kind", ["float", "int64", "bool"])
def test_nonzero(tmp_path, kind):
    dtype = {"float": np.float32, "int64": np.int64, "bool": bool}[kind]
    calls = [(3 * sparse(*shape)).astype(dtype) for shape in [(2, 3, 5), (1, 70, 40), (2, 0, 3), (1, 1, 1)]]
    assert_as_onnx_runtime(parse(f"g ({kind}[a, b, c] x) => (y) {{ y = NonZero(x) }}"), tmp_path, *calls)


def test_a_scalar_has_no_indices(tmp_path):
    call = load(parse("g (float x) => (y) { y = NonZero(x) }"), tmp_path)
    assert [call(np.float32(x))[0].shape for x in (3, 0)] == [(0, 1), (0, 0)]


@pytest.mark.parametrize("axis", ["", "<axis = 0>", "<axis = -1>"])
def test_compress(tmp_path, axis):
    model = parse(f"g (float[a, b] x, bool[c] keep) => (y) {{ y = Compress{axis}(x, keep) }}")
    calls = [(normal(5, 6), sparse(length) != 0) for length in (5, 3)]
    assert_as_onnx_runtime(model, tmp_path, *calls, (normal(2, 2), np.zeros(2, bool)))


@pytest.mark.parametrize("attributes", ["sorted = 1", "sorted = 0", "axis = 0", "axis = 0, sorted = 0"])
def test_unique(tmp_path, attributes):
    model = parse(f"g (float[n, 3] x) => (y, a, b, c) {{ y, a, b, c = Unique<{attributes}>(x) }}")
    assert_as_onnx_runtime(model, tmp_path, *(np.abs(np.round(normal(n, 3))) for n in (40, 1, 7)))


@pytest.mark.parametrize("centered", [0, 1])
@pytest.mark.parametrize("rest", ["", ", few", ", many, overlap", ", few, overlap, least", ", none, overlap"])
def test_non_max_suppression(tmp_path, centered, rest):
    text = f"""g (float[b, n, 4] boxes, float[b, c, n] scores) => (y) {{
        y = NonMaxSuppression<center_point_box = {centered}>(boxes, scores{rest}) }}"""
    limits = {"none": [0], "few": [5], "many": [2**63 - 1]}
    model = parse(text, overlap=np.float32([0.2]), least=np.float32([0.8]), **limits)
    shapes = (2, 3, 90), (1, 1, 1), (1, 2, 700)
    calls = [(np.abs(normal(b, n, 4)), np.round(8 * normal(b, c, n)) / 8) for b, c, n in shapes]
    assert_as_onnx_runtime(model, tmp_path, *calls)
