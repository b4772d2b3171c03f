"""The traces of one module. Each is right where its conditions hold, and together they cover its ranges."""

import itertools
import random
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy
from torch import Tensor, nn

from .._handles import Network, Precision, Ranges
from .._library import Error
from .arguments import Arguments, Sizes
from .aten import build
from .conditions import are_invalid, first_broken
from .export import ExportFailure
from .snapshot import Snapshot
from .trace import Variant, trace

MAX_VARIANTS = 8  # as AS_MAX_NETWORK_VARIANTS
_MAX_FAILED_TRACES = 3
_MAX_KEPT_FAILURES = 1024
_LEAST_SHARE = 0.15
_DRAWN_SIZES = 2000
_LONGEST_SCAN = 4096


def sizes_within(ranges: Ranges, example: Sizes) -> dict[str, Any]:
    """An array for each axis, the same in every run: drawn sizes, lines along the axes, and corners."""
    draw = random.Random(0).randint
    names = [*ranges]
    inside = {name: min(max(example[name], low), high) for name, (low, high) in ranges.items()}
    rows = [[draw(*ranges[name]) for name in names] for _ in range(_DRAWN_SIZES)]
    for scanned, (low, high) in ranges.items():
        for length in range(low, min(high, low + _LONGEST_SCAN) + 1):
            rows.append([length if name == scanned else inside[name] for name in names])
        for length in low, (low + high) // 2, high:
            rows.append([min(max(length, ranges[name][0]), ranges[name][1]) for name in names])
    rows += map(list, itertools.islice(itertools.product(*ranges.values()), _DRAWN_SIZES))
    return dict(zip(names, numpy.array(rows, numpy.int64).T, strict=True))


def row(sizes: Mapping[str, Any], place: int) -> Sizes:
    return {name: int(lengths[place]) for name, lengths in sizes.items()}


def in_words(sizes: Sizes) -> str:
    return ", ".join(f"{name} = {length}" for name, length in sizes.items())


def _warn_of_refusals(sizes: Sizes, reason: str) -> None:
    message = f"some sizes in the ranges will be refused, such as {in_words(sizes)}: {reason}"
    warnings.warn(message, stacklevel=5)


def _dtypes(variant: Variant) -> list[Any]:
    return [output.dtype for output in variant.graph.outputs]


class Variants:
    """The first is traced at the example."""

    def __init__(self, module: nn.Module, arguments: Arguments) -> None:
        self.arguments = arguments
        self._name = type(module).__name__
        self._failures: dict[str, str] = {}  # by their sizes, as a trace takes seconds
        self._snapshot = Snapshot(module)
        self.traced = [trace(module, arguments, self._first_sizes(), self._snapshot.copies)]
        if arguments.axes:
            self._cover_ranges(module)

    def _first_sizes(self) -> Sizes:
        """A trace at a length of 1 would serve no other."""
        arguments = self.arguments
        sizes = arguments.sizes_of([x.shape if isinstance(x, Tensor) else x for x in arguments.examples])
        if sizes is None:
            message = "dimensions of one name must be equal in the example, and integers not negative"
            raise Error("invalid_argument", "example", message)
        return {
            name: n if n > 1 else max(arguments.ranges[name][0], min(2, arguments.ranges[name][1]))
            for name, n in sizes.items()
        }

    def are_served(self, sizes: Mapping[str, Any]) -> Any:
        """For each of the sizes, which are an array for each axis, whether a variant's conditions hold."""
        count = len(next(iter(sizes.values())))
        return numpy.any([first_broken(v.conditions, sizes, count) < 0 for v in self.traced], axis=0)

    def _unserved(self, sizes: Mapping[str, Any], skipped: Any) -> Iterator[int]:
        while (left := numpy.flatnonzero(~self.are_served(sizes) & ~skipped)).size:
            yield int(left[0])

    def _cover_ranges(self, module: nn.Module) -> None:
        """Where a trace fails, the module is taken to fail at all sizes that break the same conditions."""
        sizes = sizes_within(self.arguments.ranges, self.traced[0].sizes)
        count = len(next(iter(sizes.values())))
        skipped, failures = are_invalid(self.traced[0].conditions, sizes, count), 0
        for place in self._unserved(sizes, skipped):
            if len(self.traced) == MAX_VARIANTS:
                _warn_of_refusals(row(sizes, place), f"the module needs more than {MAX_VARIANTS} variants")
                return
            try:
                self._add(trace(module, self.arguments, row(sizes, place), self._snapshot.copies))
                skipped |= are_invalid(self.traced[-1].conditions, sizes, count)
            except Error as error:
                if not isinstance(error, ExportFailure):
                    _warn_of_refusals(row(sizes, place), error.message)
                broken = numpy.array([first_broken(v.conditions, sizes, count) for v in self.traced])
                skipped |= (broken == broken[:, place, None]).all(0)
                if (failures := failures + 1) == _MAX_FAILED_TRACES:
                    return
            skipped[place] = True
            self._refuse_if_hopeless(sizes, skipped)

    def _refuse_if_hopeless(self, sizes: Mapping[str, Any], skipped: Any) -> None:
        """Three variants that serve so few of the sizes say that eight would too."""
        served = self.are_served(sizes)
        if len(self.traced) == 3 and served.sum() < _LEAST_SHARE * (served | ~skipped).sum():
            conditions = self.traced[0].conditions
            broken = first_broken(conditions, sizes, len(served))[~served & ~skipped]
            predicate, reason, _ = conditions[numpy.bincount(broken).argmax()]
            message = (
                f"the module would need far more than {MAX_VARIANTS} variants for these ranges: one holds "
                f"only where {predicate}, {reason}. len() and int() fix a size, and torch.sym_int() does not"
            )
            raise Error("unsupported", "dynamic", message)

    def _add(self, variant: Variant) -> None:
        first = self.traced[0]
        if variant.results != first.results or _dtypes(variant) != _dtypes(first):
            raise Error(
                "unsupported", "module", "its result has another structure or type than at the example"
            )
        self.traced.append(variant)

    def extend(self, sizes: Sizes) -> None:
        """Traces the module as it was compiled, unless a variant is known to be for these sizes."""
        arrays = {name: numpy.array([length]) for name, length in sizes.items()}
        for variant in self.traced:
            if variant.sizes == sizes or (
                not variant.has_other_rules and first_broken(variant.conditions, arrays, 1)[0] < 0
            ):
                return
        if len(self.traced) == MAX_VARIANTS:
            raise Error("limit_exceeded", "", f"the module already has {MAX_VARIANTS}")
        key = in_words(sizes)
        if key in self._failures:
            raise Error("unsupported", "module", self._failures[key])
        try:
            module, copies = self._snapshot.restore()
            self._add(trace(module, self.arguments, sizes, copies))
        except Error as error:
            if len(self._failures) < _MAX_KEPT_FAILURES:
                self._failures[key] = error.message
            raise

    def network(self, precision: Precision) -> Network:
        return build(self._name, self.arguments.inputs, [variant.graph for variant in self.traced], precision)
