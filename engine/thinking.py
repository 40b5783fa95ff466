"""The course of a run of the loop of thoughts."""

import numpy as np

from engine.course import Course, Tables
from engine.experiment import Experiment, as_rows
from engine.pool import Pool
from engine.shares import deal
from engine.spaces import write_spaces
from engine.study import Study
from engine.vectors import Array, Columns, unit
from engine.vitals import vitals


def baseline_seeds(study: Study) -> Array:
    """Negative, so that no mind has them; and enough for each seed's placebo."""
    count = max(study.baseline_thoughts, study.seeds if "placebo" in study.conditions else 0)
    return -1 - study.first_seed - np.arange(count)


def baseline(pool: Pool, study: Study, drawn: Array | None = None) -> tuple[Columns, Columns]:
    pool.progress.begin("baseline", len(seeds := baseline_seeds(study)), "thoughts")
    return pool.one(lambda engine: engine.baseline(seeds, drawn))


class Thinking(Course):
    stage = "thinking"

    def baseline(self) -> tuple[Columns, Columns]:
        thoughts, units = baseline(self.pool, self.study, self.supplies.drawn)
        return self.text.spell(thoughts), units

    def resume(self) -> None:
        study, store = self.study, self.store
        self.sound = store.baseline(["text", "tokens"])
        self.experiment = Experiment(study, unit(store.baseline(["content"])["content"][: study.seeds]))
        for rows in store.windows("reflections", self.experiment.remembered, store.ends[-study.stale_lag :]):
            self.experiment.remember(rows)

    def window(self) -> Tables:
        experiment = self.experiment
        results = self.advance(experiment.minds(), experiment.thought)
        thoughts, reflections = experiment.feed(results.merged(experiment.needed))
        fed = reflections["fed"]
        named = deal(self.pool, self.study, experiment.seed, lambda engine, at: {"fed_atoms": engine.atoms_of(fed[at])})
        reflections |= named.merged()

        def tables() -> tuple[Columns, ...]:
            rest = as_rows(results.merged(name for name in results.parts[0] if name not in experiment.needed))
            return self.text.spell(thoughts | rest[0]), self.text.spell(reflections | rest[1])

        return tables

    def vitals(self, *tables: Columns) -> dict[str, list[float]]:
        return vitals(self.study, tables[0], tables[1], self.sound)

    def finish(self) -> None:
        if "observer" in self.study.conditions:
            write_spaces(self.pool, self.store, self.text, self.supplies.script, self.supplies.lens)
