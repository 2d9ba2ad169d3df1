"""Random tables, written in random dialects, read back as they were."""

import contextlib
import csv
import gzip
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from knobwise.errors import InputError
from tests.data.reviews import as_csv, pairs

QUICK = settings(
    max_examples=100,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
PIECES = [
    *" ,;|\t\n\"'\\#=é中😀\x85\u2028",
    "\r\n",
    ", ",
    '""',
    "NA",
    "null",
    "007",
    "good",
    "film",
]
CLASSES = [["pos", "neg"], ["0", "1", "2"], ["NA", "007"], ["très bon", "差"], ["a b", "c d", "e"]]


@st.composite
def tables(draw, pieces=PIECES):
    classes = draw(st.sampled_from(CLASSES))
    labels = draw(st.permutations(classes * draw(st.integers(3, 6))))
    ends = st.lists(st.sampled_from(pieces), max_size=4).map("".join)
    return [
        (f"{draw(ends)}w{row} is one more text{draw(ends)}", label)
        for row, label in enumerate(labels)
    ]


def trimmed(rows):
    return [(text.strip(), label) for text, label in rows]


@QUICK
@given(
    rows=tables(),
    header=st.sampled_from([None, ("text", "label"), ("Görüş", "Durum")]),
    order=st.sampled_from([1, -1]),
    index=st.booleans(),
    title=st.sampled_from(["", "Export of May\n\n"]),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_csv(
    save, load, rows, header, order, index, title, separator, quoting, end, encoding, pack
):
    grid = [(number, *row[::order])[not index :] for number, row in enumerate(rows)]
    grid = [("", *header[::order])[not index :], *grid] if header else grid
    dialect = {"delimiter": separator, "quoting": quoting, "lineterminator": "\r\n"}
    text = title + "".join(as_csv([row], **dialect)[:-2] + end for row in grid)
    assert pairs(load(save(pack(text.encode(encoding))))) == trimmed(rows)


@QUICK
@given(rows=tables([*" ,;|\"'\\é", "good"]), order=st.sampled_from([1, -1]))
def test_tsv_with_no_quoting_loses_no_row(save, load, rows, order):
    grid = [("text", "label"), *rows]
    dataset = load(save("".join("\t".join(row[::order]) + "\n" for row in grid), "data.tsv"))

    def unquoted(rows):  # quotes around a whole cell cannot be told from CSV's own
        return [(text.replace('"', "").strip(), label) for text, label in rows]

    assert unquoted(pairs(dataset)) == unquoted(rows)


@QUICK
@given(rows=tables(), lines=st.booleans(), escaped=st.booleans())
def test_json(save, load, rows, lines, escaped):
    objects = [json.dumps({"x": x, "y": y}, ensure_ascii=escaped) for x, y in rows]
    text = "\n".join(objects) if lines else f"[{','.join(objects)}]"
    assert pairs(load(save(text, "data"))) == trimmed(rows)


@QUICK
@given(
    pieces=st.lists(
        st.sampled_from([*PIECES, *"{}[]:01\n\n,,", "text", "label", '"a"']), max_size=40
    ),
    name=st.sampled_from(["data.csv", "data.json", "data.txt"]),
)
def test_any_text_is_read_or_refused(save, show, pieces, name):
    with contextlib.suppress(InputError):
        shown = show(save("".join(pieces), name))
        assert shown["rows"] == sum(shown["classes"].values()) > 1
