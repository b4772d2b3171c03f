"""Importing a file adds its converters to the table."""

from . import (
    attention,
    creation,
    elementwise,
    indexing,
    norms,
    numbers,
    pools,
    products,
    recurrence,
    reductions,
    resampling,
    shapes,
    strides,
)

__all__ = [
    "attention",
    "creation",
    "elementwise",
    "indexing",
    "norms",
    "numbers",
    "pools",
    "products",
    "recurrence",
    "reductions",
    "resampling",
    "shapes",
    "strides",
]
