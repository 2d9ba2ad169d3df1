"""Which of our results stands beside which published cell."""

import pytest
from beside import tables
from compare import as_markdown, table_sections

from tests.published.made_up import result


def numbers(*results):
    return [table.number for table in tables(results)]


def test_a_level_stands_beside_its_cell():
    figures = {"replicates": 3, "mean": 90.5, "min": 90.0, "max": 91.25}
    (table,) = tables([result(data="trec", maps=10, figures=figures)])
    assert (table.number, table.remarks) == (11, ["1 of the table's 56 cells were run."])
    assert table.rows.to_numpy().tolist() == [
        ["10", "trec", "word2vec", 3, "90.50 (90.00, 91.25)", "90.64 (90.19, 90.86)", -0.14, ""]
    ]


def test_the_baseline_alone_shows_one_table_and_joins_the_others():
    assert numbers(result()) == [4]
    _, dropout = tables([result(), result(dropout=0.0), result(dropout=0.0, max_norm=None)])
    assert list(dropout.rows["level"]) == ["none", "0.0", "0.5"]


def test_other_vectors_stand_in_and_are_named():
    first, second = tables([result(vectors="f.vec")])
    assert first.remarks[1] == "The vectors are not the paper's: f.vec stands in for word2vec."
    assert second.remarks[1].endswith("f.vec stands in for glove.")
    assert numbers(result(vectors=["a", "b"])) == [6]
    assert "glove stands in" in tables([result(vectors="glove", maps=10)])[0].remarks[1]


def test_the_papers_vectors_come_first():
    assert numbers(result(vectors="glove")) == [5]
    table = tables([result(vectors="f.vec"), result()])[0]
    assert list(table.rows["vectors"]) == ["word2vec"]


@pytest.mark.parametrize(
    "changes",
    [{"epochs": 2}, {"maps": 10, "dropout": 0.1}, {"vectors": "random"}, {"vectors": "trained"}],
)
def test_a_config_that_the_paper_did_not_run_matches_nothing(changes):
    assert numbers(result(**changes)) == []


def test_a_misprint_is_shown():
    (table,) = tables([result(activation="cube")])
    assert list(table.rows["note"]) == ["misprint: mean outside its range"]


def test_a_file_name_stays_text_in_markdown():
    (section,) = table_sections([result(vectors="a|<b>_.vec", maps=10)])
    assert as_markdown(*section).count(r"a\|\<b\>\_.vec") == 2
