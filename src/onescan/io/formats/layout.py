"""Working out, from the first lines of delimited text, its separator, header and first row."""

import codecs
import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from onescan.errors import InputError
from onescan.io.formats.base import ReadOptions, distinct_names
from onescan.io.numbers import MISSING_WORDS, NUMBER

Row = list[str]

_is_number = re.compile(NUMBER).match
_is_whole = re.compile(r"-?\d+").fullmatch
# A short symbol, or anything with a bracket, slash or sign; but no error such as #VALUE!.
_is_unit = re.compile(r"[^\W\d]{1,3}\d?|degrees?|(?!#).*[^\w\s].*").fullmatch
_is_json = re.compile(r'\s*(\[\s*$|\[?\s*\{\s*("|$))').match
# In order of preference where several fit, since a comma may be a decimal mark.
_SEPARATORS = "\t;|,"
_ROWS_EXAMINED = 300
_COLUMNS_EXAMINED = 50
_is_plain_name = re.compile(r'("?)[^"\r]*\1').fullmatch
_WITHIN_VALUES = bytes(set(range(256)) - set(f'{_SEPARATORS}"\r\n'.encode()))
_DIGITS_AS_ONES = bytes.maketrans(b"0123456789", b"1" * 10)


class Layout(NamedTuple):
    #: A space stands for any run of spaces and tabs.
    separator: str
    #: Whether spaces come between a separator and an opening quote.
    padded_quotes: bool
    names: list[str]
    named: bool
    #: The rows, blank ones included, that come before the data.
    start: int
    #: The rows of text above the header.
    titles: list[Row]
    #: The row between the header and the data that gives each column's unit, if there is one.
    units: Row | None = None
    has_rows: bool = False


def split_rows(lines: Iterable[str], separator: str, padded_quotes: bool = False) -> Iterator[Row]:
    """The cells of each row."""
    spaced = separator == " "
    if spaced:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced or padded_quotes)


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def find_plain_layout(head: bytes, options: ReadOptions) -> Layout | None:
    """What `find_layout` would find, if UTF-8 `head` is names above regular, unquoted rows.

    Splitting rows into cells takes Python longer than Arrow takes to read a small file.
    """
    head = head.removeprefix(codecs.BOM_UTF8)
    *lines, rest = head.split(b"\n", _ROWS_EXAMINED)
    cut_short = rest and len(lines) < _ROWS_EXAMINED
    if len(lines) < 3 or cut_short or options != ReadOptions(decimal=options.decimal):
        return None
    text = head[: len(head) - len(rest)]
    text = text.replace(b"\r\n", b"\n") if b"\r" in text else text
    body = text[text.index(b"\n") + 1 :]
    separator = next((mark for mark in _SEPARATORS if ord(mark) in lines[1]), "")
    spaced = b" " in text or text.startswith((b"\t", b'""\t'))
    if not separator or (spaced and _spaces_set_off_a_number(text)):
        return None
    top, *rows = (line.decode().removesuffix("\r").split(separator) for line in lines[:3])
    marks = f"{separator * (len(top) - 1)}\n".encode() * (len(lines) - 1)
    if body.translate(None, _WITHIN_VALUES) != marks or not all(map(_is_plain_name, top)):
        return None
    top = [name.strip('"').strip() for name in top]
    if not (_is_surely_header(top, rows, body) and any(map(_is_number, rows[0]))):
        return None
    return Layout(separator, False, distinct_names(top), True, 1, [], has_rows=True)


def _spaces_set_off_a_number(text: bytes) -> bool:
    return any(map(_is_number, set(text.translate(_DIGITS_AS_ONES).decode().split())))


