import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from categorical import CategoryContract, least_entropy

import onescan
from onescan import Coolcat, InputError
from onescan.cli import main
from onescan.datasets import make_customers, make_segments
from onescan.metrics import expected_entropy, score

# Small enough that a few thousand rows are counted and sampled, as millions would be.
SMALL = "400KB"


class TestOnCodes(CategoryContract):
    method = Coolcat


def two_kinds(first, second, n_rows=60):
    """A column of the two values, beside two columns that say the same."""
    halves = np.arange(n_rows) % 2
    values = pd.Series([(first, second)[half] for half in halves], dtype=object)
    return pd.DataFrame({"v": values, "a": np.array(["p", "q"])[halves], "b": halves == 1})


class TestSearch:
    @pytest.mark.parametrize("k", [2, 3, 4])
    def test_a_dozen_rows_reach_the_brute_force_optimum(self, k):
        for X in np.random.default_rng(10 + k).integers(3, size=(4, 12, 5)):
            model = Coolcat(k, categorical=True).fit(X)
            assert expected_entropy(X, model.labels_) == pytest.approx(least_entropy(X, k))
            assert model.expected_entropy_ == pytest.approx(least_entropy(X, k))

    @pytest.mark.parametrize("k", [1, 3, 10, 30])
    def test_the_count_of_segments_is_found(self, k):
        table, truth = make_segments(4000, 20, k, random_state=7)
        model = Coolcat().fit(table)
        assert model.n_clusters_ == k
        assert score(truth, model.labels_) > 0.97

    def test_independent_columns_of_any_kind_are_one_segment(self):
        random = np.random.default_rng(0)
        table = pd.DataFrame({f"w{n}": random.geometric(1 / n, 20_000).astype(str) for n in (2, 9)})
        table = table.assign(x=random.normal(size=20_000), y=random.poisson(3, 20_000))
        assert Coolcat().fit(table).n_clusters_ == 1

    @pytest.mark.parametrize("k", [None, 5])
    @pytest.mark.parametrize("n_rows", [3000, 40_000])
    def test_columns_that_repeat_others_make_no_segments(self, n_rows, k):
        table, truth = make_customers(n_rows)
        model = Coolcat(k).fit(table)
        assert model.n_clusters_ == 5
        assert score(truth, model.labels_) > 0.9

    def test_a_table_repeated_or_weighted_alike_keeps_its_segments(self):
        table, _ = make_segments(600, 8, 3, noise=0.2)
        once = Coolcat().fit_predict(table)
        assert once.max() == 2
        assert score(once, Coolcat().fit(pd.concat([table] * 50)).predict(table)) == 1
        assert score(once, Coolcat().fit_predict(table, sample_weight=np.full(600, 7))) == 1
        uneven = np.random.default_rng(0).poisson(300, 600)
        assert score(once, Coolcat().fit_predict(table, sample_weight=uneven)) > 0.95

    def test_some_dozens_of_kinds_that_never_vary_are_told_apart(self):
        random = np.random.default_rng(0)
        truth = random.integers(40, size=20_000)
        table = pd.DataFrame(random.choice(list("abcdefgh"), (40, 10))[truth])
        assert score(truth, Coolcat().fit_predict(table)) == 1

    def test_two_columns_that_agree_are_enough_when_nothing_else_does(self):
        table, _ = make_segments(2000, 6, 1, noise=1)
        truth = np.arange(2000) % 3
        table = table.assign(a=truth.astype(str), b=(-truth).astype(str))
        assert score(truth, Coolcat().fit_predict(table)) == 1

    @pytest.mark.parametrize("k", [None, 4])
    def test_one_row_in_a_thousand_keeps_its_segment(self, k):
        table, truth = make_segments(200_000, 20, 4, shares=[700, 290, 9, 1], noise=0.3)
        labels = Coolcat(k).fit_predict(table)
        assert score(truth, labels) > 0.999
        assert np.mean(labels[truth == 3] == 3) > 0.95

    def test_numbers_count_beside_words_whatever_their_units(self):
        table, truth = make_segments(3000, 3, 4, n_numbers=6, noise=0.5)
        labels = Coolcat(4).fit_predict(table)
        words_alone = Coolcat(4).fit_predict(table.iloc[:, :3])
        assert score(truth, labels) > score(truth, words_alone) + 0.2
        rescaled = table.assign(n0=table["n0"] * 1e9, n1=table["n1"] / 1e9)
        assert score(labels, Coolcat(4).fit_predict(rescaled)) == 1

    def test_sorted_rows_give_the_entropy_of_shuffled_ones(self):
        table, truth = make_segments(120_000, 10, 6, n_numbers=3, noise=0.6)
        orders = slice(None), np.argsort(truth), np.argsort(table["n0"])
        bits = [Coolcat(6).fit(table.iloc[rows]).expected_entropy_ for rows in orders]
        assert max(bits) < 1.01 * min(bits)

    def test_the_min_max_variant_lowers_the_worst_entropy(self):
        tight, loose = (make_segments(500, 10, 1, noise=noise)[0] for noise in (0.1, 0.9))
        table = pd.concat([tight, loose])
        usual, level = (Coolcat(2, objective=name).fit(table) for name in ("expected", "max"))
        assert level.describe()["entropy"].max() < usual.describe()["entropy"].max() - 0.5
        assert level.expected_entropy_ > usual.expected_entropy_

    def test_recut_merges_by_least_increase_in_entropy(self):
        table, _ = make_segments(1500, 10, 4, noise=0.1, shares=[4, 3, 2, 1])
        model = Coolcat().fit(table)
        labels, fewer = model.labels_, model.recut(3)
        merged = [np.where(labels == b, a, labels) for b in range(4) for a in range(b)]
        best = min(merged, key=lambda labels: expected_entropy(table, labels))
        assert score(best, fewer.predict(table)) == 1
        assert fewer.describe()["size"].tolist() == np.bincount(fewer.predict(table)).tolist()
        rise = expected_entropy(table, best) - expected_entropy(table, labels)
        assert model.hierarchy_.heights[0] == pytest.approx(rise, rel=0.01)
        assert (model.recut(6).n_clusters_, model.n_clusters_) == (6, 4)


