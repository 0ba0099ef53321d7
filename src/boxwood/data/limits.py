"""The largest table that is taken. Each limit is checked before any work that grows with it."""

from boxwood.errors import BoxwoodError

MOST_ROWS = (1 << 30) - 1  # a sorted list's entry has 30 bits for the row
MOST_COLUMNS = 1 << 25
MOST_CLASSES = 100_000
MOST_CATEGORIES = 1 << 24
EXACT_INTEGERS = 2**53  # a float64 holds every whole number up to this


def check_limit(count: int, most: int, what: str, cure: str) -> None:
    """`what` is like "The table has {} rows"."""
    if count > most:
        before, _, after = what.rpartition("{}")
        raise BoxwoodError(f"{before}{count:,}{after}, and the limit is {most:,}. {cure}")
