"""How each database spells names, values and conversions, and what it cannot hold.

No spelling here depends on a session's settings. In a template, `{0}` stands for a column or a value.
"""

import math
import re
import unicodedata
from dataclasses import dataclass

from sqlglot import exp

from boxwood.data.schema import Value
from boxwood.errors import BoxwoodError, suggestion

# Ways to compute each column's reading once for a row. The query's columns are the table's own and {added}.
LATERAL = "SELECT\n  {alias}.*,\n  {added}\nFROM {table}\n%s (\n  SELECT\n    {readings}%s\n) AS boxwood_readings\n"
SUBQUERY = (
    "SELECT\n  * %s ({names}),\n  {added}\nFROM (\n  SELECT\n    *,\n    {readings}\n  FROM {table}\n) AS {alias}\n"
)


@dataclass(frozen=True, kw_only=True)
class Dialect:
    name: str
    title: str
    double: str = "DOUBLE"
    integer: str = "INT"
    big_integer: str = "BIGINT"
    nan_to_null: str | None = None  # None where the database has no NaN
    casts_booleans_to_double: bool = True
    # The whole query, with each column read once. None where the database has no way to leave a reading out of `*`.
    query_with_readings: str | None = None
    # For a column of any type: whether it holds text, and its value as text.
    is_text: str
    text: str
    padding: str = " \t\n\r\u00a0"  # the characters that `trim` removes
    trim: str
    lowers_unicode: bool = True  # or else LOWER changes only A to Z
    concat: str = "({0} || {1})"
    position: str = "INSTR({0}, {1})"  # of {1} in {0}
    substring: str = "SUBSTR"
    regex_match: str | None  # of the text {0} and the pattern {1}
    whole_number: str = "CAST({0} AS DECIMAL(38, 0))"
    without_last_zeros: str = "RTRIM({0}, '0')"
    # For a database whose CAST lets text through that is no number: a test for one, and an error with the message {0}.
    is_number: str | None = None
    error: str = "{0}"
    # Times and durations: their text, if not `text`; and a condition on the column's type, with that type's seconds.
    time_text: str | None = None
    typed_seconds: tuple[str, str] | None = None
    # Text compares exactly, whatever its collation, once these are applied to the column and to each category.
    exact_text: str = "{0}"
    category: str = "{0}"
    # A date or timestamp column in UTC, and the ISO text of a time in UTC as a value to compare with that.
    utc_timestamp: str
    timestamp: str = "TIMESTAMP"  # the type of both
    timestamp_literal: str = "CAST('{0}' AS TIMESTAMP)"
    round: str = "ROUND({0}, 0)"
    greatest: str | None = "GREATEST({0}, {1})"
    modulo: str = "MOD({0}, {1})"
    # Item {1}, from 0, of the list {0}: for engines that would compute a CASE's operand again for each WHEN.
    list_item: str | None = None
    max_case_nesting: float = math.inf
    max_name_length: float = math.inf
    max_query_length: int = 200_000_000

    def identifier(self, name: str) -> str:
        """Of a column, a table or a schema."""
        _refuse_nul(name)
        if len(name) > self.max_name_length:
            raise BoxwoodError(
                f"{self.title} allows names of {self.max_name_length} characters, and {name!r} is longer. Shorten it."
            )
        if self.name == "spark" and "${" in name:
            raise BoxwoodError(f"Spark would take the '${{' in the name {name!r} for a variable. Rename it.")
        if self.name == "bigquery" and re.search(r"[`\\\n\r]", name):
            raise BoxwoodError(f"BigQuery cannot have a column or table named {name!r}. Rename it.")
        # SQLite would take an absent column in double quotes for text, and answer without a word.
        quoting = "mysql" if self.name == "sqlite" else self.name
        return exp.to_identifier(name, quoted=True).sql(quoting)

    def legal_column_name(self, name: str) -> str:
        """With an underscore for each character that a column's name cannot have, even in quotes."""
        if self.name != "bigquery":
            return name
        return "".join(character if _suits_bigquery(character) else "_" for character in name)

    def name_key(self, name: str) -> bytes:
        """The database takes names with equal keys for one column."""
        if self.name == "postgres":
            return name.encode()[:63]
        return name.encode() if self.name == "snowflake" else name.encode().lower()

    def literal(self, value: Value) -> str:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, bool):
            return str(int(value)) if self.name == "tsql" else str(value).upper()
        return str(value) if isinstance(value, int) else number(value)

    def exact_literal(self, text: str) -> str:
        """To compare with `exact_text`."""
        return self.category.format(self._text(text))

    def to_double(self, sql: str) -> str:
        return f"CAST({sql} AS {self.double})"

    def _text(self, text: str) -> str:
        _refuse_nul(text)
        if self.name == "mysql" and not (text and text.isascii() and text.isprintable() and "\\" not in text):
            # The connection's character set, NO_BACKSLASH_ESCAPES and EMPTY_STRING_IS_NULL leave hexadecimal alone.
            return f"_utf8mb4 X'{text.encode().hex().upper()}'"
        if self.name == "postgres" and "\\" in text:
            # E'' reads backslashes one way, whatever standard_conforming_strings is.
            return "E" + self._quoted(text.replace("\\", "\\\\"))
        if self.name == "spark":
            # Spark substitutes ${...} even in quotes, and escapedStringLiterals changes what every escape means.
            parts = self._with_character_codes(text, r"['\\\x01-\x1f]|\$(?=\{)", "CHR")
            return parts[0] if len(parts) == 1 else f"CONCAT({', '.join(parts)})"
        if self.name == "tsql":
            # A backslash before a line break continues the line, and sqlcmd substitutes $(...).
            return " + ".join(self._with_character_codes(text, r"[\r\n]|\$(?=\()", "NCHAR"))
        return self._quoted(text)

    def _with_character_codes(self, text: str, unsafe: str, function: str) -> list[str]:
        """Parts to concatenate, in which each character that matches `unsafe` is a call of `function`."""
        parts = []
        for position, part in enumerate(re.split(f"({unsafe})", text)):
            if position % 2:
                parts.append(f"{function}({ord(part)})")
            elif part:
                parts.append(self._quoted(part))
        return parts or [self._quoted("")]

    def _quoted(self, text: str) -> str:
        quoted = exp.Literal.string(text).sql(self.name)
        return f"N{quoted}" if self.name == "tsql" else quoted


