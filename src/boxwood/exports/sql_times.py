"""Reading a column of dates, months, times or durations in SQL, whether the database holds it typed or as text."""

from boxwood.data.schema import ColumnKind, Schema
from boxwood.data.text.dates import MONTH_NUMBERS
from boxwood.exports.sql_cells import DIGIT, Cell, Step
from boxwood.exports.sql_values import missing_steps, stated_missing_words

YEAR = DIGIT * 4
ISO_MONTH = f"{YEAR}-[01]{DIGIT}"
ISO_DAY = f"{ISO_MONTH}-[0-3]{DIGIT}"


def read_moment(cell: Cell, schema: Schema, index: int) -> str:
    """In UTC. The database is given only ISO text, since it would read 03/04/2026 by its session's settings."""
    dialect = cell.dialect
    column = schema.column(index)
    typed = dialect.utc_timestamp.format(cell.raw)
    if column.is_zone_aware and dialect.name == "mysql":
        # No expression tells a TIMESTAMP, which MySQL shows in the session's zone, from a DATETIME.
        microseconds = f"UNIX_TIMESTAMP({cell.raw}) * 1000000"
        typed = f"TIMESTAMPADD(MICROSECOND, {microseconds}, TIMESTAMP '1970-01-01 00:00:00')"
    layouts = _other_layouts(cell, schema, index)
    is_as_typed = not (layouts or stated_missing_words(schema, index))
    if dialect.name == "mysql" and is_as_typed:  # short, as each test repeats it
        return typed
    steps = [(cell.is_typed, typed), *missing_steps(cell, schema, index)]
    steps += [(condition, _midnight(cell, iso)) for condition, iso in layouts]
    text = cell.trimmed
    misfits = ["*[ap]m", "*[AP]M", "*[ap].m."]
    if dialect.name != "sqlite":  # the others may drop an offset without a word
        misfits += [f"{ISO_DAY}*[-+][1-9]*", f"{ISO_DAY}*[-+]0[1-9]*"]
    is_iso = f"{cell.matches(text, f'{ISO_DAY}*')} AND NOT {cell.matches(text, *misfits)}"
    error = cell.error(dialect.timestamp)
    if dialect.name == "sqlite":
        # All its dates are text, so the usual layouts come first. `typed` is NULL for what it cannot read.
        read = f"COALESCE({typed}, {error})"
        day = (cell.matches(cell.raw, ISO_DAY), _midnight(cell, cell.raw))
        moment = (cell.matches(cell.raw, f"{ISO_DAY}?{DIGIT * 2}:{DIGIT * 2}:*{DIGIT}"), read)
        return cell.case([day, moment, *steps[1:], (f"{cell.is_typed} OR {is_iso}", read)], error)
    return cell.case([*steps, (is_iso, dialect.utc_timestamp.format(text))], error)


def _other_layouts(cell: Cell, schema: Schema, index: int) -> list[Step]:
    """For each layout that training suggests, the condition that the text has it, and the day as ISO text."""
    text = cell.trimmed
    order = schema.notation(index).convention
    layouts = []
    if schema.column(index).kind == ColumnKind.MONTH:
        layouts.append((cell.matches(text, ISO_MONTH), cell.joined(text, "'-01'")))
        numbers = {name: number for name, number in MONTH_NUMBERS.items() if len(name) == 3}
        name = cell.part(cell.lowered, 1, 3)
        choices = " ".join(f"WHEN '{own}' THEN '-{number:02}-01'" for own, number in numbers.items())
        is_named = f"{cell.matches(text, f'???[- ]{YEAR}')} AND {cell.is_in(name, numbers)}"
        layouts.append((is_named, cell.joined(cell.part(text, 5, 4), f"CASE {name} {choices} END")))
    if order in ("day", "month"):
        first = cell.part(text, 1, 2)
        second = cell.part(text, 4, 2)
        day, month = (first, second) if order == "day" else (second, first)
        has_layout = cell.matches(text, f"{DIGIT * 2}[-/.]{DIGIT * 2}[-/.]{YEAR}")
        iso = cell.joined(cell.part(text, 7, 4), "'-'", month, "'-'", day)
        layouts.append((f"{has_layout} AND {month} BETWEEN '01' AND '12'", iso))
    return layouts


def _midnight(cell: Cell, iso_day: str) -> str:
    """As `utc_timestamp` gives it, which would repeat the text several times."""
    name = cell.dialect.name
    if name == "sqlite":
        return cell.joined(iso_day, "' 00:00:00.000000'")
    if name in ("postgres", "duckdb"):
        return f"CAST({iso_day} AS TIMESTAMP)"
    return cell.dialect.utc_timestamp.format(iso_day)


