"""anyshape.check. tests/cli/test_check.py has the rules, which both share."""

from pathlib import Path

import numpy as np
import pytest
import torch

import anyshape


@pytest.fixture
def model(onnx_file):
    return onnx_file("""g (float[1, 3] x, float gain) => (float[1, 3] y) {
        scaled = Mul(x, gain)
        y = Exp(scaled)
    }""")


def test_the_result_names_the_layer_and_is_false(model, device):
    x = torch.tensor([[1.0, 2.0, 3.0]], device=device)
    found = anyshape.check(model, {"x": x, "gain": 4}, device=device)
    assert not found and found.first == found.layers[-1] and found.first.name in str(found)
    assert (found.first.fused, found.first.verdict, found.first.overflows) == ("Mul+Exp", "overflows", 1)
    assert found.first.largest == pytest.approx(np.exp(12))
    assert anyshape.check(model, {"x": x, "gain": 4}, "bf16", device=device).tolerance == 0.1


def test_it_takes_bytes_pins_free_axes_and_a_tolerance(model):
    arguments = Path(model).read_bytes(), {"x": np.ones((5, 3))}
    options = {"pins": {"gain": 1}, "free_axes": {"batch": ("x", 0)}, "device": "cpu"}
    found = anyshape.check(*arguments, **options)
    assert found and found.first is None
    assert found.outputs[0].error == pytest.approx(float(np.float16(np.e)) / np.e - 1, rel=1e-2)
    assert anyshape.check(*arguments, **options, tolerance=1e-5).first.verdict == "departs"


@pytest.mark.parametrize(
    ("options", "path"), [({"precision": "f32"}, "precision"), ({"tolerance": -1}, "tolerance"), ({}, "gain")]
)
def test_refusals(model, options, path):
    with pytest.raises(anyshape.Error) as refusal:
        anyshape.check(model, {"x": np.ones((1, 3))}, device="cpu", **options)
    assert (refusal.value.code, refusal.value.path) == ("invalid_argument", path)
