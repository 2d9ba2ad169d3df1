"""What reading a study asks of a store, through MLflow's client or of the embedded SQLite file.

The second is there for speed: importing MLflow takes seconds, and its search a millisecond a run.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple

from knobwise.tracking import embedded, names
from knobwise.tracking.location import Location

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

_PAGE = 2000
_MOST_SEARCHES = 50


class TrialRun(NamedTuple):
    """One attempt at a trial, in whichever study's experiment."""

    trial: str
    run_id: str
    status: str
    start_time: int
    end_time: int
    artifact_uri: str
    experiment_id: str
    cause: str | None
    accuracy: float | None
    """As it was logged, in percent."""
    config: str

    @classmethod
    def of(cls, run: "Run") -> "TrialRun":
        info, tags = run.info, run.data.tags
        return cls(
            tags.get(names.TRIAL, ""),
            info.run_id,
            info.status,
            info.start_time,
            info.end_time or 0,
            info.artifact_uri,
            info.experiment_id,
            tags.get(names.CAUSE),
            run.data.metrics.get(names.ACCURACY),
            tags.get(names.CONFIG, ""),
        )


class OwnRun(NamedTuple):
    """The run of a study itself, or of a search."""

    run_id: str
    experiment_id: str
    start_time: int
    artifact_uri: str
    tags: Mapping[str, str]

    @classmethod
    def of(cls, run: "Run") -> "OwnRun":
        info = run.info
        return cls(
            info.run_id, info.experiment_id, info.start_time, info.artifact_uri, run.data.tags
        )


class ClientQueries:
    def __init__(self, client: "MlflowClient") -> None:
        self._client = client

    def experiment_id(self, name: str) -> str | None:
        """Of the live experiment with this name."""
        found = self._client.get_experiment_by_name(name)
        return found.experiment_id if found and found.lifecycle_stage == "active" else None

    def experiments(self, *, using: str | None = None) -> dict[str, str]:
        """The studies' names, by experiment: all, or those that need this experiment's trials."""
        found: dict[str, str] = {}
        token, condition = None, f"tags.`{names.KIND}` = 'study'"
        if using:
            condition += f" AND tags.`{names.USES}` LIKE '% {using} %'"
        while True:
            page = self._client.search_experiments(filter_string=condition, page_token=token)
            found |= {experiment.experiment_id: experiment.name for experiment in page}
            if not (token := page.token):
                return found

    def own_runs(self, experiments: Sequence[str], kind: str) -> list[OwnRun]:
        """The whole, live runs of this kind, the newest first."""
        return list(map(OwnRun.of, search(self._client, experiments, finished(kind))))

    def trial_runs(self, configs: set[str]) -> Iterator[TrialRun]:
        """The live runs of all the replicates of these configs, and perhaps of other configs."""
        experiments, trials = list(self.experiments()), f"tags.`{names.KIND}` = 'trial'"
        conditions = [f"{trials} AND tags.`{names.CONFIG}` = '{config}'" for config in configs]
        for condition in conditions if len(conditions) <= _MOST_SEARCHES else [trials]:
            yield from map(TrialRun.of, search(self._client, experiments, condition))


class EmbeddedQueries:
    """Gives the same answers as `ClientQueries`."""

    def __init__(self, location: Location) -> None:
        self._location = location

    def experiment_id(self, name: str) -> str | None:
        query = (
            "SELECT experiment_id FROM experiments WHERE name = ? AND lifecycle_stage = 'active'"
        )
        return next((str(found) for (found,) in self._rows(query, name)), None)

    def experiments(self, *, using: str | None = None) -> dict[str, str]:
        rows = self._rows(
            "SELECT CAST(experiments.experiment_id AS TEXT), name, uses.value FROM experiments"
            " JOIN experiment_tags kind ON kind.experiment_id = experiments.experiment_id"
            " AND kind.key = ? AND kind.value = 'study'"
            " LEFT JOIN experiment_tags uses ON uses.experiment_id = experiments.experiment_id"
            " AND uses.key = ?"
            " WHERE lifecycle_stage = 'active' ORDER BY creation_time DESC, 1",
            *(names.KIND, names.USES),
        )
        return {key: name for key, name, uses in rows if not using or using in (uses or "").split()}

    def own_runs(self, experiments: Sequence[str], kind: str) -> list[OwnRun]:
        rows = self._rows(
            "SELECT runs.run_uuid, CAST(experiment_id AS TEXT), start_time, artifact_uri,"
            " tags.key, tags.value FROM tags kind"
            " JOIN runs ON runs.run_uuid = kind.run_uuid"
            " JOIN tags ON tags.run_uuid = kind.run_uuid"
            " WHERE kind.key = ? AND kind.value = ?"
            " AND status = 'FINISHED' AND lifecycle_stage = 'active'"
            " ORDER BY start_time DESC, runs.run_uuid",
            *(names.KIND, kind),
        )
        tags: dict[tuple[str, str, int, str], dict[str, str]] = {}
        for row in rows:
            tags.setdefault(row[:4], {})[row[4]] = row[5]
        return [OwnRun(*run, own) for run, own in tags.items() if run[1] in experiments]

    def trial_runs(self, configs: set[str]) -> Iterator[TrialRun]:
        rows = self._rows(
            "SELECT trial.value, runs.run_uuid, status, start_time, IFNULL(end_time, 0),"
            " artifact_uri, CAST(experiment_id AS TEXT), cause.value, accuracy.value, config.value"
            " FROM tags config"
            " JOIN runs ON runs.run_uuid = config.run_uuid"
            " JOIN tags trial ON trial.run_uuid = runs.run_uuid AND trial.key = ?"
            " LEFT JOIN tags cause ON cause.run_uuid = runs.run_uuid AND cause.key = ?"
            " LEFT JOIN latest_metrics accuracy"
            " ON accuracy.run_uuid = runs.run_uuid AND accuracy.key = ?"
            " WHERE config.key = ? AND config.value IN (SELECT value FROM json_each(?))"
            " AND lifecycle_stage = 'active'",
            *(names.TRIAL, names.CAUSE, names.ACCURACY, names.CONFIG, json.dumps(list(configs))),
        )
        return map(TrialRun._make, rows)

    def _rows(self, query: str, *values: str) -> list[Any]:
        with closing(embedded.connect(self._location)) as database:
            return database.execute(query, values).fetchall()


def search(
    client: "MlflowClient", experiments: Sequence[str], condition: str, *, deleted_too: bool = False
) -> Iterator["Run"]:
    """Live runs, the newest first, each once even while others write and delete.

    MLflow's page token is an offset, which such changes shift. A bound on the time stays true.
    """
    from mlflow.entities import ViewType

    view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
    token, bounded = None, condition
    seen: set[str] = set()
    while experiments:
        page = client.search_runs(
            list(experiments), bounded, view, max_results=_PAGE, page_token=token
        )
        yield from (run for run in page if run.info.run_id not in seen)
        seen.update(run.info.run_id for run in page)
        if not (token := page.token):
            return
        if page and (oldest := page[-1].info.start_time) < page[0].info.start_time:
            token, bounded = None, f"{condition} AND attributes.start_time <= {oldest}"


def finished(kind: str) -> str:
    """The condition for whole runs of a kind."""
    return f"tags.`{names.KIND}` = '{kind}' AND attributes.status = 'FINISHED'"
