"""A traced graph at run time. It is compiled at its first call with each set of weights."""

import operator
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor, fx, nn
from torch._guards import TracingContext

from ..._library import Error
from ..aten import place_of
from .part import Part
from .partition import find_parts, join
from .replays import Snapshot, latest_replay
from .report import GraphReport, Left, publish
from .roles import Roles, can_be_weight, unsupported_nodes
from .sizes import compute_from_inputs, tensors_of
from .weights import Contents, Places, known_contents, places_of, read_contents, when_freed

# Compiling for changed weights may take this long at a stretch, and this share of the time in the long run.
_ALLOWANCE_S = 10.0
_SHARE_OF_TIME = 0.1
# After so many refusals of single nodes, a part that is refused is left to PyTorch whole.
_MAX_RETRIES = 8
# A buffer that has changed so often while the parameters did not is state, and becomes an input.
_CHANGES_OF_STATE = 2


def _culprits(error: Error, part: Part, nodes: list[fx.Node], is_last_try: bool) -> list[fx.Node]:
    node = part.origins.get(error.path)
    return nodes if is_last_try or node is None or node.op != "call_function" else [node]


def _check_edges(part: Part, roles: Roles) -> None:
    if not part.has_arrays:
        raise Error("unsupported", "", "it reads no tensor that changes")
    for node in [*part.inputs, *part.outputs]:
        if node not in roles.constants and roles.is_foreign_float(node):
            raise Error(
                "unsupported", node.name, f"it gives another float than {roles.dtype} to another part"
            )


class _Built:
    """The graph with its sessions, for one set of weights. It is dropped once any of them is freed."""

    def __init__(self, run: Callable[..., Any], contents: Contents, replay: object) -> None:
        self.run = run
        self.contents = contents
        self.snapshot = Snapshot(replay)

    def follow(self, weights: Sequence[Tensor], drop: Callable[[], object]) -> None:
        finalizers = [when_freed(weight, drop) for weight in weights]
        weakref.finalize(self, lambda: [finalizer.detach() for finalizer in finalizers])


class CompiledGraph:
    """Dynamo passes a module's weights as inputs, and uses one graph for all modules of a class."""

    def __init__(self, module: fx.GraphModule, weight_places: list[int]) -> None:
        compute_from_inputs(module.graph)
        module.recompile()
        self._module = module
        self._inputs = module.graph.find_nodes(op="placeholder")
        self._weight_places = [place for place in weight_places if can_be_weight(self._inputs[place])]
        self._unsupported = unsupported_nodes(module.graph)
        self._shape_env: Any = TracingContext.get().fake_mode.shape_env  # type: ignore[union-attr]
        self._checked_guards = 0
        self._report = GraphReport()
        self._lock = threading.Lock()
        self._built: dict[Places, _Built] = {}
        self._last_contents: dict[int, bytes] | None = None
        self._lone_changes: Counter[int] = Counter()
        self._paid_until = 0.0  # the time at which the compiling so far is its share of the time

    def __call__(self, *arguments: Any) -> Any:
        weights = [arguments[place] for place in self._weight_places]
        places = places_of(weights)
        built = self._built.get(places)
        if (
            built is not None
            and built.contents == known_contents(weights, places)
            and built.snapshot.holds(weights)
        ):
            return built.run(*arguments)
        if self._paid_until - time.monotonic() > _ALLOWANCE_S / _SHARE_OF_TIME:
            self._report.decline("the weights change too often to compile for each")
            return self._module(*arguments)
        with self._lock:
            built = self._up_to_date(arguments)
        return built.run(*arguments)

    def _up_to_date(self, arguments: Sequence[Any]) -> _Built:
        start = time.monotonic()
        weights = [arguments[place] for place in self._weight_places]
        replay = latest_replay()
        contents, places = read_contents(weights), places_of(weights)
        built = self._built.get(places)
        if built is not None and built.contents == contents:
            built.snapshot.confirm(weights, replay)
            return built
        is_first = self._last_contents is None
        if is_first:
            self._checked_guards = len(self._shape_env.guards)
        if self._find_state(arguments, contents):
            return self._up_to_date(arguments)
        self._built.pop(places, None)
        built = self._built[places] = _Built(self._compile(arguments), contents, replay)
        owner = weakref.ref(self)
        built.follow(weights, lambda: (graph := owner()) and graph._built.pop(places, None))
        read_contents(weights)  # Compiling took their marks off.
        if is_first:
            publish(self._report)
        else:
            self._paid_until = max(self._paid_until, start) + (time.monotonic() - start) / _SHARE_OF_TIME
        return built

    def _find_state(self, arguments: Sequence[Any], contents: Contents) -> bool:
        """Whether some weights have just been found to be state, and are no longer counted as weights."""
        before, now = self._last_contents, dict(zip(self._weight_places, contents, strict=True))
        self._last_contents = now
        changed = [place for place in now if before and before[place] != now[place]]
        if not any(isinstance(arguments[place], nn.Parameter) for place in changed):
            self._lone_changes.update(changed)
        kept = [place for place in now if self._lone_changes[place] < _CHANGES_OF_STATE]
        if len(kept) == len(now):
            return False
        self._built.clear()
        self._weight_places = kept
        return True

    def _compile(self, arguments: Sequence[Any]) -> Callable[..., Any]:
        weights = {self._inputs[place]: arguments[place] for place in self._weight_places}
        refused: dict[str, str] = {}
        retries = 0
        while True:
            roles = Roles(self._module.graph, weights, self._unsupported, refused)
            calls, count = {}, len(refused)
            for part, nodes in find_parts(self._module, roles, weights).items():
                try:
                    _check_edges(part, roles)
                    calls[part] = part.compile(roles, weights, self._report)
                    self._check_guards()
                except Error as error:
                    culprits = _culprits(error, part, nodes, retries >= _MAX_RETRIES)
                    culprits = [node for node in culprits if node.name not in refused] or nodes
                    refused.update((node.name, error.message) for node in culprits)
            if len(refused) == count:
                self._describe(roles, len(calls))
                return join(self._module, roles, calls).forward
            retries += 1

    def _check_guards(self) -> None:
        """PyTorch has compiled its checks by now, so a condition that came up later would go unchecked."""
        if late := self._shape_env.guards[self._checked_guards :]:
            raise Error("unsupported", "", f"it needs {late[0].expr}, which PyTorch does not check")

    def _describe(self, roles: Roles, parts: int) -> None:
        def counts(node: fx.Node) -> bool:
            return node.target is not operator.getitem and bool(tensors_of(node))

        left = [node for node in self._module.graph.nodes if node in roles.left and counts(node)]
        self._report.left = [Left(str(node.target), roles.left[node], place_of(node)) for node in left]
        self._report.taken = sum(map(counts, roles.ours))
        self._report.parts = parts
