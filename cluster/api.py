"""Running a study from Python."""

from pathlib import Path
from typing import Any

from cluster import commands
from engine.errors import require
from engine.sources import LOADING


def run(
    study: Path | str,
    out: Path | str | None = None,
    *,
    parent: Path | str | None = None,
    at: int | None = None,
    **settings: Any,
) -> str:
    """As `mindloop run`: keywords are `--set`, and `parent` is `--from`. Returns the run's folder or URI."""
    require(not LOADING.get(), 'it starts a run when imported, so put that under `if __name__ == "__main__":`')
    changes = {key: str(value) if isinstance(value, Path) else value for key, value in settings.items()}
    return commands.run(str(study), changes, out, parent, at, None)
