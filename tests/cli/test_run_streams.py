"""Streams in anyshape info, tune and run."""

import numpy as np
from commands import answer, call, save_model

UPSAMPLER = """g (float[batch, 1, frames] x) => (float[batch, 1, n] y) <float[1, 1, 4] w = {1, 2, 3, 4}>
               { c = Conv<pads = [2, 1]>(x, w) y = ConvTranspose<strides = [2], pads = [1, 1]>(c, w) }"""


def test_info_says_how_each_axis_streams():
    model = save_model(UPSAMPLER)
    _, frames = answer("info", model)["streams"]
    assert frames["outputs"] == [
        {"name": "y", "dimension": 2, "look_back": 3, "look_ahead": 2, "ratio": [2, 1]}
    ]
    assert f"frames: streams, with a state of {frames['state_bytes']} bytes" in call("info", model).stdout
    pooled = save_model("g (float[1, 1, frames] x) => (float[1, 1, 1] y) { y = GlobalMaxPool(x) }")
    assert "GlobalMaxPool" in answer("info", pooled)["streams"][0]["refusal"]


def test_a_tuned_run_in_chunks_equals_the_whole():
    model = save_model(UPSAMPLER)
    np.save("x.npy", np.arange(46, dtype=np.float32).reshape(2, 1, 23))
    answer("run", model, "--input", "x.npy", "--output", "whole.npy")
    answer(
        "tune", model, "--stream", "frames", "--range", "batch=2", "--range", "frames=5", "--variants", "1"
    )
    chunks = ["--stream", "frames", "--chunk", "5", "--plan", "plan.json"]
    assert answer("run", model, "--input", "x.npy", "--output", "joined.npy", *chunks)["planned"]
    np.testing.assert_array_equal(np.load("joined.npy"), np.load("whole.npy"))
    assert "go together" in call("run", model, "--input", "x.npy", "--chunk", "5").stderr
