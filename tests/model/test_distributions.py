"""Random operators: their distributions, and their seeds in Python and on the command line."""

import math

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from single_nodes import Free, Model, single

import anyshape

COUNT = 40_000
ZEROS = Free(np.zeros((4, COUNT // 4), np.float32), "nw")


def assert_distributed(samples, cdf):
    """Kolmogorov and Smirnov's test, at a level of about 0.001."""
    steps = np.arange(1, samples.size + 1) / samples.size
    assert np.abs(cdf(np.sort(samples, axis=None)) - steps).max() < 2 / math.sqrt(samples.size)


@pytest.mark.parametrize("like", [False, True])
def test_distributions(tmp_path, like):
    def draw(op, **attributes):
        if like:
            return single(tmp_path, op + "Like", ZEROS, **attributes).run("--seed", "1")[0]
        return single(tmp_path, op, shape=ZEROS.array.shape, **attributes).run("--seed", "2")[0]

    uniform = draw("RandomUniform", low=-1.0, high=3.0)
    normal = draw("RandomNormal", mean=5.0, scale=2.0)
    assert uniform.shape == normal.shape == ZEROS.array.shape
    assert_distributed(uniform, lambda x: (x + 1) / 4)
    assert_distributed(normal, np.vectorize(lambda x: (1 + math.erf((x - 5) / math.sqrt(8))) / 2))
    for lag in 1, 2, 4:
        assert abs(np.corrcoef(normal.flat[lag:], normal.flat[:-lag])[0, 1]) < 0.02


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_bernoulli(tmp_path, precision):
    chances = np.repeat(np.array([[0], [0.25], [1]], np.float32), COUNT, axis=1)
    model = single(tmp_path, "Bernoulli", Free(chances, "nw"), dtype=TensorProto.BOOL)
    (hits,) = model.run("--seed", "3", "--precision", precision)
    assert hits.dtype == np.bool_
    assert list(hits.mean(axis=1)) == [0, pytest.approx(0.25, abs=0.01), 1]


def test_equal_nodes_draw_different_numbers(tmp_path):
    model = Model(tmp_path)
    x = model.name(ZEROS)
    model.add("Sub", model.add("RandomNormalLike", x), model.add("RandomNormalLike", x))
    assert model.run("--seed", "4")[0].var() == pytest.approx(2, abs=0.1)


def test_seeds(tmp_path):
    model = single(tmp_path, "RandomUniformLike", ZEROS)
    (seeded,) = model.run("--seed", str(2**40 + 5))
    assert not np.array_equal(model.run()[0], model.run()[0])
    session = anyshape.Session(model.path, device="cpu")
    np.testing.assert_array_equal(session(ZEROS.array, seed=2**40 + 5), seeded)
    for other in session(ZEROS.array), session(ZEROS.array, seed=5):
        assert (other == seeded).mean() < 0.001
    for bad in -1, 2**64, 0.5:
        with pytest.raises(anyshape.Error, match="must be an integer from 0"):
            session(ZEROS.array, seed=bad)


def test_an_input_may_be_named_seed(tmp_path):
    text = '<ir_version: 10, opset_import: ["" : 18]> g (float[n] seed) => (float[n] y) { y = Neg(seed) }'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    assert anyshape.Session(tmp_path / "model.onnx")(seed=np.ones(1, np.float32)) == -1


def test_refusals(tmp_path):
    single(tmp_path, "RandomNormalLike", ZEROS, seed=1.0).assert_refused("give a seed with the call")
    single(tmp_path, "RandomNormal").assert_refused('needs the attribute "shape"')
    single(tmp_path, "RandomUniformLike", ZEROS, dtype=TensorProto.INT32).assert_refused("must be a float")
