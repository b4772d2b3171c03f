"""Pinned inputs, and models from memory."""

import numpy as np
import onnx
import pytest
import torch

import anyshape

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def scaled(onnx_file):
    return onnx_file("""g (float[n, 3] x, float[3] gain, int32[1] times, bool negates) => (float[n, 3] y) {
        count = Cast<to = 1>(times)
        part = Mul(x, gain)
        whole = Mul(part, count)
        y = If(negates) <then_branch = a () => (float[n, 3] p) { p = Neg(whole) },
                         else_branch = b () => (float[n, 3] q) { q = Identity(whole) }>
    }""")


@pytest.mark.parametrize(
    "gain", [[1.0, 2.0, 3.0], np.arange(3.0, 0, -1)[::-1], torch.tensor([1, 2, 3]).bfloat16()]
)
def test_pinned_inputs_are_constants(scaled, gain):
    network = anyshape.Network(scaled, pins={"gain": gain, "times": 5, "negates": True})
    assert [port.name for port in network.inputs] == ["x"]
    np.testing.assert_array_equal(anyshape.Session(network)(X), X * [-5, -10, -15])


@pytest.mark.parametrize(
    ("pins", "code", "message"),
    [
        ({"gian": 1}, "invalid_argument", 'no input "gian"; it has "x", "gain", "times", "negates"'),
        ({"times": 1.5}, "wrong_type", '"times" holds i32, but it is given floats'),
        ({"gain": [1, 2, 3]}, "wrong_type", '"gain" holds f32, but it is given integers'),
        ({"gain": "abc"}, "wrong_type", "not real numbers"),
        ({"gain": [1.0, 2.0]}, "invalid_size", 'dimension 0 of the input "gain" is 2; it must be 3'),
        ({"gain": 1.0}, "invalid_size", "is 1; it must be 3"),
        ({"gain": X}, "invalid_size", "is given 2 dimensions; it must have 1"),
        ({"gain": [1.0, 1e300, 1.0]}, "invalid_argument", "element 1 .* too large for f32"),
        ({"times": 2**31}, "invalid_argument", "i32 holds only -2147483648 to 2147483647"),
        ({"times": 2**63}, "invalid_argument", "past i64"),
        ({"negates": 2}, "invalid_argument", "bool holds only 0 to 1"),
    ],
)
def test_a_pin_that_does_not_fit_is_refused(scaled, pins, code, message):
    with pytest.raises(anyshape.Error, match=message) as refusal:
        anyshape.Network(scaled, pins=pins)
    assert (refusal.value.code, refusal.value.path) == (code, *pins)


def test_a_model_loads_from_bytes_that_it_does_not_keep(ramp):
    contents = bytearray(ramp.read_bytes())
    session = anyshape.Session(contents)
    contents[:] = bytes(len(contents))
    assert session(np.ones((1, 1, 4), np.float32)).tolist() == [[[6, 6]]]
    for broken in b"", ramp.read_bytes()[:40]:
        with pytest.raises(anyshape.Error) as refusal:
            anyshape.Network(broken)
        assert refusal.value.code == "invalid_model"


def test_bytes_with_external_data_are_refused(ramp, monkeypatch):
    model = onnx.load(ramp)
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.ones((1, 1, 3), np.float32), "w"))
    onnx.save(model, ramp, save_as_external_data=True, location="weights", size_threshold=0)
    monkeypatch.chdir(ramp.parent)
    with pytest.raises(anyshape.Error, match='"weights", so load the model by its path'):
        anyshape.Network(ramp.read_bytes())
