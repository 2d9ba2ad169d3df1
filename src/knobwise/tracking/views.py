"""Links into MLflow's UI, and the saved view that shows a study as its table.

The UI hides every metric column until asked, and loads only the newest hundred runs, which in a
large study are all trials of a few configs. The view fixes both.
"""

import json
from urllib.parse import quote

from knobwise.tracking import names

_VIEW = "configs"
_SIDEBAR = "workflowType=machine_learning"
_COLUMNS = [
    "tags.`verdict`",
    *(f"metrics.`{name}`" for name in ("mean", "difference", "interval_low", "interval_high")),
    *(f"metrics.`{name}`" for name in ("min", "max", "seconds")),
]


def experiment_tags() -> dict[str, str]:
    state = {
        "searchFilter": f"tags.`{names.KIND}` != 'trial'",
        "selectedColumns": _COLUMNS,
        "columnOrder": _COLUMNS,
    }
    view = {"name": "Configs and verdicts", "createdAt": 0, "state": json.dumps(state)}
    return {
        names.KIND: "study",
        # Opens the runs table rather than the pages for generative models.
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{_VIEW}": json.dumps(view),
    }


def study_link(experiment: str) -> str:
    return f"#/experiments/{experiment}/runs?viewStateShareKey={_VIEW}&{_SIDEBAR}"


def trials_note(config: str, own: str, experiments: set[str]) -> str:
    """Markdown for a config run's description: where its trials are."""
    search = quote(f"tags.`{names.CONFIG}` = '{config}'", safe="")

    def link(text: str, experiment: str) -> str:
        return f"[{text}](#/experiments/{experiment}/runs?searchFilter={search}&{_SIDEBAR})"

    sentences = [f"{link('Its trials', own)} are nested under it."] if own in experiments else []
    if others := [link(f"experiment {other}", other) for other in sorted(experiments - {own})]:
        sentences.append(f"Shares trials with {', '.join(others)}.")
    return " ".join(sentences)
