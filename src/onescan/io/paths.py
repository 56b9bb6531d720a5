"""From paths, globs and folders to the files that they stand for."""

import glob
import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from onescan.errors import InputError

COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz", ".zip")
DATA_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".npy", ".xlsx")
# Hidden files, markers such as _SUCCESS, and the lock files of spreadsheets.
_NOT_DATA = (".", "_", "~$")
_NULL_KEYS = ("__HIVE_DEFAULT_PARTITION__", "NULL")


class FoundFile(NamedTuple):
    path: Path
    #: The values that folders named ``key=value`` give to all of the file's rows.
    keys: dict[str, str | None]


def find_files(patterns: Iterable[str | os.PathLike[str]]) -> list[FoundFile]:
    """Files in the order given; those of one glob or folder in natural order (2 before 10)."""
    found = []
    for pattern in map(os.path.expanduser, patterns):
        pattern = "/dev/stdin" if pattern == "-" else pattern
        if os.path.isfile(pattern):
            found.append(FoundFile(Path(pattern), {}))
            continue
        if os.path.exists(pattern):
            root, matches = Path(pattern), [Path(pattern)]
        else:
            root = Path(*takewhile(lambda part: glob.escape(part) == part, Path(pattern).parts))
            matches = sorted(map(Path, glob.glob(pattern, recursive=True)), key=_natural)
        if not matches:
            raise InputError(f"There is no file {pattern!r}; check the path.")
        paths = dict.fromkeys(path for match in matches for path in _files_in(match))
        if not paths:
            raise InputError(
                f"{pattern!r} holds no file ending in {', '.join(DATA_SUFFIXES)}; "
                "name the files, or give a glob."
            )
        found += [FoundFile(path, _keys(path.relative_to(root))) for path in paths]
    if not found:
        raise InputError("The list of files is empty; give at least one.")
    return found


def format_suffix(path: Path) -> str:
    """The extension that tells the format.

    >>> format_suffix(Path("rows.CSV.gz"))
    '.csv'
    """
    compressed = path.suffix.lower() in COMPRESSIONS
    return (Path(path.stem) if compressed else path).suffix.lower()


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (
        file
        for file in path.rglob("*")
        if format_suffix(file) in DATA_SUFFIXES
        and file.is_file()
        and not any(part.startswith(_NOT_DATA) for part in file.relative_to(path).parts)
    )
    return sorted(files, key=_natural)


def _natural(path: Path) -> list[str | int]:
    pieces = re.split(r"(\d+)", str(path))
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def _keys(relative: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in relative.parent.parts if "=" in part)
    return {unquote(key): None if value in _NULL_KEYS else unquote(value) for key, value in pairs}
