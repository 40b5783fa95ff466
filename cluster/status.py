"""A run's progress, read from its folder alone."""

import json
import time
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from cluster.display import duration, plain
from engine.record import is_locked, window_file
from engine.store import Store


def status(folder: Path) -> RenderableType:
    store = Store(folder)
    study, ends = store.study, store.ends
    done = ends[-1] if ends else 0
    running = is_locked(folder, "writer")
    state = "finished" if done == study.thoughts else "running" if running else "stopped: run it again to resume"
    lines = [
        f"{folder}: {state}",
        f"{study.model}, {study.minds} minds ({', '.join(study.conditions)} × {study.seeds} seeds)",
        f"{done} of {study.thoughts} thoughts each",
    ]
    if (path := folder / "progress.json").exists():
        seconds = json.loads(path.read_bytes())["window_seconds"] / study.window
        lines[-1] += f", {seconds:.3g} s a thought ({study.minds / seconds:.3g} thoughts/s)"
        if done < study.thoughts:
            lines[-1] += f", {duration(seconds * (study.thoughts - done))} left"
    latest = Table(box=None, padding=(0, 2, 0, 0))
    if ends:
        lines.append(
            f"last commit {duration(time.time() - window_file(folder, 'reflections', done).stat().st_mtime)} ago\n"
        )
        latest.add_column("condition", style="bold")
        latest.add_column(f"thought {done - 1} of seed {study.first_seed}")
        (texts,) = store.windows("thoughts", ["text"], ends[-1:])
        for condition, rows in zip(study.conditions, texts["text"].reshape(-1, study.seeds, study.window), strict=True):
            latest.add_row(Text(condition), Text(plain(rows[0, -1]).strip()))
    return Group(*(Text(plain(line)) for line in lines), latest)
