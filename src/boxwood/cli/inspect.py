"""`boxwood inspect`"""

import json
import warnings
from dataclasses import asdict

from boxwood.cli.options import AsJson, Data, reads_a_file
from boxwood.data.dialect import ReadOptions
from boxwood.errors import BoxwoodError, BoxwoodWarning, counted


@reads_a_file
def inspect(data: Data, options: ReadOptions, as_json: AsJson = False) -> None:
    """Show how a file is read: each column's kind and missing cells, and the lines skipped."""
    from boxwood.data.files.inspection import inspected
    from boxwood.data.files.opening import open_table
    from boxwood.exports.wording import aligned, printable

    with warnings.catch_warnings(record=True, action="always", category=BoxwoodWarning) as said:
        file = open_table(data, options, verbatim=True)
        columns = inspected(file)
    notices = [str(warning.message) for warning in said]
    if as_json:
        facts = {name.lower(): fact for name, fact in file.facts.items()}
        print(
            json.dumps(
                {**facts, "rows": len(file.cells), "notices": notices, "columns": [*map(asdict, columns)]}, indent=2
            )
        )
    else:
        print(f"{file.title}: {counted(len(file.cells), 'row')}, {counted(len(columns), 'column')}")
        print(
            "".join(f"{name}: {printable(fact)}\n" for name, fact in file.facts.items())
            + "".join(f"{line}\n" for line in notices)
        )
        rows = [
            [
                printable(column.name),
                column.kind,
                f"{column.missing:,}",
                f"{column.distinct:,}",
                printable("; ".join([column.values, *column.notes])),
            ]
            for column in columns
        ]
        print(aligned([["column", "kind", "missing", "distinct", "values"], *rows], to_the_left=(0, 1, 4)), end="")
    if problems := [column.problem for column in columns if column.problem]:
        raise BoxwoodError("\n".join(problems))
