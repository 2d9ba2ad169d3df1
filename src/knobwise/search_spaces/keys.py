"""The keys of a study file, and their validation."""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

import pandas as pd
from packaging.requirements import Requirement
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
)
from pydantic_core import ErrorDetails

from knobwise.errors import suggest
from knobwise.records import Goal
from knobwise.registry import DESIGNS, METRICS, MODELS
from knobwise.search_spaces.document import Document

FORMAT = 1


def _checked(test: Callable[[Any], bool], rule: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not test(value):
            raise ValueError(rule)
        return value

    return BeforeValidator(check)


def _one_of(names: Collection[str], noun: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if value not in names:
            raise ValueError(f"is not a {noun}. {suggest(str(value), names)}")
        return value

    return BeforeValidator(check)


def _requirement(value: Any) -> Any:
    try:
        url = urlsplit(Requirement(str(value)).url or "https://index")
    except ValueError:
        raise ValueError("is not a pip requirement, such as xgboost==3.0.2.") from None
    has_secret = url.password or (url.username and "http" in url.scheme)
    if has_secret or not url.hostname or url.scheme.endswith("file"):
        raise ValueError("has a local path or a password. The cluster must be able to fetch it.")
    return value


def _data_entries(value: Any) -> list[Any]:
    entries = value if isinstance(value, list) else [value]
    return [entry if isinstance(entry, dict) else {"path": entry} for entry in entries]


def _interactions(value: Any) -> Any:
    def are_names(names: Any) -> bool:
        return isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)

    if value is None or value == "all":
        return value or []
    pairs = [value] if value and are_names(value) else value
    if not (isinstance(pairs, list | tuple) and all(map(are_names, pairs))):
        raise ValueError("must be `all`, or pairs of factors, such as [[lr, batch_size]].")
    return [list(pair) for pair in pairs]


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item is not None}
    return {} if value is None else value


Text = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) in (int, float) else v)]
Name = Annotated[Text, Field(min_length=1, max_length=200)]
Table = Annotated[
    Any, _checked(lambda v: isinstance(v, str | pd.DataFrame), "must be a name or a file's path.")
]
Column = Annotated[
    Any, _checked(lambda v: type(v) in (str, int), "must be a name, or a position counted from 0.")
]
Columns = Annotated[
    Any,
    _checked(
        lambda v: all(type(one) in (str, int) for one in (v if isinstance(v, list) else [v])),
        "must be a column's name or position, or a list of them, such as [id, date].",
    ),
]
Levels = Annotated[
    Any,
    _checked(
        lambda v: isinstance(v, list | dict) and len(v) > 0,
        "must be a list of levels, such as [50, 200], or named levels, such as {big: {maps: 200}}.",
    ),
]
Factors = Annotated[dict[str, Levels], BeforeValidator(_without_nulls)]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class DataKeys(_Keys):
    path: Table = None
    train: Table = None
    test: Table = None
    validation: Table = None
    text: Column | Literal[False] = None
    label: Column = None
    group: Column = None
    sheet: Column = None
    encoding: str | None = None
    sample: Annotated[int, Field(ge=2)] | None = None
    tokens: str | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    name: Name | None = None
    task: Literal["classification", "regression"] | None = None
    drop: Columns = None

    @property
    def given(self) -> dict[str, Any]:
        return {key: value for key, value in self if value is not None}


class TuneKeys(_Keys):
    configs: Annotated[int, Field(ge=1, le=10_000)] | None = None
    replicates: Annotated[int, Field(ge=1)] = 1
    parallel: Annotated[int, Field(ge=1)] | None = None
    space: Annotated[dict[str, Any], BeforeValidator(_without_nulls)] = {}


class MetricKeys(_Keys):
    name: Name = "score"
    goal: Goal
    pattern: str | None = None


class _FileKeys(_Keys):
    format: Annotated[
        int, _checked(lambda v: v == FORMAT, "is not a format of this version. Upgrade knobwise.")
    ] = FORMAT
    name: Name
    description: Text = ""


class SuiteKeys(_FileKeys):
    include: Annotated[list[str], Field(min_length=1)]


