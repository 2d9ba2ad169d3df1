"""Folds, validation sets and samples.

Stored trials rest on these functions, so they must give the same answer in every release and
with every NumPy. They draw only from `RandomState`, whose stream is frozen, sort stably and
compare exactly. A change to any answer needs a new `SPLIT_VERSION`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from knobwise.data.dataset import TEST, TRAIN, VALIDATION, Dataset
from knobwise.errors import InputError
from knobwise.wording import counted, listed, quoted

SPLIT_VERSION = 1

_VALIDATION_SHARES = 10
_QUANTILES = 10
_FOLD_STREAM, _VALIDATION_STREAM, _SAMPLE_STREAM = range(3)


@dataclass(frozen=True, eq=False)
class Split:
    """Ascending indices of examples. Each example is in exactly one of the three."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def assign_folds(dataset: Dataset, folds: int, seed: int) -> np.ndarray:
    """(examples,) the fold that tests each example.

    A group is never parted, and no fold is empty. Without groups, the folds' sizes differ by at
    most one, in all and in each class; with groups, by as little as a greedy choice achieves.
    For regression, ten quantiles of the labels stand in for classes, or as many as a fold has rows.
    A fixed split ignores `folds` and `seed`: its test rows get 0 and the others -1.
    """
    groups = _groups(dataset)
    if dataset.parts is not None:
        assignment = np.where(dataset.parts == TEST, 0, -1)
        if (dataset.parts == VALIDATION).any():
            return assignment
    else:
        _check_folds(dataset, folds)
        strata = _strata(dataset.labels, min(_QUANTILES, len(dataset) // folds))
        assignment = _deal(strata, groups, folds, _random(_FOLD_STREAM, seed))
    for fold in range(assignment.max() + 1):
        if np.ptp(groups[assignment != fold]) == 0:
            raise InputError(
                f"{dataset.name}: all the rows to train on are one group or one repeated text, so "
                "none can be held out for validation. Add rows, or group them more finely."
            )
    return assignment


def split(dataset: Dataset, assignment: np.ndarray, fold: int, seed: int) -> Split:
    """The examples of one fit. A `fold` that no example has gives an empty test part.

    Validation is the data's own validation file, or else a stratified tenth of the other folds,
    drawn from `seed`. It is never empty and parts no group.
    """
    rest = np.flatnonzero(assignment != fold)
    if dataset.parts is not None and (dataset.parts == VALIDATION).any():
        held = dataset.parts[rest] == VALIDATION
    else:
        random = _random(_VALIDATION_STREAM, seed)
        held = _tenth(_strata(dataset.labels[rest]), _groups(dataset)[rest], random)
    return Split(rest[~held], rest[held], np.flatnonzero(assignment == fold))


def stratified_sample(dataset: Dataset, size: int, seed: int) -> np.ndarray:
    """Ascending indices of `size` examples, with every class in its proportion.

    A smaller sample is part of a larger one. Of a fixed split, only the training part is sampled.
    """
    pool = np.ones(len(dataset), bool) if dataset.parts is None else dataset.parts == TRAIN
    order = _random(_SAMPLE_STREAM, seed).permutation(np.flatnonzero(pool))
    labels = _strata(dataset.labels[order])
    order, labels = order[np.argsort(labels, kind="stable")], np.sort(labels)
    rank = np.arange(len(order)) - np.searchsorted(labels, labels)
    turn = np.where(rank == 0, 0, (rank + 0.5) / np.bincount(labels)[labels])
    chosen = order[np.argsort(turn, kind="stable")[:size]]
    return np.sort(np.concatenate([chosen, np.flatnonzero(~pool)]))


def independent_examples(dataset: Dataset) -> np.ndarray:
    """(classes,) how many groups hold each class. The smallest is the most folds there can be.

    For regression there is one entry, the number of groups.
    """
    if dataset.is_regression:
        return np.array([len(pd.unique(_groups(dataset)))])
    classes = len(dataset.classes)
    pairs = pd.unique(_groups(dataset) * classes + dataset.labels)
    return np.bincount(pairs % classes, minlength=classes)


def _check_folds(dataset: Dataset, folds: int) -> None:
    if folds < 2:
        raise InputError(
            f"{dataset.name}: cross-validation needs at least 2 folds, not {folds}. For a single "
            "split, give `train` and `test` files."
        )
    found = independent_examples(dataset)
    rare = [label for label in np.argsort(found, kind="stable") if found[label] < folds]
    if not rare:
        return
    if dataset.is_regression:
        what = counted(found[0], "row" if found[0] == len(dataset) else "group")
        raise InputError(
            f"{dataset.name}: {folds} folds need {folds} independent examples, but it has only "
            f"{what}. Add examples"
            + (f", or use fewer folds (--set folds={found[0]})." if found[0] > 2 else ".")
        )
    rows = np.bincount(dataset.labels, minlength=len(found))
    sizes = [
        f"{quoted(dataset.classes[label])} has only {counted(rows[label], 'example')}"
        + (f", in {counted(found[label], 'group')}" if found[label] < rows[label] else "")
        for label in rare
    ]
    is_numeric = dataset.label_type in ("integer", "float")
    grouped = (found[rare] < rows[rare]).any()
    raise InputError(
        f"{dataset.name}: {folds} folds need {folds} examples of each class, but the rare class "
        f"{listed(sizes)}. "
        + ("A repeated text or a group stays in one fold, so it counts once. " if grouped else "")
        + "Add examples, merge a rare class into another or remove its rows"
        + (f", or use fewer folds (--set folds={found.min()})." if found.min() > 1 else ".")
        + (" If the labels are amounts to predict, add --task regression." if is_numeric else "")
    )


def _strata(labels: np.ndarray, quantiles: int = _QUANTILES) -> np.ndarray:
    """The classes, or for regression each label's quantile. Equal labels are in the same one."""
    if labels.dtype.kind != "f":
        return labels
    return np.searchsorted(np.sort(labels), labels) * quantiles // len(labels)


def _groups(dataset: Dataset) -> np.ndarray:
    return np.arange(len(dataset)) if dataset.groups is None else dataset.groups.astype(np.int64)


def _random(stream: int, seed: int) -> np.random.RandomState:
    return np.random.RandomState([stream, seed % 2**32, seed // 2**32 % 2**32])


def _tenth(labels: np.ndarray, groups: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """A mask of one share in ten: if possible one of fair size that leaves each class behind."""
    shares = _deal(labels, groups, _VALIDATION_SHARES, random)
    totals = np.bincount(labels)

    def faults(share: int) -> tuple[bool, int, int]:
        taken = np.bincount(labels[shares == share], minlength=len(totals))
        size = taken.sum()
        emptied = int(((taken == totals) & (totals > 0)).sum())
        error = abs(_VALIDATION_SHARES * size - len(labels))
        return size == 0, emptied, max(0, 3 * error - len(labels))  # within a third is fair

    return shares == min(random.permutation(_VALIDATION_SHARES).tolist(), key=faults)


def _deal(
    labels: np.ndarray, groups: np.ndarray, shares: int, random: np.random.RandomState
) -> np.ndarray:
    """(rows,) a share for each row: whole groups first, then lone rows to even the shares out."""
    order = random.permutation(len(labels))
    alone = np.bincount(groups)[groups[order]] == 1
    dealt = np.empty(len(labels), dtype=np.int64)
    together = order[~alone]
    dealt[together] = _deal_groups(labels[together], groups[together], np.bincount(labels), shares)

    held = np.zeros((labels.max() + 1, shares), dtype=np.int64)
    np.add.at(held, (labels[together], dealt[together]), 1)
    sizes = held.sum(axis=0)
    lone = order[alone]
    lone = lone[np.argsort(labels[lone], kind="stable")]
    ends = np.cumsum(np.bincount(labels[lone], minlength=len(held)))
    for label, rows in enumerate(np.split(lone, ends[:-1])):
        added = _top_up(held[label], len(rows), sizes)
        dealt[rows] = np.repeat(np.arange(shares), added)
        sizes += added
    return dealt


def _deal_groups(
    labels: np.ndarray, groups: np.ndarray, totals: np.ndarray, shares: int
) -> np.ndarray:
    """Put each group, the largest first, in the share that has least of the group's classes."""
    _, first, groups, members = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    pairs, counts = np.unique(groups * len(totals) + labels, return_counts=True)
    starts = np.searchsorted(pairs, np.arange(len(members) + 1) * len(totals)).tolist()
    contents = list(zip((pairs % len(totals)).tolist(), counts.tolist(), strict=True))
    # These weights minimise the sum of squares of the fraction of each class in each share.
    weights = [2**60 // max(total, 1) ** 2 for total in totals.tolist()]
    held = [[0] * shares for _ in weights]
    sizes = [0] * shares
    dealt = [0] * len(members)
    for group in np.lexsort((first, -members)).tolist():
        content = contents[starts[group] : starts[group + 1]]
        if len(content) == 1:
            costs = held[content[0][0]]
        else:
            costs = [0] * shares
            for label, count in content:
                weight = count * weights[label]
                costs = [cost + weight * n for cost, n in zip(costs, held[label], strict=True)]
        share = dealt[group] = min(zip(costs, sizes, range(shares), strict=True))[2]
        for label, count in content:
            held[label][share] += count
            sizes[share] += count
    return np.array(dealt, dtype=np.int64)[groups]


def _top_up(held: np.ndarray, rows: int, sizes: np.ndarray) -> np.ndarray:
    """How many of `rows` each share gets so that `held` is level. Odd rows go to small shares."""
    level = ((np.cumsum(np.sort(held)) + rows) // np.arange(1, len(held) + 1)).min()
    added = np.maximum(level - held, 0)
    next_in_line = np.lexsort((sizes + added, held + added))
    added[next_in_line[: rows - added.sum()]] += 1
    return added
