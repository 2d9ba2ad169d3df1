"""Which metrics suit which data: those of classes, or those of numbers."""

from knobwise.errors import suggest
from knobwise.registry import METRICS

DEFAULT_FOR_REGRESSION = "rmse"


def metric_names(*, is_regression: bool) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.for_regression == is_regression]


def metric_problem(name: str, *, is_regression: bool) -> str | None:
    """Why a metric cannot score such data, with the fix."""
    if name in METRICS and METRICS[name].for_regression == is_regression:
        return None
    suited = metric_names(is_regression=is_regression)
    if name not in METRICS:
        return f"There is no metric called {name!r}. {suggest(name, suited)}"
    scored, labels, task = ("numbers", "classes", "regression")
    if is_regression:
        scored, labels, task = ("classes", "numbers", "classification")
    return (
        f"{name} scores {scored}, but the labels are taken as {labels}. Use "
        f"{', '.join(suited[:-1])} or {suited[-1]}, or run it with `task: {task}` under `data`."
    )
