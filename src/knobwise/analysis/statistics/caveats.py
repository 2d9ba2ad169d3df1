"""The warnings of a report: failures, gaps and doubtful configs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from knobwise.analysis.findings import FailedTrial, FailureGroup, Metric, Panel, Progress, Row
from knobwise.analysis.metrics.definition import NO_PROBABILITIES, ONE_CLASS
from knobwise.analysis.metrics.regression import EQUAL_LABELS
from knobwise.analysis.statistics.regression_caveats import REGRESSION_CHECKS
from knobwise.records import ConfigRecord, StudyRecord

MOST_NAMED = 4

Check = tuple[Callable[[Panel, Row], object], str]
"""Which rows to warn about, and a sentence with a place for their names."""
WITHHELD: Check = (
    lambda _, row: row.comparison and row.comparison.withheld,
    "With so few replicates or groups, an interval can be narrow by luck, so these stay "
    "undecided: {}.",
)
CUT_SHORT: Check = (
    lambda _, row: row.summary and row.summary.cut_short,
    "The best epoch was mostly the last one, so training was cut short, for {}. Try more epochs.",
)


def count_trials(configs: Iterable[ConfigRecord], record: StudyRecord) -> Progress:
    planned = {trial for config in configs for folds in config.trials for trial in folds}
    unfinished = [trial for trial in planned if trial not in record.outcomes]
    failed = sum(trial in record.failures for trial in unfinished)
    return Progress(len(planned), len(planned) - len(unfinished), failed, len(unfinished) - failed)


def group_failures(panels: Sequence[Panel], record: StudyRecord) -> tuple[FailureGroup, ...]:
    """The failed trials by cause, the commonest first."""
    failed: dict[str, FailedTrial] = {}
    rows = [(panel.title, row) for panel in panels for row in panel.rows if row.trials.failed]
    for title, row, config in ((*one, config) for one in rows for config in one[1].configs):
        for replicate, trials in enumerate(config.trials):
            for fold, trial in enumerate(trials):
                if trial in record.failures and trial not in record.outcomes:
                    place = FailedTrial(trial, title, row.label, replicate, fold)
                    failed.setdefault(trial, place)
    by_cause = defaultdict(list)
    for trial, place in failed.items():
        by_cause[record.failures[trial].cause].append(place)
    groups = [
        FailureGroup(cause, record.failures[places[0].id].details, tuple(places))
        for cause, places in by_cause.items()
    ]
    return tuple(sorted(groups, key=lambda group: -len(group.trials)))


def write_warnings(
    panels: Sequence[Panel], trials: Progress, checks: list[Check]
) -> tuple[str, ...]:
    warnings = [_gaps(trials)] if trials.finished < trials.planned else []
    for applies, sentence in checks:
        if names := _name_configs(panels, applies):
            warnings.append(sentence.format(names))
    return tuple(warnings)


def prediction_checks(metric: Metric) -> list[Check]:
    guess = metric.definition.guess_label
    return [
        (
            lambda _, row: row.problem == NO_PROBABILITIES,
            f"There is no {metric.label} for {{}}: it needs class probabilities. Return them from "
            "the model in a Result, or use accuracy, balanced-accuracy or macro-f1.",
        ),
        (
            lambda _, row: row.problem == ONE_CLASS,
            f"There is no {metric.label} for {{}}: the test examples are all of one class.",
        ),
        (
            lambda _, row: row.problem == EQUAL_LABELS,
            f"There is no {metric.label} for {{}}: {EQUAL_LABELS}.",
        ),
        (
            lambda panel, row: unmeasured(row) and panel.folds == 1 and one_seed(panel, row),
            "There is no verdict for {}: one replicate of one fixed split cannot measure the "
            "noise. Run two replicates or more.",
        ),
        (
            lambda panel, row: unmeasured(row) and not one_seed(panel, row),
            "There is no verdict for {}: the test examples are all of one group.",
        ),
        (
            lambda panel, row: not unmeasured(row) and one_seed(panel, row),
            "With one replicate, seed noise cannot be told from the folds, so both intervals use "
            "the larger of the between-fold and between-example variances for {}.",
        ),
        WITHHELD,
        (
            lambda _, row: row.summary and not row.summary.beats_guessing,
            f"Within the noise, these do no better than guessing {guess}: {{}}.",
        ),
        *REGRESSION_CHECKS,
        CUT_SHORT,
    ]


def _gaps(trials: Progress) -> str:
    gaps = [f"{trials.failed:,} failed"] if trials.failed else []
    if trials.missing:
        gaps.append(f"{trials.missing:,} {'is' if trials.missing == 1 else 'are'} missing")
    noun = "trial" if trials.planned == 1 else "trials"
    return (
        f"Of {trials.planned:,} {noun}, {' and '.join(gaps)}. Scores "
        "use only whole replicates, and comparisons only those that are whole for both configs."
    )


def unmeasured(row: Row) -> bool:
    return row.comparison is not None and row.comparison.verdict is None


def one_seed(panel: Panel, row: Row) -> bool:
    """Whether the row's comparison rests on one replicate of a model that may have seed noise."""
    if row.is_baseline or row.comparison is None or row.comparison.replicates > 1:
        return False
    return not all(side.summary and side.summary.deterministic for side in (row, panel.baseline))


def _name_configs(panels: Sequence[Panel], applies: Callable[[Panel, Row], object]) -> str:
    """`maps=10, dropout=0.9 and 3 more`, with each config once. Empty if there is none."""
    found: dict[str, str] = {}
    for panel in panels:
        for row in panel.rows:
            if applies(panel, row):
                place = f" on {panel.title}" if len(panels) > 1 else ""
                found.setdefault(row.config.id, row.label + place)
    names = list(found.values())
    if len(names) > MOST_NAMED:
        names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
