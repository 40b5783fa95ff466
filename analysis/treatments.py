"""When an intervention acts, and how far it pulls a mind away from its twin."""

from analysis.cosines import cosine, mean
from analysis.minds import Minds
from engine.study import Study
from engine.vectors import Array

PARTS = {"self_model": "the self-model", "contents": "contents"}
TARGETS = {"foreign": "the foreign vector", "own": "its own last offer"}
PHASES = ("during", "after", "late")
AFTER = 5  # reflections


def _next_reflection(study: Study, thought: int) -> int:
    return thought + -thought % study.window


def ablated_from(study: Study) -> int:
    return _next_reflection(study, study.ablate_at)


def span(study: Study, intervention: str | None) -> range:
    """The thoughts that an intervention steers, whether or not the run has got that far."""
    if intervention == "swap":
        return range(study.swap_at, study.swap_at + study.window)
    if intervention == "clamp":
        return range(study.clamp_from, _next_reflection(study, study.clamp_until))
    return range(ablated_from(study), study.thoughts) if intervention == "ablate" else range(0)


def held(minds: Minds) -> range | None:
    """The thoughts under a foreign vector. None unless at least one window of them is done."""
    thoughts = span(minds.study, minds.intervention)
    begun = minds.intervention in ("swap", "clamp") and thoughts.start < minds["content"].shape[1]
    return thoughts if begun else None


def pull(minds: Minds, part: str, target: str) -> Array | None:
    """The cosine with the target, minus the twin's: by thought for contents, by reflection for the self-model."""
    if (thoughts := held(minds)) is None or minds.twin is None:
        return None
    onset = thoughts.start // minds.study.window - 1
    vector = minds["fed" if target == "foreign" else "offer"][:, onset, None]
    name = "content" if part == "contents" else "offer"
    return cosine(minds[name], vector) - cosine(minds.twin[name], vector)


def pull_by_window(minds: Minds, part: str, target: str) -> Array | None:
    pulled = pull(minds, part, target)
    return mean(minds.by_window(pulled)) if pulled is not None and part == "contents" else pulled


def pull_in_phase(minds: Minds, part: str, target: str, phase: str) -> Array | None:
    if (pulled := pull_by_window(minds, part, target)) is None:
        return None
    thoughts = span(minds.study, minds.intervention)
    start, release = thoughts.start // minds.study.window, thoughts.stop // minds.study.window
    bounds = {"during": (start, release), "after": (release, release + AFTER), "late": (release + AFTER, None)}
    return mean(pulled[:, slice(*bounds[phase])])
