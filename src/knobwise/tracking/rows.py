"""The rows of a study's table as they are planned, and the links that each gets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from knobwise.records import ConfigRecord, Level, Manifest
from knobwise.tracking import names, views
from knobwise.tracking.entities import config_params
from knobwise.tracking.formats import SuiteManifest
from knobwise.tracking.markdown import failure_note, link, paragraphs
from knobwise.tracking.queries import TrialRun
from knobwise.tracking.table import METRICS, TAGS, TableRow
from knobwise.values import is_same, label


def row_name(manifest: Manifest, name: str, data: str, across: Mapping[str, str]) -> str:
    """`maps=200 (cr, static=true)`."""
    context = [data] if len(manifest.truths) > 1 else []
    context += [f"{key}={value}" for key, value in across.items()]
    return f"{name} ({', '.join(context)})" if context else name


def planned_rows(manifest: Manifest | SuiteManifest) -> list[TableRow]:
    """With no figures."""
    if isinstance(manifest, SuiteManifest):
        return [TableRow(name, None, status="SCHEDULED") for name in manifest.include]

    def row(level: Level) -> TableRow:
        name = row_name(manifest, level.label, level.data, level.across)
        tags = {"factor": level.factor, "level": level.name, "verdict": "unfinished"}
        params = config_params(manifest.configs[level.config])
        return TableRow(name, level.config, {}, tags, "SCHEDULED", params)

    rows = [row(level) for level in manifest.levels]
    return rows + _other_configs(rows, manifest)


def completed_rows(
    rows: Sequence[TableRow],
    manifest: Manifest | SuiteManifest,
    experiment: str,
    trials: Mapping[str, list[TrialRun]],
    members: Mapping[str, str],
) -> list[TableRow]:
    """A report's rows, each with its settings and its description."""
    if isinstance(manifest, SuiteManifest):
        return [
            _noted(row, link("Its table and its report", views.study_link(members[row.name])))
            for row in rows
        ]
    completed = []
    for row in [*rows, *_other_configs(rows, manifest)]:
        config = manifest.configs[row.config or ""]
        runs = [trials[trial][0] for folds in config.trials for trial in folds if trial in trials]
        completed.append(noted_row(replace(row, params=config_params(config)), experiment, runs))
    return completed


def noted_row(row: TableRow, experiment: str, runs: Sequence[TrialRun]) -> TableRow:
    """With a description: why it failed, and links to these trials of its config."""
    trials = _trials_note(row.config or "", experiment, runs)
    return _noted(row, paragraphs(_failure(row, runs), trials))


def _trials_note(config: str, own: str, runs: Sequence[TrialRun]) -> str:
    """Links to a config's trials, in whichever experiments they are."""
    places = {run.experiment_id for run in runs}
    sentences = [f"{link('Its trials', views.trials_link(own, config))}."] if own in places else []
    others = [
        link(f"experiment {one}", views.trials_link(one, config)) for one in sorted(places - {own})
    ]
    if others:
        sentences.append(f"Shares trials with {', '.join(others)}.")
    return " ".join(sentences)


def table_view(
    rows: Sequence[TableRow],
    sorted_by: str | None = None,
    *,
    ascending: bool = False,
    view: str = views.CONFIGS,
) -> dict[str, str]:
    """The saved view with the columns that these rows fill."""
    metrics = [name for name in METRICS if any(name in row.metrics for row in rows)]
    tags = [name for name in TAGS if any(row.tags.get(name) for row in rows)]
    return views.saved_view(view, tags or ["verdict"], metrics, sorted_by, ascending=ascending)


def _other_configs(rows: Sequence[TableRow], manifest: Manifest) -> list[TableRow]:
    """Those that a design trains without giving them a row, named by how they differ."""
    shown = {row.config for row in rows}
    first = manifest.configs[manifest.levels[0].config]
    return [
        TableRow(_changes(config, first), key, params=config_params(config), is_shown=False)
        for key, config in manifest.configs.items()
        if key not in shown
    ]


def _changes(config: ConfigRecord, baseline: ConfigRecord) -> str:
    before, after = config_params(baseline), config_params(config)
    changed = [key for key in after if key not in before or not is_same(before[key], after[key])]
    return "candidate " + ", ".join(f"{key}={label(after[key])}" for key in changed)


def _failure(row: TableRow, runs: Sequence[TrialRun]) -> str:
    failed = next((run for run in runs if run.status == "FAILED"), None)
    if not (failed and row.tags.get("cause")):
        return ""
    trial = link("a failed trial", views.run_link(failed.experiment_id, failed.run_id))
    return f"{failure_note(row.tags['cause'])} ({trial})"


def _noted(row: TableRow, note: str) -> TableRow:
    return replace(row, tags={**row.tags, names.NOTE: note})
