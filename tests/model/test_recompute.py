"""Element-wise results that their readers work out again, instead of reading them."""

import random

import numpy as np
import pytest
from model_runs import layers_of
from model_text import assert_as_onnx_runtime, normal, parse
from random_graph import seeds


def test_a_repeated_sum_that_is_read_in_parts_is_not_stored(tmp_path):
    model = parse(
        """grid (float[n,1,2] x) => (float[n,9,2] y) {
            places = Add(x, offsets)
            across, down = Split<axis=2>(places)
            first = Tanh(across)
            second = Sigmoid(down)
            y = Concat<axis=2>(first, second)
        }""",
        offsets=normal(9, 2),
    )
    assert_as_onnx_runtime(model, tmp_path, normal(5, 1, 2), normal(1, 1, 2))
    assert len(layers_of(model, tmp_path)) == 2


def test_a_costly_result_is_not_worked_out_for_each_repeat(tmp_path):
    model = parse("""gate (float[n,1] g, float[n,64] x) => (float[n,64] y) {
        gain = Tanh(g)
        y = Mul(x, gain)
    }""")
    assert len(layers_of(model, tmp_path)) == 2


def test_a_size_becomes_a_float_in_one_layer_even_past_32_bits(tmp_path):
    model = parse(
        """size (float[n] x) => (float[n] y) {
            length = Shape(x)
            large = Mul(length, factor)
            real = Cast<to=1>(large)
            y = Mul(x, real)
        }""",
        factor=np.int64(1 << 33),
    )
    assert_as_onnx_runtime(model, tmp_path, normal(3))
    assert len(layers_of(model, tmp_path)) == 2


def random_view(pick, name, lines, constants):
    """Of a value that is n by 4 by 6. Gives the view's name."""
    shape = pick.choice([[-1, 4, 6], [-1, 6], [-1, 24], [-1, 2, 12], [-1, 8, 3], [-1, 2, 2, 3, 2], [-1, 4]])
    axis = pick.randrange(1, len(shape))
    start, step = pick.randrange(shape[axis]), pick.choice([1, 1, 2, -1])
    given = {"shape": shape, "start": [start], "end": [99 * step], "axis": [axis], "step": [step]}
    constants |= {f"{name}_{key}": value for key, value in given.items()}
    lines += [
        f"{name}_shaped = Reshape(made, {name}_shape)",
        f"{name}_part = Slice({name}_shaped, {name}_start, {name}_end, {name}_axis, {name}_step)",
        f"{name}_view = Transpose<perm={pick.sample(range(len(shape)), len(shape))}>({name}_part)",
    ]
    return f"{name}_view"


@pytest.mark.parametrize("seed", seeds(60))
def test_random_views_of_a_sum(tmp_path, seed):
    pick = random.Random(seed)
    own = pick.choice([(4, 6), (1, 6), (4, 1), (1, 1)])
    constants = {
        "other": normal(*(pick.choice([1, 4]) if own[0] > 1 else 4, pick.choice([1, 6]) if own[1] > 1 else 6))
    }
    lines = ["made = Add(x, other)"]
    for name in "ab":
        view = random_view(pick, name, lines, constants)
        lines += [f"{name}_bent = Tanh({view})", f"{name} = Flatten<axis=0>({name}_bent)"]
    head = f"views (float[n,{own[0]},{own[1]}] x) => (float[1,?] a, float[1,?] b)"
    model = parse(f"{head} {{ {' '.join(lines)} }}", **constants)
    assert_as_onnx_runtime(model, tmp_path, normal(3, *own), normal(1, *own))
