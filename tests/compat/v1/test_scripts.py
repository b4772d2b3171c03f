"""A user's scripts around both commands. JSON answers may gain keys."""

import json
import subprocess

import numpy as np


def answer(line, code=0):
    done = subprocess.run([*line.split(), "--json"], capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)


def holds(got, **want):
    return {key: got[key] for key in want} == want


def test_tune_and_run():
    sizes = "--range frames=4:64 --buckets frames=16,64"
    answer(f"anyshape tune model.onnx --device cpu {sizes} --output model.plan.json")
    answer("anyshape run model.onnx --plan model.plan.json --device cpu --input x=x.npy --output y=out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.load("y.npy"))


def test_tune_in_shards_and_merge():
    tune = "anyshape tune model.onnx --device cpu --precision f16 --trace trace.csv --bucket-count 2"
    for shard in 0, 1:
        answer(f"{tune} --shard {shard}/2 --output {shard}.json")
    answer("anyshape-plan merge 0.json 1.json --output all.json")
    assert "untuned_groups" not in [
        note["code"] for note in answer("anyshape-plan check all.json")["warnings"]
    ]
    assert holds(answer("anyshape-plan diff 0.json all.json --fail-over 5%"), lost=0, failed=False)
    assert holds(answer("anyshape-plan explain all.json frames=20"), in_ranges=True, unplanned=None)


def test_bench_and_devices():
    (row,) = answer("anyshape bench --layers layers.csv --device cpu --pass fwd --mode f32")["rows"]
    assert [row[key] for key in ("name", "class", "pass", "mode")] == ["small", "thin", "fwd", "f32"]
    assert {"us", "own_us", "peer_us", "floor_us"} <= row.keys()
    assert row["error"] < 1e-5
    assert "cpu" in [device["device"] for device in answer("anyshape devices")["devices"]]


def test_groups_updates_and_advice():
    assert holds(
        answer("anyshape-plan groups grouping.json"),
        group_id_count=6,
        reachable_group_ids=[3, 4, 5],
        unreachable_group_ids=[0, 1, 2],
        benchmark_feature_inputs_by_group=[[], [], [], [16, 27], [32, 27], [64, 27]],
        benchmark_axis_values_by_group=[[], [], [], *([["x0", rows], ["r1", 27]] for rows in (16, 32, 64))],
    )
    group = answer("anyshape-plan groups grouping.json --values 30,27")
    assert holds(group, group_id=4, bucket_indices=[1, 1], open=False)
    assert answer("anyshape-plan updates updates.json") == [{"width": 37, "pads": [2, None]}]
    assert answer("anyshape-plan advise trace.csv --axis frames --buckets 3")["bounds"] == [12, 31, 60]


def test_failures():
    for line in "anyshape run absent --input x=x.npy --output y=out.npy", "anyshape-plan check absent":
        error = answer(line, code=1)["error"]
        assert error["code"] == "io_error"
        assert {"path", "message"} <= error.keys()
    for program in "anyshape", "anyshape-plan":
        assert subprocess.run([program, "no-such-command"], capture_output=True, check=False).returncode == 2
