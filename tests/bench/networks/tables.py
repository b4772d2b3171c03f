"""The figures that the stages have left, as Markdown tables."""

import json
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Column = tuple[str, Callable[[Row], object]]


def read_row(folder: Path, run: str) -> Row | None:
    """Our figures, with those of the fastest peer that ran. None unless we were timed."""
    path = folder / f"{run}.json"
    row: Row = json.loads(path.read_text()) if path.exists() else {}
    if "error" not in row:
        return None
    peers = {path.suffixes[0][1:]: json.loads(path.read_text()) for path in folder.glob(f"{run}.*.json")}
    times = {form: figures["ms"] for form, figures in peers.items() if "ms" in figures}
    if times:
        form = min(times, key=times.__getitem__)
        row |= {"peer": form.replace("_", " "), "peer_ms": times[form], "ratio": row["ms"] / times[form]}
    return row | {"name": folder.name}


def read_rows(folders: list[Path], run: str) -> list[Row]:
    return [row for folder in folders if (row := read_row(folder, run))]


def ratio(value: float) -> str:
    return f"**{value:.2f}**" if value > 1 else f"{value:.2f}"


BESIDE_PEER: list[Column] = [
    ("Peer, ms", lambda row: row["peer_ms"]),
    ("Its form", lambda row: row["peer"]),
    ("Ours over it", lambda row: ratio(row["ratio"])),
]
UNIFORM: list[Column] = [
    ("Ours, ms", lambda row: row["ms"]),
    ("At an unchanged size", lambda row: row["unchanged_ms"]),
    *BESIDE_PEER,
    ("Error", lambda row: f"{row['error']:.1e}"),
    ("Over PyTorch's", lambda row: row["pytorch_error"] and row["error"] / row["pytorch_error"]),
    ("Tuning, s", lambda row: row["tune_s"]),
    ("Arena, MiB", lambda row: row["arena_mib"]),
]
RAGGED: list[Column] = [
    ("Ours, ms", lambda row: row["ms"]),
    ("Over our uniform batch of the same total", lambda row: row["ms"] / row["uniform_ms"]),
    *BESIDE_PEER,
]
STREAMS: list[Column] = [
    ("Chunk", lambda row: row["chunk"]),
    ("Push, ms", lambda row: row["ms"]),
    ("With its context", lambda row: row["overlapped"]),
    ("Overlapped chunks, ms", lambda row: row["overlapped_ms"]),
    *BESIDE_PEER,
]
SOAK: list[Column] = [
    ("First result, s", lambda row: row["first_result_s"]),
    ("Calls", lambda row: row["calls"]),
    ("Host growth, KiB", lambda row: row["host_growth_kib"]),
    ("Device growth, KiB", lambda row: row["device_growth_kib"]),
]
SECTIONS = {
    "single": ("Batch 1", UNIFORM),
    "batch": ("Batch {batch}", UNIFORM),
    "ragged": ("Ragged batches of {batch}, beside the peer's padded batch", RAGGED),
    "streams": ("{batch} streams, beside the peer's overlapped chunks", STREAMS),
    "soak": ("Start and memory", SOAK),
}


def title(run: str, rows: list[Row]) -> str:
    return SECTIONS[run][0].format(batch=" or ".join(sorted({str(row["batch"]) for row in rows})))


def cell(figure: Callable[[Row], object], row: Row) -> str:
    try:
        value = figure(row)
    except KeyError:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)


def section(run: str, rows: list[Row]) -> Iterator[str]:
    columns: list[Column] = [("Model", lambda row: row["name"]), *SECTIONS[run][1]]
    columns = [column for column in columns if any(cell(column[1], row) for row in rows)]
    lines = [[heading for heading, _ in columns], ["---"] * len(columns)]
    lines += [[cell(figure, row) for _, figure in columns] for row in rows]
    yield f"## {title(run, rows)}"
    yield "\n".join("| " + " | ".join(line) + " |" for line in lines)
    if ratios := [row["ratio"] for row in rows if "ratio" in row]:
        mean, lost = statistics.geometric_mean(ratios), sum(value > 1 for value in ratios)
        yield f"The geometric mean of ours over the peer is {mean:.2f}. We lose {lost} of {len(ratios)}."


def failures(folders: list[Path]) -> Iterator[str]:
    for folder in folders:
        for path in sorted(folder.glob("*.json")):
            if reason := json.loads(path.read_text()).get("failed"):
                yield f"- {folder.name}, {path.stem}: `{' '.join(reason.replace('`', '').split())}`"


def markdown(folders: list[Path]) -> str:
    parts = [part for run in SECTIONS if (rows := read_rows(folders, run)) for part in section(run, rows)]
    if failed := list(failures(folders)):
        parts += ["## Not timed", "\n".join(failed)]
    return "\n\n".join(parts) + "\n"
