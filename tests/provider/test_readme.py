"""The README's three ways in, as they stand there. The provider is one of them."""

import re

import onnx
import pytest
import torch
from model_runs import ROOT, assert_close
from model_text import normal, parse

import anyshape

PYTORCH, ONNX_RUNTIME, FILE = re.findall(
    r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S
)
WEIGHTS = normal(4, 2, 3)
LINES = [normal(1, 2, width) for width in (77, 640, 32)]


def convolve(line):
    return torch.conv1d(torch.from_numpy(line), torch.from_numpy(WEIGHTS)).numpy()


@pytest.fixture(autouse=True)
def model_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANYSHAPE_CACHE", str(tmp_path))
    text = "net (float[1, 2, width] x) => (float[1, 4, n] y) { y = Conv(x, weights) }"
    onnx.save(parse(text, weights=WEIGHTS), "model.onnx")


def test_from_pytorch():
    model, x = torch.nn.Conv1d(2, 4, 3), torch.from_numpy(LINES[0])
    exec(PYTORCH, names := {"model": model, "x": x})
    torch.testing.assert_close(names["y"], model(x))
    report = anyshape.backend_reports(clear=True)[-1]
    assert report.whole and report.taken > 0


def test_from_onnx_runtime():
    exec(ONNX_RUNTIME, names := {"line": LINES[0]})
    assert_close(names["y"], convolve(LINES[0]))
    assert names["options"].has_providers()


def test_from_a_file():
    lines = [torch.from_numpy(line).to("cuda" if torch.cuda.is_available() else "cpu") for line in LINES]
    exec(FILE, names := {"line": lines[0], "lines": lines})
    for got, line in zip([names["y"], *names["ys"]], [LINES[0], *LINES], strict=True):
        assert_close(got.cpu().numpy(), convolve(line))
    assert names["session"].stats().unplanned_calls == 0
