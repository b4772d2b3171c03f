"""The examples of the pages in docs/ that use Python, as they stand there."""

import importlib.util
import os
import re
import struct
import subprocess
import sys
import wave
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import anyshape

ROOT = Path(__file__).resolve().parents[2]


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
    assert found
    return found


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{ROOT}/build/bin", prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def merger():
    if not (ROOT / "build/bin/anyshape-plan").exists():
        pytest.skip("anyshape-plan is not built")


def assert_plan_covers_its_range(model):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    session = anyshape.Session(model, "plan.json")
    for frames in np.geomspace(32, 2000, 30).astype(int):
        assert (session(torch.ones(1, 1, frames, device=device)) == 6).all()
    assert session.stats().unplanned_calls == 0


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_python_page(folder, capsys):
    exec("\n".join(examples("python.md", "python")), {})
    assert "torch.Size([1, 16, 213])" in capsys.readouterr().out


def test_pytorch_page(folder):
    names = {}
    exec("\n".join(examples("pytorch.md", "python")), names)
    tokens = names["tokens"]
    torch.testing.assert_close(
        names["fast"](tokens, tokens > 9), names["model"](tokens, tokens > 9)["states"]
    )


def test_torch_compile_page(capsys):
    exec("\n".join(examples("torch-compile.md", "python")), {})
    assert "PyTorch runs aten.special_bessel_j0" in capsys.readouterr().out


@pytest.fixture
def vocoder(folder, onnx_file):
    """Writes the model and its input, and gives its output."""
    weights = ", ".join(map(str, np.linspace(-0.01, 0.01, 80 * 8)))
    model = onnx_file(
        f"""vocoder (float[batch, 80, frames] mel) => (float[batch, 1, n] audio)
            <float[80, 1, 8] w = {{{weights}}}>
            {{ audio = ConvTranspose<strides = [4], pads = [2, 2]>(mel, w) }}""",
        "vocoder.onnx",
    )
    mel = np.random.default_rng(0).normal(size=(1, 80, 43)).astype(np.float32)
    np.save("mel.npy", mel)
    return anyshape.Session(model)(mel)


def run_page(page):
    exec("\n".join(examples(page, "python")), names := {})
    for command in examples(page, "sh"):
        subprocess.run(["bash", "-ec", command], check=True)
    return names


def test_saved_sessions_page(vocoder):
    np.testing.assert_allclose(run_page("saved-sessions.md")["audio"], vocoder, atol=1e-5)
    np.testing.assert_allclose(np.load("audio.npy"), vocoder, atol=1e-5)


def test_streaming_page(vocoder):
    run_page("streaming.md")
    with wave.open("speech.wav") as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    np.testing.assert_allclose(samples, vocoder.ravel() * 32767, atol=1.5)
    np.testing.assert_allclose(np.load("audio.npy"), vocoder, atol=1e-5)


def read_png(path):
    """Of 8-bit RGB pixels, not interlaced, for where there is no Pillow."""
    data, at, packed = Path(path).read_bytes(), 8, b""
    width, height, *form = struct.unpack_from(">2I5B", data, 16)
    assert form == [8, 2, 0, 0, 0]
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        packed += data[at + 8 : at + 8 + length] if kind == b"IDAT" else b""
        at += length + 12
    rows = [[0] * (3 * width + 3)]
    for method, *deltas in np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, -1).tolist():
        row = [0, 0, 0]
        for delta, up, corner in zip(deltas, rows[-1][3:], rows[-1], strict=False):
            left = row[-3]
            _, _, nearest = min((abs(left + up - corner - x), i, x) for i, x in enumerate((left, up, corner)))
            row.append((delta + (0, left, up, (left + up) // 2, nearest)[method]) % 256)
        rows.append(row)
    return np.array(rows, np.uint8)[1:, 3:].reshape(height, width, 3)


def test_reading_a_page(folder, capsys, monkeypatch):
    shared = ROOT.parent / "shared/pretrained"
    if not shared.exists():
        pytest.skip("there is no ../shared")
    for name, source in {
        "page.png": "ocr_detector/page.png",
        "detector.onnx": "ocr_detector/model.onnx",
        "recogniser.onnx": "ocr_recogniser/model.onnx",
        "keys.txt": "ocr_recogniser/keys.txt",
    }.items():
        (folder / name).symlink_to(shared / source)
    if not importlib.util.find_spec("PIL"):
        image = SimpleNamespace(open=lambda path: SimpleNamespace(convert=lambda _: read_png(path)))
        monkeypatch.setitem(sys.modules, "PIL", SimpleNamespace(Image=image))
    exec(*examples("ocr.md", "python"), names := {})
    text = capsys.readouterr().out.splitlines()
    assert text == [names["decode"](names["recogniser"](line)) for line in names["lines"]]
    assert len(text) == 8 and text[1] == "The quick brown fox jumps over the lazy dog"


def test_slurm_scripts(folder, ramp, merger):
    shard, join = examples("many-gpus.md", "sh")
    for task in range(4):
        subprocess.run(
            ["bash", "-c", shard], env={**os.environ, "SLURM_ARRAY_TASK_ID": str(task)}, check=True
        )
    subprocess.run(["bash", "-c", join], check=True)
    assert_plan_covers_its_range(ramp)


def test_ray(folder, ramp, merger):
    python = os.environ.get("ANYSHAPE_RAY_PYTHON") or pytest.skip("ANYSHAPE_RAY_PYTHON is not set")
    # Ray must start a cluster of its own on the loopback address and call nobody. Without this file in the
    # home folder it asks the clouds' metadata servers where it is, even with usage reports off.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    settings = {
        "HOME": str(folder),
        "RAY_ADDRESS": "local",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "PYTHONPATH": str(ROOT / "native/python"),
    }
    (script,) = examples("many-gpus.md", "python")
    subprocess.run([python, "-c", script], env={**os.environ, **settings}, check=True, timeout=300)
    assert_plan_covers_its_range(ramp)
