"""The provider's options, and the plans that it keeps."""

import os
import shutil
import subprocess
import sys

import onnxruntime
import pytest
from model_text import normal, parse
from provided import Provided

import anyshape
from anyshape.onnxruntime import PROVIDER, add_provider

MODEL = parse(
    "net (float[batch, 2, frames] x) => (float[batch, 3, m] y) { y = Conv(x, w) }", w=normal(3, 2, 3)
)
RANGES = {"batch": (1, 2), "frames": (8, 20)}


def ranges_in(folder):
    return [anyshape.Plan.load(path).ranges for path in sorted(folder.iterdir())]


def test_nothing_is_tuned_unless_that_is_asked_for(tmp_path):
    Provided(MODEL, cache=tmp_path).check(normal(1, 2, 9))
    assert ranges_in(tmp_path) == []


def test_a_plan_is_tuned_with_the_session_then_taken_and_widened(tmp_path, capfd):
    Provided(MODEL, cache=tmp_path, ranges=RANGES)
    assert ranges_in(tmp_path) == [RANGES]
    Provided(MODEL, cache=tmp_path, logs=True).check(normal(1, 2, 9), normal(3, 2, 50))
    notes = capfd.readouterr().err
    assert f"takes the plan {tmp_path}/" in notes and "without its plan" not in notes
    Provided(MODEL, cache=tmp_path, ranges={"frames": (10, 40)}, budget_s=5)
    assert ranges_in(tmp_path) == [RANGES | {"frames": (8, 40)}]


def test_an_axis_with_no_range_gets_one_from_the_first_call(tmp_path):
    provided = Provided(MODEL, cache=tmp_path, budget_s=5)
    assert ranges_in(tmp_path) == []
    provided.check(normal(1, 2, 10), normal(2, 2, 99))
    assert ranges_in(tmp_path) == [{"batch": (1, 1), "frames": (5, 20)}]


def test_such_ranges_keep_lengths_that_are_fixed_and_widen_those_that_are_tied(tmp_path):
    text = """net (float[n, c] a, float[m, 3] b) => (float[n, 6] y) {
                  p = MatMul(a, w)
                  y = Concat<axis = 1>(p, b)
              }"""
    Provided(parse(text, w=normal(4, 3)), cache=tmp_path, budget_s=5).check((normal(6, 4), normal(6, 3)))
    assert ranges_in(tmp_path) == [{"n": (3, 12), "c": (4, 4), "m": (3, 12)}]


def test_each_partition_and_precision_has_its_own_plan(tmp_path):
    model = parse("net (float[n, 2, 2] x) => (float[n] y) { a = Tanh(x) d = Det(a) y = Exp(d) }")
    for precision in "f32", "f16", "f32":
        provided = Provided(model, cache=tmp_path, precision=precision, ranges={"n": (1, 9)})
        provided.check(normal(3, 2, 2), tolerance=5e-3)
    assert ranges_in(tmp_path) == 4 * [{"n": (1, 9)}]


def test_the_default_cache_is_private(tmp_path, monkeypatch):
    monkeypatch.delenv("ANYSHAPE_CACHE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    Provided(MODEL, cache=None, ranges=RANGES)
    assert ranges_in(tmp_path / "anyshape/plans") == [RANGES]
    assert (tmp_path / "anyshape").stat().st_mode & 0o777 == 0o700


def test_a_damaged_plan_is_passed_over_and_tuned_again(tmp_path, capfd):
    Provided(MODEL, cache=tmp_path, ranges=RANGES)
    (path,) = tmp_path.iterdir()
    path.write_text("{")
    Provided(MODEL, cache=tmp_path, logs=True).check(normal(1, 2, 9))
    assert "passes over the plan" in capfd.readouterr().err
    Provided(MODEL, cache=tmp_path, ranges=RANGES)
    assert ranges_in(tmp_path) == [RANGES]


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"cache": "/dev/null/plans", "ranges": RANGES}, "cannot keep what it tunes"),
        ({"ranges": RANGES | {"frames": (1, 2)}}, "could not tune a partition"),
        (
            {"ranges": RANGES | {"frame": (1, 2)}},
            'axis "frame", so its range is not used. The axes are: batch frames',
        ),
    ],
)
def test_what_costs_only_speed_is_a_warning(settings, warning, capfd):
    Provided(MODEL, logs=True, **settings).check(normal(1, 2, 9))
    assert any("[W:" in line and warning in line for line in capfd.readouterr().err.splitlines())


@pytest.mark.parametrize(
    "settings",
    [
        {"device": "gpu"},
        {"precision": "f64"},
        {"budget_s": 0},
        {"budget_s": float("nan")},
        {"ranges": {"n": (5, 4)}},
        {"ranges": {"n": (-1, 4)}},
        {"ranges": {"n=1,m": (1, 4)}},
    ],
)
def test_python_refuses_bad_options_at_once(settings):
    options = onnxruntime.SessionOptions()
    with pytest.raises(anyshape.Error) as caught:
        add_provider(options, **{"device": "cpu"} | settings)
    assert caught.value.path in settings and not options.has_providers()


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("devise", "cpu", '"devise" is no option'),
        ("device", "gpu", '"gpu" is no device'),
        ("precision", "half", 'precision is "half"'),
        *(("threads", value, "whole number") for value in ("", "-1", "1.5", "4294967296")),
        *(
            ("ranges", value, "ranges holds")
            for value in ("n", "=1", "n=", "n=1:", "n=5:4", "n=1-4", "n=" + 20 * "9")
        ),
        ("ranges", "n=1:4, n=2", "two ranges"),
    ],
)
def test_the_library_refuses_bad_options(key, value, message):
    add_provider(onnxruntime.SessionOptions(), device="cpu")  # which registers it
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(
        [d for d in onnxruntime.get_ep_devices() if d.ep_name == PROVIDER], {key: value}
    )
    with pytest.raises(Exception, match=message):
        onnxruntime.InferenceSession(MODEL.SerializeToString(), options, enable_fallback=False)


def test_a_build_without_the_provider_says_what_to_do(tmp_path):
    alone = shutil.copy(os.environ["ANYSHAPE_LIBRARY"], tmp_path)
    script = (
        "import onnxruntime, anyshape.onnxruntime as ours; ours.add_provider(onnxruntime.SessionOptions())"
    )
    settings = {"ANYSHAPE_LIBRARY": alone, "PYTHONPATH": os.path.dirname(anyshape.__path__[0])}
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | settings, capture_output=True, text=True
    )
    assert "without ONNX Runtime's C headers" in done.stderr and "ONNXRUNTIME_ROOT" in done.stderr
