"""What each mind is fed at a reflection: a pure function of what all minds have offered so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.errors import MindloopError, suggest
from engine.study import Study
from engine.vectors import Array, unit


class Feed(NamedTuple):
    """One condition's fed vectors [seeds, d], and where each came from."""

    vector: Array
    condition: Array  # whose offer or states; "baseline" for a placebo, "" for nothing
    seed: Array  # -1 for nothing
    thought: Array  # the reflection that made it; -1 for nothing and for a placebo

    def of(self, seeds: Array) -> "Feed":
        return Feed(*(part[seeds] for part in self))


@dataclass(frozen=True)
class History:
    """All that a condition may look at. Arrays are [conditions, seeds, d]."""

    study: Study
    thought: int
    offers: Sequence[Array]  # the last `stale_lag` + 1 reflections at most, this one last
    mean_state: Array
    placebo: Array  # [seeds, d]
    previous: Sequence[Feed]  # by condition: what the last reflection fed

    def row(self, condition: str) -> int:
        return self.study.conditions.index(condition)

    @property
    def next_seed(self) -> Array:
        return np.roll(np.arange(self.study.seeds), -1)

    def labelled(self, vector: Array, condition: str, thought: int) -> Feed:
        n, first = self.study.seeds, self.study.first_seed
        return Feed(vector, np.full(n, condition, object), np.arange(first, first + n), np.full(n, thought))

    def offer(self, condition: str, ago: int = 0) -> Feed:
        made = self.thought - ago * self.study.window
        return self.labelled(self.offers[-1 - ago][self.row(condition)], condition, made)


def nothing(seeds: int, width: int) -> Feed:
    return Feed(np.zeros((seeds, width), np.float32), np.full(seeds, "", object), *np.full((2, seeds), -1))


def observer(history: History, condition: str) -> Feed:
    return nothing(*history.mean_state.shape[1:])


def loop(history: History, condition: str) -> Feed:
    return history.offer(condition)


def yoked(history: History, condition: str) -> Feed:
    return history.offer("loop").of(history.next_seed)


def match(history: History, condition: str) -> Feed:
    # A treated mind also chooses among the plain match minds, so it equals its twin until treated.
    others = history.offer("match")
    cosine = history.offer(condition).vector @ others.vector.T
    np.fill_diagonal(cosine, -np.inf)
    return others.of(cosine.argmax(axis=1))


def stale(history: History, condition: str) -> Feed:
    return history.offer(condition, ago=min(history.study.stale_lag, len(history.offers) - 1))


def echo(history: History, condition: str) -> Feed:
    return history.labelled(unit(history.mean_state[history.row(condition)]), condition, history.thought)


def placebo(history: History, condition: str) -> Feed:
    return history.labelled(history.placebo, "baseline", -1)


def swap(history: History, condition: str, own: Feed, foreign: Feed) -> Feed:
    return foreign if history.thought == history.study.swap_at else own


def ablate(history: History, condition: str, own: Feed, foreign: Feed) -> Feed:
    return nothing(*own.vector.shape) if history.thought >= history.study.ablate_at else own


def clamp(history: History, condition: str, own: Feed, foreign: Feed) -> Feed:
    if history.thought == history.study.clamp_from:
        return foreign
    held = history.study.clamp_from < history.thought < history.study.clamp_until
    return history.previous[history.row(condition)] if held else own


SOURCES: dict[str, Callable[[History, str], Feed]] = {
    source.__name__: source for source in (observer, loop, yoked, match, stale, echo, placebo)
}
INTERVENTIONS: dict[str, Callable[[History, str, Feed, Feed], Feed]] = {
    intervention.__name__: intervention for intervention in (swap, ablate, clamp)
}


def parse(condition: str) -> tuple[str, str | None]:
    """A condition's source, and its intervention if it has one."""
    source, plus, intervention = (part.strip() for part in condition.lower().partition("+"))
    if not plus and source in INTERVENTIONS:
        return "loop", source
    if source not in SOURCES:
        raise MindloopError(f"unknown condition {source!r}: {suggest(source, SOURCES | INTERVENTIONS)}")
    if plus and intervention not in INTERVENTIONS:
        raise MindloopError(f"unknown intervention {intervention!r}: {suggest(intervention, INTERVENTIONS)}")
    return source, intervention or None


def spelt(condition: str) -> tuple[str, str]:
    """The two parts of a stored name, of whatever kind of condition. The second may be empty."""
    return ("loop", condition) if condition in INTERVENTIONS else condition.partition("+")[::2]


def canonical(condition: str) -> str:
    """The one spelling that is stored: `Loop + Clamp` is `clamp`."""
    source, intervention = parse(condition)
    return f"{source}+{intervention}".removeprefix("loop+") if intervention else source


def individual_parts(study: Study, self_models: Array) -> Array:
    """Self-models [conditions, seeds, ...] less the observers' mean at the same reflection."""
    return self_models - self_models[study.conditions.index("observer")].mean(axis=0)


def offers(study: Study, self_models: Array) -> Array:
    return unit(individual_parts(study, self_models) if study.individuated else self_models)


def feed(history: History) -> list[Feed]:
    """What is fed at this reflection, by condition."""
    feeds = []
    for condition in history.study.conditions:
        source, intervention = parse(condition)
        fed = SOURCES[source](history, condition)
        if intervention:
            foreign = SOURCES[source](history, source).of(history.next_seed)
            fed = INTERVENTIONS[intervention](history, condition, fed, foreign)
        feeds.append(fed)
    return feeds
