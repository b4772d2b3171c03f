"""A fixture runs in a copy of its folder's files, with the built library and commands at hand."""

import os
import shutil
from pathlib import Path

import pytest

BUILD = Path(__file__).resolve().parents[2] / "build"
os.environ.setdefault("ANYSHAPE_LIBRARY", str(BUILD / "lib/libanyshape.so"))


@pytest.fixture(autouse=True)
def as_a_user(request, tmp_path, monkeypatch):
    shutil.copytree(request.path.parent / "files", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
