"""The anyshape program and the README's example, as a user runs them."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from commands import CONV, PROGRAM, RANGES, ROOT, answer, call


def test_the_readme_example_compiles_and_runs():
    Path("example.c").write_text(re.search(r"```c\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1])
    library = ROOT / "build/lib"
    flags = [f"-I{ROOT}/native/include", f"-I{ROOT}/core/include", f"-L{library}", f"-Wl,-rpath,{library}"]
    subprocess.run(["cc", "-std=c11", "-Wall", "-Werror", "example.c", *flags, "-lanyshape"], check=True)
    assert subprocess.check_output("./a.out", text=True).startswith("57 sizes on ")
    assert json.loads(Path("plan.json").read_text())["devices"]


def test_the_manual_has_no_broken_link():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_demo_says_what_it_ran_on_and_checks_itself():
    done = call("demo")
    assert done.returncode == 0, done.stderr
    assert "the CPU" in done.stdout and "synthetic" in done.stdout and "instantiated 0 times" in done.stdout
    errors = [float(error) for error in re.findall(r"\d\.\de-\d+", done.stdout)]
    assert len(errors) == 6 and all(0 < error < 1e-5 for error in errors)
    assert json.loads(Path("demo-plan.json").read_text())["format"] == "anyshape.plan"


def test_the_demo_takes_a_trace_of_images_and_refuses_others():
    Path("sizes.csv").write_text("\ufeffWidth;Height\r\n31;20\r\n18;44\r\n")
    assert [row["sizes"] for row in answer("demo", "--trace", "sizes.csv")["checked"]] == [[20, 31], [44, 18]]
    Path("sizes.csv").write_text("width\n31\n")
    assert "both height and width" in answer("demo", "--trace", "sizes.csv", code=1)["error"]["message"]


def test_a_second_process_tunes_nothing_and_runs_from_the_plan():
    first = answer("tune", "--conv", CONV, *RANGES)
    assert first["timed"] > 0 and first["failed"] == 0 and first["tuned_pairs"] == first["pairs"]
    saved = Path("plan.json").read_bytes()
    assert answer("tune", "--conv", CONV, *RANGES)["timed"] == 0
    assert Path("plan.json").read_bytes() == saved

    generator = torch.Generator().manual_seed(1)
    dy, w = torch.randn(2, 8, 6, 9, generator=generator), torch.randn(8, 3, 3, 3, generator=generator)
    np.save("dy.npy", dy.numpy())
    np.save("w.npy", w.numpy())
    files = ["--input", "dy=dy.npy", "--input", "w=w.npy", "--output", "dx.npy"]
    assert answer("run", "--conv", CONV, "--plan", "plan.json", *files)["planned"]
    want = torch.nn.functional.conv_transpose2d(dy.double(), w.double(), stride=2)
    np.testing.assert_allclose(np.load("dx.npy"), want.numpy(), atol=1e-4)


@pytest.mark.parametrize(
    "words",
    [
        ["--conv", CONV.replace("k=8", "k=9"), *RANGES],
        ["--conv", CONV, *RANGES, "--buckets", "height=20"],
    ],
)
def test_tune_never_replaces_another_plan_unasked(words):
    answer("tune", "--conv", CONV, *RANGES)
    saved = Path("plan.json").read_bytes()
    assert "--fresh" in answer("tune", *words, code=1)["error"]["message"]
    assert Path("plan.json").read_bytes() == saved
    assert answer("tune", *words, "--fresh")["timed"] > 0


def test_a_plan_of_another_precision_says_which_to_give():
    answer("tune", "--conv", CONV + ",mode=f16", *RANGES)
    Path("sizes.csv").write_text("height,width\n9,9\n")
    error = answer("bench", "--conv", CONV, "--plan", "plan.json", "--trace", "sizes.csv", code=1)["error"]
    assert error["message"].endswith("give mode=f16")


def test_help_takes_a_command():
    assert call("help", "tune").stdout.startswith("usage: anyshape tune ")


def test_an_interrupted_tune_keeps_its_timings():
    bounds = "width=" + ",".join(map(str, range(100, 400)))
    words = ["--conv", "c=32,k=32,filter=3,n=1,h=64", "--range", "width=8:400", "--buckets", bounds]
    with subprocess.Popen([PROGRAM, "tune", *words, "--device", "cpu"], stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"tuning 1/")
        time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert b"the plan keeps what has been timed" in process.stderr.read()
    assert process.returncode == 1
    resumed = answer("tune", *words, "--budget", "1")
    assert resumed["candidates"] > resumed["timed"]


def test_bench_reports_each_row_in_the_fixed_form():
    Path("layers.csv").write_text(
        'My layers\r\nName; Class;N;C;H;W;K;R;S;pad_h;oh\r\n\r\n"a b";thin;2;3;20.0;21;8;3;3;1;19\r\n'
    )
    rows = answer("bench", "--layers", "layers.csv", "--pass", "fwd,wgrad", "--host")["rows"]
    assert [(row["name"], row["class"], row["pass"], row["mode"]) for row in rows] == [
        ("a b", "thin", "fwd", "f32"),
        ("a b", "thin", "wgrad", "f32"),
    ]
    for row in rows:
        assert row["us"] == row["own_us"] and row["floor_us"] > 0 and 0 < row["error"] < 1e-5
        assert "peer_us" in row and row["host_images_per_second"] > 0


def test_two_dashes_end_the_options():
    done = call("run", "--device", "cpu", "--", "-model.onnx")
    assert done.returncode == 1 and "cannot open -model.onnx" in done.stderr


def test_bench_names_the_columns_that_it_ignores():
    Path("layers.csv").write_text("n,c,h,w,k,r,s,Stride H,U,Notes,\n1,1,5,5,1,3,3,2,2,small,\n")
    done = call("bench", "--layers", "layers.csv", "--pass", "fwd", "--no-floor")
    assert done.returncode == 0
    assert [line.split('"')[1] for line in done.stderr.splitlines() if "is ignored" in line] == ["U", "Notes"]


def test_bench_names_the_line_of_a_bad_layer():
    Path("layers.csv").write_text("n,c,h,w,k,r,s\n1,1,5,5,1,3,3\n1,x,5,5,1,3,3\n")
    error = answer("bench", "--layers", "layers.csv", code=1)["error"]
    assert (error["line"], error["path"]) == (3, "c")


def test_bench_runs_a_trace_with_no_set_up_in_its_calls():
    Path("sizes.csv").write_text("height,width\n" + "".join(f"{9 + i % 7},{40 - i}\n" for i in range(30)))
    figures = answer("bench", "--conv", CONV, "--trace", "sizes.csv")
    assert figures["calls"] == 30 and figures["patched_nodes"] >= 30
    assert [
        figures[key] for key in ("unplanned_calls", "modules_loaded", "allocations", "instantiations")
    ] == [0] * 4
    assert answer("bench", "--conv", CONV, "--trace", "sizes.csv", "--bucketing", "3")["sizes"] == 3


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["tune", "--conv", CONV], 2, 'the axis "height" needs its sizes'),
        (["tune", "--conv", CONV, "--range", "depth=1:2"], 1, 'no axis "depth"; it has height, width'),
        (["tune", "--conv", CONV, "--range", "height=5-9"], 2, "must be as height=200:1333"),
        (["tune", "--conv", CONV, *RANGES, "--shard", "2/2"], 2, "I from 0 to N - 1"),
        (["tune", "--conv", CONV, *RANGES, "--buckets", "width=9,"], 2, "must be as frames=200,400,900"),
        (
            ["tune", "--conv", CONV, *RANGES, "--output", "missing/plan.json"],
            1,
            "cannot write missing/plan.json",
        ),
        (["tune", "--conv", "c=3,k=4,groups=2", *RANGES], 1, "2 groups must divide"),
        (["tune", "--conv", "filter=3y3"], 2, "an integer, or two as in 3x5"),
        (["run", "absent.onnx"], 1, "cannot open absent.onnx"),
        (["run", "--conv", CONV], 2, 'the input "dy" needs a file'),
        (["run", "--conv", CONV, "--input", "x=x.npy"], 1, "there are dy, w"),
        (["bench", "--layers", "layers.csv", "--mode", "f8"], 2, "--mode"),
        (["demo", "--device", "tpu"], 2, "use auto, cpu, cuda or cuda:N"),
        (["demo", "--fast"], 2, "no option --fast"),
        (["demo", "-x"], 2, "no option -x"),
        (["tune", "--bu", "3"], 2, "no option --bu"),
        (["tune", "--budget"], 2, "--budget needs a value"),
        (["tune", "--fresh=yes"], 2, "--fresh takes no value"),
        (["tune", "--budget=1", "--budget", "2"], 2, "--budget is given twice"),
        (["tune", "a.onnx", "b.onnx"], 2, 'does not expect "b.onnx"'),
        (["run", "--threads=1", "absent.onnx", "--input=x=--x.npy"], 1, "cannot open absent.onnx"),
        (["fly"], 2, 'no command "fly"'),
    ],
)
def test_refusals_say_why(words, code, message):
    assert message in answer(*words, code=code)["error"]["message"]