class StudyKeys(_FileKeys):
    data: Annotated[list[DataKeys], BeforeValidator(_data_entries), Field(min_length=1)] = []
    model: Any = "cnn"
    baseline: Annotated[dict[str, Any], BeforeValidator(lambda v: {} if v is None else v)] = {}
    across: Factors = {}
    factors: Factors = {}
    replicates: Annotated[
        int | Literal["auto"],
        _checked(
            lambda v: v == "auto" or (type(v) is int and v >= 1), "must be 1 or more, or `auto`."
        ),
    ] = 3
    folds: Annotated[int, Field(ge=2)] = 10
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    metric: Annotated[
        Annotated[str, Tag("name")] | Annotated[MetricKeys, Tag("mapping")],
        Discriminator(lambda v: "mapping" if isinstance(v, dict | MetricKeys) else "name"),
    ] = "accuracy"
    """A mapping exactly if there is no `data`."""
    margin: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0
    requirements: list[Annotated[str, BeforeValidator(_requirement)]] = []
    tune: Annotated[TuneKeys, BeforeValidator(_without_nulls)] = TuneKeys()
    design: Annotated[str, _one_of(DESIGNS, "design")] = "one-at-a-time"
    command: Annotated[
        Any,
        _checked(
            lambda v: isinstance(v, str | list | None) and all(isinstance(w, str) for w in v or ()),
            "must be a line or a list of texts. Put quotes around a number or a {placeholder}.",
        ),
    ] = None
    watch: Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = []
    gpu: bool = False
    interactions: Annotated[Any, BeforeValidator(_interactions)] = []
    """`all`, or lists of factors' names."""
    retune: Factors = {}
    min_replicates: Annotated[int, Field(ge=2)] = 2
    max_replicates: Annotated[int, Field(ge=2)] = 16

    @property
    def most_replicates(self) -> int:
        return self.max_replicates if self.replicates == "auto" else self.replicates

    @property
    def fold_count(self) -> int:
        """With no `data` there are no folds, unless they are asked for."""
        return self.folds if self.data or "folds" in self.model_fields_set else 1


Keys = TypeVar("Keys", bound=_FileKeys)


def validate(document: Document, kind: type[Keys]) -> Keys:
    try:
        return kind.model_validate(document.content)
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing, and is the better thing to report.
        first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        place = first["loc"][:3]
        is_one_entry = place[0] == "data" and not isinstance(document.content.get("data"), list)
        if is_one_entry or place[0] == "metric":
            place = place[:1] + place[2:]
        raise document.error(place, _problem(first, kind)) from None


def validate_study(document: Document) -> StudyKeys:
    """Also checks that the keys fit together: those of a study of `data`, or of a job's own."""
    keys, error = validate(document, StudyKeys), document.error
    given, metric = keys.model_fields_set, keys.metric
    if keys.replicates == "auto" and keys.min_replicates > keys.max_replicates:
        problem = f"it is above `max_replicates`, which is {keys.max_replicates}. Raise that."
        raise error(("min_replicates",), problem)
    if "replicates" not in given and (
        stray := sorted(given & {"min_replicates", "max_replicates"})
    ):
        raise error((stray[0],), "this key goes with `replicates: auto`. Add that.")
    if keys.command is None and (stray := sorted(given & {"watch", "gpu"})):
        raise error((stray[0],), "this key goes with `command`. A function declares `fit.gpu`.")
    if keys.command is not None and (stray := sorted(given & {"data", "model"})):
        raise error((stray[0],), "a `command` loads its own data and is its own model. Drop this.")
    if keys.data:
        if not isinstance(metric, str):
            raise error(("metric",), f"with `data` it is one of {', '.join(METRICS)}.")
        if metric not in METRICS:
            raise error(("metric",), f"{metric!r} is not a metric. {suggest(metric, METRICS)}")
    elif keys.command is None and (keys.model in MODELS or "metric" not in given):
        raise error(
            ("data",),
            "this key is missing. Name a data set or a labelled file, as in `data: cr`. A job that "
            "loads its own data needs a `command` or a `model`, and a `metric`.",
        )
    elif isinstance(metric, str):
        name = metric if "metric" in given else "val_acc"
        problem = f"name the score and its goal, as in `metric: {{name: {name}, goal: maximize}}`."
        raise error(("metric",), problem)
    return keys


def _problem(error: ErrorDetails, kind: type[_FileKeys]) -> str:
    key, given = str(error["loc"][-1]), repr(error["input"])[:80]
    match error["type"]:
        case "extra_forbidden" if len(error["loc"]) > 1 and error["loc"][0] == "tune":
            hint = suggest(key, TuneKeys.model_fields)
            return f"there is no such key. {hint} The settings to search go under `space`."
        case "extra_forbidden" if len(error["loc"]) > 1 and error["loc"][0] == "metric":
            return f"there is no such key. {suggest(key, MetricKeys.model_fields)}"
        case "extra_forbidden" if len(error["loc"]) > 1:
            return f"there is no such key. {suggest(key, DataKeys.model_fields)}"
        case "extra_forbidden" if kind is SuiteKeys and key in StudyKeys.model_fields:
            return "a suite only includes studies. Put this key in them, or give it with --set."
        case "extra_forbidden":
            hint = suggest(key, [*kind.model_fields, "include"])
            return f"there is no such key. {hint} A model's settings go under `baseline`."
        case "missing":
            return "this key is missing. Say which way is better: `maximize` or `minimize`."
        case "value_error" if error["loc"][0] == "requirements":  # it may hold a password
            return f"entry {int(error['loc'][1]) + 1} {error['ctx']['error']}"
        case "value_error":
            return f"{given} {error['ctx']['error']}"
        case _:
            rule = (
                error["msg"].replace("Input should", "it should").replace("dictionary", "mapping")
            )
            return f"{rule[0].lower()}{rule[1:]}, but it is {given}."
