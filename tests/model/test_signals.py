"""Fourier transforms against NumPy's in float64, and their windows against ONNX Runtime."""

import numpy as np
import pytest
from model_runs import assert_close
from single_nodes import Free, Model, normal, single


def as_complex(parts):
    return parts @ np.array([1, 1j] if parts.shape[-1] == 2 else [1.0])


@pytest.mark.parametrize("length", [None, 7, 16])
@pytest.mark.parametrize(
    ("transform", "parts", "inverse", "onesided"),
    [("fft", 1, 0, 0), ("fft", 2, 0, 0), ("rfft", 1, 0, 1), ("ifft", 2, 1, 0), ("irfft", 2, 1, 1)],
)
def test_dft(tmp_path, transform, parts, inverse, onesided, length):
    x = Free(normal(2, 10, 3, parts), "nlm." if length else "n.m.")
    got = single(tmp_path, "DFT", x, length, 1, inverse=inverse, onesided=onesided).run()[0]
    assert_close(as_complex(got), getattr(np.fft, transform)(as_complex(x.array), length, axis=1), 1e-6)


def spectrogram(signal, window, step):
    frames = np.lib.stride_tricks.sliding_window_view(signal, len(window), axis=1)[:, ::step]
    return np.fft.fft(frames * window)


@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
@pytest.mark.parametrize("source", ["constant", "input", "none"])
def test_stft(tmp_path, source, parts, onesided):
    x = Free(normal(2, 70, parts), "nl.")
    window = np.ones(15) if source == "none" else normal(15)
    operand = {"constant": window, "input": Free(window), "none": None}[source]
    got = single(tmp_path, "STFT", x, 4, operand, 15, onesided=onesided).run()[0]
    assert_close(
        as_complex(got), spectrogram(as_complex(x.array), window, 4)[..., : 8 if onesided else 15], 1e-6
    )


@pytest.mark.parametrize(("precision", "tolerance"), [("f32", 2e-6), ("f16", 1e-3), ("bf16", 1e-2)])
def test_the_error_of_an_stft_is_a_share_of_its_largest_bin(tmp_path, precision, tolerance):
    signal = (np.sin(0.3 * np.arange(2000)) + 0.01 * normal(1, 2000)).astype(np.float32)
    model = Model(tmp_path)
    model.add("STFT", Free(signal, "nl"), 160, model.add("HannWindow", 400))
    wanted = spectrogram(signal.astype(np.float64), np.hanning(401)[:-1], 160)[..., :201]
    assert_close(as_complex(model.run("--precision", precision)[0]), wanted, tolerance)


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (Free(normal(1, 8, 1), ".l."), "length must not depend on the sizes"),
        (Free(normal(1, 5000, 1)), "length is 5000, and the most is 4096"),
        (Free(normal(1, 4000, 2)), "too large beside the model's weights"),
    ],
)
def test_transforms_that_are_refused(tmp_path, x, words):
    single(tmp_path, "DFT", x).assert_refused(words)


@pytest.mark.parametrize("periodic", [0, 1])
@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
def test_windows_of_a_free_length(tmp_path, op, periodic):
    model = Model(tmp_path)
    model.add(op, model.add("Size", Free(normal(37), "l")), periodic=periodic)
    model.assert_as_onnx_runtime()
