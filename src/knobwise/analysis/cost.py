"""What a study's trials, or a search's, cost to train."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum

from knobwise.records import Manifest, Outcome, StudyRecord
from knobwise.wording import counted


@dataclass(frozen=True)
class Cost:
    """The time of the finished fits, times the cores and the share of a GPU that each had.

    What is reused was trained before the latest run began, by this study or another.
    """

    core_hours: float
    gpu_hours: float
    trials: int
    reused_core_hours: float
    reused_gpu_hours: float
    reused_trials: int

    @classmethod
    def of(cls, outcomes: Mapping[str, Outcome], reused: Iterable[str]) -> "Cost":
        return cls(*_totals(list(outcomes.values())), *_totals([outcomes[key] for key in reused]))

    @classmethod
    def of_studies(cls, studies: Iterable[tuple[Manifest, StudyRecord]]) -> "Cost":
        """Of the trials that these manifests plan. One that several studies share counts once."""
        outcomes: dict[str, Outcome] = {}
        trained: set[str] = set()
        for manifest, record in studies:
            planned = (t for one in manifest.configs.values() for row in one.trials for t in row)
            own = {trial: record.outcomes[trial] for trial in planned if trial in record.outcomes}
            outcomes |= own
            trained |= {trial for trial, one in own.items() if one.started >= record.began}
        return cls.of(outcomes, outcomes.keys() - trained)

    @property
    def text(self) -> str:
        total = f"{_both(self.core_hours, self.gpu_hours)} for {counted(self.trials, 'trial')}"
        if self.reused_trials in (0, self.trials):
            return f"{total}, {'all' if self.reused_trials else 'none'} reused."
        part = _both(self.reused_core_hours, self.reused_gpu_hours if self.gpu_hours else None)
        return f"{total}. Of that, {part} ({counted(self.reused_trials, 'trial')}) were reused."


def hours_text(hours: float) -> str:
    """`1,200`, `3.4`, `0.0021`."""
    if hours >= 10 or not hours:
        return f"{hours:,.0f}"
    return f"{hours:#.2g}".rstrip(".") if hours >= 1e-4 else "under 0.0001"


def _both(cores: float, gpus: float | None) -> str:
    text = f"{hours_text(cores)} core-hours"
    return text if gpus is None else f"{text} and {hours_text(gpus)} GPU-hours"


def _totals(outcomes: Sequence[Outcome]) -> tuple[float, float, int]:
    """Release 0.1.0 noted only the device, so its trials count as one core and a whole GPU."""
    cores = fsum(one.seconds * float(one.environment.get("cores", 1)) for one in outcomes)
    on_gpu = (one for one in outcomes if one.environment.get("device") == "cuda")
    gpus = fsum(one.seconds * float(one.environment.get("gpus", 1)) for one in on_gpu)
    return cores / 3600, gpus / 3600, len(outcomes)
