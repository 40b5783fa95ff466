"""Running a study, for the command line and for Python. Heavy imports wait until the cheap checks have passed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cluster.connect import connected
from cluster.display import Display
from cluster.folders import claimed
from cluster.hardware import Hardware, find_hardware
from engine import checks
from engine.record import read_record
from engine.settings import overlay, parse_pairs
from engine.study import Study

if TYPE_CHECKING:
    from cluster.launch import Launch, Lenses
    from cluster.session import Session
    from engine.model import Model


@contextmanager
def launched(
    study: Study, preset: str | None, folder: Path, model: "Model | None" = None, lenses: "Lenses | None" = None
) -> Iterator["Launch"]:
    """The study, checked and ready to run in a folder that is now ours."""
    checks.check(study)
    with claimed(folder, "study.json", ours=("lens.safetensors", "tuning.json", "survey.json")):
        stored = read_record(folder) if (folder / "study.json").exists() else None
        if stored:
            stored = replace(stored, study=checks.resumed(study, stored, folder))
        from engine.model import Model

        model = model or Model(study.model, stored.revision if stored else None)
        checks.resolve(study, model.shape)
        from cluster.launch import Launch

        yield Launch(study, preset, folder, stored, model, lenses)


def run_study(study: Study, preset: str | None, folder: Path, display: Display, hardware: Hardware | None) -> None:
    with launched(study, preset, folder) as launch:
        if launch.finished:
            display.say(f"{folder} is already finished; a larger `thoughts` would extend it")
            return
        verb = "resuming" if launch.stored else "starting"
        display.say(f"{verb} {study.minds} minds × {study.thoughts} thoughts of {study.model} in {folder}")
        with connected():
            from cluster.session import Session

            with Session(launch.model.text, launch.layout(hardware or find_hardware()), display) as session:
                launch.run(session)
        display.say(f"finished: {folder}")


def model_study(model: str, pairs: list[str], **settings: object) -> Study:
    """The settings of a command that takes a model rather than a study."""
    return Study(**overlay({}, {"model": model, **settings} | parse_pairs(pairs), Path.cwd()))


@contextmanager
def model_session(study: Study, model: "Model") -> Iterator["Session"]:
    study = checks.resolve(study, model.shape)
    _ = model.origin  # fetch the weights before Ray starts
    script = model.text.script(study)
    with connected():
        from cluster.layout import choose_layout
        from cluster.session import Session

        hardware = find_hardware()
        layout = choose_layout(replace(study, seeds=hardware.count), model.shape, script, hardware)
        with Session(model.text, layout, Display()) as session:
            yield session