def _is_surely_header(top: Row, rows: Sequence[Row], body: bytes) -> bool:
    """Whether `top` is all words, of which most are nowhere in the `body` that `rows` begin."""
    words = top[_is_index(top[0], [row[0] for row in rows]) :]
    if top[0].startswith("#") or any(word in MISSING_WORDS or _is_number(word) for word in words):
        return False
    names = [name.encode() for name in top[:_COLUMNS_EXAMINED]]
    # A single byte is far quicker to search for.
    return 2 * sum(name[0] in body and name in body for name in names if name) < len(names)


def find_layout(lines: Sequence[str], options: ReadOptions) -> Layout:
    """The layout of a file that starts with `lines`, of which at least one is not blank."""
    if not options.separator and any(map(_is_json, lines[options.skip :][:3])):
        raise InputError(
            "The input is JSON where a table was expected; give a file that ends in .jsonl and "
            "has one object on every line, or name the table's --separator."
        )
    separator = options.separator or _find_separator(lines[options.skip :])
    padded = f'{separator} "' in "\n".join(lines[:_ROWS_EXAMINED])
    rows = list(islice(split_rows(lines, separator, padded), (options.skip or 0) + _ROWS_EXAMINED))
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [at for at in range(options.skip or 0, len(rows)) if not is_blank(rows[at])]
    if not filled:
        return Layout(separator, padded, [], False, 0, [])
    width = _usual_width([rows[at] for at in filled])
    first = 0 if options.skip is not None else _first_of_table([rows[at] for at in filled], width)
    top, body = rows[filled[first]], [rows[at] for at in filled[first + 1 :]]
    named = _is_header(top, body) if options.header is None else options.header
    start, titles = filled[first] + named, [rows[at] for at in filled[:first]]
    if not named and options.header is None and titles and _names_columns(titles[-1], width):
        top, named = titles.pop(), True
    if not named:
        names = [f"x{position}" for position in range(max(width, len(top)))]
        return Layout(separator, padded, names, False, start, titles, has_rows=True)
    top = top[1:] if top[0] == "#" and len(top) > width else [top[0].removeprefix("# "), *top[1:]]
    # R leaves the column of row names out of the header; a closing separator adds one at the end.
    unnamed = [""] * (width - len(top))
    row_names = len(unnamed) == 1 and any(row[-1] for row in body)
    names = distinct_names(unnamed + top if row_names else top + unnamed)
    units = None
    if options.header is None and start > filled[first] and body and _are_units(body[0], body[1:]):
        units, start = body[0], filled[first + 1] + 1
    return Layout(separator, padded, names, True, start, titles, units, filled[-1] >= start)


def _find_separator(lines: Sequence[str]) -> str:
    """The separator that gives most rows one width, and then the one that gives most numbers."""
    fits, numbers = Counter[str](), defaultdict[str, float](float)
    fitting = defaultdict[str, list[Row]](list)
    text = "".join(lines).replace("\t", "\t ")
    for separator in (separator for separator in _SEPARATORS + " " if separator in text):
        rows = [row for row in islice(split_rows(lines, separator), _ROWS_EXAMINED) if any(row)]
        width = _usual_width(rows) if rows else 1
        fitting[separator] = kept = [row for row in rows if len(row) == width]
        fits[separator] = len(kept) if width > 1 else 0
        cells = [cell.strip() for row in kept[-20:] for cell in row[:_COLUMNS_EXAMINED]]
        numbers[separator] = sum(bool(_is_number(cell)) for cell in cells) / max(1, len(cells))
    best = max(_SEPARATORS, key=lambda separator: (fits[separator], numbers[separator]))
    spaced = fits[" "] and numbers[" "] > (numbers[best] if fits[best] else 0)
    # Runs of spaces would close gaps, or split "Zone 1", and so move values into other columns.
    tabbed = fits["\t"] > fits[" "] and numbers["\t"]
    if spaced and not tabbed and not _have_gaps(fitting[best]):
        return " "
    if best == "," and _is_one_column_with_commas(lines):
        return ";"
    return best if fits[best] else ","


