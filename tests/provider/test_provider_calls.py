"""Calls through the provider: types, sizes, errors and threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from model_text import normal, parse
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from provided import Provided

WHOLE = (1, set())


def blur(element="float", dtype=np.float32):
    return parse(
        f"""net ({element}[n, 2, w] x)
            => ({element}[n, 3, m] y, {element}[n, 1, 1] mean, {element}[n, 2, w] same) {{
                c = Conv(x, weights)
                y = Relu(c)
                mean = ReduceMean<axes = [1, 2]>(y)
                same = Identity(x)
            }}""",
        weights=normal(3, 2, 3).astype(dtype),
    )


@pytest.mark.parametrize("precision", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("element", ["float", "float16"])
def test_results_have_the_files_types(element, precision):
    dtype = np.float32 if element == "float" else np.float16
    tolerance = 3e-2 if precision == "bf16" else 1e-5 if (element, precision) == ("float", "f32") else 3e-3
    provided = Provided(blur(element, dtype), precision=precision)
    assert provided.check(normal(2, 2, 19).astype(dtype), tolerance=tolerance).division() == WHOLE


def test_the_precision_is_used_for_activations_and_not_for_sizes():
    model = parse(
        """net (float[n, 1] x) => (float[n, 1] y, float size) {
               y = MatMul(x, one)
               count = Size(x)
               size = Cast<to = 1>(count)
           }""",
        one=np.float32([[1]]),
    )
    y, size = Provided(model, precision="f16")(np.full((2049, 1), 2049, np.float32))
    assert (y == 2048).all() and size == 2049


def test_integers_and_bools():
    model = parse(
        """net (int64[n] a, uint8[n] b) => (int64[n] sum, bool[n] is_small, int8[n] narrow) {
               wide = Cast<to = 7>(b)
               sum = Add(a, wide)
               is_small = Less(a, wide)
               narrow = Cast<to = 3>(b)
           }"""
    )
    call = np.array([2**60, -3, 7]), np.uint8([1, 200, 0])
    assert Provided(model, precision="f16").check(call).division() == WHOLE


def test_sizes_that_depend_on_data():
    model = parse(
        """net (float[n] x) => (int64[1, k] places, float[1, k] kept) {
               positive = Relu(x)
               places = NonZero(positive)
               kept = Gather(x, places)
           }"""
    )
    assert Provided(model).check(normal(9), -np.ones(4, "f"), normal(300), normal(0)).division() == WHOLE


def test_empty_tensors():
    model = parse(
        """net (float[n, 2] a, float[m, 2] b) => (float[k, 2] joined, float[n, 2] y, float[2] sum) {
               joined = Concat<axis = 0>(a, b)
               y = Relu(a)
               sum = ReduceSum<keepdims = 0>(a, first)
           }""",
        first=[0],
    )
    calls = [(normal(n, 2), normal(m, 2)) for n, m in [(0, 3), (2, 0), (0, 0), (1, 1)]]
    assert Provided(model).check(*calls).division() == WHOLE


@pytest.mark.parametrize("name", ["n", "?", "None"])
def test_dimensions_that_wrongly_share_a_name_or_have_none(name):
    model = parse(f"net (float[{name}, {name}] a, float[{name}] b) => (float[] y) {{ y = Add(a, b) }}")
    calls = [(normal(h, w), normal(n)) for h, w, n in [(3, 3, 3), (2, 5, 5), (4, 5, 1), (1, 1, 6), (3, 3, 3)]]
    assert Provided(model).check(*calls).division() == WHOLE


def test_a_stale_shape_between_partitions(capfd):
    model = parse(
        """net (float[n, 2, 2] x) => (float[] y) <float[4] det> { det = Det(x) y = Softmax(det) }""",
    )
    provided = Provided(model, logs=True, optimises=False)
    assert provided.check(*(normal(n, 2, 2) for n in (4, 5, 6, 7))).division() == (1, {"Det"})
    assert capfd.readouterr().err.count("again, for a call's shapes") == 1


def test_steering_inputs_of_more_values_than_there_are_forms():
    model = parse("net (float[n] x, int64[2] shape) => (float[a, b] y) { y = Reshape(x, shape) }")
    calls = [(normal(2 * n), np.array(shape)) for n in range(1, 21) for shape in ([n, 2], [n, -1])]
    assert Provided(model).check(*calls, *calls[:4]).division() == WHOLE


def test_a_refused_size_is_a_clear_error_and_the_session_goes_on():
    provided = Provided(blur())
    with pytest.raises(
        InvalidArgument, match=r'anyshape \(invalid_size\): the input "x" has w=2 \(nearest.*: 3'
    ):
        provided(normal(2, 2, 2))
    assert provided.check(normal(2, 2, 3)).division() == WHOLE


def lookup():
    text = "net (int64[n] places) => (float[n, 2] y) { y = Gather(table, places) }"
    return parse(text, table=np.arange(10, dtype="f").reshape(5, 2))


def test_a_bad_index_is_an_error_of_its_own_call_among_threads():
    provided = Provided(lookup())

    def call(place):
        try:
            return provided(np.full(place + 1, place))[0].tolist()
        except InvalidArgument as error:
            return "out of range" in str(error)

    places = 20 * list(range(7))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, places)) == [p >= 5 or (p + 1) * [[2 * p, 2 * p + 1]] for p in places]


def test_threads_run_at_once_while_forms_come_and_go():
    model = parse("net (float[n] x, int64[2] shape) => (float[a, b] y) { z = Neg(x) y = Reshape(z, shape) }")
    provided = Provided(model)

    def is_right(n):
        x = normal(12 * n)
        return np.array_equal(provided(x, np.array([n, -1 if n % 3 else 12]))[0], -x.reshape(n, 12))

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(is_right, 4 * list(range(1, 40))))


def test_one_buffer_may_be_bound_to_an_input_and_an_output():
    model = parse("net (float[3, 3] state) => (float[3, 3] next) { next = Transpose(state) }")
    session, start = Provided(model).session, normal(3, 3)
    state = onnxruntime.OrtValue.ortvalue_from_numpy(start.copy())
    binding = session.io_binding()
    binding.bind_ortvalue_input("state", state)
    binding.bind_ortvalue_output("next", state)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(state.numpy(), start.T)
