"""The ways in which a command fails, each with its exit status."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class SwarmtagError(Exception):
    """A failure whose message is all that the user needs: it is shown with no traceback."""

    exit_status: int
    result: Any = None  # of the work that was finished all the same

    def after(self, result: object) -> "SwarmtagError":
        self.result = result
        return self


class SwarmtagWarning(UserWarning):
    """The work goes on, but may not be what the user meant."""


class CheckError(SwarmtagError):
    """The work was done, but its result fell short of what was asked."""

    exit_status = 1


class InputError(SwarmtagError):
    """A mistake of the user's. The message names the cause and the mend."""

    exit_status = 2


class RunError(SwarmtagError):
    """A run that broke, which must never pass for a lost match."""

    exit_status = 3


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that names the known word nearest to `wrong`, or else all of them."""
    known = list(known)
    if nearest := get_close_matches(wrong.lower(), known, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(known)}."


def printable(text: str) -> str:
    """What a board, a model or a file's name says must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
