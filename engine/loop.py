"""The run loop: advance all minds a window, decide what they are fed, commit, and again."""

import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.checkpoint import Checkpoint
from engine.experiment import Experiment, as_rows
from engine.pool import Pool
from engine.record import locked, write_json
from engine.script import Script
from engine.spaces import write_spaces
from engine.store import Store
from engine.study import Study
from engine.text import Text
from engine.vectors import Array, Columns, take, unit
from engine.vitals import vitals

WRITER_WAIT = 120  # seconds for Ray to end the coordinator of a command that was killed


def _shares(seeds: Array, groups: int) -> list[Array]:
    """Each population's rows: a block of seeds, with all their twins. Who computes a share does not change it."""
    blocks = np.array_split(np.unique(seeds), groups)
    return [np.flatnonzero(np.isin(seeds, block)) for block in blocks if len(block)]


@dataclass(frozen=True)
class Window:
    """The populations' results. They are put in order only when asked for, which for most is in the writer."""

    parts: list[Columns]
    shares: list[Array]

    def merged(self, names: Iterable[str] | None = None) -> Columns:
        columns = {name: self.parts[0][name] for name in (self.parts[0] if names is None else names)}
        if len(self.parts) > 1:
            for name, first in columns.items():
                columns[name] = np.empty((sum(map(len, self.shares)), *first.shape[1:]), first.dtype)
                for part, rows in zip(self.parts, self.shares, strict=True):
                    columns[name][rows] = part[name]
        return columns


def advance(pool: Pool, study: Study, minds: Columns, thought: int, units: Columns) -> Window:
    shares = _shares(minds["seed"], int(study.groups))
    return Window(pool.map(lambda engine, rows: engine.advance(take(minds, rows), thought, units), shares), shares)


def baseline_seeds(study: Study) -> Array:
    """Negative, so that no mind has them; and enough for each seed's placebo."""
    count = max(study.baseline_thoughts, study.seeds if "placebo" in study.conditions else 0)
    return -1 - study.first_seed - np.arange(count)


def baseline(pool: Pool, study: Study, drawn: Array | None = None) -> tuple[Columns, Columns]:
    pool.progress.begin("baseline", len(seeds := baseline_seeds(study)), "thoughts")
    return pool.one(lambda engine: engine.baseline(seeds, drawn))


def _resume(store: Store) -> Experiment:
    study = store.study
    experiment = Experiment(study, unit(store.baseline(["content"])["content"][: study.seeds]))
    for rows in store.windows("reflections", experiment.remembered, store.ends[-study.stale_lag :]):
        experiment.remember(rows)
    return experiment


def run(
    pool: Pool, folder: Path, checkpoint: Checkpoint, script: Script, lens: Array, block: int, drawn: Array | None
) -> float:
    """Take the run in `folder` from wherever it is to its end. Returns the seconds that its windows took."""
    with locked(folder, "writer", WRITER_WAIT), ThreadPoolExecutor(1) as writer:
        store, text = Store(folder), Text(checkpoint)
        study = store.study
        store.drop_drafts()
        pool.attach(replace(study, block=block), script, lens)
        if not store.has_baseline:
            thoughts, units = baseline(pool, study, drawn)
            store.write_baseline(text.spell(thoughts), units)
        experiment, units, sound = _resume(store), store.units(), store.baseline(["text", "tokens"])

        def commit(window: Window, decided: tuple[Columns, Columns], seconds: float) -> None:
            rest = as_rows(window.merged(name for name in window.parts[0] if name not in experiment.needed))
            thoughts, reflections = (text.spell(rows | more) for rows, more in zip(decided, rest, strict=True))
            store.commit(thoughts, reflections)
            found = vitals(study, thoughts, reflections, sound)
            pool.progress.committed(study, int(reflections["thought"][0]), found)
            write_json(folder / "progress.json", {"window_seconds": seconds, "vitals": found})

        pool.progress.begin("thinking", study.minds * study.thoughts, "thoughts", study.minds * experiment.thought)
        began = time.monotonic()
        writing: Future[None] | None = None
        while experiment.thought < study.thoughts:
            start = time.monotonic()
            window = advance(pool, study, experiment.minds(), experiment.thought, units)
            thoughts, reflections = experiment.feed(window.merged(experiment.needed))
            reflections |= _fed_atoms(pool, window.shares, reflections["fed"])
            pool.progress.settle(study.minds * experiment.thought)
            if writing:
                writing.result()  # so at most one window waits to be written, and a failed write stops the run
            writing = writer.submit(commit, window, (thoughts, reflections), time.monotonic() - start)
        if writing:
            writing.result()
        seconds = time.monotonic() - began
        if "observer" in study.conditions:
            write_spaces(pool, store, text, script, lens)
        return seconds


def _fed_atoms(pool: Pool, shares: list[Array], fed: Array) -> Columns:
    return Window(pool.map(lambda engine, rows: {"fed_atoms": engine.atoms_of(fed[rows])}, shares), shares).merged()