class TestValues:
    @pytest.mark.parametrize("gap", [None, np.nan, pd.NA, ""])
    def test_every_kind_of_gap_is_the_one_missing_value(self, gap):
        model = Coolcat(2, columns=["v"]).fit(two_kinds("here", None))
        assert set(model.describe()["v_mode"]) == {"here", "(missing)"}
        assert model.predict(two_kinds("here", gap)).tolist() == model.labels_.tolist()
        assert model.n_missing_ == 0

    def test_a_missing_number_is_a_value_too(self):
        table = two_kinds(1.5, np.nan).astype({"v": float})
        described = Coolcat(2, columns=["v"]).fit(table).describe()
        assert "v = (missing) (100%, against 50% overall)" in described["set_apart_by"].tolist()

    def test_numbers_and_words_may_share_a_column(self):
        table = pd.DataFrame({"v": [4, "four", "large"] * 20})
        assert set(Coolcat(3).fit(table).describe()["v_mode"]) == {"4", "four", "large"}

    @pytest.mark.parametrize(
        "pair", [("007", "010"), ("007", "A7"), ("NA", "US"), ("None", "Some")]
    )
    def test_values_stay_as_written(self, pair, tmp_path):
        table = two_kinds(*pair)
        table.to_csv(tmp_path / "rows.csv", index=False)
        for rows in (table, pl.from_pandas(table), tmp_path / "rows.csv"):
            assert set(Coolcat().fit(rows).describe()["v_mode"]) == set(pair)

    def test_integers_are_amounts_unless_declared_codes(self):
        codes = np.random.default_rng(0).integers(60, size=1500)
        table = pd.DataFrame({"code": codes, "odd": codes % 2 == 1})
        assert "code_centre" in Coolcat(2).fit(table).describe()
        declared = Coolcat(2, categorical=["code"]).fit(table)
        assert {int(mode) % 2 for mode in declared.describe()["code_mode"]} == {0, 1}
        with pytest.raises(InputError, match="categorical=\\['code'\\]"):
            declared.merge(Coolcat(2).fit(table))

    def test_a_value_never_seen_favours_no_segment(self):
        table, _ = make_segments(2000, 8, 2, noise=0.1, shares=[19, 1])
        model = Coolcat().fit(table)
        strange = table.assign(**{f"c{column}": "new" for column in range(4)})
        assert np.mean(model.predict(strange) == model.labels_) > 0.99
        assert model.score_samples(strange).mean() < model.score_samples(table).min()

    def test_values_first_seen_late_make_a_new_segment(self):
        early, _ = make_segments(6000, 12, 2)
        late = "late " + make_segments(1000, 12, 1)[0].astype(str)
        model = Coolcat(memory_limit=SMALL).fit(early).partial_fit(late)
        assert set(model.labels_) == {2}
        assert model.describe()["c0_mode"][2] == late["c0"].mode()[0]

    def test_a_column_of_ever_new_values_is_left_out_or_bounded(self, tmp_path):
        table, truth = make_segments(60_000, 12, 3)
        table["order"] = [f"order {row}" for row in range(len(table))]
        assert Coolcat().fit(table[:2000]).left_out_ == {"order": "identifier"}
        model = Coolcat(columns=list(table), memory_limit=SMALL).fit(table)
        assert score(truth, model.labels_) > 0.95
        model.save(tmp_path / "model")
        assert (tmp_path / "model").stat().st_size < 600_000
        assert onescan.load(tmp_path / "model").describe().equals(model.describe())


