"""The outside of a model file: a header, then a compressed payload. See docs/model-format.md."""

import hashlib
import os
import struct
import zlib
from pathlib import Path

import zstandard

from boxwood.errors import BoxwoodError, ModelFileError
from boxwood.runtime.files import replacing
from boxwood.runtime.memory import check_room
from boxwood.runtime.threads import map_tasks

MAGIC = b"BOXWOOD\0"
FORMAT_VERSION = 3
# Magic, format version, packed size, unpacked size. A SHA-256 of these and the payload follows.
HEADER = struct.Struct("<8sIQQ")
DIGEST_SIZE = 32
MOST_UNPACKED_BYTES = 1 << 35
FEWEST_BYTES_FOR_THREADS = 1 << 20
MEMORY_PER_BYTE = 3  # the payload, and the wider arrays that are made from it


def write_container(payload: bytes, path: str | os.PathLike[str]) -> None:
    if len(payload) > MOST_UNPACKED_BYTES:
        raise BoxwoodError(f"The model takes {len(payload):,} bytes; a file holds at most {MOST_UNPACKED_BYTES:,}.")
    packed = zstandard.ZstdCompressor(level=1, threads=-1).compress(payload)
    header = HEADER.pack(MAGIC, FORMAT_VERSION, len(packed), len(payload))
    with replacing(path) as file:
        file.write(header + _digest(header, packed))
        file.write(packed)


def _digest(header: bytes, packed: bytes) -> bytes:
    digest = hashlib.sha256(header)
    digest.update(packed)
    return digest.digest()


def _unpacked(packed: bytes, most: int, version: int) -> bytes:
    try:
        if version < 2:
            return zlib.decompressobj().decompress(packed, most)
        return zstandard.ZstdDecompressor().stream_reader(packed).read(most)
    except (zlib.error, zstandard.ZstdError):
        return b""


def read_container(path: str | os.PathLike[str]) -> bytes:
    with Path(path).open("rb") as file:
        header = file.read(HEADER.size)
        if not header or not MAGIC.startswith(header[: len(MAGIC)]):
            raise ModelFileError(f"{path} is not a Boxwood model file.")
        digest = file.read(DIGEST_SIZE)
        packed = file.read()
    cut_short = ModelFileError(f"{path} is cut short. Copy the model again, or fit it again.")
    if len(digest) < DIGEST_SIZE:
        raise cut_short
    _, version, packed_size, size = HEADER.unpack(header)
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} known here. Upgrade Boxwood."
        )
    if len(packed) < packed_size:
        raise cut_short

    def verify() -> bytes:
        if _digest(header, packed) != digest:
            raise ModelFileError(f"{path} is damaged or was altered: its checksum does not match. Use another copy.")
        return digest

    def unpack() -> bytes:
        if size > MOST_UNPACKED_BYTES:
            raise ModelFileError(f"{path} would unpack to {size:,} bytes, past the limit of {MOST_UNPACKED_BYTES:,}.")
        check_room(MEMORY_PER_BYTE * size, f"Opening {path}", "Use a machine with more.")
        return _unpacked(packed, size + 1, version)

    # Side by side, unless the stated size is odd enough to be the damage.
    threads = 1 + (FEWEST_BYTES_FOR_THREADS < size < 16 * len(packed))
    _, payload = map_tasks(lambda _, job: job(), (verify, unpack), threads)
    if len(payload) != size:
        raise ModelFileError(f"{path} is damaged: it does not unpack to its stated size.")
    return payload
