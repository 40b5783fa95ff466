"""The one error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class MindloopError(Exception):
    """A fault that the user can mend. Its message is one line: the cause, then the remedy."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for a misspelt name."""
    names = list(known)
    near = get_close_matches(word.lower(), names, n=1)
    return f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(names)}"
