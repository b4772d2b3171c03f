"""The backend of `torch.compile`. docs/torch-compile.md is the guide.

| File | Does |
| --- | --- |
| retracing.py | Has Dynamo trace again, with fewer guards on sizes |
| tracing.py | Gets a graph of ATen's operators with no writes from Dynamo's graph |
| sizes.py | Makes sizes follow from the inputs' sizes alone |
| roles.py | Decides who runs each node |
| partition.py | Gathers our nodes into parts, and writes the graph that calls them |
| part.py | Runs one part as a session |
| runtime.py | Keeps a set of sessions for each set of weights |
| weights.py | Notices that weights have changed |
| report.py | Tells the user what was left to PyTorch |
"""

from collections.abc import Callable, Sequence
from typing import Any

from torch import fx

from ..._library import Error
from .report import GraphReport, Left, publish


def backend(module: fx.GraphModule, examples: Sequence[Any], **settings: Any) -> Callable[..., Any]:
    """`settings` holds the `mode` and the `options` of `torch.compile`, if it was given any."""
    # Not at the top, so that the rest of the package does not wait for Dynamo's import.
    from .retracing import retrace_if_free
    from .runtime import CompiledGraph
    from .tracing import needs_gradients, through_aten

    if settings:
        name = next(iter(settings))
        raise Error("invalid_argument", name, f'the backend "anyshape" takes no {name}')
    if needs_gradients(module):
        advice = "gradients are needed; for inference, call it under torch.no_grad()"
        publish(GraphReport(left=[Left("the whole graph", advice)]))
        return module.forward
    retrace_if_free(module.graph)
    return through_aten(module, examples, CompiledGraph)
