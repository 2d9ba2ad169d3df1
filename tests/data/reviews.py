"""A small made-up table, and ways to save it."""

import csv
import io

REVIEWS = [
    ("The café was lovely, and the staff were kind", "pos"),
    ('He said "never again" and left', "neg"),
    ("Slow service; cold soup", "neg"),
    ("Great value for £10", "pos"),
    ("I would go back tomorrow", "pos"),
    ("Don’t waste your money", "neg"),
]
HEADER = ("text", "label")


def as_csv(rows, **dialect):
    out = io.StringIO(newline="")
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def pairs(dataset):
    labels = [dataset.classes[label] for label in dataset.labels]
    return list(zip(dataset.texts, labels, strict=True))


def said(dataset):
    return " ".join([*dataset.notes, *dataset.warnings])