_DIALECTS = (
    Dialect(
        name="postgres",
        title="PostgreSQL",
        double="DOUBLE PRECISION",
        nan_to_null="NULLIF({0}, CAST('NaN' AS DOUBLE PRECISION))",
        casts_booleans_to_double=False,
        query_with_readings=LATERAL % ("CROSS JOIN LATERAL", "\n  OFFSET 0"),  # which keeps them from being inlined
        is_text="PG_TYPEOF(COALESCE({0}, NULL)) IN ('text'::REGTYPE, 'varchar'::REGTYPE, 'bpchar'::REGTYPE)",
        text='(CAST({0} AS TEXT) COLLATE "C")',
        padding=" \t\n\r",  # not every server's encoding has a no-break space
        trim=r"BTRIM({0}, E' \t\n\r')",
        lowers_unicode=False,
        position="STRPOS({0}, {1})",
        regex_match="({0} ~ {1})",
        typed_seconds=(
            "PG_TYPEOF(COALESCE({0}, NULL)) IN ('interval'::REGTYPE, 'time'::REGTYPE)",
            "CAST(EXTRACT(EPOCH FROM CAST(CAST({0} AS TEXT) AS INTERVAL)) AS DOUBLE PRECISION)",
        ),
        utc_timestamp=(
            "CASE WHEN PG_TYPEOF(COALESCE({0}, NULL)) = 'timestamptz'::REGTYPE"  # COALESCE unwraps a domain
            " THEN CAST({0} AS TIMESTAMPTZ) AT TIME ZONE 'UTC' ELSE CAST({0} AS TIMESTAMP) END"
        ),
        round="ROUND({0})",
    ),
    Dialect(
        name="duckdb",
        title="DuckDB",
        nan_to_null="NULLIF({0}, CAST('NaN' AS DOUBLE))",
        query_with_readings=SUBQUERY % "EXCLUDE",
        is_text="REGEXP_MATCHES(TYPEOF({0}), '^(VARCHAR|ENUM)')",
        text="CAST({0} AS VARCHAR)",
        trim="TRIM({0}, CONCAT(' ', CHR(9), CHR(10), CHR(13), CHR(160)))",
        regex_match="REGEXP_MATCHES({0}, {1})",
        typed_seconds=("TYPEOF({0}) IN ('INTERVAL', 'TIME')", "EPOCH_US(CAST(CAST({0} AS VARCHAR) AS INTERVAL)) / 1e6"),
        exact_text='{0} COLLATE "C"',
        utc_timestamp=(
            "CASE WHEN TYPEOF({0}) LIKE 'TIMESTAMP%ZONE' OR TYPEOF({0}) LIKE 'TIMESTAMPTZ%'"
            " THEN MAKE_TIMESTAMP(EPOCH_US(CAST({0} AS TIMESTAMPTZ))) ELSE CAST({0} AS TIMESTAMP) END"
        ),
        list_item="[{0}][{1} + 1]",
    ),
    Dialect(
        name="sqlite",
        title="SQLite",
        double="REAL",
        is_text="TYPEOF({0}) = 'text'",
        text="CAST({0} AS TEXT)",
        trim="TRIM({0}, CHAR(32, 9, 10, 13, 160))",
        lowers_unicode=False,
        regex_match=None,
        whole_number="CAST({0} AS INTEGER)",
        is_number="CAST({0} AS NUMERIC) = {0}",  # the comparison converts only text that is wholly a number
        error="JSON_EXTRACT('0', {0})",  # the message is no JSON path
        typed_seconds=("TYPEOF({0}) <> 'text'", "CAST({0} AS REAL)"),
        exact_text="{0} COLLATE BINARY",
        timestamp="TEXT",
        # DATETIME applies the text's offset but rounds to milliseconds, so the fraction is set aside and put back.
        utc_timestamp=(
            "CASE WHEN SUBSTR({0}, 20, 1) = '.'"
            " THEN DATETIME(SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 21), '0123456789'))"
            " || SUBSTR(PRINTF('%.9f', SUBSTR({0}, 20)), 2, 7)"
            " ELSE DATETIME({0}) || '.000000' END"
        ),
        timestamp_literal="'{0}'",
        greatest="MAX({0}, {1})",
        modulo="({0} % {1})",
    ),
    Dialect(
        name="mysql",
        title="MySQL",
        integer="SIGNED",
        big_integer="SIGNED",
        is_text="CHARSET({0}) <> 'binary'",
        text="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_bin",
        padding=" ",
        trim="TRIM({0})",
        concat="CONCAT({0}, {1})",
        regex_match="({0} REGEXP {1})",
        without_last_zeros="TRIM(TRAILING '0' FROM {0})",
        is_number="{0} REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)? *$'",
        error="EXP(1000 + LENGTH({0}))",  # an overflow, since only a stored program can signal an error
        exact_text="CAST({0} AS BINARY)",
        timestamp="DATETIME(6)",
        utc_timestamp="CAST({0} AS DATETIME(6))",
        timestamp_literal="CAST('{0}' AS DATETIME(6))",
        max_name_length=255,  # of an alias, which is cut short past this
    ),
    Dialect(
        name="bigquery",
        title="BigQuery",
        double="FLOAT64",
        nan_to_null="IF(IS_NAN({0}), NULL, {0})",
        casts_booleans_to_double=False,
        query_with_readings=SUBQUERY % "EXCEPT",
        # Only a string's literal starts with a quote.
        is_text="NOT REGEXP_CONTAINS(FORMAT('%T', {0}), '^[-A-Za-z0-9]')",
        text="COLLATE(CAST({0} AS STRING), '')",
        trim=r"TRIM({0}, ' \t\n\r\u00a0')",
        regex_match="REGEXP_CONTAINS({0}, {1})",
        whole_number="CAST({0} AS NUMERIC)",
        typed_seconds=(  # an INTERVAL's text is Y-M D H:M:S
            "REGEXP_CONTAINS(CAST({0} AS STRING), '^0-0 ')",
            "TIMESTAMP_DIFF(TIMESTAMP_SECONDS(0) + CAST(CAST({0} AS STRING) AS INTERVAL), TIMESTAMP_SECONDS(0),"
            " MICROSECOND) / 1e6",
        ),
        timestamp="DATETIME",
        # As JSON, a TIMESTAMP is always in UTC. A CAST would use the session's @@time_zone.
        utc_timestamp="CAST(RTRIM(JSON_VALUE(TO_JSON_STRING({0}), '$'), 'Z') AS DATETIME)",
        timestamp_literal="CAST('{0}' AS DATETIME)",
        max_name_length=300,
        max_query_length=1_024_000,
    ),
    Dialect(
        name="snowflake",
        title="Snowflake",
        nan_to_null="NULLIF({0}, CAST('NaN' AS DOUBLE))",
        casts_booleans_to_double=False,
        query_with_readings=SUBQUERY % "EXCLUDE",
        is_text="IS_VARCHAR(TO_VARIANT({0}))",
        text="COLLATE(CAST({0} AS VARCHAR), '')",
        trim=r"TRIM({0}, ' \t\n\r\u00a0')",
        position="CHARINDEX({1}, {0})",
        regex_match="REGEXP_LIKE({0}, {1})",
        # A CAST would follow the session's TIME_OUTPUT_FORMAT.
        time_text=(
            "COALESCE(TO_VARCHAR(AS_TIME(TO_VARIANT({0})), 'HH24:MI:SS.FF6'), COLLATE(CAST({0} AS VARCHAR), ''))"
        ),
        timestamp="BIGINT",
        # DATEADD makes a DATE a TIMESTAMP_NTZ, and leaves each kind of timestamp as it is.
        utc_timestamp="DATE_PART(EPOCH_MICROSECOND, DATEADD(MICROSECOND, 0, {0}))",
        timestamp_literal="DATE_PART(EPOCH_MICROSECOND, CAST('{0}' AS TIMESTAMP_NTZ))",
        max_name_length=255,
    ),
    Dialect(
        name="spark",
        title="Spark",
        nan_to_null="NULLIF({0}, CAST('NaN' AS DOUBLE))",
        query_with_readings=(
            "SELECT\n  {alias}.*,\n  {added}\nFROM {table}\n"
            "LATERAL VIEW INLINE(ARRAY(STRUCT(\n    {readings}\n))) boxwood_readings AS {names}\n"
        ),
        is_text="TYPEOF({0}) RLIKE '^(string|varchar|char)'",
        text="CAST({0} AS STRING)",
        trim="BTRIM({0}, CONCAT(' ', CHR(9), CHR(10), CHR(13), CHR(160)))",
        regex_match="({0} RLIKE {1})",
        without_last_zeros="TRIM(TRAILING '0' FROM {0})",
        is_number="TRY_CAST({0} AS DOUBLE) IS NOT NULL",
        error="RAISE_ERROR({0})",
        typed_seconds=("TYPEOF({0}) LIKE 'interval%second'", "CAST(CAST({0} AS DECIMAL(24, 6)) AS DOUBLE)"),
        timestamp="TIMESTAMP_LTZ",
        utc_timestamp=(
            "IF(TYPEOF({0}) IN ('timestamp', 'timestamp_ltz'), CAST({0} AS TIMESTAMP_LTZ),"
            " CAST(CONCAT(CAST(CAST({0} AS TIMESTAMP_NTZ) AS STRING), 'Z') AS TIMESTAMP_LTZ))"
        ),
        timestamp_literal="CAST('{0}Z' AS TIMESTAMP_LTZ)",
        list_item="ARRAY({0})[CAST({1} AS INT)]",
    ),
    Dialect(
        name="tsql",
        title="SQL Server",
        double="FLOAT",
        query_with_readings=LATERAL % ("CROSS APPLY", ""),
        # SQL_VARIANT_PROPERTY takes no NVARCHAR(MAX). Only text has the same bytes as its own conversion to text.
        is_text=(
            "CAST({0} AS VARBINARY(MAX)) IN (CAST(CAST({0} AS VARCHAR(MAX)) AS VARBINARY(MAX)),"
            " CAST(CAST({0} AS NVARCHAR(MAX)) AS VARBINARY(MAX)))"
        ),
        # COLLATE on a varchar would convert it to another code page.
        text="(CAST({0} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2)",
        # Style 126 keeps 16 digits of a float, not 6.
        time_text="(CONVERT(NVARCHAR(MAX), {0}, 126) COLLATE Latin1_General_BIN2)",
        padding=" ",
        trim="LTRIM(RTRIM({0}))",
        concat="({0} + {1})",
        position="CHARINDEX({1}, {0})",
        substring="SUBSTRING",
        regex_match=None,
        without_last_zeros="REPLACE(RTRIM(REPLACE({0}, '0', ' ')), ' ', '0')",
        exact_text="({0} + N'.')",  # comparisons ignore trailing spaces
        timestamp="DATETIMEOFFSET",
        modulo="({0} % {1})",
        category="{0} + N'.'",
        utc_timestamp="CAST({0} AS DATETIMEOFFSET)",  # a naive value gets the offset +00:00
        timestamp_literal="CAST('{0} +00:00' AS DATETIMEOFFSET)",
        greatest=None,  # before SQL Server 2022
        max_case_nesting=10,
        max_name_length=128,
        max_query_length=65_536 * 4096 // 2,  # a batch is 65,536 packets of UTF-16
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}
DIALECTS |= {"postgresql": DIALECTS["postgres"], "sqlserver": DIALECTS["tsql"], "mssql": DIALECTS["tsql"]}
DIALECTS |= {"mariadb": DIALECTS["mysql"]}


def dialect_named(name: str) -> Dialect:
    dialect = DIALECTS.get(str(name).lower().replace(" ", ""))
    if dialect is None:
        raise BoxwoodError(f"There is no dialect {name!r}. {suggestion(name, DIALECTS)}")
    return dialect


def number(value: float) -> str:
    """With many digits, an exponent makes it a double; as a decimal, some engines would round it twice."""
    if not math.isfinite(value):
        raise BoxwoodError("SQL has no portable way to write an infinite value.")
    text = repr(float(value) + 0.0)
    if "e" not in text:
        text = text + "e0" if len(text) > 15 else text.removesuffix(".0")
    return f"({text})" if value < 0 else text


def double(value: float) -> str:
    """A value to compute with: a decimal would be rounded to the scale of the others."""
    if value in (0, 1):
        return number(value)
    text = number(abs(value))
    text = text if "e" in text else f"{text}e0"
    return f"(-{text})" if value < 0 else text


def in_pairs(parts: list[str], template: str) -> str:
    """Engines limit how deep an expression is, and a plain chain would be as deep as it is long."""
    while len(parts) > 1:
        pairs = [parts[at : at + 2] for at in range(0, len(parts), 2)]
        parts = [template.format(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return parts[0]


def _refuse_nul(text: str) -> None:
    if "\0" in text:
        raise BoxwoodError(f"SQL cannot hold the text {text!r}, which has a NUL character.")


def _suits_bigquery(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] in "LMN" or category in ("Pc", "Pd", "Zs") or character in "&%=+:'<>#|"