def read_seconds(cell: Cell, schema: Schema, index: int) -> str:
    """Of a time of day or a duration: a TIME, an INTERVAL, text, or a number of seconds."""
    dialect = cell.dialect
    text = f"LOWER({dialect.trim.format(dialect.time_text.format(cell.raw) if dialect.time_text else cell.text)})"
    steps = missing_steps(cell, schema, index)
    if dialect.typed_seconds:
        condition, seconds = dialect.typed_seconds
        steps.insert(0, (condition.format(cell.raw), seconds.format(cell.raw)))
    steps.append((f"NOT {cell.matches(text, '*[^-+.0-9e]*')}", cell.as_double(text)))
    clock = _Clock(cell, text)
    if schema.column(index).kind == ColumnKind.TIME:
        steps.append(clock.of_twelve_hours())
    steps.append(clock.of_any_hours())
    if schema.column(index).kind == ColumnKind.DURATION:
        steps += clock.with_days()
    return cell.case(steps, cell.error(dialect.double))


class _Clock:
    """Each step has the condition that text is in one form, and its seconds."""

    ENDINGS = (f":[0-5]{DIGIT}", f":[0-5]{DIGIT}:[0-5]{DIGIT}", f":[0-5]{DIGIT}:[0-5]{DIGIT}.*{DIGIT}")

    def __init__(self, cell: Cell, text: str) -> None:
        self.cell = cell
        self.dialect = cell.dialect
        self.text = text

    def of_any_hours(self) -> Step:
        """17:05 and -26:30:00.5."""
        cell = self.cell
        text = self.text
        fits = cell.matches(text, *(f"*{DIGIT}{ending}" for ending in self.ENDINGS))
        misfits = cell.matches(text, "[^-0-9]*", "?*[^0-9:.]*", "*:*:*:*", "*.*[.:]*")
        sign = f"CASE WHEN {cell.matches(text, '-*')} THEN -1 ELSE 1 END"
        hours = f"ABS({self._before(text, ':')})"
        return f"{fits} AND NOT {misfits}", f"{sign} * {self._seconds(hours, text)}"

    def of_twelve_hours(self) -> Step:
        """5:05 PM."""
        cell = self.cell
        text = cell.replaced(self.text, {" ": ""})
        forms = [f"{hour}{ending}[ap]m" for hour in (DIGIT, f"[01]{DIGIT}") for ending in self.ENDINGS[:2]]
        hour = f"CAST({self._before(text, ':')} AS {self.dialect.integer})"
        half = f"CASE WHEN {cell.matches(text, '*pm')} THEN 12 ELSE 0 END"
        hours = f"({self.dialect.modulo.format(hour, 12)} + {half})"
        return cell.matches(text, *forms), self._seconds(hours, cell.replaced(text, {"am": "", "pm": ""}))

    def with_days(self) -> list[Step]:
        """3 days; 1 day, 2:30:00; -1 days +23:00:00."""
        cell = self.cell
        text = self.text
        starts_with_days = f"{cell.matches(text, f'*{DIGIT} day*')} AND NOT {cell.matches(text, '*[^-0-9]* day*')}"
        days = self._before(text, " ")
        fits = cell.matches(text, *(f"*{DIGIT}{ending}" for ending in self.ENDINGS))
        misfits = cell.matches(text, "*day*-*", f"*{DIGIT * 3}:*", "*:*[^0-9:.]*")
        hour = self.dialect.to_double(self.cell.part(text, f"{self._place(text, ':')} - 2", 2))
        return [
            (f"{starts_with_days} AND {cell.matches(text, '*day', '*days')}", f"{days} * 86400"),
            (f"{starts_with_days} AND {fits} AND NOT {misfits}", self._seconds(f"({days} * 24 + {hour})", text)),
        ]

    def _seconds(self, hours: str, text: str) -> str:
        dialect = self.dialect
        colon = self._place(text, ":")
        minutes = dialect.to_double(self.cell.part(text, f"{colon} + 1", 2))
        seconds = dialect.to_double(self.cell.joined("'0'", self.cell.part(text, f"{colon} + 4", 20)))
        # Whole microseconds, divided once, are the very float that `predict` has.
        microseconds = dialect.round.format(f"({hours} * 3600 + {minutes} * 60 + {seconds}) * 1e6")
        return f"{microseconds} / 1e6"

    def _before(self, text: str, mark: str) -> str:
        return self.dialect.to_double(self.cell.part(text, 1, f"{self._place(text, mark)} - 1"))

    def _place(self, text: str, mark: str) -> str:
        return self.dialect.position.format(text, self.dialect.literal(mark))
