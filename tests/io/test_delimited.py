"""Text files as people save them give the clean file's rows, or a line that names the cause."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from onescan import InputError, open_files
from onescan.io.formats.text import LONGEST_LINE

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X = [-1.5, 2.25, 1234.5, 0.125, 7.0, 1234567.5]
Y = [10.0, 2500.0, -3.0, 4.0, 50.0, 4.0]
TOWNS = ["Zürich", "NA", "Zürich", "Oslo", "NA", "Oslo"]


def text(number=str, separator=",", header=("x", "y", "town"), cell=str, end="\n"):
    rows = [header] if header else []
    rows += [(number(x), number(y), town) for x, y, town in zip(X, Y, TOWNS, strict=True)]
    return "".join(separator.join(map(cell, row)) + end for row in rows)


def continental(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def quoted(cell):
    return f'"{cell}"'


def read(folder, content, name="rows.csv", **options):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    source = open_files(path, **options)
    table = pa.concat_tables(source.batches(source.columns))
    return table.rename_columns([column.name for column in source.columns]).to_pydict()


CLEAN = text()
SPELLINGS = {
    "clean": CLEAN,
    "decimal commas": text(lambda value: str(value).replace(".", ","), ";"),
    "quoted decimal commas": text(continental, cell=quoted),
    "thousands points": text(continental, ";"),
    "thousands commas": text("{:,}".format, cell=quoted),
    "thousands spaces": text(lambda value: f"{value:,}".replace(",", "\u00a0"), ";"),
    "accounting": text(lambda value: f"(${-value})" if value < 0 else f"${value}"),
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "runs of spaces": text(separator=" ", cell="{:>12}".format),
    "padded cells": text(cell=" {} ".format),
    "padded quotes": text("{:,}".format, ", ", cell=quoted),
    "title": "Readings, March\n\n" + CLEAN,
    "title that is a number": "2024\n" + CLEAN,
    "title of a spreadsheet": "Readings,,\n,,\n" + CLEAN,
    "title of many commas": "One, two, three, four, five\n" + CLEAN,
    "title and windows line ends": "Readings\r\n\r\n" + text(end="\r\n"),
    "title on two lines": '"Readings\nof March"\n' + CLEAN,
    "comments of as many cells": "# Made by us\n# Oslo, March, 2024\n" + CLEAN,
    "comments that end in the header": "# Oslo, March, 2024\n# " + CLEAN,
    "row of units": CLEAN.replace("town\n", "town\n[m/s],kg,\n"),
    "separator hint": "sep=;\n" + text(separator=";"),
    "empty lines": "\n" + text(end="\n\n"),
    "empty rows": text(end="\n,,\n"),
    "lines of spaces": text(end="\n  \n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "old line ends": text(end="\r"),
    "no last line end": CLEAN.rstrip(),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": text(separator="\t", end="\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_clean_rows(spelling, tmp_path):
    assert read(tmp_path, SPELLINGS[spelling]) == {"x": X, "y": Y, "town": TOWNS}


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_files(suffix, pack, tmp_path):
    assert read(tmp_path, pack(CLEAN.encode()), f"rows.csv.{suffix}")["x"] == X


def test_a_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "made.zip", "w") as archive:
        archive.writestr("rows.csv", CLEAN)
    assert read(tmp_path, (tmp_path / "made.zip").read_bytes(), "rows.zip")["x"] == X


@pytest.mark.parametrize("content", [text(header=None), text(continental, ";", header=None)])
def test_no_header(content, tmp_path):
    assert read(tmp_path, content) == {"x0": X, "x1": Y, "x2": TOWNS}


UNKNOWN_FIRST = {"x": [None, *range(30)], "y": [None, *[5] * 30]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("1.5\n2.5\n", {"x0": [1.5, 2.5]}),
        ("0,1\n0.5,2.5\n", {"0": [0.5], "1": [2.5]}),
        ("0,1\n5,2\n", {"x0": [0, 5], "x1": [1, 2]}),
        (",x\n0,2.5\n", {"unnamed_0": [0], "x": [2.5]}),
        ("x,x\n1,2\n", {"x": [1], "x_1": [2]}),
        ("# x y\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', {"unnamed_0": [1, 2], "x": [5, 7], "y": [6, 8]}),
        ("x,y\n1,2\n3\n4,5\n", {"x": [1, 3, 4], "y": [2, None, 5]}),
        ("x,y,z\n1,2,3\n1,2\n4,5\n", {"x": [1, 1, 4], "y": [2, 2, 5], "z": [3, None, None]}),
        ("x,y,z\n1,,\n1,2,3\n4,5,6\n", {"x": [1, 1, 4], "y": [None, 2, 5], "z": [None, 3, 6]}),
        ("1,,\n1,2,3\n4,5,6\n", {"x0": [1, 1, 4], "x1": [None, 2, 5], "x2": [None, 3, 6]}),
        ("1,2\n1,2,3\n4,5,6\n", {"x0": [1, 1, 4], "x1": [2, 2, 5], "x2": [None, 3, 6]}),
        ("a,b\nred,big\nred,big\n", {"a": ["red", "red"], "b": ["big", "big"]}),
        ("red,big\nred,big\n", {"x0": ["red", "red"], "x1": ["big", "big"]}),
        ('x,note\n1,"a\nb"\n2,"c\nd"\n', {"x": [1, 2], "note": ["a\nb", "c\nd"]}),
        ("code,x\n007,1\n7,2\n", {"code": ["007", "7"], "x": [1, 2]}),
        ("code,x\n007,1\n120,2\n", {"code": ["007", "120"], "x": [1, 2]}),
        ("x,y\nunknown,unknown\n" + "".join(f"{row},5\n" for row in range(30)), UNKNOWN_FIRST),
        ("x,y\nNA,?\n1,2\n3,4\n", {"x": [None, 1, 3], "y": [None, 2, 4]}),
        ("#a,1\n#b,2\nc,3\nd,4\n", {"x0": ["#a", "#b", "c", "d"], "x1": [1, 2, 3, 4]}),
        (
            ",a,b\n0,red,big\n1,red,low\n",
            {"unnamed_0": [0, 1], "a": ["red"] * 2, "b": ["big", "low"]},
        ),
        ("zone\tx\nZone 1\t5\nZone 2\t6\n", {"zone": ["Zone 1", "Zone 2"], "x": [5, 6]}),
        ("\tx y\n\t1 2\n\t3 4\n\t5 6 \n\tNA\n", {"x": [1, 3, 5, None], "y": [2, 4, 6, None]}),
        ("x,tag\n1,#a\n2,#b\n", {"x": [1, 2], "tag": ["#a", "#b"]}),
    ],
)
def test_layouts(content, expected, tmp_path):
    assert read(tmp_path, content) == expected


@pytest.mark.parametrize("word", ["", "NA", "N/A", "n/a", "null", "NULL", "?", " NA "])
def test_words_for_missing_leave_a_column_numeric(word, tmp_path):
    assert read(tmp_path, f"x,y\n{word},1\n2.5,2\n")["x"] == [None, 2.5]


@pytest.mark.parametrize("separator", ["\t", " \t", ", ", " ; ", " | "])
@pytest.mark.parametrize("column", range(3))
def test_a_gap_moves_no_value_into_another_column(separator, column, tmp_path):
    rows = [[at, 2 * at, 3 * at] for at in range(1, 30)]
    for row in rows[4::6]:
        row[column] = None
    lines = [separator.join(str(value or "") for value in row) for row in ["xyz", *rows]]
    found = read(tmp_path, "\n".join(lines))
    assert list(map(list, zip(found["x"], found["y"], found["z"], strict=True))) == rows


def test_options_overrule_the_guesses(tmp_path):
    content = "9:9\n1:2\n3:4\n".encode("utf-16-le")
    options = {"separator": ":", "skip": 1, "header": True, "encoding": "utf-16-le"}
    assert read(tmp_path, content, **options) == {"1": [3], "2": [4]}


MANY = 150_000
LONG = "x,y\n" + "".join(f"{row}.5,1\n" for row in range(MANY))


def test_a_late_stray_word_is_missing_and_named(tmp_path):
    with pytest.warns(UserWarning, match="'x'.*'oops'"):
        x = read(tmp_path, LONG + "oops,1\n2.5,1\n")["x"]
    assert (len(x), x[-2:]) == (MANY + 2, [None, 2.5])


@pytest.mark.parametrize("tail", [b"7.5\n", b'"1,007.5",1\n', b"7.5,caf\xe9\n"])
def test_a_late_irregular_row_repeats_and_loses_none(tail, tmp_path):
    x = read(tmp_path, LONG.encode() + tail)["x"]
    assert np.array_equal(x[:-1], np.arange(MANY) + 0.5)
    assert x[-1] % 1000 == 7.5


def test_a_row_of_totals_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="last row.*'Total'"):
        assert read(tmp_path, CLEAN + "1235811.375,2565,Total\n")["x"] == [*X, 1235811.375]


def test_a_footer_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="Line 4 .*'Source: us', has 1 of 2 values"):
        assert read(tmp_path, "town,x\nOslo,1\nRome,2\nSource: us\n")["x"] == [1, 2, None]


def test_numbers_with_units_are_not_called_identifiers(tmp_path):
    read(tmp_path, "x,mass\n" + "".join(f"{row % 3},{row}.5 kg\n" for row in range(50)))
    assert "units" in open_files(tmp_path / "rows.csv").unusable()["mass"]


def test_numbers_among_a_word_for_unknown_are_not_categories(tmp_path):
    masses = (row / 7 if row % 3 == 0 else "not weighed" for row in range(300))
    read(tmp_path, "x,mass\n" + "".join(f"{row % 7},{mass}\n" for row, mass in enumerate(masses)))
    source = open_files(tmp_path / "rows.csv")
    assert (source.columns[1].kind, source.unusable()) == ("number", {"mass": "mostly empty"})


def test_an_ambiguous_comma_names_the_option(tmp_path):
    content = "x;y\n1,234;5\n2,500;6\n"
    with pytest.raises(InputError, match=r"'x'.*--decimal"):
        read(tmp_path, content)
    assert read(tmp_path, content, decimal=",")["x"] == [1.234, 2.5]
    assert read(tmp_path, content, decimal=".")["x"] == [1234, 2500]


REFUSALS = {
    "no rows": "x,y\n",
    "has no rows": "",
    "Line 3 .* 3 values for 2": "x,y\n1,2\n1,2,3\n4,5\n6,7\n",
    "quote on line 3 .* never closed": 'x,y\n1,a\n2,"b\n3,c\n4,d\n',
    "Line 2 .* past the limit": "x,y\n1," + "a" * LONGEST_LINE + "\n",
    "30,000 columns, past the limit": ",".join(["1.5"] * 30_000),
    "is JSON": '// rows\n{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n',
    "not text": bytes(range(256)) * 4,
    "decimal mark differs": LONG + '"2,5",1\n',
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals_name_the_cause(cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, REFUSALS[cause])


def test_a_truncated_archive_is_refused(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path, gzip.compress(LONG.encode(), 1)[:-2000], "rows.csv.gz")
