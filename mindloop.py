"""mindloop from Python."""

from engine.arrays import load
from engine.errors import MindloopError

__all__ = ["MindloopError", "load"]
