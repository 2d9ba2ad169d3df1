"""Which rows are not independent of each other: repeated texts, and members of a group."""

import unicodedata
from collections.abc import Hashable, Iterable, Sequence

import numpy as np


def numbered(values: Iterable[Hashable]) -> np.ndarray:
    """A number for each value, counted from 0 in order of first use."""
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.int64)


def repeats(texts: Sequence[str]) -> np.ndarray:
    """One number for texts that differ only in case and spacing. An empty text repeats nothing."""
    return numbered(
        " ".join(unicodedata.normalize("NFC", text).lower().split()) or row
        for row, text in enumerate(texts)
    )


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One number for rows linked by any chain of equal numbers in `first` or in `second`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first), dtype=bool), (first, offset + second)), (size, size))
    _, components = connected_components(links, directed=False)
    return numbered(components[first].tolist())
