"""Results with chosen figures, for the rules that read them."""

from published import BASELINE
from results import Result

INTERVALS = {"better": (1.5, 3), "worse": (-3, -1.5), "same": (-0.4, 0.4), "undecided": (-2, 2)}


def result(verdict=None, *, data="cr", base=None, figures=None, **changes):
    """The paper's baseline with `base` laid over it, against a level with these changes."""
    baseline = BASELINE | (base or {})
    fields = {"replicates": 1, "mean": 80.0, "min": 80.0, "max": 80.0}
    fields |= {"interval": INTERVALS.get(verdict)} | (figures or {})
    return Result(data, "cnn", baseline | changes, baseline=baseline, verdict=verdict, **fields)
