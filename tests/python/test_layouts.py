"""The structs that Python declares are those of the headers."""

import ctypes
import os
import subprocess
from pathlib import Path

import anyshape
from anyshape import _library

ROOT = Path(__file__).resolve().parents[2]


def test_sizes_and_offsets():
    structs = {name: struct for name, struct in vars(_library).items() if name.startswith("as_")}
    assert "as_conv" in structs
    claims = [f"AS_MAX_RANK == {_library.MAX_RANK}", f"AS_ANY == {_library.ANY}"]
    claims.append(f"AS_MAX_ITEMS == {_library.MAX_ITEMS}")
    for name, struct in structs.items():
        claims.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for field, _ in struct._fields_:
            claims.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            claims.append(f"sizeof((({name} *)0)->{field}) == {getattr(struct, field).size}")
    headers = ("memory", "model", "saved", "streaming")
    source = "".join(f"#include <anyshape/{header}.h>\n" for header in headers)
    source += "".join(f'_Static_assert({c}, "{c}");\n' for c in claims)
    includes = [f"-I{ROOT}/core/include", f"-I{ROOT}/native/include"]
    command = [os.environ.get("CC", "cc"), "-fsyntax-only", *includes, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def test_the_package_has_the_version_of_the_library():
    assert f'\nversion = "{anyshape.__version__}"\n' in (ROOT / "pyproject.toml").read_text()
