"""The table in a text file, delimited or ARFF: whole, or a part at a time."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from boxwood.data.categories import folded
from boxwood.data.dialect import Convention
from boxwood.data.files import arff, decoding, separators
from boxwood.data.files.delimited import Delimited
from boxwood.data.files.layout import Layout
from boxwood.data.files.request import ReadRequest
from boxwood.data.files.table import TableFile
from boxwood.data.files.trimming import Trimmer
from boxwood.data.files.whole_text import read_whole
from boxwood.errors import BoxwoodError

ARFF_HEADING_CHARACTERS = 1 << 20
MOST_NULL_SHARE = 0.02  # of the characters; an export of fixed width leaves a few


def text_parts(path: Path, request: ReadRequest) -> Iterator[TableFile]:
    stated = decoding.codec_of(request.options.encoding) if request.options.encoding else None
    codec = stated or decoding.detect_encoding(path, request.name, request.trained.encoding)
    with decoding.in_utf_8(path, codec) as path, path.open(encoding="utf-8-sig") as lines:
        start = lines.read(ARFF_HEADING_CHARACTERS)
        is_arff = bool(re.match(arff.START, start))
        file = request.empty_file("ARFF" if is_arff else "delimited text", Encoding=decoding.encoding_name(codec))
        file = replace(file, dialect=replace(file.dialect, encoding=stated))
        if is_arff:
            lines.seek(0)
            cells = arff.read_arff(lines)
            yield replace(file, cells=cells, declared=frozenset(cells.columns))
        elif start.count("\0") > MOST_NULL_SHARE * len(start):
            raise BoxwoodError(decoding.NOT_TEXT)
        elif start.strip():
            yield from _delimited_parts(path, file, request)


def _delimited_parts(path: Path, file: TableFile, request: ReadRequest) -> Iterator[TableFile]:
    stated = None if request.options.sep is None else separators.stated_separator(request.options.sep)
    text = Delimited(path, request.n_to_skip, stated, request.expected_names, request.trained.separator)
    facts = {**file.facts, "Separator": separators.NAMES.get(text.separator, repr(text.separator))}
    file = replace(file, dialect=replace(file.dialect, separator=text.separator), facts=facts)
    file, layout = request.with_layout(file, text.records, text.n_skipped)
    if request.in_parts:
        yield from _in_parts(text, file, layout, request)
    else:
        yield _whole(text, file, layout, request)


def _whole(text: Delimited, file: TableFile, layout: Layout, request: ReadRequest) -> TableFile:
    options, names = request.options, request.column_names(layout)
    stated = {folded(file.other_names.get(name, name)) for name in (*options.text, *options.number)}
    is_left_as_text = [request.verbatim or bool(stated and folded(name) in stated) for name in names]
    trimmer = Trimmer(layout, request.keeps_rows)
    cells, notations, trimmer = read_whole(text, trimmer, is_left_as_text, takes_points=options.decimal != ",")
    trimmer.announce(request.name)
    file = replace(file, notations={names[at]: notation for at, notation in notations.items()})
    return request.with_cells(file, cells, layout)


def _in_parts(text: Delimited, file: TableFile, layout: Layout, request: ReadRequest) -> Iterator[TableFile]:
    def parts(trimmer: Trimmer) -> Iterator[TableFile]:
        for number, block in enumerate(text.blocks(layout)):
            cells = text.parse(block, layout.width)
            cells = cells[trimmer.data_rows(cells, block.is_end)]
            yield request.with_cells(file, cells, layout, is_whole=number == 0 and block.is_end)

    @cache
    def evidence() -> dict[str, Convention]:
        assert request.schema is not None
        found: dict[str, Convention] = {}
        for part in parts(Trimmer(layout, request.keeps_rows)):
            found = part.evidence_for(request.schema) | found
        return found

    trimmer = Trimmer(layout, request.keeps_rows)
    for part in parts(trimmer):
        yield replace(part, evidence_in_all_parts=evidence)
    trimmer.announce(request.name)
