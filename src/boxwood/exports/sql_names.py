"""The names in a query: of its table, of the columns it reads, and of those it adds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError
from boxwood.exports.sql_dialects import Dialect

# Snowflake stores such a name in upper case, unless it was created in double quotes.
SNOWFLAKE_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
MOST_CHARACTERS_KEPT = 40  # of a column's name in a name made from it; PostgreSQL keeps 63 bytes


class Names:
    """A user's name is quoted, and is refused if the database could not have it or could not tell it from another."""

    def __init__(self, dialect: Dialect, schema: Schema, table: str | Sequence[str]) -> None:
        self.dialect = dialect
        self.schema = schema
        parts = table.split(".") if isinstance(table, str) else [str(part) for part in table]
        self.table = ".".join(self._table_part(part) for part in parts)
        self.table_alias = self._table_part(parts[-1])
        self._taken = {str(name).lower() for name in schema.names or ()}
        # Tools that quote a table's name, such as write_pandas, quote its columns' names too.
        self._folds_columns = dialect.name == "snowflake" and not _is_quoted(parts[-1])
        self._namesakes: defaultdict[bytes, list[str]] = defaultdict(list)
        for name in map(str, schema.names or ()):
            self._namesakes[dialect.name_key(self._stored(name))].append(name)

    def column(self, index: int) -> str:
        name = str(self.schema.name(index))
        if self.dialect.legal_column_name(name) != name:
            raise BoxwoodError(f"{self.dialect.title} cannot have a column named {name!r}. Rename it, and fit again.")
        stored = self._stored(name)
        namesakes = self._namesakes[self.dialect.name_key(stored)]
        if len(namesakes) > 1:
            raise self._clash(*namesakes[:2])
        return self.dialect.identifier(stored)

    def new_reading(self, index: int) -> str:
        """A name for a column's value once it is read. It needs no quotes."""
        words = re.findall("[A-Za-z0-9]+", str(self.schema.name(index))[:MOST_CHARACTERS_KEPT])
        name = "_".join(["boxwood", *(words or [str(index)])])
        while name.lower() in self._taken:
            name += f"_{index}"
        self._taken.add(name.lower())
        return name

    def aliases(self, names: Iterable[str]) -> list[str]:
        aliases = []
        seen: dict[bytes, str] = {}
        for name in names:
            alias = self.dialect.legal_column_name(name)
            key = self.dialect.name_key(alias)
            # Other databases return both columns, under the names that were asked for.
            if key in seen and self.dialect.name in ("bigquery", "postgres"):
                raise self._clash(seen[key], name)
            seen[key] = name
            aliases.append(self.dialect.identifier(alias))
        return aliases

    def _table_part(self, part: str) -> str:
        if self.dialect.name == "snowflake":
            part = part[1:-1] if _is_quoted(part) else _folded(part)
        return self.dialect.identifier(part)

    def _stored(self, name: str) -> str:
        return _folded(name) if self._folds_columns else name

    def _clash(self, first: str, second: str) -> BoxwoodError:
        return BoxwoodError(
            f"{self.dialect.title} cannot tell the columns {first!r} and {second!r} apart. Rename one, and fit again."
        )


def _is_quoted(name: str) -> bool:
    return len(name) > 2 and name.startswith('"') and name.endswith('"')


def _folded(name: str) -> str:
    return name.upper() if SNOWFLAKE_PLAIN_NAME.fullmatch(name) else name
