"""What `compile` returns: a session that is also a module."""

import copy
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import torch
from torch import nn
from torch.nn.modules.module import register_module_module_registration_hook
from torch.utils._pytree import tree_structure

from .._handles import Network, Shape
from .._items import in_order, inputs_of, unpack
from .._library import MAX_ITEMS, Error
from .._session import Session
from .arguments import Arguments
from .trace import Results
from .variants import Variants

_T = TypeVar("_T")


def _shape_of(x: Any) -> Any:
    return tuple(x.shape) if hasattr(x, "shape") else x


class Source(NamedTuple):
    """What a session needs to gain variants. `open_session` tunes a network."""

    variants: Variants
    open_session: Callable[[Network], Session]
    lock: threading.Lock  # copies of a session share the variants


@dataclass
class _Generation:
    """The lanes of one set of variants. It keeps the later ones alive, as a call may go on to those."""

    lanes: object
    later: "_Generation | None" = None


class CompiledModule(Session, nn.Module):
    """A session whose calls may take the module's own form. Sizes that no variant serves get a new one."""

    # A Module's would cost each call a few microseconds.
    __setattr__ = object.__setattr__  # type: ignore[assignment]

    def __init__(
        self, session: Session, arguments: Arguments, results: Results, source: Source | None
    ) -> None:
        nn.Module.__init__(self)
        vars(self).update(vars(session))
        self.training = False
        self._arguments = arguments
        self._results = results
        self._source = source
        self._variant_count = len(source.variants.traced) if source else 0
        self._generation = _Generation(self._lanes)
        self._captured: dict[int, object] = {}  # lanes whose memory the caller's CUDA graphs may use
        if not self._is_flat():
            _watch_for_replacements()

    def _is_flat(self) -> bool:
        """Whether the module itself returns what a session does: a tensor, or a tuple of several."""
        count = len(self.network.outputs)
        return bool(self._results.structure == tree_structure((0,) * count if count > 1 else 0))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        has_hooks = self._forward_hooks or self._forward_pre_hooks
        return nn.Module.__call__(self, *args, **kwargs) if has_hooks else self.forward(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        arguments, options = self._arguments, {}
        if kwargs or not arguments.is_flat or len(args) != len(arguments.examples):
            options = {
                key: kwargs.pop(key) for key in ("out", "seed") if key in kwargs and not arguments.takes(key)
            }
            is_by_port = arguments.are_ports(args, kwargs)
            args = tuple(
                in_order(self.network.inputs, args, kwargs) if is_by_port else arguments.flatten(args, kwargs)
            )
        run = functools.partial(Session.__call__, self, *args, **options)
        generation: _Generation | None = self._generation
        results = self._gaining_variants(run, lambda _: args)
        if self._is_capturing():  # asked late, while the GPU works
            while generation:
                self._captured[id(generation.lanes)] = generation.lanes
                generation = generation.later
        return results

    def run_many(
        self, items: Iterable[Any], *, offsets: Any = None, shapes: Any = None, seed: int | None = None
    ) -> list[Any]:
        if offsets is not None or shapes is not None:
            items = unpack(self.network.inputs, items, offsets, shapes)
        listed: Any = [*islice(items, MAX_ITEMS + 1)] if isinstance(items, Iterator) else items

        def refused(error: Error) -> Sequence[Any]:
            return () if error.item is None else inputs_of(self._steering, [*listed][error.item])

        return self._gaining_variants(functools.partial(super().run_many, listed, seed=seed), refused)

    def output_shapes(self, *input_shapes: Sequence[int] | int) -> list[Shape]:
        ask = functools.partial(super().output_shapes, *input_shapes)
        return self._gaining_variants(ask, lambda _: input_shapes)

    def as_module(self) -> nn.Module:
        """A module that calls this session, and nests the outputs as the original module does."""
        return self if self._is_flat() else _Nesting(self)

    def _is_capturing(self) -> bool:
        cuda: Any = torch.cuda
        return bool(self.device != "cpu" and cuda.is_initialized() and cuda.is_current_stream_capturing())

    def _gaining_variants(self, call: Callable[[], _T], refused: Callable[[Error], Sequence[Any]]) -> _T:
        """Repeats a call if its sizes gain a variant. `refused` gives the inputs that an error is about."""
        while True:
            count = self._variant_count
            try:
                return call()
            except Error as error:
                if error.code == "invalid_size" and not self._is_capturing():
                    self._gain_variant([*map(_shape_of, refused(error))], error)
                if self._variant_count == count:
                    raise

    def _gain_variant(self, shapes: Sequence[Any], refusal: Error) -> None:
        source, sizes = self._source, self._arguments.sizes_of(shapes)
        if not source or not sizes:
            return
        with source.lock:
            try:
                source.variants.extend(sizes)
                if self._variant_count < len(source.variants.traced):
                    self._renew(source)
            except Error as error:
                message = f"{refusal.message}; no variant can be added: {error.message}"
                raise Error(refusal.code, refusal.path, message) from error

    def _renew(self, source: Source) -> None:
        session = source.open_session(source.variants.network(self.network.precision))
        self._generation.later = later = _Generation(session._lanes)
        own = {"_streamings": self._streamings, "_variant_count": len(source.variants.traced)}
        vars(self).update(vars(session) | own, _generation=later)

    def __reduce__(self) -> tuple[Any, ...]:
        """The module stays behind, so the result gains no variants."""
        return _unpickle, (super().__reduce__(), self._arguments, self._results), self._module_state()

    def _module_state(self) -> dict[str, Any]:
        return {key: vars(self)[key] for key in vars(nn.Module())}

    def __copy__(self) -> "CompiledModule":
        twin: Any = super().__copy__()
        fresh = {key: copy.copy(value) for key, value in self._module_state().items()}
        vars(twin).update(fresh, _generation=_Generation(twin._lanes), _captured={})
        return twin  # type: ignore[no-any-return]


def _unpickle(session: tuple[Any, ...], arguments: Arguments, results: Results) -> CompiledModule:
    load, parts = session
    return CompiledModule(load(*parts), arguments, results, None)


class _Nesting(nn.Module):
    def __init__(self, session: CompiledModule) -> None:
        super().__init__()
        self.session = session
        self.training = False

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        outputs = self.session(*args, **kwargs)
        return self.session._results.nest(outputs if isinstance(outputs, tuple) else [outputs])


def _stand_in(parent: nn.Module, name: str, child: nn.Module | None) -> nn.Module | None:
    replaced = parent._modules.get(name)
    is_replacement = replaced is not None and not isinstance(replaced, CompiledModule)
    return child.as_module() if is_replacement and isinstance(child, CompiledModule) else None


@functools.cache
def _watch_for_replacements() -> None:
    """A parent expects the old child's nesting. Given a tensor in place of `(y,)`, it would take y[0]."""
    register_module_module_registration_hook(_stand_in)  # type: ignore[arg-type]
