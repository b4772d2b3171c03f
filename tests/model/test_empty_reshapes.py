"""In ONNX, a length that a Reshape's shape computes to be 0 keeps the input's, as a constant 0 does."""

import itertools

import numpy as np
import pytest
from model_runs import assert_close, load
from model_text import normal, parse
from onnx.reference import ReferenceEvaluator

import anyshape

# Each length is the product of some of the input's. "" is the rest.
TARGETS = ["b,a,c", "c,a,b", "bc,a", "c,ab", "a,c,1,b", "b,", ",a", "c,b,", "bc,", "b,1,1,"]


def reshape(target, allowzero=0):
    nodes = [f"{axis} = Shape<start = {d}, end = {d + 1}>(x)" for d, axis in enumerate("abc")]
    nodes += ["ab = Mul(a, b)", "bc = Mul(b, c)"]
    lengths = ", ".join({"": "rest", "1": "one"}.get(length, length) for length in target.split(","))
    nodes += [f"s = Concat<axis = 0>({lengths})", f"y = Reshape<allowzero = {allowzero}>(x, s)"]
    text = f"g (float[p, q, r] x) => (float[] y) {{ {'  '.join(nodes)} }}"
    return parse(text, rest=np.array([-1]), one=np.array([1]))


@pytest.mark.parametrize("allowzero", [0, 1])
@pytest.mark.parametrize("target", TARGETS)
def test_a_call_is_refused_just_where_a_zero_keeps_a_length(target, allowzero, tmp_path):
    model = reshape(target, allowzero)
    ours = load(model, tmp_path)
    for shape in itertools.product([0, 2], [0, 3], [0, 5]):
        x = normal(*shape)
        try:
            lengths, want = ReferenceEvaluator(model).run(["s", "y"], {"x": x})
        except (ValueError, IndexError):
            assert x.size == 0
            continue
        if np.any(np.array(want.shape)[lengths == 0]):
            with pytest.raises(anyshape.Error, match="a computed length must not be 0"):
                ours(x)
        else:
            assert_close(ours(x)[0], want, 0)


def test_the_zero_stands_where_onnx_has_no_answer(tmp_path):
    assert load(reshape("b,a,c"), tmp_path)(normal(2, 0, 5))[0].shape == (0, 2, 5)
    assert load(reshape("b,a,c,b"), tmp_path)(normal(2, 0, 5))[0].shape == (0, 2, 5, 0)
