"""What the run loop needs of an experiment."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from engine import shares
from engine.checkpoint import Checkpoint
from engine.pool import Pool
from engine.script import Script
from engine.store import Store
from engine.text import Text
from engine.vectors import Array, Columns

Tables = Callable[[], tuple[Columns, ...]]  # a window's rows. The writer calls it, while the next window runs.


@dataclass(frozen=True)
class Supplies:
    """What the command hands to the coordinator."""

    checkpoint: Checkpoint
    script: Script
    lens: Array
    drawn: Array | None = None  # the baseline's tokens, if vLLM drew them


class Course(ABC):
    """A run under way. Making one takes it to its last committed window."""

    stage: str

    def __init__(self, pool: Pool, store: Store, supplies: Supplies) -> None:
        self.pool, self.store, self.study, self.supplies = pool, store, store.study, supplies
        self.text = Text(supplies.checkpoint)
        if not store.has_baseline:
            store.write_baseline(*self.baseline())
        self.units = store.units()
        self.resume()

    def advance(self, minds: Columns, moment: int) -> shares.Results:
        return shares.advance(self.pool, self.study, minds, moment, self.units)

    @abstractmethod
    def baseline(self) -> tuple[Columns, Columns]:
        """Its rows, and its units."""

    @abstractmethod
    def resume(self) -> None: ...

    @abstractmethod
    def window(self) -> Tables: ...

    @abstractmethod
    def vitals(self, *tables: Columns) -> dict[str, list[float]]:
        """Figures by condition, that show whether the science still looks sane."""

    def finish(self) -> None:  # noqa: B027
        """Whatever follows the last window."""
