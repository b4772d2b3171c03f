"""The examples of docs/python.md and docs/many-gpus.md, as they stand there."""

import os
import re
import subprocess
from pathlib import Path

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
