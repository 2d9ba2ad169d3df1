import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris, load_wine

from knobwise.data.source import DataSource, is_table
from knobwise.data.suspects import LEAK, id_columns, unexplained
from knobwise.errors import InputError
from tests.data.reviews import as_csv, said

RANDOM = np.random.RandomState(0)
HOUSES = pd.DataFrame(
    {
        "area": RANDOM.randint(400, 4000, 30),
        "level": RANDOM.uniform(-1500, 2500, 30).round(2),
        "share": RANDOM.rand(30).round(3),
        "price": RANDOM.uniform(1e4, 2e6, 30).round(2),
    }
)


@pytest.fixture
def read(save, load):
    def reading(content, name="data.csv", **options):
        source = content if isinstance(content, pd.DataFrame) else save(content, name)
        return load(source, needs_text=False, **options)

    return reading


def spelled(*forms, header=True, **dialect):
    rows = [[form(value) for form, value in zip(forms, row, strict=True)] for row in values()]
    return as_csv([list(HOUSES)] * header + rows, **dialect)


def values():
    return list(HOUSES.itertuples(index=False))


def swapped(form, marks=".,"):
    return lambda value: form.format(value).translate(str.maketrans(",.", marks))


def saved_by_numpy(**options):
    np.savetxt(out := io.StringIO(), HOUSES, **options)
    return out.getvalue()


def accounting(value):
    return f"${value:,.2f} " if value >= 0 else f"(${-value:,.2f})"


PLAIN = HOUSES.to_csv(index=False)
SUMS, MEANS = (",".join(map(str, row.round(3))) for row in (HOUSES.sum(), HOUSES.mean()))
NAMES = " ".join(HOUSES)
FORMS = {
    "english": spelled("{:,}".format, "{:,.2f}".format, "{:.1%}".format, "${:,.2f}".format),
    "accounting": spelled(str, accounting, str, accounting),
    "german": spelled(*map(swapped, ("{:,}", "{:,.2f}", "{}", "{:,.2f} €")), delimiter=";"),
    "french": spelled(
        *(swapped(f, "\u202f,") for f in ("{:,}", "{:,}", "{:.1%}", "{:,}")), delimiter="\t"
    ),
    "swiss": spelled(*[swapped("{:,}", "'.")] * 4, delimiter=";"),
    "minus": spelled(str, lambda value: str(value).replace("-", "−"), str, "{:.10E}".format),
    "no header": spelled("{:,}".format, accounting, "{:.1%}".format, accounting, header=False),
    "bare total": f"{PLAIN}{SUMS}\n",
    "total of the label": f"{PLAIN},,,{HOUSES['price'].sum():.2f}\n",
    "summaries": f"{PLAIN}Average,{MEANS.partition(',')[2]}\nMax,1,2,3\nSource: a survey,,,\n",
    "units": PLAIN.replace("\n", "\n,,,EUR\n", 1),
    "numpy": saved_by_numpy(header=NAMES),
    "numpy without header": saved_by_numpy(),
    "aligned": HOUSES.to_string(index=False),
    "r": HOUSES.to_csv(sep=" ", index_label=False, quoting=2),
    "spaces and decimal commas": HOUSES.to_csv(sep=" ", decimal=",", index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_numbers(form, read):
    dataset = read(FORMS[form], label=3 if "header" in form else "price")
    np.testing.assert_array_equal(dataset.table, HOUSES.iloc[:, :3])
    np.testing.assert_array_equal(dataset.labels, HOUSES["price"])
    assert [warning for warning in dataset.warnings if not warning.startswith("Skipped")] == []


def with_column(cells, **dialect):
    rows = [(cell, n % 3, "ab"[n % 2]) for n, cell in enumerate(cells)]
    return as_csv([("x", "z", "label"), *rows], **dialect)


SIZES = [f"{1.5 + n * 7 % 20}" for n in range(20)]


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["930", "1.785", "3.780"] * 6, "'1.785' was read as a decimal mark. It could be either"),
        ([*SIZES, "ca. 7"], "'ca. 7' is not a number like the rest (line 22)"),
        ([f"{size} kg" for size in SIZES], "'1.5 kg' has a unit"),
        (["$5", "6 €"] * 6, "mixes the units"),
        (["5%", "0.06"] * 6, "mixes the units"),
        ([*SIZES, "-999"], "-999 in 1 row"),
        ([f"{day}/02/2024" for day in range(1, 21)], "not in the form 2024-12-31"),
        (["north"] * 5 + ["north total"] + ["south"] * 5, "a row of totals"),
    ],
)
def test_a_doubtful_column_is_named(cells, warning, read):
    (found,) = read(with_column(cells, delimiter=";"), text=False).warnings
    assert "column 'x'" in found
    assert warning in found


