"""From a PyTorch module to a tuned session."""

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor, nn

from .._handles import FilePath, Network, Plan, Precision, device_name
from .._library import Error
from .._session import Session
from .._tune import Progress, tune
from .arguments import Arguments, Dynamic
from .aten.graph import PRECISIONS
from .check import check_session
from .compiled import CompiledModule, Source
from .plan_cache import cached_plan, plan_name
from .variants import Variants


def _own_precision(module: nn.Module, tensors: Sequence[Tensor]) -> Precision:
    dtypes = (x.dtype for x in itertools.chain(tensors, module.parameters()))
    return next((PRECISIONS[dtype] for dtype in dtypes if dtype in PRECISIONS), "f32")


def compile(
    module: nn.Module,
    example: Tensor | Sequence[Any] | Mapping[str, Any],
    dynamic: Dynamic | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    device: object = None,
    precision: Precision | None = None,
    cache: FilePath | None = None,
    reuse: Plan | FilePath | None = None,
    budget_s: float | None = None,
    check: bool = True,
    progress: bool | Callable[[Progress], object] = True,
) -> CompiledModule:
    """Turns a module in eval mode into a tuned session, which holds a copy of its present weights.

    `example` is a tensor, a tuple of positional arguments, or a dict of keyword ones. `kwargs` adds more.
    `dynamic` gives the dimensions that change, and their ranges: {2: (64, 1024), 3: (64, 1024)}. Several
    arguments take a list of such dicts, or a dict of them by name. An integer that changes takes (low, high).
    Dimensions that are always equal share a name: {2: ("frames", 32, 2000)}.
    The device and precision are the example's unless given. The plan is kept in the folder `cache`.
    `check` compares the session with the module at the example, at both ends of the ranges and between them.
    A module that branches on sizes gets a variant for each way, up to eight.
    """
    if any(part.training for part in module.modules()):
        raise Error("invalid_argument", "module", "the module is in training mode; call its eval() first")
    args = (
        () if isinstance(example, Mapping) else example if isinstance(example, tuple | list) else (example,)
    )
    keywords = {**(example if isinstance(example, Mapping) else {}), **(kwargs or {})}
    arguments = Arguments(module, args, keywords, dynamic or {})
    tensors = [x for x in arguments.examples if isinstance(x, Tensor)]
    where = device_name(tensors[0].device if device is None else device)

    variants = Variants(module, arguments)
    network = variants.network(precision or _own_precision(module, tensors))
    name = plan_name(module, network, arguments.ranges, where)

    def open_session(network: Network, progress: Any = False) -> Session:
        options = {"device": where, "reuse": reuse, "budget_s": budget_s, "progress": progress}
        plan = cached_plan(cache, name, lambda path: tune(network, arguments.ranges, path, **options))
        return Session(network, plan, device=where)

    session = open_session(network, progress)
    if check:
        check_session(module, session, variants)
        session = Session(network, session.plan, device=where)
    return CompiledModule(
        session, arguments, variants.traced[0].results, Source(variants, open_session, threading.Lock())
    )
