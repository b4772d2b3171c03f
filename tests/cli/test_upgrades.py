"""Plans that meet a later version, wider ranges or a sibling model, and sizes that a model refuses."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from commands import CONV, RANGES, ROOT, answer, call

FILES = ROOT / "tests/compat/v1/files"
RUN = ["run", "model.onnx", "--plan", "plan.json", "--input", "x.npy", "--output", "out.npy"]
TUNE = ["tune", "model.onnx", "--output", "plan.json"]


def read_plan():
    return json.loads(Path("plan.json").read_text())


def write_plan(plan):
    Path("plan.json").write_text(json.dumps(plan))


def check(*words):
    line = [ROOT / "build/bin/anyshape-plan", "check", "plan.json", *words, "--json"]
    return json.loads(subprocess.run(line, capture_output=True, text=True, check=False).stdout)


def warnings(*words):
    counts = {warning["code"]: warning["count"] for warning in check(*words)["warnings"]}
    return {code: count for code, count in counts.items() if code != "winners_within_noise"}


def run_right():
    result = answer(*RUN)
    np.testing.assert_array_equal(np.load("out.npy"), np.load("y.npy"))
    return result


@pytest.fixture
def tuned():
    for name in "model.onnx", "x.npy", "y.npy":
        shutil.copy(FILES / name, name)
    return answer(*TUNE, "--range", "frames=4:64", "--buckets", "frames=16,64")


def test_a_plan_of_the_first_release_runs_and_is_brought_up_to_date(tuned):
    here = read_plan()["devices"][0]
    stored = json.loads((FILES / "model.plan.json").read_text())
    stored["devices"][0] |= {"name": here["name"], "target": here["target"]}
    write_plan(stored)
    assert "tuning again" in run_right()["plan_note"]
    assert warnings("--model", "model.onnx").keys() & {"changed_kernels", "stale_winners"}
    assert answer(*TUNE)["tuned_pairs"] == tuned["pairs"]
    assert run_right()["plan_note"] is None and warnings("--model", "model.onnx") == {}


def test_only_a_layer_that_was_fused_otherwise_is_timed_again(tuned):
    plan = read_plan()
    first = plan["network"]["layers"][0]["chain"]
    first["links"].pop()
    first["out"] -= 1
    write_plan(plan)
    result = run_right()
    assert not result["planned"] and "chooses for 2 of 6 pairs" in result["plan_note"]
    assert warnings("--model", "model.onnx") == {"recompiled_model": 1, "untuned_groups": 2}
    again = answer(*TUNE)
    kept = sum(len(tuning["candidates"]) for tuning in plan["devices"][0]["tunings"] if tuning["layer"] > 0)
    assert again["candidates"] == tuned["candidates"] == kept + again["timed"]
    assert run_right()["planned"]


def test_only_a_cpu_family_whose_source_changed_is_timed_again(tuned):
    plan = read_plan()
    device = plan["devices"][0]
    device["kernels"] = device["kernels"].replace("cpu_conv_general=", "cpu_conv_general=0")
    write_plan(plan)
    families = [variant["extra_compile_kwargs"]["family"] for variant in device["variants"]]
    timed = [families[row[0]] for tuning in device["tunings"] for row in tuning["candidates"]]
    assert 0 < answer(*TUNE)["timed"] == timed.count("cpu_conv_general") < tuned["timed"]


def test_tune_widens_a_plan_and_never_narrows_it(tuned):
    wider = answer(*TUNE, "--range", "frames=4:200")
    assert wider["timed"] > 0 and wider["candidates"] == tuned["candidates"] + wider["timed"]
    assert read_plan()["grouping"]["meta"]["group_features"][0]["buckets"] == [16, 64, 100, 200]
    assert answer(*TUNE, "--range", "frames=8:32")["timed"] == 0
    assert read_plan()["ranges"] == {"frames": {"min": 4, "max": 200}}


def test_timings_are_reused_from_another_plan(tuned):
    sizes = ["--range", "frames=4:64", "--buckets", "frames=16,64"]
    other = answer("tune", "model.onnx", *sizes, "--output", "other.json", "--reuse", "plan.json")
    assert (other["timed"], other["candidates"]) == (0, tuned["candidates"])


def test_check_refuses_what_run_refuses(tuned):
    plan = read_plan()
    write_plan(plan | {"ranges": {"frames": {"min": 4, "max": 2**38 + 9}}})
    assert check()["error"]["code"] == answer(*RUN, code=1)["error"]["code"] == "limit_exceeded"
    plan["network"]["layers"][1]["attributes"]["s"] = 9
    write_plan(plan)
    assert check("--model", "model.onnx")["error"]["code"] == "plan_mismatch"
    assert answer(*RUN, code=1)["error"]["code"] == "plan_mismatch"


def test_tune_says_which_rows_and_how_much_of_the_ranges_are_refused():
    Path("sizes.csv").write_text("height,width\n9,9\n2,9\n10,12\n9,1\n")
    done = call("tune", "--conv", CONV, "--trace", "sizes.csv", "--json")
    assert "refuses 2 of the trace's 4 rows: row 2, 4. In row 2, the input" in done.stderr
    assert "height=2 (nearest that works: 3)" in done.stderr
    assert "refuses 28 of the 108 sizes in the ranges" in done.stderr
    assert json.loads(done.stdout)["refused_rows"] == [2, 4]
    assert answer("tune", "--conv", CONV, *RANGES, "--fresh")["refused_share"] == 0