def test_numbers_with_bare_commas_are_not_put_together_by_guess(read):
    dataset = read(PLAIN + "1,200,3.5,0.25,77000\n", label="price")
    assert len(dataset) == 30
    assert dataset.warnings == ("Skipped 1 row with more than the table's 4 cells: line 32.",)


def test_thousands_follow_the_decimal_commas_beside_them(read):
    dataset = read("a;b;c;class\n" + "2,5;930;7,093;oak\n1,25;3.988;4,222;elm\n" * 5)
    assert dataset.rows.head(2).to_numpy().tolist() == [[2.5, 930, 7.093], [1.25, 3988, 4.222]]
    assert "column 'b', the mark in '3.988' was read as a thousands separator" in said(dataset)


def test_a_function_keeps_its_strings_and_a_learner_gets_values(read, show):
    rows = ["$5,north,true,2024-03-01,a", "$7,,False,,b", "$9,NA,,2024-03-02,a", ",?,true,,b"]
    dataset = read("\n".join(["cost,port,member,day,class", *rows * 3]))
    assert dataset.rows.iloc[1].tolist() == ["$7", "", "False", ""]
    assert dataset.table.iloc[0].tolist() == [5, "north", True, pd.Timestamp("2024-03-01")]
    assert dataset.take(np.array([2, 1])).table["cost"].tolist() == [9, 7]
    assert dataset.types_fingerprint is None
    assert "'NA' (3 rows) and '?' (3 rows)" in said(dataset)
    assert [tuple(column.values()) for column in show("data.csv")["columns"]] == [
        ("cost", "number", 3),
        ("port", "category", 3),
        ("member", "boolean", 3),
        ("day", "date", 6),
    ]


TYPED = pd.DataFrame(
    {
        "shop": pd.Categorical([10, 20, 30] * 8),
        "postcode": ["10115", "20095"] * 12,
        "size": pd.Categorical(["s", "l", None] * 8, ["s", "l"], ordered=True),
        "when": pd.date_range("2024-01-01", periods=24),
        "member": pd.array([True, None, False] * 8, dtype="boolean"),
        "vector": list(np.arange(48.0).reshape(24, 2)),
        "label": [None, *"aab" * 7, "b", "b"],
    }
)


@pytest.mark.parametrize("form", ["frame", "parquet"])
def test_declared_types_arrive_unchanged(form, read):
    dataset = read(TYPED if form == "frame" else TYPED.to_parquet(), text=False)
    expected = TYPED.iloc[1:, :-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(dataset.rows, expected)
    kinds = ["category", "category", "category", "date", "boolean", "array"]
    assert list(dataset.types.values()) == kinds
    assert "'postcode' holds numbers, but its type is text" in said(dataset)


def test_types_count_apart_from_the_released_fingerprint(read):
    typed, plain = (read(one, text=False) for one in (TYPED, TYPED.astype({"shop": int})))
    assert (
        typed.fingerprint == plain.fingerprint == "69f7d19ace4274f1475a626d0e9207a3"
    )  # as 0.1.0 gave it
    assert typed.types_fingerprint != plain.types_fingerprint
    simple = pd.DataFrame({"n": 1, "word": ["x", "y"] * 5, "label": ["a", "b"] * 5})
    assert read(simple).types_fingerprint is None


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("% notes\n\n@RELATION notes\n@attribute late {0,1}\n@data\n'a;b',0\n", "ARFF"),
        ("+1 1:0.5 3:2\n-1 2:1e-3\n+1 1:1\n", "LIBSVM"),
        (b"\x93NUMPY\x01\x00", "NumPy"),
    ],
)
def test_other_formats_are_refused_by_name(content, name, read):
    with pytest.raises(InputError, match=name):
        read(content, "data.txt")


def test_spaces_part_measurements_but_not_short_texts(read):
    lines = [f"{1 + n // 9} 3{n % 9}.2 {40 + n} {'well' if n % 2 else 'ill'}\n" for n in range(18)]
    dataset = read("".join([*lines, "1 36.1 ill\n"]), "cells.data", label=3)
    assert (dataset.classes, dataset.rows.iloc[1].tolist()) == (("ill", "well"), [1, 31.2, 41])
    assert dataset.warnings == ("Skipped 1 row without the table's 4 cells: line 19.",)
    texts = read("".join(f"{n % 2} review {n}\n" for n in range(18)), "texts.txt").texts
    assert texts[:2] == ["review 0", "review 1"]


