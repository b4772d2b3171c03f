"""Dependencies point one way, as docs/architecture.md says, and the core does nothing but compute."""

import graphlib
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUBLIC = ("core/include/", "native/include/", "native/fields/include/")
C_LIBRARY = r"(assert|ctype|float|inttypes|limits|math|std(align|arg|bool|def|int|io|lib)|string)\.h$"
NVIDIA = r"(cuda|nvrtc|cudnn|cufft|curand|cublas|cusolver|cusparse)"
NO_OPTIONAL = r"(?!fftw|lapack)"
LIBRARY = r"core/|native/(?!cli/|fields/|onnxruntime/)"
DEVICE = r"core/|native/(?!cli/|fields/|onnxruntime/|runtime/)"

# A file takes the first row that it is in: the project's files that it may name, and the names from outside.
RULES = [
    ("core/include/", "core/include/", C_LIBRARY),
    ("native/include/", "(core|native)/include/", C_LIBRARY),
    ("native/fields/include/", "|".join(PUBLIC), C_LIBRARY),
    ("core/", "core/", C_LIBRARY),
    ("wasm/", "core/", f"{C_LIBRARY}|emscripten"),
    ("native/cli/", "core/|native/(?!fields/)", f"{NO_OPTIONAL}(?!{NVIDIA})"),
    ("native/fields/", "core/|native/(?!cli/|runtime/)", ""),
    ("native/onnxruntime/", "(core|native)/include/|core/base/|native/onnxruntime/", f"(?!{NVIDIA})"),
    (("native/cuda/", "native/cudnn/"), DEVICE, NO_OPTIONAL),
    ("native/cpu/", DEVICE, f"{NO_OPTIONAL}(?!{NVIDIA})"),
    ("native/", LIBRARY, f"{NO_OPTIONAL}(?!{NVIDIA})"),
    ("js/src/cli/", "js/src/", "node:"),
    ("js/src/", "js/src/(?!cli/)", "$"),
    ("web/src/", "web/", "(?!node:)"),
]

# Functions of the C library that touch no file, thread, clock or hidden state, and what compilers add.
PURE = re.compile(
    r"as_\w+|(m|c|re)alloc|free|qsort|bsearch|v?snprintf|l?l?abs|mem(chr|cmp|cpy|move|set)|bcmp"
    r"|str(r?chr|n?cmp|c?spn|len|pbrk|str|to(d|u?ll?))|__ctype_b_loc"
    r"|(a?(sin|cos|tan)h?|atan2|sincos|exp(2|m1)?|log(2|10|1p)?|pow|sqrt|cbrt|hypot|erfc?|frexp|ldexp)f?"
    r"|(ceil|floor|trunc|l?l?round|l?l?rint|nearbyint|copysign|f(abs|max|min|mod|ma))f?"
    r"|__assert_fail|__stack_chk_\w+|__(mem\w+|v?snprintf)_chk|__\w+[dt]i[23]|_GLOBAL_OFFSET_TABLE_"
)


# Only a kind's own file and the patterns that match it may ask which kind a layer is. Others use its hooks.
KNOW_KINDS = ("core/ops/", "core/passes/")
KIND = r"&\s*as_(conv_(forward|backward_\w+)|\w+_layer)\b"
QUESTION = re.compile(
    rf"[!=]=\s*{KIND}|{KIND}\s*[!=]=|\bop\s*[!=]=\s*&|\bas_layer_is_conv\b"
    r"|strn?cmp\([^;]*\bop->name[^;]*\"|[!=]=\s*as_layer_kind_find\("
)


