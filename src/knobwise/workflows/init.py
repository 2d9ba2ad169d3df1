"""`init`: the study that a labelled file gets when it comes without one."""

import itertools
import logging
import os
from pathlib import Path
from typing import Any

from knobwise.data.labelled.once import reading_once
from knobwise.data.source import DataSource, is_table, load_dataset, named_data_sets
from knobwise.data.suspects import id_columns
from knobwise.designs.suite import Suite
from knobwise.errors import InputError, suggest
from knobwise.registry import RESOURCES
from knobwise.search_spaces.loading import is_study, load_studies
from knobwise.search_spaces.shipped import shipped_studies
from knobwise.search_spaces.study import Study
from knobwise.search_spaces.yaml_text import dump_yaml
from knobwise.text.starter import starter_keys
from knobwise.trainable.user.model import UserModel
from knobwise.wording import listed, quoted
from knobwise.workflows.command_study import command_study
from knobwise.workflows.request import CommandLine, Request, starter_name
from knobwise.workflows.table_starter import table_keys

log = logging.getLogger(__name__)

_HEADER = """\
# A first study. Edit it and run it again: only the trials that are new get trained.
# `factors` are changed one at a time from `baseline`. See docs/study-file.md for every key.
"""


def init_study(request: Request, path: Path | None) -> Path:
    """Check and save the study for a labelled file."""
    if is_study(request.study):
        raise InputError(f"{request.study} is a study already. Name a labelled file instead.")
    study, _ = checked_starter(request)
    return save_starter(study, path)


def checked_starter(request: Request) -> tuple[Study, Suite]:
    """The first study and its design, which raises if it could not run."""
    with reading_once():
        study = starter_study(request)
        return study, Suite.of(study.keys.name, [study])


def starter_study(request: Request) -> Study:
    """A study sized to the data, with the request's overrides applied."""
    if isinstance(request.study, CommandLine):
        return command_study(request, request.study)
    data = os.fspath(request.study) if isinstance(request.study, os.PathLike) else request.study
    if isinstance(data, str) and not (
        data in named_data_sets() or Path(data).expanduser().exists()
    ):
        near = [*shipped_studies(), *(file.name for file in Path(data).parent.glob("*.*"))]
        hint = suggest(Path(data).name, near[:100])
        raise InputError(f"There is no file or shipped study {data!r}. {hint}")
    if isinstance(data, str) and data.endswith(".py"):
        raise InputError(
            f"{data} is Python code, not a study or labelled data. To study a script, run "
            f"`knobwise run --vary lr=0.01,0.1 --maximize SCORE -- python {data} {{args}}`. If it "
            f"has a `fit(settings, trial)`, run `knobwise run DATA.csv --set model={data}:fit`."
        )
    # What the overrides say of the data counts from the first reading.
    _, (bare,) = load_studies({"data": {"path": data, **request.columns}}, request.overrides)
    keys = {"name": starter_name(data), "format": 1, **_first_keys(bare)}
    origin = data if isinstance(data, str) else "The frame"
    _, (study,) = load_studies(keys, request.overrides, origin)
    return study


def _first_keys(bare: Study) -> dict[str, Any]:
    """Those for a table, or those for texts. A model that the user set has a say."""
    data = bare.keys.data[0].given
    model = bare.baseline.model if "model" in bare.keys.model_fields_set else None
    if model and model.needs_text:
        return starter_keys(data, model)
    if is_table(DataSource.of(**data), base=Path()):
        return table_keys(data | {"text": False}, model)
    is_for_tables = model is not None and not isinstance(model, UserModel)
    dataset = load_dataset(DataSource.of(**data), base=Path(), seed=0, needs_text=False)
    if is_for_tables or dataset.is_regression:
        return table_keys(data, model)
    ids = id_columns(dataset)
    others = [quoted(name) for name in dataset.table if name not in ids]
    if len(others) > 1 and model is None and "text" not in data:
        log.warning(
            "This is a study of the texts alone, which ignores %s. To learn from all the columns, "
            "add --text false.",
            listed(others),
        )
    return starter_keys(data, model)


def save_starter(study: Study, path: Path | None = None) -> Path:
    """Write the study as YAML, by default in this folder. No other file is overwritten."""
    name, folder = study.keys.name, path.parent if path else Path()
    if study.keys.command and folder.resolve() != Path.cwd():
        raise InputError(f"A command runs in its study's folder, so save it here, not in {folder}.")
    text = _HEADER + dump_yaml(_seen_from(folder, study.document.content))
    numbered = (Path(f"{name}-{number}.yaml") for number in itertools.count(2))
    for candidate in [path] if path else itertools.chain([Path(f"{name}.yaml")], numbered):
        try:
            if not (candidate.is_file() and candidate.read_bytes() == text.encode()):
                with candidate.open("xb") as file:
                    file.write(text.encode())
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(
                f"Cannot write the study to {candidate}: {error.strerror}. Work in a folder that "
                "you can write to."
            ) from None
        return candidate
    raise InputError(f"{path} exists already. Remove it, or name another file with --out.")


def _seen_from(folder: Path, value: Any, key: str = "") -> Any:
    """The study with its files' paths starting at the folder where it is saved."""
    if isinstance(value, dict):
        return {name: _seen_from(folder, item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_seen_from(folder, item, key) for item in value]
    if key not in ("path", "model", *RESOURCES) or not isinstance(value, str) or folder == Path():
        return value
    is_here = not Path(value).is_absolute() and Path(value.partition(":")[0]).exists()
    return os.path.relpath(value, folder) if is_here else value
