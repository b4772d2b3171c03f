"""core/model/nodes.def against ONNX's own schemas and against the manual."""

import contextlib
import re

import onnx
from model_runs import ROOT

ROWS = re.findall(
    r'^AS_NODE\((\w+), \w+, \w+, (\d+), (\w+),\s+(".*?")\)$',
    (ROOT / "core/model/nodes.def").read_text(),
    re.MULTILINE | re.DOTALL,
)


def schemas(op):
    for opset in range(11, 26):
        with contextlib.suppress(onnx.defs.SchemaError):
            yield onnx.defs.get_schema(op, opset)


def test_no_valid_node_is_refused_for_its_form():
    assert len(ROWS) > 80
    for op, _, most_inputs, attributes in ROWS:
        assert set(re.findall(r"\w+", attributes)) == {name for s in schemas(op) for name in s.attributes}, op
        assert not most_inputs.isdigit() or int(most_inputs) == max(s.max_input for s in schemas(op)), op


def test_the_manual_lists_each_operator():
    manual = (ROOT / "docs/operators.md").read_text()
    table = manual[manual.index("| Kind | Operators |") :].split("\n\n")[0].splitlines()[2:]
    listed = {op for row in table for op in re.findall(r"[A-Z]\w+", row.split("|")[2])}
    assert listed == {row[0] for row in ROWS}
