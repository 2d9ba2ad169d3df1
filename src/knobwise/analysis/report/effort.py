"""What a report says of how the trials were spent: `auto`, a budget and `retune`."""

from collections.abc import Sequence

from knobwise.analysis.findings import Findings
from knobwise.analysis.report.statement import MOST_NAMED, Statement
from knobwise.analysis.report.wording import count, join_names, setting_text


def out_of_time(studies: Sequence[Findings]) -> list[Statement]:
    if not any(study.manifest.out_of_time for study in studies):
        return []
    rest = " The verdicts hold for the replicates that were run. Run it again to go on."
    return [Statement("unfinished", "The budget ended the run early.", rest)]


def effort(study: Findings) -> list[Statement]:
    return [Statement("context", "", text) for text in (_retuned(study), _auto(study)) if text]


def _auto(study: Findings) -> str | None:
    manifest = study.manifest
    counts = [len(one.trials) for one in manifest.configs.values() if not one.deterministic]
    if not (manifest.looks and counts) or study.trials.missing:
        return None
    if min(counts) == max(counts):
        which = "" if len(counts) == len(manifest.configs) else " that depends on the seed"
        given = f"Every config{which} got {count(counts[0], 'replicate')}"
    else:
        given = f"Configs got {min(counts)} to {max(counts)} replicates, as each needed"
    return f"{given}. The intervals allow for looking after {join_names(map(str, manifest.looks))}."


def _retuned(study: Findings) -> str | None:
    if not (names := join_names(study.manifest.retuned)):
        return None
    rows = study.panels[0].rows if len(study.panels) == 1 else ()
    chosen = [
        f"{', '.join(map(setting_text, row.retuned.values()))} for "
        f"{row.label if row.factors else 'the baseline'}"
        for row in rows
        if row.retuned and not (row.is_baseline and row.factors)
    ]
    if not 0 < len(chosen) <= MOST_NAMED:
        return f"Each level is compared at its own best {names}, which the tables give."
    return f"Each level is compared at its own best {names}: {'; '.join(chosen)}."
