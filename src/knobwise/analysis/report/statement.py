"""One sentence of a report's answer, and the phrases that several of them use."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from knobwise.analysis.findings import Findings, Metric, Panel
from knobwise.analysis.report.wording import Figures, join_names

MOST_NAMED = 3


class Statement(NamedTuple):
    """A sentence or two. The lead is the part to set in bold."""

    kind: Literal["unfinished", "tune", "leave", "undecided", "avoid", "small", "context"]
    lead: str
    rest: str

    @property
    def text(self) -> str:
        return self.lead + self.rest


def where(study: Findings, panels: Sequence[Panel]) -> str:
    """A phrase such as ` on cr and trec`. It is empty if the study has only one panel."""
    if len(study.panels) == 1:
        return ""
    if len(panels) == len(study.panels):
        return " everywhere"
    partly = {panel.data for panel in study.panels if panel not in panels}
    names = dict.fromkeys(p.title if p.data in partly else p.data for p in panels)
    if len(names) > MOST_NAMED:
        return f" in {len(panels)} of the {len(study.panels)} cases"
    return f" on {join_names(names)}"


def gain_phrase(metric: Metric, gain: float) -> str:
    """A phrase such as `gains 1.80 points`, or `lowers val_loss by 0.12`."""
    size = Figures(metric).nonzero(abs(gain))
    if not metric.in_own_units:
        return f"{'loses' if gain < 0 else 'gains'} {size} {metric.unit}"
    verb = "raises" if (gain > 0) == metric.higher_is_better else "lowers"
    return f"{verb if gain else 'changes'} {metric.label} by {size}"
