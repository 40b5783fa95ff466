"""Whether a study's settings make sense together, with its model, and with a run that is already there."""

from dataclasses import replace
from pathlib import Path

from engine.architecture import Architecture
from engine.conditions import parse
from engine.errors import MindloopError, require
from engine.record import Record
from engine.study import Study
from engine.wordless import checks as wordless

MOST_MINDS = 200_000
LAYOUT = ("baseline_sampler", "dtype", "shards", "groups", "block")
TIMES = {"swap": ("swap_at",), "ablate": ("ablate_at",), "clamp": ("clamp_from", "clamp_until")}


def _check_condition(study: Study, condition: str) -> None:
    source, intervention = parse(condition)
    require(source != "yoked" or "loop" in study.conditions, "yoked is fed by loop minds: add loop to conditions")
    needs_donor = source in ("yoked", "match") or intervention in ("swap", "clamp")
    require(study.seeds > 1 or not needs_donor, f"{condition} is fed from another seed: set seeds to 2 or more")
    if not intervention:
        return
    require(source != "observer", f"{condition} changes nothing, as observers are not fed: choose another source")
    require(source in study.conditions, f"{condition} is judged against its twin: add {source} to conditions")
    for key in TIMES[intervention]:
        at = getattr(study, key)
        require(at % study.window == 0, f"{key} = {at} is not at a reflection: give a multiple of {study.window}")
        require(
            at < study.thoughts + (key == "clamp_until"),
            f"{key} = {at} is past the end of {study.thoughts} thoughts: lower it, or raise thoughts",
        )
    require(
        intervention != "clamp" or study.clamp_from < study.clamp_until,
        f"clamp_until = {study.clamp_until} is not after clamp_from = {study.clamp_from}: raise it",
    )


def _check_thoughts(study: Study) -> None:
    require(
        study.thoughts % study.window == 0,
        f"thoughts = {study.thoughts} does not end at a reflection: give a multiple of {study.window}",
    )
    for condition in study.conditions:
        _check_condition(study, condition)
    if study.individuated:
        remedy = "or set individuated = false"
        require("observer" in study.conditions, f"individuated offers need the observers' mean: add observer, {remedy}")
        require(study.seeds > 1, f"one observer is its own mean, so offers would be zero: raise seeds, {remedy}")
    require(study.skip_tokens < study.tokens, "skip_tokens leaves nothing to read: set it below tokens")


def check(study: Study) -> None:
    require(study.model, "the study names no model: add --set model=NAME, with a hub id or a folder")
    require(study.conditions, "conditions is empty: give at least one, or leave the key out")
    require(study.minds <= MOST_MINDS, f"{study.minds:,} minds are past the limit of {MOST_MINDS:,}: lower seeds")
    for condition in study.conditions:
        require(study.conditions.count(condition) == 1, f"{condition} is in conditions twice: keep one")
    (wordless.check if study.wordless else _check_thoughts)(study)
    for key in ("frame", "mark", "question", "forward_question"):
        require(getattr(study, key).strip(), f"{key} is empty: give some text, or leave the key out")
    require(
        study.groups == "auto" or study.groups <= study.seeds,
        f"groups = {study.groups} is more than seeds = {study.seeds}, and each needs a seed: lower it",
    )


def resolve(study: Study, shape: Architecture) -> Study:
    """The study with its read layer, checked against the model."""
    layer = round(study.depth * shape.blocks) if study.layer is None else study.layer
    require(
        1 <= layer < shape.blocks - 1,
        f"the read layer would be {layer}, and {study.model} needs one from 1 to {shape.blocks - 2}: "
        "change layer or depth",
    )
    for key in ("trace_layer", "entry_layer"):
        below = getattr(study, key)
        require(below == "tune" or below < layer, f"{key} = {below} is not below the read layer, {layer}: lower it")
    require(
        study.shards == "auto" or study.shards in shape.shard_counts,
        f"shards = {study.shards} does not divide {study.model}: choose from {', '.join(map(str, shape.shard_counts))}",
    )
    return replace(study, layer=layer, depth=study.depth if study.layer is None else layer / shape.blocks)


def left_open(study: Study) -> tuple[str, ...]:
    return tuple(key for key in (*study.kind.tunable, *LAYOUT) if study.settings.get(key) in ("auto", "tune"))


def resumed(asked: Study, stored: Record, folder: str) -> Study:
    """The stored study, perhaps longer. Anything else that differs is refused."""
    new, old, length = asked.settings, stored.study.settings, asked.kind.length
    require(asked.kind == stored.study.kind, f"{folder} holds a run of {stored.study.kind.name}: use another --out")
    new["layer"] = round(asked.depth * stored.blocks) if asked.layer is None else asked.layer
    free = {"depth"} | {key for key in left_open(asked) if key in stored.chosen or key in LAYOUT}
    if new[length] > old[length]:
        free.add(length)
    # Files may move, as a job's do at each submission. A model's and a lens's contents are compared once open.
    paths = {
        key for key in ("model", "lens", "lens_corpus") if Path(new[key]).is_absolute() and Path(old[key]).is_absolute()
    }
    free |= {key for key in paths if key != "lens_corpus" or Path(new[key]).name == Path(old[key]).name}
    if differences := [
        f"{key} = {old[key]!r}, not {new[key]!r}" for key in new if key not in free and new[key] != old[key]
    ]:
        raise MindloopError(
            f"{folder} holds a run with {'; '.join(differences)}: use the same settings, or another --out"
        )
    return replace(stored.study, model=asked.model, lens=asked.lens, **{length: new[length]})
