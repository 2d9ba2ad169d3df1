"""The tables of the terminal, Markdown and LaTeX reports, as unescaped cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from knobwise.analysis.findings import Effect, Findings, Importance, Metric, Panel, Row
from knobwise.analysis.report.wording import (
    NO_VALUE,
    Figures,
    across_label,
    averaged_over,
    count,
    duration,
    join_names,
    setting_text,
)
from knobwise.records import BASELINE

TOO_SMALL = "real, but too small to matter"
_VERDICT_MARKS = {"better": "*", "worse": "!", "same": "=", "undecided": "?", None: " "}


@dataclass(frozen=True)
class Table:
    """A titled table. A row of one cell is the heading of the rows below it."""

    title: str
    header: Sequence[str]
    align: str
    """A letter for each column: `l` for words, `r` for figures."""
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = field(default_factory=list)
    spare: Sequence[str] = ()
    """The columns that a narrow terminal may leave out, the first one first."""

    def narrower(self) -> "Table":
        """Without the first of its spare columns."""
        column = self.header.index(self.spare[0])
        header, *rows = ([*row[:column], *row[column + 1 :]] for row in (self.header, *self.rows))
        align = self.align[:column] + self.align[column + 1 :]
        return Table(self.title, header, align, rows, self.notes, self.spare[1:])


def distinct_rows(panel: Panel) -> list[Row]:
    """The baseline and the levels that differ from it."""
    return [row for row in panel.rows if row.factor == BASELINE or not row.is_baseline]


def by_factor(panel: Panel) -> dict[str, list[Row]]:
    """A panel's levels without the baseline, the factor that matters most first."""
    return {
        factor.factor: [row for row in panel.rows if row.factor == factor.factor]
        for factor in panel.factors
    }


def combinations(panel: Panel) -> dict[str, list[Row]]:
    """A panel's rows that change several factors, by the list of those."""
    groups: dict[str, list[Row]] = {}
    for row in panel.rows:
        if row.combined:
            groups.setdefault(row.factor, []).append(row)
    return groups


def by_across(study: Findings) -> dict[str, list[Panel]]:
    """The data sets' panels under each combination of the `across` values."""
    groups: dict[str, list[Panel]] = {}
    for panel in study.panels:
        groups.setdefault(across_label(panel.across), []).append(panel)
    return groups


def baseline_level(panel: Panel, factor: str) -> str | None:
    """The baseline's value of a factor that is a setting, unless one of the levels shows it."""
    settings = panel.baseline.config.settings
    listed = any(row.is_baseline and row.factor == factor for row in panel.rows)
    return None if listed or factor not in settings else setting_text(settings[factor])


def verdict_text(row: Row) -> str:
    """The text of a row's verdict cell."""
    if row.is_baseline:
        return "" if row.factor == BASELINE else BASELINE
    return (row.comparison.verdict if row.comparison else None) or "no verdict"


def is_too_small(row: Row, metric: Metric) -> bool:
    """Whether a level is better or worse, but its whole interval lies within the margin."""
    comparison = row.comparison
    if not (comparison and comparison.interval and comparison.verdict in ("better", "worse")):
        return False
    return max(map(abs, comparison.interval)) <= metric.margin


def split_description(panel: Panel) -> str:
    """A phrase such as `3,775 examples in 10 folds`."""
    if panel.evidence == "runs":
        return f"one score for each {f'of {panel.folds} folds' if panel.folds > 1 else 'run'}"
    if panel.evidence == "items":
        items = count(panel.examples, "item")
        return f"{items} in {panel.folds} folds" if panel.folds > 1 else items
    split = f"{panel.folds} folds" if panel.folds > 1 else "a fixed test split"
    return f"{count(panel.examples, 'example')} in {split}"


def best_and_worst(factor: Importance) -> list[tuple[str, Effect]]:
    """A factor's best and worst levels, named so that neither is taken to include the baseline."""
    if factor.best is None or factor.worst is None:
        return []
    if factor.best.level == factor.worst.level:
        return [("only", factor.best)]
    best = "best" if factor.best.gain >= 0 else "next best"
    return [(best, factor.best), ("worst" if factor.worst.gain <= 0 else "least", factor.worst)]


def ranking(study: Findings) -> Table:
    """The table of factors, each with the gains of its best and worst levels."""
    figures = Figures(study.metric)
    rows = []
    for factor in study.ranking:
        rows.append([f"{factor.factor}: {factor.advice}"])
        for name, effect in best_and_worst(factor):
            gain, interval = figures.signed(effect.gain), figures.interval(effect.interval)
            rows.append([f"{name}: {effect.level}", gain, interval])
        if factor.best is None:
            rows.append(["none compared", NO_VALUE, NO_VALUE])
    title = f"Factors, the one that matters most first: {figures.gain}"
    if len(study.panels) > 1:
        title += f", as a mean over {averaged_over(study)}"
    note = "These intervals are widened to allow for picking the best and the worst."
    header = ["level", "gain", "95% interval"]
    return Table(title, header, "lrr", rows, [note])


