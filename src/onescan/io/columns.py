"""Which columns of a source to cluster, and finding them again in the next source."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Integral

from onescan.errors import InputError
from onescan.io.source import Column, Kind, Source

NOT_ASKED_FOR = "not asked for"
_ANSWER_NAME = re.compile(r"label|cluster(_strength)?(_previous)*")
_KIND_WORDS = {"category": "text", "date": "dates", "other": "neither numbers nor text"}


def find_column(source: Source, wanted: str | int) -> Column:
    """The column with this position or name; letter case and padding matter only in a tie."""
    return find_columns(source, [wanted])[0]


def find_columns(source: Source, wanted: Sequence[str | int]) -> list[Column]:
    """`find_column` for each."""
    return [source.columns[position] for position in _find_positions(source.names, wanted)]


def _find_positions(names: Sequence[str], wanted: Sequence[str | int]) -> list[int]:
    exact: dict[str | int, int] = {name: position for position, name in enumerate(names)}
    return [exact[name] if name in exact else _find_inexact(names, name) for name in wanted]


def _find_inexact(names: Sequence[str], wanted: str | int) -> int:
    if isinstance(wanted, Integral):
        found = [int(wanted)] * (0 <= int(wanted) < len(names))
    else:
        found = [at for at, name in enumerate(names) if plain_name(name) == plain_name(str(wanted))]
    if len(found) != 1:
        raise InputError(f"There is no column {wanted!r}; choose from {_listing(names)}.")
    return found[0]


def choose_columns(
    source: Source,
    wanted: Sequence[str | int] | str | None,
    kinds: Collection[Kind],
    reserved: Collection[Column] = (),
    excluded: Mapping[str, str] = {},
) -> tuple[list[Column], dict[str, str]]:
    """The `wanted` columns, or all usable ones of these `kinds`; and why each other is left out.

    `reserved` columns, such as the weights, have another use; `excluded` ones come with a reason.
    """
    if wanted is not None:
        names = [wanted] if isinstance(wanted, str) else wanted
        chosen = list(dict.fromkeys(find_columns(source, names)))
        if not chosen:
            raise InputError("The list of columns is empty; name some, or leave it out.")
        used = set(chosen)
        left_out = {
            c.name: excluded.get(c.name, NOT_ASKED_FOR) for c in source.columns if c not in used
        }
        return [_as_one_of(column, kinds) for column in chosen], left_out
    reasons = source.unusable()
    left_out = {}
    for column in source.columns:
        if column.name in excluded:
            left_out[column.name] = excluded[column.name]
        elif column in reserved:
            left_out[column.name] = "weights"
        elif _ANSWER_NAME.fullmatch(plain_name(column.name)):
            left_out[column.name] = "existing labels"
        elif column.name in reasons:
            left_out[column.name] = reasons[column.name]
        elif column.kind not in kinds:
            left_out[column.name] = _KIND_WORDS[column.kind]
    chosen = [column for column in source.columns if column.name not in left_out]
    if not chosen:
        why = ", ".join(f"{name!r} ({reason})" for name, reason in list(left_out.items())[:12])
        raise InputError(f"No column is usable: {why}. Name the columns to use.")
    return chosen, left_out


def match_columns(
    source: Source, columns: Sequence[Column], named: bool, width: int, owner: str
) -> list[Column]:
    """Find `columns`, which `owner` took from a source `width` columns wide, in this source."""
    names = source.names
    if named and source.named:
        positions = _find_positions(names, [column.name for column in columns])
    elif len(names) == width:
        positions = [column.position for column in columns]
    elif len(names) == len(columns):
        positions = list(range(len(columns)))
    else:
        raise InputError(
            f"X has {len(names)} features, but {owner} is expecting {width} features as input."
        )
    return [
        Column(names[position], position, column.kind)
        for column, position in zip(columns, positions, strict=True)
    ]


def _as_one_of(column: Column, kinds: Collection[Kind]) -> Column:
    if column.kind in kinds:
        return column
    if "category" in kinds:
        return replace(column, kind="category")
    if column.kind == "category":
        # Numbers may be stored as text; reading them reports the first value that is not one.
        return replace(column, kind="number")
    raise InputError(
        f"Column {column.name!r} holds {_KIND_WORDS[column.kind]}; choose numeric columns."
    )


def plain_name(name: str) -> str:
    """A name without what people vary freely: letter case, padding and how accents are stored."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def _listing(names: Sequence[str], most: int = 20) -> str:
    listed = ", ".join(map(repr, names[:most]))
    return listed if len(names) <= most else f"{listed} and {len(names) - most} more"
