"""Weka's ARFF files, whose header declares what each column holds."""

import re

import arff
import polars as pl

from boxwood.errors import BoxwoodError

START = r"(?i)(\s|%.*\n)*@relation"
_ATTRIBUTE = r"""(?im)^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*?)\s*$"""


def read_arff(text: str) -> tuple[pl.DataFrame, list[str]]:
    """The table, and its columns of dates, which are still text."""
    dates = []

    def restated(found: re.Match[str]) -> str:
        """The parser has no dates, and would cut the fraction off an integer column, which Weka does not."""
        name, kind = found.groups()
        if kind.lower().startswith("date"):
            dates.append(name.strip("'\""))
        word = re.split(r"[\s%]", kind.lower())[0]
        return f"@attribute {name} {({'date': 'string', 'integer': 'real', 'numeric': 'real'}).get(word, kind)}"

    try:
        parsed = arff.loads(re.sub(_ATTRIBUTE, restated, text))
    except (arff.ArffException, ValueError) as error:
        raise BoxwoodError(f"it is not valid ARFF, or has what a table cannot hold. {error}") from None
    schema = {name: pl.Float64 if kind == "REAL" else pl.String for name, kind in parsed["attributes"]}
    return pl.DataFrame(parsed["data"], schema, orient="row"), dates
