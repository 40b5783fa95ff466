"""What a study takes from the user's own files and words, read and checked before any weights load."""

import hashlib
from pathlib import Path

from engine.concepts import read_concepts
from engine.files import atomic
from engine.model import Model
from engine.script import Script
from engine.sources import read_sources
from engine.study import Study


class OwnFiles:
    def __init__(self, study: Study, model: Model, script: Script) -> None:
        self.concepts, self.sources = read_concepts(study, model.text, script, model.shape.width), read_sources(study)

    def try_sources(self) -> None:
        """This runs the user's code."""
        for source in dict.fromkeys(self.sources.values()):
            source.load()

    @property
    def digests(self) -> dict[str, str]:
        """By file name. Two files of one name share a digest."""
        files = [(source.path, source.text.encode()) for source in self.sources.values()]
        files += [(each.value, vector.tobytes()) for each, vector in self.concepts.items() if each.form == "vector"]
        joined: dict[str, bytes] = {}
        for path, contents in dict(files).items():
            joined[Path(path).name] = joined.get(Path(path).name, b"") + contents
        return {name: hashlib.sha256(contents).hexdigest() for name, contents in joined.items()}

    def keep(self, folder: Path) -> None:
        for condition, source in self.sources.items():
            with atomic(folder / "sources" / f"{condition}.py") as (draft,):
                draft.write_text(source.text, encoding="utf-8")
