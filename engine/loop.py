"""The run loop: advance all minds a window, decide what they are fed, commit, and again."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.checkpoint import Checkpoint
from engine.experiment import Experiment
from engine.pool import Pool
from engine.record import locked, write_json
from engine.script import Script
from engine.spaces import write_spaces
from engine.store import Store
from engine.study import Study
from engine.text import Text
from engine.vectors import Array, Columns, take, unit

WRITER_WAIT = 120  # seconds for Ray to end the coordinator of a command that was killed


def _shares(seeds: Array, groups: int) -> list[Array]:
    """Each population's rows: a block of seeds, with all their twins. Who computes a share does not change it."""
    blocks = np.array_split(np.unique(seeds), groups)
    return [np.flatnonzero(np.isin(seeds, block)) for block in blocks if len(block)]


def _merge(parts: list[Columns], shares: list[Array]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    merged = {name: np.empty((sum(map(len, shares)), *x.shape[1:]), x.dtype) for name, x in parts[0].items()}
    for part, rows in zip(parts, shares, strict=True):
        for name, values in part.items():
            merged[name][rows] = values
    return merged


def advance(pool: Pool, study: Study, minds: Columns, thought: int, units: Columns) -> Columns:
    shares = _shares(minds["seed"], int(study.groups))
    return _merge(pool.map(lambda engine, rows: engine.advance(take(minds, rows), thought, units), shares), shares)


def baseline(pool: Pool, study: Study) -> tuple[Columns, Columns]:
    """Its seeds are negative, so no mind has them, and there is one for each seed's placebo."""
    count = max(study.baseline_thoughts, study.seeds if "placebo" in study.conditions else 0)
    pool.progress.begin("baseline", count, "thoughts")
    return pool.one(lambda engine: engine.baseline(-1 - study.first_seed - np.arange(count)))


def _resume(store: Store) -> Experiment:
    study = store.study
    experiment = Experiment(study, unit(store.baseline(["content"])["content"][: study.seeds]))
    for rows in store.windows("reflections", experiment.remembered, store.ends[-study.stale_lag :]):
        experiment.remember(rows)
    return experiment


def run(pool: Pool, folder: Path, checkpoint: Checkpoint, script: Script, lens: Array, block: int) -> float:
    """Take the run in `folder` from wherever it is to its end. Returns the seconds that its windows took."""
    with locked(folder, "writer", WRITER_WAIT), ThreadPoolExecutor(1) as writer:
        store, text = Store(folder), Text(checkpoint)
        study = store.study
        store.drop_drafts()
        pool.attach(replace(study, block=block), script, lens)
        if not store.has_baseline:
            thoughts, units = baseline(pool, study)
            store.write_baseline(text.spell(thoughts), units)
        experiment, units = _resume(store), store.units()

        def commit(thoughts: Columns, reflections: Columns, seconds: float) -> None:
            store.commit(text.spell(thoughts), text.spell(reflections))
            write_json(folder / "progress.json", {"window_seconds": seconds})

        pool.progress.begin("thinking", study.minds * study.thoughts, "thoughts", study.minds * experiment.thought)
        began = time.monotonic()
        writing: Future[None] | None = None
        while experiment.thought < study.thoughts:
            start = time.monotonic()
            thoughts, reflections = experiment.feed(advance(pool, study, experiment.minds(), experiment.thought, units))
            reflections |= _fed_atoms(pool, study, reflections)
            pool.progress.settle(study.minds * experiment.thought)
            if writing:
                writing.result()  # so at most one window waits to be written, and a failed write stops the run
            writing = writer.submit(commit, thoughts, reflections, time.monotonic() - start)
        if writing:
            writing.result()
        seconds = time.monotonic() - began
        if "observer" in study.conditions:
            write_spaces(pool, store, text, script, lens)
        return seconds


def _fed_atoms(pool: Pool, study: Study, reflections: Columns) -> Columns:
    shares = _shares(reflections["seed"], int(study.groups))
    parts = pool.map(lambda engine, rows: {"fed_atoms": engine.atoms_of(reflections["fed"][rows])}, shares)
    return _merge(parts, shares)
