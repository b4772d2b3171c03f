"""The chart of serving.py: latency, on a scale of logarithms, against throughput."""

import math
from typing import NamedTuple
from xml.sax.saxutils import escape

WIDTH, HEIGHT = 720, 400
LEFT, RIGHT, TOP, BOTTOM = 60, 690, 64, 355
COLOURS = ("#0072b2", "#d55e00")


class Point(NamedTuple):
    offered: float  # items a second
    served: float
    median_ms: float
    p99_ms: float
    items: int


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {style}>{escape(words)}</text>'


def round_numbers(low: float, high: float) -> list[float]:
    """Those of the form 1, 2 or 5 times a power of ten that just span the range."""
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
    numbers = [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
    first, last = max(n for n in numbers if n <= low), min(n for n in numbers if n >= high)
    return [n for n in numbers if first <= n <= last]


def draw(curves: dict[str, list[Point]], title: str) -> str:
    points = [point for curve in curves.values() for point in curve]
    levels = round_numbers(0.99 * min(p.median_ms for p in points), max(p.p99_ms for p in points))
    most = max(p.served for p in points)
    step = round_numbers(most / 8, most / 8)[-1]
    steps = math.ceil(most / step)

    def across(served: float) -> float:
        return LEFT + (RIGHT - LEFT) * served / (step * steps)

    def up(ms: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * math.log(ms / levels[0]) / math.log(levels[-1] / levels[0])

    parts = [
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(8, 18, title, style='font-size="14"'),
    ]
    parts += [
        text(8, TOP - 12, "Latency, ms"),
        text((LEFT + RIGHT) / 2, HEIGHT - 10, "Items a second", "middle"),
    ]
    for ms in levels:
        parts.append(f'<path d="M{LEFT} {up(ms):.1f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, up(ms) + 4, f"{ms:g}", "end"))
    parts += [text(across(i * step), BOTTOM + 16, f"{i * step:,g}", "middle") for i in range(steps + 1)]
    for place, ((name, curve), colour) in enumerate(zip(curves.items(), COLOURS, strict=True)):
        for row, (figure, label) in enumerate((("median_ms", "median"), ("p99_ms", "99th percentile"))):
            style = f'fill="none" stroke="{colour}" stroke-width="2"' + row * ' stroke-dasharray="5 4"'
            places = [(across(p.served), up(getattr(p, figure))) for p in curve]
            parts.append(f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in places)}" {style}/>')
            parts += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in places]
            x, y = 200 + 230 * place, 36 + 16 * row
            parts += [f'<path d="M{x} {y - 4}h24" {style}/>', text(x + 30, y, f"{name}, {label}")]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}"'
    head += f' font-family="sans-serif" font-size="12"><title>{escape(title)}</title>'
    return "\n".join([head, *parts, "</svg>\n"])
