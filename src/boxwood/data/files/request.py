"""What is asked of a file, and the steps that the readers of all formats share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from boxwood.data.dialect import UNKNOWN_DIALECT, FileDialect, ReadOptions
from boxwood.data.files.layout import Layout, Record, find_layout, names_of, place_names
from boxwood.data.files.table import TableFile
from boxwood.data.files.trimming import margins
from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError, counted

_OPTIONS_BY_FORMAT = {
    "Parquet": (),
    "ARFF": ("encoding",),
    "workbook": ("sheet", "skip"),
    "delimited text": ("sep", "skip", "encoding"),
}


@dataclass(frozen=True, kw_only=True)
class ReadRequest:
    path: Path
    options: ReadOptions
    schema: Schema | None  # of the model for which the file is read
    in_parts: bool
    verbatim: bool  # whether every cell of text must come as it was typed, and none parsed
    keeps_rows: bool  # whether rows with no values, and a last one called Total, stay

    @property
    def title(self) -> str:
        return "standard input" if str(self.path) == "-" else str(self.path)

    @property
    def name(self) -> str:
        return Path(self.title).name

    @property
    def trained(self) -> FileDialect:
        return self.schema.dialect if self.schema else UNKNOWN_DIALECT

    @property
    def expected_names(self) -> list[str]:
        return [str(name) for name in self.schema.names or ()] if self.schema else []

    @property
    def n_to_skip(self) -> int:
        """A header is found by its names, so only a file without one needs the lines of training skipped again."""
        if self.options.skip is not None:
            return self.options.skip
        return (self.trained.skip or 0) if self.trained.width_without_header else 0

    def empty_file(self, kind: str, **facts: str) -> TableFile:
        """Refuses an option that means nothing for this kind of file."""
        for option in "sheet", "sep", "skip", "encoding":
            if getattr(self.options, option) is not None and option not in _OPTIONS_BY_FORMAT[kind]:
                what = "not a workbook, so it has no sheets" if option == "sheet" else f"read as {kind}"
                raise BoxwoodError(f"it is {what}. Leave out --{option}.")
        return TableFile(
            title=self.title,
            cells=pl.DataFrame(),
            options=self.options,
            dialect=FileDialect(separator=""),
            facts={"Format": kind, **facts},
        )

    def with_layout(self, file: TableFile, records: Sequence[Record], n_above: int) -> tuple[TableFile, Layout]:
        """`n_above` rows were skipped before the `records`."""
        layout = find_layout(records, self.name, self.options, self.expected_names)
        width_without_header = None if layout.header else layout.width
        dialect = replace(file.dialect, skip=self.options.skip, width_without_header=width_without_header)
        facts = {**file.facts, "Header": f"row {n_above + layout.start}" if layout.header else "none"}
        other_names = dict(zip(layout.other_header, self.column_names(layout), strict=False))
        return replace(file, dialect=dialect, facts=facts, other_names=other_names), layout

    def with_cells(self, file: TableFile, cells: pl.DataFrame, layout: Layout, is_whole: bool = True) -> TableFile:
        """Only the whole table shows which columns are empty margins."""
        cells.columns = names = self.column_names(layout)
        is_matched_by_place = self.schema is not None and not layout.header
        if is_whole and len(cells) and not is_matched_by_place and (empty := margins(cells, layout)):
            cells = cells.drop(pl.selectors.by_name([names[at] for at in empty]))
        return replace(file, cells=cells)

    def column_names(self, layout: Layout) -> list[str]:
        """A later file without a header may well lack the target, which moves the columns after it."""
        if layout.header:
            return names_of(layout)
        trained = self.trained.width_without_header or layout.width
        names = place_names(trained)
        others = [name for name in names if not self.schema or name not in (self.schema.targets or ())]
        if layout.width not in (trained, len(others)):
            raise BoxwoodError(
                f"it has {counted(layout.width, 'column')} and no header. Give it the {trained} of the training file, "
                "in their order, with or without the target."
            )
        return names if layout.width == trained else others