def names_in(root, file):
    """What a source includes or imports, as pairs of a path or name and whether it is the project's."""
    text = (root / file).read_text()
    if file.endswith((".ts", ".tsx")):
        for name in re.findall(r"""(?:\bfrom |\bimport[ (])"([^"]+)\"""", text):
            is_relative = name.startswith(".")
            yield os.path.normpath(Path(file).parent / name) if is_relative else name, is_relative
        return
    for name in re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', text, re.MULTILINE):
        places = (Path(folder, name) for folder in (Path(file).parent, "", *PUBLIC))
        found = [os.path.normpath(place) for place in places if (root / place).is_file()]
        yield (found[0], True) if found else (name, False)


def sources(root, folder):
    files = (path for path in (root / folder).rglob("*") if re.fullmatch(r"\.(c|h|def|tsx?)", path.suffix))
    return sorted(str(path.relative_to(root)) for path in files)


def forbidden_names(root):
    faults = []
    for folder in "core", "native", "wasm", "js/src", "web/src":
        for file in sources(root, folder):
            _, inside, outside = next(rule for rule in RULES if file.startswith(rule[0]))
            for name, is_ours in names_in(root, file):
                if not re.match(inside if is_ours else outside, name):
                    faults.append(f"{file} -> {name}")
    return faults


def questions_about_kinds(root):
    files = (file for folder in ("core", "native", "wasm") for file in sources(root, folder))
    return [
        file
        for file in files
        if not file.startswith(KNOW_KINDS) and QUESTION.search((root / file).read_text())
    ]


def core_includes(root):
    for file in sources(root, "core"):
        yield from ((file, name) for name, is_ours in names_in(root, file) if is_ours)


def core_links(root, objects):
    """Pairs of a source and another that defines a symbol which it uses. `objects` is CMake's folder."""
    files = {f"{objects / file.removeprefix('core/')}.o": file for file in sources(root, "core")}
    compiled = [path for path in files if path.endswith(".c.o")]
    table = subprocess.check_output(["nm", "--extern-only", "-A", "-P", *compiled], text=True)
    rows = re.findall(r"^(.+): (\S+) (\S)", table, re.MULTILINE)
    homes = {name: files[path] for path, name, kind in rows if kind != "U"}
    return [(files[path], homes[name]) for path, name, kind in rows if kind == "U" and name in homes]


def folder_of(file):
    return file.split("/")[1]


def module_of(file):
    """A source and its header count as one."""
    return re.sub(r"\.[ch]$", "", file)


def cycle(dependencies, unit_of):
    order = graphlib.TopologicalSorter()
    for user, used in dependencies:
        if unit_of(user) != unit_of(used):
            order.add(unit_of(user), unit_of(used))
    try:
        order.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def impure_symbols(objects):
    """What object files call that is not pure, and their variables that can be written."""
    table = subprocess.check_output(["nm", "--format=sysv", objects], text=True)
    rows = [[cell.strip() for cell in line.split("|")] for line in table.splitlines() if "|" in line]
    assert rows
    return {
        name
        for name, *_, section in rows
        if (section == "*UND*" and not PURE.fullmatch(name))
        or re.match(r"\.t?bss|\.t?data(?!\.rel\.ro)|\*COM\*", section)
    }


def test_each_folder_names_only_what_it_may():
    assert forbidden_names(ROOT) == []


def test_only_a_kind_and_its_patterns_ask_which_kind_a_layer_is():
    assert questions_about_kinds(ROOT) == []


def test_planted_questions_about_kinds_are_found(tmp_path):
    asking = {
        "core/a/name.c": 'strcmp(layer->op->name, "pad") == 0;',
        "core/a/pointer.c": "layer->op != &as_pad_layer",
        "core/a/reversed.c": "&as_conv_forward == kind",
        "native/a/helper.c": "as_layer_is_conv(layer)",
    }
    allowed = {"core/ops/pad.c": "layer->op == &as_pad_layer", "core/a/row.c": ".kinds = {&as_pad_layer}"}
    for name, text in (asking | allowed).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert questions_about_kinds(tmp_path) == list(asking)


def test_the_folders_of_the_core_form_no_cycle():
    assert cycle(core_includes(ROOT), folder_of) == []


