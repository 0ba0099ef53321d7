"""Choosing a column's decimal mark, or its order of day and month. What the user said is never overruled."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from boxwood.data.dialect import UNKNOWN_DIALECT, Convention, FileDialect, ReadOptions
from boxwood.data.text.dates import are_dotted
from boxwood.data.text.parsed import Parsed, Reading
from boxwood.errors import BoxwoodError

_IN_WORDS = {".": "a decimal point", ",": "a decimal comma", "day": "the day first", "month": "the month first"}
_OPTIONS = {".": "--decimal .", ",": "--decimal ,", "day": "--day-first", "month": "--month-first"}


@dataclass(frozen=True)
class Clues:
    """Whatever can settle a convention, beside the column's own cells."""

    options: ReadOptions = ReadOptions()
    trained: FileDialect = UNKNOWN_DIALECT
    separator: str = ""  # of this table, if it has one
    # The columns that can be read in only one way, in the whole file. Finding them may take a pass over it.
    evidence: Callable[[], dict[str, Convention]] = dict
    earlier: dict[str, Convention] = field(default_factory=dict)  # how the file's earlier parts were read


def read_by_convention(parsed: Parsed, clues: Clues) -> Reading:
    """For a column that fits at least one convention."""
    if parsed.fitting == [""]:
        return parsed.reading("")
    name = parsed.column.name
    for stated in clues.options.conventions & set(parsed.parser.conventions):
        convention = next(own for own in parsed.parser.conventions if own == stated)
        _require(
            parsed, convention, f"{_OPTIONS[convention]} was given", f"leave the option out, or add --text {name!r}"
        )
        return parsed.reading(convention)
    if earlier := clues.earlier.get(name):
        _require(parsed, earlier, f"the rows above have {_IN_WORDS[earlier]}", _other_option(parsed, earlier))
    convention = earlier or (parsed.fitting[0] if len(parsed.fitting) == 1 else _settle(parsed, clues))
    clues.earlier[name] = convention
    remembered = _binding_convention(parsed, clues)
    if remembered in ("", convention):
        return parsed.reading(convention)
    if parsed.ambiguous().any():
        cited = parsed.misfits(remembered) if parsed.misfits(remembered).any() else parsed.ambiguous()
        raise BoxwoodError(
            f"Column {name!r} had {_IN_WORDS[remembered]} in training, but here it has {_IN_WORDS[convention]}: see "
            f"{parsed.column.cite(cited)}. Correct it, or {_other_option(parsed, remembered)}."
        )
    notice = f"Column {name!r} had {_IN_WORDS[remembered]} in training. Here it can only have {_IN_WORDS[convention]}."
    return replace(parsed.reading(convention), notices=(notice,))


def _other_option(parsed: Parsed, convention: Convention) -> str:
    [other] = set(parsed.parser.conventions) - {convention}
    return f"if the whole column has {_IN_WORDS[other]}, add {_OPTIONS[other]}"


def _require(parsed: Parsed, convention: Convention, reason: str, cure: str) -> None:
    if convention not in parsed.fitting:
        raise BoxwoodError(
            f"In column {parsed.column.name!r}, {parsed.column.cite(parsed.misfits(convention))} does not have "
            f"{_IN_WORDS[convention]}, but {reason}. Correct it, or {cure}."
        )


def _binding_convention(parsed: Parsed, clues: Clues) -> Convention:
    """That of training. A file with another separator comes from another locale, so its decimal mark may differ."""
    remembered = clues.trained.notation(parsed.column.name).convention
    if remembered not in parsed.parser.conventions or clues.trained.separator is None:
        return ""
    return remembered if remembered in ("day", "month") or clues.trained.separator == clues.separator else ""


def _settle(parsed: Parsed, clues: Clues) -> Convention:
    """For a column whose cells fit both conventions, with different values."""
    name, both, evidence = parsed.column.name, set(parsed.fitting), clues.evidence()
    remembered, usual = {clues.trained.notation(name).convention} & both, _usual(parsed, clues.separator)
    if binding := _binding_convention(parsed, clues):
        has_changed = any(
            own in both and own != binding == clues.trained.notation(other).convention
            for other, own in evidence.items()
        )
        if has_changed and name not in evidence:
            raise _left_open(parsed)
        return binding
    if name in evidence:  # from another part of the file
        return evidence[name]
    # Between commas, a decimal comma needs quotes, so a file rarely keeps it when its separator changes to that.
    is_doubtful = remembered == {","} and usual == {"."} and clues.separator == "," and clues.trained.separator
    witnesses: list[set[Convention]] = [usual if "day" in both else set(), set(evidence.values())]
    if not is_doubtful:
        witnesses += [remembered, {own.convention for own in clues.trained.columns.values()}, usual]
    for witness in witnesses:
        if len(agreed := witness & both) == 1:
            return agreed.pop()
    raise _left_open(parsed)


def _usual(parsed: Parsed, separator: str) -> set[Convention]:
    words = parsed.column.present
    if "day" in parsed.fitting:
        return {"day"} if are_dotted(words) else set()
    return set() if separator == ";" or words.str.contains(",", literal=True).any() else {"."}


def _left_open(parsed: Parsed) -> BoxwoodError:
    name, example = parsed.column.name, parsed.column.words.filter(parsed.ambiguous())[0]
    if "." in parsed.fitting:
        return BoxwoodError(
            f"In column {name!r}, {example!r} could have a decimal mark or a thousands separator. Say which mark is "
            "the decimal one: --decimal . or --decimal , (decimal= in Python)."
        )
    return BoxwoodError(
        f"In column {name!r}, {example!r} could start with the day or the month. Say which: --day-first or "
        "--month-first (day_first= in Python)."
    )
