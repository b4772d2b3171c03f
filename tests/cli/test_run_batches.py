"""Ragged batches, through the commands and the plan's tools."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import answer, ask, call, save_model

TUNE = ["tune", "m.onnx", "--variants", "1"]
WIDTHS = [9, 3, 20]


@pytest.fixture(autouse=True)
def model(in_scratch):
    save_model(
        """lines (float[1, 1, width] x, float gain) => (float[1, 1, n] y)
        <float[1, 1, 3] w = {1, 2, 3}> {
            c = Conv(x, w)
            m = ReduceMax(c)
            s = Sub(c, m)
            y = Mul(s, gain)
        }""",
        "m.onnx",
    )
    np.save("gain.npy", np.float32(2))
    for width in WIDTHS:
        np.save(f"{width}.npy", line(width))


def line(width):
    return np.arange(width, dtype=np.float32).reshape(1, 1, width) % 7


def run_words(widths=WIDTHS):
    files = [word for w in widths for word in ("--input", f"x={w}.npy", "--output", f"y{w}.npy")]
    return ["run", "m.onnx", "--many", "--input", "gain=gain.npy", *files]


def check_outputs():
    for width in WIDTHS:
        sums = np.correlate(line(width).ravel(), [1, 2, 3])
        assert np.load(f"y{width}.npy").ravel().tolist() == (2 * (sums - sums.max())).tolist()


def ranges():
    return {k: (r["min"], r["max"]) for k, r in json.loads(Path("plan.json").read_text())["ranges"].items()}


def test_run_gives_each_item_its_own_result():
    ran = answer(*run_words())
    assert [item["outputs"][0]["shape"] for item in ran["items"]] == [[1, 1, w - 2] for w in WIDTHS]
    check_outputs()
    assert "item 2, y: [1, 1, 18]" in call(*run_words()).stdout


def test_run_launches_a_batch_on_a_gpu(emulated):
    answer(*run_words(), "--device", "cuda")
    check_outputs()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--input", "gain=gain.npy"], 'there are 3 items, and "gain" has files for 2'),
        (["--input", "x=9.npy"], 'there are 4 items, and "y" has files for 3'),
        (["--input", "x=9.npy", "--output", "y3.npy"], "items 1 and 3 would both write y3.npy"),
        (["--input", "x=2.npy", "--output", "y2.npy"], "item 3: "),
        (["--input", "x=9.npy"] * 1022, "at most 1024 items"),
    ],
)
def test_a_bad_batch_writes_nothing(more, message):
    np.save("2.npy", line(2))
    assert message in call(*run_words(), *more).stderr
    assert not list(Path().glob("y*.npy"))


def test_a_plan_for_batches_covers_them_and_single_calls():
    tune = [*TUNE, "--range", "width=3:20", "--max-items", "4", "--max-total-size", "50"]
    tuned = answer(*tune)
    assert (tuned["refused_share"], tuned["tuned_pairs"]) == (0, tuned["pairs"])
    assert ranges() == {"width": (3, 20), "item_count": (1, 4), "total_size": (3, 50)}
    assert answer(*tune)["timed"] == answer(*TUNE)["timed"] == 0
    assert answer(*run_words(), "--plan", "plan.json")["planned"]
    check_outputs()
    assert answer(*(word for word in run_words([9]) if word != "--many"), "--plan", "plan.json")["planned"]

    assert answer(*TUNE, "--max-items", "8", "--range", "width=3:30")["timed"] > 0
    assert ranges() == {"width": (3, 30), "item_count": (1, 8), "total_size": (3, 50)}


def test_a_trace_gives_the_limits_and_bench_runs_its_batches():
    Path("t.csv").write_text("request,width\n7,4\n7,6\n7,3\n8,30\n8,10\n7,5\n")
    answer(*TUNE, "--trace", "t.csv", "--call-column", "Request")
    assert ranges() == {"width": (3, 30), "item_count": (1, 3), "total_size": (3, 50)}
    bench = ["bench", "m.onnx", "--trace", "t.csv", "--plan", "plan.json"]
    for more, calls, items in (["--call-column", "request"], 3, 6), ([], 2, 6), (["--calls", "1"], 1, 3):
        timed = answer(*bench, *more)
        assert (timed["calls"], timed["items"]) == (calls, items)
        assert timed["unplanned_calls"] + timed["allocations"] + timed["modules_loaded"] == 0
    assert "compares single calls" in call(*bench, "--bucketing", "1").stderr

    answer(*TUNE, "--trace", "t.csv", "--max-items", "4", "--fresh")
    assert ranges()["total_size"] == (3, (6 + 3 + 30 + 10) * 5 // 4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--max-total-size", "9"], "needs --max-items"),
        (["--max-items", "1025"], "from 1 to 1024"),
        (["--call-column", "call"], "names a column of a --trace"),
        (["--trace", "t.csv", "--call-column", "id"], 'no column "id"'),
        (["--trace", "t.csv", "--call-column", "call"], "call 5 has over 1024 rows, from row 2 on"),
        (["--trace", "t.csv", "--max-items", "2", "--bucket-count", "3"], "--buckets total_size="),
    ],
)
def test_tune_refuses_what_makes_no_batches(words, message):
    Path("t.csv").write_text("call,width\n4,9\n" + "5,9\n" * 1025)
    assert message in call(*TUNE, "--range", "width=3:9", *words).stderr
    assert not Path("plan.json").exists()


def test_a_plan_for_single_calls_is_not_turned_into_one_for_batches():
    answer(*TUNE, "--range", "width=9")
    before = Path("plan.json").read_text()
    assert "need a plan of their own" in call(*TUNE, "--max-items", "4").stderr
    assert Path("plan.json").read_text() == before


def test_the_tools_check_merge_and_compare_plans_for_batches():
    tune = [*TUNE, "--range", "width=3:20"]
    for shard in "01":
        answer(*tune, "--max-items", "4", "--shard", f"{shard}/2", "--output", f"{shard}.json")
    Path("plan.json").write_text(json.dumps(ask("merge", "0.json", "1.json")))
    for files in ["plan.json"], ["plan.json", "m.onnx"]:
        checked = ask("check", *files)
        assert checked["description"].startswith("plan for ragged batches")
        assert {warning["code"] for warning in checked["warnings"]} <= {"winners_within_noise"}
    assert ask("diff", "plan.json", "0.json")["changes"]

    answer(*tune, "--output", "single.json")
    merged = ask("merge", "plan.json", "single.json")
    assert "only the first is for ragged batches" in merged["error"]["message"]
    assert "only one plan is for ragged batches" in ask("diff", "single.json", "plan.json")["notes"][0]
    assert "for single calls" in ask("explain", "single.json", items=[{"width": 5}])["error"]["message"]


def test_explain_says_what_a_session_does_with_a_batch():
    answer(*TUNE, "--range", "width=3:20", "--max-items", "4")
    for widths in [9, 3, 20], [20] * 7, [5000, 4]:
        explained = ask("explain", "plan.json", items=[{"width": width} for width in widths])
        Path("t.csv").write_text("call,width\n" + "".join(f"1,{width}\n" for width in widths))
        ran = answer("bench", "m.onnx", "--plan", "plan.json", "--trace", "t.csv", "--call-column", "call")
        # A session also holds the table of single calls, which takes one slot.
        assert explained["arena_bytes"] == ran["arena_bytes"] - 256
        assert (explained["unplanned"] is None) == explained["in_ranges"] == (ran["unplanned_calls"] == 0)
        flops = 2 * 3 * (sum(widths) - 2 * len(widths))
        assert explained["layers"][0]["flops"] == flops
        assert explained["batch"] == {
            "item_count": len(widths),
            "total_size": sum(widths),
            "flops": flops,
            "padded_total_size": len(widths) * max(widths),
            "padded_flops": 2 * 3 * (max(widths) - 2) * len(widths),
        }
    alike = ask("explain", "plan.json", sizes={"width": 20, "item_count": 3})
    assert alike == ask("explain", "plan.json", items=[{"width": 20}] * 3)
    assert alike["sizes"] == {"width": 20, "item_count": 3, "total_size": 60}
    assert ask("explain", "plan.json", items=[{"width": 5}, {"width": 2}])["error"]["path"] == "/items/1"
    split = ask("explain", "plan.json", sizes={"width": 2**27, "item_count": 20})
    assert (split["sizes"]["item_count"], split["batch"]["item_count"]) == (5, 20)


def test_a_trace_of_items_is_covered_by_the_batch():
    answer(*TUNE, "--range", "width=3:20", "--max-items", "2", "--max-total-size", "30")
    Path("t.csv").write_text("id,width\n1,20\n1,20\n2,3\n2,3\n2,3\n3,25\n")
    filled = ask("coverage", "plan.json", "t.csv")
    assert (filled["calls"], filled["outside_calls"]) == (4, 0)
    recorded = ask("coverage", "plan.json", "t.csv", call_column="id")
    assert (recorded["calls"], [axis["axis"] for axis in recorded["outside_axes"]]) == (
        3,
        ["item_count", "total_size"],
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda plan: plan["ranges"]["item_count"].update(max=2**40), "1024"),
        (lambda plan: plan["network"].update(ragged=False), "must be ragged"),
        (lambda plan: plan["network"].update(size_axes=[1]), "after those of an item"),
        (lambda plan: plan["network"]["axes"].reverse(), "after those of an item"),
    ],
)
def test_a_damaged_plan_for_batches_is_refused(edit, message):
    answer(*TUNE, "--range", "width=9", "--max-items", "2")
    plan = json.loads(Path("plan.json").read_text())
    edit(plan)
    Path("plan.json").write_text(json.dumps(plan))
    assert message in call(*run_words(), "--plan", "plan.json").stderr
