"""mindloop from Python."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

_HOMES = {
    "run": "cluster.api",
    "load": "engine.arrays",
    "findings": "analysis.findings",
    "per_seed": "analysis.table",
    "MindloopError": "engine.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"mindloop has no {name!r}, only {', '.join(_HOMES)}")
    # Our packages come first for a moment, since a user's own script is often called analysis.py.
    sys.path.insert(0, ours := str(Path(__file__).parent))
    try:
        for package in ("actors", "analysis", "cluster", "engine"):  # they hold nothing, and lead later imports home
            import_module(package)
        return getattr(import_module(_HOMES[name]), name)
    finally:
        sys.path.remove(ours)
