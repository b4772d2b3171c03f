"""Running the anyshape program."""

import json
import subprocess
from pathlib import Path

import onnx.parser

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "build/bin/anyshape"
CONV = "pass=dgrad,c=3,k=8,filter=3,stride=2,n=2"
RANGES = ["--range", "height=5:40", "--range", "width=5:40"]


def line(command, *words):
    device = [] if command in ("devices", "info") or "--device" in words else ["--device", "cpu"]
    return [PROGRAM, command, *words, *device]


def call(command, *words, **options):
    return subprocess.run(line(command, *words), capture_output=True, text=True, check=False, **options)


def answer(command, *words, code=0):
    done = call(command, *words, "--json")
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)


def save_model(graph, name="model.onnx"):
    """From ONNX's text form."""
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}'), name)
    return name


def ask(query, *paths, **request):
    """Puts a query to the core's tools, about these files."""
    any_kind = "31"
    fields = [json.dumps({"query": query, **request}), *(x for path in paths for x in (any_kind, path))]
    text = subprocess.check_output(
        [ROOT / "build/tests/tools_answer"], input="\t".join(fields) + "\n", text=True
    )
    return json.loads(text.rstrip("\0"))
