"""What the backend ran, and what it left to PyTorch."""

from collections import Counter, deque
from dataclasses import dataclass, field

_MAX_REPORTS = 1024


@dataclass(frozen=True)
class Left:
    """An operator that PyTorch runs. `place` is the line of the program that led to it, if that is known."""

    operator: str
    reason: str
    place: str = ""


@dataclass
class GraphReport:
    """One graph of `torch.compile`: `taken` of its operators run in anyshape, as `parts` sessions.

    `declined_calls` counts the times that PyTorch stood in for a session, and `last_declined` says why.
    """

    taken: int = 0
    parts: int = 0
    left: list[Left] = field(default_factory=list)
    declined_calls: int = 0
    last_declined: str = ""

    @property
    def whole(self) -> bool:
        return not self.left and not self.declined_calls

    def decline(self, reason: str) -> None:
        self.declined_calls += 1
        self.last_declined = reason

    def __str__(self) -> str:
        lines = [f"operators in anyshape: {self.taken}, sessions: {self.parts}"]
        for left, count in Counter(self.left).items():
            times, place = f" ({count} times)" * (count > 1), f" at {left.place}" * bool(left.place)
            lines.append(f"  PyTorch runs {left.operator}{place}{times}: {left.reason}")
        if self.declined_calls:
            lines.append(f"  calls that PyTorch took over: {self.declined_calls}; {self.last_declined}")
        return "\n".join(lines)


_reports: deque[GraphReport] = deque(maxlen=_MAX_REPORTS)


def publish(report: GraphReport) -> None:
    _reports.append(report)


def backend_reports(clear: bool = False) -> list[GraphReport]:
    """One for each graph that `torch.compile` gave the backend, oldest first. `clear` then forgets them."""
    reports = list(_reports)
    if clear:
        _reports.clear()
    return reports
