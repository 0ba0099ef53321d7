"""A text file's encoding, and a copy of it in UTF-8 where it has another."""

import codecs
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from boxwood.errors import BoxwoodError, notify

UTF_8 = "utf-8"
UNICODE = [UTF_8, "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
# Offered more code pages than one, every detector takes the £ or ñ of a Western table for another language's letter.
USUAL_CODE_PAGE = "cp1252"
BYTES_AT_ONCE = 1 << 20
NOT_TEXT = (
    "it is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding (encoding= in Python), or save "
    "it as CSV, .xlsx or .parquet."
)


def codec_of(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise BoxwoodError(f"there is no encoding {encoding!r}. Give one such as utf-8, windows-1250 or gbk.") from None
    return codecs.lookup(encoding).name


def encoding_name(codec: str) -> str:
    return codec.replace("cp125", "Windows-125") if codec.startswith("cp125") else codec.upper().removesuffix("-SIG")


def detect_encoding(path: Path, name: str, trained: str | None) -> str:
    """`trained` is the code page that the user stated for a model's training file."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(BYTES_AT_ONCE) + file.readline(BYTES_AT_ONCE), b"")
        telling = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    found = chardet.detect(
        telling, max_bytes=2 * BYTES_AT_ONCE, include_encodings=[*UNICODE, USUAL_CODE_PAGE], compat_names=False
    )["encoding"]
    if found in UNICODE:
        return codec_of(found)
    if trained and not trained.startswith("utf"):
        return trained
    if found is None:
        raise BoxwoodError(NOT_TEXT)
    example = next((line for line in telling.splitlines() if not line.isascii()), b"").decode(found, "replace")
    word = next((word for word in re.split(r"[,;\t|]", example) if not word.isascii()), "")
    notify(
        f"{name} is not UTF-8, so it is read as Windows-1252. If {word[:40]!r} looks wrong, name its encoding, such as "
        "--encoding windows-1250, windows-1251, windows-1254, gbk or cp949 (encoding= in Python)."
    )
    return found


@contextmanager
def in_utf_8(path: Path, codec: str) -> Iterator[Path]:
    if codec.startswith(UTF_8):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "table"
        with path.open(encoding=codec, newline="") as source, copy.open("w", encoding=UTF_8, newline="") as target:
            shutil.copyfileobj(source, target)
        yield copy
