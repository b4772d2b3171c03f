"""--pin."""

import numpy as np
import pytest
from commands import CONV, answer, call, save_model

RUN = ["--input", "x.npy", "--output", "y.npy"]


@pytest.fixture
def model():
    np.save("x.npy", np.ones(2, np.float32))
    np.save("bias.npy", np.array([10, 20], np.float16))
    return save_model("""g (float[2] x, float[2] bias, float gain, int64 rate, bool flag) => (float[2] y) {
        a = Cast<to = 1>(rate)
        b = Cast<to = 1>(flag)
        c = Mul(x, gain)
        y = Sum(a, b, c, bias)
    }""")


@pytest.mark.parametrize("gain", ["0.5", "-2"])
def test_numbers_and_files_are_pinned(model, gain):
    pins = [f"--pin={pin}" for pin in ("bias=bias.npy", f"gain={gain}", "rate=16000", "flag=true")]
    answer("run", model, *pins, *RUN)
    assert np.load("y.npy").tolist() == [16011 + float(gain), 16021 + float(gain)]


@pytest.mark.parametrize(
    ("pins", "code", "message"),
    [
        (["rate"], 2, "it must be NAME=VALUE"),
        (["rate=1.5"], 1, '"rate" holds i64, but it is given floats'),
        (["rate=16k"], 1, "16k"),
        (["rate=1", "rate=2"], 1, "given twice"),
        (["gain=bias.npy"], 1, "is given 1 dimensions; it must have 0"),
    ],
)
def test_bad_pins_are_refused(model, pins, code, message):
    done = call("run", model, *(f"--pin={pin}" for pin in pins), *RUN)
    assert done.returncode == code and message in done.stderr


def test_a_convolution_has_no_pins():
    assert call("run", "--conv", CONV, "--pin", "w=1").returncode == 2
