"""A model whose sizes depend on data, through the commands and the plan's tools."""

import json
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from commands import answer, ask, call

MODEL = """<ir_version: 8, opset_import: ["" : 17]>
    stretch (float[tokens] x) => (float[frames] y)
    <float zero = {0}, float one = {1}> {
        places = NonZero(x)
        lengths = Gather(x, places)
        sum = ReduceSum<keepdims = 0>(lengths)
        times = Range(zero, sum, one)
        y = Sqrt(times)
    }"""
TUNE = ["tune", "m.onnx", "--variants", "1"]
RUN = ["run", "m.onnx", "--input", "x.npy", "--output", "y.npy"]


@pytest.fixture(autouse=True)
def model(in_scratch):
    onnx.save(onnx.parser.parse_model(MODEL), "m.onnx")
    np.save("x.npy", np.float32([2, 0, 5, 3]))


def ranges():
    return {
        axis: (r["min"], r["max"]) for axis, r in json.loads(Path("plan.json").read_text())["ranges"].items()
    }


def test_info_lists_the_stages():
    text = call("info", "m.onnx").stdout
    assert "size_2: from data" in text
    assert ', then the host reads size_1 (at "places")' in text


def test_a_plan_covers_the_stages():
    tuned = answer(*TUNE, "--range", "tokens=1:30")
    assert (tuned["refused_share"], tuned["tuned_pairs"]) == (0, tuned["pairs"])
    assert ranges() == {"tokens": (1, 30), "size_1": (0, 30), "size_2": (0, 240)}
    ran = answer(*RUN, "--plan", "plan.json")
    assert (ran["planned"], ran["plan_note"], ran["outputs"][0]["shape"]) == (True, None, [10])
    np.testing.assert_allclose(np.load("y.npy"), np.sqrt(np.arange(10)), rtol=1e-6)
    assert ask("text", "plan.json") == json.loads(Path("plan.json").read_text())
    assert ask("check", "plan.json", "m.onnx")["warnings"] == []

    sizes = {"tokens": 30, "size_1": 2, "size_2": 3}
    explained = ask("explain", "plan.json", sizes=sizes, **{"from": {"size_2": 4}})
    stages = explained["stages"]
    assert [stage["reads"] for stage in stages] == [["size_1"], ["size_2"], []]
    assert stages[0]["group_id"] > stages[2]["group_id"] == explained["group_id"]
    assert [explained["layers"][stage["first_layer"]]["launches"][0]["node"] for stage in stages] == [1, 1, 1]


def test_a_call_past_the_range_of_a_size_from_data_still_runs():
    answer(*TUNE, "--range", "tokens=4", "--range", "size_2=1:5")
    assert not answer(*RUN, "--plan", "plan.json")["planned"]
    assert np.load("y.npy").shape == (10,)


def test_a_trace_may_give_sizes_from_data_and_bench_needs_them():
    Path("t.csv").write_text("tokens,size_2\n3,10\n9,50\n")
    answer(*TUNE, "--trace", "t.csv")
    assert ranges() == {"tokens": (3, 9), "size_1": (0, 9), "size_2": (10, 50)}
    bench = ["bench", "m.onnx", "--plan", "plan.json", "--trace", "t.csv"]
    assert 'no column for "size_1"' in call(*bench).stderr
    assert answer(*bench, "--range", "size_1=2")["unplanned_calls"] == 0


def test_bench_gives_each_item_of_a_batch_its_sizes_from_data():
    Path("t.csv").write_text("tokens,size_1,size_2\n3,2,10\n9,4,50\n5,5,20\n")
    timed = answer("bench", "m.onnx", "--trace", "t.csv", "--max-items", "2", "--variants", "1")
    assert (timed["calls"], timed["items"], timed["unplanned_calls"]) == (2, 3, 0)


def test_explain_takes_a_batch_through_the_stages():
    answer(*TUNE, "--range", "tokens=1:30", "--max-items", "4")
    items = [{"tokens": 30, "size_1": 2, "size_2": 3}, {"tokens": 4, "size_1": 4, "size_2": 90}]
    explained = ask("explain", "plan.json", items=items)
    assert [stage["unplanned"] for stage in explained["stages"]] == [None] * 3
    assert (explained["sizes"]["size_2"], explained["batch"]["total_size"]) == (90, 34)


def test_check_compares_at_equal_sizes():
    """In bf16 the lengths add up to one more."""
    np.save("x.npy", np.float32([259, 0, 1]))
    checked = json.loads(call("check", "m.onnx", "--precision", "bf16", "--input", "x.npy", "--json").stdout)
    assert "times" in [layer["name"] for layer in checked["layers"] if layer["error"] > 0]
    assert checked["outputs"][0]["error"] < 0.01


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda ends: ends[0].update(sizes=0), "internal list of i64"),
        (lambda ends: ends.reverse(), "layers before and after"),
        (lambda ends: ends[0].update(before_layer=ends[0]["before_layer"] + 1), "needs a size"),
        (lambda ends: ends.pop(), "needs a size"),
    ],
)
def test_a_plan_with_wrong_stages_is_refused(edit, message):
    answer(*TUNE, "--range", "tokens=4", "--range", "size_2=10")
    plan = json.loads(Path("plan.json").read_text())
    edit(plan["network"]["stage_ends"])
    Path("plan.json").write_text(json.dumps(plan))
    assert message in call(*RUN, "--plan", "plan.json").stderr
