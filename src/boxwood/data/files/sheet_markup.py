"""What a sheet's XML says and Calamine does not: how cells are formatted, and which formulas have no result."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TypeAlias
from xml.etree import ElementTree

from boxwood.errors import BoxwoodError

Place: TypeAlias = tuple[int, int]  # row and column, from 0

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%", "17": "mmm-yy"}
_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'  # the parts of a number format that are shown as they are, or not at all
_FORMULA_TAG = re.compile(rb"<(\w+:)?f[ >/]")
BYTES_AT_ONCE = 1 << 20


@dataclass
class Markup:
    percents: set[Place] = field(default_factory=set)
    months: set[Place] = field(default_factory=set)
    uncalculated: set[Place] = field(default_factory=set)
    merged: list[tuple[Place, Place]] | None = None  # only where Calamine cannot give them


def markup_of(path: Path, sheet: str) -> Markup:
    """Nothing is known of the binary formats, .xls and .xlsb."""
    if not zipfile.is_zipfile(path):
        return Markup()
    try:
        with zipfile.ZipFile(path) as archive:
            if "content.xml" in archive.namelist():
                return _of_open_document(archive, sheet)
            return _of_excel(archive, sheet) if "xl/workbook.xml" in archive.namelist() else Markup()
    except (
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        LookupError,
        ValueError,
        EOFError,
        RuntimeError,
    ) as error:
        raise BoxwoodError(f"it is not a workbook that can be opened ({error}).") from None


def cell_name(place: Place) -> str:
    letters, column = "", place[1] + 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{place[0] + 1}"


def _column_of(name: str) -> int:
    column = 0
    for letter in name.rstrip("0123456789"):
        column = 26 * column + ord(letter) - ord("A") + 1
    return column - 1


def _attribute(element: ElementTree.Element, name: str, default: str = "") -> str:
    """Whatever its namespace."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), default)


def _elements(file: IO[bytes], *tags: str) -> Iterator[tuple[str, ElementTree.Element]]:
    """Each is emptied afterwards, so that a large sheet is never held whole."""
    for _, element in ElementTree.iterparse(file):
        if (tag := element.tag.rpartition("}")[2]) in tags:
            yield tag, element
            element.clear()


def _of_excel(archive: zipfile.ZipFile, sheet: str) -> Markup:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    link = {own.get("name"): _attribute(own, "id") for own in book.iterfind(".//{*}sheet")}[sheet]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    member = posixpath.join("/xl", {own.get("Id"): own.get("Target", "") for own in links}[link]).lstrip("/")
    markup = Markup()
    marks = _marks_by_style(archive, markup)
    if not marks and not _has_formulas(archive, member):
        return markup
    results: dict[Place, str] = {}
    with archive.open(member) as file:
        row = -1
        for _, cells in _elements(file, "row"):
            row, column = int(cells.get("r", row + 2)) - 1, -1
            for cell in cells:
                column = _column_of(name) if (name := cell.get("r")) else column + 1
                if (marked := marks.get(cell.get("s", "0"))) is not None:
                    marked.add((row, column))
                if len(cell) and cell[0].tag.endswith("}f") and cell.get("t") != "str":
                    results[row, column] = cell.findtext("{*}v", "")
    # A program that cannot calculate stores nothing, or else zeros and a request to calculate on opening.
    asks_to_calculate = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.iterfind("{*}calcPr"))
    calculated = {column for (_, column), result in results.items() if result not in ("", "0")}
    markup.uncalculated = {
        place for place, result in results.items() if not result or (asks_to_calculate and place[1] not in calculated)
    }
    return markup


def _marks_by_style(archive: zipfile.ZipFile, markup: Markup) -> dict[str, set[Place]]:
    """For each style that shows a percentage or a month, the set that its cells belong in."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own_formats = {own.get("numFmtId", ""): own.get("formatCode", "") for own in styles.iterfind("{*}numFmts/*")}
    formats, marks = _BUILT_IN_FORMATS | own_formats, {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/*")):
        code = set(re.sub(_LITERAL, "", formats.get(style.get("numFmtId", ""), "")).lower())
        if "%" in code:
            marks[str(number)] = markup.percents
        elif code >= {"y", "m"} and not code & {"d", "h"}:
            marks[str(number)] = markup.months
    return marks


def _has_formulas(archive: zipfile.ZipFile, member: str) -> bool:
    with archive.open(member) as file:
        return any(map(_FORMULA_TAG.search, iter(lambda: file.read(BYTES_AT_ONCE) + file.readline(64), b"")))


def _of_open_document(archive: zipfile.ZipFile, sheet: str) -> Markup:
    markup, row = Markup(), 0
    merged: list[tuple[Place, Place]] = []
    with archive.open("content.xml") as file:
        for tag, element in _elements(file, "table-row", "table"):
            if tag == "table" and _attribute(element, "name") == sheet:
                break
            if tag == "table":
                markup, merged, row = Markup(), [], 0
                continue
            column = 0
            for cell in element:
                kind, span = _attribute(cell, "value-type"), int(_attribute(cell, "number-rows-spanned", "1"))
                width = int(_attribute(cell, "number-columns-repeated", "1"))
                if kind == "percentage":
                    markup.percents.update((row, column + at) for at in range(min(width, 1 << 14)))
                if not kind and _attribute(cell, "formula"):
                    markup.uncalculated.add((row, column))
                if span > 1:
                    right = column + int(_attribute(cell, "number-columns-spanned", "1")) - 1
                    merged.append(((row, column), (row + span - 1, right)))
                column += width
            row += int(_attribute(element, "number-rows-repeated", "1"))
    markup.merged = merged
    return markup
