"""Which nodes the provider claims. Det, Loop and sequences are operators that anyshape lacks."""

import numpy as np
import onnx
import pytest
from model_text import normal, parse
from provided import VERSION, Provided

LOOP = """Loop(two, "", {}) <body = step (int64 i, bool go, float[] before) => (bool goes, float[] after) {{
              goes = Identity(go)
              after = Tanh(before)
          }}>"""


def test_a_whole_model_is_one_partition_with_its_arithmetic_on_shapes():
    model = parse(
        """net (float[n, 3, h, w] x) => (float[n, 4, m] y, int64[1] rows) {
               c = Conv<pads = [1, 1, 1, 1]>(x, weights)
               r = Relu(c)
               rows = Shape<end = 1>(r)
               shape = Concat<axis = 0>(rows, rest)
               y = Reshape(r, shape)
           }""",
        weights=normal(4, 3, 3, 3),
        rest=[4, -1],
    )
    assert Provided(model).check(normal(1, 3, 5, 7), normal(2, 3, 9, 4)).division() == (1, set())


def test_an_operator_in_the_middle_is_left_and_a_path_around_it_makes_no_cycle(capfd):
    model = parse(
        """net (float[n, 3, 3] x) => (float[n, 3, 3] y) {
               before = MatMul(x, weights)
               around = Relu(before)
               det = Det(before)
               scale = Unsqueeze(det, axes)
               y = Mul(around, scale)
           }""",
        weights=normal(3, 3),
        axes=[1, 2],
    )
    assert Provided(model, logs=True).check(normal(2, 3, 3), normal(5, 3, 3)).division() == (2, {"Det"})
    assert 'leaves Det "det" to ONNX Runtime: anyshape lacks the operator' in capfd.readouterr().err


def test_crossed_paths_make_no_cycle():
    model = parse(
        """net (float[n, 2, 2] a, float[n, 2, 2] b) => (float[n, 2, 2] y, float[n, 2, 2] z) {
               p = Relu(a)
               q = Tanh(b)
               dp = Det(p)
               dq = Det(q)
               sp = Unsqueeze(dp, axes)
               sq = Unsqueeze(dq, axes)
               y = Add(p, sq)
               z = Add(q, sp)
           }""",
        axes=[1, 2],
    )
    assert Provided(model).check((normal(3, 2, 2), -normal(3, 2, 2))).division() == (2, {"Det"})


def test_a_known_operator_that_is_refused_is_left_with_its_reason(capfd):
    model = parse(
        """net (float[1, 1, h, w] x, float[4] scales) => (float[1, 1, p, q] y) {
               a = Tanh(x)
               b = Resize(a, "", scales)
               y = Sigmoid(b)
           }"""
    )
    call = normal(1, 1, 4, 5), np.float32([1, 1, 2, 3])
    assert Provided(model, logs=True).check(call).division() == (2, {"Resize"})
    assert 'leaves Resize "b" to ONNX Runtime: the model has 1 unsupported node' in capfd.readouterr().err


def test_types_that_anyshape_lacks_or_would_round_are_left():
    model = parse(
        """net (double[n] x, float[n] f) => (double[n] y, int16[n] z) {
               square = Mul(x, x)
               y = Sub(square, x)
               g = Abs(f)
               z = Cast<to = 5>(g)
           }"""
    )
    call = 1 + 1e-10 * np.arange(1, 4), 9 * normal(3)
    assert Provided(model).check(call, tolerance=1e-12).division() == (1, {"Mul", "Sub", "Cast"})


def test_an_opset_that_anyshape_lacks_leaves_all():
    model = parse("net (float[n] x) => (float[n] y) { a = Neg(x) y = Tanh(a) }", opset=6)
    assert Provided(model).check(normal(3)).division() == (0, {"Neg", "Tanh"})


def test_more_axes_than_a_network_has_take_more_partitions():
    inputs = ", ".join(f"float[n{i}] x{i}" for i in range(20))
    outputs = ", ".join(f"float[n{i}] y{i}" for i in range(20))
    nodes = " ".join(f"y{i} = Neg(x{i})" for i in range(20))
    provided = Provided(parse(f"net ({inputs}) => ({outputs}) {{ {nodes} }}"))
    assert provided.check(tuple(normal(i + 1) for i in range(20))).division() == (2, set())


def test_nodes_that_no_output_needs_do_no_harm():
    model = parse("net (float[n, 2, 2] x) => (float[n] y) { y = Det(x) unused = Neg(y) }")
    assert Provided(model, optimises=False).check(normal(3, 2, 2)).division()[0] == 0


