"""What `tune` and `recipe` add to a study's experiment: a run for each proposal, and the result."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from knobwise.hashing import digest
from knobwise.records import ConfigRecord
from knobwise.tracking import names, views
from knobwise.tracking.description import describe, note_uses
from knobwise.tracking.entities import RunData, config_params, texts, update_run
from knobwise.tracking.experiment import open_experiment
from knobwise.tracking.formats import check_format
from knobwise.tracking.markdown import Answer, bullets
from knobwise.tracking.queries import TrialRun, finished
from knobwise.tracking.rows import noted_row, table_view
from knobwise.tracking.store import Store
from knobwise.tracking.table import Table, TableRow

log = logging.getLogger(__name__)

_SEARCH_FILE, _FORMAT = "search.json", 2
_DATA = "knobwise.data"
"""The hash of the name of a search's data set."""
_PARALLEL = "knobwise.parallel"
"""On the experiment, followed by a search's hash."""


@dataclass(frozen=True)
class SearchPublication:
    """What MLflow shows of a finished search."""

    answer: Answer
    html: str
    result: TableRow
    """Its own run, which is named after the verb."""
    rows: Sequence[TableRow]
    ascending: bool
    baselines: Sequence[str]
    """The configs that a study may have as its baseline for the search to agree with it."""


class SearchRuns:
    """A search's runs in its study's experiment, for configs that no manifest could foresee."""

    def __init__(self, store: Store, id: str) -> None:
        self._store, self._client, self.id = store, store.client, id
        self._table = Table(store, id, "proposal")

    @classmethod
    def open(cls, store: Store, study: str) -> "SearchRuns":
        with store.explaining_errors():
            runs = cls(store, open_experiment(store, study))
            runs._table.read()
            describe(store, runs.id)
        return runs

    def config_run(self, config: ConfigRecord, name: str) -> str:
        """The parent of this config's trials. It is made under this name if there is none."""
        if config.id not in self._table.run_ids:
            row = TableRow(name, config.id, params=config_params(config), is_shown=False)
            with self._store.explaining_errors():
                self._table.add({config.id: row})
        return self._table.run_ids[config.id]

    def parallel(self, search: str, default: Callable[[], int]) -> int:
        """How many proposals this search had under way at once when it first ran."""
        key = f"{_PARALLEL}.{search}"
        with self._store.explaining_errors():
            stored = self._client.get_experiment(self.id).tags.get(key)
        if stored:
            return int(stored)
        count = default()
        with self._store.explaining_errors():
            self._client.set_experiment_tag(self.id, key, str(count))
        return count

    def publish(self, search: Mapping[str, Any], shown: SearchPublication) -> None:
        """Store a search's result, which is JSON data with a `data`. Others become earlier ones."""
        store, client = self._store, self._client
        files = {_SEARCH_FILE: json.dumps({"format": _FORMAT, **search})}
        tags = {
            **shown.result.tags,
            names.KIND: "search",
            _DATA: digest(search["data"]),
            names.VIEW: views.SEARCH,
            names.BASELINES: " ".join(shown.baselines),
            names.HEADLINE: shown.answer.headline,
            names.NOTE: bullets(shown.answer.items()),
        }
        with store.explaining_errors():
            earlier = list(store.search([self.id], finished("search")))
            run = client.create_run(self.id, None, texts(tags), shown.result.name).info.run_id
            RunData(metrics=[(k, 0, v) for k, v in shown.result.metrics.items()]).log(client, run)
            for file, text in (files | {names.REPORT_FILE: shown.html}).items():
                client.log_text(run, text, file)
            client.set_terminated(run)
            for old in earlier:
                name = f"earlier {old.info.run_name.removeprefix('earlier ')}"
                was = old.data.tags.get(names.HEADLINE, "")
                aside = {names.VIEW: views.EARLIER, names.NAME: name, "was": was}
                update_run(client, old, {}, aside)
            trials: dict[str | None, list[TrialRun]] = {row.config: [] for row in shown.rows}
            for trial in store.config_trial_runs({config for config in trials if config}):
                if trial.config in trials:
                    trials[trial.config].append(trial)
            self._table.show([noted_row(row, self.id, trials[row.config]) for row in shown.rows])
            view = table_view(shown.rows, "score", ascending=shown.ascending, view=views.SEARCH)
            describe(store, self.id, view | views.earlier_view() if earlier else view)
            places = {trial.experiment_id for runs in trials.values() for trial in runs}
            note_uses(store, self.id, places, add=True)


def searched_study(name: str) -> str | None:
    """The study whose recipe has a stage of this name."""
    stage = re.fullmatch(r"(.+)-recipe-\d-[a-z-]+", name, re.DOTALL)
    return stage[1] if stage else None


def stored_searches(store: Store, study: str) -> Iterator[dict[str, Any]]:
    """The study's newest finished search on each data set."""
    with store.explaining_errors():
        seen = set()
        for run in store.runs_of(study, "search"):
            if (data := run.tags[_DATA]) in seen:
                continue
            file = store.file(run.run_id, run.artifact_uri, _SEARCH_FILE)
            try:
                stored = json.loads(file.read_bytes())
            except (FileNotFoundError, ValueError):
                log.warning("A search is left out, as %s is damaged. Run the search again.", file)
                continue
            seen.add(data)
            check_format(stored, f"The search of the study {study!r}", _FORMAT)
            yield stored
