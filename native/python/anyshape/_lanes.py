"""The C sessions behind one Session. Each runs one call at a time, and all share the weights."""

import csv
import tempfile
import threading
import weakref
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from ._handles import FilePath, Stats, open_devices
from ._library import Error
from ._runner import Runner, forget_at_fork, refuse_capture

_OF_THE_PLAN = {"tuned_pairs", "dated_pairs", "untuned_pairs", "plan_note", "load_note"}
_HELD_NOW = {"graphs", "arena_bytes"}


def _add(total: Stats, part: Stats, is_held: bool = True) -> Stats:
    values: dict[str, Any] = {}
    for name in (field.name for field in fields(Stats)):
        ours, theirs = getattr(total, name), getattr(part, name)
        if name in _OF_THE_PLAN or (name in _HELD_NOW and not is_held):
            values[name] = ours
        else:
            values[name] = (theirs or ours) if isinstance(ours, str) else ours + theirs
    return Stats(**values)


def check_device(device: str, own: str | None) -> None:
    if own not in (None, device):
        raise Error("invalid_argument", "device", f"the inputs are on {device}, the session on {own}")


class Lanes:
    """A call takes an idle runner, and gives it back. If there is none it gets a new one, or with
    `take_turns` waits for the main one. `new` makes a runner on a device.
    """

    def __init__(self, new: Callable[[str], Runner], max_trace_rows: int, take_turns: bool) -> None:
        self._new = new
        self._max_trace_rows = max_trace_rows
        self._takes_turns = take_turns
        self.forget()
        forget_at_fork(self)
        _all_lanes.add(self)

    def forget(self) -> None:
        self._lock = threading.RLock()
        self._main: Runner | None = None
        self._is_main_used = False
        self._all: list[Runner] = []
        self._idle: list[Runner] = []
        self._dropped: Stats | None = None  # the counts of runners that are gone

    def twin(self) -> "Lanes":
        return Lanes(self._new, self._max_trace_rows, self._takes_turns)

    def _open(self, device: str) -> Runner:
        runner = self._new(device)
        self._all.append(runner)
        return runner

    def _open_main(self, device: str) -> Runner:
        with self._lock:
            self._main = self._main or self._open(device)
            return self._main

    def any(self, device: str) -> Runner:
        """One to ask about sizes."""
        runners = self._all[:1]
        return runners[0] if runners else self._open_main(device)

    def runners(self) -> list[Runner]:
        return self._all[:]

    def spare(self, device: str) -> Runner:
        """One that is not kept, so it commits the session to no device."""
        return self._new(device)

    def take(self, device: str, is_capturing: Callable[[Any], bool], array: Any) -> Runner:
        """A GPU only queues its calls, and its memory is scarce, so there they share the main runner."""
        main = self._main
        if main is None or not self._is_main_used:
            with self._lock:
                if self._main is None:
                    refuse_capture(is_capturing(array))
                main = self._open_main(device)
                if not self._is_main_used and main.device == device:
                    self._is_main_used = True
                    return main
        check_device(device, main.device)  # two first calls may have raced
        if self._takes_turns or device != "cpu":
            return main
        try:
            return self._idle.pop()
        except IndexError:
            return self._open(device)

    def give_back(self, runner: Runner, device: str) -> None:
        if device == "cpu" and not self._takes_turns:
            self._idle.append(runner)

    def reserve(self, device: str) -> Runner:
        """One that no other call uses until `release`: the main one if none has yet, to save its memory."""
        with self._lock:
            runner = None if self._is_main_used else self._main
            if runner:
                self._main = None
                return runner
        return self._open(device)

    def release(self, runner: Runner) -> None:
        with self._lock:
            if self._main is None:
                self._main = runner
            else:
                self._drop(runner)

    def _drop(self, runner: Runner) -> None:
        """One that has recorded sizes stays, for `save_trace`."""
        if not self._max_trace_rows:
            stats = runner.stats()
            self._dropped = _add(self._dropped, stats) if self._dropped else stats
            self._all.remove(runner)

    def drop_spares(self) -> None:
        if self._max_trace_rows:
            return
        with self._lock:
            for runner in [runner for runner in self._idle[:] if runner is not self._main]:
                try:
                    self._idle.remove(runner)
                except ValueError:  # a call has just taken it
                    continue
                self._drop(runner)

    def stats(self, device: str) -> Stats:
        self.any(device)
        with self._lock:
            (first, *others), dropped = self._all, self._dropped
        total = first.stats()
        for runner in others:
            total = _add(total, runner.stats())
        return _add(total, dropped, is_held=False) if dropped else total

    def save_trace(self, device: str, path: FilePath) -> None:
        used = [runner for runner in self._all[:] if runner.stats().calls] or [self.any(device)]
        if len(used) == 1:
            used[0].save_trace(path)
            return
        rows: list[list[str]] = []
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
            part = Path(folder, "trace.csv")
            for runner in used:
                runner.save_trace(part)
                with part.open(newline="", encoding="utf-8", errors="surrogateescape") as file:
                    header, *own = csv.reader(file)
                rows += own
            with part.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
                csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerow(header)
                csv.writer(file, lineterminator="\n").writerows(rows[: self._max_trace_rows])
            part.replace(path)


_all_lanes: "weakref.WeakSet[Lanes]" = weakref.WeakSet()


def release_memory() -> int:
    """Gives back to the system the memory that anyshape keeps for reuse, and returns how many bytes.

    That is the scratch memory of sessions that are gone, that have outgrown it, or that needed it for calls
    side by side. It may wait for the GPU.
    """
    for lanes in list(_all_lanes):
        lanes.drop_spares()
    return sum(device.reclaim() for device in list(open_devices.values()))
