"""Links into MLflow's UI, and the saved views that show a study as its table.

The UI hides every metric column until asked, and loads only the newest hundred runs, which in a
large study are all trials of a few configs. A view fixes both. A link is relative to the UI.
"""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode

from knobwise.tracking import names

CONFIGS, SEARCH, EARLIER, NONE = "configs", "search", "earlier", "none"
"""The values of the tag `names.VIEW`."""
_TITLES = {CONFIGS: "Configs and verdicts", SEARCH: "Search", EARLIER: "Earlier versions"}
_SIDEBAR = "workflowType=machine_learning"
"""Without it a browser opens the pages for generative models, whatever the experiment's tags."""


def saved_view(
    view: str,
    tags: Sequence[str],
    metrics: Sequence[str] = (),
    sorted_by: str | None = None,
    *,
    ascending: bool = False,
) -> dict[str, str]:
    """The experiment's tag for a view. Two tags stand before the metrics, and the rest after."""
    texts = [f"tags.`{name}`" for name in tags]
    columns = [*texts[:2], *(f"metrics.`{name}`" for name in metrics), *texts[2:]]
    state: dict[str, Any] = {
        "searchFilter": f"tags.`{names.VIEW}` = '{view}'",
        "selectedColumns": columns,
        "columnOrder": columns,
        "runsHiddenMode": "SHOW_ALL",
        "compareRunSections": [{"uuid": view, "name": "Model metrics", "display": True}],
        "compareRunCharts": [
            {"uuid": name, "type": "BAR", "metricKey": name, "metricSectionId": view}
            for name in metrics
        ],
    }
    if sorted_by:
        state |= {"orderByKey": f"metrics.`{sorted_by}`", "orderByAsc": ascending}
    saved = {"name": _TITLES[view], "createdAt": 0, "state": json.dumps(state)}
    return {view_tag(view): json.dumps(saved)}


def earlier_view() -> dict[str, str]:
    return saved_view(EARLIER, ["was", "verdict"])


def view_tag(view: str) -> str:
    return f"mlflow.sharedViewState.{view}"


def study_link(experiment: str, view: str = CONFIGS) -> str:
    return f"#/experiments/{experiment}/runs?viewStateShareKey={view}&{_SIDEBAR}"


def run_link(experiment: str, run: str, file: str | None = None) -> str:
    artifact = f"/artifacts/{file}" if file else ""
    return f"#/experiments/{experiment}/runs/{run}{artifact}?{_SIDEBAR}"


def trials_link(experiment: str, config: str) -> str:
    """In any order but by time, the UI lists runs without folding them under their parents."""
    search = {
        "searchFilter": f"tags.`{names.KIND}` = 'trial' AND tags.`{names.CONFIG}` = '{config}'",
        "orderByKey": f"tags.`{names.NAME}`",
        "orderByAsc": "true",
    }
    return f"#/experiments/{experiment}/runs?{urlencode(search, quote_via=quote)}&{_SIDEBAR}"