def levels(study: Findings, panel: Panel, about: str = "") -> Table:
    """The table of one panel's levels, each against the baseline."""
    figures, counts = (
        Figures(study.metric),
        bool(study.manifest.looks or study.manifest.out_of_time),
    )

    def cells(row: Row) -> list[str]:
        comparison = None if row.is_baseline else row.comparison
        return [
            row.level,
            *([str(len(row.summary.scores)) if row.summary else NO_VALUE] if counts else []),
            figures.spread(row.summary),
            duration(row.summary.seconds) if row.summary else NO_VALUE,
            figures.signed(comparison.difference) if comparison else "",
            figures.interval(comparison.interval) if comparison else "",
            verdict_text(row),
        ]

    rows = [cells(panel.baseline)]
    for factor, members in by_factor(panel).items():
        value = baseline_level(panel, factor)
        rows += [
            [f"{factor} (baseline: {value})" if value else factor],
            *map(cells, members),
        ]
    for factors, members in combinations(panel).items():
        rows += [[factors], *map(cells, members)]
    title = f"{panel.title}{about and ', '}{about}: {figures.heading}, {split_description(panel)};"
    guessing = f"guessing scores {figures.plain(panel.guessing)}"
    title += f" {figures.direction if study.metric.is_own else guessing}"
    header = ["level", "mean (min, max)", "fit", "diff.", "95% interval", "verdict"]
    notes = _notes(panel, study.metric)
    if counts:
        header.insert(1, "n")
        notes.append("A level has n replicates, and its difference is on the baseline's first n.")
    spare = ["fit"] if study.metric.in_own_units or counts else []
    align = f"l{'r' * (len(header) - 2)}l"
    return Table(title, header, align, rows, notes, spare)


def sizes(study: Findings, panel: Panel) -> list[Table]:
    """The table of each config's parameter count and score, if the counts differ."""
    figures = Figures(study.metric)
    sized = [(row, s) for row in distinct_rows(panel) if (s := row.summary) and s.parameters]
    if len({summary.parameters for _, summary in sized}) < 2:
        return []
    rows = [
        [row.label, f"{s.parameters:,}", *map(figures.plain, (s.mean, s.per_million_parameters))]
        for row, s in sized
    ]
    header = ["level", "parameters", "mean", "per million parameters"]
    return [Table(f"{panel.title}: {figures.heading} for the model's size", header, "lrrr", rows)]


def data_set_tables(study: Findings, *, spread: bool, columns: int) -> list[Table]:
    """Tables with a column for each data set. A cell is `mean (min, max)`, or the difference."""
    figures = Figures(study.metric)

    def cell(row: Row) -> str:
        comparison = None if row.is_baseline else row.comparison
        if spread:
            text = figures.spread(row.summary)
        elif row.factor == BASELINE:
            text = figures.plain(row.summary.mean if row.summary else None)
        else:
            text = figures.signed(row.comparison.difference if row.comparison else None)
        return text + _VERDICT_MARKS[comparison.verdict if comparison else None]

    what = "mean (min, max)" if spread else "the baseline's mean and each level's difference"
    caption = f"{figures.heading}, {what}"
    key = ", ".join(f"{mark} {word}" for word, mark in _VERDICT_MARKS.items() if word)
    tables = []
    for across, group in by_across(study).items():
        for start in range(0, len(group), columns):
            panels = group[start : start + columns]
            guessing = [figures.plain(panel.guessing) + _VERDICT_MARKS[None] for panel in panels]
            rows = [] if study.metric.is_own else [["guessing", *guessing]]
            rows.append([BASELINE, *(cell(panel.baseline) for panel in panels)])
            for factor in study.factors:
                rows.append([factor.factor])
                for level, line in rows_by_level(panels, factor.factor).items():
                    rows.append([level, *map(cell, line)])
            title = f"{across}: {caption}" if across else caption
            header = ["level", *(panel.data for panel in panels)]
            tables.append(
                Table(title, header, "l" + "r" * len(panels), rows, [f"Verdicts: {key}."])
            )
    return tables


def rows_by_level(panels: Sequence[Panel], factor: str) -> dict[str, list[Row]]:
    """Each level of a factor, with its row in each of the panels."""
    lines: dict[str, list[Row]] = {}
    for panel in panels:
        for row in panel.rows:
            if row.factor == factor:
                lines.setdefault(row.level, []).append(row)
    return lines


def row_problems(row: Row) -> list[str]:
    """Phrases that say why a row has no score, or that it lacks replicates."""
    found = [row.problem] if row.problem else []
    if row.summary and not row.summary.deterministic:
        finished, planned = len(row.summary.scores), len(row.config.trials)
        if finished < planned:
            found.append(f"only {finished} of {planned} replicates")
        if row.comparison and row.comparison.replicates < finished and not row.stopped:
            found.append(f"compared on {count(row.comparison.replicates, 'replicate')}")
    return found


def retuned_text(row: Row) -> str:
    """`best with lr=0.1`, or nothing without `retune`."""
    values = ", ".join(f"{key}={setting_text(value)}" for key, value in (row.retuned or {}).items())
    return values and f"best with {values}"


def _notes(panel: Panel, metric: Metric) -> list[str]:
    notes: dict[str, list[str]] = {}
    for row in distinct_rows(panel):
        for text in filter(None, [*row_problems(row), retuned_text(row)]):
            notes.setdefault(text, []).append(row.label)
    for row in panel.rows:
        if is_too_small(row, metric):
            notes.setdefault(TOO_SMALL, []).append(row.label)
        if row.comparison and (remedy := row.comparison.remedy):
            notes.setdefault(f"{remedy.text} would tell", []).append(row.label)
    combined = any(row.combined for row in panel.rows)  # their labels have commas
    return [
        f"{note[0].upper()}{note[1:]}: {'; '.join(labels) if combined else join_names(labels)}."
        for note, labels in notes.items()
    ]
