"""The lines of a text file, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from onescan.errors import InputError

LONGEST_LINE = 2 << 20
_PIECE_BYTES = 1 << 16
DECOMPRESSION_FAULTS = (EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def decompressed(raw: IO[bytes], path: Path) -> Any:
    """The bytes of `raw`, unpacked as the extension of `path` says."""
    match path.suffix.lower():
        case ".gz":
            return gzip.open(raw)
        case ".bz2":
            return bz2.open(raw)
        case ".xz":
            return lzma.open(raw)
        case ".zst":
            return pa.CompressedInputStream(raw, "zstd")
        case ".zip":
            archive = zipfile.ZipFile(raw)
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
            if len(names) != 1:
                raise InputError(f"{str(path)!r} holds {len(names)} files; unpack it first.")
            return archive.open(names[0])
    return raw


def find_encoding(head: bytes) -> str:
    """What the byte-order mark says; else UTF-8 if the bytes allow it; else Windows' default."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def unquoted_runs(raw: IO[bytes], size: int) -> Iterator[range]:
    """Yield the offsets of runs of whole lines, of up to `size` bytes, until one has a quote.

    Without quotes every line is a row, so a run can be parsed without those before it.

    >>> list(unquoted_runs(io.BytesIO(b'1\\n22\\n3\\n"4"\\n'), 4))
    [range(0, 2), range(2, 5)]
    """
    start, last = raw.tell(), raw.seek(0, io.SEEK_END)
    while start < last:
        stop = offset = raw.seek(start)
        for piece in read_pieces(raw, min(size, last - start)):
            if b'"' in piece:
                return
            if b"\n" in piece:
                stop = offset + piece.rindex(b"\n") + 1
            offset += len(piece)
        stop = last if offset == last else stop
        if stop == start:
            return
        yield range(start, stop)
        start = stop


def read_pieces(raw: IO[bytes], size: int) -> Iterator[bytes]:
    """The next `size` bytes, in pieces: fresh memory for all would cost more than reading them."""
    while size > 0 and (piece := raw.read(min(size, _PIECE_BYTES))):
        size -= len(piece)
        yield piece


def read_lines(stream: Any, encoding: str, title: str) -> Iterator[str]:
    """Yield the lines with their endings, refusing one past the limit before it is read whole."""
    unmarked = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with io.TextIOWrapper(stream, unmarked, newline="") as text:
        for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
            if len(line) == LONGEST_LINE:
                raise InputError(
                    f"Line {number:,} of {title} is past the limit of {LONGEST_LINE >> 20} MB; "
                    "save the file with one row a line, or as Parquet."
                )
            yield line
