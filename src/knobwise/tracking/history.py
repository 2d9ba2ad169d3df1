"""What the store knows of a study beyond its manifest. No predictions are read."""

import itertools
from contextlib import suppress
from dataclasses import replace

from knobwise.hashing import digest
from knobwise.records import ConfigRecord, Level, Manifest, StudyRecord
from knobwise.tracking import names
from knobwise.tracking.formats import DamagedError, decode_manifest
from knobwise.tracking.store import Store


def spare_replicates(store: Store, manifest: Manifest) -> dict[str, int]:
    """By config: how many more replicates the study could ask for and find whole in the store.

    Deterministic configs are left out. The least of the counts holds for the whole study.
    """
    configs = [config for config in manifest.configs.values() if not config.deterministic]
    runs = store.config_trial_runs({config.id for config in configs})
    finished = {run.trial for run in runs if run.status == "FINISHED"}
    return {config.id: _spare(config, finished) for config in configs}


def dropped_levels(store: Store, manifest: Manifest) -> list[Level]:
    """The levels that the study once had on the same data and baseline, and has no longer.

    Each config comes once, the latest to be dropped first, with today's `data` and `across`. A
    level that was only renamed is not dropped.
    """
    baselines = {level.config: level for level in manifest.levels if not level.factors}
    dropped: dict[str, Level] = {}
    for earlier in _stored_manifests(store, manifest.name):
        panels = {_panel(level): level.config for level in earlier.levels if not level.factors}
        for level in earlier.levels:
            now = baselines.get(panels[_panel(level)])
            if now and level.config not in manifest.configs:
                moved = Level(now.data, now.across, level.factors, level.config, level.comparison)
                dropped.setdefault(level.config, moved)
    return list(dropped.values())


def _spare(config: ConfigRecord, finished: set[str]) -> int:
    def is_whole(replicate: int) -> bool:
        folds = range(len(config.trials[0]))
        # `identity.trial_id`, whose module needs the models and the data.
        return all(digest([config.id, replicate, fold]) in finished for fold in folds)

    return len(list(itertools.takewhile(is_whole, itertools.count(len(config.trials)))))


def _stored_manifests(store: Store, study: str) -> list[Manifest]:
    """The newest first, without those that are damaged."""
    texts: dict[str, str] = {}
    with store.explaining_errors():
        for run in store.runs_of(study, "study"):
            if (key := run.tags[names.MANIFEST]) not in texts:
                with suppress(DamagedError):
                    texts[key] = store.manifest_text(run)
    return [one for one in map(decode_manifest, texts.values()) if isinstance(one, Manifest)]


def _panel(level: Level) -> tuple[str, frozenset[tuple[str, str]]]:
    return level.data, frozenset(level.across.items())


def with_history(store: Store, record: StudyRecord) -> StudyRecord:
    """The record with its spare replicates and its dropped levels."""
    spare, dropped = (
        spare_replicates(store, record.manifest),
        dropped_levels(store, record.manifest),
    )
    return replace(record, spare=spare, dropped=dropped)
