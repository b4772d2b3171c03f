"""Writes a model's seeded weights, and its ONNX file with a free batch and free sizes."""

import onnx
import torch
from job import Figures, Job
from torch import nn
from weights import seeded


def write_onnx(job: Job, module: nn.Module, axes: dict[int, str], dynamo: bool) -> None:
    source = job.model.input
    torch.onnx.export(
        module,
        (source.make(source.example, 2),),
        job.onnx_file,
        input_names=["x"],
        dynamo=dynamo,
        opset_version=18,
        verbose=False,
        dynamic_shapes=[dict.fromkeys(axes, torch.export.Dim.DYNAMIC)] if dynamo else None,
        dynamic_axes=None if dynamo else {"x": axes},
    )


def export(job: Job) -> Figures:
    source = job.model.input
    module = seeded(job.model.make, lambda: source.make(source.example))
    torch.save(module.state_dict(), job.weights_file)
    axes, dynamo = {0: "batch", **source.axes}, job.model.needs_dynamo
    try:
        write_onnx(job, module, axes, dynamo)
    except Exception:  # the exporters raise many kinds
        if dynamo:
            raise
        dynamo = True
        write_onnx(job, module, axes, dynamo)
    file = onnx.load(job.onnx_file, load_external_data=False)
    for place, axis in axes.items():
        file.graph.input[0].type.tensor_type.shape.dim[place].dim_param = axis
    onnx.save(file, job.onnx_file)
    return {"exporter": "dynamo" if dynamo else "script"}
