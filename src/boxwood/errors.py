"""What Boxwood raises and warns with."""

import difflib
import warnings
from collections.abc import Iterable


class BoxwoodError(ValueError):
    """The input cannot be used. The message names the cause and, where there is one, the cure."""


class ModelFileError(BoxwoodError):
    """A file is not a whole, valid model that this version can open."""


class BoxwoodWarning(UserWarning):
    """A notice about the data: there is an answer, and the user should know how it came about."""


def notify(message: str) -> None:
    warnings.warn(message, BoxwoodWarning, stacklevel=3)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], most: int = 8) -> str:
    shown = [repr(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def suggestion(wanted: object, known: Iterable[object]) -> str:
    """A sentence that helps someone who asked for a name that does not exist."""
    names = list(known)
    by_text = {str(name).casefold(): name for name in names}
    close = difflib.get_close_matches(str(wanted).casefold(), by_text, n=1)
    return f"Did you mean {by_text[close[0]]!r}?" if close else f"There are: {listed(names, 20)}."