def test_the_files_of_the_core_form_no_cycle():
    links = core_links(ROOT, ROOT / "build/core/CMakeFiles/anyshape_core.dir")
    assert cycle([*core_includes(ROOT), *links], module_of) == []


def test_a_cycle_of_an_include_and_a_symbol_is_found(tmp_path):
    core = tmp_path / "core"
    core.mkdir()
    (core / "a.h").write_text("int as_b(void);")
    (core / "a.c").write_text('#include "a.h"\nint as_a(void) { return as_b(); }')
    (core / "b.c").write_text('#include "a.h"\nint as_b(void) { return 1; }')
    for name in "a.c", "b.c":
        subprocess.run(["cc", "-c", name, "-o", f"{name}.o"], cwd=core, check=True)
    includes, links = list(core_includes(tmp_path)), core_links(tmp_path, core)
    assert cycle(includes, module_of) == cycle(links, module_of) == []
    assert set(cycle(includes + links, module_of)) == {"core/a", "core/b"}


def test_the_core_has_no_files_threads_clock_or_mutable_globals():
    assert impure_symbols(ROOT / "build/lib/libanyshape_core.a") == set()


def test_the_core_links_without_the_rest(tmp_path):
    whole = ["-Wl,--whole-archive", ROOT / "build/lib/libanyshape_core.a", "-Wl,--no-whole-archive"]
    subprocess.run(
        ["cc", "-shared", "-Wl,--no-undefined", *whole, "-lm", "-o", tmp_path / "core"], check=True
    )


def test_planted_faults_are_found(tmp_path):
    files = {
        "core/a/a.h": '#include "core/b/b.h"\n#include <time.h>',
        "core/b/b.h": '#include "../a/a.h"',
        "native/cli/cli.h": '#include "core/a/a.h"',
        "native/api/api.c": '#include "native/cli/cli.h"\n#include <cuda.h>\n#include <pthread.h>',
        "js/src/index.ts": 'import { readFile } from "node:fs";',
        "web/src/main.tsx": 'import "../../js/src/core.js";\nimport { load } from "anyshape";',
        "impure.c": "long time(void *);\nstatic int calls;\nlong as_now(void) { return time(0) + calls++; }",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert forbidden_names(tmp_path) == [
        "core/a/a.h -> time.h",
        "native/api/api.c -> native/cli/cli.h",
        "native/api/api.c -> cuda.h",
        "js/src/index.ts -> node:fs",
        "web/src/main.tsx -> js/src/core.js",
    ]
    assert set(cycle(core_includes(tmp_path), folder_of)) == {"a", "b"}
    subprocess.run(["cc", "-c", "impure.c"], cwd=tmp_path, check=True)
    assert impure_symbols(tmp_path / "impure.o") == {"time", "calls"}


def test_mutexes_are_taken_so_that_a_fork_cannot_orphan_them():
    """A forked child cannot use the GPU, so it never meets cuDNN's. Nor can it use a session of ONNX Runtime
    that was running, so it never meets the provider's.
    """
    files = (file for file in sources(ROOT, "native") if not file.startswith("native/onnxruntime/"))
    takers = [file for file in files if "pthread_mutex_lock" in (ROOT / file).read_text()]
    assert takers == ["native/cudnn/library.c", "native/system/lock.c"]


def test_kernels_of_layers_take_their_block_from_their_arguments():
    """In a ragged batch a block works on one item, and only layer.cuh knows its place among that item's."""
    kernels = ROOT / "native/cuda/kernels"
    users = {
        str(path.relative_to(kernels))
        for path in kernels.rglob("*.cu*")
        if path.parent.name not in ("atomics", "runtime")  # which hold no layers
        and re.search(r"\b(blockIdx|gridDim)\b|%n?(ctaid|clusterid)\b", path.read_text())
    }
    assert users == {"common/layer.cuh"}
