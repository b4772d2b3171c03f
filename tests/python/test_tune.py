import json
import signal

import numpy as np
import pytest

import anyshape

RANGES = {"frames": (8, 100)}


def tune(model, output=None, ranges=RANGES, **options):
    return anyshape.tune(model, ranges, output, **{"device": "cpu", "progress": False, **options})


def test_planned_calls_do_no_setting_up(ramp, tmp_path):
    plan = tune(ramp, tmp_path / "plan.json", precision="f16")
    for given in plan, tmp_path / "plan.json":
        session = anyshape.Session(ramp, plan=given)
        for frames in range(8, 101):
            assert (session(np.ones((1, 1, frames), np.float16)) == 6).all()
        stats = session.stats()
        assert (stats.calls, stats.unplanned_calls, stats.modules_loaded, stats.allocations) == (93, 0, 0, 0)


def test_progress_is_shown(ramp, capsys):
    tune(ramp, progress=True, buckets={"frames": [20, 50]})
    shown = capsys.readouterr()
    assert "tuning 3/3" in shown.err
    assert not shown.out


def test_a_finished_plan_is_not_timed_again(ramp, tmp_path):
    first, second = [], []
    tune(ramp, tmp_path / "plan.json", progress=first.append)
    tune(ramp, tmp_path / "plan.json", progress=second.append)
    assert first[-1].timed > 0
    assert not any(event.timed for event in second)


def test_wider_ranges_keep_the_timings_and_another_plan_can_reuse_them(ramp, tmp_path):
    path = tmp_path / "plan.json"
    tune(ramp, path)
    before = anyshape.Session(ramp, plan=path, device="cpu").stats().tuned_pairs
    events = []
    tune(ramp, reuse=path, progress=events.append)
    assert events[-1].timed == 0

    events = []
    plan = tune(ramp, path, {"frames": (8, 200)}, progress=events.append)
    assert not any(event.timed for event in events if event.done <= before) and events[-1].timed > 0
    stats = anyshape.Session(ramp, plan=plan, device="cpu").stats()
    assert (stats.tuned_pairs, stats.untuned_pairs, stats.plan_note) == (before + 1, 0, "")


def test_ctrl_c_stops_tuning_and_keeps_what_was_measured(ramp, tmp_path, request):
    # A job in the background starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def interrupt(event):
        if event.done:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        tune(
            ramp,
            tmp_path / "plan.json",
            {"frames": (8, 3000)},
            progress=interrupt,
            buckets={"frames": range(10, 3000, 10)},
        )
    assert 0 < len(json.loads((tmp_path / "plan.json").read_text())["devices"][0]["tunings"]) < 300


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"buckets": {"frames": [50]}}, "other buckets"),
        ({"precision": "f16"}, "is for f32"),
        ({"ranges": {}}, "has no range"),
        ({"ranges": {"width": (1, 2)}}, "width"),
        ({"ranges": {"frames": (8, 2**64 + 100)}}, "past 64 bits"),
        ({"shard": (2, 2)}, "does not exist"),
        ({"budget_s": -1}, "above 0"),
    ],
)
def test_a_refusal_leaves_the_plan_whole(ramp, tmp_path, options, words):
    path = tmp_path / "plan.json"
    tune(ramp, path)
    before = path.read_bytes()
    with pytest.raises(anyshape.Error, match=words):
        tune(ramp, path, **options)
    assert path.read_bytes() == before


def test_a_damaged_plan_is_reported_with_its_place(tmp_path):
    (tmp_path / "plan.json").write_text('{\n"format" 1}')
    with pytest.raises(anyshape.Error, match="line 2"):
        anyshape.Plan.load(tmp_path / "plan.json")