def _have_gaps(rows: Sequence[Row]) -> bool:
    """Whether some rows, blank ones aside, lack more values than others."""
    return len({sum(not cell.strip() for cell in row) for row in rows if not is_blank(row)}) > 1


def _is_one_column_with_commas(lines: Sequence[str]) -> bool:
    """Whether one name stands above numbers such as ``1,5``."""
    name, *values = filter(None, map(str.strip, lines[:_ROWS_EXAMINED]))
    return "," not in name and not _is_number(name) and all(map(_is_number, values))


def _usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _first_of_table(rows: Sequence[Row], width: int) -> int:
    """Pass the titles: rows with fewer cells, or, from a spreadsheet, with most of them empty."""
    if at := _header_among_comments(rows, width):
        return at
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filled)[len(rows) // 2]
    for at, row in enumerate(rows):
        index_header = len(row) == width and not row[0] and all(row[1:])
        is_data = len(row) <= width and all(_is_number(cell) for cell in row if cell)
        if is_data or index_header or (len(row) >= width and 2 * filled[at] > usual):
            # A title may be a number, or split into enough cells; the header follows it.
            following = rows[at + 1 : at + 2]
            if not (len(row) != width and following and _is_header(following[0], rows[at + 2 :])):
                return at
    return 0


def _header_among_comments(rows: Sequence[Row], width: int) -> int | None:
    """Comments may split into as many cells as the table has. The header follows or ends them."""
    comments = takewhile(lambda row: row[0].startswith("#") and row[0] != "#", rows)
    if 0 < (count := len(list(comments))) < len(rows):
        for at in (count, count - 1):
            top, body = rows[at], rows[at + 1 :]
            numeric = any(_are_numbers(cells) for _, cells in _columns_under(top, body))
            if len(top) == width and numeric and _is_header(top, body):
                return at
    return None


def _names_columns(row: Row, width: int) -> bool:
    return width > 2 and len(row) == width - 1 and not any(map(_is_number, row))


def _columns_under(top: Row, body: Sequence[Row]) -> Iterator[tuple[str, Row]]:
    for at, name in enumerate(top[:_COLUMNS_EXAMINED]):
        yield name, [row[at] for row in body if at < len(row) and row[at] not in MISSING_WORDS]


def _are_numbers(cells: Row) -> bool:
    """Whether most are."""
    return any(islice(filter(None, map(_is_number, cells)), len(cells) // 2, None))


def _are_units(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row without numbers has only symbols, never seen again, above numeric columns."""
    if any(map(_is_number, row)):
        return False
    numeric = [column for column in _columns_under(row, body) if _are_numbers(column[1])]
    fitting = [
        bool(_is_unit(cell)) and cell not in cells
        for cell, cells in numeric
        if cell not in MISSING_WORDS
    ]
    return len(numeric) > 1 and any(fitting) and all(fitting)


def _is_index(name: str, cells: Row) -> bool:
    """Whether a first column is pandas' numbering of the rows."""
    return not name and cells[:2] == ["0", "1"]


def _is_header(top: Row, body: Sequence[Row]) -> bool:
    columns, numeric = list[tuple[str, Row]](), []
    for name, cells in _columns_under(top, body):
        if (columns or not _is_index(name, cells)) and _are_numbers(cells):
            if name not in MISSING_WORDS and not _is_number(name):
                return True
            numeric.append((name, cells))
        columns.append((name, cells))
    if not numeric:
        repeated = sum(name in cells or bool(_is_number(name)) for name, cells in columns)
        return 2 * repeated < len(columns)
    names = [name for name, _ in numeric if name not in MISSING_WORDS]
    # Names may count up, as years do and as pandas numbers its columns, above values that do not.
    if len(names) < 2 or not all(map(_is_whole, names)):
        return False
    counting = all(int(after) - int(before) == 1 for before, after in pairwise(names))
    fractions = not all(_is_whole(cell) for _, cells in numeric for cell in cells)
    return counting and (fractions or len(names) > 3)
