"""The actor that leads one model's work, and is the only writer of its rows."""

from collections.abc import Callable
from typing import Any

import ray

from actors.groups import Groups
from engine.checkpoint import Checkpoint
from engine.layout import Layout
from engine.progress import Snapshot


@ray.remote(num_cpus=0)
class Coordinator:
    def __init__(self, checkpoint: Checkpoint, layout: Layout, wait: float) -> None:
        self.pool = Groups(checkpoint, layout, wait, ray.get_runtime_context().current_actor)

    def do(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Run one of the engine's procedures, such as the run loop, on the pool."""
        return work(self.pool, *arguments)

    def heard(self, group: int, minds: float, tokens: list[int]) -> None:
        self.pool.heard(group, minds, tokens)

    def snapshot(self) -> Snapshot:
        return self.pool.progress.snapshot()
