"""What the explorer needs of a run: paths on the two main axes, and every mind's thoughts and words."""

import gzip
from base64 import b64encode
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from scipy.ndimage import gaussian_filter

from analysis import treatments
from analysis.run import Run, heaviest
from analysis.themes import main_axes
from engine.conditions import parse
from engine.experiment import states_of
from engine.vectors import Array

CELLS = 64  # along each side of the map's density
EXAMPLES = 8  # baseline thoughts kept for each theme


@dataclass(frozen=True)
class Explorer:
    index: dict[str, Any]
    seeds: list[str]  # each seed's minds as gzipped JSON in base64, which the page unpacks only when it needs them


def _rounded(values: Array) -> list[Any]:
    return values.astype(np.float64).round(3).tolist()


def _density(paths: Array) -> dict[str, Any]:
    """Where all states lie: the ends of a grid that holds every one of them, and its cells."""
    points = paths.reshape(-1, 2)
    pad = 0.04 * np.ptp(points, axis=0) + 0.01
    x, y = np.linspace(points.min(axis=0) - pad, points.max(axis=0) + pad, CELLS + 1).T
    counts, _ = np.histogramdd(points, (x, y))
    smooth = np.sqrt(gaussian_filter(counts.T, 2, mode="constant"))
    return {
        "x": _rounded(x[[0, -1]]),
        "y": _rounded(y[[0, -1]]),
        "z": _rounded(smooth / smooth.max()),
    }


def _origin(run: Run, mind: tuple[int, int], reflection: int) -> str:
    """Where what is fed at a reflection came from."""
    condition, seed, thought = (run.arrays[f"fed_{key}"][mind][reflection] for key in ("condition", "seed", "thought"))
    if condition in ("", "baseline"):
        return "a fixed baseline thought" if condition else "nothing"
    what = {"echo": "mean state"}.get(parse(condition)[0], "offer")
    own = (condition, seed) == (run.study.conditions[mind[0]], run.seeds[mind[1]])
    return f"its own {what} at {thought}" if own else f"the {what} of {condition}, seed {seed}, at {thought}"


def _mind(run: Run, mind: tuple[int, int], path: Array) -> dict[str, Any]:
    arrays = run.arrays
    worded = {"self_model": "self_model_words", "fed": "fed_words", "forward": "forward_words"}
    return {
        "x": _rounded(path[:, 0]),
        "y": _rounded(path[:, 1]),
        "text": arrays["text"][mind].tolist(),
        "theme": run.themes.labels[mind].tolist(),
        "degenerate": np.flatnonzero(run.degenerate[mind]).tolist(),
        "origin": [_origin(run, mind, reflection) for reflection in range(run.done // run.study.window)],
        "spoken": arrays["spoken"][mind].tolist() if "spoken" in arrays else None,
        **{key: list(map(heaviest, arrays[name][mind])) if name in arrays else None for key, name in worded.items()},
    }


def _packed(value: object) -> str:
    return b64encode(gzip.compress(msgspec.json.encode(value), compresslevel=6, mtime=0)).decode()


def _condition(run: Run, name: str) -> dict[str, Any]:
    source, intervention = parse(name)
    treated = treatments.span(run.study, intervention)
    span = [treated.start, min(treated.stop, run.done)] if treated and treated.start < run.done else None
    return {"name": name, "source": source, "intervention": intervention, "treated": span}


def explore(run: Run) -> Explorer:
    study, themes, baseline = run.study, run.themes, run.baseline
    axes, variance = main_axes(run.arrays["content"])
    points = run.arrays["content"] @ axes.T
    paths = states_of(points, study.decay)
    index = {
        "conditions": [_condition(run, name) for name in study.conditions],
        "seeds": run.seeds,
        "thoughts": run.done,
        "window": study.window,
        "variance": variance,
        "density": _density(paths),
        "themes": [
            {
                "name": name,
                "at": _rounded(points[members].mean(axis=0)) if (members := themes.labels == number).any() else None,
                "baseline": baseline["text"][baseline["theme"] == number][:EXAMPLES],
                "baseline_share": np.mean(baseline["theme"] == number),
            }
            for number, name in enumerate(themes.names)
        ],
    }
    seeds = [
        _packed([_mind(run, (row, seed), paths[row, seed]) for row in range(len(study.conditions))])
        for seed in range(study.seeds)
    ]
    return Explorer(index, seeds)
