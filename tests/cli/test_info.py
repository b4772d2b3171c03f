"""anyshape info."""

import re

import numpy as np
import onnx
import pytest
from commands import answer, call, save_model


def unet(levels, pool):
    """Halves the length three times, and then `levels` times with a skip connection at each."""
    nodes = [f"d{i + 1} = {pool}(d{i})" for i in range(3 + levels)]
    nodes.append(f"u{3 + levels} = Relu(d{3 + levels})")
    for i in reversed(range(3, 3 + levels)):
        nodes += [f"r{i} = Resize(u{i + 1}, , two)", f"u{i} = Concat<axis = 1>(r{i}, d{i})"]
    return save_model(f"""g (float[1, 1, height] d0) => (float[1, c, n] u3)
                          <float[3] two = {{1, 1, 2}}> {{ {" ".join(nodes)} }}""")


def texts(variant):
    return [rule["text"] for rule in variant["rules"]]


def test_the_words_and_the_formulas_are_those_of_real_calls():
    model = unet(2, "MaxPool<kernel_shape = [3], strides = [2], pads = [1, 1]>")
    info = answer("info", model)
    assert texts(info) == ["height must be a multiple of 32, or up to 7 less", "height must be at least 25"]
    assert info["inputs"] == [{"name": "d0", "dtype": "f32", "dims": [1, 1, "height"]}]
    assert info["axes"] == [{"name": "height"}] and info["unsupported"] == info["other_variants"] == []
    for height, works in (
        (0, False),
        (24, False),
        (25, True),
        (32, True),
        (33, False),
        (56, False),
        (57, True),
    ):
        np.save("x.npy", np.ones((1, 1, height), np.float32))
        ran = answer("run", model, "--input", "x.npy", code=0 if works else 1)
        if works:
            formula = info["outputs"][0]["dims"][2].replace("/", "//")
            assert ran["outputs"][0]["shape"][2] == eval(formula, {"height": height})


def test_the_text_has_ports_rules_and_fused_layers():
    model = save_model("""g (float[1, 1, 9] x) => (float[1, 1, n] y) <float[1, 1, 3] w = {1, 2, 3}>
                          { c = Conv(x, w) y = Relu(c) }""")
    text = call("info", model, "--precision", "f16", "--free-axis", "frames=2").stdout
    for part in (
        "x: f16 [1, 1, frames]",
        "y: f16 [1, 1, frames - 2]",
        "frames must be at least 3",
        "Conv+Relu",
    ):
        assert part in text


def test_a_rule_of_two_axes_is_a_formula_with_its_node():
    model = save_model("g (float[2, a] x, float[b, 2] z) => (float[2, 2] y) { y = MatMul(x, z) }")
    (rule,) = answer("info", model)["rules"]
    assert rule["text"] in ("a must be b", "b must be a") and rule["node"] == "y" and rule["reason"]


def test_each_variant_has_its_own_rules_and_a_pin_leaves_one():
    model = save_model("""g (float[n] x, int64 rate) => (float[n] y) <int64 high = {16000}> {
        is_low = Less(rate, high)
        y = If(is_low) <then_branch = a () => (float[n] p) { p = Neg(x) },
                        else_branch = b () => (float[n] q) { q = Relu(x) }>
    }""")
    info = answer("info", model)
    assert info["axes"][1] == {"name": "rate", "input": "rate", "element": 0}
    found = {variant["layers"][0]["fused"]: texts(variant) for variant in (info, *info["other_variants"])}
    assert found == {"Neg": ["rate must be at most 15999"], "Relu": ["rate must be at least 16000"]}
    assert "Variant 2 of 2" in call("info", model).stdout
    pinned = answer("info", model, "--pin", "rate=8000")
    assert pinned["other_variants"] == [] and [layer["fused"] for layer in pinned["layers"]] == ["Neg"]


def test_all_that_is_unsupported_is_listed_beside_the_inputs_with_names_as_text():
    nodes = " ".join(f"y{i} = custom.Op{i}(x)" for i in range(100))
    path = save_model(
        f"g (float[n, 3] x, string[1] s, float w) => (float[n] y0) <float w = {{1}}> {{ {nodes} }}"
    )
    model = onnx.load(path)
    model.graph.node[0].name = model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "a\x1b[2J\n\x9b"
    onnx.save(model, path)
    info = answer("info", path, code=1)
    assert [item["op"] for item in info["unsupported"]] == ["Input", *(f"custom.Op{i}" for i in range(100))]
    assert [(port["name"], port["dtype"]) for port in info["inputs"]] == [("x", "f32"), ("s", None)]
    done = call("info", path)
    assert done.returncode == 1 and done.stdout.count(r"a\x1b[2J\x0a") == 2
    assert not re.search("[\x1b\x9b]", done.stdout + done.stderr)


def branches(large, small):
    return save_model(f"""g (float[n] x) => (float[n] y) <int64 four = {{4}}> {{
        count = Size(x)
        is_large = Greater(count, four)
        y = If(is_large) <then_branch = a () => (float[n] p) {{ p = {large}(x) }},
                          else_branch = b () => (float[n] q) {{ q = {small}(x) }}>
        unused = {large}(x)
    }}""")


def test_one_refusal_has_what_each_branch_lacks():
    model = branches("custom.Large", "custom.Small")
    assert [item["node"] for item in answer("info", model, code=1)["unsupported"]] == ["p", "unused", "q"]
    message = answer("run", model, code=1)["error"]["message"]
    assert "3 unsupported nodes" in message and "custom.Small" in message


def test_a_model_that_runs_shows_what_its_other_branch_lacks():
    info = answer("info", branches("Relu", "custom.Small"))
    assert texts(info) == ["n must be at least 5"]
    assert [item["op"] for item in info["unsupported"]] == ["custom.Small"]


def test_weights_too_large_for_the_precision_are_unsupported():
    model = save_model(
        "g (float[1, 1, n] x) => (float[1, 1, n] y) <float[1, 1, 1] w = {1e6}> { y = Conv(x, w) }"
    )
    (item,) = answer("info", model, "--precision", "f16", code=1)["unsupported"]
    assert "too large for f16" in item["reason"]


def test_the_ir_is_printed_after_any_pass():
    model = unet(1, "MaxPool<kernel_shape = [2], strides = [2]>")
    refusal = call("info", model, "--ir", "nothing")
    passes = re.search("one of (.*)", refusal.stderr)[1].split(", ")
    printed = {name: call("info", model, "--ir", name).stdout for name in passes}
    assert refusal.returncode == 2 and all("height" in text for text in printed.values())
    assert printed["import"] != printed["fuse"] == answer("info", model, "--ir", "fuse")["ir"]


@pytest.mark.parametrize(("words", "code"), [([], 2), (["absent.onnx"], 1), ([__file__], 1)])
def test_bad_files_are_refused(words, code):
    assert answer("info", *words, code=code)["error"]["message"]
