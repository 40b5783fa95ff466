"""Array helpers for everything that runs without torch."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray
Columns = dict[str, Array]


def unit(vectors: Array) -> Array:
    """Each vector at norm 1. Zero stays zero."""
    norm = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(norm > 0, norm, 1)


def concatenate(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def take(columns: Columns, rows: Array | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def distinct(columns: Columns) -> tuple[Array, Array]:
    """The rows that differ from all before them, and for every row which of those it equals."""
    seen: dict[bytes, int] = {}
    rows = zip(*columns.values(), strict=True)
    source = np.array([seen.setdefault(b"".join(value.tobytes() for value in row), len(seen)) for row in rows])
    return np.unique(source, return_index=True)[1], source
