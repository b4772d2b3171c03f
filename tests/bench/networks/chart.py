"""Our time over the peer's, as a bar for each model and a panel for each run."""

import math
from xml.sax.saxutils import escape

LABELS, PANEL, GAP, TOP, LINE = 120, 300, 40, 56, 18
WON, LOST = "#0072b2", "#d55e00"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def panel(left: int, title: str, names: list[str], ratios: dict[str, float]) -> list[str]:
    most = math.ceil(2 * max(1, *ratios.values())) / 2
    unit = (PANEL - GAP) / most
    parts = [text(left, TOP - 14, title)]
    for line, name in enumerate(names):
        if name in ratios:
            top, width, colour = TOP + line * LINE, unit * ratios[name], LOST if ratios[name] > 1 else WON
            parts.append(
                f'<rect x="{left}" y="{top}" width="{width:.1f}" height="{LINE - 5}" fill="{colour}"/>'
            )
            parts.append(text(left + width + 4, top + 11, f"{ratios[name]:.2f}"))
    bottom = TOP + len(names) * LINE
    parts.append(f'<path d="M{left + unit:.1f} {TOP - 4}V{bottom}" stroke="#888" stroke-dasharray="3 3"/>')
    return [*parts, text(left + unit, bottom + 14, "the peer", "middle")]


def draw(panels: dict[str, dict[str, float]], title: str) -> str:
    names = list(dict.fromkeys(name for ratios in panels.values() for name in ratios))
    width, height = LABELS + len(panels) * (PANEL + GAP), TOP + (len(names) + 2) * LINE
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>', text(8, 18, title)]
    parts += [text(LABELS - 8, TOP + line * LINE + 11, name, "end") for line, name in enumerate(names)]
    for place, (heading, ratios) in enumerate(panels.items()):
        parts += panel(LABELS + place * (PANEL + GAP), heading, names, ratios)
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    head += f' font-family="sans-serif" font-size="12"><title>{escape(title)}</title>'
    return "\n".join([head, *parts, "</svg>\n"])