def test_what_follows_a_value_of_unknown_rank_is_claimed():
    model = parse(
        f"""net (float[n, 3, w] x) => (float[n, 4, m] y) {{
                a = Neg(x)
                b = {LOOP.format("a")}
                c = Conv(b, weights)
                y = Relu(c)
            }}""",
        two=2,
        weights=normal(4, 3, 2),
    )
    count, left = Provided(model).check(normal(1, 3, 5), normal(2, 3, 8)).division()
    assert (count, "Tanh" in left) == ((3, False) if VERSION >= (1, 25) else (2, True))
    assert left <= {"Loop", "Tanh", "Identity"}


def test_arithmetic_on_shapes_and_weights_waits_for_the_partition_that_reads_it(capfd):
    model = parse(
        """net (float[n, 6, 2, 2] x) => (float[n, 2] y) {
               rows = Shape<end = 1>(x)
               shape = Concat<axis = 0>(rows, rest)
               weights = DequantizeLinear(bytes, step)
               a = Neg(x)
               det = Det(a)
               flat = Reshape(det, shape)
               y = MatMul(flat, weights)
           }""",
        rest=[-1],
        bytes=np.arange(12, dtype=np.int8).reshape(6, 2),
        step=np.float32(0.5),
    )
    provided = Provided(model, logs=True, optimises=False)
    assert provided.check(*(normal(n, 6, 2, 2) for n in (2, 3, 4))).division() == (2, {"Det"})
    notes = capfd.readouterr().err
    assert "runs 2 nodes" in notes and "runs 4 nodes" in notes and "again" not in notes


def branching(condition, then="Tanh(x)"):
    return parse(
        f"""net (float[n, 2, 2] x, int64 rate) => (float[] y) {{
                {condition}
                y = If(chosen) <
                    then_branch = a () => (float[] first) {{ first = {then} }},
                    else_branch = b () => (float[] second) <float own = {{3}}> {{
                        scaled = Mul(x, own)
                        second = Add(scaled, outer)
                    }}>
            }}""",
        eight=8,
        outer=np.float32(5),
    )


BRANCH_CALLS = [(normal(n, 2, 2), np.array(rate)) for n, rate in [(1, 8), (3, 8), (3, 16), (3, -4), (2, -5)]]


def test_an_if_on_sizes_and_a_steering_input_is_claimed_with_its_branches():
    model = branching(
        "size = Size(x) sum = Add(size, rate) twice = Add(eight, eight) chosen = Less(sum, twice)"
    )
    assert Provided(model).check(*BRANCH_CALLS).division() == (1, set())


def test_an_if_whose_branches_alone_read_an_input():
    count, left = Provided(branching("chosen = Equal(rate, eight)")).check(*BRANCH_CALLS).division()
    assert (count, "If" in left) == (1, VERSION < (1, 28))


@pytest.mark.parametrize("comparison", ["Less", "Greater"])
@pytest.mark.parametrize("then", ["Det(x)", "RandomUniformLike<seed = 1.0, low = 2.0, high = 2.0>(x)"])
def test_an_if_is_left_if_any_size_reaches_a_node_that_is_unsupported(comparison, then):
    model = branching(f"size = Size(x) chosen = {comparison}(size, rate)", then)
    count, left = Provided(model).check(*BRANCH_CALLS).division()
    assert count == 1 and "If" in left


def test_attributes_of_every_kind_reach_the_builder():
    model = parse(
        """net (float[t, 1, 3] x) => (float[t, 1, 1, 2] y, int32[t, 1, 3] sevens) {
               all = RNN<hidden_size = 2, activations = ["LeakyRelu"], activation_alpha = [0.25]>(x, w, r)
               y = Elu<alpha = 0.5>(all)
               shape = Shape(x)
               sevens = ConstantOfShape<value = int32[1] {7}>(shape)
           }""",
        w=normal(1, 2, 3),
        r=normal(1, 2, 2),
    )
    assert Provided(model).check(normal(4, 1, 3)).division() == (1, set())


@pytest.mark.parametrize("optimises", [False, True])
def test_functions_and_external_data(tmp_path, optimises):
    model = parse(
        """net (float[n, 40] x) => (float[n, 40] y) { a = local.twice(x) y = MatMul(a, weights) }
           <domain: "local", opset_import: ["" : 17]> twice (p) => (q) { q = Add(p, p) }""",
        weights=normal(40, 40),
    )
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True)
    provided = Provided(tmp_path / "model.onnx", optimises=optimises)
    provided.model = onnx.load(tmp_path / "model.onnx")
    assert provided.check(normal(3, 40)).division() == (1, set())


def test_a_weight_that_a_call_may_override_stays_an_input():
    model = parse(
        "net (float[n] x, float[1] gain) => (float[n] y) { y = Mul(x, gain) }", gain=np.float32([2])
    )
    provided, x = Provided(model), normal(3)
    np.testing.assert_array_equal(provided(x)[0], 2 * x)
    np.testing.assert_array_equal(provided.session.run(None, {"x": x, "gain": np.float32([4])})[0], 4 * x)
    assert provided.division() == (1, set())
