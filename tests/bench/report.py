"""Turns the JSON of `anyshape bench --layers` into the tables and the chart of docs/performance.md."""

import argparse
import json
import math
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

Row = dict[str, Any]
PASSES = {"fwd": "forward", "dgrad": "backward data", "wgrad": "backward filter"}
COLOURS = {"fwd": "#0072b2", "dgrad": "#e69f00", "wgrad": "#8e44ad"}
TITLES = {"f32": "f32 NCHW", "tf32": "tf32 NCHW", "f16": "f16 NHWC"}
LABELS, PANEL, GAP, TOP, LINE = 150, 300, 30, 62, 17
LEAST, MOST = 0.5, 32


def speedup(row: Row) -> float:
    return float(row["peer_us"] / row["own_us"])


def distinct(rows: list[Row], key: str) -> list[str]:
    return list(dict.fromkeys(row[key] for row in rows))


def print_table(header: list[str], lines: list[list[str]]) -> None:
    for line in [header, ["---"] * len(header), *lines]:
        print("| " + " | ".join(line) + " |")
    print()


def print_means(rows: list[Row]) -> None:
    kinds: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for row in rows:
        kinds[row["class"], row["pass"], row["mode"]].append(speedup(row))
    modes = [mode for mode in TITLES if mode in distinct(rows, "mode")]

    def cell(values: list[float]) -> str:
        return f"{statistics.geometric_mean(values):.2f} ({min(values):.2f})" if values else ""

    lines = [
        [name, title, *(cell(kinds[name, key, mode]) for mode in modes)]
        for name in distinct(rows, "class")
        for key, title in PASSES.items()
    ]
    print_table(["Class", "Pass", *(TITLES[mode] for mode in modes)], lines)


def print_rows(rows: list[Row]) -> None:
    def cell(row: Row | None) -> str:
        text = f"{row['own_us']:.0f} / {row['peer_us']:.0f}" if row else ""
        return f"**{text}**" if row and speedup(row) < 0.995 else text

    found = {(row["name"], row["mode"], row["pass"]): row for row in rows}
    lines = [
        [name, mode, *(cell(found.get((name, mode, key))) for key in PASSES)]
        for name in distinct(rows, "name")
        for mode in TITLES
        if any((name, mode, key) in found for key in PASSES)
    ]
    print_table(["Layer", "Mode", *(title.capitalize() for title in PASSES.values())], lines)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw_panel(rows: list[Row], names: list[str], left: int, mode: str) -> list[str]:
    def across(ratio: float) -> float:
        return left + PANEL * math.log(min(max(ratio, LEAST), MOST) / LEAST) / math.log(MOST / LEAST)

    bottom = TOP + LINE * len(names)
    parts = [text(left + PANEL / 2, TOP - 10, TITLES[mode], 'text-anchor="middle" font-weight="bold"')]
    for ratio in (0.5, 1, 2, 4, 8, 16, 32):
        colour = "#333" if ratio == 1 else "#ddd"
        parts.append(f'<path d="M{across(ratio):.1f} {TOP}V{bottom}" stroke="{colour}"/>')
        parts.append(text(across(ratio), bottom + 14, f"{ratio:g}×", 'text-anchor="middle"'))
    for row in (row for row in rows if row["mode"] == mode):
        y = TOP + LINE * (names.index(row["name"]) + 0.5) + 3 * (list(PASSES).index(row["pass"]) - 1)
        parts.append(
            f'<circle cx="{across(speedup(row)):.1f}" cy="{y}" r="3.5" fill="{COLOURS[row["pass"]]}"/>'
        )
    return parts


def draw(rows: list[Row], title: str) -> str:
    names = distinct(rows, "name")
    width, height = LABELS + 2 * (PANEL + GAP), TOP + LINE * len(names) + 26
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>', text(8, 18, title, 'font-size="13"')]
    for index, (key, name) in enumerate(PASSES.items()):
        parts.append(text(8 + 100 * index, 35, f"● {name}", f'fill="{COLOURS[key]}"'))
    for index, name in enumerate(names):
        if index % 2 == 0:
            parts.append(f'<rect y="{TOP + LINE * index}" width="{width}" height="{LINE}" fill="#f5f5f5"/>')
        parts.append(text(LABELS - 12, TOP + LINE * index + 12, name, 'text-anchor="end"'))
    for index, mode in enumerate(("f32", "f16")):
        parts += draw_panel(rows, names, LABELS + index * (PANEL + GAP), mode)
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    head += f' font-family="sans-serif" font-size="11"><title>{escape(title)}</title>'
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="of one run, or of its parts")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    options = parser.parse_args()
    runs = [json.loads(path.read_text()) for path in options.results]
    rows = [row for run in runs for row in run["rows"] if row["own_us"] and row["peer_us"]]
    print_means(rows)
    print_rows(rows)
    if options.chart:
        run = runs[0]
        title = f"The time of {run['peer']} {run['peer_version']}'s best engine over ours, on {run['device']}"
        options.chart.write_text(draw(rows, title))


if __name__ == "__main__":
    main()