def test_the_label_is_not_a_measurement(read):
    rows = [(5 + n % 4 / 10, 2 + n % 5 / 10, "xyz"[n % 3]) for n in range(30)]
    assert read(as_csv([("length", "width", "species"), *rows])).classes == ("x", "y", "z")
    with pytest.raises(InputError, match=r"'sex'.*'died'"):
        read(
            as_csv([("sex", "died"), *[("fm"[n % 2], n % 3 // 2) for n in range(30)]]).replace(
                "\n", ",1\n"
            )
        )
    wide = np.c_[RANDOM.randint(5, size=(40, 14)), ["low", "high"] * 20]
    with pytest.raises(InputError, match=r"columns 14 \(such as 'low'\)"):
        read(as_csv(wide.tolist()))


def test_an_empty_text_column_gets_a_warning(read):
    rows = [(n, f"2024-03-{n:02}", "", "ab"[n % 2]) for n in range(1, 25)]
    (warning,) = read(as_csv([("id", "date", "review", "sentiment"), *rows])).warnings
    assert "'review' is empty, so 'date' was taken" in warning


ADDRESSES = [f"{n} Long Street" for n in range(30)]
PROSE = [f"this house is the best of all that we saw on day {n}" for n in range(30)]


@pytest.mark.parametrize(
    ("frame", "options", "expected"),
    [
        (HOUSES, {}, True),
        (HOUSES.assign(address=ADDRESSES), {}, True),
        (HOUSES.assign(address=ADDRESSES), {"text": "address"}, False),
        (HOUSES.assign(text=ADDRESSES), {}, False),
        (HOUSES.assign(said=PROSE), {}, False),
        (HOUSES.assign(said=PROSE), {"drop": "said"}, True),
        (HOUSES[["price"]].assign(id=range(30), address=ADDRESSES), {}, False),
    ],
)
def test_a_table_is_told_from_a_file_of_texts(frame, options, expected, tmp_path):
    assert is_table(DataSource(frame, label="price", **options), base=tmp_path) == expected


def test_two_short_texts_in_a_table_are_columns(read):
    frame = HOUSES.assign(address=ADDRESSES, owner=[f"Ann Lee{n}" for n in range(30)])
    assert id_columns(read(frame, label="price")) == ["address", "owner"]


@pytest.mark.parametrize(
    "loader", [load_wine, load_breast_cancer, load_iris, load_diabetes, load_digits]
)
def test_honest_features_are_not_accused(loader, read):
    dataset = read(loader(as_frame=True).frame)
    assert dataset.warnings == ()
    order = np.random.RandomState(0).permutation(len(dataset))
    table, labels = dataset.table.iloc[order], dataset.labels[order]
    assert min(unexplained(table[name], labels) for name in table) > 3 * LEAK


def test_ids_and_leaks_are_named(read):
    wine = load_wine(as_frame=True).frame
    random, target = np.random.RandomState(0), wine["target"]
    extra = {
        "row": range(178),
        "ticket": [f"T{n}" for n in random.permutation(178)],
        "code": target.map({0: 7.5, 1: 1.5, 2: 3.5}) + random.rand(178),
        "cellar": target.map({0: "x", 1: "y", 2: "z"}),
        "buyer_id": random.randint(60, size=178),
    }
    warnings = read(wine.assign(**extra), text=False).warnings
    causes = ["label's order", "like an id.", "gives the label", "gives the label", "rows share"]
    assert len(warnings) == len(extra)
    for warning, name, cause in zip(warnings, extra, causes, strict=True):
        assert f"--drop '{name}'" in warning
        assert cause in warning
    assert read(wine.assign(**extra), text=False, drop=list(extra)).warnings == ()

    cancer = load_breast_cancer(as_frame=True).frame
    cancer["operated"] = np.where(cancer["target"], np.nan, random.rand(569))
    diabetes = load_diabetes(as_frame=True).frame
    diabetes["log"] = np.log(diabetes["target"])
    for frame in (cancer, diabetes):
        (warning,) = read(frame).warnings
        assert f"'{frame.columns[-1]}' gives the label away" in warning
