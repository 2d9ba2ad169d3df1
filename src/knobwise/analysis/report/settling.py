"""The command that gives more replicates to the levels that they may settle, and to no others."""

import shlex
from collections.abc import Sequence

from knobwise.analysis.findings import Comparison, Findings
from knobwise.analysis.report.repeating import with_flags

SETTLE = "To give more replicates to what they may settle"
_FEWEST_TO_ALLOW = 16
"""Where one replicate says nothing of how many it will take."""


def _comparisons(study: Findings) -> list[Comparison | None]:
    """Those that `auto` would give replicates for."""
    panels = (*study.panels, *(study.across.panels if study.across else ()))
    pairs = [one for one in study.interactions if not one.is_across]
    rows = [row for panel in panels for row in panel.rows]
    return [
        *(row.comparison for row in rows),
        *(pair.comparison for pair in pairs),
        *(effect.comparison for effect in study.main_effects),
    ]


def settle_command(studies: Sequence[Findings]) -> str | None:
    """None if replicates would settle nothing. A Python call for a study that has no file."""
    needs = [
        (study.manifest, comparison.replicates + (remedy.to_allow or _FEWEST_TO_ALLOW - 1))
        for study in studies
        for comparison in _comparisons(study)
        if comparison and (remedy := comparison.remedy) and remedy.more_replicates_range
    ]
    if not needs or any(one.trials.missing or one.manifest.out_of_time for one in studies):
        return None
    # The replicates that were looked at already stay the first look, so the error control holds.
    first = max(2, *((one.looks or (one.most_replicates,))[0] for one, _ in needs))
    allowed = max(one.most_replicates for one, _ in needs)
    most = max(*(total for _, total in needs), allowed + (allowed + 1) // 2)
    keys = {"replicates": "auto", "min_replicates": first, "max_replicates": most}
    if all(study.manifest.looks for study in studies):
        keys = {"max_replicates": most}
    elif first == 2:
        del keys["min_replicates"]
    if not (command := needs[0][0].command):
        return f"knobwise.run(study, overrides={keys!r})"
    words = shlex.split(command)
    for place in reversed(range(1, len(words))):
        if words[place - 1] == "--set" and words[place].partition("=")[0] in keys:
            del words[place - 1 : place + 1]
    flags = [word for key, value in keys.items() for word in ("--set", f"{key}={value}")]
    return with_flags(words, flags)
