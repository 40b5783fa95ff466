"""A run as labelled arrays."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xarray as xr

from engine.bucket import readable
from engine.errors import MindloopError, suggest
from engine.store import Store
from engine.vectors import Array

KEYS = ("condition", "seed", "thought", "step")
# Both tables have these, so a reflection's get a prefix.
SHARED = {"self_model_words": "words", "self_model_atoms": "atoms", "self_model_weights": "weights"}


def _last_axis(name: str) -> str:
    return "token" if name == "tokens" else "rank" if name.endswith(("words", "atoms", "weights")) else "dim"


def load(run: Path | str, variables: Iterable[str] | None = None) -> xr.Dataset:
    """The committed part of a run, by condition, seed, and time. All variables, or those named."""
    store = Store(readable(run))
    study, ends = store.study, store.ends
    if not ends:
        raise MindloopError(f"{run} has no committed window yet: let it run, or resume it")
    wanted = None if variables is None else list(variables)
    grid = (len(study.conditions), study.seeds)
    renamed = {column: name for name, column in SHARED.items()}
    data: dict[str, tuple[tuple[str, ...], Array]] = {}
    for table in study.kind.tables:
        axis, (rows, names) = table.removesuffix("s"), (1, renamed) if table == "reflections" else (study.window, {})
        columns = None if wanted is None else [SHARED.get(name, name) if names else name for name in wanted]
        for index, window in enumerate(store.windows(table, columns, ends)):
            for column, values in window.items():
                name = names.get(column, column)
                if name in KEYS or (wanted is not None and name not in wanted):
                    continue
                if name not in data:
                    axes = ("condition", "seed", axis, _last_axis(name))[: 2 + values.ndim]
                    data[name] = axes, np.empty((*grid, rows * len(ends), *values.shape[1:]), values.dtype)
                data[name][1][:, :, index * rows : (index + 1) * rows] = values.reshape(*grid, rows, *values.shape[1:])
    for name in set(wanted or ()) - set(data):
        known = {column for table in study.kind.tables for column in next(store.windows(table))} - set(KEYS)
        known |= set() if study.wordless else set(SHARED)
        raise MindloopError(f"{run} has no variable {name!r}: {suggest(name, sorted(known))}")
    coords = {
        "condition": list(study.conditions),
        "seed": np.arange(study.seeds) + study.first_seed,
        study.kind.round: np.arange(ends[-1]),
    }
    return xr.Dataset(data, coords if study.wordless else coords | {"reflection": np.array(ends)}, study.settings)