class TestDescription:
    def test_traits_are_in_the_tables_own_words(self):
        jobs = ["Sales"] * 30 + ["Nurse"] * 70
        table = pd.DataFrame({"occupation": jobs, "cars": [2] * 30 + [1] * 35 + [0] * 35})
        table["age"] = np.append(np.linspace(20.5, 30, 30), np.linspace(50, 70, 70))
        assert Coolcat(2).fit(table).describe()["set_apart_by"][1].split("; ") == [
            "age < 40 (100%, against 30% overall)",
            "cars >= 2 (100%, against 30% overall)",
            "occupation = Sales (100%, against 30% overall)",
        ]

    def test_a_range_of_one_whole_number_is_that_number(self):
        table = pd.DataFrame({"rooms": [1, 2, 3] * 20, "kind": list("abc") * 20})
        assert "rooms = 2 (100%" in "".join(Coolcat(3).fit(table).describe()["set_apart_by"])

    def test_a_large_file_is_described_closely_and_in_whole_rows(self, tmp_path):
        table, _ = make_customers(80_000)
        table.to_parquet(tmp_path / "rows.parquet")
        model = Coolcat().fit(tmp_path / "rows.parquet")
        described, labels = model.describe(), model.predict(table)
        assert (described["size"].dtype.kind, described["size"].sum()) == ("i", 80_000)
        assert described["size"].tolist() == pytest.approx(np.bincount(labels), rel=0.04)
        ages = table.groupby(labels)["age"].mean().tolist()
        assert described["age_centre"].tolist() == pytest.approx(ages, rel=0.02)
        traits = described["set_apart_by"].str.extractall(r"(\w+) = ([a-z][^(]*) \((\d+)%")
        assert len(traits) > 3
        for (segment, _), (name, value, percent) in traits.iterrows():
            share = np.mean(table[name][labels == segment] == value)
            assert 100 * share == pytest.approx(int(percent), abs=3)


def test_the_command_picks_coolcat_for_a_mixed_file_and_says_so(tmp_path, capsys):
    make_customers(2000)[0].to_csv(path := tmp_path / "customers.csv", index=False)
    main(["cluster", str(path)])
    assert re.search("Method: +Coolcat, for the categories in", capsys.readouterr().out)
    main(["cluster", str(path), "--json"])
    assert json.loads(capsys.readouterr().out)["clusters"] == 5
