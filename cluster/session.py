"""One model, loaded on the cluster, as the driver sees it."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors.coordinator import Coordinator
from actors.group import root_cause
from actors.shard import patience
from cluster.display import Display
from engine.errors import MindloopError
from engine.layout import Layout
from engine.pool import Pool
from engine.text import Text

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Session:
    """The weights load at the first piece of work, and stay until the session ends."""

    def __init__(self, text: Text, layout: Layout, display: Display) -> None:
        self.text, self.layout, self.display = text, layout, display
        self.coordinator: Any = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self.coordinator:
            ray.kill(self.coordinator)  # its populations and their resources go with it

    def do(
        self, work: Callable[Concatenate[Pool, Arguments], Result], *args: Arguments.args, **_: Arguments.kwargs
    ) -> Result:
        """Have the coordinator call `work` on its pool, and show how it goes."""
        if not self.coordinator:
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
            # One thread each for the work, the shards' reports, and our questions.
            actor = Coordinator.options(scheduling_strategy=here, max_concurrency=3)  # type: ignore[attr-defined]
            self.coordinator = actor.remote(self.text.checkpoint, self.layout, patience())
        call, finished = self.coordinator.do.remote(work, *args), False
        try:
            with self.display.watching():
                while not finished:
                    finished = bool(ray.wait([call], timeout=1)[0])
                    now = ray.get(self.coordinator.snapshot.remote(), timeout=patience())
                    self.display.update(now, self.text.decode(np.array([now.tokens]))[0])
            return ray.get(call)
        except RayError as error:
            if isinstance(cause := root_cause(error), MindloopError | OSError):
                raise cause from None
            if isinstance(error, RayTaskError):
                raise
            summary = str(error).strip().partition("\n")[0]
            raise MindloopError(f"the coordinator was lost ({summary}): run the same command to resume") from None
