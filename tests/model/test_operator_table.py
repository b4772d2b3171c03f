"""The importer's tables of operators against ONNX's own schemas and against the manual."""

import contextlib
import re

import onnx
from model_runs import ROOT

ROWS = re.findall(
    r'^AS_NODE\("([\w.]+)", \w+, \w+, (\d+), (\w+),\s+(".*?")\)$',
    (ROOT / "core/import/nodes.def").read_text(),
    re.MULTILINE | re.DOTALL,
)
ELEMENTWISE = re.findall(r'\.onnx_op = "(\w+)"', (ROOT / "core/network/elementwise.def").read_text())


def onnx_forms():
    """The rows that the files of core/ops stand for. Each has at most one operator with a form."""
    pattern = r'\.onnx = \{"(\w+)", \.required_inputs = (\d+), \.most_inputs = (\d+)'
    for path in sorted((ROOT / "core/ops").glob("*.c")):
        text = path.read_text()
        fields = re.findall(r"\{AS_FIELD\(\w+, (\w+)\)([^}]*)\}", text)
        attributes = " ".join(name for name, own in fields if ".input" not in own or ".was_attribute" in own)
        yield from ((*form, attributes) for form in re.findall(pattern, text))


ROWS += onnx_forms()


def schemas(op):
    for opset in range(7, onnx.defs.onnx_opset_version() + 1):
        with contextlib.suppress(onnx.defs.SchemaError):
            yield onnx.defs.get_schema(op, opset)


def test_no_valid_node_is_refused_for_its_form():
    own_domain = [row for row in ROWS if "." not in row[0]]
    assert len(own_domain) > 70
    for op, required_inputs, most_inputs, attributes in own_domain:
        assert set(re.findall(r"\w+", attributes)) == {name for s in schemas(op) for name in s.attributes}, op
        assert int(required_inputs) == min(s.min_input for s in schemas(op)), op
        assert not most_inputs.isdigit() or int(most_inputs) == max(s.max_input for s in schemas(op)), op


def test_the_manual_lists_each_operator():
    manual = (ROOT / "docs/operators.md").read_text()
    table = manual[manual.index("| Kind | Operators |") :].split("\n\n")[0].splitlines()[2:]
    listed = {op for row in table for op in re.findall(r"[A-Z]\w+", row.split("|")[2])}
    assert listed == {row[0].rpartition(".")[2] for row in ROWS} | set(ELEMENTWISE) | {"If"}
