"""A model that an integer input steers, through `run`, `tune` and the plan's tools."""

import json
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from commands import answer, ask, call

MODEL = """<ir_version: 8, opset_import: ["" : 17]>
    by_rate (float[1, 1, frames] x, int64 rate) => (float[1, 1, n] y)
    <int64 high = {16000}, float[1, 1, 3] w = {1, 2, 3}> {
        is_high = Equal(rate, high)
        y = If(is_high) <then_branch = a () => (float[1, 1, n] p) { p = Conv(x, w) },
                         else_branch = b () => (float[1, 1, n] q) { q = Add(x, x) }>
    }"""
TUNE = ["tune", "m.onnx", "--range", "frames=3:8", "--range", "rate=8000:16000", "--variants", "1"]


@pytest.fixture(autouse=True)
def model(in_scratch):
    onnx.save(onnx.parser.parse_model(MODEL), "m.onnx")
    np.save("x.npy", np.arange(5, dtype=np.float32).reshape(1, 1, 5))


def run_words(rate):
    np.save("rate.npy", np.array(rate))
    return "run", "m.onnx", "--input", "x=x.npy", "--input", "rate=rate.npy", "--output", "y.npy"


def untuned(*paths):
    return [w["message"] for w in ask("check", *paths)["warnings"] if w["code"] == "untuned_groups"]


def test_run_takes_the_value_from_its_file():
    answer(*run_words(8000))
    assert np.load("y.npy").ravel().tolist() == [0, 2, 4, 6, 8]
    assert 'the input "rate" holds -5; it steers the model' in call(*run_words(-5)).stderr


def test_a_plan_covers_every_variant_that_its_ranges_reach():
    tuned = answer(*TUNE)
    assert (tuned["refused_share"], tuned["tuned_pairs"]) == (0, tuned["pairs"])
    assert answer(*TUNE)["timed"] == 0
    for rate, expected in (16000, [8, 14, 20]), (8000, [0, 2, 4, 6, 8]):
        ran = answer(*run_words(rate), "--plan", "plan.json")
        assert (ran["planned"], ran["plan_note"]) == (True, None)
        assert np.load("y.npy").ravel().tolist() == expected
    assert untuned("plan.json") == untuned("plan.json", "m.onnx") == []
    assert ask("text", "plan.json") == json.loads(Path("plan.json").read_text())

    high, low = ({"frames": 5, "rate": rate} for rate in (16000, 8000))
    calls = [ask("explain", "plan.json", sizes=a, **{"from": b}) for a, b in ((high, low), (low, high))]
    assert sorted(each["variant"] for each in calls) == [0, 1]
    assert [(each["unplanned"], each["from"]["action"]) for each in calls] == [(None, "switch")] * 2


def test_shards_merge_and_a_diff_sees_what_one_lacks():
    for shard in "01":
        answer(*TUNE, "--shard", f"{shard}/2", "--output", f"{shard}.json")
    assert any("in variant 1" in message for message in untuned("0.json"))
    Path("all.json").write_text(json.dumps(ask("merge", "0.json", "1.json")))
    assert untuned("all.json") == []
    assert 1 in {change["variant"] for change in ask("diff", "all.json", "0.json")["changes"]}


@pytest.mark.parametrize("rate", [8000, 16000])
def test_widening_into_another_variant_keeps_the_timings(rate):
    first = answer("tune", "m.onnx", "--range", "frames=3:8", "--range", f"rate={rate}", "--variants", "1")
    wider = answer(*TUNE)
    assert wider["tuned_pairs"] == wider["pairs"] > first["pairs"]
    assert wider["candidates"] >= first["candidates"] + wider["timed"]


def test_a_plan_that_lists_no_variants_still_runs_them_all():
    answer(*TUNE)
    plan = json.loads(Path("plan.json").read_text())
    del plan["network_variants"]
    Path("plan.json").write_text(json.dumps(plan))
    assert sorted(answer(*run_words(r), "--plan", "plan.json")["planned"] for r in (8000, 16000)) == [
        False,
        True,
    ]


def test_a_steering_value_is_no_part_of_an_items_size():
    answer(*TUNE, "--max-items", "2")
    assert json.loads(Path("plan.json").read_text())["ranges"]["total_size"] == {"min": 3, "max": 16}
    np.save("high.npy", np.array(16000))
    more = ["--many", "--input", "rate=high.npy", "--output", "z.npy", "--plan", "plan.json"]
    assert answer(*run_words(8000), *more)["planned"]
    assert [np.load(name).ravel().tolist() for name in ("y.npy", "z.npy")] == [[0, 2, 4, 6, 8], [8, 14, 20]]
