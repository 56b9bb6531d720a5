"""The quick ways of opening a text file give what the thorough ones do."""

import io
import random
from pathlib import Path

import numpy as np
import pytest

from onescan import Birch, InputError, open_files
from onescan.io.data_file import DataFile
from onescan.io.formats.base import ReadOptions
from onescan.io.formats.layout import find_layout, find_plain_layout

NAMES = ["x", "y", "lat", "Länge", "top speed", '"q"', '"a b"', " p "]
ODD_NAMES = ["", "#", "# x", '"#"', "1", "2", "NA", "inf", "e", "red", '"a,b"', 'a"', "a;b", "{"]
VALUES = [["1.5", "-2e-3", "7"], ["1", "234"], ["red", "big"], ["2024-01-31"], ["", "NA", "3"]]
VALUES += [["New York", "Oslo"], ["2024-01-31 12:00"], ["Zone 1"], [" 5", " "], ["5 000"]]
ODD_VALUES = ["", "x", "kg", "[m]", "1 2", "1;2", "1\t2", '"1"', "1,2", "#", "\r", "\n", "é"]


def random_file(draw):
    def choose(usual, odd, share):
        return draw.choice(odd if draw.random() < share else usual)

    kinds, share = draw.choices(VALUES, k=draw.randint(1, 4)), draw.choice([0, 0, 0.01, 0.3])
    length, ending = draw.choice([1, 2, 3, 5, 20] * 4 + [299, 300]), draw.choice(["\n", "\r\n"])
    rows = [[choose(NAMES, ODD_NAMES, 0.15) for _ in kinds]]
    rows += [[choose(kind, ODD_VALUES, share) for kind in kinds] for _ in range(length)]
    if draw.random() < 0.2:
        rows = [[str(at) if at >= 0 else "", *row] for at, row in enumerate(rows, -1)]
    separator = draw.choice(",,,;\t\t|")
    return "".join(separator.join(row) + ending for row in rows)


def test_a_plain_layout_is_the_one_that_splitting_finds():
    draw, plain = random.Random(0), 0
    for _ in range(5000):
        text = random_file(draw)
        head = text.encode(draw.choice(["utf-8", "utf-8-sig"]))
        if layout := find_plain_layout(head, ReadOptions()):
            assert layout == find_layout(list(io.StringIO(text, newline="")), ReadOptions()), text
            plain += 1
    assert plain > 300


@pytest.mark.parametrize("row", ['"1,5",2', "1,5;2"])
@pytest.mark.parametrize("at", [0, 9_999])
def test_one_decimal_comma_among_the_first_rows_is_seen(row, at, tmp_path):
    separator = row[-2]
    rows = [f"{number}{separator}2" for number in range(30_000)]
    lines = [f"x{separator}y", *rows[:at], row, *rows[at:]]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    assert open_files(tmp_path / "rows.csv").files[0].decimal("y") == ","


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("first.csv").write_text("x,y\n" + "0.5,1.5\n0.25,1\n90.5,80.5\n" * 9)
    return Birch(n_clusters=2).fit("first.csv")


def test_predict_reads_plain_numbers_once(model, monkeypatch):
    monkeypatch.delattr(DataFile, "head")
    Path("rows.csv").write_text("y,town,x\n80,Oslo,90\n1,Rome,0\n,Rome,0\n")
    assert np.array_equal(model.predict("rows.csv"), [1, 0, -1])


@pytest.mark.filterwarnings("ignore:Skipped the empty rows")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,y\n", "has no rows"),
        ("x,y\n,\n,\n", "has no rows"),
        ("x,y\n1,red\n2,big\n", "'y'.*'red', which is not a number"),
        ("x;y\n1,234;5\n2,500;6\n", "--decimal"),
    ],
)
def test_predict_refuses_what_opening_would(content, cause, model):
    Path("rows.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        model.predict("rows.csv")
