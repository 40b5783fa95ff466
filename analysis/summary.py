"""One run, reduced to what findings.json keeps of it. It holds no vectors, so many runs fit in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.curves import Curve, trace_all
from analysis.published import Comparison, compare
from analysis.run import Run
from analysis.statistics import interval
from engine.record import SURVEY, TUNING, Record, read_json
from engine.vectors import Array


@dataclass(frozen=True)
class Level:
    """The mean over seeds and its 95% interval."""

    mean: float
    low: float
    high: float
    by_seed: list[float]


@dataclass(frozen=True)
class Theme:
    name: str
    words: list[str]
    share: dict[str, float]  # by condition, and "baseline"
    shift: dict[str, Level]  # by condition: its share minus the observers', paired by seed
    example: str | None  # a thought of some mind
    baseline_example: str | None


@dataclass(frozen=True)
class Summary:
    name: str
    record: Record
    thoughts_done: int
    finished: bool
    measures: dict[str, dict[str, Level]]  # by measure, then by condition
    degenerate: dict[str, Level]
    curves: dict[str, dict[str, Curve]]
    themes: list[Theme]
    published: Comparison | None
    tuning: dict[str, Any] | None  # as in the run's tuning.json
    band: list[int] | None  # the first and last layer of the workspace band, if a survey found one


def _level(by_seed: Array) -> Level:
    centre, low, high = (float(bound[0]) for bound in interval(by_seed[:, None]))
    return Level(centre, low, high, by_seed.tolist())


def _example(texts: Array) -> str | None:
    """The middle one: chosen by position, never by what it says."""
    return texts[len(texts) // 2] if len(texts) else None


def _theme(run: Run, index: int) -> Theme:
    shares = dict(zip(run.study.conditions, run.theme_shares[..., index], strict=True))
    others = [condition for condition in shares if condition != "observer" and "observer" in shares]
    in_baseline = run.baseline["theme"] == index
    return Theme(
        run.themes.names[index],
        run.themes.words[index],
        {name: float(np.mean(values)) for name, values in ({"baseline": in_baseline} | shares).items()},
        {condition: _level(shares[condition] - shares["observer"]) for condition in others},
        _example(run.arrays["text"][run.themes.labels == index]),
        _example(run.baseline["text"][in_baseline]),
    )


def summarise(run: Run) -> Summary:
    study = run.study
    return Summary(
        run.name,
        run.store.record,
        run.done,
        run.done + study.window > study.thoughts,
        {
            name: {condition: _level(by_seed) for condition, by_seed in by_condition.items()}
            for name, by_condition in run.measured.values.items()
        },
        dict(zip(study.conditions, map(_level, run.degenerate.mean(axis=2)), strict=True)),
        trace_all(study, run.arrays),
        [_theme(run, index) for index in range(len(run.themes.centres))],
        compare(run.store.record, run.measured),
        read_json(run.store.folder / TUNING),
        (read_json(run.store.folder / SURVEY) or {}).get("band"),
    )
