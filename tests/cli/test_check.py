"""anyshape check."""

import numpy as np
import pytest
from commands import answer, call, save_model

CHAIN = """g (float[1, 1, n] x) => (float[1, 1, n] y)
           <float[1, 1, 1] up = {300}, float[1, 1, 1] down = {0.001}, float[1] bias = {-30}> {
               first = Conv(x, up) second = Conv(first, %s) y = Conv(second, down) }"""


def check(model, x, *words, code=0, precision="f16"):
    np.save("x.npy", np.asarray(x, np.float32))
    return answer("check", model, "--precision", precision, "--input", "x.npy", *words, code=code)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("emulated")
    return "--device", request.param


def test_the_first_layer_that_overflows_is_named(device):
    model = save_model(CHAIN % "up")
    found = check(model, [[[0.5, 1, -2]]], *device, code=1)
    verdicts = [(layer["name"], layer["verdict"]) for layer in found["layers"]]
    assert verdicts == [("x", "agrees"), ("first", "agrees"), ("second", "overflows"), ("y", "overflows")]
    assert found["first"] == found["layers"][2] and not found["passes"]
    assert (found["first"]["overflows"], found["first"]["largest"], found["first"]["error"]) == (
        2,
        180000,
        None,
    )


def test_other_inputs_and_precisions_pass():
    model = save_model(CHAIN % "up")
    for found in check(model, [[[0.5, 0.1]]]), check(model, [[[0.5, 1, -2]]], precision="bf16"):
        assert found["passes"] and found["first"] is None and 0 < found["outputs"][0]["error"] < 0.01


def test_a_cancellation_departs_by_as_much_as_real_runs_do():
    model = save_model(CHAIN % "down, bias")
    x = 100 + 0.1 * np.random.default_rng(0).random((1, 1, 50))
    found = check(model, x, code=1)
    assert (found["first"]["name"], found["first"]["verdict"]) == ("second", "departs")
    for precision in "f16", "f32":
        answer("run", model, "--precision", precision, "--input", "x.npy", "--output", f"{precision}.npy")
    error = np.linalg.norm(np.load("f16.npy") - np.load("f32.npy")) / np.linalg.norm(np.load("f32.npy"))
    assert found["outputs"][0]["error"] == pytest.approx(error, rel=1e-3)
    assert check(model, x, "--tolerance", str(2 * error))["passes"]
    done = call("check", model, "--precision", "f16", "--input", "x=x.npy")
    assert done.returncode == 1 and '"second" (Conv) is the first that departs' in done.stdout


def test_of_the_layers_that_write_one_tensor_the_right_one_is_named():
    model = save_model("""g (float[1, n] x) => (float[3, n] y) {
        a = Neg(x) b = Exp(x) c = Relu(x) joined = Concat<axis = 0>(a, b, c) y = Softmax<axis = 0>(joined)
    }""")
    found = check(model, [[1, 20]], code=1)
    assert found["layers"][1]["verdict"] == "agrees" and "Exp" in found["first"]["fused"]


def test_an_overflow_fails_although_the_outputs_agree():
    model = save_model("g (float[n] x) => (float[n] y) { y = Sigmoid(x) }")
    found = check(model, [1, 1e6], code=1)
    assert (found["first"]["fused"], found["outputs"][0]["verdict"]) == ("Input", "agrees")


def test_nan_never_passes_and_equal_infinities_do():
    model = save_model("g (float[n] x) => (float[n] y) { y = Log(x) }")
    assert check(model, [2, 0])["passes"]
    assert "NaN in f32 too" in check(model, [2, -1], code=1)["summary"]


def test_integers_are_compared_exactly():
    model = save_model("g (float[n] x) => (int64[n] y) { y = Cast<to = 7>(x) }")
    assert check(model, [1, 2, 3, 2049], code=1)["outputs"][0]["error"] == 0.25


def test_the_variant_of_the_call_is_checked_and_inputs_may_be_numbers_or_pinned():
    model = save_model("""g (float[n] x, int64 rate) => (float[n] y) <int64 high = {16000}> {
        is_low = Less(rate, high)
        y = If(is_low) <then_branch = a () => (float[n] p) { p = Exp(x) },
                        else_branch = b () => (float[n] q) { q = Relu(x) }>
    }""")
    np.save("x.npy", np.float32([20]))
    for rate, code in (8000, 1), (16000, 0):
        answer(
            "check", model, "--precision", "f16", "--input", "x=x.npy", "--input", f"rate={rate}", code=code
        )
        assert check(model, [20], "--pin", f"rate={rate}", code=code)["passes"] == (code == 0)


def test_both_sides_draw_the_same_random_numbers():
    model = save_model("g (float[n] x) => (float[n] y) { noise = RandomNormalLike(x) y = Add(x, noise) }")
    assert check(model, np.ones(50))["passes"]


@pytest.mark.parametrize(("x", "code"), [([2, 0], 0), ([0], 0), ([1.0002], 1), ([2] * 999 + [1.0002], 1)])
def test_a_size_from_data_must_be_that_of_f32(x, code):
    """In f16, 1.0002 is 1."""
    model = save_model("""g (float[n] x) => (float[m] y) <float limit = {1.0001}> {
        is_kept = Greater(x, limit) y = Compress(x, is_kept)
    }""")
    found = check(model, x, code=code)
    assert [row["verdict"] for row in found["layers"] if row["fused"] == "Size"] == [
        ["agrees", "departs"][code]
    ]
    assert ("depends on data" in found["summary"]) == bool(code)


def test_an_empty_call_passes():
    assert check(save_model("g (float[n] x) => (float[n] y) { y = Exp(x) }"), [])["passes"]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["--input", "x.npy"], 2, "give --precision"),
        (["--precision", "f16"], 1, '"x" needs a value'),
        (["--precision", "f16", "--input", "z=x.npy"], 1, 'no input "z"; it has "x"'),
        (["--precision", "f16", "--input", "x.npy", "--input", "x=x.npy"], 1, "twice"),
        (["--precision", "f16", "--input", "x.npy"], 1, 'dimension 1 of the input "x" is 2; it must be 1'),
        (["--precision", "f16", "--input", "absent.npy"], 1, "absent.npy"),
        (["--precision", "f16", "--input", "x.npy", "--tolerance", "nan"], 2, "above 0"),
    ],
)
def test_refusals(words, code, message):
    np.save("x.npy", np.ones((1, 2, 3), np.float32))
    assert message in answer("check", save_model(CHAIN % "up"), *words, code=code)["error"]["message"]
