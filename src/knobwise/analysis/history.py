"""The warnings about what the store has of a study, but the study no longer asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from knobwise.analysis.contrasts import between
from knobwise.analysis.findings import Panel, Row
from knobwise.analysis.results import Results
from knobwise.analysis.statistics.intervals import ALPHA
from knobwise.records import StudyRecord
from knobwise.wording import counted, listed

_MOST_NAMED = 3


def history_warnings(
    record: StudyRecord, panels: Sequence[Panel], results: Mapping[str, Results]
) -> list[str]:
    warnings = [_dropped(record, panels, results), _spare(record, panels)]
    return [warning for warning in warnings if warning]


def _dropped(
    record: StudyRecord, panels: Sequence[Panel], results: Mapping[str, Results]
) -> str | None:
    """Names the verdicts that the correction would take away if it counted the dropped levels."""
    doubtful = []
    for panel in panels:
        dropped = sum(level.data == panel.data for level in record.dropped)
        for row in panel.rows if dropped else ():
            weights = between(row.key, panel.baseline.key)
            comparison = results[panel.data].comparison(weights)
            if comparison and comparison.verdict in ("better", "worse"):
                family = results[panel.data].family(weights)
                larger = replace(family, untried=family.untried + dropped)
                if results[panel.data].corrected(larger)[weights] >= ALPHA:
                    doubtful.append(_name(row, panel, panels))
    if not doubtful:
        return None
    labels = list(dict.fromkeys(level.label for level in record.dropped))
    return (
        f"The verdict on {listed(doubtful, _MOST_NAMED)} rests on having dropped "
        f"{counted(len(labels), 'level')} that this study tried before: "
        f"{listed(labels, _MOST_NAMED)}. Among them all it could be chance. Put them back, or "
        "confirm it with another `seed`."
    )


def _spare(record: StudyRecord, panels: Sequence[Panel]) -> str | None:
    """Only the replicates that a level and its baseline both have could be used."""
    spare = {}
    for panel in panels:
        for row in panel.rows[1:]:
            configs = (*row.configs, *panel.baseline.configs)
            count = min(
                (record.spare[one.id] for one in configs if one.id in record.spare), default=0
            )
            if count and not row.is_baseline and row.stopped in (None, "limit"):
                spare[_name(row, panel, panels)] = count
    if not spare:
        return None
    manifest, fewest = record.manifest, min(spare.values())
    key = "max_replicates" if manifest.looks else "replicates"
    return (
        f"The store has {counted(fewest, 'more replicate')} of {listed(list(spare), _MOST_NAMED)} "
        f"than this study uses. To use them, set `{key}` to {manifest.most_replicates + fewest}."
    )


def _name(row: Row, panel: Panel, panels: Sequence[Panel]) -> str:
    return f"{row.label} on {panel.title}" if len(panels) > 1 else row.label
