"""A trial's learning curves as two arrays. A large study has millions of their points."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

Points = Sequence[tuple[int, float]]
"""Each is an epoch and a value."""


@dataclass(frozen=True, eq=False)
class PackedCurves(Mapping[str, Points]):
    ends: dict[str, int]
    """Where each name's points end in the arrays. The next one's begin there."""
    epochs: np.ndarray
    numbers: np.ndarray

    @classmethod
    def of(cls, curves: Mapping[str, Points]) -> "PackedCurves":
        if isinstance(curves, PackedCurves):
            return curves
        points = [point for own in curves.values() for point in own]
        return cls(
            dict(zip(curves, accumulate(map(len, curves.values())), strict=True)),
            np.array([epoch for epoch, _ in points], np.int64),
            np.array([value for _, value in points], np.float64),
        )

    def arrays(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each name, with its epochs and its values."""
        start = 0
        for name, end in self.ends.items():
            yield name, self.epochs[start:end], self.numbers[start:end]
            start = end

    def __getitem__(self, name: str) -> Points:
        for own, epochs, numbers in self.arrays():
            if own == name:
                return list(zip(epochs.tolist(), numbers.tolist(), strict=True))
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ends)

    def __len__(self) -> int:
        return len(self.ends)
