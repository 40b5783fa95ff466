"""Where results go."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import MindloopError
from engine.record import locked


def lasting(path: Path) -> Path:
    """The absolute path. Ray deletes a job's working folder, so from there a path counts from ~/mindloop."""
    here, path = Path.cwd().resolve(), path.expanduser().resolve()
    if "runtime_resources" in here.parts and path.is_relative_to(here):
        return Path.home() / "mindloop" / path.relative_to(here)
    return path


@contextmanager
def claimed(folder: Path, mark: str, ours: tuple[str, ...] = ()) -> Iterator[None]:
    """Be the only command at work in `folder`, which must be new, empty, or known as ours by the file `mark`."""
    if folder.is_file():
        raise MindloopError(f"{folder} is a file: give a folder as --out")
    new = not folder.exists()
    others = [] if new else [name for name in os.listdir(folder) if not name.startswith(".") and name not in ours]  # noqa: PTH208
    if others and mark not in others:
        raise MindloopError(f"{folder} holds other files, such as {others[0]}: choose a new or empty folder as --out")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder, "command", wait=0):
        try:
            yield
        finally:
            if new and {path.name for path in folder.iterdir()} == {".command.lock"}:  # refused: leave no trace
                (folder / ".command.lock").unlink()
                folder.rmdir()
